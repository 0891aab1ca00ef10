//! Reads fields one by one, in any dialect.
//!
//! An escape that escapes nothing is kept, as in `"C:\dir"`.

use loadline_sdk::Error;
use loadline_sdk::files::TextFile;
use memchr::memchr2;

use super::dialect::{Dialect, is_line_end};

pub(crate) struct Lexer<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    at: usize,
    follows_delimiter: bool,
    value: Vec<u8>,
}

/// What ended a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Delimiter,
    Line,
    Input,
}

/// A quoted field that is broken, by the offset of its opening quote.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum QuoteFault {
    /// The bytes end inside it. More of them may close it.
    Unclosed(usize),
    /// Text follows its closing quote, which most often belongs to a later field.
    Misclosed(usize),
}

impl QuoteFault {
    /// The error for a broken quote, given where in the file the searched bytes start.
    pub(crate) fn error(&self, file: &TextFile, start: u64) -> Error {
        let (opened, message) = match self {
            Self::Unclosed(at) => (at, "a quote opens on this line and is never closed"),
            Self::Misclosed(at) => {
                (at, "a quote opens on this line and does not close at the end of a field")
            }
        };
        let hint = "close the quote, write a quote within a field as two, or set `escape_char` or \
                    `quote_char`, which is empty if no field is quoted";
        file.blame(start + *opened as u64, Error::data(message).hint(hint))
    }
}

pub(crate) struct Field {
    pub(crate) end: End,
    pub(crate) fault: Option<QuoteFault>,
}

impl<'a> Lexer<'a> {
    /// `bytes` must start where a record starts.
    pub(crate) fn new(bytes: &'a [u8], dialect: Dialect) -> Self {
        Self { bytes, dialect, at: 0, follows_delimiter: false, value: Vec::new() }
    }

    pub(crate) fn position(&self) -> usize {
        self.at
    }

    /// Goes on from the start of a later field.
    pub(crate) fn skip_to(&mut self, at: usize) {
        self.at = at;
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// The last field's value.
    pub(crate) fn value(&self) -> &[u8] {
        &self.value
    }

    /// Reads a field and what ends it. A broken one is read as far as it goes.
    pub(crate) fn next_field(&mut self) -> Field {
        let Dialect { delimiter, is_spaced, quoting } = self.dialect;
        let delimiter = delimiter.as_bytes();
        self.value.clear();
        let indent = if is_spaced && self.follows_delimiter {
            self.rest().iter().take_while(|byte| **byte == b' ').count()
        } else {
            0
        };
        let opening = self.at + indent;
        let quote = quoting.quote.filter(|quote| self.bytes.get(opening) == Some(quote));
        let mut fault = None;
        match quote {
            Some(quote) => {
                self.at = opening + 1;
                if !self.read_quoted(quote) {
                    fault = Some(QuoteFault::Unclosed(opening));
                }
            }
            None => self.at += indent.min(1),
        }

        let escape = quoting.escape.filter(|_| quoting.escapes_unquoted && quote.is_none());
        let (end, length) = loop {
            let rest = self.rest();
            match *rest {
                [] => break (End::Input, 0),
                [byte, ..] if is_line_end(byte) => break (End::Line, 1),
                [byte, ..] if byte == delimiter[0] && rest.starts_with(delimiter) => {
                    break (End::Delimiter, delimiter.len());
                }
                [byte, next, ..] if Some(byte) == escape && self.is_special(next) => {
                    self.take(next, 2);
                }
                [byte, ..] => {
                    // The bytes may end in the middle of a delimiter.
                    if quote.is_some() && byte != b' ' && !delimiter.starts_with(rest) {
                        fault = Some(QuoteFault::Misclosed(opening));
                    }
                    self.take(byte, 1);
                }
            }
        };
        self.at += length;
        self.follows_delimiter = end == End::Delimiter;
        Field { end, fault }
    }

    /// Reads past the closing quote, and says whether there was one.
    fn read_quoted(&mut self, quote: u8) -> bool {
        let escape = self.dialect.quoting.escape.unwrap_or(quote);
        loop {
            let rest = self.rest();
            let plain = memchr2(quote, escape, rest).unwrap_or(rest.len());
            self.value.extend_from_slice(&rest[..plain]);
            self.at += plain;
            match rest[plain..] {
                [] => return false,
                [byte, next, ..] if byte == quote && next == quote => self.take(quote, 2),
                [byte, ..] if byte == quote => {
                    self.at += 1;
                    return true;
                }
                [_, next, ..] if self.is_special(next) => self.take(next, 2),
                [byte, ..] => self.take(byte, 1),
            }
        }
    }

    /// Whether a byte is one that an escape acts on.
    fn is_special(&self, byte: u8) -> bool {
        let Dialect { delimiter, quoting, .. } = self.dialect;
        let ends_field = byte == delimiter.as_bytes()[0] || is_line_end(byte);
        [quoting.quote, quoting.escape].contains(&Some(byte))
            || (quoting.escapes_unquoted && ends_field)
    }

    /// Adds a byte to the value, for which the text has `length` bytes.
    fn take(&mut self, byte: u8, length: usize) {
        self.value.push(byte);
        self.at += length;
    }
}
