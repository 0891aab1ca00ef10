//! Sums up what a check found, or what a load did.

use std::path::Path;

use indicatif::HumanCount;
use loadline_api::model::{Error, ErrorKind, Json};
use loadline_api::{Counts, Fault, Verification};

use super::failure::{Failure, Outcome};
use super::print::{error, line, warning};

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

/// `1 missing, 2 kept`, and a line for each example.
pub(crate) fn verification(found: &Verification) -> String {
    let counts = [
        (found.missing, "missing"),
        (found.different, "different"),
        (found.extra, "extra"),
        (found.kept, "kept that only the target has"),
        (found.pending, "pending for the next run"),
    ];
    let counts = counts.into_iter().filter(|(rows, _)| *rows > 0);
    let verdict = found.is_clean().then(|| "verified".to_owned());
    let parts =
        verdict.into_iter().chain(counts.map(|(rows, it)| format!("{} {it}", HumanCount(rows))));
    let mut text = parts.collect::<Vec<_>>().join(", ");
    if !found.uncompared.is_empty() {
        let columns = found.uncompared.join(", ");
        text += &format!("\n  not compared, since older rows lack them until --repair: {columns}");
    }
    for example in &found.examples {
        let member = |(column, value): (&String, &Option<String>)| {
            format!("{column} = {}", value.as_deref().unwrap_or("NULL").escape_debug())
        };
        let key = example.key.iter().map(member).collect::<Vec<_>>().join(", ");
        text += &match example.kind {
            Fault::Missing => format!("\n  missing: {key}"),
            Fault::Different => format!("\n  different in {}: {key}", example.columns.join(", ")),
            Fault::Extra => format!("\n  extra: {key}"),
        };
    }
    text
}
