//! Follow mode: round after round of the incremental loads, and of the steps that depend on them.

use std::time::{Duration, Instant};

use loadline_model::{Error, ErrorKind, Result, TableName};
use loadline_plan::{ExportTo, SourceSpec, WriteMode};
use loadline_state::StreamId;

use crate::capture::Capture;
use crate::journal::Journal;
use crate::options::RunOptions;
use crate::ports::workbench::{Backend, Queries};
use crate::prepare::{Action, Prepared, PreparedLoad, PreparedStep};
use crate::report::{AnyReport, RunReport};
use crate::source::backlog::{Backlog, Blame};
use crate::step::Runner;

/// After this many failures in a row, a step is paused, for twice as long each time.
const FAILURES_BEFORE_PAUSE: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST_FEED_PAUSE: Duration = Duration::from_secs(20);
/// A change feed that has been quiet for some time is next read after this share of it.
const QUIET_SHARE: u32 = 20;
const LONGEST_QUIET_PAUSE: Duration = Duration::from_secs(2);
/// Recording an idle poll is a commit, so a stream's is recorded only this often.
const IDLE_RECORD_INTERVAL: Duration = Duration::from_secs(300);

/// What is remembered between rounds. The database is not held between them.
pub struct Follower<'a> {
    plan: &'a Prepared,
    options: &'a RunOptions,
    watches: Vec<Watch<'a>>,
    /// The targets that a full refresh has yet to rebuild.
    to_rebuild: Vec<&'a TableName>,
    total: RunReport,
    /// The streams whose idle polls have lately been recorded, and when.
    recorded: Vec<(StreamId, Instant)>,
}

struct Watch<'a> {
    step: &'a PreparedStep,
    /// For an incremental load, which runs in every round.
    backlog: Option<Backlog>,
    /// For the first load of a change feed, which stands for them all.
    capture: Option<Capture<'a>>,
    /// For any other step: it has yet to run, or what it reads has changed.
    is_owed: bool,
    failures: u32,
    not_before: Instant,
    /// When its change feed last had a change.
    changed_at: Instant,
}

impl<'a> Follower<'a> {
    /// Fails if there is nothing to follow, or if a step would append the same rows in every round.
    pub fn new(plan: &'a Prepared, queries: &dyn Queries, options: &'a RunOptions) -> Result<Self> {
        if options.verify || options.repair || options.drop_slot {
            let fault = "--follow cannot go with --verify, --repair or --drop-slot";
            return Err(Error::configuration(fault));
        }
        if let Some(failure) = plan.sets.iter().find_map(|set| set.failure.clone()) {
            return Err(failure);
        }
        let steps = plan.select(options)?;
        let mut changing = Vec::new();
        for step in &steps {
            let is_rerun = followed(step).is_none() && step.may_read(&changing, queries);
            if is_rerun && appends(step) {
                return Err(Error::configuration(
                    "under --follow, this step would append the same rows again after every batch",
                )
                .at(step.place())
                .hint(
                    "make it replace, merge or be INCREMENTAL BY, or have it read the unbounded \
                     table itself",
                ));
            }
            changing.extend(step.target().filter(|_| is_rerun || followed(step).is_some()));
        }
        if changing.is_empty() {
            return Err(Error::configuration("there is nothing to follow")
                .hint("--follow needs an incremental source or an unbounded table"));
        }
        let watch = |steps: &[&'a PreparedStep]| {
            let step = steps[0];
            let capture = step.feed().map(|_| Capture::new(steps));
            let backlog = (followed(step).filter(|_| capture.is_none()))
                .map(|load| Backlog::new(load.load.source.settings.max_files_per_batch));
            Watch {
                step,
                is_owed: backlog.is_none(),
                backlog,
                capture,
                failures: 0,
                not_before: Instant::now(),
                changed_at: Instant::now(),
            }
        };
        let to_rebuild = steps
            .iter()
            .filter_map(|step| step.target())
            .filter(|target| options.full_refresh && options.names(target))
            .collect();
        Ok(Self {
            plan,
            options,
            watches: steps.chunk_by(|a, b| a.shares_feed_with(b)).map(watch).collect(),
            to_rebuild,
            total: RunReport::new(false),
            recorded: Vec::new(),
        })
    }

