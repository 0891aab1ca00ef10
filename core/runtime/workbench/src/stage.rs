//! The table that holds a load's rows between reading and writing, and what can be asked of it.

use std::sync::Arc;

use arrow_schema::Fields;
use loadline_bridge::{Direct, FeedTable, Link, Wanted, WorkingCopy};
use loadline_db::Session;
use loadline_db::catalog::{note, storage_type};
use loadline_db::sql::{any_null, literal};
use loadline_engine::Staging;
use loadline_model::destination::ROW_ID;
use loadline_model::{Column, ColumnType, Error, Filter, Result, Split, Value, same_name};
use loadline_plan::Rules;
use loadline_sql::{Dialect, name};

use crate::scratch::{DROPPED, ORDINAL};

pub(crate) struct Stage<'a> {
    pub(crate) session: &'a Session,
    pub(crate) feed_table: &'a FeedTable,
    /// Set if the target is not in the session's database.
    pub(crate) link: Option<&'a Link>,
    /// For such a target, if the rows join it: the stored rows that have been needed so far.
    pub(crate) copy: Option<WorkingCopy<'a>>,
    /// The destination's own stage and its name, if the rows have gone there. `table` then has only
    /// their key and cursor.
    pub(crate) direct: Option<(Arc<Direct>, String)>,
    pub(crate) staging: Staging<'a>,
    /// The full name of the table that holds the rows: the target's own, if that is built anew.
    pub(crate) table: String,
    /// The full name of the target, or of its copy.
    pub(crate) target: String,
    /// Without the ordinal, [`DROPPED`] and a change feed's own.
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: u64,
    /// The source's own fields, if it has Arrow's.
    pub(crate) fields: Fields,
    /// The column rules that the rows have been through.
    pub(crate) rules: Rules,
    /// The splits that the rows came in, if a source gave them.
    pub(crate) splits: Vec<Split>,
    pub(crate) set_apart: Option<SetApart>,
    /// The rows are numbered only where their order can decide something.
    pub(crate) has_ordinal: bool,
    /// Whether rows that fail `where` are among them, with [`DROPPED`] set.
    pub(crate) has_dropped: bool,
    /// Whether they are a feed's changes, with its columns beside their own.
    pub(crate) has_changes: bool,
    /// Whether they should reach the target in the source's order.
    pub(crate) keeps_order: bool,
    /// Whether the source itself says which rows are deleted.
    pub(crate) has_source_flag: bool,
    /// Whether shaping has changed the values of the cursor, so that a filter on the source's means
    /// nothing here.
    pub(crate) has_reshaped_cursor: bool,
}

/// Staged rows that a write treats differently, as a condition on their ordinal.
pub(crate) enum SetApart {
    /// They are certain not to have been loaded, and so are no overlap.
    New(String),
    /// They are as they were when their item was last read, and so replace no other row.
    Unchanged(String),
}

impl Stage<'_> {
    /// A statement on the target sees only the stored rows that have been asked for.
    pub(crate) fn need(&self, wanted: Wanted<'_>) -> Result<()> {
        match &self.copy {
            Some(copy) => copy.need(wanted),
            None if self.link.is_some() => Err(Error::internal("the target has no working copy")),
            None => Ok(()),
        }
    }

    /// Asks for the stored rows that agree with one of the `rows` in these columns.
    pub(crate) fn need_matching(&self, columns: &[String], rows: &str) -> Result<()> {
        self.need(Wanted::Matching { columns, rows, filter: Filter::EVERYTHING })
    }

    /// Whether a query gives a row, here or on a cluster's other shares of the rows.
    pub(crate) fn exists_anywhere(&self, query: &str) -> Result<bool> {
        self.link.map_or_else(|| self.session.exists(query), |link| link.exists_anywhere(query))
    }

    /// The link, if other processes have the rest of the rows.
    pub(crate) fn share(&self) -> Option<&Link> {
        self.link.filter(|link| link.is_share())
    }

    /// The column that a stored row must keep when it is written anew, if it is to stay that row.
    pub(crate) fn row_id(&self) -> Option<&'static str> {
        self.copy.as_ref().map(|_| ROW_ID)
    }

    /// A filter on the source's columns, as one that passes at least those rows of the target.
    pub(crate) fn stored_filter(&self, filter: &Filter) -> Filter {
        let renamed = |column: &String| self.staging.shape.target_name(column).to_owned();
        filter.map_terms(&|term| match term {
            _ if self.on_target(term).is_none() => Filter::EVERYTHING,
            Filter::Compare { column, comparison, value } => {
                Filter::compare(renamed(column), *comparison, value.clone())
            }
            Filter::IsNull(column) => Filter::IsNull(renamed(column)),
            _ => Filter::EVERYTHING,
        })
    }

    /// Drops the staged rows that meet a condition.
    pub(crate) fn remove(&mut self, rows: &str) -> Result<()> {
        self.rows -= self.session.delete(&self.table, rows)?;
        Ok(())
    }

    pub(crate) fn is_dropped(&self) -> &'static str {
        if self.has_dropped { DROPPED } else { "FALSE" }
    }

    pub(crate) fn is_new(&self) -> &str {
        match &self.set_apart {
            Some(SetApart::New(condition)) => condition,
            _ => "FALSE",
        }
    }

    pub(crate) fn is_unchanged(&self) -> &str {
        match &self.set_apart {
            Some(SetApart::Unchanged(condition)) => condition,
            _ => "FALSE",
        }
    }

    /// Gives columns the source's types that DuckDB's own do not tell, such as that of no values.
    pub(crate) fn with_source_types(&self, mut columns: Vec<Column>) -> Vec<Column> {
        let given = self.fields.iter().map(|field| Column::of(field));
        for source in given.filter(|source| note(&source.column_type).is_some()) {
            let is_unchanged = |staged: &&mut Column| {
                staged.name == source.name
                    && staged.column_type.to_string() == storage_type(&source.column_type)
            };
            if let Some(staged) = columns.iter_mut().find(is_unchanged) {
                staged.column_type = source.column_type;
            }
        }
        columns
    }

    /// A query of the rows, without their ordinals.
    pub(crate) fn unnumbered(&self) -> String {
        format!("SELECT COLUMNS(lambda name: name <> '{ORDINAL}') FROM {}", self.table)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The cursor's columns as the target names them. None if shaping has dropped any, or made it text.
    pub(crate) fn cursor(&self) -> Vec<&str> {
        let found = self.staging.roles.cursor.iter().map(|name| {
            let column = Column::find(&self.columns, self.staging.shape.target_name(name))?;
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
            let found = Column::find(&self.columns, self.staging.shape.target_name(source));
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
        self.session.extreme(aggregate, &self.table, column, meet)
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
}
