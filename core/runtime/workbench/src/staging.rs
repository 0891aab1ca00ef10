//! Takes a stage through its states: filled with raw rows, shaped, and written.

use std::sync::Arc;

use arrow_schema::Fields;
use loadline_bridge::{FeedTable, Link};
use loadline_db::catalog::{self, storage_type};
use loadline_db::sql::{any_null, condition};
use loadline_db::{Session, Volume};
use loadline_engine::{
    Comparing, Differences, Feed, Input, MissingRows, OnTie, Placement, RawRows, ReturnedRows,
    ShapedRows, Staging, Surveyed, Write, Written,
};
use loadline_model::{Column, ColumnType, Error, Filter, RejectedRow, Result};
use loadline_plan::{Rules, Shape, SystemColumns};
use loadline_sql::name;

use crate::compare::Comparison;
use crate::rules::{self, Failing};
use crate::schema::evolve;
use crate::scratch::{self, ORDINAL, RAW, STAGE, TARGET};
use crate::stage::{SetApart, Stage};
use crate::write::{self, deletes, duplicates};
use crate::{delivery, row_hashes, shape, system, unstorable};

pub(crate) fn fill<'a>(
    session: &'a Session,
    feed_table: &'a FeedTable,
    link: Option<&'a Link>,
    staging: Staging<'a>,
    input: Input<'_>,
    filter: &Filter,
) -> Result<Stage<'a>> {
    if link.is_none() && staging.placement.joined().is_none() {
        let schema = session.schema(staging.table.schema());
        session.run(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))?;
    }
    let mut stage = Stage {
        session,
        feed_table,
        link,
        copy: None,
        direct: None,
        table: String::new(),
        target: if link.is_some() { TARGET.to_owned() } else { session.table(staging.table) },
        columns: Vec::new(),
        rows: 0,
        fields: Fields::empty(),
        rules: Rules::NONE,
        splits: Vec::new(),
        set_apart: None,
        has_ordinal: !staging.roles.key.is_empty(),
        has_dropped: false,
        has_changes: false,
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

impl Surveyed for Stage<'_> {
    fn count(&self, filter: &Filter) -> Result<u64> {
        self.session.count(&format!(
            "SELECT count(*) FROM {} WHERE ({}) AND NOT {}",
            self.table,
            condition(filter),
            self.is_dropped()
        ))
    }

    fn discard(&mut self, filter: &Filter) -> Result<u64> {
        let counted = self.count(filter)?;
        self.remove(&condition(filter))?;
        Ok(counted)
    }

    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>> {
        if columns.iter().any(|column| column.column_type == ColumnType::Null) {
            return Ok(None);
        }
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let mut meet = format!(
            "({}) AND NOT ({} OR {})",
            condition(filter),
            any_null(&names),
            self.is_dropped()
        );
        let mut tuple = Vec::new();
        for column in names {
            let Some(text) = self.extreme("max", column, &meet)? else { return Ok(None) };
            meet += &format!(" AND {} = {}", name(column), self.literal(column, &text));
            tuple.push(text);
        }
        Ok(Some(tuple))
    }
}

impl<'a> RawRows<'a> for Stage<'a> {
    fn row_count(&self) -> u64 {
        self.rows
    }

    fn has_passed_repeated_keys(&self) -> Result<bool> {
        Ok(self.direct.is_some() && duplicates::has_any(self)?)
    }

    fn take_unstorable(&mut self, limit: usize) -> Result<Vec<RejectedRow>> {
        unstorable::take(self, limit)
    }

    fn compare(self: Box<Self>, comparing: &Comparing) -> Result<Box<dyn Differences + 'a>> {
        Ok(Box::new(Comparison::of(*self, comparing)?))
    }

    fn shape(mut self: Box<Self>, warnings: &mut Vec<String>) -> Result<Box<dyn ShapedRows + 'a>> {
        let rows_processed =
            if self.has_dropped { self.count(&Filter::EVERYTHING)? } else { self.rows };
        if self.table != RAW {
            delivery::open_copy(&mut self)?;
        }
        self.set_apart = match &self.staging.edit_tracking {
            Some(tracking) => row_hashes::record(&self, tracking)?.map(SetApart::Unchanged),
            None => self.in_new_split().map(SetApart::New),
        };
        self.apply_shape()?;
        delivery::open_copy(&mut self)?;
        self.require_key_and_partition()?;
        delivery::adopt_spelling(&mut self)?;
        let as_read = self.columns.clone();
        match self.staging.placement {
            Placement::NewTable => {}
            Placement::Replaces(target) => evolve::check_replacement(&self, target)?,
            Placement::Joins(target) => {
                evolve::align(&mut self, target, warnings)?;
                system::fill_gained(&self, target)?;
            }
        }
        Ok(Box::new(Shaped { stage: *self, as_read, rows_processed }))
    }
}

