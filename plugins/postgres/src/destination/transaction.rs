//! One transaction: how it takes its turn, and how it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::destination::{
    Action, CommitOutcome, Deliver, Read, Rows, Table, Transaction, Write,
};
use loadline_sdk::sql::name;
use loadline_sdk::{Cancellation, Error, ErrorKind, Result, TableName, tracing};

use super::changes::{self, Change};
use super::pool::{Pool, READ, WRITE, lock};
use super::{alter, notes, read, stage, tables, write};
use crate::connection::Connection;
use crate::literal::literal;

const LOCK_POLL: Duration = Duration::from_millis(25);
const QUIET_WAIT: Duration = Duration::from_secs(5);

pub(super) struct OpenTransaction {
    pool: Arc<Pool>,
    /// `None` once it has ended.
    connection: Option<Connection>,
    /// Finds it in `pg_stat_activity`, if it holds locks.
    activity: Option<String>,
    /// Those whose rows it has taken. They are its to discard unless it commits.
    stages: Vec<String>,
    /// Changes to one table that wait for its next write. Anything else runs them first.
    waiting: Option<(TableName, Vec<Change>)>,
    has_failed: bool,
}

impl OpenTransaction {
    pub(super) fn begin(
        pool: Arc<Pool>,
        tables: &[TableName],
        cancel: &Cancellation,
    ) -> Result<Self> {
        let (connection, activity) = match tables {
            [] => (pool.begin(READ, cancel)?, None),
            _ => take_turn(&pool, tables, cancel).map(|(it, activity)| (it, Some(activity)))?,
        };
        Ok(Self {
            pool,
            connection: Some(connection),
            activity,
            stages: Vec::new(),
            waiting: None,
            has_failed: false,
        })
    }

    fn on<T>(
        &mut self,
        table: &TableName,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.run_waiting()?;
        let result = work(self.connection.as_ref().ok_or_else(ended)?);
        self.has_failed |= result.is_err();
        result.map_err(|error| self.pool.blame(error, Some(table)))
    }

    fn run_waiting(&mut self) -> Result<()> {
        let Some((table, waiting)) = self.waiting.take() else { return Ok(()) };
        self.change(&table, |connection| changes::run(connection, &waiting))
    }

    fn change(
        &mut self,
        table: &TableName,
        work: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        let changed = self.on(table, work);
        let may_pass = changed.as_ref().is_err_and(|error| error.kind == ErrorKind::Transient);
        self.pool.locks_rows.fetch_or(may_pass, Ordering::Relaxed);
        changed
    }
}

fn ended() -> Error {
    Error::internal("the transaction has ended")
}

/// Waits for the tables' locks outside any transaction, so that waiting runs cannot use up a pool.
fn take_turn(
    pool: &Pool,
    tables: &[TableName],
    cancel: &Cancellation,
) -> Result<(Connection, String)> {
    let locks =
        tables.iter().map(|it| format!("pg_try_advisory_xact_lock({})", tables::lock_key(it)));
    let locks = locks.collect::<Vec<_>>().join(" AND ");
    let (started, mut has_warned) = (Instant::now(), false);
    loop {
        let connection = pool.begin(WRITE, cancel)?;
        // The host acknowledges a commit to its source, so it must survive a crash.
        let [is_locked, process, began] = connection.row(&format!(
            "SELECT set_config('synchronous_commit', 'on', true)
             WHERE current_setting('synchronous_commit') = 'off';
             SELECT {locks}, pg_backend_pid(), now()"
        ))?;
        if is_locked == "t" {
            return Ok((
                connection,
                format!("pid = {process} AND xact_start = {}", literal(&began)),
            ));
        }
        // The server may not have noticed that this run's own earlier connection is gone.
        if let Some(orphan) = lock(&pool.orphan).clone() {
            connection.run(&format!(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                 WHERE {orphan} AND wait_event = 'ClientRead'"
            ))?;
        }
        pool.end(connection, "ROLLBACK")?;
        if !has_warned && started.elapsed() >= QUIET_WAIT {
            tracing::warn!("waiting for another run that is writing `{}`", tables[0]);
            has_warned = true;
        }
        cancel.check()?;
        sleep(LOCK_POLL);
    }
}

