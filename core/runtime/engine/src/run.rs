//! Takes the steps of a plan in turn, and skips those that a failure has spoilt.

mod idle;
mod set;
pub(crate) mod workers;

use loadline_model::{Error, ErrorKind, Result, TableName};

use self::set::{SetStep, take_set};
use self::workers::Workers;
use crate::journal::Journal;
use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::prepare::{Action, Prepared, PreparedStep};
use crate::report::{RunReport, Status};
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
    let mut runner = Runner { plan, backend, journal, options, is_following: false };
    let mut report = RunReport::new(options.dry_run);
    let mut so_far = StepsSoFar::default();

    for steps in plan.select(options)?.chunk_by(|a, b| a.set.is_some() && a.set == b.set) {
        let (blocked, free): (Vec<&PreparedStep>, Vec<_>) =
            steps.iter().partition(|step| so_far.blocks(step, backend));
        let due: Vec<_> = free.iter().map(|step| so_far.next_step(step, options)).collect();
        let reports = match steps[0].set {
            Some(set) => take_set(&mut runner, &plan.sets[set], &due, workers),
            None => Vec::from_iter(due.first().map(|it| {
                let report = runner.take_step(it.step, it.rebuilds, None);
                runner.tell_observer(&report);
                report
            })),
        };
        for (step, step_report) in free.into_iter().zip(reports) {
            so_far.note(step, step_report.error(), &runner);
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
    if report.errors().next().is_some() {
        report.status = Status::Failed;
    }
    Ok(report)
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
        let rebuilds = options.full_refresh && is_first;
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
