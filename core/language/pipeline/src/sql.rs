//! Copies a query out of a pipeline, with each variable's value spelled so that it stays a value.

use loadline_model::{Decimal, Result};
use loadline_plan::TimeVariable;
use loadline_sql::Dialect;

use crate::scanner::Scanner;
use crate::variables::{is_name, is_name_character};

const TIME_VARIABLES: &[(&str, TimeVariable)] = &[
    ("@start_date", TimeVariable::StartDate),
    ("@start_dt", TimeVariable::StartTime),
    ("@end_date", TimeVariable::End),
    ("@end_dt", TimeVariable::End),
];

/// What ends a query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Semicolon,
    /// The `TO` of an export, or a semicolon.
    To,
}

pub(crate) fn query(scanner: &mut Scanner<'_>, end: End) -> Result<String> {
    scanner.next_token()?;
    let (mut sql, mut depth, mut last_word) = (String::new(), 0, "");
    loop {
        let before = scanner.offset();
        let blank = &scanner.rest()[..scanner.next_token()? - before];
        let (start, word) = (scanner.offset(), scanner.peek_word());
        let is_to = end == End::To
            && depth == 0
            && word.eq_ignore_ascii_case("TO")
            && !last_word.eq_ignore_ascii_case("SIMILAR");
        let Some(first) = scanner.rest().chars().next().filter(|first| *first != ';' && !is_to)
        else {
            break;
        };
        sql += blank;
        if let Some(value) = scanner.variable()? {
            sql += &bare(&value, &sql);
        } else if let Some(variable) = time_variable(scanner) {
            sql += &format!("getvariable('{}')", variable.name());
        } else if let Some(quote) = opening_quote(scanner.rest()) {
            sql +=
                &quoted(scanner, quote, blank.is_empty() && last_word.eq_ignore_ascii_case("E"))?;
        } else if word.eq_ignore_ascii_case("PYTHON_FUNC") {
            return Err(scanner
                .error(start, "Python functions are not supported")
                .hint("write it in SQL, or as a DuckDB macro"));
        } else {
            depth += i32::from(first == '(') - i32::from(first == ')');
            if depth < 0 {
                return Err(scanner.error(start, "this parenthesis was never opened"));
            }
            sql += scanner.take(word.len().max(first.len_utf8()));
        }
        last_word = word;
    }
    if sql.is_empty() { Err(scanner.expected("a query")) } else { Ok(sql) }
}

/// A number, a boolean or a plain name as it is, and all else as a string.
fn bare(value: &str, before: &str) -> String {
    match Decimal::parse(value.as_bytes()) {
        // A minus sign could begin a comment, or bind less tightly than what follows.
        Some(_) if value.starts_with('-') => format!("({value})"),
        Some(_)
            if !value.starts_with('0')
                || value == "0"
                || value.starts_with("0.")
                || before.ends_with(is_name_character) =>
        {
            value.to_owned()
        }
        Some(_) => Dialect::DuckDb.text(value),
        None if is_name(value)
            && (before.ends_with(is_name_character) || !value.starts_with(char::is_numeric)) =>
        {
            value.to_owned()
        }
        None => Dialect::DuckDb.text(value),
    }
}

fn time_variable(scanner: &mut Scanner<'_>) -> Option<TimeVariable> {
    let rest = scanner.rest();
    let (length, variable) = TIME_VARIABLES.iter().find_map(|(name, variable)| {
        let is_bare =
            rest.strip_prefix(name).is_some_and(|after| !after.starts_with(is_name_character));
        let is_quoted = rest
            .strip_prefix('\'')
            .and_then(|inner| inner.strip_prefix(name))
            .is_some_and(|after| after.starts_with('\''));
        (is_bare || is_quoted).then_some((name.len() + if is_quoted { 2 } else { 0 }, *variable))
    })?;
    scanner.take(length);
    Some(variable)
}

/// `'`, `"` or a dollar quote such as `$tag$`, if the text starts with one.
fn opening_quote(text: &str) -> Option<&str> {
    match text.strip_prefix('$') {
        Some(rest) => {
            let tag =
                rest.find(|character: char| !character.is_alphabetic() && character != '_')?;
            rest[tag..].starts_with('$').then(|| &text[..tag + 2])
        }
        None => text.starts_with(['\'', '"']).then(|| &text[..1]),
    }
}

fn quoted(scanner: &mut Scanner<'_>, quote: &str, has_escapes: bool) -> Result<String> {
    let start = scanner.offset();
    let mut sql = scanner.take(quote.len()).to_owned();
    loop {
        let at = scanner.offset();
        if quote.len() == 1 && scanner.rest().starts_with(&quote.repeat(2)) {
            sql += scanner.take(2);
        } else if scanner.rest().starts_with(quote) {
            return Ok(sql + scanner.take(quote.len()));
        } else if let Some(value) = scanner.variable()? {
            if value.contains('\0') || (quote.len() > 1 && value.contains('$')) {
                return Err(
                    scanner.error(at, "this variable's value cannot stand within these quotes")
                );
            }
            let value = if has_escapes { value.replace('\\', r"\\") } else { value };
            sql += &value.replace(quote, &quote.repeat(2));
        } else {
            let count = if has_escapes && scanner.rest().starts_with('\\') { 2 } else { 1 };
            match scanner.rest().chars().take(count).map(char::len_utf8).sum() {
                0 => return Err(scanner.error(start, "this quote is never closed")),
                length => sql += scanner.take(length),
            }
        }
    }
}

/// Moves past the next semicolon, expanding nothing.
pub(crate) fn skip_statement(scanner: &mut Scanner<'_>) -> Result<()> {
    while !scanner.symbol(';')? && !scanner.rest().is_empty() {
        let start = scanner.offset();
        let Some(quote) = opening_quote(scanner.rest()) else {
            if scanner.reference()?.is_none() {
                scanner.take(scanner.rest().chars().next().map_or(0, char::len_utf8));
            }
            continue;
        };
        scanner.take(quote.len());
        let mut is_escaped = false;
        let rest = scanner.rest();
        // Double quotes are most often JSON's, with backslashes.
        let closing = rest.char_indices().find(|(at, character)| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = quote == "\"" && *character == '\\' && !was_escaped;
            !was_escaped && rest[*at..].starts_with(quote)
        });
        scanner.take(
            closing.ok_or_else(|| scanner.error(start, "this quote is never closed"))?.0
                + quote.len(),
        );
    }
    Ok(())
}
