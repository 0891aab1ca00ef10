//! DuckDB as the engine's [`Workbench`].
//!
//! This crate is internal, and may change in any release.
//!
//! Rows enter through a parallel table function into a `stage`. They are shaped, the target's
//! `schema` evolves to hold them, and `write` appends or merges them. A load that builds its table
//! anew is staged in that table itself, so that its rows are written once.
//!
//! A target in a plugin's destination is written by the same statements, on a working copy. Each of
//! them first says which stored rows it needs, and `delivery` sends back what has changed.
//!
//! On a cluster, each task runs those statements on one of the `shares` of the rows.

mod alter;
mod compare;
mod conditions;
mod delivery;
mod queries;
mod relabel;
mod row_hashes;
mod rules;
mod schema;
mod scratch;
mod shape;
pub mod shares;
mod stage;
mod staging;
mod system;
mod unstorable;
mod write;

use std::rc::Rc;
use std::sync::Arc;

use loadline_bridge::{FeedTable, Link, StoredTable};
use loadline_db::sql::{condition, list};
use loadline_db::{Session, catalog, translate};
use loadline_engine::{
    Alteration, Analysis, Condition, Feed, Input, ItemColumn, Queries, RawRows, Rows, Staging,
    Workbench,
};
use loadline_model::{
    Cancellation, Column, Error, Filter, Rename, Result, TableName, Value, same_name,
};
use loadline_plan::{ExportFile, TimeVariable};
use loadline_sql::{Dialect, name};
use loadline_state::StreamId;

use crate::queries::{analysis, bring, export, results, streaming};
use crate::scratch::{NARROW, ORDINAL};

/// Works in one session, and so in that session's transaction.
pub struct DuckDbWorkbench {
    session: Rc<Session>,
    feed_table: FeedTable,
    /// Set if the destination's tables are not in the session's database.
    link: Option<Rc<Link>>,
}

impl DuckDbWorkbench {
    /// The workbench in a session's database, which is the destination too.
    pub fn new(session: Rc<Session>) -> Result<Self> {
        Ok(Self { feed_table: FeedTable::register(&session)?, session, link: None })
    }

    /// The workbench for a destination behind a link.
    pub fn linked(session: Rc<Session>, link: Rc<Link>) -> Result<Self> {
        Ok(Self { link: Some(link), ..Self::new(session)? })
    }

    /// Has the destination's tables that these texts read at hand, with the rows that pass a filter.
    fn bring(&self, texts: &[&str], rows: &Filter) -> Result<()> {
        match self.link.as_deref().filter(|_| !texts.is_empty()) {
            Some(link) => bring::tables_of(&self.session, link, texts, rows),
            None => Ok(()),
        }
    }

    /// The full name of a table that has a target's rows, as far as these columns and a filter go.
    fn look_at(&self, table: &TableName, columns: &[String], filter: &Filter) -> Result<String> {
        let Some(link) = &self.link else { return Ok(self.session.table(table)) };
        let stored = StoredTable::find(link, table)?;
        let stored = stored.ok_or_else(|| Error::transient(format!("`{table}` was dropped")))?;
        let needed = [columns, &filter.columns()].concat();
        stored.copy_to(NARROW, |name| needed.iter().any(|it| same_name(it, name)), filter)?;
        Ok(NARROW.to_owned())
    }
}

impl Workbench for DuckDbWorkbench {
    fn stage<'a>(
        &'a self,
        staging: Staging<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn RawRows<'a> + 'a>> {
        let mut texts = shape::subqueries(staging.shape);
        if let Input::Query(query) = input {
            texts.push(query);
        }
        self.bring(&texts, &Filter::EVERYTHING)?;
        let Self { session, feed_table, link } = self;
        Ok(Box::new(staging::fill(session, feed_table, link.as_deref(), staging, input, filter)?))
    }

    fn alter(&self, alteration: &Alteration<'_>) -> Result<()> {
        alter::apply(&self.session, self.link.as_deref(), alteration)
    }

    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>> {
        let table = self.look_at(table, &[column.to_owned()], filter)?;
        self.session.extreme("max", &table, column, &condition(filter))
    }

    fn count(&self, table: &TableName, filter: &Filter) -> Result<u64> {
        let table = self.look_at(table, &[], filter)?;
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
            self.look_at(table, columns, filter)?,
            condition(filter),
            list(columns)
        ))
    }

    fn forget_items(&self, stream: &StreamId, ids: Option<&[&str]>) -> Result<()> {
        row_hashes::forget(&self.session, self.link.as_deref(), stream, ids)
    }

    fn rename_items(
        &self,
        stream: &StreamId,
        renames: &[Rename],
        column: Option<&ItemColumn<'_>>,
    ) -> Result<()> {
        let (session, link) = (&self.session, self.link.as_deref());
        row_hashes::rename(session, link, stream, renames)?;
        match column {
            Some(column) => relabel::apply(session, link, &stream.target, column, renames),
            None => Ok(()),
        }
    }
}

impl Queries for DuckDbWorkbench {
    fn analyse(&self, query: &str) -> Result<Analysis> {
        analysis::of(&self.session, self.link.as_deref(), query)
    }

    fn read_condition(&self, text: &str) -> Result<Condition> {
        queries::condition::read(&self.session, text)
    }

    fn describe(&self, query: &str) -> Result<Vec<Column>> {
        self.bring(&[query], &bring::NO_ROWS)?;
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
        self.bring(&[query], &Filter::EVERYTHING)?;
        let mut run = || {
            let mut statement = results::prepare(&self.session, query)?;
            let stream = statement.stream_arrow([]).map_err(translate)?;
            read(Rows {
                schema: stream.get_schema(),
                batches: &mut stream.map(|batch| batch.map_err(translate)),
            })
        };
        if self.link.is_some() { bring::read_only(&self.session, run) } else { run() }
    }

    fn export(&self, query: &str, file: &ExportFile, cancellation: &Cancellation) -> Result<u64> {
        let _interrupter = self.session.interrupt_on(cancellation.clone());
        self.bring(&[query], &Filter::EVERYTHING)?;
        export::write(&self.session, query, file, cancellation)
    }
}