    /// The sources that are followed.
    pub fn sources(&self) -> impl Iterator<Item = &'a SourceSpec> {
        self.watches.iter().filter_map(|watch| Some(&followed(watch.step)?.load.source))
    }

    /// Whether a round may find anything to do. This needs no database.
    pub fn has_work(&self) -> bool {
        self.watches.iter().any(Watch::is_due)
    }

    /// Whether the last round left work for the next.
    pub fn has_more(&self) -> bool {
        self.watches.iter().any(|watch| watch.backlog.as_ref().is_some_and(Backlog::has_more))
    }

    /// Runs each step that is due, once. A failure is reported to the observer, and stops nothing.
    pub fn round(&mut self, backend: Backend<'_>, journal: &mut Journal<'_>) {
        let options = self.options;
        let mut runner = Runner { plan: self.plan, backend, journal, options, is_following: true };
        let mut changed = Vec::new();
        let mut absent = Vec::new();
        let has_queries = self.watches.iter().any(Watch::is_query);
        for watch in &mut self.watches {
            let step = watch.step;
            let is_query = watch.is_query();
            if is_query {
                // It waits for a table that no file has made yet.
                watch.is_owed = (watch.is_owed || step.may_read(&changed, backend.workbench))
                    && !step.may_read(&absent, backend.workbench);
            }
            let steps = watch.capture.as_ref().map_or(vec![step], |it| it.steps().to_vec());
            if watch.is_due() && !options.cancellation.is_cancelled() {
                let is_rebuilt = |it: &&PreparedStep| {
                    it.target().is_some_and(|it| self.to_rebuild.contains(&it))
                };
                let rebuilds: Vec<_> = steps.iter().map(is_rebuilt).collect();
                let reports = watch.take(&mut runner, &rebuilds);
                for ((step, rebuilds), report) in steps.iter().zip(rebuilds).zip(&reports) {
                    if report.error().is_none() && !report.is_skipped() {
                        self.to_rebuild.retain(|target| Some(*target) != step.target());
                        if is_query || report.has_changes() || rebuilds {
                            changed.extend(step.target());
                        }
                    }
                }
                for report in watch.count_failure(reports) {
                    runner.tell_observer(&report);
                    self.total.accumulate(report);
                }
            }
            let is_absent = |it: &&_| backend.destination.target(it).is_ok_and(|it| it.is_none());
            let targets = steps.iter().filter_map(|step| step.target()).filter(|_| has_queries);
            absent.extend(targets.filter(is_absent));
        }
        self.recorded.retain(|(_, at)| at.elapsed() < IDLE_RECORD_INTERVAL);
        journal.record_idle_runs(|stream| {
            let is_due = self.recorded.iter().all(|(other, _)| other != stream);
            self.recorded.extend(is_due.then(|| (stream.clone(), Instant::now())));
            is_due
        });
    }

    /// The sum of all rounds.
    pub fn into_report(self) -> RunReport {
        self.total
    }
}

impl Watch<'_> {
    /// Whether it runs only when what it reads has changed.
    fn is_query(&self) -> bool {
        self.backlog.is_none() && self.capture.is_none()
    }

    fn is_due(&self) -> bool {
        let has_input = || match (&self.capture, self.backlog.as_ref().zip(followed(self.step))) {
            (Some(capture), _) => self.failures > 0 || capture.has_news(),
            (_, Some((backlog, load))) => !backlog.is_idle(load.source.as_ref()),
            (None, None) => self.is_owed,
        };
        Instant::now() >= self.not_before && has_input()
    }

    fn take(&mut self, runner: &mut Runner<'_, '_>, rebuilds: &[bool]) -> Vec<AnyReport> {
        let Some(capture) = &mut self.capture else {
            return vec![runner.take_step(self.step, rebuilds[0], self.backlog.as_mut())];
        };
        let started = Instant::now();
        let reports = capture.take(runner, rebuilds);
        // A server that is busy with other tables must not be kept decoding its log for nothing.
        if reports.iter().any(AnyReport::has_changes) {
            self.changed_at = Instant::now();
        } else {
            let quiet = (self.changed_at.elapsed() / QUIET_SHARE).min(LONGEST_QUIET_PAUSE);
            self.not_before = Instant::now() + started.elapsed().min(FIRST_PAUSE).max(quiet);
        }
        reports
    }

    /// Pauses a step that keeps failing, and gives back what is worth reporting.
    fn count_failure(&mut self, mut reports: Vec<AnyReport>) -> Vec<AnyReport> {
        let Some((at, error)) =
            reports.iter().enumerate().find_map(|(at, it)| Some((at, it.error()?.clone())))
        else {
            self.failures = 0;
            self.is_owed = false;
            return reports;
        };
        let report = &mut reports[at];
        // The source keeps its log for as long as a change feed waits.
        let longest = if self.capture.is_some() { LONGEST_FEED_PAUSE } else { LONGEST_PAUSE };
        match self.backlog.as_mut().map_or(Blame::Source, |backlog| backlog.failed(&error)) {
            _ if error.kind == ErrorKind::Cancelled => return Vec::new(),
            Blame::Unknown => return Vec::new(),
            Blame::Item(id) => report
                .warn(format!("`{id}` is set aside until it changes, and the other files go on")),
            Blame::Source => {
                self.failures += 1;
                if let Some(beyond) = self.failures.checked_sub(FAILURES_BEFORE_PAUSE) {
                    let pause = FIRST_PAUSE.saturating_mul(1 << beyond.min(16)).min(longest);
                    self.not_before = Instant::now() + pause;
                    report.warn(format!(
                        "after {} failures in a row, this step is paused for {} s",
                        self.failures,
                        pause.as_secs()
                    ));
                }
            }
        }
        reports
    }
}

fn followed(step: &PreparedStep) -> Option<&PreparedLoad> {
    if let Action::Load(load) = &step.action {
        Some(load.as_ref()).filter(|it| it.load.is_incremental())
    } else {
        None
    }
}

fn appends(step: &PreparedStep) -> bool {
    match &step.action {
        Action::Transform(transform) => {
            transform.mode == WriteMode::Append && transform.window.is_none()
        }
        Action::Export(step) => match &step.export.to {
            ExportTo::Sink { params, .. } => !params
                .text("if_exists")
                .is_ok_and(|it| it.is_some_and(|it| it.eq_ignore_ascii_case("replace"))),
            ExportTo::File(_) => false,
        },
        Action::Load(_) | Action::Register(_) | Action::Refuse(..) | Action::Unlisted => false,
    }
}
