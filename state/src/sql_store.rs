//! The store's tables and statements, in SQL that both backends speak.

use std::cell::Cell;

use loadline_model::{Error, Result};

use crate::receipt::require_known_format;
use crate::{
    BY_STREAM_AND_KIND, Event, Failpoint, KEPT_EVENTS, Receipt, Selector, StateStore, StreamId,
};

const FORMAT_VERSION: u64 = 1;

const FORMAT: &str = "state_format";
const STREAMS: &str = "streams";
const HISTORY: &str = "history";
/// It appears with the first idle run, so a store may lack it.
const IDLE_RUNS: &str = "idle_runs";
/// SQLite takes no more than 32,766 parameters.
const ROWS_PER_STATEMENT: usize = 1000;

const STREAM_COLUMNS: &str = "pipeline TEXT NOT NULL, source TEXT NOT NULL, target TEXT NOT NULL";
const IS_STREAM: &str = "pipeline = ? AND source = ? AND target = ?";

/// What differs between the databases.
pub(crate) trait Backend {
    fn table(&self, name: &str) -> String;
    fn has_table(&self, name: &str) -> Result<bool>;
    fn create_table(&self, name: &str, columns: &str) -> Result<()>;
    fn execute(&self, sql: &str, params: &[&str]) -> Result<()>;
    /// Runs a query with one text column.
    fn texts(&self, sql: &str, params: &[&str]) -> Result<Vec<String>>;
}

/// Its tables appear with the first write, so that merely reading changes no database.
pub(crate) struct SqlStore<B> {
    backend: B,
    /// Looking the tables up costs as much as reading one, so it stops once they are found.
    has_found_tables: Cell<bool>,
}

impl<B: Backend> SqlStore<B> {
    pub(crate) fn open(backend: B) -> Result<Self> {
        let store = Self { backend, has_found_tables: Cell::new(false) };
        for version in store.read(FORMAT, "CAST(version AS TEXT)", "", &[])? {
            require_known_format(
                "the state store",
                version.parse().unwrap_or(u64::MAX),
                FORMAT_VERSION,
            )?;
        }
        Ok(store)
    }

    fn has_tables(&self) -> Result<bool> {
        self.has_found_tables.set(self.has_found_tables.get() || self.backend.has_table(FORMAT)?);
        Ok(self.has_found_tables.get())
    }

    fn read(
        &self,
        table: &str,
        column: &str,
        clauses: &str,
        params: &[&str],
    ) -> Result<Vec<String>> {
        if !self.has_tables()? {
            return Ok(Vec::new());
        }
        self.backend
            .texts(&format!("SELECT {column} FROM {} {clauses}", self.backend.table(table)), params)
    }

    fn write(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let is_new = !self.has_tables()?;
        self.backend.execute("BEGIN", &[])?;
        let written = if is_new { self.create_tables() } else { Ok(()) };
        written
            .and_then(|()| change())
            .and_then(|()| self.backend.execute("COMMIT", &[]))
            .inspect_err(|_| {
                // This fails if the error has already ended the transaction.
                let _ = self.backend.execute("ROLLBACK", &[]);
            })
    }

    fn create_tables(&self) -> Result<()> {
        self.backend.create_table(FORMAT, "version INTEGER NOT NULL")?;
        self.backend.create_table(STREAMS, &format!("{STREAM_COLUMNS}, receipt TEXT NOT NULL"))?;
        self.backend.create_table(
            HISTORY,
            &format!(
                "number BIGINT NOT NULL, id TEXT NOT NULL, {STREAM_COLUMNS}, event TEXT NOT NULL"
            ),
        )?;
        self.backend.execute(
            &format!("INSERT INTO {} VALUES ({FORMAT_VERSION})", self.backend.table(FORMAT)),
            &[],
        )
    }

    fn delete_stream(&self, stream: &StreamId) -> Result<()> {
        let [pipeline, source, target] = &stream.key();
        self.backend.execute(
            &format!("DELETE FROM {} WHERE {IS_STREAM}", self.backend.table(STREAMS)),
            &[pipeline, source, target],
        )
    }