struct Shaped<'a> {
    stage: Stage<'a>,
    /// Its columns before they were aligned with the target's.
    as_read: Vec<Column>,
    /// How many rows the source gave, which shaping may have made more or fewer.
    rows_processed: u64,
}

impl ShapedRows for Shaped<'_> {
    fn list_missing_keys(&mut self, rows: &MissingRows) -> Result<bool> {
        Ok(deletes::list_missing(&self.stage, rows)? > 0)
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
        written.has_rows = delivery::send(&self.stage, &self.as_read)?;
        written.counts.rows_processed = self.rows_processed;
        scratch::drop_tables(self.stage.session)?;
        Ok(written)
    }
}

impl Stage<'_> {
    pub(crate) fn fill_from_feed(&mut self, feed: Arc<Feed>, filter: &Filter) -> Result<Volume> {
        self.fields = feed.ruled_fields().clone();
        self.rules = feed.rules().clone();
        self.splits = feed.splits().to_vec();
        self.has_changes = feed.has_changes();
        self.keeps_order = feed.parallelism() == 1;
        let joined = self.staging.placement.joined();
        // Of equal rows, an append drops the first ones as overlap.
        self.has_ordinal |= joined.is_some();
        let columns = joined.map_or(0, |target| target.columns.len()).max(self.fields.len());
        // Changes are read on one thread, which fills only one row group at a time.
        let columns = if self.has_changes { columns / 2 } else { columns };
        self.session.tune_for_staging(columns, self.keeps_order)?;
        let is_shaped = *self.staging.shape != Shape::NONE;
        let is_temporary = joined.is_some() || is_shaped || self.link.is_some();
        if is_temporary && feed.parallelism() > 1 {
            self.session.tune_for_large_tables()?;
        }

        if delivery::pass_through(self, &feed, filter)? {
            return Ok(Volume::default());
        }

        // A row that fails `where` still supersedes others, and is not one that the filter turned away.
        let roles = &self.staging.roles;
        let marking = [roles.key, roles.partition, &roles.cursor, &filter.columns()].concat();
        self.has_dropped =
            feed.rules().condition.is_some() && (!marking.is_empty() || self.has_changes);
        let failing = match self.has_dropped {
            true => Failing::Marked((!is_shaped && !self.has_changes).then_some(&marking)),
            false => Failing::LeftOut,
        };
        let (session, feed_table) = (self.session, self.feed_table);
        let create = |rows: &str| match is_shaped {
            true => {
                self.create_as(RAW.to_owned(), &format!("FROM {rows} WHERE {}", condition(filter)))
            }
            false => self.create(rows, filter),
        };
        feed_table.with(feed.clone(), |rows| rules::with(session, &feed, rows, failing, create))?;
        Ok(feed_table.volume())
    }

    /// Stages rows that have an [`ORDINAL`], with the columns that the load adds.
    fn create(&mut self, rows: &str, filter: &Filter) -> Result<()> {
        let given = match *self.staging.added.system == SystemColumns::NONE {
            true => Vec::new(),
            false => {
                self.with_source_types(catalog::describe(self.session, &format!("FROM {rows}"))?)
            }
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
        let kind = if table == self.target && self.link.is_none() { "TABLE" } else { "TEMP TABLE" };
        self.rows = self.session.count(&format!("CREATE OR REPLACE {kind} {table} AS {query}"))?;
        self.columns = self.with_source_types(catalog::describe(self.session, &table)?);
        self.columns.retain(|column| !scratch::is_scratch(&column.name));
        self.table = table;
        Ok(())
    }

    fn in_new_split(&self) -> Option<String> {
        let new = self.splits.iter().enumerate().filter(|(_, split)| split.is_new);
        let indexes: Vec<_> = new.map(|(index, _)| index.to_string()).collect();
        (self.has_ordinal && !indexes.is_empty())
            .then(|| format!("({ORDINAL} >> {}) IN ({})", Feed::ROW_BITS, indexes.join(", ")))
    }

    /// Stages the shaped rows in place of the source's own, if they have a shape.
    pub(crate) fn apply_shape(&mut self) -> Result<()> {
        if self.table != RAW {
            return Ok(());
        }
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

    pub(crate) fn require_key_and_partition(&self) -> Result<()> {
        let roles = &self.staging.roles;
        let mut needed = roles.key.iter().chain(roles.partition).chain(roles.partition_by);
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
        self.exists_anywhere(&format!("SELECT 1 WHERE {before} IS DISTINCT FROM {after}"))
    }
}

fn numbered(query: &str) -> String {
    format!("(SELECT *, row_number() OVER () AS {ORDINAL} FROM (\n{query}\n))")
}
