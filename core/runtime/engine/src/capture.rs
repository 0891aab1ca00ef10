//! Takes the loads of one change feed: round after round, until it has caught up.

mod naming;
mod tables;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use chrono::Utc;
use loadline_model::changes::{ChangeFeed, Removal};
use loadline_model::destination::Feature;
use loadline_model::{Error, ErrorKind, Result};

use self::tables::Sorted;
use crate::journal::stream_of;
use crate::load::round::Rounds;
use crate::load::round::table::Tally;
use crate::prepare::{Action, PreparedLoad, PreparedStep};
use crate::report::{AnyReport, Status, StepReport};
use crate::retry::with_retries;
use crate::source::restart::with_restarts;
use crate::step::{Runner, require_clean, skipped};

/// While following, a round with no changes lets the source forget only this often, since that is a
/// commit. The second is for a destination that keeps a version of each.
const IDLE_RECORD_INTERVALS: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(60)];
/// While following, a source that shows no sign of a change is still read this often.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const LEAVE_OUT: &str = "no table of this source is loaded until this one is; to leave it out, set \
    it to `false` in `tables`, add `!NAME` to --tables, or remove its LOAD";

/// The loads of one feed. Under `--follow` it lasts from poll to poll.
pub(crate) struct Capture<'a> {
    steps: Vec<&'a PreparedStep>,
    /// The feed and its name, once the destination has been seen.
    opened: Option<(Box<dyn ChangeFeed>, String)>,
    /// The numbers of the tables that the feed cannot serve, and that this run has replaced.
    replaced: Vec<usize>,
    read_at: Option<Instant>,
    recorded_at: Option<Instant>,
}

/// What has stopped all the tables, with the number of the one that is to blame.
type Failure = (Option<usize>, Error);

impl<'a> Capture<'a> {
    pub(crate) fn new(steps: &[&'a PreparedStep]) -> Self {
        let (opened, replaced, read_at, recorded_at) = Default::default();
        Self { steps: steps.to_vec(), opened, replaced, read_at, recorded_at }
    }

    pub(crate) fn steps(&self) -> &[&'a PreparedStep] {
        &self.steps
    }

    /// Whether another round may find anything. This needs no destination.
    pub(crate) fn has_news(&self) -> bool {
        let is_recent = self.read_at.is_some_and(|at| at.elapsed() < LONGEST_SILENCE);
        let feed = self.opened.as_ref().filter(|_| is_recent);
        feed.is_none_or(|(feed, _)| feed.has_news().unwrap_or(true))
    }

    /// Gives a report for each step. When one table stops them all, the others are skipped.
    pub(crate) fn take(
        &mut self,
        runner: &mut Runner<'_, '_>,
        rebuilds: &[bool],
    ) -> Vec<AnyReport> {
        let (clock, started_at) = (Instant::now(), Utc::now());
        let mut reports: Vec<_> = self.steps.iter().map(|it| skipped(runner.plan, it)).collect();
        if runner.options.backfill.is_some() {
            reports[0].warn("change capture has no range to backfill".to_owned());
            return reports;
        }
        let tallies: Vec<RefCell<Tally>> = self.steps.iter().map(|_| RefCell::default()).collect();
        let outcome = self.take_rounds(runner, rebuilds, &tallies, &mut reports);
        self.remove_if_unused(runner);
        self.read_at = outcome.is_ok().then_some(clock);
        let (unserved, failure) = match outcome {
            Ok(unserved) => (unserved, None),
            Err(failure) => (Vec::new(), Some(self.with_way_out(failure))),
        };

        for (number, (step, tally)) in self.steps.iter().zip(tallies).enumerate() {
            let (tally, report) = (tally.into_inner(), &mut reports[number]);
            let own = failure.as_ref().filter(|(culprit, _)| culprit.unwrap_or(0) == number);
            let error = tally.failure.as_ref().or(failure.as_ref().map(|(_, error)| error));
            if let AnyReport::Load(report) = report {
                report.counts = tally.counts;
                report.warn(tally.warnings);
                let is_taken = !runner.options.verify || report.verify.is_some();
                if error.is_none() && is_taken && !runner.options.dry_run {
                    report.status = Status::Success;
                }
            }
            let is_idle = !tally.has_committed && unserved.iter().all(|(it, _)| *it != number);
            match (error, step.load()) {
                (Some(error), _) => runner.record_failure(step, error, started_at),
                (None, Some(load)) if is_idle && !runner.options.writes_nothing() => {
                    runner.record_idle(&stream_of(&runner.plan.pipeline, load), started_at);
                }
                _ => {}
            }
            let shown = match own {
                Some((None, error)) => Some(error.clone().at(step.place())),
                _ => own.map(|(_, it)| it.clone()).or(tally.failure).map(|it| step.blame(it)),
            };
            report.conclude(shown, clock.elapsed().as_millis() as u64);
        }
        for (number, replacing) in unserved {
            if !self.replaced.contains(&number) {
                let step = self.steps[number].with_load(replacing);
                reports[number] = runner.take_step(&step, rebuilds[number], None);
                self.replaced.extend(reports[number].error().is_none().then_some(number));
            }
        }
        self.warn_of_gone(runner, &mut reports[0]);
        reports
    }

    /// Gives the loads that replace the tables which the feed cannot serve.
    fn take_rounds(
        &mut self,
        runner: &mut Runner<'_, '_>,
        rebuilds: &[bool],
        tallies: &[RefCell<Tally>],
        reports: &mut [AnyReport],
    ) -> Result<Vec<(usize, PreparedLoad)>, Failure> {
        let Runner { plan, backend, options, is_following, .. } = *runner;
        let max_retries = self.steps[0].load().map_or(0, |it| it.source.settings.max_retries);
        let interval =
            IDLE_RECORD_INTERVALS[usize::from(backend.destination.has(Feature::Versions))];
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => naming::open(&self.steps, runner).map_err(|error| (None, error))?,
        };
        let (feed, name) = &*self.opened.insert(opened);
        let rounds = Rounds {
            feed: feed.as_ref(),
            name,
            planned_streams: &plan.streams,
            backend,
            options,
            records_idle: !is_following
                || self.recorded_at.is_none_or(|it| it.elapsed() >= interval),
            culprit: Cell::new(None),
        };
        let sort =
            |runner: &Runner<'_, '_>| Sorted::of(&self.steps, rebuilds, tallies, &rounds, runner);
        let retried = |outcome: Result<_>| outcome.map_err(|error| (rounds.culprit.get(), error));

        if options.verify {
            let (sorted, _) = with_retries(max_retries, &options.cancellation, || sort(runner))
                .map_err(|error| (rounds.culprit.get(), error))?;
            for table in sorted.served.iter().filter(|it| options.names(&it.stream.target)) {
                let attempt =
                    || with_restarts(|learnt| rounds.verify(table, learnt, runner.journal));
                let found = with_retries(max_retries, &options.cancellation, attempt);
                let AnyReport::Load(report) = &mut reports[table.number] else { continue };
                let clean = |(found, _)| require_clean(report.verify.insert(found), &table.stream);
                table.tally.borrow_mut().failure = found.and_then(clean).err();
            }
            return Ok(sorted.unserved);
        }

        // A repair waits until the feed has caught up, since its round takes the whole backlog at once.
        let mut repairs = false;
        loop {
            let attempt = || {
                with_restarts(|_| {
                    let sorted = sort(runner)?;
                    let ended = rounds.take(&sorted.served, repairs, runner.journal)?;
                    sorted.describe_in(reports);
                    Ok((ended, sorted.unserved))
                })
            };
            let ((ended, unserved), retries) =
                retried(with_retries(max_retries, &options.cancellation, attempt))?;
            tallies[0].borrow_mut().warnings.extend(retries.into_iter().chain(ended.warning));
            if ended.is_recorded {
                self.recorded_at = Some(Instant::now());
            }
            if !ended.has_more {
                if repairs || !options.repair {
                    return Ok(unserved);
                }
                repairs = true;
            }
        }
    }

