//! Transactions that all see one state of the database.

use loadline_sdk::{Error, ErrorKind, Result};

use crate::catalog::literal;
use crate::connection::Connection;

/// Values that arrive as text must not depend on the role's settings.
pub(crate) const BEGIN: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL DateStyle = 'ISO';
    SET LOCAL extra_float_digits = 3; SET LOCAL idle_in_transaction_session_timeout = 0";

/// The relations that this session has locked, as the snapshot sees them.
const LOCKED: &str = "pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation WHERE l.pid = \
    pg_backend_pid() AND l.locktype = 'relation'";

/// Joins a snapshot that another connection has exported.
pub(crate) fn join(connection: &Connection, id: &str, from: &str) -> Result<()> {
    // An ALTER that waits for the first connection would else hold this one up for ever.
    let joined = connection.run(&format!(
        "{BEGIN}; SET LOCAL lock_timeout = '3s'; SET TRANSACTION SNAPSHOT {}",
        literal(id)
    ));
    // The snapshot ends with the connection that exported it.
    joined.map_err(|mut error| {
        error.kind =
            if error.kind == ErrorKind::Cancelled { error.kind } else { ErrorKind::Transient };
        error
    })?;
    pin(connection, from)
}

/// Locks all that `from` reads, and makes sure that none of it has been rewritten since the snapshot.
///
/// A table that `ALTER` or `TRUNCATE` has rewritten looks empty to an older snapshot. `LOCK` before the
/// snapshot would prevent that, but cannot name a query's tables or a materialized view.
pub(crate) fn pin(connection: &Connection, from: &str) -> Result<()> {
    connection.run(&format!("SELECT FROM {from} LIMIT 0"))?;
    let is_rewritten =
        "c.oid IS NULL OR c.relfilenode <> 0 AND c.relfilenode <> pg_relation_filenode(c.oid)";
    match connection.rows(&format!("SELECT 1 FROM {LOCKED} AND ({is_rewritten})"))?.is_empty() {
        true => Ok(()),
        false => Err(connection.blame(Error::transient("a table was rewritten as the read began"))),
    }
}

/// Names a pinned relation whose rows are written somewhere that this server's locks do not show.
pub(crate) fn filled_elsewhere(connection: &Connection) -> Result<Option<String>> {
    let kind =
        "CASE c.relkind WHEN 'f' THEN 'the foreign table ' ELSE 'the materialized view ' END";
    let found = connection
        .table(&format!("SELECT {kind} || c.relname FROM {LOCKED} AND c.relkind IN ('f', 'm')"))?;
    Ok(found.into_iter().next().map(|[description]| description))
}
