//! Where the data, the state and the plugins are.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use loadline_model::{Error, Result};

/// What a [`Loadline`](crate::Loadline) works on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// The destination.
    pub database: DatabaseLocation,
    /// The state store.
    pub state: StateLocation,
    /// Searched before the usual folders.
    pub plugin_folders: Vec<PathBuf>,
    /// How long to wait for a database that another process holds.
    pub lock_timeout: Duration,
    /// DuckDB's memory limit, such as `2GB`, in place of one that suits each load.
    pub memory_limit: Option<String>,
    /// Whether an unknown parameter is an error, and DuckDB downloads an extension only on `INSTALL`.
    pub strict: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            database: DatabaseLocation::File("loadline.duckdb".into()),
            state: StateLocation::Destination,
            plugin_folders: Vec::new(),
            lock_timeout: Duration::from_secs(30),
            memory_limit: None,
            strict: false,
        }
    }
}

/// A DuckDB database.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum DatabaseLocation {
    /// It lasts for one call.
    Memory,
    /// It is created, with its folder, when first needed.
    File(PathBuf),
}

/// `:memory:` means what it does to DuckDB.
impl From<PathBuf> for DatabaseLocation {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == ":memory:" { Self::Memory } else { Self::File(path) }
    }
}

/// A state store.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateLocation {
    /// The destination's own `_loadline` schema.
    Destination,
    /// The `_loadline` schema of another DuckDB file.
    DuckDb(PathBuf),
    /// A SQLite file.
    Sqlite(PathBuf),
}

/// Reads `duckdb`, `duckdb:PATH` or `sqlite:PATH`.
impl FromStr for StateLocation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (backend, path) = text.split_once(':').unwrap_or((text, ""));
        match (backend.to_ascii_lowercase().as_str(), path) {
            ("duckdb", "") => Ok(Self::Destination),
            ("duckdb", path) => Ok(Self::DuckDb(path.into())),
            ("sqlite", path) if !path.is_empty() => Ok(Self::Sqlite(path.into())),
            _ => Err(Error::configuration(format!("`{text}` is not a state store"))
                .hint("write duckdb, duckdb:PATH or sqlite:PATH")),
        }
    }
}
