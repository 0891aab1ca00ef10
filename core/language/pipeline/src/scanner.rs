//! Walks a pipeline's text: blanks, comments, words, names and variables, and where each stands.

use std::cell::RefCell;

use loadline_model::{Error, Place, Result, holds_secret};

use crate::Variables;
use crate::variables::{is_name, is_name_character};

const EXPRESSION_VARIABLES: &[&str] = &["last_value", "watermark", "b19_epoch_day", "reflex_now"];
const LONGEST_EXCERPT: usize = 200;

pub(crate) struct Scanner<'a> {
    file: &'a str,
    text: &'a str,
    pub(crate) variables: &'a RefCell<Variables>,
    offset: usize,
    /// Within a watermark expression, whose own references are left as they are.
    pub(crate) is_in_expression: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(file: &'a str, text: &'a str, variables: &'a RefCell<Variables>) -> Self {
        Self { file, text, variables, offset: 0, is_in_expression: false }
    }

    /// The text that is left.
    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    /// Goes back to an earlier offset.
    pub(crate) fn rewind(&mut self, offset: usize) {
        self.offset = offset;
    }

    /// Takes this many bytes.
    pub(crate) fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.offset += length;
        taken
    }

    pub(crate) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|character| !wanted(character)).unwrap_or(self.rest().len()))
    }

    /// Moves past blanks and comments, to the offset of the next token.
    pub(crate) fn next_token(&mut self) -> Result<usize> {
        loop {
            self.take_while(char::is_whitespace);
            if self.rest().starts_with("--") {
                self.take_while(|character| character != '\n' && character != '\r');
            } else if let Some(comment) = self.rest().strip_prefix("/*") {
                let length = comment
                    .find("*/")
                    .ok_or_else(|| self.error(self.offset, "this comment is never closed"))?;
                self.take("/*".len() + length + "*/".len());
            } else {
                return Ok(self.offset);
            }
        }
    }

    /// Takes the symbol if it comes next.
    pub(crate) fn symbol(&mut self, symbol: char) -> Result<bool> {
        self.next_token()?;
        Ok(self.rest().starts_with(symbol).then(|| self.take(symbol.len_utf8())).is_some())
    }

    pub(crate) fn expect_symbol(&mut self, symbol: char) -> Result<()> {
        if self.symbol(symbol)? { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// Takes the keyword, in any case, if it comes next.
    pub(crate) fn keyword(&mut self, keyword: &str) -> Result<bool> {
        self.next_token()?;
        Ok(self
            .peek_word()
            .eq_ignore_ascii_case(keyword)
            .then(|| self.take(keyword.len()))
            .is_some())
    }

    pub(crate) fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.keyword(keyword)? { Ok(()) } else { Err(self.expected(keyword)) }
    }

    pub(crate) fn peek_word(&self) -> &'a str {
        self.rest().split(|character| !is_name_character(character)).next().unwrap_or_default()
    }

    /// A name: in double quotes, or of letters, digits, underscores and variables.
    /// `also` are the other characters that a bare name or a variable in it may hold.
    pub(crate) fn name(&mut self, what: &str, also: &[char]) -> Result<String> {
        let start = self.next_token()?;
        if self.rest().starts_with('"') {
            let name = self.text(what)?;
            return if name.is_empty() {
                Err(self.error(start, "a name cannot be empty"))
            } else {
                Ok(name)
            };
        }
        let allowed = |character| is_name_character(character) || also.contains(&character);
        let mut name = self.take_while(allowed).to_owned();
        while let Some(value) = self.variable()? {
            if !value.chars().all(allowed) {
                return Err(self
                    .error(start, format!("a variable's value does not make {what}"))
                    .hint(
                        "use only letters, digits and underscores, or put the name in double \
                         quotes",
                    ));
            }
            name.extend([value.as_str(), self.take_while(allowed)]);
        }
        if name.is_empty() { Err(self.expected(what)) } else { Ok(name) }
    }

    /// The rest of a quoted text that opened at `start`, with its variables expanded.
    /// `escape` may take an escape sequence and give what it stands for.
    pub(crate) fn quoted_text(
        &mut self,
        start: usize,
        quote: char,
        escape: impl Fn(&mut Self) -> Result<Option<String>>,
    ) -> Result<String> {
        let mut text = String::new();
        loop {
            if let Some(value) = self.variable()? {
                text += &value;
            } else if let Some(escaped) = escape(self)? {
                text += &escaped;
            } else {
                match self.rest().chars().next() {
                    None | Some('\n' | '\r') => {
                        return Err(self.error(start, "this quote is not closed on its line"));
                    }
                    Some(character) if character == quote => break,
                    Some(character) => text += self.take(character.len_utf8()),
                }
            }
        }
        self.take(1);
        Ok(text)
    }

    /// Takes a `${…}` if one starts right here, and gives what is between the braces.
    pub(crate) fn reference(&mut self) -> Result<Option<&'a str>> {
        let Some(inner) = self.rest().strip_prefix("${") else { return Ok(None) };
        let length = inner.find(['}', '\n', '\r']).filter(|&end| inner[end..].starts_with('}'));
        let length = length.ok_or_else(|| self.error(self.offset, "this `${` is never closed"))?;
        self.take("${".len() + length + "}".len());
        Ok(Some(&inner[..length]))
    }

    /// Takes a `${…}` if one starts right here, and gives its value.
    pub(crate) fn variable(&mut self) -> Result<Option<String>> {
        let start = self.offset;
        let Some(reference) = self.reference()? else { return Ok(None) };
        let name = reference.split('|').next().unwrap_or_default().trim();
        if self.is_in_expression && (!is_name(name) || EXPRESSION_VARIABLES.contains(&name)) {
            self.rewind(start);
            return Ok(None);
        }
        self.variables
            .borrow_mut()
            .resolve(reference)
            .map(Some)
            .map_err(|error| error.at(self.place(start)))
    }

    /// A text in either kind of quotes, or a lone variable. A doubled quote stands for itself.
    pub(crate) fn text(&mut self, what: &str) -> Result<String> {
        let start = self.next_token()?;
        let Some(quote) = self.rest().chars().next().filter(|first| matches!(first, '"' | '\''))
        else {
            return self.variable()?.ok_or_else(|| self.expected(&format!("{what} in quotes")));
        };
        let mut text = String::new();
        while self.rest().starts_with(quote) {
            self.take(1);
            text += &self.quoted_text(start, quote, |_| Ok(None))?;
            text.extend(self.rest().starts_with(quote).then_some(quote));
        }
        Ok(text)
    }

    /// The error for a next token that is not `what`.
    pub(crate) fn expected(&self, what: &str) -> Error {
        let place = self.place(self.offset);
        let found = match (self.peek_word(), self.rest().chars().next()) {
            (_, None) => ", but the file ends".to_owned(),
            _ if place.excerpt.is_none() => String::new(),
            ("", Some(symbol)) => format!(", but found `{symbol}`"),
            (word, _) => format!(", but found `{word}`"),
        };
        Error::configuration(format!("expected {what}{found}")).at(place)
    }

    pub(crate) fn error(&self, offset: usize, message: impl std::fmt::Display) -> Error {
        Error::configuration(message).at(self.place(offset))
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        // The end of the file is shown where its text ends, not on an empty line below.
        let before = &self.text[..offset.min(self.text.trim_end().len())];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        let mut place = Place::line(self.file, before.matches('\n').count() as u64 + 1);
        place.column = Some(before[line_start..].chars().count() as u64 + 1);
        // A secret's value may stand on the line below its name.
        let above = before[..line_start]
            .trim_end()
            .rsplit('\n')
            .next()
            .filter(|above| above.ends_with(':'));
        let is_secret = holds_secret(line) || above.is_some_and(holds_secret);
        place.excerpt = (line.len() <= LONGEST_EXCERPT && !is_secret).then(|| line.to_owned());
        place
    }
}
