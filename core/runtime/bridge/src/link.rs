//! The line between a DuckDB session and a destination: its one transaction, and rows both ways.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::SchemaRef;
use loadline_db::{Session, translate};
use loadline_engine::Chunk;
use loadline_model::destination::{
    CommitOutcome, Destination, Feature, Kind, Read, Transaction, Write,
};
use loadline_model::{Cancellation, Error, Result, TableName, same_name};

use crate::consensus::{Consensus, Found};
use crate::ingest::{FeedTable, Supply};

const PART_BYTES: usize = 16 << 20;

/// A destination in a plugin, as the workbench reaches it.
pub struct Link {
    pub(crate) session: Rc<Session>,
    pub(crate) feed_table: FeedTable,
    pub(crate) destination: Box<dyn Destination>,
    pub(crate) held: Vec<Kind>,
    features: Vec<Feature>,
    pub(crate) cancellation: Cancellation,
    transaction: RefCell<Option<Box<dyn Transaction>>>,
    /// The tables that the open transaction may write.
    locked: RefCell<Vec<TableName>>,
    /// Whether those are still the tables of a commit whose outcome is unknown.
    is_in_doubt: Cell<bool>,
    /// Set if the session has only a share of a load's rows.
    consensus: RefCell<Option<Consensus>>,
}

/// While it lives, all that is read through its link is of one moment.
pub struct Snapshot<'a>(Option<&'a Link>);

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        if let Some(link) = self.0 {
            link.roll_back();
        }
    }
}

impl Link {
    /// Opens no connection yet.
    pub fn new(
        session: Rc<Session>,
        destination: Box<dyn Destination>,
        cancellation: Cancellation,
    ) -> Result<Self> {
        Ok(Self {
            feed_table: FeedTable::register(&session)?,
            session,
            held: destination.holds()?,
            features: destination.features()?,
            destination,
            cancellation,
            transaction: RefCell::default(),
            locked: RefCell::default(),
            is_in_doubt: Cell::new(false),
            consensus: RefCell::default(),
        })
    }

    /// Names the destination, with no secret.
    pub fn identity(&self) -> Result<String> {
        self.destination.identity()
    }

    /// The destination itself.
    pub fn destination(&self) -> &dyn Destination {
        self.destination.as_ref()
    }

    /// Says that the session has only a share of the rows, or with `None` all. Gives what has been
    /// asked since the last call.
    pub fn share(&self, consensus: Option<Consensus>) -> Option<Consensus> {
        self.consensus.replace(consensus)
    }

    /// Whether other processes have the rest of the rows.
    pub fn is_share(&self) -> bool {
        self.consensus.borrow().is_some()
    }

    /// The texts that a query of one column gives, on the rows of every share. Each share must ask
    /// the same, whatever its own rows are.
    pub fn found_anywhere(&self, query: &str) -> Result<Found> {
        let found = self.session.rows(query, &[])?.into_iter().flatten().flatten().collect();
        Ok(match self.consensus.borrow_mut().as_mut() {
            Some(consensus) => consensus.answer(query, found),
            None => found,
        })
    }

    /// The same for whether a query gives any row.
    pub fn exists_anywhere(&self, query: &str) -> Result<bool> {
        Ok(!self.found_anywhere(&format!("SELECT 'a row' FROM ({query} LIMIT 1)"))?.is_empty())
    }

    /// Whether the destination holds values of that kind.
    pub fn holds(&self, kind: Kind) -> bool {
        self.held.contains(&kind)
    }

