//! Everything that is printed. Results go to stdout, and all else to stderr.

mod cell;
mod failure;
pub(crate) mod following;
pub(crate) mod log;
pub(crate) mod progress;
pub(crate) mod rows;
mod times;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use comfy_table::{Table, presets};
pub(crate) use failure::{Failure, Outcome, error};
use indicatif::HumanCount;
use loadline_api::Counts;
use loadline_api::model::{Error, ErrorKind, Json};
use serde::Serialize;

use crate::context::Context;

pub(crate) fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(crate) fn json(value: &impl Serialize) -> Outcome {
    line(serde_json::to_string_pretty(value).map_err(io::Error::from)?)
}

/// A JSON array, or a table with one row for each member.
pub(crate) fn list<T: Serialize, const N: usize>(
    context: &Context,
    members: &[T],
    header: [&str; N],
    cells: impl Fn(&T) -> [String; N],
) -> Outcome {
    if context.json {
        return json(&members);
    }
    line(table(header).add_rows(members.iter().map(cells)))
}

/// A JSON array, or a table of these fields of its objects.
pub(crate) fn records<const N: usize>(
    context: &Context,
    objects: &[Json],
    fields: [&str; N],
) -> Outcome {
    let cell = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list(context, objects, fields, |object| fields.map(|field| cell(&object[field])))
}

/// Prints what a check of a file found, and gives that as JSON and as the command's outcome.
pub(crate) fn verdict(
    file: &Path,
    errors: &[Error],
    warnings: &[String],
    is_quiet: bool,
) -> (Json, Outcome) {
    warnings.iter().for_each(|text| warning(text));
    errors.iter().for_each(error);
    let outcome = match errors {
        [] if is_quiet => Ok(()),
        [] => line(format!("{} is valid", file.display())),
        _ => Err(Failure::Reported(ErrorKind::Configuration)),
    };
    let errors: Vec<_> = errors.iter().map(Error::to_string).collect();
    (
        serde_json::json!({
            "file": file.to_string_lossy(),
            "valid": errors.is_empty(),
            "errors": errors,
            "warnings": warnings,
        }),
        outcome,
    )
}

fn table(header: impl Into<comfy_table::Row>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(header);
    table
}

pub(crate) fn warning(text: &str) {
    aside(format_args!("warning: {text}"));
}

/// Unlike `eprintln!`, this does not panic if stderr is closed.
pub(crate) fn aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// `3 read, 2 inserted`
pub(crate) fn counts(counts: &Counts) -> String {
    let usual = [(counts.rows_processed, "read"), (counts.rows_inserted, "inserted")];
    let others = [
        (counts.rows_updated, "updated"),
        (counts.rows_deleted, "deleted"),
        (counts.rows_rejected, "rejected"),
        (counts.rows_skipped, "skipped for a NULL cursor"),
    ];
    let parts = usual.into_iter().chain(others.into_iter().filter(|(rows, _)| *rows > 0));
    parts.map(|(rows, what)| format!("{} {what}", HumanCount(rows))).collect::<Vec<_>>().join(", ")
}
