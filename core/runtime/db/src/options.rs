//! The options of a database, and DuckDB's settings for them.

use std::path::Path;
use std::time::Duration;

use duckdb::{AccessMode, Config, Connection};
use loadline_model::{Cancellation, Error, Result};

use crate::error::translate;

/// How to open a database.
#[derive(Debug, Clone, Default)]
pub struct OpenOptions {
    /// How long to wait for another process to let go of the file.
    pub lock_timeout: Duration,
    /// Write nothing, and do not create the file.
    pub read_only: bool,
    /// DuckDB's memory limit, such as `2GB`.
    pub memory_limit: Option<String>,
    /// Ends the wait for the lock.
    pub cancellation: Cancellation,
    /// Keeps DuckDB from downloading an extension that a query needs. `INSTALL` still does.
    pub forbids_downloads: bool,
}

pub(crate) fn open_file(path: &Path, options: &OpenOptions) -> Result<Connection> {
    let mode = if options.read_only { AccessMode::ReadOnly } else { AccessMode::ReadWrite };
    // Without the prefix, DuckDB takes a CSV or Parquet file for an in-memory view of it,
    // and whatever is loaded there is lost.
    let native = format!("duckdb:{}", path.display());
    // The default spill folder would have that prefix in its path.
    let spill = format!("{}.tmp", path.display());
    config(options)
        .and_then(|config| config.access_mode(mode)?.with("temp_directory", spill))
        .and_then(|config| Connection::open_with_flags(native, config))
        .map_err(translate)
}

pub(crate) fn checked_config(options: &OpenOptions) -> Result<Config> {
    config(options).map_err(|_| {
        Error::configuration("the memory limit is not a size").hint("write it like 2GB")
    })
}

pub(crate) fn config(options: &OpenOptions) -> duckdb::Result<Config> {
    // DuckDB 1.x cannot open files in the default format of 2.0.
    let config = Config::default().with("storage_compatibility_version", "v1.4.0")?;
    match &options.memory_limit {
        Some(limit) => config.max_memory(limit),
        None => Ok(config),
    }
}
