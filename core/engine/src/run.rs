//! Takes the steps of a plan in turn.

use std::time::Instant;

use chrono::Utc;
use loadline_model::{Error, ErrorKind, Result, TableName};
use loadline_state::{EventKind, StreamId};

use crate::journal::new_event;
use crate::load::Job;
use crate::prepare::PreparedLoad;
use crate::{Journal, LoadReport, Prepared, RunOptions, RunReport, Status};

/// Runs a plan. A step that fails is in the report; an `Err` means that none began.
pub fn run(plan: &Prepared, journal: &mut Journal<'_>, options: &RunOptions) -> Result<RunReport> {
    let selected = select(plan, options)?;
    let mut report =
        RunReport { status: Status::Success, dry_run: options.dry_run, loads: Vec::new() };
    let mut written: Vec<&TableName> = Vec::new();
    let mut spoiled: Vec<&TableName> = Vec::new();
    let mut has_stopped = false;

    for step in selected {
        let target = &step.load.target;
        let outcome = if has_stopped || spoiled.contains(&target) {
            LoadReport::skipped(&step.load)
        } else {
            let rebuild = options.full_refresh && !written.contains(&target);
            run_load(&plan.pipeline, step, rebuild, journal, options)
        };
        written.push(target);
        if let Some(error) = &outcome.error {
            report.status = Status::Failed;
            spoiled.push(target);
            has_stopped = !options.keep_going || error.kind == ErrorKind::Cancelled;
        }
        options.observer.iter().for_each(|observer| observer.finished(&outcome));
        report.loads.push(outcome);
    }
    Ok(report)
}

fn select<'a>(plan: &'a Prepared, options: &RunOptions) -> Result<Vec<&'a PreparedLoad>> {
    let targets = || plan.loads.iter().map(|step| &step.load.target);
    if let Some(unknown) =
        options.only.iter().find(|wanted| !targets().any(|target| target == *wanted))
    {
        let targets: Vec<_> = targets().map(ToString::to_string).collect();
        return Err(Error::configuration(format!("no step writes `{unknown}`"))
            .hint(format!("the targets are: {}", targets.join(", "))));
    }
    let is_wanted =
        |step: &&PreparedLoad| options.only.is_empty() || options.only.contains(&step.load.target);
    let selected: Vec<_> = plan.loads.iter().filter(is_wanted).collect();
    if options.backfill.is_some()
        && (options.full_refresh || !selected.iter().any(|step| can_backfill(step)))
    {
        return Err(Error::configuration("there is nothing to backfill").hint(
            "--from and --to need an incremental load with a cursor, and no --full-refresh",
        ));
    }
    Ok(selected)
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
