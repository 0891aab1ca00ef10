//! One round of a change feed: the six steps of a load, taken by all of its tables together.
//!
//! The feed plans for them all between steps 1 and 2, and they share step 5 unless the destination
//! commits each table by itself.

mod positions;
pub(crate) mod table;
mod verify;

use std::cell::Cell;

use loadline_model::changes::{ChangeFeed, News, Round, RoundPlan, RoundRequest, TablePlan};
use loadline_model::destination::Feature;
use loadline_model::{Error, ErrorKind, Json, Result};
use loadline_state::{FeedRecord, StreamId};

use self::table::{Resumed, Table};
use super::commit::{self, Pending};
use super::decide::decide_write;
use super::job::Job;
use super::plan::plan_scan;
use super::resume::changes::Change;
use super::resume::start::{FeedPart, Progress, Start, Tracking};
use super::resume::survey::gather_facts;
use super::resume::{redefinition, resume};
use super::stage::{locked_tables, stage_rows};
use super::{parts, redefine};
use crate::journal::{Journal, Settled, random_id};
use crate::options::RunOptions;
use crate::ports::destination::{Commit, Transaction};
use crate::ports::workbench::Backend;
use crate::prepare::PreparedLoad;
use crate::source::restart::{Discovery, Restart, Stop};

/// What the rounds of one feed have to work with.
pub(crate) struct Rounds<'a> {
    pub(crate) feed: &'a dyn ChangeFeed,
    pub(crate) name: &'a str,
    pub(crate) planned_streams: &'a [StreamId],
    pub(crate) backend: Backend<'a>,
    pub(crate) options: &'a RunOptions,
    /// Whether a round with no changes still lets the source forget, which costs a commit.
    pub(crate) records_idle: bool,
    /// The number of the table whose failure has stopped the last pass, if one has.
    pub(crate) culprit: Cell<Option<usize>>,
}

/// How a round has ended.
#[derive(Default)]
pub(crate) struct Ended {
    pub(crate) has_more: bool,
    pub(crate) is_recorded: bool,
    pub(crate) warning: Option<String>,
}

/// A table, and the position in its receipt as the round began.
type Stored<'a> = (&'a Table<'a>, Option<Json>);

/// A table that is to be loaded, with what the round has for it.
struct Due<'a> {
    table: &'a Table<'a>,
    start: Start<'a>,
    /// Its place in the round.
    index: usize,
}

