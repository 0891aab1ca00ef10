//! Takes a stage through its states: filled with raw rows, shaped, and written.

use std::sync::Arc;

use arrow_schema::Fields;
use loadline_db::catalog::{self, storage_type};
use loadline_db::sql::{any_null, condition};
use loadline_db::{Session, Volume};
use loadline_engine::{
    Feed, Input, MissingRows, OnTie, Placement, RawRows, ReturnedRows, ShapedRows, Staging, Write,
    Written,
};
use loadline_model::{Column, ColumnType, Error, Filter, Result};
use loadline_plan::{Shape, SystemColumns};
use loadline_sql::name;

use crate::ingest::FeedTable;
use crate::schema::evolve;
use crate::scratch::{self, ORDINAL, RAW, STAGE};
use crate::stage::{SetApart, Stage};
use crate::write::{self, deletes};
use crate::{row_hashes, shape, system};

pub(crate) fn fill<'a>(
    session: &'a Session,
    feed_table: &'a FeedTable,
    staging: Staging<'a>,
    input: Input<'_>,
    filter: &Filter,
) -> Result<Stage<'a>> {
    if staging.placement.joined().is_none() {
        let schema = session.schema(staging.table.schema());
        session.run(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))?;
    }
    let mut stage = Stage {
        session,
        feed_table,
        table: String::new(),
        target: session.table(staging.table),
        columns: Vec::new(),
        rows: 0,
        fields: Fields::empty(),
        splits: Vec::new(),
        set_apart: None,
        has_ordinal: !staging.roles.key.is_empty(),
        keeps_order: true,
        has_source_flag: false,
        has_reshaped_cursor: false,
        staging,
    };
    let volume = match input {
        Input::Feed(feed) => stage.fill_from_feed(feed, filter)?,
        Input::Query(query) => {
            stage.create(&numbered(query), filter)?;
            Volume::default()
        }
    };
    session.tune_for_writing(volume)?;
    Ok(stage)
}

impl<'a> RawRows<'a> for Stage<'a> {
    fn row_count(&self) -> u64 {
        self.rows
    }

    fn count(&self, filter: &Filter) -> Result<u64> {
        self.session.count(&format!(
            "SELECT count(*) FROM {} WHERE {}",
            self.table,
            condition(filter)
        ))
    }

    fn discard(&mut self, filter: &Filter) -> Result<u64> {
        let dropped =
            self.session.run(&format!("DELETE FROM {} WHERE {}", self.table, condition(filter)))?;
        self.rows -= dropped;
        Ok(dropped)
    }

    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>> {
        if columns.iter().any(|column| column.column_type == ColumnType::Null) {
            return Ok(None);
        }
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let mut meet = format!("({}) AND NOT ({})", condition(filter), any_null(&names));
        let mut tuple = Vec::new();
        for column in names {
            let Some(text) = self.extreme("max", column, &meet)? else { return Ok(None) };
            meet += &format!(" AND {} = {}", name(column), self.literal(column, &text));
            tuple.push(text);
        }
        Ok(Some(tuple))
    }

    fn shape(mut self: Box<Self>, warnings: &mut Vec<String>) -> Result<Box<dyn ShapedRows + 'a>> {
        let rows_processed = self.rows;
        self.set_apart = match &self.staging.edit_tracking {
            Some(tracking) => row_hashes::record(&self, tracking)?.map(SetApart::Unchanged),
            None => self.in_new_split().map(SetApart::New),
        };
        if self.table == RAW {
            self.apply_shape()?;
        }
        self.require_key_and_partition()?;
        match self.staging.placement {
            Placement::NewTable => {}
            Placement::Replaces(target) => evolve::check_replacement(&self, target)?,
            Placement::Joins(target) => {
                evolve::align(&mut self, target, warnings)?;
                system::fill_gained(self.session, &self.staging, target)?;
            }
        }
        Ok(Box::new(Shaped { stage: *self, rows_processed }))
    }
}

struct Shaped<'a> {
    stage: Stage<'a>,
    /// How many rows the source gave, which shaping may have made more or fewer.
    rows_processed: u64,
}

impl ShapedRows for Shaped<'_> {
    fn list_missing_keys(&mut self, rows: &MissingRows) -> Result<u64> {
        deletes::list_missing(&self.stage, rows)
    }

    fn unlist_present_keys(
        &mut self,
        source_rows: Arc<Feed>,
        returned: Option<&ReturnedRows>,
    ) -> Result<Option<String>> {
        deletes::unlist_present(&self.stage, source_rows, returned)
    }

    fn write(mut self: Box<Self>, write: &Write) -> Result<Written> {
        let mut written = write::apply(&mut self.stage, write)?;
        written.counts.rows_processed = self.rows_processed;
        scratch::drop_tables(self.stage.session)?;
        Ok(written)
    }
}

