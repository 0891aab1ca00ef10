//! Reads a scan's splits for the workbench, on as many threads as call it.
//!
//! The workbench sees only rows, the end, or an error. Why a scan stopped is kept here, so
//! that no failure can pass for the end of the data.

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, Schema, SchemaRef};
use loadline_model::{
    Error, Json, Params, RejectedRow, Result, Scan, ScanPlan, Source, Split, SplitReader, Step,
    changes,
};
use loadline_plan::Rules;
use loadline_state::Failpoint;
use serde::{Deserialize, Serialize};

use crate::options::RunOptions;

/// Up to this size a source is read on one thread, and so keeps its order.
const SMALL_SOURCE_BYTES: u64 = 16 << 20;
const PENDING_PAUSE: Duration = Duration::from_millis(5);

/// The rows of one scan.
pub struct Feed {
    source: Arc<dyn Source>,
    schema: SchemaRef,
    recipe: Recipe,
    ruled_fields: Fields,
    splits: Vec<Split>,
    total_weight: f64,
    parallelism: usize,
    options: RunOptions,
    shared: Mutex<Shared>,
}

/// How a feed's splits are read, here or in another process. It may hold secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recipe {
    /// The name of the source's connector.
    pub connector: String,
    /// What makes the source of that.
    pub params: Params,
    /// The column rules.
    pub rules: Rules,
    /// How many bad rows are put up with.
    pub max_rejects: usize,
}

/// Some consecutive rows of one split.
pub struct Chunk {
    /// The rows.
    pub batch: RecordBatch,
    /// Numbers the first of them. A row later in the source has a greater ordinal.
    pub first_ordinal: i64,
}

/// How the reading ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Ending {
    /// Every split reported its end.
    Complete {
        reports: Vec<Json>,
        delivered: u64,
        rejected: Vec<RejectedRow>,
    },
    Misfit,
    Failed(Error),
    /// The workbench stopped asking.
    Abandoned,
}

#[derive(Default)]
struct Shared {
    next_split: usize,
    open_count: usize,
    /// Open splits that no thread is reading just now.
    parked: Vec<OpenSplit>,
    reports: Vec<(usize, Json)>,
    stop: Option<Ending>,
    rejected: Vec<RejectedRow>,
    rows: u64,
    weight_read: f64,
    scan: Option<Box<dyn Scan>>,
}

/// A split being read.
struct OpenSplit {
    index: usize,
    thread: ThreadId,
    reader: Option<Box<dyn SplitReader>>,
    unsent: Option<RecordBatch>,
    rows_sent: i64,
    share_read: f64,
}

impl Feed {
    /// An ordinal is a split's index above this many bits of row number.
    pub const ROW_BITS: u32 = 40;

    /// The plan has the ruled columns, and the source has `given` its own.
    pub(crate) fn new(
        source: Arc<dyn Source>,
        plan: &ScanPlan,
        given: SchemaRef,
        recipe: Recipe,
        options: &RunOptions,
    ) -> Self {
        let bytes: Option<u64> = plan.splits.iter().map(|split| split.bytes).sum();
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let is_small = bytes.is_some_and(|bytes| bytes <= SMALL_SOURCE_BYTES);
        Self {
            source,
            schema: given,
            recipe,
            ruled_fields: plan.schema.fields().clone(),
            splits: plan.splits.clone(),
            total_weight: plan.splits.iter().map(weight).sum(),
            parallelism: if is_small { 1 } else { plan.splits.len().clamp(1, cores) },
            options: options.clone(),
            shared: Mutex::default(),
        }
    }

    pub(crate) fn on_one_thread(self) -> Self {
        Self { parallelism: 1, ..self }
    }

    /// A feed of the same columns, with no rows.
    pub fn without_splits(&self) -> Arc<Self> {
        let plan = ScanPlan::new(Arc::new(Schema::new(self.ruled_fields.clone())), Vec::new());
        let Self { source, schema, recipe, options, .. } = self;
        Arc::new(Self::new(source.clone(), &plan, schema.clone(), recipe.clone(), options))
    }

    /// How its splits are read.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The schema of every chunk.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Whether its rows are a change feed's, which have columns that no rule applies to.
    pub fn has_changes(&self) -> bool {
        changes::own_fields(&self.schema).is_some()
    }

    /// The column rules, which the workbench is to apply before all else.
    pub fn rules(&self) -> &Rules {
        &self.recipe.rules
    }

    /// The columns that the rules leave.
    pub fn ruled_fields(&self) -> &Fields {
        &self.ruled_fields
    }

    /// The splits, in the order of their ordinals.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// How many threads should call [`Self::next`]. One gets the rows in the source's order.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }

    /// From 1 to `max_rows` rows, or `None` if there are no more for this caller.
    /// A caller that got rows must call again, from any thread.
    pub fn next(&self, max_rows: usize) -> Result<Option<Chunk>> {
        while let Some(mut open) = self.take_split()? {
            match self.read(&mut open, max_rows) {
                Ok(Some(chunk)) => {
                    self.shared().parked.push(open);
                    return Ok(Some(chunk));
                }
                Ok(None) => {}
                Err(ending) => {
                    self.shared().stop.get_or_insert(ending);
                    return Err(stopped());
                }
            }
        }
        Ok(None)
    }

