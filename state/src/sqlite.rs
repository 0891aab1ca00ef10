//! The store in a SQLite file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use loadline_model::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use crate::StateStore;
use crate::sql_store::{Backend, SqlStore};

/// The store in a file, which is created if need be. Its folder must exist.
pub fn sqlite_store(path: &Path, lock_timeout: Duration) -> Result<Box<dyn StateStore>> {
    // Without the URI flag, a path that starts with `file:` stays a path.
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
    let connection =
        Connection::open_with_flags(path, flags).map_err(|error| translate(path, &error))?;
    let longest = Duration::from_millis(i32::MAX as u64);
    connection.busy_timeout(lock_timeout.min(longest)).map_err(|error| translate(path, &error))?;
    Ok(Box::new(SqlStore::open(Sqlite { connection, path: path.to_owned() })?))
}

struct Sqlite {
    connection: Connection,
    path: PathBuf,
}

impl Backend for Sqlite {
    fn table(&self, name: &str) -> String {
        format!("loadline_{name}")
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        Ok(!self
            .texts("SELECT name FROM sqlite_schema WHERE name = ?", &[&self.table(name)])?
            .is_empty())
    }

    fn create_table(&self, name: &str, columns: &str) -> Result<()> {
        self.execute(&format!("CREATE TABLE {} ({columns})", self.table(name)), &[])
    }

    fn execute(&self, sql: &str, params: &[&str]) -> Result<()> {
        let changed = self.connection.execute(sql, params_from_iter(params));
        changed.map(drop).map_err(|error| translate(&self.path, &error))
    }

    fn texts(&self, sql: &str, params: &[&str]) -> Result<Vec<String>> {
        let read = || -> rusqlite::Result<_> {
            self.connection
                .prepare(sql)?
                .query_map(params_from_iter(params), |row| row.get(0))?
                .collect()
        };
        read().map_err(|error| translate(&self.path, &error))
    }
}

fn translate(path: &Path, cause: &rusqlite::Error) -> Error {
    let error =
        Error::configuration(format!("cannot use the state file `{}`: {cause}", path.display()));
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => error.hint(
            "move it away: the watermarks come back from the database, and only the history is \
             lost",
        ),
        _ => error,
    }
}
