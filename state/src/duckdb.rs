//! The store in the `_loadline` schema of a DuckDB database.

use loadline_db::{Database, Session};
use loadline_model::Result;

use crate::StateStore;
use crate::sql_store::{Backend, SqlStore};

/// The store in a database, which may be the destination itself.
pub fn duckdb_store(database: &Database) -> Result<Box<dyn StateStore>> {
    Ok(Box::new(SqlStore::open(database.session()?)?))
}

impl Backend for Session {
    fn table(&self, name: &str) -> String {
        self.own_table(name)
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        self.has_own_table(name)
    }

    fn create_table(&self, name: &str, columns: &str) -> Result<()> {
        self.create_own_table(name, columns)
    }

    fn execute(&self, sql: &str, params: &[&str]) -> Result<()> {
        self.run_with(sql, params).map(drop)
    }

    fn texts(&self, sql: &str, params: &[&str]) -> Result<Vec<String>> {
        Ok(self.rows(sql, params)?.into_iter().flatten().flatten().collect())
    }
}
