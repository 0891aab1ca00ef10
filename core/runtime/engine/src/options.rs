//! What a caller can ask of a run, and how it watches one.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use loadline_model::{Cancellation, TableName};
use loadline_plan::Load;

use crate::report::{LoadReport, StepReport};

/// How to run a plan.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Work out each load's filter, and write nothing.
    pub dry_run: bool,
    /// Rebuild the targets and their state.
    pub full_refresh: bool,
    /// Run only the steps that write these tables, if there are any.
    pub only: Vec<TableName>,
    /// After a failure, skip only the steps that depend on it.
    pub keep_going: bool,
    /// Load this range in place of what is new, and leave the state alone.
    pub backfill: Option<Backfill>,
    /// The time to write in system columns, in place of now.
    pub processing_time: Option<DateTime<Utc>>,
    /// Stops the run, undoing the load in progress.
    pub cancellation: Cancellation,
    /// Told how the run is going.
    pub observer: Option<Arc<dyn Observer>>,
}

/// A range of the cursor's first column, as text. Either end may be open.
#[derive(Debug, Clone, Default)]
pub struct Backfill {
    /// Included.
    pub from: Option<String>,
    /// Excluded.
    pub to: Option<String>,
}

/// Watches a run.
pub trait Observer: Send + Sync {
    /// A load begins.
    fn started(&self, _load: &Load) {}

    /// It has read this many rows, which are `share` (0 to 1) of all. Called from any thread.
    fn progressed(&self, _rows: u64, _share: f64) {}

    /// It has ended, or was skipped.
    fn finished(&self, _report: &LoadReport) {}

    /// Another kind of step has ended, or was skipped.
    fn finished_step(&self, _report: &StepReport) {}
}