    /// A source must not keep its log for a feed that has never loaded a row.
    fn remove_if_unused(&self, runner: &Runner<'_, '_>) {
        let Some((feed, name)) = &self.opened else { return };
        let mut states = runner.journal.receipts().iter().filter_map(|it| it.state.as_ref());
        if !states.any(|state| state.feed.as_ref() == Some(name))
            && let Err(error) = feed.remove(Removal::Unused)
        {
            tracing::warn!("the source may keep its log until you pass --drop-slot: {error}");
        }
    }

    fn with_way_out(&self, (culprit, mut error): Failure) -> Failure {
        if culprit.is_some() && self.steps.len() > 1 && error.kind != ErrorKind::Cancelled {
            let own = error.hint.take().map(|hint| hint + "; ");
            error = error.hint(own.unwrap_or_default() + LEAVE_OUT);
        }
        (culprit, error)
    }

    fn warn_of_gone(&self, runner: &Runner<'_, '_>, report: &mut AnyReport) {
        let Runner { plan, backend, .. } = *runner;
        for steps in self.steps.chunk_by(|a, b| a.set == b.set) {
            let Some(set) = steps[0].set.map(|set| &plan.sets[set]) else { continue };
            let gone =
                set.warn_of_gone(&plan.pipeline, runner.journal.receipts(), backend.destination);
            gone.into_iter().for_each(|warning| report.warn(warning));
        }
    }

    /// Removes what the feed has set up in its source. The targets stay as they are.
    pub(crate) fn remove(&self, runner: &Runner<'_, '_>) -> AnyReport {
        let clock = Instant::now();
        let removed = naming::open(&self.steps, runner).and_then(|(it, _)| it.remove(Removal::All));
        let names = removed.as_ref().ok().filter(|it| !it.is_empty()).map(|it| it.join(" and "));
        let mut report = StepReport::skipped("drop", names.unwrap_or("nothing".to_owned()));
        report.status = Status::Success;
        let mut report = AnyReport::Other(report);
        report.conclude(removed.err(), clock.elapsed().as_millis() as u64);
        report
    }
}

impl PreparedStep {
    fn with_load(&self, load: PreparedLoad) -> Self {
        Self { action: Action::Load(Box::new(load)), inputs: Default::default(), set: self.set }
    }
}
