//! Takes the loads of one change feed: round after round, until it has caught up.

mod leavers;
mod naming;
mod tables;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use chrono::Utc;
use loadline_model::changes::{ChangeFeed, Removal};
use loadline_model::destination::Feature;
use loadline_model::{Error, ErrorKind, Result};

use self::tables::Tables;
use crate::journal::stream_of;
use crate::load::round::table::Tally;
use crate::load::round::{Rounds, further_hint};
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

/// What has stopped all the tables.
struct Failure {
    error: Error,
    /// The number of the one that is to blame, unless the feed itself is.
    culprit: Option<usize>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, culprit: None }
    }
}

impl<'a> Capture<'a> {
    pub(crate) fn new(steps: &[&'a PreparedStep]) -> Self {
        Self {
            steps: steps.to_vec(),
            opened: None,
            replaced: Vec::new(),
            read_at: None,
            recorded_at: None,
        }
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
            Err(failure) => (Vec::new(), Some(failure)),
        };

        for (number, (step, tally)) in self.steps.iter().zip(tallies).enumerate() {
            let (tally, report) = (tally.into_inner(), &mut reports[number]);
            let own = failure.as_ref().filter(|it| it.culprit.unwrap_or(0) == number);
            let error = tally.failure.as_ref().or(failure.as_ref().map(|it| &it.error));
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
                Some(failure) => Some(self.explain(failure, step)),
                None => tally.failure.map(|error| step.blame(error)),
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
            None => naming::open(&self.steps, runner)?,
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
        let describe =
            |runner: &Runner<'_, '_>| Tables::of(&self.steps, rebuilds, tallies, &rounds, runner);
        let blamed = |error| Failure { error, culprit: rounds.culprit.get() };

        if options.verify {
            let (tables, _) = with_retries(max_retries, &options.cancellation, || describe(runner))
                .map_err(blamed)?;
            for table in tables.served.iter().filter(|it| options.names(&it.stream.target)) {
                let attempt =
                    || with_restarts(|learnt| rounds.verify(table, learnt, runner.journal));
                let found = with_retries(max_retries, &options.cancellation, attempt);
                let AnyReport::Load(report) = &mut reports[table.number] else { continue };
                let clean = |(found, _)| require_clean(report.verify.insert(found), &table.stream);
                table.tally.borrow_mut().failure = found.and_then(clean).err();
            }
            return Ok(tables.unserved);
        }

        // Only the first poll can have other tables than the last run had.
        if self.recorded_at.is_none() {
            let warnings = leavers::check(&self.steps, name, runner)?;
            tallies[0].borrow_mut().warnings.extend(warnings);
        }
        // A repair waits until the feed has caught up, since its round takes the whole backlog at once.
        let mut repairs = false;
        loop {
            let attempt = || {
                with_restarts(|_| {
                    let tables = describe(runner)?;
                    let ended =
                        rounds.take(&tables.served, &tables.held, repairs, runner.journal)?;
                    tables.describe_in(reports);
                    Ok((ended, tables.unserved))
                })
            };
            let ((ended, unserved), retries) =
                with_retries(max_retries, &options.cancellation, attempt).map_err(blamed)?;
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

    /// The error as the step's report has it.
    fn explain(&self, Failure { error, culprit }: &Failure, step: &PreparedStep) -> Error {
        let error = error.clone();
        match culprit {
            None => error.at(step.place()),
            Some(_) if self.steps.len() == 1 || error.kind == ErrorKind::Cancelled => {
                step.blame(error)
            }
            Some(_) => step.blame(further_hint(error, LEAVE_OUT)),
        }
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
        let mut report = StepReport::skipped(
            "drop",
            names.unwrap_or("no slot or publication was there".to_owned()),
        );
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
