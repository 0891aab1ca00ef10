//! The table that holds a load's rows between reading and writing.

use std::sync::Arc;

use arrow_schema::Fields;
use loadline_db::Session;
use loadline_engine::{Feed, Input, Missing, Returns, Staged, Write, Written};
use loadline_model::{Column, ColumnType, Filter, Result, Split, Value, same_name};
use loadline_plan::{Shape, SystemColumns};
use loadline_sql::{Dialect, name};

use crate::catalog::{self, storage_type};
use crate::text::{ORDINAL, any_null, condition, literal};
use crate::{Warehouse, deletes, row_hashes, shape, system, writing};

/// The source's own rows, where they have yet to be shaped.
const RAW: &str = "temp.main._loadline_raw";
const TEMPORARY: &str = "temp.main._loadline_stage";
pub(crate) const CHANGES: &str = "temp.main._loadline_changes";
pub(crate) const MISSING: &str = "temp.main._loadline_missing";
pub(crate) const KEYS: &str = "temp.main._loadline_keys";
pub(crate) const SPLITS: &str = "temp.main._loadline_splits";
pub(crate) const UNCHANGED: &str = "temp.main._loadline_unchanged";
pub(crate) const SCRATCH_TABLES: [&str; 7] =
    [RAW, TEMPORARY, CHANGES, MISSING, KEYS, SPLITS, UNCHANGED];

pub(crate) struct Stage<'a> {
    pub(crate) warehouse: &'a Warehouse,
    pub(crate) session: &'a Session,
    pub(crate) write: &'a Write<'a>,
    /// The full name of the table that holds the rows: the target's own, if that is built anew.
    pub(crate) table: String,
    /// The full name of the target.
    pub(crate) target: String,
    /// Without [`ORDINAL`], which the table has only where order can decide something.
    pub(crate) columns: Vec<Column>,
    /// The source's own fields, if it has Arrow's.
    pub(crate) fields: Fields,
    /// The splits that the rows came in, if a source gave them.
    pub(crate) splits: Vec<Split>,
    /// A condition on [`ORDINAL`] for [`Self::is_new`] or, with a key, [`Self::is_unchanged`].
    set_apart: Option<String>,
    /// Whether the source itself says which rows are deleted.
    pub(crate) has_source_flag: bool,
    pub(crate) rows: u64,
    /// Whether the rows should reach the target in the source's order.
    pub(crate) keeps_order: bool,
    /// Whether shaping has changed the values of the cursor, so that a filter on the source's means
    /// nothing here.
    pub(crate) has_reshaped_cursor: bool,
    pub(crate) earlier_comment: String,
}

impl<'a> Stage<'a> {
    pub(crate) fn fill(
        warehouse: &'a Warehouse,
        write: &'a Write<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Self> {
        let session = &warehouse.session;
        let mut stage = Self {
            warehouse,
            session,
            write,
            table: String::new(),
            target: session.table(write.table),
            columns: Vec::new(),
            fields: Fields::empty(),
            splits: Vec::new(),
            set_apart: None,
            has_source_flag: false,
            rows: 0,
            keeps_order: true,
            has_reshaped_cursor: false,
            earlier_comment: catalog::comment(session, write.table)?.unwrap_or_default(),
        };
        session.run(&format!(
            "CREATE SCHEMA IF NOT EXISTS {}",
            session.schema(write.table.schema())
        ))?;
        match input {
            Input::Feed(feed) => {
                (stage.fields, stage.keeps_order) =
                    (feed.schema().fields().clone(), feed.parallelism() == 1);
                stage.splits = feed.splits().to_vec();
                warehouse.inlet.with(feed, |feed| match *write.shape == Shape::NONE {
                    true => stage.create(feed, filter),
                    false => stage.create_as(
                        RAW.to_owned(),
                        &format!("SELECT * FROM {feed} WHERE {}", condition(filter)),
                    ),
                })?;
            }
            Input::Query(query) => stage.create(&numbered(query), filter)?,
        }
        Ok(stage)
    }

