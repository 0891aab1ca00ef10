//! DuckDB as the engine's [`Destination`].
//!
//! Rows enter through a parallel table function (`ingest`) into a `stage`. The target's columns
//! then `evolve` to hold them, and `append` or `merge` writes them. A load that builds its table
//! anew is staged in that table itself, so that its rows are written once.

mod analysis;
mod append;
mod arrow;
mod catalog;
mod deletes;
mod duplicates;
mod evolve;
mod export;
mod fingerprint;
mod formulas;
mod history;
mod ingest;
mod ledger;
mod merge;
mod nested;
mod receipts;
mod reconcile;
mod registry;
mod rejects;
mod relabel;
mod results;
mod row_hashes;
mod shape;
mod stage;
mod streaming;
mod system;
mod text;
mod transaction;
mod tuning;
mod vectors;
mod widen;
mod writing;

use std::sync::Arc;

use loadline_dataset::ExternalTable;
use loadline_db::{Database, Session, translate};
use loadline_engine::{Analysis, Destination, Feed, Ledger, Rows, Target, Transaction};
use loadline_model::{Cancellation, Column, Filter, Result, TableName, Value};
use loadline_plan::{ExportFile, TimeVariable};
use loadline_sql::{Dialect, name};
use loadline_state::{Receipt, StreamId};

use crate::ingest::Inlet;
use crate::text::{ORDINAL, condition, list};
use crate::transaction::OpenTransaction;
use crate::tuning::Tuning;

/// The targets and receipts in one database.
pub struct Warehouse {
    session: Session,
    inlet: Inlet,
    tuning: Tuning,
}

impl Warehouse {
    /// The warehouse in a database. Nothing is written until a transaction commits.
    pub fn new(database: &Database) -> Result<Self> {
        let session = database.session()?;
        Ok(Self { inlet: Inlet::register(&session)?, tuning: Tuning::new(database), session })
    }
}

impl Destination for Warehouse {
    fn is_durable(&self) -> bool {
        self.session.database().is_file()
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        receipts::read(&self.session)
    }

    fn ledger(&self, stream: &StreamId) -> Result<Ledger> {
        ledger::read(&self.session, stream)
    }

    fn external_tables(&self) -> Result<Vec<ExternalTable>> {
        registry::read(&self.session)
    }

    fn register(&self, table: &ExternalTable) -> Result<bool> {
        let transaction = self.begin(&Cancellation::default())?;
        let has_changed = registry::write(&self.session, table)?;
        transaction.commit(&[]).map(|()| has_changed)
    }

    fn hold(&self, table: &str, feed: Arc<Feed>) -> Result<()> {
        let create = |feed: &str| {
            format!(
                "CREATE OR REPLACE TEMP TABLE {} AS SELECT * EXCLUDE ({ORDINAL}) FROM {feed}",
                name(table)
            )
        };
        self.inlet.with(feed, |feed| self.session.run(&create(feed))).map(drop)
    }

    fn why_unstreamable(&self, query: &str, table: &str) -> Result<Option<String>> {
        streaming::obstacle(&self.session, query, table)
    }

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        catalog::target(&self.session, table)
    }

    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>> {
        let sql = format!(
            "SELECT CAST(max({}) AS VARCHAR) FROM {} WHERE {}",
            name(column),
            self.session.table(table),
            condition(filter)
        );
        self.session.text(&sql)
    }

    fn count(&self, table: &TableName, filter: &Filter) -> Result<u64> {
        let table = self.session.table(table);
        self.session.count(&format!("SELECT count(*) FROM {table} WHERE {}", condition(filter)))
    }

    fn count_repeated(
        &self,
        table: &TableName,
        columns: &[String],
        filter: &Filter,
    ) -> Result<u64> {
        self.session.count(&format!(
            "SELECT count(*) FROM (SELECT 1 FROM {} WHERE {} GROUP BY {} HAVING count(*) > 1)",
            self.session.table(table),
            condition(filter),
            list(columns)
        ))
    }

    fn analyse(&self, query: &str) -> Result<Analysis> {
        analysis::of(&self.session, query)
    }

    fn describe(&self, query: &str) -> Result<Vec<Column>> {
        catalog::describe(&self.session, &format!("FROM (\n{query}\n)"))
    }

    fn set(&self, variable: TimeVariable, value: Option<&Value>) -> Result<()> {
        let value =
            value.map_or("DATE '-infinity'".to_owned(), |value| Dialect::DuckDb.literal(value));
        self.session.run(&format!("SET VARIABLE {} = {value}", variable.name())).map(drop)
    }

    fn read(
        &self,
        query: &str,
        cancellation: &Cancellation,
        read: &mut dyn FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        let _interrupter = self.session.interrupt_on(cancellation.clone());
        let mut statement = results::prepare(&self.session, query)?;
        let stream = statement.stream_arrow([]).map_err(translate)?;
        read(Rows {
            schema: stream.get_schema(),
            batches: &mut stream.map(|batch| batch.map_err(translate)),
        })
    }

    fn export(&self, query: &str, file: &ExportFile, cancellation: &Cancellation) -> Result<u64> {
        let _interrupter = self.session.interrupt_on(cancellation.clone());
        export::write(&self.session, query, file)
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(OpenTransaction::begin(self, cancellation)?))
    }
}
