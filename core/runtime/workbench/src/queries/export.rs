//! Writes a query's rows to a file, which appears by rename.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use loadline_db::{SCRATCH_PREFIX, Session, create_parent};
use loadline_model::{Error, Result};
use loadline_plan::{ExportFile, FileFormat};
use loadline_state::Failpoint;

use super::formulas;
use loadline_db::catalog;
use loadline_db::sql::literal;

pub(crate) fn write(session: &Session, query: &str, file: &ExportFile) -> Result<u64> {
    let failed = |error: io::Error| {
        Error::configuration(format!("cannot write `{}`: {error}", file.path.display()))
    };
    if session.database().is_at(&file.path) {
        return Err(failed(io::Error::other("it is the database")));
    }
    let query = match file.escape_formulas {
        true => formulas::escape(session, query)?,
        false => query.to_owned(),
    };
    let folder = fs::canonicalize(create_parent(&file.path)?).map_err(failed)?;
    let name =
        file.path.file_name().ok_or_else(|| failed(io::ErrorKind::InvalidFilename.into()))?;
    remove_leftovers(&folder, name);
    let scratch = tempfile::TempDir::with_prefix_in(SCRATCH_PREFIX, folder).map_err(failed)?;
    // The name tells DuckDB the compression.
    let unfinished = scratch.path().join(name);

    let mut options = match &file.format {
        FileFormat::Csv { header, delimiter, quote } => {
            format!(
                "FORMAT csv, HEADER {header}, DELIMITER {}, QUOTE {quote}, ESCAPE {quote}",
                literal(delimiter),
                quote = literal(quote)
            )
        }
        // DuckDB's dictionary would store `1 month` and `30 days` as one value.
        FileFormat::Parquet if has_intervals(session, &query)? => {
            "FORMAT parquet, DICTIONARY_SIZE_LIMIT 0".to_owned()
        }
        FileFormat::Parquet => "FORMAT parquet".to_owned(),
        FileFormat::Json { array } => format!("FORMAT json, ARRAY {array}"),
    };
    options.extend(
        file.compression.as_deref().map(|codec| format!(", COMPRESSION {}", literal(codec))),
    );
    let rows = session.count(&format!(
        "COPY (\n{query}\n) TO {} ({options})",
        literal(&unfinished.to_string_lossy())
    ))?;
    File::open(&unfinished).and_then(|written| written.sync_all()).map_err(failed)?;
    Failpoint::BeforeExportRename.reach();
    fs::rename(&unfinished, &file.path).map_err(failed)?;
    Ok(rows)
}

fn has_intervals(session: &Session, query: &str) -> Result<bool> {
    let columns = catalog::describe(session, &format!("FROM (\n{query}\n)"))?;
    Ok(columns.iter().any(|column| column.column_type.to_string().contains("INTERVAL")))
}

/// Of exports to this file that were killed.
fn remove_leftovers(folder: &Path, name: &OsStr) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_scratch = entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX);
        if is_scratch && fs::remove_file(entry.path().join(name)).is_ok() {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