impl Stage<'_> {
    fn fill_from_feed(&mut self, feed: Arc<Feed>, filter: &Filter) -> Result<Volume> {
        self.fields = feed.schema().fields().clone();
        self.splits = feed.splits().to_vec();
        self.keeps_order = feed.parallelism() == 1;
        let joined = self.staging.placement.joined();
        // Of equal rows, an append drops the first ones as overlap.
        self.has_ordinal |= joined.is_some();
        let columns = joined.map_or(0, |target| target.columns.len()).max(self.fields.len());
        self.session.tune_for_staging(columns, self.keeps_order)?;

        let feed_table = self.feed_table;
        feed_table.with(feed, |feed| match *self.staging.shape == Shape::NONE {
            true => self.create(feed, filter),
            false => {
                let query = format!("SELECT * FROM {feed} WHERE {}", condition(filter));
                self.create_as(RAW.to_owned(), &query)
            }
        })?;
        Ok(feed_table.volume())
    }

    /// Stages rows that have an [`ORDINAL`], with the columns that the load adds.
    fn create(&mut self, rows: &str, filter: &Filter) -> Result<()> {
        let given = match *self.staging.added.system == SystemColumns::NONE {
            true => Vec::new(),
            false => catalog::describe(self.session, &format!("FROM {rows}"))?,
        };
        self.has_source_flag = system::source_flag(&self.staging, &given).is_some();
        let mut select = system::select_list(&self.staging, &given)?;
        select.extend(self.has_ordinal.then(|| ORDINAL.to_owned()));
        let table = if self.staging.placement.joined().is_some() {
            STAGE.to_owned()
        } else {
            self.target.clone()
        };
        self.create_as(
            table,
            &format!("SELECT {} FROM {rows} WHERE {}", select.join(", "), condition(filter)),
        )
    }

    fn create_as(&mut self, table: String, query: &str) -> Result<()> {
        let kind = if table == self.target { "TABLE" } else { "TEMP TABLE" };
        self.rows = self.session.count(&format!("CREATE OR REPLACE {kind} {table} AS {query}"))?;
        self.columns = catalog::describe(self.session, &table)?;
        self.columns.retain(|column| column.name != ORDINAL);
        self.table = table;
        for source in self
            .fields
            .iter()
            .map(|field| Column::of(field))
            .filter(|source| catalog::note(&source.column_type).is_some())
        {
            let is_unchanged = |staged: &&mut Column| {
                staged.name == source.name
                    && staged.column_type.to_string() == storage_type(&source.column_type)
            };
            if let Some(staged) = self.columns.iter_mut().find(is_unchanged) {
                staged.column_type = source.column_type;
            }
        }
        Ok(())
    }

    fn in_new_split(&self) -> Option<String> {
        let new = self.splits.iter().enumerate().filter(|(_, split)| split.is_new);
        let indexes: Vec<_> = new.map(|(index, _)| index.to_string()).collect();
        (self.has_ordinal && !indexes.is_empty())
            .then(|| format!("({ORDINAL} >> {}) IN ({})", Feed::ROW_BITS, indexes.join(", ")))
    }

    /// Stages the shaped rows in place of the source's own.
    fn apply_shape(&mut self) -> Result<()> {
        let roles = &self.staging.roles;
        let keeps_order = !roles.key.is_empty() && roles.on_tie == OnTie::LastWins;
        let order = if keeps_order { format!("ORDER BY {ORDINAL}") } else { String::new() };
        let shaped = |rows: &str| {
            let raw = format!("SELECT * EXCLUDE ({ORDINAL}) FROM {RAW} WHERE {rows} {order}");
            shape::query(self.session, self.staging.shape, &raw, false).map(|it| numbered(&it))
        };
        let rows = match &mut self.set_apart {
            Some(SetApart::New(apart) | SetApart::Unchanged(apart)) => {
                // Shaping numbers the rows anew, so those that are set apart get numbers below zero.
                let apart = std::mem::replace(apart, format!("{ORDINAL} < 0"));
                format!(
                    "(FROM {} UNION ALL SELECT * REPLACE ({ORDINAL} - {} AS {ORDINAL}) FROM {})",
                    shaped(&format!("NOT ({apart})"))?,
                    i64::MAX,
                    shaped(&apart)?
                )
            }
            None => shaped("TRUE")?,
        };
        let cursor = roles.cursor.iter().filter_map(|name| Column::find(&self.columns, name));
        let cursor: Vec<_> = cursor.cloned().collect();
        self.create(&rows, &Filter::EVERYTHING)?;
        for column in cursor {
            self.has_reshaped_cursor |= self.is_reshaped(&column)?;
        }
        Ok(())
    }

    fn require_key_and_partition(&self) -> Result<()> {
        let roles = &self.staging.roles;
        let mut needed = roles.key.iter().chain(roles.partition);
        match needed.find(|name| Column::find(&self.columns, name).is_none()) {
            Some(lost) => Err(Error::configuration(format!(
                "the rows for `{}` have no column `{lost}` to be a key or partition",
                self.staging.table
            ))
            .hint(format!("their columns are: {}", self.names().join(", ")))),
            None => Ok(()),
        }
    }

    /// Whether shaping has changed the values of one of the source's columns.
    fn is_reshaped(&self, source: &Column) -> Result<bool> {
        let shaped = Column::find(&self.columns, self.staging.shape.target_name(&source.name));
        let Some(shaped) = shaped else { return Ok(false) };
        let digest = |table: &str, column: &Column| {
            let (column, own_type) = (name(&column.name), storage_type(&source.column_type));
            format!("(SELECT sum(hash(TRY_CAST({column} AS {own_type}))) FROM {table})")
        };
        let (before, after) = (digest(RAW, source), digest(&self.table, shaped));
        self.session.exists(&format!("SELECT 1 WHERE {before} IS DISTINCT FROM {after}"))
    }
}

fn numbered(query: &str) -> String {
    format!("(SELECT *, row_number() OVER () AS {ORDINAL} FROM (\n{query}\n))")
}
