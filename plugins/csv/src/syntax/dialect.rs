//! How a file separates and quotes its fields.

use loadline_sdk::values::Spelling;
use serde::{Deserialize, Serialize};

pub(crate) const DOS_END_OF_FILE: u8 = 0x1A;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub(crate) delimiter: Delimiter,
    /// Whether a space after a delimiter belongs to it.
    pub(crate) is_spaced: bool,
    pub(crate) quoting: Quoting,
}

/// The text between two fields. It is held inline, so that a dialect can be copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Delimiter {
    bytes: [u8; Self::LONGEST],
    length: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Quoting {
    /// `None` if no field is quoted.
    pub(crate) quote: Option<u8>,
    /// Makes a quote, a delimiter, a line end or another of itself stand for itself.
    pub(crate) escape: Option<u8>,
    /// Whether the escape acts in a field that is not quoted, too.
    pub(crate) escapes_unquoted: bool,
}

impl Delimiter {
    const LONGEST: usize = 16;
    pub(crate) const COMMA: Self = Self::of(b',');
    pub(crate) const SEMICOLON: Self = Self::of(b';');
    pub(crate) const TAB: Self = Self::of(b'\t');
    pub(crate) const BAR: Self = Self::of(b'|');

    const fn of(byte: u8) -> Self {
        let mut bytes = [0; Self::LONGEST];
        bytes[0] = byte;
        Self { bytes, length: 1 }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl TryFrom<String> for Delimiter {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || text.len() > Self::LONGEST || text.contains(['\r', '\n']) {
            return Err("not a delimiter");
        }
        let mut bytes = [0; Self::LONGEST];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Ok(Self { bytes, length: text.len() })
    }
}

impl From<Delimiter> for String {
    fn from(delimiter: Delimiter) -> Self {
        Self::from_utf8_lossy(delimiter.as_bytes()).into_owned()
    }
}

impl Quoting {
    pub(crate) const USUAL: Self = Self { quote: Some(b'"'), ..Self::OFF };
    pub(crate) const OFF: Self = Self { quote: None, escape: None, escapes_unquoted: false };

    pub(crate) fn has_quote_in(self, bytes: &[u8]) -> bool {
        self.quote.is_some_and(|quote| memchr::memchr(quote, bytes).is_some())
    }
}

impl Dialect {
    /// Another file's decimal commas say nothing of one whose fields commas separate.
    pub(crate) fn admits(self, spelling: Spelling) -> Spelling {
        if self.delimiter == Delimiter::COMMA && spelling == Spelling::DecimalComma {
            Spelling::Plain
        } else {
            spelling
        }
    }

    /// The delimiter, if it is one byte and nothing is escaped. Any other dialect needs the lexer.
    pub(crate) fn simple_delimiter(self) -> Option<u8> {
        match self.delimiter.as_bytes() {
            [byte] if !self.is_spaced && self.quoting.escape.is_none() => Some(*byte),
            _ => None,
        }
    }
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
