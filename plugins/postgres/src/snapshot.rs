//! Transactions that all see one state of the database.

use loadline_sdk::{Error, ErrorKind, Result};
use tokio_postgres::error::SqlState;

use crate::connection::Connection;
use crate::literal::literal;
use crate::session::Settings;

/// The relations that this session has locked, as the snapshot sees them.
const LOCKED: &str = "pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation WHERE l.pid = \
    pg_backend_pid() AND l.locktype = 'relation'";

/// A table or view of the user's that the scan reads.
pub(crate) struct Pinned {
    pub(crate) oid: u32,
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Whether it is a partition or a child that is read through its parent.
    pub(crate) is_part: bool,
    /// Whether logical replication writes to it.
    pub(crate) is_subscribed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Table,
    View,
    MaterializedView,
    ForeignTable,
}

pub(crate) fn begin(connection: &Connection, settings: &Settings) -> Result<()> {
    settings.begin(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

/// Joins a snapshot that another connection has exported.
pub(crate) fn join(
    connection: &Connection,
    settings: &Settings,
    id: &str,
    from: &str,
) -> Result<()> {
    adopt(connection, settings, id)?;
    pin(connection, from)
}

/// Begins a transaction in an exported snapshot, and locks nothing yet.
pub(crate) fn adopt(connection: &Connection, settings: &Settings, id: &str) -> Result<()> {
    begin(connection, settings)?;
    // An ALTER that waits for the first connection would else hold this one up for ever.
    let joined = connection
        .run(&format!("SET LOCAL lock_timeout = '3s'; SET TRANSACTION SNAPSHOT {}", literal(id)));
    // The snapshot ends with the connection that exported it.
    joined.map_err(|mut error| {
        error.kind =
            if error.kind == ErrorKind::Cancelled { error.kind } else { ErrorKind::Transient };
        error
    })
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

/// Lists what [`pin`] has locked.
pub(crate) fn pinned(connection: &Connection) -> Result<Vec<Pinned>> {
    let rows = connection.table(&format!(
        "WITH locked AS (SELECT c.oid FROM {LOCKED})
         SELECT c.oid, n.nspname, c.relname, c.relkind,
                EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent IN (TABLE locked)),
                EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE c.oid IN (TABLE locked) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
           AND n.nspname NOT IN ('pg_catalog', 'information_schema')
         ORDER BY c.oid"
    ))?;
    let parse = |[oid, schema, name, kind, is_part, is_subscribed]: [String; 6]| {
        Ok(Pinned {
            oid: oid.parse().map_err(Error::internal)?,
            schema,
            name,
            kind: match kind.as_str() {
                "v" => Kind::View,
                "m" => Kind::MaterializedView,
                "f" => Kind::ForeignTable,
                _ => Kind::Table,
            },
            is_part: is_part == "t",
            is_subscribed: is_subscribed == "t",
        })
    };
    rows.into_iter().map(parse).collect()
}

/// Tries a step that the server may refuse, and undoes it, so that the transaction goes on.
/// Gives `None` if the role lacks a privilege for it.
pub(crate) fn attempt<T>(
    connection: &Connection,
    step: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<Option<T>> {
    connection.run("SAVEPOINT attempt")?;
    let outcome = connection.wait_unless(step, &[&SqlState::INSUFFICIENT_PRIVILEGE])?.ok();
    connection.run("ROLLBACK TO attempt; RELEASE attempt")?;
    Ok(outcome)
}