    /// Stages rows that have an [`ORDINAL`], with the columns that the load adds.
    fn create(&mut self, rows: &str, filter: &Filter) -> Result<()> {
        let given = match *self.write.system == SystemColumns::NONE {
            true => Vec::new(),
            false => catalog::describe(self.session, &format!("FROM {rows}"))?,
        };
        self.has_source_flag = system::source_flag(self.write, &given).is_some();
        let mut select = system::select_list(self.write, &given)?;
        select.extend(self.has_ordinal().then(|| ORDINAL.to_owned()));
        let table =
            if self.write.joined().is_some() { TEMPORARY.to_owned() } else { self.target.clone() };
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

    pub(crate) fn has_ordinal(&self) -> bool {
        !self.write.key.is_empty()
            || (self.write.overlap.is_some() && self.write.joined().is_some())
    }

    /// Whether a staged row is certain not to have been loaded, and so is no overlap.
    pub(crate) fn is_new(&self) -> &str {
        self.set_apart.as_deref().filter(|_| self.write.mode.key().is_empty()).unwrap_or("FALSE")
    }

    /// Whether a staged row is as it was when its item was last read, and so replaces no other.
    pub(crate) fn is_unchanged(&self) -> &str {
        self.set_apart.as_deref().filter(|_| !self.write.mode.key().is_empty()).unwrap_or("FALSE")
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The cursor's columns as the target names them. None if shaping has dropped any, or made it text.
    pub(crate) fn cursor(&self) -> Vec<&str> {
        let found = self.write.cursor.iter().map(|name| {
            let column = Column::find(&self.columns, self.write.shape.target_name(name))?;
            let was_text = self.fields.iter().all(|field| {
                !same_name(field.name(), name) || Column::of(field).column_type == ColumnType::Text
            });
            (column.column_type != ColumnType::Text || was_text).then_some(column.name.as_str())
        });
        found.collect::<Option<_>>().unwrap_or_default()
    }

    /// A filter on the source's columns as a condition on the target's, unless shaping has dropped
    /// or changed one.
    pub(crate) fn on_target(&self, filter: &Filter) -> Option<String> {
        let is_lost = std::cell::Cell::new(self.has_reshaped_cursor && !filter.is_everything());
        let column = |source: &str| {
            let found = Column::find(&self.columns, self.write.shape.target_name(source));
            is_lost.set(is_lost.get() || found.is_none());
            found.map(|column| name(&column.name)).unwrap_or_default()
        };
        let condition = filter.spell(&column, &|column, comparison, value| {
            let is_text = self.columns.iter().any(|it| {
                name(&it.name) == column
                    && matches!(it.column_type, ColumnType::Text | ColumnType::Null)
            });
            let cast = (is_text && !matches!(value, Value::Text(_)))
                .then(|| format!("TRY_CAST({column} AS {})", value.kind()));
            format!(
                "{} {} {}",
                cast.as_deref().unwrap_or(column),
                comparison.symbol(),
                Dialect::DuckDb.literal(value)
            )
        });
        (!is_lost.get()).then_some(condition)
    }

    /// The least or greatest value of a column among the rows that `meet` a condition.
    pub(crate) fn extreme(
        &self,
        aggregate: &str,
        column: &str,
        meet: &str,
    ) -> Result<Option<String>> {
        let sql = format!(
            "SELECT CAST({aggregate}({}) AS VARCHAR) FROM {} WHERE {meet}",
            name(column),
            self.table
        );
        self.session.text(&sql)
    }

    /// A value that [`Self::extreme`] gave, as a literal of its column's type.
    pub(crate) fn literal(&self, column: &str, text: &str) -> String {
        let column_type = Column::find(&self.columns, column)
            .map_or(&ColumnType::Text, |column| &column.column_type);
        format!("CAST({} AS {})", literal(text), storage_type(column_type))
    }

    pub(crate) fn has_null_in(&self, columns: &[impl AsRef<str>]) -> Result<bool> {
        self.session.exists(&format!("SELECT 1 FROM {} WHERE {}", self.table, any_null(columns)))
    }

    fn shape_and_write(&mut self) -> Result<Written> {
        let mut written = Written::default();
        written.counts.rows_processed = self.rows;
        self.set_apart = match &self.write.tracks_edits {
            Some(tracking) => row_hashes::record(self, tracking)?,
            None => self.in_new_split().filter(|_| self.write.overlap.is_some()),
        };
        if self.table == RAW {
            self.shape()?;
        }
        writing::write(self, &mut written)?;
        Ok(written)
    }

    fn in_new_split(&self) -> Option<String> {
        let new = self.splits.iter().enumerate().filter(|(_, split)| split.is_new);
        let indexes: Vec<_> = new.map(|(index, _)| index.to_string()).collect();
        (!indexes.is_empty())
            .then(|| format!("({ORDINAL} >> {}) IN ({})", Feed::ROW_BITS, indexes.join(", ")))
    }

    /// Stages the shaped rows in place of the source's own.
    fn shape(&mut self) -> Result<()> {
        let keeps_order = !self.write.key.is_empty() && !self.write.refuses_ties;
        let order = if keeps_order { format!("ORDER BY {ORDINAL}") } else { String::new() };
        let shaped = |rows: &str| {
            let raw = format!("SELECT * EXCLUDE ({ORDINAL}) FROM {RAW} WHERE {rows} {order}");
            shape::query(self.session, self.write.shape, &raw, false).map(|it| numbered(&it))
        };
        // Shaping numbers the rows anew, so those that are set apart get numbers below zero.
        let rows = match &self.set_apart {
            Some(apart) => format!(
                "(FROM {} UNION ALL SELECT * REPLACE ({ORDINAL} - {} AS {ORDINAL}) FROM {})",
                shaped(&format!("NOT ({apart})"))?,
                i64::MAX,
                shaped(apart)?
            ),
            None => shaped("TRUE")?,
        };
        self.set_apart = self.set_apart.as_ref().map(|_| format!("{ORDINAL} < 0"));
        let cursor = self.write.cursor.iter().filter_map(|name| Column::find(&self.columns, name));
        let cursor: Vec<_> = cursor.cloned().collect();
        self.create(&rows, &Filter::EVERYTHING)?;
        for column in cursor {
            self.has_reshaped_cursor |= self.is_reshaped(&column)?;
        }
        Ok(())
    }

    /// Whether shaping has changed the values of one of the source's columns.
    fn is_reshaped(&self, source: &Column) -> Result<bool> {
        let shaped = Column::find(&self.columns, self.write.shape.target_name(&source.name));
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

impl Staged for Stage<'_> {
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

    fn write(&mut self) -> Result<Written> {
        self.shape_and_write().map_err(|error| self.warehouse.tuning.relax_after(error))
    }

    fn find_missing(&mut self, missing: &Missing) -> Result<u64> {
        deletes::find(self, missing).map_err(|error| self.warehouse.tuning.relax_after(error))
    }

    fn keep_confirmed(
        &mut self,
        keys: Arc<Feed>,
        returns: Option<&Returns>,
    ) -> Result<Option<String>> {
        deletes::keep_confirmed(self, keys, returns)
            .map_err(|error| self.warehouse.tuning.relax_after(error))
    }

    fn delete_missing(&mut self, is_hard: bool, written: &mut Written) -> Result<()> {
        deletes::apply(self, is_hard, written)
    }
}