    /// Whether the destination has that feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Begins a transaction that only reads, unless one is open.
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        if self.is_open() {
            return Ok(Snapshot(None));
        }
        if self.is_in_doubt.get() {
            // Another transaction on its tables waits until that commit has ended one way or the other.
            drop(self.destination.begin(&self.locked.borrow(), self.cancellation.clone())?);
            self.is_in_doubt.set(false);
        }
        *self.transaction.borrow_mut() =
            Some(self.destination.begin(&[], self.cancellation.clone())?);
        Ok(Snapshot(Some(self)))
    }

    /// Has `read` see one moment, even while a transaction that writes is open. It does not see
    /// what that has written.
    pub fn at_one_moment<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let writing = self.transaction.take();
        let result = self.snapshot().and_then(|_snapshot| read());
        *self.transaction.borrow_mut() = writing;
        result
    }

    /// Begins the transaction that writes these tables, unless it is open.
    pub fn lock(&self, tables: &[TableName]) -> Result<()> {
        if !self.is_open() {
            let transaction = self.destination.begin(tables, self.cancellation.clone())?;
            *self.transaction.borrow_mut() = Some(transaction);
            *self.locked.borrow_mut() = tables.to_vec();
        }
        Ok(())
    }

    pub(crate) fn is_open(&self) -> bool {
        self.transaction.borrow().is_some()
    }

    /// Ends the open transaction.
    pub fn commit(&self) -> Result<CommitOutcome> {
        let transaction = self.transaction.take().ok_or_else(not_open)?;
        let outcome = transaction.commit()?;
        self.is_in_doubt.set(matches!(outcome, CommitOutcome::Unknown(_)));
        Ok(outcome)
    }

    /// Undoes the open transaction, if there is one.
    pub fn roll_back(&self) {
        self.transaction.take();
    }

    /// Every table that a query may read.
    pub fn tables(&self) -> Result<Vec<TableName>> {
        self.ask(|transaction| transaction.tables())
    }

    /// Renames a table in the open transaction. Its rows will be looked up by the `key`.
    pub fn rename(&self, from: &TableName, to: &TableName, key: &[String]) -> Result<()> {
        self.tell(|transaction| {
            let note = transaction.describe(from)?.and_then(|table| table.note);
            transaction.rename(from, to)?;
            note.map_or(Ok(()), |note| transaction.annotate(to, &note, key))
        })
    }

    /// Drops a table in the open transaction.
    pub fn remove(&self, table: &TableName) -> Result<()> {
        self.tell(|transaction| transaction.remove(table))
    }

    /// Asks the open transaction, or else one that lasts for this question.
    pub(crate) fn ask<T>(&self, ask: impl FnOnce(&mut dyn Transaction) -> Result<T>) -> Result<T> {
        let _snapshot = self.snapshot()?;
        self.tell(ask)
    }

    /// Calls the open transaction, which there must be.
    pub fn tell<T>(&self, tell: impl FnOnce(&mut dyn Transaction) -> Result<T>) -> Result<T> {
        tell(self.transaction.borrow_mut().as_mut().ok_or_else(not_open)?.as_mut())
    }

    /// Runs the statement that `insert` makes of a table expression on each part of the rows that are
    /// read, and counts the rows that it changes.
    pub(crate) fn fetch(&self, read: &Read, insert: impl Fn(&str) -> String) -> Result<u64> {
        // DuckDB spins while a table function waits, so it is given only rows that have arrived.
        let (mut part, mut bytes, mut count) = (Vec::new(), 0, 0);
        let mut store = |part: Vec<RecordBatch>| {
            if !part.is_empty() {
                count +=
                    self.with_batches(&read.schema, part, |rows| self.session.run(&insert(rows)))?;
            }
            Ok(())
        };
        let mut gather = |batch: RecordBatch| {
            bytes += batch.get_array_memory_size();
            part.extend(Some(batch).filter(|batch| batch.num_rows() > 0));
            if bytes < PART_BYTES {
                return Ok(());
            }
            bytes = 0;
            store(std::mem::take(&mut part))
        };
        self.ask(|transaction| transaction.read(read, &mut gather))?;
        store(part).map(|()| count)
    }

    /// Gives `statement` a table expression of some batches, none of them empty, whose ordinals count
    /// from 0.
    pub(crate) fn with_batches<T>(
        &self,
        schema: &SchemaRef,
        batches: Vec<RecordBatch>,
        statement: impl FnOnce(&str) -> T,
    ) -> T {
        let part = Part { schema: schema.clone(), rest: Mutex::new((0, batches.into())) };
        self.feed_table.with(Arc::new(part), statement)
    }

    /// Lends a query's rows to `take`, in that schema.
    pub(crate) fn stream<T>(
        &self,
        query: &str,
        schema: &SchemaRef,
        take: impl FnOnce(&mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<T>,
    ) -> Result<T> {
        let mut statement = self.session.prepare(query)?;
        let batches = statement.stream_arrow([]).map_err(translate)?;
        take(&mut batches.map(|batch| conform(&batch.map_err(translate)?, schema)))
    }

    /// Makes a write of a query's rows, unless it names a stage.
    pub(crate) fn send(&self, write: &Write, query: &str) -> Result<()> {
        if write.stage.is_some() {
            return self.tell(|it| it.write(write, &mut std::iter::empty()));
        }
        let query = grouped_by_partition(write, query);
        self.stream(&query, &write.schema, |rows| self.tell(|it| it.write(write, rows)))
    }
}

/// Within a partition the rows keep their order, so that its files have narrow ranges of keys.
fn grouped_by_partition(write: &Write, query: &str) -> String {
    let fields = write.schema.fields().iter().zip(1..);
    let dividing =
        fields.filter(|(field, _)| write.partition.iter().any(|it| same_name(it, field.name())));
    match dividing.map(|(_, place)| format!("#{place}, ")).collect::<String>() {
        places if places.is_empty() => query.to_owned(),
        places => format!("FROM ({query}) ORDER BY {places}row_number() OVER ()"),
    }
}

fn not_open() -> Error {
    Error::internal("the destination has no open transaction")
}

/// The batch with a schema whose types hold the same values.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    let arrays = batch.columns().iter().zip(schema.fields());
    let arrays = arrays.map(|(array, field)| cast_with_options(array, field.data_type(), &exact));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let arrays = arrays.collect::<Result<_, _>>()?;
    Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
}

/// Some batches of a read, none of them empty.
struct Part {
    schema: SchemaRef,
    /// The ordinal of the next row, and the rows from there on.
    rest: Mutex<(i64, VecDeque<RecordBatch>)>,
}

impl Supply for Part {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn next(&self, max_rows: usize) -> Result<Option<Chunk>> {
        let (next, batches) = &mut *self.rest.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(batch) = batches.pop_front() else { return Ok(None) };
        let rows = batch.num_rows().min(max_rows);
        if rows < batch.num_rows() {
            batches.push_front(batch.slice(rows, batch.num_rows() - rows));
        }
        let first_ordinal = std::mem::replace(next, *next + rows as i64);
        Ok(Some(Chunk { batch: batch.slice(0, rows), first_ordinal }))
    }
}