    /// This thread's own split, else a new one, else one that another thread left.
    fn take_split(&self) -> Result<Option<OpenSplit>> {
        let thread = thread::current().id();
        let mut shared = self.shared();
        if shared.stop.is_some() {
            return Err(stopped());
        }
        if let Some(own) = shared.parked.iter().position(|open| open.thread == thread) {
            return Ok(Some(shared.parked.swap_remove(own)));
        }
        if shared.open_count < self.parallelism && shared.next_split < self.splits.len() {
            let index = shared.next_split;
            shared.next_split += 1;
            shared.open_count += 1;
            return Ok(Some(OpenSplit {
                index,
                thread,
                reader: None,
                unsent: None,
                rows_sent: 0,
                share_read: 0.0,
            }));
        }
        Ok(shared.parked.pop().map(|open| OpenSplit { thread, ..open }))
    }

    /// The split's next rows, or `None` at its end.
    fn read(&self, open: &mut OpenSplit, max_rows: usize) -> Result<Option<Chunk>, Ending> {
        loop {
            if let Some(chunk) = open.cut(max_rows) {
                return Ok(Some(chunk));
            }
            match self.step(open).map_err(Ending::Failed)? {
                Step::Batch(batch) => {
                    self.advance(open, batch.num_rows() as u64, open.share_read);
                    open.unsent = Some(batch);
                }
                Step::Progress(share) => self.advance(open, 0, share),
                Step::Rejected(rows) => self.reject(rows).map_err(Ending::Failed)?,
                Step::Misfit => return Err(Ending::Misfit),
                Step::End(report) => {
                    Failpoint::MidScan.reach();
                    self.advance(open, 0, 1.0);
                    // Closed first, so that the next split can have its connection.
                    open.reader = None;
                    let mut shared = self.shared();
                    shared.open_count -= 1;
                    shared.reports.push((open.index, report));
                    return Ok(None);
                }
                _ => thread::sleep(PENDING_PAUSE),
            }
        }
    }

    fn step(&self, open: &mut OpenSplit) -> Result<Step> {
        self.options.cancellation.check()?;
        if self.shared().stop.is_some() {
            return Err(stopped());
        }
        match &mut open.reader {
            Some(reader) => reader.next(),
            None => open
                .reader
                .insert(self.source.open_split(&self.splits[open.index], self.schema.clone())?)
                .next(),
        }
    }

    fn reject(&self, rows: Vec<RejectedRow>) -> Result<()> {
        let most = self.recipe.max_rejects;
        let rejected = &mut self.shared().rejected;
        rejected.extend(rows);
        match rejected.get(most).map(|row| row.error.clone()) {
            Some(error) if most > 0 => {
                Err(error.context("more rows are bad than `max_rejects` allows; one of them"))
            }
            error => error.map_or(Ok(()), Err),
        }
    }

    fn advance(&self, open: &mut OpenSplit, rows: u64, share: f64) {
        let share = share.max(open.share_read).min(1.0);
        let mut shared = self.shared();
        shared.rows += rows;
        shared.weight_read += (share - open.share_read) * weight(&self.splits[open.index]);
        open.share_read = share;
        if let Some(observer) = &self.options.observer {
            observer.progressed(shared.rows, shared.weight_read / self.total_weight);
        }
    }

    /// Takes on how another process's reading of the next few splits has ended. An `Err` means that
    /// the scan has stopped.
    pub fn absorb(&self, ending: Ending) -> Result<()> {
        let stop = match ending {
            Ending::Complete { reports, delivered, rejected } => {
                let mut shared = self.shared();
                shared.rows += delivered;
                let first = shared.reports.len();
                shared.reports.extend((first..).zip(reports));
                drop(shared);
                let Err(error) = self.reject(rejected) else { return Ok(()) };
                Ending::Failed(error)
            }
            other => other,
        };
        self.shared().stop.get_or_insert(stop);
        Err(stopped())
    }

    /// A cluster may read a split again, so a scan keeps its snapshot for as long as its feed lives.
    pub(crate) fn keep_open(&self, scan: Box<dyn Scan>) {
        self.shared().scan = Some(scan);
    }

    /// Closes the splits that are still open, and says how the reading ended.
    pub fn close(&self) -> Ending {
        let Shared { stop, mut reports, rows, rejected, .. } = std::mem::take(&mut *self.shared());
        reports.sort_by_key(|(index, _)| *index);
        match stop {
            Some(ending) => ending,
            None if reports.len() < self.splits.len() => Ending::Abandoned,
            None => Ending::Complete {
                reports: reports.into_iter().map(|(_, report)| report).collect(),
                delivered: rows,
                rejected,
            },
        }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenSplit {
    fn cut(&mut self, max_rows: usize) -> Option<Chunk> {
        let unsent = self.unsent.take().filter(|batch| batch.num_rows() > 0)?;
        let rows = unsent.num_rows().min(max_rows);
        self.unsent = Some(unsent.slice(rows, unsent.num_rows() - rows));
        let first_ordinal = ((self.index as i64) << Feed::ROW_BITS) + self.rows_sent;
        self.rows_sent += rows as i64;
        Some(Chunk { batch: unsent.slice(0, rows), first_ordinal })
    }
}

fn weight(split: &Split) -> f64 {
    split.bytes.unwrap_or(1).max(1) as f64
}

fn stopped() -> Error {
    Error::internal("the scan has stopped")
}
