//! The one error type: plain data, so that it crosses the plugin boundary whole.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::secrets::mask_passwords;

/// The result of anything in Loadline that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is, which decides whether trying again can help.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A pipeline, parameter or flag is wrong.
    Configuration,
    /// The source's data cannot be loaded as it stands.
    Data,
    /// The same load may succeed a moment later.
    Transient,
    /// The user asked to stop.
    Cancelled,
    /// A fault in Loadline, a plugin or the machine. Unknown kinds read as this one.
    #[serde(other)]
    Internal,
}

/// Where in a file something went wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// Counted from 1.
    pub line: Option<u64>,
    /// Counted from 1, in characters.
    pub column: Option<u64>,
    /// The text of the line, to show under the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
}

impl Place {
    /// A whole file.
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, column: None, excerpt: None }
    }

    /// One line of a file.
    pub fn line(file: impl Into<String>, line: u64) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, "{}, line {line}, column {column}", self.file),
            (Some(line), None) => write!(f, "{}, line {line}", self.file),
            (None, _) => f.write_str(&self.file),
        }
    }
}

/// What went wrong, where, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// Whose fault it is.
    pub kind: ErrorKind,
    /// What went wrong. Never holds a password.
    pub message: String,
    /// Where it went wrong.
    pub place: Option<Box<Place>>,
    /// The remedy.
    pub hint: Option<String>,
    /// See [`Error::retried`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_retried: bool,
}

impl Error {
    /// An error with no place or hint yet.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = mask_passwords(&message.to_string());
        Self { kind, message, place: None, hint: None, was_retried: false }
    }

    /// See [`ErrorKind::Configuration`].
    pub fn configuration(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Configuration, message)
    }

    /// See [`ErrorKind::Data`].
    pub fn data(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// See [`ErrorKind::Transient`].
    pub fn transient(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// See [`ErrorKind::Internal`].
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// See [`ErrorKind::Cancelled`].
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "interrupted")
    }

    /// Sets the place, unless the error already has a more exact one.
    #[must_use]
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.place = self.place.or_else(|| place.into().map(Box::new));
        self
    }

    /// Sets the remedy.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Marks a transient error that has had its retries, so that the host adds none of its own.
    #[must_use]
    pub fn retried(mut self) -> Self {
        self.was_retried = true;
        self
    }

    /// Says what was being done, in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = mask_passwords(&format!("{context}: {}", self.message));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.as_ref().map_or(Ok(()), |hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::internal(error)
    }
}
