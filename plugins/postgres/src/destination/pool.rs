//! The destination's idle connections, and what its transactions leave for one another.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, TableName, TimeZone};

use crate::connection::Connection;
use crate::error::GRANT;
use crate::server::Server;
use crate::session::Settings;

pub(super) const READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
pub(super) const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE";

pub(super) struct Pool {
    pub(super) server: Server,
    idle: Mutex<Vec<Connection>>,
    /// A condition on `pg_stat_activity` for the last transaction that lost its connection.
    pub(super) orphan: Mutex<Option<String>>,
    /// Locking the rows that are read would write each of their pages twice. So it is done only once
    /// a write has had to be tried again, as when someone has changed a row in between.
    pub(super) locks_rows: AtomicBool,
    /// The rows of each stage that no write has named yet.
    pub(super) stages: Mutex<HashMap<String, u64>>,
}

impl Pool {
    pub(super) fn new(server: Server) -> Self {
        let (idle, orphan, locks_rows, stages) = Default::default();
        Self { server, idle, orphan, locks_rows, stages }
    }

    /// A connection on which `begin`, a `BEGIN` statement, has been run.
    pub(super) fn begin(&self, begin: &str, cancellation: &Cancellation) -> Result<Connection> {
        let settings = Settings::standard(TimeZone::UTC);
        // Under a policy, a merge would not see a stored row, and would add it again.
        let policies = if begin == WRITE { "; SET LOCAL row_security = off" } else { "" };
        let begin = format!("{begin}; SET LOCAL jit = off{policies}");
        let next_idle = || lock(&self.idle).pop();
        while let Some(mut connection) = next_idle() {
            connection.cancellation = cancellation.clone();
            // The server may have closed it meanwhile.
            if settings.begin(&connection, &begin).is_ok() {
                return Ok(connection);
            }
        }
        let mut connection =
            Connection::open_to_write("loadline load", &self.server, "", cancellation)?;
        connection.label.clear();
        settings.begin(&connection, &begin).map(|()| connection)
    }

    /// The error, saying where it happened unless it does already.
    pub(super) fn blame(&self, mut error: Error, table: Option<&TableName>) -> Error {
        if error.hint.as_deref() == Some(GRANT) {
            error = error.hint(
                "the role needs CREATE and TEMPORARY on the database, and CREATE on the target's \
                 schema; it must own a table to change its columns, and otherwise needs SELECT, \
                 INSERT, UPDATE and DELETE on it",
            );
        }
        let server = format!("postgres at {}", self.server);
        match table {
            _ if error.kind == ErrorKind::Cancelled || error.message.starts_with(&server) => error,
            Some(table) => error.context(format!("{server}, table `{table}`")),
            None => error.context(server),
        }
    }

    /// Runs `end`, which ends the connection's transaction, and keeps the connection for the next.
    pub(super) fn end(&self, connection: Connection, end: &str) -> Result<()> {
        connection.run(end)?;
        lock(&self.idle).push(connection);
        Ok(())
    }
}

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
