//! One connection, with the few ways in which Loadline runs SQL on it.

use duckdb::{Connection, params_from_iter};
use loadline_model::{Cancellation, Error, Result, TableName};
use loadline_sql::name;

use crate::database::Database;
use crate::error::translate;
use crate::interrupt::Interrupter;
use crate::tuning::{Tuning, Volume};

/// A row of a query whose columns are all text.
pub type Row = Vec<Option<String>>;

/// A connection that keeps its database open.
pub struct Session {
    // Fields drop in order: the connection closes before the database can.
    connection: Connection,
    database: Database,
    pub(crate) tuning: Tuning,
}

impl Database {
    /// A connection of its own, with its own transactions.
    pub fn session(&self) -> Result<Session> {
        Ok(Session { connection: self.connect()?, database: self.clone(), tuning: self.tuning() })
    }
}

impl Session {
    /// The database that it is connected to.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// The connection itself, for table functions and Arrow results.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Runs a statement, and gives the number of rows that it changed.
    pub fn run(&self, sql: &str) -> Result<u64> {
        self.run_with(sql, &[])
    }

    /// As [`Self::run`], with texts bound to its `?`s.
    pub fn run_with(&self, sql: &str, params: &[&str]) -> Result<u64> {
        tracing::debug!("{sql}");
        Ok(self
            .connection
            .execute(sql, params_from_iter(params))
            .map_err(|error| self.explain(error))? as u64)
    }

    /// Prepares a query whose rows are to be streamed.
    pub fn prepare(&self, sql: &str) -> Result<duckdb::Statement<'_>> {
        tracing::debug!("{sql}");
        self.connection.prepare(sql).map_err(|error| self.explain(error))
    }

    /// Runs a query that gives one number.
    pub fn count(&self, sql: &str) -> Result<u64> {
        tracing::debug!("{sql}");
        self.connection.query_row(sql, [], |row| row.get(0)).map_err(|error| self.explain(error))
    }

    /// Runs a query that gives one text, or none.
    pub fn text(&self, sql: &str) -> Result<Option<String>> {
        Ok(self.rows(sql, &[])?.concat().pop().flatten())
    }

    /// The `min` or `max` of a column, as text, among a table's rows that `meet` a condition.
    pub fn extreme(
        &self,
        aggregate: &str,
        table: &str,
        column: &str,
        meet: &str,
    ) -> Result<Option<String>> {
        let column = name(column);
        self.text(&format!(
            "SELECT CAST({aggregate}({column}) AS VARCHAR) FROM {table} WHERE {meet}"
        ))
    }

    /// Whether a query gives any row.
    pub fn exists(&self, sql: &str) -> Result<bool> {
        Ok(self.count(&format!("SELECT count(*) FROM ({sql} LIMIT 1)"))? > 0)
    }

    /// Runs a query whose columns are all text, with texts bound to its `?`s.
    pub fn rows(&self, sql: &str, params: &[&str]) -> Result<Vec<Row>> {
        tracing::debug!("{sql}");
        let read = |row: &duckdb::Row<'_>| {
            (0..row.as_ref().column_count()).map(|index| row.get(index)).collect()
        };
        let mut statement = self.connection.prepare(sql).map_err(|error| self.explain(error))?;
        statement
            .query_map(params_from_iter(params), read)
            .and_then(Iterator::collect)
            .map_err(|error| self.explain(error))
    }

    /// A schema's full name. Without the catalog, one named like the database file is ambiguous.
    pub fn schema(&self, schema: &str) -> String {
        format!("{}.{}", name(self.database.catalog()), name(schema))
    }

    /// A target's full name.
    pub fn table(&self, table: &TableName) -> String {
        format!("{}.{}", self.schema(table.schema()), name(table.table()))
    }

    /// The full name of one of Loadline's own tables.
    pub fn own_table(&self, table: &str) -> String {
        format!("{}.{}", self.schema(TableName::RESERVED_SCHEMA), name(table))
    }

    /// Whether one of Loadline's own tables exists.
    pub fn has_own_table(&self, table: &str) -> Result<bool> {
        let sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = ? AND schema_name \
            = ? AND table_name = ?";
        Ok(!self
            .rows(sql, &[self.database.catalog(), TableName::RESERVED_SCHEMA, table])?
            .is_empty())
    }

    /// Creates one of Loadline's own tables, and their schema, unless they exist.
    pub fn create_own_table(&self, table: &str, columns: &str) -> Result<()> {
        self.run(&format!(
            "CREATE SCHEMA IF NOT EXISTS {}",
            self.schema(TableName::RESERVED_SCHEMA)
        ))?;
        self.run(&format!("CREATE TABLE IF NOT EXISTS {} ({columns})", self.own_table(table)))
            .map(drop)
    }

    /// Suits DuckDB's settings to staging rows of that many columns, until the transaction ends.
    pub fn tune_for_staging(&self, columns: usize, keeps_order: bool) -> Result<()> {
        self.tuning.for_staging(&self.connection, columns as u64, keeps_order)
    }

    /// Suits them to temporary tables of very many rows.
    pub fn tune_for_large_tables(&self) -> Result<()> {
        self.tuning.for_large_tables(&self.connection)
    }

    /// Suits them to writing the staged rows, whose size is now known.
    pub fn tune_for_writing(&self, staged: Volume) -> Result<()> {
        self.tuning.for_writing(&self.connection, staged)
    }

    pub(crate) fn restore_settings(&self) -> Result<()> {
        self.tuning.restore(&self.connection)
    }

    fn explain(&self, error: duckdb::Error) -> Error {
        self.tuning.relax_after(translate(error))
    }

    /// Lets a cancellation interrupt this session, until the result is dropped.
    pub fn interrupt_on(&self, cancellation: Cancellation) -> Interrupter {
        Interrupter::new(self.connection.interrupt_handle(), cancellation)
    }
}
