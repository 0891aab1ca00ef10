//! DuckDB's errors as Loadline's. Its C interface gives only text, so this goes by the wording.

use loadline_model::Error;

/// Whether DuckDB reached its memory limit.
pub(crate) fn is_out_of_memory(error: &Error) -> bool {
    error.message.contains("Out of Memory Error") || error.message.contains("failed to pin block")
}

/// The error, with its kind and any remedy.
pub fn translate(error: duckdb::Error) -> Error {
    let text = error.to_string();
    let class = text.split_once(" Error: ").map_or("", |(class, _)| class);
    let first_line = text.lines().next().unwrap_or_default();
    if let Some((_, holder)) = text.split_once("Conflicting lock is held in ") {
        let end = holder.find(')').map_or(holder.len(), |parenthesis| parenthesis + 1);
        return Error::transient(format!("it is locked by {}", &holder[..end]));
    }
    match class {
        _ if text.contains("Could not set lock on file")
            && text.contains("temporarily unavailable") =>
        {
            Error::transient("it is locked by another process")
        }
        _ if text.contains("No space left on device") => {
            Error::configuration(first_line).hint("free some space on that disk, and run again")
        }
        _ if text.contains("WAL") && text.contains("does not match") => {
            Error::configuration(first_line).hint(
                "if the database was restored or deleted, move away the `.wal` file beside it, \
                 which belongs to the earlier one",
            )
        }
        "TransactionContext" if text.to_lowercase().contains("conflict") => {
            Error::transient(first_line)
        }
        "INTERRUPT" => Error::cancelled(),
        "Out of Memory" if text.contains("failed to offload") => Error::configuration(first_line)
            .hint(
                "free some space beside the database, where DuckDB spills, or raise --memory-limit",
            ),
        "Out of Memory" => Error::configuration(first_line).hint("raise --memory-limit"),
        "Constraint" | "Conversion" | "Out of Range" => Error::data(first_line),
        "INTERNAL" | "FATAL" => Error::internal(first_line),
        _ => Error::configuration(text),
    }
}
