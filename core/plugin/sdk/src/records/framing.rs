//! Finds the records in a text, and goes on after a bad one.

use std::ops::Range;

use loadline_model::Error;
use memchr::memchr;
use serde::{Deserialize, Serialize};

use super::paths::{DataPath, keys_of, kind_of};
use super::syntax::{Fault, Parser};

/// How the records lie in a text. A document holds its records at the `data_path`, as an array or
/// as one object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    /// Documents that each lie within a line. After a broken one, the next line is read.
    Lines,
    /// Documents, one after another.
    Documents,
    /// Records between commas, as in the middle of an array.
    Elements,
}

/// A record that cannot be loaded.
#[derive(Debug)]
#[non_exhaustive]
pub struct BadRecord {
    /// Where it lies in the text.
    pub span: Range<usize>,
    /// Where its fault is.
    pub at: usize,
    /// What the fault is.
    pub error: Error,
}

/// Why a record was not taken.
pub(super) enum Refusal {
    Syntax(Fault),
    Bad(Error),
    /// Another layout might take it.
    Misfit(Error),
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Syntax(fault)
    }
}

/// What became of a record.
pub(super) enum Fate {
    Taken,
    Bad(BadRecord),
    Misfit(BadRecord),
}

/// A text of UTF-8, and how far its records have been read.
pub struct Records {
    text: Vec<u8>,
    framing: Framing,
    data_path: DataPath,
    /// What is left of the line, or else of the text.
    rest: Range<usize>,
    /// What is left of the records of the document that ends where `rest` starts.
    elements: Range<usize>,
}

impl Records {
    /// Those from an offset on, which must not lie within one.
    pub fn new(text: Vec<u8>, from: usize, framing: Framing, data_path: &DataPath) -> Self {
        let end = text.len();
        let (rest, elements) = match framing {
            Framing::Lines => (from..from, 0..0),
            Framing::Documents => (from..end, 0..0),
            Framing::Elements => (end..end, from..end),
        };
        Self { text, framing, data_path: data_path.clone(), rest, elements }
    }

    /// The whole text.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Has `take` read the next record, whose `{` the parser stands before. It gets the text too.
    pub(super) fn next(
        &mut self,
        take: impl FnOnce(&mut Parser<'_>, &[u8]) -> Result<(), Refusal>,
    ) -> Option<Fate> {
        let (start, is_element) = match self.find_record()? {
            Ok(found) => found,
            Err(bad) => return Some(Fate::Bad(bad)),
        };
        let left = if is_element { &mut self.elements } else { &mut self.rest };
        let text = &self.text[..left.end];
        let mut parser = Parser::new(text, start);
        let refusal = match text[start] {
            b'{' => take(&mut parser, text).err(),
            other => Some(Refusal::Bad(no_object(other))),
        };
        let Some(refusal) = refusal else {
            left.start = parser.at();
            return Some(Fate::Taken);
        };
        // Broken syntax is the graver fault, wherever in the record it lies.
        let mut parser = Parser::new(text, start);
        let whole = parser.value().map_or_else(Refusal::Syntax, |_| refusal);
        left.start = if matches!(whole, Refusal::Syntax(_)) { left.end } else { parser.at() };
        let bad = |at, error| BadRecord { span: start..left.start, at, error };
        Some(match whole {
            Refusal::Syntax(fault) => Fate::Bad(bad(fault.at(), fault.error())),
            Refusal::Bad(error) => Fate::Bad(bad(start, error)),
            Refusal::Misfit(error) => Fate::Misfit(bad(start, error)),
        })
    }

    /// Where the next record starts, and whether that is among the `elements`.
    fn find_record(&mut self) -> Option<Result<(usize, bool), BadRecord>> {
        loop {
            if !self.elements.is_empty() {
                let mut parser = Parser::new(&self.text[..self.elements.end], self.elements.start);
                parser.take(b',');
                if parser.peek().is_ok() {
                    return Some(Ok((parser.at(), true)));
                }
                self.elements = 0..0;
            }
            let mut parser = Parser::new(&self.text[..self.rest.end], self.rest.start);
            let (first, start) = (parser.peek(), parser.at());
            match first {
                Ok(b'{') if self.data_path.is_empty() => return Some(Ok((start, false))),
                Ok(_) => {
                    if let Err(bad) = self.enter_document(start) {
                        return Some(Err(bad));
                    }
                }
                Err(_) if self.framing != Framing::Lines || start == self.text.len() => {
                    return None;
                }
                Err(_) => {
                    let from = start + usize::from(self.text[start] == b'\n');
                    let length = memchr(b'\n', &self.text[from..]);
                    self.rest = from..length.map_or(self.text.len(), |length| from + length);
                }
            }
        }
    }

    fn enter_document(&mut self, start: usize) -> Result<(), BadRecord> {
        let mut parser = Parser::new(&self.text[..self.rest.end], start);
        let document = parser.value();
        // What follows a lone number or word is most likely the rest of a line that is no JSON.
        let is_whole = document.is_ok_and(|it| matches!(it[0], b'{' | b'['));
        self.rest.start = if is_whole { parser.at() } else { self.rest.end };
        let bad = |at, error| BadRecord { span: start..self.rest.start, at, error };
        let document = document.map_err(|fault| bad(fault.at(), fault.error()))?;
        let found = self.data_path.find(document);
        let found = found.ok_or_else(|| bad(start, self.data_path.missing(&keys_of(document))))?;
        self.elements = match document[found.start] {
            other if !is_whole => return Err(bad(start, no_object(other))),
            b'[' => start + found.start + 1..start + found.end - 1,
            b'n' => 0..0,
            _ => start + found.start..start + found.end,
        };
        Ok(())
    }
}

fn no_object(first: u8) -> Error {
    Error::data(format!("a record must be an object, but this is {}", kind_of(first)))
        .hint("if the records lie elsewhere, set `data_path`")
}
