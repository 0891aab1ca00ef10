//! Writes to stdout and stderr, and never panics if one is closed.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use loadline_api::model::Error;
use serde::Serialize;

use super::failure::Outcome;

pub(crate) fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(crate) fn json(value: &impl Serialize) -> Outcome {
    line(serde_json::to_string_pretty(value).map_err(io::Error::from)?)
}

pub(crate) fn warning(text: &str) {
    aside(format_args!("warning: {text}"));
}

/// Unlike `eprintln!`, this does not panic if stderr is closed.
pub(crate) fn aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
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
    aside(text);
}
