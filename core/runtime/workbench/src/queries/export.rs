//! Writes a query's rows to a file, or to a file for each partition, locally or in a bucket.

mod partitions;
mod place;

use std::io;

use loadline_db::sql::literal;
use loadline_db::{Session, catalog};
use loadline_model::{Cancellation, Result};
use loadline_plan::{ExportFile, FileFormat};
use loadline_sql::name;
use loadline_state::Failpoint;

use self::place::{Place, cannot_write};
use super::formulas;

pub(crate) fn write(
    session: &Session,
    query: &str,
    file: &ExportFile,
    cancellation: &Cancellation,
) -> Result<u64> {
    let refusal = |cause: &str| cannot_write(&file.path, io::Error::other(cause));
    if session.database().is_at(&file.path) {
        return Err(refusal("it is the database"));
    }
    if !file.partition_by.is_empty() && file.path.is_file() {
        return Err(refusal("it is a file, and `partition_by` needs a folder")
            .hint("remove the file, or the option"));
    }
    let query = match file.escape_formulas {
        true => formulas::escape(session, query)?,
        false => query.to_owned(),
    };
    let (place, name) = match file.partition_by.is_empty() {
        true => Place::of(&file.path, &file.storage)?,
        false => Place::of(&file.path.join("partitions"), &file.storage)?,
    };
    let scratch = place.scratch(&name)?;
    // The name tells DuckDB the compression.
    let unfinished = scratch.folder.path().join(&name);
    let rows = session.count(&format!(
        "COPY (\n{query}\n) TO {} ({})",
        literal(&unfinished.to_string_lossy()),
        options(session, &query, file)?
    ))?;
    Failpoint::BeforeExportRename.reach();
    match file.partition_by.is_empty() {
        true => place.put(&unfinished, &name, cancellation)?,
        false => partitions::publish(&unfinished, &place, &file.path, cancellation)?,
    }
    Ok(rows)
}

fn options(session: &Session, query: &str, file: &ExportFile) -> Result<String> {
    let mut options = match &file.format {
        FileFormat::Csv { header, delimiter, quote } => {
            format!(
                "FORMAT csv, HEADER {header}, DELIMITER {}, QUOTE {quote}, ESCAPE {quote}",
                literal(delimiter),
                quote = literal(quote)
            )
        }
        // DuckDB's dictionary would store `1 month` and `30 days` as one value.
        FileFormat::Parquet if has_intervals(session, query)? => {
            "FORMAT parquet, DICTIONARY_SIZE_LIMIT 0".to_owned()
        }
        FileFormat::Parquet => "FORMAT parquet".to_owned(),
        FileFormat::Json { array } => format!("FORMAT json, ARRAY {array}"),
    };
    options.extend(
        file.compression.as_deref().map(|codec| format!(", COMPRESSION {}", literal(codec))),
    );
    if !file.partition_by.is_empty() {
        let columns: Vec<_> = file.partition_by.iter().map(|column| name(column)).collect();
        options += &format!(", PARTITION_BY ({})", columns.join(", "));
    }
    Ok(options)
}

fn has_intervals(session: &Session, query: &str) -> Result<bool> {
    let columns = catalog::describe(session, &format!("FROM (\n{query}\n)"))?;
    Ok(columns.iter().any(|column| column.column_type.to_string().contains("INTERVAL")))
}
