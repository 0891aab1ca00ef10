//! One round of a change feed: the six steps of a load, taken by all of its tables together.
//!
//! The feed plans for them all between steps 1 and 2, and they share step 5 unless the destination
//! commits each table by itself.

mod due;
mod positions;
pub(crate) mod table;
mod verify;
mod write;

use std::cell::Cell;

use loadline_model::changes::{ChangeFeed, News, Round, RoundPlan, RoundRequest, TablePlan};
use loadline_model::destination::Feature;
use loadline_model::{Error, ErrorKind, Json, Result};
use loadline_state::{FeedRecord, StreamId};

use self::due::Due;
use self::table::{Resumed, Table};
use super::acknowledge::untold_warning;
use super::job::Job;
use super::resume::changes::Change;
use super::resume::survey::gather_facts;
use super::resume::{redefinition, resume};
use super::{parts, redefine};
use crate::journal::Journal;
use crate::options::RunOptions;
use crate::ports::workbench::Backend;
use crate::prepare::PreparedLoad;
use crate::source::restart::{Restart, Stop};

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
            ended.warning = Some(untold_warning(&error));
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
            let mut resume_one = || -> Result<Option<_>, Stop> {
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

    pub(crate) fn commits_apart(&self) -> bool {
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

/// The error, with more advice after its own.
pub(crate) fn further_hint(mut error: Error, advice: &str) -> Error {
    let own = error.hint.take().map(|hint| hint + "; ");
    error.hint(own.unwrap_or_default() + advice)
}
