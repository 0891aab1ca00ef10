//! Takes one step of any kind, and records how it ended.

use std::time::Instant;

use chrono::{DateTime, Utc};
use loadline_model::{Error, ErrorKind, Result};
use loadline_state::{EventKind, Receipt, StreamId};

use crate::export::export;
use crate::journal::{Entry, Journal, new_event, random_id, stream_of};
use crate::load::job::Job;
use crate::load::load_source;
use crate::load::verify::verify;
use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::ports::write::Written;
use crate::prepare::{Action, Prepared, PreparedLoad, PreparedStep};
use crate::report::{AnyReport, LoadReport, Status, StepReport};
use crate::source::backlog::Backlog;
use crate::tables::drift;
use crate::transform::transform;
use crate::verification::Verification;

/// Takes single steps.
pub(crate) struct Runner<'a, 'b> {
    pub(crate) plan: &'a Prepared,
    pub(crate) backend: Backend<'a>,
    pub(crate) journal: &'a mut Journal<'b>,
    pub(crate) options: &'a RunOptions,
    /// An interrupt is how following ends, so it is then no failure.
    pub(crate) is_following: bool,
}

impl Runner<'_, '_> {
    pub(crate) fn take_step(
        &mut self,
        step: &PreparedStep,
        rebuilds: bool,
        backlog: Option<&mut Backlog>,
    ) -> AnyReport {
        let (clock, started_at) = (Instant::now(), Utc::now());
        let mut report = skipped(self.plan, step);
        if step.set.is_some() && self.options.cancellation.is_cancelled() {
            report.conclude(Some(Error::cancelled()), 0);
            return report;
        }
        let outcome = self.perform(step, rebuilds, backlog, &mut report);
        if let Err(error) = &outcome {
            self.record_failure(step, error, started_at);
        }
        let failure = outcome.err().map(|error| step.blame(error));
        report.conclude(failure, clock.elapsed().as_millis() as u64);
        report
    }

    /// Reports a load that is known to have nothing to do, without taking it.
    pub(crate) fn pass_idle(&mut self, step: &PreparedStep) -> AnyReport {
        let mut report = skipped(self.plan, step);
        if let (Action::Load(step), AnyReport::Load(report)) = (&step.action, &mut report) {
            let stream = stream_of(&self.plan.pipeline, &step.load);
            let watermarks = self.journal.latest(&stream).map_or(&[][..], Receipt::watermarks);
            report.status = Status::Success;
            report.set_watermarks(watermarks, watermarks);
            report.warn(step.warnings.clone());
            self.record_idle(&stream, Utc::now());
        }
        report
    }

    /// A load's own stream, or those that an unlisted set has had.
    pub(crate) fn streams_of(&self, step: &PreparedStep) -> Vec<StreamId> {
        let pipeline = &self.plan.pipeline;
        match (step.load(), step.set) {
            (Some(load), _) => vec![stream_of(pipeline, load)],
            (None, Some(set)) => {
                let loaded = self.plan.sets[set].loaded(pipeline, self.journal.receipts());
                loaded.map(|(receipt, _)| receipt.stream().clone()).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    pub(crate) fn record_failure(
        &self,
        step: &PreparedStep,
        error: &Error,
        started_at: DateTime<Utc>,
    ) {
        if self.is_following && error.kind == ErrorKind::Cancelled {
            return;
        }
        for stream in self.streams_of(step).iter().filter(|_| !self.options.writes_nothing()) {
            let mut event = new_event(&random_id(), stream, self.options.event_kind(), started_at);
            event.error = Some(error.to_string());
            self.journal.enter(Entry::Failure(event));
        }
    }

    pub(crate) fn record_idle(&self, stream: &StreamId, started_at: DateTime<Utc>) {
        let event = new_event(&random_id(), stream, EventKind::Load, started_at);
        self.journal.enter(Entry::Idle(event));
    }

    fn perform(
        &mut self,
        step: &PreparedStep,
        rebuilds: bool,
        backlog: Option<&mut Backlog>,
        report: &mut AnyReport,
    ) -> Result<()> {
        let Self { backend, options, .. } = *self;
        if !options.dry_run && (!options.verify || step.load().is_some()) {
            step.inputs.bring_bounded(backend.workbench, options)?;
        }
        let written = match (&step.action, &mut *report) {
            (Action::Load(step), AnyReport::Load(report)) => {
                return self.take_load(step, rebuilds, backlog, report);
            }
            (Action::Load(_), _) => return Ok(()),
            (Action::Refuse(_, error), _) => return Err(error.clone()),
            (Action::Unlisted, _) => {
                let failure = step.set.and_then(|set| self.plan.sets[set].failure.clone());
                return failure.map_or(Ok(()), Err);
            }
            _ if options.writes_nothing() => return Ok(()),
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
            report.warnings = written.into_warnings();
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
        if load.is_incremental()
            && !options.writes_nothing()
            && backend.destination.location().is_none()
        {
            report.warn(["the database is in memory, so every run is a first run".to_owned()]);
        }
        if let Some(observer) = &options.observer {
            observer.started(load);
        }

        let stream = stream_of(&self.plan.pipeline, load);
        drift::refuse(load, self.journal.latest(&stream), rebuilds)?;
        let planned_streams = &self.plan.streams;
        let job = Job { step, stream: &stream, planned_streams, backend, options, rebuilds };
        if options.verify {
            report.status = Status::Success;
            return require_clean(report.verify.insert(verify(&job, self.journal)?), &stream);
        }
        let sequence = |journal: &Journal<'_>| journal.latest(&stream).map(|it| it.sequence);
        let (before, started_at) = (sequence(self.journal), Utc::now());
        load_source(job, backlog, self.journal, report)?;
        if !options.dry_run {
            report.status = Status::Success;
            if sequence(self.journal) == before && options.backfill.is_none() {
                self.record_idle(&stream, started_at);
            }
        }
        Ok(())
    }

    pub(crate) fn tell_observer(&self, report: &AnyReport) {
        let Some(observer) = &self.options.observer else { return };
        match report {
            AnyReport::Load(report) => observer.finished(report),
            AnyReport::Other(report) => observer.finished_step(report),
        }
    }
}

pub(crate) fn require_clean(found: &Verification, stream: &StreamId) -> Result<()> {
    if found.is_clean() {
        return Ok(());
    }
    let Verification { missing, different, extra, .. } = found;
    Err(Error::data(format!(
        "`{}` is not as its source is: {missing} missing, {different} different, {extra} extra",
        stream.target
    ))
    .hint("run it again with --repair in place of --verify"))
}

/// The report of a step that has done nothing.
pub(crate) fn skipped(plan: &Prepared, step: &PreparedStep) -> AnyReport {
    let (kind, target) = match &step.action {
        Action::Load(step) => return AnyReport::Load(Box::new(LoadReport::skipped(&step.load))),
        Action::Refuse(load, _) => return AnyReport::Load(Box::new(LoadReport::skipped(load))),
        Action::Unlisted => {
            let name = step.set.map(|set| plan.sets[set].set.source.name.clone());
            ("tables", name.unwrap_or_default())
        }
        Action::Transform(transform) => ("transform", transform.target.to_string()),
        Action::Export(step) => ("export", step.export.to.to_string()),
        Action::Register(table) => ("register", table.schema.name.clone()),
    };
    AnyReport::Other(StepReport::skipped(kind, target))
}