    fn insert_event(&self, event: &Event, prunes: bool) -> Result<()> {
        let history = self.backend.table(HISTORY);
        let sql = format!(
            "INSERT INTO {history} SELECT (SELECT coalesce(max(number), 0) + 1 FROM {history}), ?, \
             ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM {history} WHERE id = ?)"
        );
        let [pipeline, source, target] = &event.stream.key();
        let json = serde_json::to_string(event).map_err(Error::internal)?;
        self.backend.execute(&sql, &[&event.id, pipeline, source, target, &json, &event.id])?;
        let newest_dropped = format!(
            "SELECT number FROM {history} WHERE {IS_STREAM} ORDER BY number DESC LIMIT 1 OFFSET \
             {KEPT_EVENTS}"
        );
        let prune =
            format!("DELETE FROM {history} WHERE {IS_STREAM} AND number <= ({newest_dropped})");
        if prunes {
            self.backend.execute(&prune, &[pipeline, source, target, pipeline, source, target])
        } else {
            Ok(())
        }
    }
}

impl<B: Backend> StateStore for SqlStore<B> {
    fn streams(&self) -> Result<Vec<Receipt>> {
        let stored = self.read(STREAMS, "receipt", "ORDER BY pipeline, source, target", &[])?;
        stored.iter().map(|json| Receipt::from_json(json)).collect()
    }

    fn apply(&self, receipt: &Receipt) -> Result<()> {
        self.write(|| {
            self.delete_stream(receipt.stream())?;
            let [pipeline, source, target] = &receipt.stream().key();
            let sql = format!("INSERT INTO {} VALUES (?, ?, ?, ?)", self.backend.table(STREAMS));
            self.backend.execute(&sql, &[pipeline, source, target, &receipt.to_json()?])?;
            Failpoint::DuringStateUpdate.reach();
            self.insert_event(&receipt.event, receipt.sequence.is_multiple_of(100))
        })
    }

    fn forget(&self, stream: &StreamId) -> Result<()> {
        self.write(|| self.delete_stream(stream))
    }

    fn record(&self, event: &Event) -> Result<()> {
        self.write(|| self.insert_event(event, true))
    }

    fn history(&self, selector: &Selector, limit: usize) -> Result<Vec<Event>> {
        let parts = selector.parts();
        let (conditions, params): (String, Vec<&str>) = parts
            .iter()
            .map(|(column, part)| (format!(" AND {column} = ?"), part.as_str()))
            .unzip();
        let clauses = format!(
            "WHERE TRUE{conditions} ORDER BY number DESC LIMIT {}",
            limit.min(i32::MAX as usize)
        );
        let stored = self.read(HISTORY, "event", &clauses, &params)?;
        stored
            .iter()
            .rev()
            .map(|json| serde_json::from_str(json).map_err(Error::internal))
            .collect()
    }

    fn record_idle(&self, events: &[Event]) -> Result<()> {
        let table = self.backend.table(IDLE_RUNS);
        let record = |events: &[Event]| {
            let keys: Vec<_> = events.iter().flat_map(|event| event.stream.key()).collect();
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            let jsons = events.iter().map(serde_json::to_string);
            let jsons = jsons.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
            let rows =
                keys.chunks(3).zip(&jsons).flat_map(|(key, json)| [key[0], key[1], key[2], json]);
            let values = |row| vec![row; events.len()].join(", ");
            let is_listed =
                format!("(pipeline, source, target) IN (VALUES {})", values("(?, ?, ?)"));
            self.backend.execute(&format!("DELETE FROM {table} WHERE {is_listed}"), &keys)?;
            let insert = format!("INSERT INTO {table} VALUES {}", values("(?, ?, ?, ?)"));
            self.backend.execute(&insert, &rows.collect::<Vec<_>>())
        };
        self.write(|| {
            if !self.backend.has_table(IDLE_RUNS)? {
                let columns = format!("{STREAM_COLUMNS}, event TEXT NOT NULL");
                self.backend.create_table(IDLE_RUNS, &columns)?;
            }
            events.chunks(ROWS_PER_STATEMENT).try_for_each(record)
        })
    }

    fn last_events(&self) -> Result<Vec<Event>> {
        let last = format!(
            "WHERE number IN (SELECT max(number) OVER ({BY_STREAM_AND_KIND}) FROM {})",
            self.backend.table(HISTORY)
        );
        let mut stored = self.read(HISTORY, "event", &last, &[])?;
        if self.backend.has_table(IDLE_RUNS)? {
            stored.extend(self.read(IDLE_RUNS, "event", "", &[])?);
        }
        stored.iter().map(|json| serde_json::from_str(json).map_err(Error::internal)).collect()
    }
}
