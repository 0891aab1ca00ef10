//! Fixes where a round ends: at a place in the log, or at a snapshot.
//!
//! A transaction writes its commit record a little before others can see it, so no place in the log
//! matches an ordinary snapshot. The transactions around one are therefore told apart by their ids.

use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::chrono::{DateTime, Utc};
use loadline_sdk::{Error, Result, TimeZone, tracing};

use super::position::{Lsn, Visibility};
use crate::connection::Connection;
use crate::session::{self, Settings};
use crate::snapshot;

const WRITER_POLL: Duration = Duration::from_millis(20);
const QUIET_WAIT: Duration = Duration::from_secs(5);

/// The end of the log, which is on disk.
pub(super) struct Flushed {
    pub(super) lsn: Lsn,
    pub(super) timeline: String,
    pub(super) at: DateTime<Utc>,
}

/// A snapshot that other connections can join.
pub(super) struct Moment {
    /// The snapshot lasts as long as this does.
    pub(super) holder: Connection,
    pub(super) id: String,
    /// It saw every change to the tables that was committed before this.
    pub(super) floor: Lsn,
    pub(super) visibility: Visibility,
    pub(super) end: Flushed,
}

pub(super) fn end_of_log(connection: &Connection) -> Result<Lsn> {
    connection.row::<1>("SELECT pg_current_wal_insert_lsn()")?[0].parse()
}

/// A slot gives only what is on disk, where an asynchronous commit may not be yet. Nor may a target
/// get a row that a crash could still undo.
pub(super) fn flush(connection: &Connection) -> Result<Flushed> {
    let [lsn, is_flushed, file, at] = connection.row(
        "SELECT lsn, lsn <= pg_current_wal_flush_lsn(), pg_walfile_name(lsn),
                (extract(epoch FROM clock_timestamp()) * 1000000)::int8
         FROM pg_current_wal_insert_lsn() lsn",
    )?;
    if is_flushed != "t" {
        write_to_log(connection)?;
    }
    let at = at.parse().ok().and_then(DateTime::from_timestamp_micros);
    let at = at.ok_or_else(|| Error::internal("the server gave no time"))?;
    Ok(Flushed { lsn: lsn.parse()?, timeline: file.chars().take(8).collect(), at })
}

/// Its commit waits until the whole log so far is on disk. It needs no privilege.
fn write_to_log(connection: &Connection) -> Result<()> {
    connection.run(
        "BEGIN READ WRITE; SET LOCAL synchronous_commit = local;
         SELECT pg_logical_emit_message(true, 'loadline', ''); COMMIT",
    )
}

impl Moment {
    /// The tables must be published by now. With no `tables`, the floor proves nothing.
    pub(super) fn take(
        connection: &Connection,
        holder: Connection,
        tables: &[u32],
    ) -> Result<Self> {
        // What a transaction wrote before its table was published is not in the slot. Older servers
        // then also omit that table's later changes, for as long as one read of the slot lasts.
        wait_for_writers(connection, tables)?;
        // No two snapshots then have one floor, by which a log of changes orders them.
        write_to_log(connection)?;
        let floor = flush(connection)?.lsn;
        wait_for_writers(connection, tables)?;

        snapshot::begin(&holder, &Settings::standard(TimeZone::UTC))?;
        let [id, seen] = holder.row("SELECT pg_export_snapshot(), pg_current_snapshot()")?;
        let end = flush(connection)?;
        Ok(Self { holder, id, floor, visibility: Visibility::parse(&seen, end.lsn)?, end })
    }
}

/// Waits for the transactions that have written to these tables by now. Each keeps its locks until
/// others can see it.
fn wait_for_writers(connection: &Connection, tables: &[u32]) -> Result<()> {
    const OWN_ID: &str = "x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock' AND x.granted";
    let mut writers: Vec<[String; 2]> = session::look_up(connection, &format!(
        "WITH locks AS MATERIALIZED (TABLE pg_locks)
         SELECT DISTINCT x.transactionid::text, x.pid FROM locks r JOIN locks x USING (virtualtransaction)
         WHERE r.relation = ANY (ARRAY{tables:?}::oid[]) AND r.granted AND r.mode !~ '^(Access|Row)Share'
           AND r.database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND {OWN_ID}"
    ))?;
    let (started, mut has_warned) = (Instant::now(), false);
    while let Some([_, process]) = writers.first() {
        if !has_warned && started.elapsed() >= QUIET_WAIT {
            let writer = if process.is_empty() {
                "a prepared one".into()
            } else {
                format!("process {process}")
            };
            tracing::warn!(
                "the snapshot waits for transactions that are writing its tables, such as {writer}"
            );
            has_warned = true;
        }
        connection.cancellation.check()?;
        sleep(WRITER_POLL);
        let ids: Vec<_> = writers.iter().map(|[id, _]| id.as_str()).collect();
        writers = connection.table(&format!(
            "SELECT transactionid, pid FROM pg_locks x
             WHERE {OWN_ID} AND transactionid = ANY ('{{{}}}')",
            ids.join(",")
        ))?;
    }
    Ok(())
}