impl Transaction for OpenTransaction {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        let tables = tables::list(self.connection.as_ref().ok_or_else(ended)?);
        tables.map_err(|error| self.pool.blame(error, None))
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        self.on(table, |connection| {
            let describe =
                |found: tables::Found| found.describe(connection, notes::read(connection, &found)?);
            tables::find(connection, table)?.map(describe).transpose()
        })
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        let locks = self.pool.locks_rows.load(Ordering::Relaxed);
        self.on(&read.table, |connection| read::rows(connection, read, locks, deliver))
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        if write.action == Action::Replace {
            self.on(&write.table, |connection| {
                stage::require_unpublished(connection, &write.table)
            })?;
        }
        let staged = write.stage.as_ref().and_then(|it| lock(&self.pool.stages).remove_entry(it));
        self.stages.extend(staged.iter().map(|(name, _)| name.clone()));
        let own = self.waiting.take_if(|(table, _)| *table == write.table && write.stage.is_none());
        let mut waiting = own.map(|(_, changes)| changes).unwrap_or_default();
        self.change(&write.table, |connection| match (&write.stage, staged) {
            (None, _) => write::rows(connection, write, rows, &mut waiting),
            (_, Some((name, count))) => {
                write::staged(connection, write, stage::verify(connection, name, count)?)
            }
            (_, None) => Err(Error::internal("there is no such stage")),
        })?;
        self.waiting = (!waiting.is_empty()).then(|| (write.table.clone(), waiting));
        Ok(())
    }

    fn annotate(&mut self, table: &TableName, note: &str, key: &[String]) -> Result<()> {
        self.on(table, |connection| {
            let found = tables::get(connection, table)?;
            alter::index(connection, &found, key)?;
            notes::write(connection, &found, note)?;
            if table.is_reserved() { Ok(()) } else { stage::sweep(connection, table) }
        })
    }

    fn respell(&mut self, table: &TableName, values: RecordBatch) -> Result<RecordBatch> {
        self.on(table, |connection| read::respell(connection, table, values))
    }

    fn rename(&mut self, from: &TableName, to: &TableName) -> Result<()> {
        self.on(to, |connection| {
            alter::require_names([to.table()])?;
            let found = tables::get(connection, from)?;
            notes::remove(connection, &found)?;
            connection.run(&format!("ALTER TABLE {} RENAME TO {}", found.name, name(to.table())))
        })
    }

    fn remove(&mut self, table: &TableName) -> Result<()> {
        self.on(table, |connection| {
            let found = tables::get(connection, table)?;
            notes::remove(connection, &found)?;
            connection.run(&format!("DROP TABLE {}", found.name))
        })
    }

    fn commit(mut self: Box<Self>) -> Result<CommitOutcome> {
        self.run_waiting()?;
        let mut connection =
            self.connection.take().filter(|_| !self.has_failed).ok_or_else(ended)?;
        // An interrupt now would leave the outcome unknown.
        connection.cancellation = Cancellation::default();
        match self.pool.end(connection, "COMMIT").map_err(|error| self.pool.blame(error, None)) {
            Ok(()) => {
                self.stages.clear();
                Ok(CommitOutcome::Done)
            }
            // Only the server's own refusal, as by a deferred constraint, rules the commit out.
            Err(refusal) if refusal.kind == ErrorKind::Data => Err(refusal),
            Err(error) => {
                *lock(&self.pool.orphan) = self.activity.take();
                Ok(CommitOutcome::Unknown(error))
            }
        }
    }
}

impl Drop for OpenTransaction {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            // After a failure the connection is closed, which also rolls back.
            let has_ended = !self.has_failed && self.pool.end(connection, "ROLLBACK").is_ok();
            if !has_ended && self.activity.is_some() {
                *lock(&self.pool.orphan) = self.activity.take();
            }
        }
        self.stages.iter().for_each(|name| stage::discard(&self.pool, name));
    }
}
