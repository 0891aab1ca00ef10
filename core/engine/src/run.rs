//! Takes the steps of a plan in turn.

use std::time::Instant;

use chrono::Utc;
use loadline_model::{Error, ErrorKind, Result, TableName};
use loadline_state::{EventKind, StreamId};

use crate::journal::new_event;
use crate::load::Job;
use crate::prepare::{PreparedLoad, PreparedStep};
use crate::{
    Journal, LoadReport, Prepared, RunOptions, RunReport, Status, StepReport, export, transform,
};

/// Runs a plan. A step that fails is in the report; an `Err` means that none began.
pub fn run(plan: &Prepared, journal: &mut Journal<'_>, options: &RunOptions) -> Result<RunReport> {
    let mut report = RunReport {
        status: Status::Success,
        dry_run: options.dry_run,
        loads: Vec::new(),
        steps: Vec::new(),
    };
    let mut written: Vec<&TableName> = Vec::new();
    let mut spoiled: Vec<&TableName> = Vec::new();
    let mut has_stopped = false;

    for step in select(plan, options)? {
        let is_blocked = has_stopped || depends_on(step, &spoiled, journal);
        let rebuild =
            options.full_refresh && step.target().is_some_and(|target| !written.contains(&target));
        let error = if let PreparedStep::Load(load) = step {
            let outcome = if is_blocked {
                LoadReport::skipped(&load.load)
            } else {
                run_load(&plan.pipeline, load, rebuild, journal, options)
            };
            options.observer.iter().for_each(|observer| observer.finished(&outcome));
            report.loads.push_mut(outcome).error.as_ref()
        } else {
            let outcome = run_other(step, is_blocked || options.dry_run, rebuild, journal, options);
            options.observer.iter().for_each(|observer| observer.finished_step(&outcome));
            report.steps.push_mut(outcome).error.as_ref()
        };
        written.extend(step.target());
        spoiled.extend(step.target().filter(|_| is_blocked || error.is_some()));
        if let Some(error) = error {
            report.status = Status::Failed;
            has_stopped = !options.keep_going || error.kind == ErrorKind::Cancelled;
        }
    }
    Ok(report)
}

impl PreparedStep {
    fn target(&self) -> Option<&TableName> {
        match self {
            Self::Load(step) => Some(&step.load.target),
            Self::Transform(transform) => Some(&transform.target),
            Self::Export(_) => None,
        }
    }

    fn query(&self) -> Option<&str> {
        match self {
            Self::Load(_) => None,
            Self::Transform(transform) => Some(&transform.query),
            Self::Export(step) => Some(&step.export.query),
        }
    }
}

/// Whether a step writes or may read one of these tables.
fn depends_on(step: &PreparedStep, tables: &[&TableName], journal: &Journal<'_>) -> bool {
    let may_read = |query| match journal.destination().analyse(query) {
        Ok(analysis) => {
            analysis.is_opaque || analysis.tables.iter().any(|table| tables.contains(&table))
        }
        Err(_) => true,
    };
    !tables.is_empty()
        && (step.target().is_some_and(|target| tables.contains(&target))
            || step.query().is_some_and(may_read))
}

fn select<'a>(plan: &'a Prepared, options: &RunOptions) -> Result<Vec<&'a PreparedStep>> {
    let targets = || plan.steps.iter().filter_map(PreparedStep::target);
    if let Some(unknown) =
        options.only.iter().find(|wanted| !targets().any(|target| target == *wanted))
    {
        let targets: Vec<_> = targets().map(ToString::to_string).collect();
        return Err(Error::configuration(format!("no step writes `{unknown}`"))
            .hint(format!("the targets are: {}", targets.join(", "))));
    }
    let is_wanted = |step: &&PreparedStep| {
        options.only.is_empty() || step.target().is_some_and(|target| options.only.contains(target))
    };
    let selected: Vec<_> = plan.steps.iter().filter(is_wanted).collect();
    let has_range =
        selected.iter().any(|step| matches!(step, PreparedStep::Load(load) if can_backfill(load)));
    if options.backfill.is_some() && (options.full_refresh || !has_range) {
        return Err(Error::configuration("there is nothing to backfill").hint(
            "--from and --to need an incremental load with a cursor, and no --full-refresh",
        ));
    }
    Ok(selected)
}

fn run_other(
    step: &PreparedStep,
    is_skipped: bool,
    rebuild: bool,
    journal: &Journal<'_>,
    options: &RunOptions,
) -> StepReport {
    let (clock, destination) = (Instant::now(), journal.destination());
    let (mut report, place, outcome) = match step {
        PreparedStep::Transform(step) => {
            let outcome =
                (!is_skipped).then(|| transform::run(step, rebuild, destination, options));
            (StepReport::skipped("transform", step.target.to_string()), &step.place, outcome)
        }
        PreparedStep::Export(step) => {
            let outcome = (!is_skipped).then(|| export::run(step, destination, options));
            (StepReport::skipped("export", step.export.to.to_string()), &step.export.place, outcome)
        }
        PreparedStep::Load(_) => unreachable!("loads have reports of their own"),
    };
    match outcome {
        Some(Ok(written)) => {
            (report.status, report.counts, report.warnings) =
                (Status::Success, written.counts, written.warnings)
        }
        Some(Err(error)) => {
            (report.status, report.error) = (Status::Failed, Some(error.at(place.clone())))
        }
        None => {}
    }
    report.duration_ms = clock.elapsed().as_millis() as u64;
    report
}

fn can_backfill(step: &PreparedLoad) -> bool {
    step.load.is_incremental() && !step.load.source.settings.cursor.is_empty()
}

fn run_load(
    pipeline: &str,
    step: &PreparedLoad,
    rebuild: bool,
    journal: &mut Journal<'_>,
    options: &RunOptions,
) -> LoadReport {
    let load = &step.load;
    let mut report = LoadReport::skipped(load);
    report.warn(step.warnings.clone());
    if options.backfill.is_some() && !can_backfill(step) {
        report.warn([format!(
            "`{}` is not loaded by a cursor, so it has no range to backfill",
            load.target
        )]);
        return report;
    }
    if load.is_incremental() && !options.dry_run && !journal.destination().is_durable() {
        report.warn(["the database is in memory, so every run is a first run".to_owned()]);
    }
    options.observer.iter().for_each(|observer| observer.started(load));

    let (clock, started_at) = (Instant::now(), Utc::now());
    let kind = if options.backfill.is_some() { EventKind::Backfill } else { EventKind::Load };
    let stream = StreamId {
        pipeline: pipeline.to_owned(),
        source: load.source.name.clone(),
        target: load.target.clone(),
    };
    let job = Job { load, source: &step.source, stream: &stream, kind, options };
    match job.run(rebuild, journal, &mut report) {
        Ok(()) if options.dry_run => {}
        Ok(()) => report.status = Status::Success,
        Err(error) => {
            let error = match error.kind {
                ErrorKind::Cancelled => error,
                _ => error.at(load.source.origin.statement()),
            };
            if !options.dry_run {
                let mut event = new_event(stream, kind, started_at);
                event.error = Some(error.to_string());
                journal.record(&event);
            }
            (report.status, report.error) = (Status::Failed, Some(error));
        }
    }
    report.duration_ms = clock.elapsed().as_millis() as u64;
    report
}
