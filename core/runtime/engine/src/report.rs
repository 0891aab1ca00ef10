//! What a run did. These serialise as the JSON that `--json` prints.

use loadline_model::{Error, same_name};
use loadline_plan::{Load, SyncMode};
use loadline_state::{Counts, Watermark};
use serde::{Serialize, Serializer};

use crate::verification::Verification;

/// How a run or a step ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Status {
    Success,
    Skipped,
    Failed,
}

/// What a run did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RunReport {
    /// Failed if any step did.
    pub status: Status,
    /// Whether nothing was to be written.
    pub dry_run: bool,
    /// One for each load, in order.
    pub loads: Vec<LoadReport>,
    /// One for each other step, in order.
    pub steps: Vec<StepReport>,
}

/// What a step that is no load did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StepReport {
    pub status: Status,
    /// `transform`, `export`, `register`, `drop` for --drop-slot, or `tables` for a set that could not be listed.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The table or file, or the connector of a sink.
    pub target: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub duration_ms: u64,
    pub warnings: Vec<String>,
    #[serde(serialize_with = "as_text", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// The report of any step.
pub(crate) enum AnyReport {
    Load(Box<LoadReport>),
    Other(StepReport),
}

impl AnyReport {
    /// Notes how the step ended, and how long it took.
    pub(crate) fn conclude(&mut self, failure: Option<Error>, duration_ms: u64) {
        let (status, error, duration) = match self {
            Self::Load(report) => (&mut report.status, &mut report.error, &mut report.duration_ms),
            Self::Other(report) => (&mut report.status, &mut report.error, &mut report.duration_ms),
        };
        if failure.is_some() {
            *status = Status::Failed;
        }
        *error = failure;
        *duration = duration_ms;
    }

    pub(crate) fn error(&self) -> Option<&Error> {
        match self {
            Self::Load(report) => report.error.as_ref(),
            Self::Other(report) => report.error.as_ref(),
        }
    }

    pub(crate) fn is_skipped(&self) -> bool {
        matches!(self, Self::Load(report) if report.status == Status::Skipped)
    }

    pub(crate) fn has_changes(&self) -> bool {
        matches!(self, Self::Load(report) if report.counts.has_changes())
    }

    pub(crate) fn warn(&mut self, warning: String) {
        match self {
            Self::Load(report) => report.warnings.push(warning),
            Self::Other(report) => report.warnings.push(warning),
        }
    }
}

impl StepReport {
    pub(crate) fn skipped(kind: &'static str, target: String) -> Self {
        Self {
            status: Status::Skipped,
            kind,
            target,
            counts: Counts::default(),
            duration_ms: 0,
            warnings: Vec::new(),
            error: None,
        }
    }
}

impl RunReport {
    pub(crate) fn new(dry_run: bool) -> Self {
        Self { status: Status::Success, dry_run, loads: Vec::new(), steps: Vec::new() }
    }

    /// It has failed if any step has.
    pub(crate) fn concluded(mut self) -> Self {
        if self.errors().next().is_some() {
            self.status = Status::Failed;
        }
        self
    }

    pub(crate) fn push(&mut self, report: AnyReport) {
        match report {
            AnyReport::Load(load) => self.loads.push(*load),
            AnyReport::Other(step) => self.steps.push(step),
        }
    }

    /// Keeps one report for each step: its latest, with the counts of all its rounds if it is a load.
    pub(crate) fn accumulate(&mut self, mut report: AnyReport) {
        match &mut report {
            AnyReport::Load(latest) => {
                let same = self
                    .loads
                    .iter_mut()
                    .find(|it| it.source_name == latest.source_name && it.target == latest.target);
                if let Some(total) = same {
                    latest.counts += total.counts;
                    latest.duration_ms += total.duration_ms;
                    latest.previous_watermark = total.previous_watermark.take();
                    total.clone_from(latest);
                    return;
                }
            }
            AnyReport::Other(latest) => {
                self.steps.retain(|it| it.kind != latest.kind || it.target != latest.target)
            }
        }
        self.push(report);
    }

    /// The errors of the steps that failed.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        let of_loads = self.loads.iter().filter_map(|load| load.error.as_ref());
        of_loads.chain(self.steps.iter().filter_map(|step| step.error.as_ref()))
    }
}

/// What one load did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct LoadReport {
    pub status: Status,
    pub source_name: String,
    pub target: String,
    pub sync_mode: SyncMode,
    pub mode: String,
    /// Whether it carries on from the last run.
    pub incremental: bool,
    /// The rows asked for, for people to read. `None` for all of them.
    pub filter: Option<String>,
    pub previous_watermark: Option<String>,
    pub new_watermark: Option<String>,
    pub watermarks: Vec<WatermarkChange>,
    /// Only for a table of a set.
    #[serde(flatten)]
    pub choice: Option<TableChoice>,
    /// What a comparison with the source found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,
    #[serde(flatten)]
    pub counts: Counts,
    pub duration_ms: u64,
    pub warnings: Vec<String>,
    #[serde(serialize_with = "as_text", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// How a table of a set is loaded.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct TableChoice {
    /// Its name in the source.
    pub table: String,
    pub key: Vec<String>,
    pub cursor: Vec<String>,
    /// Why it has its mode.
    pub reason: String,
}

/// How far one cursor column had got, and has now.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct WatermarkChange {
    pub column: String,
    pub previous: Option<String>,
    pub new: Option<String>,
}

impl LoadReport {
    /// The report of a load that has done nothing.
    pub(crate) fn skipped(load: &Load) -> Self {
        Self {
            status: Status::Skipped,
            source_name: load.source.name.clone(),
            target: load.target.to_string(),
            sync_mode: load.source.settings.sync_mode,
            mode: load.mode.to_string(),
            incremental: load.is_incremental(),
            filter: None,
            previous_watermark: None,
            new_watermark: None,
            watermarks: Vec::new(),
            choice: load.listed.as_ref().map(|listed| TableChoice {
                table: listed.name.clone(),
                key: load.mode.key().to_vec(),
                cursor: load.source.settings.cursor.clone(),
                reason: listed.reason.clone(),
            }),
            verify: None,
            counts: Counts::default(),
            duration_ms: 0,
            warnings: Vec::new(),
            error: None,
        }
    }

    pub(crate) fn set_watermarks(&mut self, previous: &[Watermark], new: &[Watermark]) {
        let text = |watermark: &Watermark| watermark.value.as_ref().map(ToString::to_string);
        let change = |new: &Watermark| {
            let column = new.column.name.clone();
            let previous = previous.iter().find(|old| same_name(&old.column.name, &column));
            WatermarkChange { column, previous: previous.and_then(text), new: text(new) }
        };
        self.watermarks = new.iter().map(change).collect();
        self.previous_watermark = Watermark::describe(previous);
        self.new_watermark = Watermark::describe(new);
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

fn as_text<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}
