//! The store's tables and statements, in SQL that both backends speak.

use std::cell::Cell;

use loadline_model::{Error, Result};

use crate::receipt::require_known_format;
use crate::{Event, Failpoint, Receipt, Selector, StateStore, StreamId};

const FORMAT_VERSION: u64 = 1;

/// Of each stream. Older events are dropped, so that following does not grow the file for ever.
const KEPT_EVENTS: u64 = 1000;

const FORMAT: &str = "state_format";
const STREAMS: &str = "streams";
const HISTORY: &str = "history";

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
        let source = selector.source.as_ref().map(|source| source.to_ascii_lowercase());
        let target = selector.target.as_ref().map(|target| target.to_string().to_ascii_lowercase());
        let parts = [("pipeline", &selector.pipeline), ("source", &source), ("target", &target)];
        let (conditions, params): (String, Vec<&str>) = parts
            .into_iter()
            .filter_map(|(column, value)| Some((format!(" AND {column} = ?"), value.as_deref()?)))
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
}
