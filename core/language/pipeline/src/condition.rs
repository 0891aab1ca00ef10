//! The condition of an `IF`. A variable's value is one operand, whatever it holds.

use std::cmp::Ordering;

use loadline_model::{Comparison, Decimal, Result};

use crate::scanner::Scanner;

const MAX_DEPTH: usize = 64;
/// Longer spellings first.
const OPERATORS: &[(&str, Comparison)] = &[
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("=", Comparison::Equal),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

/// Parses a condition, and if `is_used` says whether it holds.
pub(crate) fn evaluate(scanner: &mut Scanner<'_>, is_used: bool) -> Result<bool> {
    Condition { scanner, is_used }.any(0)
}

struct Condition<'a, 'b> {
    scanner: &'a mut Scanner<'b>,
    is_used: bool,
}

impl Condition<'_, '_> {
    fn any(&mut self, depth: usize) -> Result<bool> {
        let mut holds = self.all(depth)?;
        while self.scanner.keyword("OR")? {
            holds |= self.all(depth)?;
        }
        Ok(holds)
    }

    fn all(&mut self, depth: usize) -> Result<bool> {
        let mut holds = self.term(depth)?;
        while self.scanner.keyword("AND")? {
            holds &= self.term(depth)?;
        }
        Ok(holds)
    }

    fn term(&mut self, depth: usize) -> Result<bool> {
        if depth > MAX_DEPTH {
            return Err(self.scanner.error(
                self.scanner.offset(),
                format!("this nests deeper than the limit of {MAX_DEPTH}"),
            ));
        }
        if self.scanner.keyword("NOT")? {
            return Ok(!self.term(depth + 1)?);
        }
        if self.scanner.symbol('(')? {
            let holds = self.any(depth + 1)?;
            return self.scanner.expect_symbol(')').map(|()| holds);
        }
        let left = self.operand()?;
        self.scanner.next_token()?;
        let Some((symbol, comparison)) =
            OPERATORS.iter().find(|(symbol, _)| self.scanner.rest().starts_with(symbol))
        else {
            return Ok(left.is_some_and(|text| {
                !["", "0", "false"].contains(&text.to_ascii_lowercase().as_str())
            }));
        };
        self.scanner.take(symbol.len());
        Ok(match (left, self.operand()?) {
            (Some(left), Some(right)) => comparison.holds(compare(&left, &right)),
            (None, None) => *comparison == Comparison::Equal,
            _ => *comparison == Comparison::NotEqual,
        })
    }

    /// Quoted text or a bare word. `None` for null, and for text with an unset variable in it.
    fn operand(&mut self) -> Result<Option<String>> {
        let scanner = &mut *self.scanner;
        let start = scanner.next_token()?;
        if scanner.keyword("NULL")? || scanner.keyword("NONE")? {
            return Ok(None);
        }
        let quote = scanner.rest().chars().next().filter(|first| matches!(first, '"' | '\''));
        scanner.take(quote.map_or(0, char::len_utf8));
        let is_end = |character: char| {
            quote.map_or(character.is_whitespace() || "()=!<>;".contains(character), |quote| {
                character == quote
            })
        };
        let mut text = Some(String::new());
        loop {
            let part = match (
                scanner.reference()?,
                scanner.rest().chars().next().filter(|next| !is_end(*next)),
            ) {
                (Some(_), _) if !self.is_used => None,
                (Some(reference), _) => scanner
                    .variables
                    .borrow_mut()
                    .find(reference)
                    .map_err(|error| error.at(scanner.place(start)))?,
                (None, Some(character)) => Some(scanner.take(character.len_utf8()).to_owned()),
                (None, None) => break,
            };
            text = text.zip(part).map(|(text, part)| text + part.as_str());
        }
        match quote {
            Some(quote) => scanner.expect_symbol(quote).map(|()| text),
            None if scanner.offset() == start => Err(scanner.expected("a value")),
            None => Ok(text),
        }
    }
}

fn compare(left: &str, right: &str) -> Ordering {
    let number = |text: &str| Decimal::parse(text.as_bytes());
    let boolean = |text: &str| text.to_ascii_lowercase().parse::<bool>().ok();
    let as_numbers =
        number(left).zip(number(right)).and_then(|(left, right)| left.partial_cmp(&right));
    as_numbers
        .or_else(|| Some(boolean(left)?.cmp(&boolean(right)?)))
        .unwrap_or_else(|| left.cmp(right))
}
