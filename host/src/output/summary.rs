//! Sums up what a check found, or what a load did.

use std::path::Path;

use indicatif::HumanCount;
use loadline_api::Counts;
use loadline_api::model::{Error, ErrorKind, Json};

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
