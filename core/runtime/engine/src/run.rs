//! Takes the steps of a plan in turn, and skips those that a failure has spoilt.

mod idle;
mod set;
pub(crate) mod workers;

use loadline_model::{Error, ErrorKind, Result, TableName};

use self::set::{SetStep, take_set};
use self::workers::Workers;
use crate::capture::Capture;
use crate::journal::Journal;
use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::prepare::{Action, Prepared, PreparedStep};
use crate::report::{AnyReport, RunReport};
use crate::step::{Runner, skipped};

/// Runs a plan. A step that fails is in the report; an `Err` means that none began.
pub fn run_plan(
    plan: &Prepared,
    backend: Backend<'_>,
    journal: &mut Journal<'_>,
    workers: Option<&dyn Workers>,
    options: &RunOptions,
) -> Result<RunReport> {
    plan.check_against(journal)?;
    let selected = plan.select(options)?;
    let mut runner = Runner { plan, backend, journal, options, is_following: false };
    if options.drop_slot {
        return drop_slots(&runner, &selected);
    }
    let mut report = RunReport::new(options.dry_run);
    let mut so_far = StepsSoFar::default();

    for steps in selected.chunk_by(|a, b| go_together(a, b)) {
        let is_feed = steps[0].feed().is_some();
        let blocks_all = is_feed && steps.iter().any(|step| so_far.blocks(step, backend));
        let (blocked, free): (Vec<&PreparedStep>, Vec<_>) =
            steps.iter().partition(|step| blocks_all || so_far.blocks(step, backend));
        let due: Vec<_> = free.iter().map(|step| so_far.next_step(step, options)).collect();
        let reports = take_together(&mut runner, &due, workers);
        let failure = reports.iter().find_map(AnyReport::error).filter(|_| is_feed).cloned();
        for (step, step_report) in free.into_iter().zip(reports) {
            let stopped_by = failure.as_ref().filter(|_| step_report.is_skipped());
            so_far.note(step, step_report.error().or(stopped_by), &runner);
            report.push(step_report);
        }
        for step in blocked {
            let step_report = skipped(plan, step);
            so_far.stale.extend(step.target().cloned());
            runner.tell_observer(&step_report);
            report.push(step_report);
        }
    }
    journal.record_idle_runs(|_| true);
    Ok(report.concluded())
}

/// Whether two steps are of one change feed, or else of one set.
fn go_together(one: &PreparedStep, other: &PreparedStep) -> bool {
    match one.feed().or(other.feed()) {
        Some(_) => one.shares_feed_with(other),
        None => one.set.is_some() && one.set == other.set,
    }
}

/// Gives the reports in the order of the steps, and tells the observer of each.
fn take_together(
    runner: &mut Runner<'_, '_>,
    due: &[SetStep<'_>],
    workers: Option<&dyn Workers>,
) -> Vec<AnyReport> {
    let Some(first) = due.first() else { return Vec::new() };
    let reports = match (first.step.feed(), first.step.set) {
        (Some(_), _) => {
            let (steps, rebuilds): (Vec<_>, Vec<_>) =
                due.iter().map(|it| (it.step, it.rebuilds)).unzip();
            Capture::new(&steps).take(runner, &rebuilds)
        }
        (None, Some(set)) => return take_set(runner, &runner.plan.sets[set], due, workers),
        (None, None) => vec![runner.take_step(first.step, first.rebuilds, None)],
    };
    reports.iter().for_each(|report| runner.tell_observer(report));
    reports
}

fn drop_slots(runner: &Runner<'_, '_>, steps: &[&PreparedStep]) -> Result<RunReport> {
    // A set whose last table has gone cannot be listed, and still has its slot.
    let captures = |step: &PreparedStep| match (&step.action, step.set) {
        (Action::Unlisted, Some(set)) => runner.plan.sets[set].set.source.settings.cdc,
        _ => step.feed().is_some(),
    };
    let mut report = RunReport::new(false);
    for steps in steps.chunk_by(|a, b| go_together(a, b)).filter(|it| captures(it[0])) {
        let removed = Capture::new(steps).remove(runner);
        runner.tell_observer(&removed);
        report.push(removed);
    }
    if report.steps.is_empty() {
        return Err(Error::configuration("no load captures changes, so there is no slot to drop")
            .hint("give --drop-slot to the command or the pipeline that made the slot"));
    }
    Ok(report.concluded())
}

/// What the steps so far mean for those to come.
#[derive(Default)]
struct StepsSoFar {
    written: Vec<TableName>,
    /// These tables are not what the plan meant them to be, since a step failed or was skipped.
    stale: Vec<TableName>,
    has_exported: bool,
    has_stopped: bool,
    /// A table's failure stops no other table of any set, but it does stop the other steps.
    has_failed_table: bool,
}

impl StepsSoFar {
    fn blocks(&self, step: &PreparedStep, backend: Backend<'_>) -> bool {
        self.has_stopped
            || (self.has_failed_table && step.set.is_none())
            || step.target().is_some_and(|target| self.stale.contains(target))
            || step.may_read(&Vec::from_iter(&self.stale), backend.workbench)
    }

    fn next_step<'a>(&self, step: &'a PreparedStep, options: &RunOptions) -> SetStep<'a> {
        let is_first = step.target().is_some_and(|target| !self.written.contains(target));
        let is_named = step.target().is_some_and(|target| options.names(target));
        let rebuilds = options.full_refresh && is_first && is_named;
        SetStep { step, rebuilds, is_disturbed: self.has_exported || !is_first }
    }

    fn note(&mut self, step: &PreparedStep, error: Option<&Error>, runner: &Runner<'_, '_>) {
        self.written.extend(step.target().cloned());
        self.has_exported |= matches!(step.action, Action::Export(_));
        let Some(error) = error else { return };
        self.has_stopped |= error.kind == ErrorKind::Cancelled;
        // A comparison changes nothing that a later one reads.
        if runner.options.verify {
            return;
        }
        self.stale.extend(runner.streams_of(step).into_iter().map(|stream| stream.target));
        self.stale.extend(step.target().cloned());
        if !runner.options.keep_going {
            self.has_failed_table = true;
            self.has_stopped |= step.set.is_none();
        }
    }
}
