//! How a command fails: the error as people read it, and the exit code.

use std::fmt::Write;
use std::io;
use std::process::ExitCode;

use loadline_api::model::{Error, ErrorKind};
use serde_json::json;

use crate::interrupt;

pub(crate) type Outcome = Result<(), Failure>;

pub(crate) enum Failure {
    Unreported(Error),
    /// The command has printed its errors itself.
    Reported(ErrorKind),
    /// Whoever read stdout has had enough, as `head` does. That is no error.
    OutputClosed,
}

impl Failure {
    pub(crate) fn report(self, as_json: bool) -> ExitCode {
        match self {
            Self::Unreported(unreported) => {
                error(&unreported);
                if as_json {
                    let _ = super::json(
                        &json!({"status": "failed", "error": unreported.to_string(), "loads": []}),
                    );
                }
                Self::Reported(unreported.kind).report(as_json)
            }
            Self::Reported(ErrorKind::Cancelled) => ExitCode::from(interrupt::EXIT_CODE),
            Self::Reported(_) => ExitCode::FAILURE,
            Self::OutputClosed => ExitCode::SUCCESS,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreported(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Error::internal(format!("cannot write the output: {error}")).into(),
        }
    }
}

/// Prints what went wrong, where, and what to do.
pub(crate) fn error(error: &Error) {
    let mut text = format!("error: {}", error.message);
    if let Some(place) = &error.place {
        let _ = write!(text, "\n  at {place}");
        if let Some((excerpt, column)) = place.excerpt.as_ref().zip(place.column) {
            let indent = " ".repeat((column as usize).saturating_sub(1));
            let _ = write!(text, "\n  | {}\n  | {indent}^", excerpt.replace('\t', " "));
        }
    }
    if let Some(hint) = &error.hint {
        let _ = write!(text, "\n  help: {}", hint.replace('\n', "\n  "));
    }
    super::aside(text);
}
