//! Takes the steps of a plan in turn.

use std::time::Instant;

use chrono::Utc;
use loadline_model::{ErrorKind, Result, TableName};

use crate::export::export;
use crate::journal::{Journal, new_event, random_id, stream_of};
use crate::load::job::Job;
use crate::load::load_source;
use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::ports::write::Written;
use crate::prepare::{Action, Prepared, PreparedLoad, PreparedStep};
use crate::report::{AnyReport, LoadReport, RunReport, Status, StepReport};
use crate::source::backlog::Backlog;
use crate::transform::transform;

/// Runs a plan. A step that fails is in the report; an `Err` means that none began.
pub fn run_plan(
    plan: &Prepared,
    backend: Backend<'_>,
    journal: &mut Journal<'_>,
    options: &RunOptions,
) -> Result<RunReport> {
    let mut runner = Runner { plan, backend, journal, options };
    let mut report = RunReport::new(options.dry_run);
    let mut written: Vec<&TableName> = Vec::new();
    // These tables are not what the plan meant them to be, since a step failed or was skipped.
    let mut stale: Vec<&TableName> = Vec::new();
    let mut has_stopped = false;

    for step in plan.select(options)? {
        let is_blocked = has_stopped
            || step.target().is_some_and(|target| stale.contains(&target))
            || step.may_read(&stale, backend.workbench);
        let rebuilds =
            options.full_refresh && step.target().is_some_and(|target| !written.contains(&target));
        let step_report =
            if is_blocked { skipped(step) } else { runner.take_step(step, rebuilds, None) };
        written.extend(step.target());
        if is_blocked || step_report.error().is_some() {
            stale.extend(step.target());
        }
        if let Some(error) = step_report.error() {
            report.status = Status::Failed;
            has_stopped = !options.keep_going || error.kind == ErrorKind::Cancelled;
        }
        runner.tell_observer(&step_report);
        report.push(step_report);
    }
    Ok(report)
}

/// Takes single steps.
pub(crate) struct Runner<'a, 'b> {
    pub(crate) plan: &'a Prepared,
    pub(crate) backend: Backend<'a>,
    pub(crate) journal: &'a mut Journal<'b>,
    pub(crate) options: &'a RunOptions,
}

impl Runner<'_, '_> {
    pub(crate) fn take_step(
        &mut self,
        step: &PreparedStep,
        rebuilds: bool,
        backlog: Option<&mut Backlog>,
    ) -> AnyReport {
        let clock = Instant::now();
        let mut report = skipped(step);
        let outcome = self.perform(step, rebuilds, backlog, &mut report);
        let failure = outcome.err().map(|error| match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.at(step.place()),
        });
        report.conclude(failure, clock.elapsed().as_millis() as u64);
        report
    }

    fn perform(
        &mut self,
        step: &PreparedStep,
        rebuilds: bool,
        backlog: Option<&mut Backlog>,
        report: &mut AnyReport,
    ) -> Result<()> {
        let Self { backend, options, .. } = *self;
        if !options.dry_run {
            step.inputs.bring_bounded(backend.workbench, options)?;
        }
        let written = match (&step.action, &mut *report) {
            (Action::Load(step), AnyReport::Load(report)) => {
                return self.take_load(step, rebuilds, backlog, report);
            }
            (Action::Load(_), _) => return Ok(()),
            _ if options.dry_run => return Ok(()),
            (Action::Transform(step), _) => {
                transform(step, rebuilds, backend, self.journal, options)?
            }
            (Action::Export(step), _) => export(step, backend.workbench, options)?,
            (Action::Register(table), _) => {
                let mut written = Written::default();
                if backend.destination.register(table)? {
                    let name = &table.schema.name;
                    written.warnings.push(format!("the definition of `{name}` has changed"));
                }
                written
            }
        };
        if let AnyReport::Other(report) = report {
            report.status = Status::Success;
            report.counts = written.counts;
            report.warnings = written.warnings;
        }
        Ok(())
    }

    fn take_load(
        &mut self,
        step: &PreparedLoad,
        rebuilds: bool,
        backlog: Option<&mut Backlog>,
        report: &mut LoadReport,
    ) -> Result<()> {
        let Self { backend, options, .. } = *self;
        let load = &step.load;
        report.warn(step.warnings.clone());
        if options.backfill.is_some() && !step.can_backfill() {
            report.warn([format!(
                "`{}` is not loaded by a cursor, so it has no range to backfill",
                load.target
            )]);
            return Ok(());
        }
        if load.is_incremental() && !options.dry_run && backend.destination.location().is_none() {
            report.warn(["the database is in memory, so every run is a first run".to_owned()]);
        }
        if let Some(observer) = &options.observer {
            observer.started(load);
        }

        let stream = stream_of(&self.plan.pipeline, load);
        let planned_streams = &self.plan.streams();
        let started_at = Utc::now();
        let job = Job { step, stream: &stream, planned_streams, backend, options, rebuilds };
        let kind = job.kind();
        let outcome = load_source(job, backlog, self.journal, report);
        match &outcome {
            _ if options.dry_run => {}
            Ok(()) => report.status = Status::Success,
            Err(error) => {
                let mut event = new_event(&random_id(), &stream, kind, started_at);
                event.error = Some(error.to_string());
                self.journal.record_failure(&event);
            }
        }
        outcome
    }

    pub(crate) fn tell_observer(&self, report: &AnyReport) {
        let Some(observer) = &self.options.observer else { return };
        match report {
            AnyReport::Load(report) => observer.finished(report),
            AnyReport::Other(report) => observer.finished_step(report),
        }
    }
}

/// The report of a step that has done nothing.
fn skipped(step: &PreparedStep) -> AnyReport {
    let (kind, target) = match &step.action {
        Action::Load(step) => return AnyReport::Load(Box::new(LoadReport::skipped(&step.load))),
        Action::Transform(transform) => ("transform", transform.target.to_string()),
        Action::Export(step) => ("export", step.export.to.to_string()),
        Action::Register(table) => ("register", table.schema.name.clone()),
    };
    AnyReport::Other(StepReport::skipped(kind, target))
}
