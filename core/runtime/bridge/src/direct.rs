//! Passes a source's rows straight to a destination's stage, on the threads that read them.
//!
//! Only the columns that the load must ask about, its key and its cursor, go on to DuckDB.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use loadline_engine::{Chunk, Feed};
use loadline_model::destination::Stage;
use loadline_model::{ColumnType, Error, Result, TableName, same_name};

use crate::form::Form;
use crate::ingest::{Supply, convert, storable_field};
use crate::layout::{Incoming, Layout, Values};
use crate::link::{Link, conform};
use crate::note::Role;
use crate::stored::{StoredColumn, StoredTable};

/// A destination's stage. Its rows are discarded with it, unless a write has named them.
pub struct Direct {
    stage: Box<dyn Stage>,
    /// The fields as DuckDB would have taken them, and as the destination does.
    storable: SchemaRef,
    sent: SchemaRef,
    /// DuckDB reduces an error to a string.
    failure: Mutex<Option<Error>>,
}

impl Direct {
    /// `None` if the destination has no stage, or a column must change on its way there or in the
    /// table that the load `joins`.
    pub fn open(
        link: &Link,
        table: &TableName,
        feed: &Feed,
        incoming: &Incoming<'_>,
        joins: bool,
    ) -> Result<Option<Arc<Self>>> {
        let travels_unchanged = |own: &ColumnType| {
            Form::candidates(own, &link.held).first().is_some_and(|form| {
                let is_text = matches!(own, ColumnType::Text | ColumnType::Null);
                !form.may_lose(own) && (is_text || form.column_type() != ColumnType::Text)
            })
        };
        // Only the workbench can bring a partition's rows together.
        if !incoming.partition.is_empty() {
            return Ok(None);
        }
        // A stage has connections of its own, which a pool may refuse while a transaction is open.
        if link.is_open() || !incoming.columns.iter().all(|it| travels_unchanged(&it.column_type)) {
            return Ok(None);
        }
        let layout = Layout::choose(link, None, incoming, Values { table: None, joins: false })?;
        if joins && !StoredTable::find(link, table)?.is_some_and(|it| takes_as_it_is(&it, &layout))
        {
            return Ok(None);
        }
        let sent = layout.schema(None, &layout.columns);
        let storable: Vec<Field> = feed
            .schema()
            .fields()
            .iter()
            .map(|it| storable_field(it).with_nullable(true))
            .collect();
        let stage = link.destination.stage(table, sent.clone(), link.cancellation.clone())?;
        let storable = Arc::new(Schema::new(storable));
        Ok(stage.map(|stage| Arc::new(Self { stage, storable, sent, failure: Mutex::default() })))
    }

    /// Stages the whole feed, while `statement` reads a table expression of the `kept` columns.
    /// Gives the stage's name too.
    pub fn fill<T>(
        self: &Arc<Self>,
        link: &Link,
        feed: Arc<Feed>,
        kept: &[&String],
        statement: impl FnOnce(&str) -> Result<T>,
    ) -> Result<(T, String)> {
        let fields = feed.schema().fields().iter().enumerate();
        let kept = fields.filter(|(_, field)| kept.iter().any(|it| same_name(it, field.name())));
        let kept: Vec<_> = kept.map(|(index, _)| index).collect();
        let schema = Arc::new(feed.schema().project(&kept)?);
        let tee = Arc::new(Tee { direct: self.clone(), feed, kept, schema });
        let result = link.feed_table.with(tee, statement);
        match self.failure.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(failure) => Err(failure),
            None => Ok((result?, self.stage.finish()?)),
        }
    }

    fn write(&self, batch: &RecordBatch) -> Result<()> {
        let arrays = batch.columns().iter().zip(self.storable.fields());
        let arrays = arrays.map(|(array, field)| convert(array, field)).collect::<Result<_>>()?;
        self.stage
            .write(conform(&RecordBatch::try_new(self.storable.clone(), arrays)?, &self.sent)?)
    }
}

/// Whether rows can join a table with no change to its columns, or to their own values.
fn takes_as_it_is(table: &StoredTable<'_>, layout: &Layout) -> bool {
    layout.columns.iter().all(|new| {
        table.column(&new.name).is_some_and(|StoredColumn { noted, respells, .. }| {
            let is_respelled = *respells && noted.column_type == ColumnType::Text;
            let is_made = noted.role == Role::Made;
            (&noted.column_type, &noted.form) == (&new.column_type, &new.form)
                && (!is_made || noted.source_type == new.source_type)
                && (!is_respelled || (is_made && new.source_type.is_some()))
        })
    })
}

struct Tee {
    direct: Arc<Direct>,
    feed: Arc<Feed>,
    kept: Vec<usize>,
    schema: SchemaRef,
}

impl Supply for Tee {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn parallelism(&self) -> usize {
        self.feed.parallelism()
    }

    fn next(&self, max_rows: usize) -> Result<Option<Chunk>> {
        let Some(chunk) = self.feed.next(max_rows)? else { return Ok(None) };
        self.direct.write(&chunk.batch).inspect_err(|error| {
            let mut failure = self.direct.failure.lock().unwrap_or_else(PoisonError::into_inner);
            failure.get_or_insert_with(|| error.clone());
        })?;
        Ok(Some(Chunk { batch: chunk.batch.project(&self.kept)?, ..chunk }))
    }
}
