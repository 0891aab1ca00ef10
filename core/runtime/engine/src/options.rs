//! What a caller can ask of a run, and how it watches one.

use std::num::NonZero;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use loadline_model::{Cancellation, Error, Result, TableName};
use loadline_plan::Load;
use loadline_state::EventKind;

use crate::report::{LoadReport, StepReport};

/// How to run a plan.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Work out each load's filter, and write nothing.
    pub dry_run: bool,
    /// Rebuild the targets and their state.
    pub full_refresh: bool,
    /// Compare each load's target with its source, and write nothing.
    pub verify: bool,
    /// Read each source whole, and mend what a comparison would find.
    pub repair: bool,
    /// Remove what change capture has set up in the sources, and load nothing.
    pub drop_slot: bool,
    /// How many tables of a set are loaded at once, if not as many as suit the machine.
    pub jobs: Option<NonZero<usize>>,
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

impl RunOptions {
    /// Whether the destination is only looked at.
    pub fn writes_nothing(&self) -> bool {
        self.dry_run || self.verify
    }

    /// Whether each load just takes what is new.
    pub(crate) fn is_ordinary(&self) -> bool {
        !(self.writes_nothing() || self.repair || self.full_refresh || self.backfill.is_some())
    }

    /// Whether the run is meant for that table. A change feed takes its other tables along.
    pub(crate) fn names(&self, target: &TableName) -> bool {
        self.only.is_empty() || self.only.contains(target)
    }

    pub(crate) fn event_kind(&self) -> EventKind {
        if self.backfill.is_some() { EventKind::Backfill } else { EventKind::Load }
    }

    /// Fails if two of them contradict each other.
    pub fn check(&self) -> Result<()> {
        let ways = [
            ("--verify", self.verify),
            ("--repair", self.repair),
            ("--drop-slot", self.drop_slot),
            ("--dry-run", self.dry_run && (self.verify || self.drop_slot)),
            ("--full-refresh", self.full_refresh),
            ("--from or --to", self.backfill.is_some()),
        ];
        match ways.iter().filter(|(_, is_set)| *is_set).collect::<Vec<_>>()[..] {
            [(one, _), (other, _), ..] if self.verify || self.repair || self.drop_slot => {
                Err(Error::configuration(format!("{one} cannot go with {other}")))
            }
            _ => Ok(()),
        }
    }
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
