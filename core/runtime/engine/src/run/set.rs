//! Takes the loads of one set: none for a table that is idle, and the others side by side.

use std::num::NonZero;
use std::thread;

use super::idle;
use super::workers::{self, Workers};
use crate::prepare::PreparedStep;
use crate::report::AnyReport;
use crate::step::Runner;
use crate::tables::set::PreparedSet;

/// More connections than this are not opened on a source unasked.
const MAX_DEFAULT_JOBS: usize = 4;

/// One of a set's steps.
pub(crate) struct SetStep<'a> {
    pub(crate) step: &'a PreparedStep,
    pub(crate) rebuilds: bool,
    /// Whether an earlier step may have changed its table or its target since they were listed.
    pub(crate) is_disturbed: bool,
}

/// Gives the reports in the order of the steps, and tells the observer of each as it ends.
pub(crate) fn take_set(
    runner: &mut Runner<'_, '_>,
    set: &PreparedSet,
    steps: &[SetStep<'_>],
    workers: Option<&dyn Workers>,
) -> Vec<AnyReport> {
    let (pipeline, destination, options) =
        (runner.plan.pipeline.as_str(), runner.backend.destination, runner.options);
    let mut gone = set.warn_of_gone(pipeline, runner.journal.receipts(), destination);
    let mut reports: Vec<Option<AnyReport>> = steps.iter().map(|_| None).collect();
    let mut finish =
        |runner: &Runner<'_, '_>, reports: &mut [_], at: usize, mut report: AnyReport| {
            gone.drain(..).for_each(|warning| report.warn(warning));
            runner.tell_observer(&report);
            reports[at] = Some(report);
        };

    let candidates: Vec<_> = (steps.iter())
        .map(|it| it.step.load().filter(|_| options.is_ordinary() && !it.is_disturbed))
        .collect();
    let is_idle = idle::find(pipeline, &candidates, runner.journal, destination);
    let (jobs, mut together) = (jobs(runner, set), Vec::new());
    for (at, it) in steps.iter().enumerate() {
        let schema = it.step.target().map(|it| it.schema());
        let receipts = runner.journal.receipts().iter();
        // Two transactions that both make a schema would conflict.
        let has_schema =
            receipts.map(|it| it.stream().target.schema()).any(|it| Some(it) == schema);
        if is_idle[at] {
            let report = runner.pass_idle(it.step);
            finish(runner, &mut reports, at, report);
        } else if has_schema && jobs > 1 {
            together.push((at, it.step, it.rebuilds));
        } else {
            let report = runner.take_step(it.step, it.rebuilds, None);
            finish(runner, &mut reports, at, report);
        }
    }
    if let Some(workers) = workers.filter(|_| together.len() > 1) {
        workers::take_steps(runner, &together, workers, jobs, |runner, at, report| {
            finish(runner, &mut reports, at, report);
        });
    }
    for (at, step, rebuilds) in together {
        if reports[at].is_none() {
            let report = runner.take_step(step, rebuilds, None);
            finish(runner, &mut reports, at, report);
        }
    }
    reports.into_iter().flatten().collect()
}

fn jobs(runner: &Runner<'_, '_>, set: &PreparedSet) -> usize {
    match runner.options.jobs {
        Some(asked) => asked.get(),
        None if set.set.is_from_flag => 1,
        None => thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DEFAULT_JOBS),
    }
}
