//! Takes the steps of a plan in turn.

use std::time::Instant;

use chrono::Utc;
use loadline_model::{Error, ErrorKind, Result, TableName};
use loadline_plan::Load;
use loadline_state::{EventKind, StreamId};

use crate::backlog::Backlog;
use crate::journal::new_event;
use crate::load::Job;
use crate::prepare::{Action, PreparedLoad, PreparedStep};
use crate::{
    Journal, LoadReport, Prepared, RunOptions, RunReport, Status, StepReport, Written, export,
    transform,
};

/// Runs a plan. A step that fails is in the report; an `Err` means that none began.
pub fn run(plan: &Prepared, journal: &mut Journal<'_>, options: &RunOptions) -> Result<RunReport> {
    let mut runner = Runner { pipeline: &plan.pipeline, journal, options };
    let mut report = RunReport::new(options.dry_run);
    let (mut written, mut spoiled): (Vec<&TableName>, Vec<&TableName>) = Default::default();
    let mut has_stopped = false;

    for step in plan.select(options)? {
        let is_blocked = has_stopped
            || step.target().is_some_and(|target| spoiled.contains(&target))
            || step.may_read(&spoiled, runner.journal.destination());
        let rebuild =
            options.full_refresh && step.target().is_some_and(|target| !written.contains(&target));
        let finished =
            if is_blocked { Finished::skipped(step) } else { runner.run(step, rebuild, None) };
        written.extend(step.target());
        spoiled.extend(step.target().filter(|_| is_blocked || finished.error().is_some()));
        if let Some(error) = finished.error() {
            report.status = Status::Failed;
            has_stopped = !options.keep_going || error.kind == ErrorKind::Cancelled;
        }
        finished.tell(options);
        report.push(finished);
    }
    Ok(report)
}

/// The stream that a load of a pipeline belongs to.
pub(crate) fn stream_of(pipeline: &str, load: &Load) -> StreamId {
    StreamId {
        pipeline: pipeline.to_owned(),
        source: load.id.clone().unwrap_or_else(|| load.source.name.clone()),
        target: load.target.clone(),
    }
}

/// Runs single steps.
pub(crate) struct Runner<'a, 'b> {
    pub(crate) pipeline: &'a str,
    pub(crate) journal: &'a mut Journal<'b>,
    pub(crate) options: &'a RunOptions,
}

/// The report of any step.
pub(crate) enum Finished {
    Load(Box<LoadReport>),
    Other(StepReport),
}

impl Runner<'_, '_> {
    pub(crate) fn run(
        &mut self,
        step: &PreparedStep,
        rebuild: bool,
        backlog: Option<&mut Backlog>,
    ) -> Finished {
        let (clock, destination, options) =
            (Instant::now(), self.journal.destination(), self.options);
        let mut finished = Finished::skipped(step);
        let inputs =
            if options.dry_run { Ok(()) } else { step.inputs.bring_bounded(destination, options) };
        let outcome = inputs.and_then(|()| match (&step.action, &mut finished) {
            (Action::Load(load), Finished::Load(report)) => {
                self.load(load, rebuild, backlog, report).map(|()| None)
            }
            (Action::Transform(transform), _) if !options.dry_run => {
                transform::run(transform, rebuild, destination, options).map(Some)
            }
            (Action::Export(export), _) if !options.dry_run => {
                export::run(export, destination, options).map(Some)
            }
            (Action::Register(table), _) if !options.dry_run => {
                let warning = destination
                    .register(table)?
                    .then(|| format!("the definition of `{}` has changed", table.schema.name));
                Ok(Some(Written { warnings: warning.into_iter().collect(), ..Written::default() }))
            }
            _ => Ok(None),
        });
        let outcome = outcome.map_err(|error| {
            if error.kind == ErrorKind::Cancelled { error } else { error.at(step.place()) }
        });
        finished.conclude(outcome, clock.elapsed().as_millis() as u64);
        finished
    }

    fn load(
        &mut self,
        step: &PreparedLoad,
        rebuild: bool,
        backlog: Option<&mut Backlog>,
        report: &mut LoadReport,
    ) -> Result<()> {
        let (load, options) = (&step.load, self.options);
        report.warn(step.warnings.clone());
        if options.backfill.is_some() && !step.can_backfill() {
            report.warn([format!(
                "`{}` is not loaded by a cursor, so it has no range to backfill",
                load.target
            )]);
            return Ok(());
        }
        if load.is_incremental() && !options.dry_run && !self.journal.destination().is_durable() {
            report.warn(["the database is in memory, so every run is a first run".to_owned()]);
        }
        options.observer.iter().for_each(|observer| observer.started(load));

        let kind = if options.backfill.is_some() { EventKind::Backfill } else { EventKind::Load };
        let (stream, started_at) = (stream_of(self.pipeline, load), Utc::now());
        let outcome = Job {
            load,
            source: &step.source,
            connector: &step.connector,
            stream: &stream,
            kind,
            options,
        }
        .run(rebuild, backlog, self.journal, report);
        match &outcome {
            _ if options.dry_run => {}
            Ok(()) => report.status = Status::Success,
            Err(error) => {
                let mut event = new_event(stream, kind, started_at);
                event.error = Some(error.to_string());
                self.journal.record(&event);
            }
        }
        outcome
    }
}

impl Finished {
    fn skipped(step: &PreparedStep) -> Self {
        Self::Other(match &step.action {
            Action::Load(step) => return Self::Load(Box::new(LoadReport::skipped(&step.load))),
            Action::Transform(transform) => {
                StepReport::skipped("transform", transform.target.to_string())
            }
            Action::Export(step) => StepReport::skipped("export", step.export.to.to_string()),
            Action::Register(table) => StepReport::skipped("register", table.schema.name.clone()),
        })
    }

    fn conclude(&mut self, outcome: Result<Option<Written>>, duration_ms: u64) {
        let (status, error, duration) = match self {
            Self::Load(report) => (&mut report.status, &mut report.error, &mut report.duration_ms),
            Self::Other(report) => {
                if let Ok(Some(written)) = &outcome {
                    (report.status, report.counts, report.warnings) =
                        (Status::Success, written.counts, written.warnings.clone());
                }
                (&mut report.status, &mut report.error, &mut report.duration_ms)
            }
        };
        (*error, *duration) = (outcome.err(), duration_ms);
        if error.is_some() {
            *status = Status::Failed;
        }
    }

    pub(crate) fn error(&self) -> Option<&Error> {
        match self {
            Self::Load(report) => report.error.as_ref(),
            Self::Other(report) => report.error.as_ref(),
        }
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

    pub(crate) fn tell(&self, options: &RunOptions) {
        match (self, &options.observer) {
            (Self::Load(report), Some(observer)) => observer.finished(report),
            (Self::Other(report), Some(observer)) => observer.finished_step(report),
            (_, None) => {}
        }
    }
}
