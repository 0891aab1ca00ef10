//! Writes to stdout and stderr, and never panics if one is closed.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{SecondsFormat, Utc};
use loadline_api::model::{Error, Json};
use serde::Serialize;
use serde_json::json;

use super::failure::Outcome;

static LOGS_JSON: AtomicBool = AtomicBool::new(false);

pub(crate) fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(crate) fn json(value: &impl Serialize) -> Outcome {
    line(serde_json::to_string_pretty(value).map_err(io::Error::from)?)
}

/// From now on, each line on stderr is a JSON object.
pub(super) fn log_as_json() {
    LOGS_JSON.store(true, Ordering::Relaxed);
}

pub(super) fn logs_json() -> bool {
    LOGS_JSON.load(Ordering::Relaxed)
}

pub(crate) fn warning(text: &str) {
    note("warning", text);
}

/// `level: message` on stderr.
pub(crate) fn note(level: &str, message: &str) {
    match logs_json() {
        true => record(level, message, json!({})),
        false => aside(format!("{level}: {message}")),
    }
}

/// One line of the JSON log, with those of the fields that have a value.
pub(super) fn record(level: &str, message: &str, fields: Json) {
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    let mut line = json!({"time": time, "level": level, "message": message});
    for (name, value) in fields.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
        line[name] = value.clone();
    }
    aside(line.to_string());
}

/// Unlike `eprintln!`, this does not panic if stderr is closed.
fn aside(text: String) {
    let _ = io::stderr().write_all((text + "\n").as_bytes());
}

/// Prints what went wrong, where, and what to do.
pub(crate) fn error(error: &Error) {
    error_of(error, None);
}

/// The same for a step, whose target the JSON log has in a field.
pub(super) fn error_of(error: &Error, target: Option<&str>) {
    if logs_json() {
        let place = error.place.as_ref().map(ToString::to_string);
        let fields = json!({"target": target, "place": place, "hint": error.hint});
        return record("error", &error.message, fields);
    }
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
