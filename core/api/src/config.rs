//! Where the data, the state and the plugins are.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use loadline_model::{Error, Result, holds_login};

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

/// A destination.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum DatabaseLocation {
    /// A DuckDB database that lasts for one call.
    Memory,
    /// A DuckDB file. It is created, with its folder, when first needed.
    File(PathBuf),
    /// `NAME:…` for the destination of the plugin `NAME`, such as `postgres://…`. It is a file's path
    /// if that file exists, or if there is no such plugin and it is no URL.
    Named(String),
}

impl DatabaseLocation {
    /// Reads what `--into` takes.
    pub fn parse(text: impl Into<PathBuf>) -> Self {
        let path = text.into();
        let is_name = |name: &str| !name.is_empty() && !name.contains('/');
        let may_name = |text: &&str| {
            let is_mistyped_url = text.contains("//") && holds_login(text);
            is_mistyped_url || text.split_once([':', '=']).is_some_and(|(name, _)| is_name(name))
        };
        match path.to_str().filter(may_name) {
            Some(text) => Self::Named(text.to_owned()),
            None => path.into(),
        }
    }
}

/// What follows a name may hold a password.
impl fmt::Debug for DatabaseLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => f.write_str("Memory"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Named(text) => {
                write!(f, "Named(\"{}:…\")", text.split(':').next().unwrap_or_default())
            }
        }
    }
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

/// Reads `destination` (also spelled `duckdb`), `duckdb:PATH` or `sqlite:PATH`.
impl FromStr for StateLocation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (backend, path) = text.split_once(':').unwrap_or((text, ""));
        match (backend.to_ascii_lowercase().as_str(), path) {
            ("destination" | "duckdb", "") => Ok(Self::Destination),
            ("duckdb", path) => Ok(Self::DuckDb(path.into())),
            ("sqlite", path) if !path.is_empty() => Ok(Self::Sqlite(path.into())),
            _ => Err(Error::configuration(format!("`{text}` is not a state store"))
                .hint("write destination, duckdb:PATH or sqlite:PATH")),
        }
    }
}