impl<'a> Rounds<'a> {
    /// One pass. The source keeps its log for the `held` streams, which include those that have failed.
    /// A round that `repairs` brings the tables to its snapshot by their changes, and then reconciles
    /// them with that.
    pub(crate) fn take(
        &self,
        tables: &'a [Table<'a>],
        held: &[StreamId],
        repairs: bool,
        journal: &mut Journal<'_>,
    ) -> Result<Ended, Stop> {
        self.culprit.set(None);
        tables.iter().for_each(|table| table.tally.borrow_mut().failure = None);

        // 1. Resume each table, and have the feed plan for them all.
        let (record, mut resumed) = self.resume_all(tables.iter(), journal)?;
        if self.options.dry_run || resumed.is_empty() {
            return Ok(Ended::default());
        }
        for (table, start) in &mut resumed {
            parts::allow(&self.job(table, &table.step), start)?;
        }
        let (plan, round) = self.read(&resumed, record.as_ref(), repairs)?;
        let stored = resumed.iter().map(|(table, start)| (*table, start.feed_position().cloned()));
        let stored: Vec<_> = stored.collect();

        // 2 to 5. Load those that have news.
        let mut due = Vec::new();
        for (index, (table, start)) in resumed.into_iter().enumerate() {
            due.extend(Due::of(table, start, index, &plan.tables[index].news, &plan));
        }
        let has_news = !due.is_empty();
        for it in &mut due {
            self.blame(it.table, self.load_parts(it, round.as_ref(), journal))?;
        }
        due.retain(|it| !it.table.has_failed());
        self.load(due, &plan, round.as_ref(), journal)?;
        if repairs {
            let due = self.due_for_repair(&stored, &plan, journal)?;
            self.load(due, &plan, round.as_ref(), journal)?;
        }
        drop(round);

        // 6. Record how far every table has got, and only then let the source forget.
        let is_recorded = has_news || plan.more || self.records_idle;
        let mut ended = Ended { has_more: plan.more, is_recorded, warning: None };
        if is_recorded && let Err(error) = self.acknowledge(record, &plan, &stored, held, journal) {
            ended.warning = Some(format!(
                "the rows are committed, but the source could not be told so: {error}"
            ));
        }
        Ok(ended)
    }

    fn job<'b>(&self, table: &'b Table<'b>, step: &'b PreparedLoad) -> Job<'b>
    where
        'a: 'b,
    {
        let Self { planned_streams, backend, options, .. } = *self;
        let (stream, rebuilds) = (&table.stream, table.rebuilds);
        Job { step, stream, planned_streams, backend, options, rebuilds }
    }

    /// New column rules first get a commit of their own, after which the pass begins again.
    fn resume_all(
        &self,
        tables: impl Iterator<Item = &'a Table<'a>>,
        journal: &mut Journal<'_>,
    ) -> Result<(Option<FeedRecord>, Vec<Resumed<'a>>), Stop> {
        let destination = self.backend.destination;
        let mut snapshot = journal.refresh()?;
        let record = destination.feed_record(self.name)?;
        let mut resumed = Vec::new();
        for table in tables {
            let job = self.job(table, &table.step);
            let mut resume_one = || -> Result<Option<Start<'a>>, Stop> {
                let mut facts = gather_facts(&job, journal.receipts())?;
                facts.repairs = false;
                table.warn(facts.warnings());
                let Some(redefinition) = redefinition::of(&facts)? else {
                    return Ok(Some(resume(&facts, table.learnt().discovery.as_ref())?));
                };
                redefine::check(&job, &redefinition)?;
                table.warn(redefine::warnings(&redefinition));
                if self.options.dry_run {
                    return Ok(None);
                }
                snapshot = None;
                let transaction = destination.begin(&self.options.cancellation)?;
                Err(redefine::commit(&job, redefinition, transaction, journal)?.into())
            };
            resumed.extend(self.blame(table, resume_one())?.flatten().map(|start| (table, start)));
        }
        Ok((record, resumed))
    }

    fn read(
        &self,
        resumed: &[Resumed<'_>],
        record: Option<&FeedRecord>,
        wants_snapshots: bool,
    ) -> Result<(RoundPlan, Box<dyn Round>), Stop> {
        let mut request = RoundRequest::default();
        for (table, start) in resumed {
            let position =
                start.feed_position().map(|it| positions::reached(start.stream, it, record));
            request.tables.push(table.request(position));
        }
        request.wants_snapshots = wants_snapshots;
        request.only_looks = self.options.verify;
        request.cancellation = self.options.cancellation.clone();
        let (plan, round) = self.feed.read(&request)?;

        // The source may have forgotten only what another run has loaded meanwhile.
        let has_gap = |it: &TablePlan| matches!(it.news, News::Snapshot { reason: Some(_) });
        if plan.tables.iter().any(has_gap)
            && self.backend.destination.feed_record(self.name)?.as_ref() != record
        {
            return Err(Restart::Conflict.into());
        }
        Ok((plan, round))
    }

    /// A table that has just had the round's snapshot needs no repair.
    fn due_for_repair(
        &self,
        stored: &[Stored<'a>],
        plan: &RoundPlan,
        journal: &mut Journal<'_>,
    ) -> Result<Vec<Due<'a>>, Stop> {
        let mut due = Vec::new();
        for (index, &(table, ref stored)) in stored.iter().enumerate() {
            let is_fresh = matches!(plan.tables[index].news, News::Snapshot { .. });
            if is_fresh || !self.options.names(&table.stream.target) || table.has_failed() {
                continue;
            }
            if table.step.load.system.log.is_some() {
                table.warn([format!(
                    "`{}` is a log of changes, which --repair leaves as it is; `state reset` has the \
                     next run add a new snapshot to it",
                    table.stream.target
                )]);
                continue;
            }
            for (table, mut start) in self.resume_all([table].into_iter(), journal)?.1 {
                // Another run may have taken the table past the snapshot.
                let own = [stored.as_ref(), Some(&plan.tables[index].position)];
                if !own.contains(&start.feed_position()) {
                    return Err(Restart::Conflict.into());
                }
                start.repairs = true;
                start.read_again_for(Change::repair());
                due.extend(Due::of(table, start, index, &News::Snapshot { reason: None }, plan));
            }
        }
        Ok(due)
    }

    /// Commits the parts of a large first load, which cannot wait for the round's own transaction.
    fn load_parts(
        &self,
        Due { table, start, index }: &mut Due<'a>,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        let mut warnings = Vec::new();
        if let Some(possible) = &start.parts {
            let step = table.step.reading(round.snapshot(*index)?.into());
            let job = self.job(table, &step);
            if parts::would_be_divided(&job, start, possible)? {
                self.options.observer.iter().for_each(|observer| observer.started(&step.load));
                let whole = plan_scan(&job, start, &table.learnt(), None)?;
                parts::load_if_divided(&job, start, whole, journal, &mut warnings)?;
            }
        }
        warnings.extend(parts::discard_unused(&self.job(table, &table.step), start));
        table.warn(warnings);
        Ok(())
    }

    fn load(
        &self,
        due: Vec<Due<'a>>,
        plan: &RoundPlan,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        if !self.commits_apart() {
            return self.commit(&due, plan, round, journal);
        }
        for one in due.chunks(1) {
            self.blame(one[0].table, self.commit(one, plan, round, journal))?;
        }
        Ok(())
    }

    /// Writes the tables in one transaction.
    fn commit(
        &self,
        due: &[Due<'a>],
        plan: &RoundPlan,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        let Some(first) = due.first() else { return Ok(()) };
        let cancellation = &self.options.cancellation;
        let mut transaction = self.backend.destination.begin(cancellation)?;
        // A lone table is locked once it has been read, so that its rows may go straight to a stage.
        if due.len() > 1 {
            let locked =
                |it: &Due<'a>| locked_tables(&self.job(it.table, &it.table.step), &it.start);
            transaction.lock(&Vec::from_iter(due.iter().flat_map(locked)))?;
        }
        let mut commit = Commit { id: random_id(), ..Commit::default() };
        let mut written = Vec::new();
        for it in due {
            let pending = self.write(it, plan, round, transaction.as_mut());
            let pending = pending.map_err(|stop| self.past_bad_change(it, stop));
            let Some(Pending { commit: parts, counts, warnings }) =
                self.blame(it.table, pending)?
            else {
                return Ok(());
            };
            let (table, stream) = parts.unzip();
            commit.tables.extend(table);
            commit.streams.extend(stream);
            written.push((it.table, counts, warnings));
        }

        let max_retries = first.start.settings().max_retries;
        let Settled::Done(receipts) =
            journal.commit(transaction, commit, max_retries, cancellation)?
        else {
            return Err(Restart::Conflict.into());
        };
        receipts.iter().for_each(|receipt| journal.copy_to_store(receipt));
        for (table, counts, warnings) in written {
            table.has_committed(counts);
            table.warn(warnings);
        }
        Ok(())
    }

    /// A change stays in the log even after the source has corrected it, and only a snapshot gets past.
    fn past_bad_change(&self, Due { table, start, .. }: &Due<'_>, stop: Stop) -> Stop {
        let is_changes = start.feed_part().is_some_and(|part| part.is_changes);
        match stop {
            Stop::Failed(error) if is_changes && error.kind == ErrorKind::Data => {
                if self.options.repair && self.options.names(&table.stream.target) {
                    let reason = format!("a change cannot be loaded ({})", error.message);
                    return Restart::Discovery(Discovery::Rebuilt(reason)).into();
                }
                further_hint(error, "if the source has corrected that since, pass --repair").into()
            }
            stop => stop,
        }
    }

    /// Steps 2 to 4, and the write of step 5.
    fn write(
        &self,
        Due { table, start, index }: &Due<'a>,
        plan: &RoundPlan,
        round: &dyn Round,
        transaction: &mut dyn Transaction,
    ) -> Result<Pending, Stop> {
        let is_changes = start.feed_part().is_some_and(|part| part.is_changes);
        let source = if is_changes { round.changes(*index)? } else { round.snapshot(*index)? };
        let step = table.step.reading(source.into());
        let (job, learnt) = (self.job(table, &step), table.learnt());
        if let Some(observer) = &self.options.observer {
            observer.started(&step.load);
        }

        let (planned, scan) = plan_scan(&job, start, &learnt, None)?;
        let mut staged = stage_rows(&job, start, &planned, scan, &learnt, transaction)?;
        let mut decision = decide_write(start, &planned, &staged.facts, false)?;
        let state = decision.state.as_mut().filter(|_| decision.write.is_some());
        let state = state.ok_or_else(|| Error::internal("a change feed gave no columns"))?;
        state.position = Some(plan.tables[*index].position.clone());
        state.feed = Some(self.name.to_owned());

        // A history keeps an id once, so the tables of one commit cannot share it.
        let mut pending =
            commit::write(&job, &random_id(), start, &mut staged, decision, transaction)?;
        let earlier =
            [planned.warnings(start), staged.facts.outcome.warnings, staged.facts.warnings];
        pending.warnings.splice(0..0, earlier.concat());
        Ok(pending)
    }

    /// A run that finds the record changed leaves the source to the one that changed it.
    fn acknowledge(
        &self,
        earlier: Option<FeedRecord>,
        plan: &RoundPlan,
        stored: &[Stored<'_>],
        held: &[StreamId],
        journal: &Journal<'_>,
    ) -> Result<()> {
        let idle = stored.iter().zip(&plan.tables).filter(|(_, it)| it.news == News::Nothing);
        let advance = |((table, stored), planned): (&Stored<'_>, &TablePlan)| {
            Some(positions::advance(&table.stream, stored.as_ref()?, &planned.position))
        };
        let mut next = FeedRecord {
            name: self.name.to_owned(),
            label: plan.label.clone(),
            retained_bytes: plan.retained_bytes,
            targets: held.iter().map(|stream| stream.target.clone()).collect(),
            advances: idle.filter_map(advance).collect(),
        };
        let (earlier, destination) = (earlier.as_ref(), self.backend.destination);
        let positions = positions::complete(&mut next, earlier, held, journal);
        if earlier == Some(&next) || destination.swap_feed_record(earlier, &next)? {
            self.feed.committed(&positions)?;
        }
        Ok(())
    }

    fn commits_apart(&self) -> bool {
        self.backend.destination.has(Feature::CommitPerTable)
    }

    /// Notes what has stopped a table. `None` if it has failed, and the others can go on without it.
    pub(crate) fn blame<T>(
        &self,
        table: &Table<'_>,
        result: Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        match &result {
            Ok(_) => {}
            Err(Stop::Restart(restart)) => table.tally.borrow_mut().learnt.note(restart),
            Err(Stop::Failed(error)) => {
                let may_pass = matches!(error.kind, ErrorKind::Transient | ErrorKind::Cancelled);
                if self.commits_apart() && !may_pass {
                    table.tally.borrow_mut().failure = Some(error.clone());
                    return Ok(None);
                }
                self.culprit.set(Some(table.number));
            }
        }
        result.map(Some)
    }
}

impl<'a> Due<'a> {
    /// `None` if there is nothing to load.
    fn of(
        table: &'a Table<'a>,
        mut start: Start<'a>,
        index: usize,
        news: &News,
        plan: &RoundPlan,
    ) -> Option<Self> {
        match news {
            News::Nothing => return None,
            News::Snapshot { reason: Some(it) } => {
                start.progress = Progress::SourceRebuilt(it.clone())
            }
            News::Snapshot { reason: None } | News::Changes => {}
        }
        let is_changes = *news == News::Changes;
        start.tracking = Tracking::Feed(FeedPart { is_changes, commit: plan.commit, at: plan.at });
        Some(Self { table, start, index })
    }
}

/// The error, with more advice after its own.
pub(crate) fn further_hint(mut error: Error, advice: &str) -> Error {
    let own = error.hint.take().map(|hint| hint + "; ");
    error.hint(own.unwrap_or_default() + advice)
}
