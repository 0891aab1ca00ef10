//! DuckDB as the engine's [`Workbench`].
//!
//! This crate is internal, and may change in any release.
//!
//! Rows enter through a parallel table function (`ingest`) into a `stage`. They are shaped, the
//! target's `schema` evolves to hold them, and `write` appends or merges them. A load that builds
//! its table anew is staged in that table itself, so that its rows are written once.

mod conditions;
mod ingest;
mod queries;
mod relabel;
mod row_hashes;
mod schema;
mod scratch;
mod shape;
mod stage;
mod staging;
mod system;
mod write;

use std::rc::Rc;
use std::sync::Arc;

use loadline_db::sql::{condition, list};
use loadline_db::{Session, catalog, translate};
use loadline_engine::{
    Analysis, Feed, Input, ItemColumn, Queries, RawRows, Rows, Staging, Workbench,
};
use loadline_model::{Cancellation, Column, Filter, Rename, Result, TableName, Value};
use loadline_plan::{ExportFile, TimeVariable};
use loadline_sql::{Dialect, name};
use loadline_state::StreamId;

use crate::ingest::FeedTable;
use crate::queries::{analysis, export, results, streaming};
use crate::scratch::ORDINAL;

/// Works in one session, and so in that session's transaction.
pub struct DuckDbWorkbench {
    session: Rc<Session>,
    feed_table: FeedTable,
}

impl DuckDbWorkbench {
    /// The workbench in a session's database.
    pub fn new(session: Rc<Session>) -> Result<Self> {
        Ok(Self { feed_table: FeedTable::register(&session)?, session })
    }
}

impl Workbench for DuckDbWorkbench {
    fn stage<'a>(
        &'a self,
        staging: Staging<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn RawRows<'a> + 'a>> {
        Ok(Box::new(staging::fill(&self.session, &self.feed_table, staging, input, filter)?))
    }

    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>> {
        self.session.extreme("max", &self.session.table(table), column, &condition(filter))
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

    fn forget_items(&self, stream: &StreamId, ids: Option<&[&str]>) -> Result<()> {
        row_hashes::forget(&self.session, stream, ids)
    }

    fn rename_items(
        &self,
        stream: &StreamId,
        renames: &[Rename],
        column: Option<&ItemColumn<'_>>,
    ) -> Result<()> {
        row_hashes::rename(&self.session, stream, renames)?;
        match column {
            Some(column) => relabel::apply(&self.session, &stream.target, column, renames),
            None => Ok(()),
        }
    }
}

impl Queries for DuckDbWorkbench {
    fn analyse(&self, query: &str) -> Result<Analysis> {
        analysis::of(&self.session, query)
    }

    fn describe(&self, query: &str) -> Result<Vec<Column>> {
        catalog::describe(&self.session, &format!("FROM (\n{query}\n)"))
    }

    fn why_unstreamable(&self, query: &str, table: &str) -> Result<Option<String>> {
        streaming::obstacle(&self.session, query, table)
    }

    fn set_variable(&self, variable: TimeVariable, value: Option<&Value>) -> Result<()> {
        let value =
            value.map_or("DATE '-infinity'".to_owned(), |value| Dialect::DuckDb.literal(value));
        self.session.run(&format!("SET VARIABLE {} = {value}", variable.name())).map(drop)
    }

    fn create_temporary_table(&self, table: &str, feed: Arc<Feed>) -> Result<()> {
        let create = |feed: &str| {
            format!(
                "CREATE OR REPLACE TEMP TABLE {} AS SELECT * EXCLUDE ({ORDINAL}) FROM {feed}",
                name(table)
            )
        };
        self.feed_table.with(feed, |feed| self.session.run(&create(feed))).map(drop)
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
}
