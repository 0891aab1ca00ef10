//! The life of one load: plan, stage, advance the watermark, write, and commit with a receipt.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::Utc;
use loadline_model::{
    Column, Descriptor, Error, Filter, Finish, Footprint, Item, Outcome, RejectedRow, Result,
    Source,
};
use loadline_plan::Load;
use loadline_state::{
    Counts, EventKind, Failpoint, Receipt, StreamId, StreamState, TargetMark, Watermark,
};

use crate::backlog::Backlog;
use crate::columns::SourceColumns;
use crate::items::{self, Selection};
use crate::journal::new_event;
use crate::retry::with_retries;
use crate::scan::{self, Planned, Read, Restart, with_restarts};
use crate::start::{Progress, SourceFacts, Start, is_rereadable};
use crate::watermark::Present;
use crate::window::Window;
use crate::{
    Input, Journal, Ledger, LoadReport, RunOptions, Transaction, Written, deletes, nulls, overlap,
    rejects, write,
};

/// One load of one run.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) load: &'a Load,
    pub(crate) source: &'a Arc<dyn Source>,
    pub(crate) connector: &'a Descriptor,
    pub(crate) stream: &'a StreamId,
    pub(crate) kind: EventKind,
    pub(crate) options: &'a RunOptions,
}

/// One try at one transaction.
pub(crate) struct Attempt<'a> {
    pub(crate) job: Job<'a>,
    pub(crate) rebuild: bool,
    pub(crate) present: Present,
    pub(crate) start: Start,
    /// The new and changed items, if the source lists any.
    pub(crate) items: Option<Selection>,
    /// The ids of what the source does not list, though it looks like data.
    skipped_items: Vec<String>,
    /// Whether the target has had no rows of the items beyond those that the ledger covers.
    pub(crate) ledger_is_exact: bool,
    /// Rows below the watermark to read too, since deleted ones have returned among them.
    pub(crate) reach_back: Option<Filter>,
    /// Under `--follow`, a load that changes nothing leaves no receipt.
    is_followed: bool,
}

/// What a transaction holds before its receipt.
struct Filled {
    written: Written,
    watermarks: Vec<Watermark>,
    rejected: Vec<RejectedRow>,
    outcome: Outcome,
}

/// What an attempt did.
#[derive(Default)]
struct Done {
    filter: Filter,
    counts: Counts,
    outcome: Outcome,
    /// Besides the outcome's.
    warnings: Vec<String>,
}

impl Job<'_> {
    /// Fills in the report as it goes, so that after a failure it shows what had been committed.
    /// With a backlog, it takes one batch of that.
    pub(crate) fn run(
        self,
        mut rebuild: bool,
        mut backlog: Option<&mut Backlog>,
        journal: &mut Journal<'_>,
        report: &mut LoadReport,
    ) -> Result<()> {
        let watermarks = |journal: &Journal<'_>| {
            journal.latest(self.stream).map(Receipt::watermarks).unwrap_or_default().to_vec()
        };
        let previous = watermarks(journal);
        report.set_watermarks(&previous, &previous);
        loop {
            let attempt = || {
                let mut attempt = Attempt::new(self, rebuild, backlog.as_deref_mut(), journal)?;
                with_restarts(attempt.start.known_columns(self.load), |known| {
                    attempt.pass(known, journal)
                })
            };
            let (done, retries) = with_retries(
                self.load.source.settings.max_retries,
                &self.options.cancellation,
                attempt,
            )?;
            backlog.iter_mut().for_each(|backlog| backlog.succeeded(&done.outcome));
            report.counts += done.counts;
            report.warn(retries.into_iter().chain(done.outcome.warnings).chain(done.warnings));
            report.set_watermarks(&previous, &watermarks(journal));
            report.filter = (!done.filter.is_everything()).then(|| done.filter.to_string());
            if !done.outcome.more || !self.moves_on() || backlog.is_some() {
                return Ok(());
            }
            rebuild = false;
        }
    }

    /// Whether the next load starts where this one ends.
    pub(crate) fn moves_on(self) -> bool {
        self.load.is_incremental() && self.options.backfill.is_none()
    }

    fn source_facts(&self, journal: &Journal<'_>) -> Result<SourceFacts<'_>> {
        // Each slice is another file of the same data.
        let identity = (!self.load.is_slice).then(|| self.source.identity()).transpose()?;
        let stored = journal.latest(self.stream).and_then(|receipt| receipt.state.as_ref());
        let mut has_moved = false;
        if let Some(state) =
            stored.filter(|it| identity.as_ref().is_some_and(|now| *now != it.source_identity))
        {
            let mut footprint = Footprint::default();
            footprint.identity.clone_from(&state.source_identity);
            footprint.position.clone_from(&state.position);
            footprint.items = journal.destination().ledger(self.stream)?.items;
            has_moved = self.source.has_moved(&footprint)?;
        }
        Ok(SourceFacts { connector: self.connector, identity, has_moved })
    }
}

impl<'a> Attempt<'a> {
    fn new(
        job: Job<'a>,
        rebuild: bool,
        backlog: Option<&mut Backlog>,
        journal: &Journal<'_>,
    ) -> Result<Self> {
        job.options.cancellation.check()?;
        let present = Present { now: Utc::now(), zone: job.load.source.settings.timezone };
        let Job { load, stream, source, .. } = job;
        let start = Start::find(load, stream, Some(job.source_facts(journal)?), rebuild, journal)?;
        if job.options.backfill.is_some() && !start.changes.is_empty() {
            let changes = start.describe_changes();
            return Err(Error::configuration(format!("{changes}, which a backfill cannot apply"))
                .hint("run the load once without --from and --to"));
        }
        let is_followed = backlog.is_some();
        let has_items = !load.is_slice && source.has_items()?;
        let listing = has_items.then(|| items::list_with_skipped(source.as_ref())).transpose()?;
        let (listed, skipped_items) = listing.map(|it| (it.items, it.skipped)).unzip();
        let items = listed.filter(|_| job.moves_on());
        let items =
            items.map(|listed| select(job, listed, &start, backlog, journal)).transpose()?;

        // A backfill or another stream may have loaded rows that this ledger does not know of.
        let has_unknown_rows =
            journal.latest(stream).is_some_and(|it| it.event.kind != EventKind::Load)
                || (load.source.settings.source_column.is_none()
                    && journal.is_shared(stream, &start.mark));
        let ledger_is_exact = items.is_some() && (!load.mode.key().is_empty() || !has_unknown_rows);
        Ok(Self {
            job,
            rebuild,
            present,
            start,
            items,
            skipped_items: skipped_items.unwrap_or_default(),
            ledger_is_exact,
            reach_back: None,
            is_followed,
        })
    }

    /// What the user should know before any row is read.
    fn opening_warnings(&self, window: &Window) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.job.options.backfill.is_none() {
            warnings.extend(self.start.warning(self.job.load));
            let earlier = self.start.stored.as_ref().and_then(|state| state.skipped_items);
            warnings.extend(items::skipped_warning(&self.skipped_items, earlier.unwrap_or(0)));
        }
        warnings.extend(window.failures.iter().cloned());
        warnings.extend(self.listed_items().into_iter().flat_map(Selection::rename_warnings));
        warnings
    }

    /// The items, if the ledger still says which of them are loaded.
    pub(crate) fn listed_items(&self) -> Option<&Selection> {
        self.items.as_ref().filter(|_| self.start.has_progress())
    }

    /// Begins the load's transaction, with the ledger made ready for its rows.
    fn begin<'j>(&self, journal: &Journal<'j>) -> Result<Box<dyn Transaction + 'j>> {
        let Job { stream, kind, options, .. } = self.job;
        let mut transaction = journal.destination().begin(&options.cancellation)?;
        match self.listed_items() {
            Some(items) => transaction.update_ledger(stream, &items.update)?,
            None if kind == EventKind::Load => transaction.clear_ledger(stream)?,
            None => {}
        }
        if let Some(items) =
            self.listed_items().filter(|_| self.start.progress == Progress::Outdated)
        {
            let ids: Vec<_> = items.listed.iter().map(|item| item.id.as_str()).collect();
            transaction.forget_rows(stream, &ids)?;
        }
        Ok(transaction)
    }

    /// The items that have changed and given no row, so that what they held is no longer known.
    fn emptied_items<'o>(&self, planned: &Planned, outcome: &'o Outcome) -> Vec<&'o str> {
        let chosen = self.items.iter().flat_map(|items| &items.chosen);
        let positions: HashMap<_, _> = chosen.map(|item| (&item.id, &item.position)).collect();
        let read: HashSet<_> = planned.plan.splits.iter().flat_map(|split| &split.item).collect();
        let is_emptied = |item: &&Item| {
            !read.contains(&item.id)
                && positions.get(&item.id).is_some_and(|it| it.is_some() && **it != item.position)
        };
        outcome.items_consumed.iter().filter(is_emptied).map(|item| item.id.as_str()).collect()
    }

    fn pass(
        &mut self,
        known: &[Column],
        journal: &mut Journal<'_>,
    ) -> Result<Result<Done, Restart>> {
        let Job { load, stream, options, .. } = self.job;
        let (mut planned, window, columns) = scan::plan(self, known)?;
        Failpoint::AfterPlan.reach();
        let warnings = self.opening_warnings(&window);
        let mut done = Done { filter: window.selected.clone(), warnings, ..Done::default() };
        if options.dry_run {
            return Ok(Ok(done));
        }
        let Some(columns) = columns else {
            return self.without_rows(planned, done, journal).map(Ok);
        };

        let mut transaction = self.begin(journal)?;
        let Filled { mut written, watermarks, rejected, outcome } =
            match self.fill(transaction.as_ref(), &mut planned, &window, &columns, journal)? {
                Ok(filled) => filled,
                Err(mut restart) => {
                    self.reach_back = restart.reach_back.take().or(self.reach_back.take());
                    return Ok(Err(restart));
                }
            };
        transaction.forget_rows(stream, &self.emptied_items(&planned, &outcome))?;
        (done.counts, done.outcome) = (written.counts, outcome);
        done.counts.rows_rejected = transaction.reject(stream, &rejected)?;
        done.warnings.extend(rejects::judge(load, done.counts.rows_rejected, &rejected)?);
        done.warnings.append(&mut written.warnings);
        done.warnings.extend(deletes::own_flag_warning(load, &columns));

        let mut state = self.state(&columns, watermarks, &done.outcome);
        state.target.had_rows = written.has_rows;
        state.repeats_keys |= written.repeats_keys;
        self.commit(transaction, state, &mut done, journal)?;
        Ok(Ok(done))
    }

    /// Reads the source into the stage, and writes the stage to the target.
    fn fill(
        &self,
        transaction: &dyn Transaction,
        planned: &mut Planned,
        window: &Window,
        columns: &SourceColumns,
        journal: &Journal<'_>,
    ) -> Result<Result<Filled, Restart>> {
        let write = write::describe(self, columns, &planned.plan, journal)?;
        let Read { rows: mut stage, delivered, rejected, mut outcome } = match planned
            .read(self.job, |feed, filter| transaction.stage(&write, Input::Feed(feed), filter))?
        {
            Ok(read) => read,
            Err(restart) => return Ok(Err(restart)),
        };
        let staged = stage.as_mut();
        outcome.warnings.extend(overlap::late_warning(delivered, &outcome, staged)?);
        let skipped = nulls::handle(self.job.load, staged, &mut outcome.warnings)?;
        let watermarks =
            self.present.advance_all(self, &columns.cursor, staged, &mut outcome.warnings)?;
        let inference = deletes::Inference::of(
            self,
            window,
            columns,
            staged,
            skipped,
            !rejected.is_empty(),
            journal,
        )?;
        let mut written = staged.write()?;
        written.counts.rows_skipped = skipped;
        written.warnings.extend(overlap::twin_warning(
            self,
            written.already_held,
            columns,
            &planned.plan,
            &outcome,
            journal,
        ));
        Ok(inference.run(self, columns, staged, &mut written)?.map(|()| Filled {
            written,
            watermarks,
            rejected,
            outcome,
        }))
    }

    /// The source has no columns to show, but may have gone through items.
    fn without_rows(
        &self,
        mut planned: Planned,
        mut done: Done,
        journal: &mut Journal<'_>,
    ) -> Result<Done> {
        if let Finish::Done(outcome) = planned.scan.finish(Vec::new())? {
            done.outcome = outcome;
        }
        if self.items.as_ref().is_some_and(|items| items.listed.is_empty()) {
            done.outcome.warnings.push(format!("no file matches {}", self.start.identity));
        }
        if self.start.replaces {
            return Err(Error::data(
                format!(
                    "the source has nothing to build the table from. {}",
                    done.outcome.warnings.join("; ")
                )
                .trim_end(),
            ));
        }
        let Some(stored) = self.start.trusted().filter(|_| self.job.moves_on()) else {
            return Ok(done);
        };
        let state = StreamState {
            source_identity: self.start.identity.clone(),
            definition: Some(self.start.definition.clone()),
            skipped_items: self.skipped_count(),
            ..stored.clone()
        };
        if state != *stored || self.changes_ledger(&done.outcome) {
            let mut transaction = self.begin(journal)?;
            if let Some(relabelling) = write::relabelling(self, &planned.plan, journal) {
                transaction.relabel(&relabelling)?;
            }
            self.commit(transaction, state, &mut done, journal)?;
        }
        Ok(done)
    }

    fn changes_ledger(&self, outcome: &Outcome) -> bool {
        !outcome.items_consumed.is_empty()
            || self.listed_items().is_some_and(|items| !items.update.is_empty())
    }

    fn skipped_count(&self) -> Option<usize> {
        Some(self.skipped_items.len()).filter(|count| *count > 0)
    }

    fn state(
        &self,
        columns: &SourceColumns,
        watermarks: Vec<Watermark>,
        outcome: &Outcome,
    ) -> StreamState {
        let unmoved =
            self.start.stored.as_ref().filter(|stored| {
                stored.watermarks == watermarks && outcome.items_consumed.is_empty()
            });
        StreamState {
            source_identity: self.start.identity.clone(),
            target: TargetMark { id: self.start.mark.clone(), had_rows: false },
            updated_at: unmoved.map_or(self.present.now, |stored| stored.updated_at),
            watermarks,
            position: outcome
                .position
                .clone()
                .filter(|_| self.job.moves_on() && !self.job.load.is_slice)
                .or_else(|| self.start.position()),
            has_ledger: self.items.is_some(),
            columns: columns.all.clone(),
            // Reconciling gives each stored row that the source still has all of its columns.
            constant_columns: match self.start.changes.is_empty() {
                true => self.start.constant_columns(columns),
                false => columns.names().cloned().collect(),
            },
            is_rereadable: is_rereadable(self.job.load),
            repeats_keys: self.start.repeats_keys(),
            notes: outcome.notes.clone().or_else(|| self.start.notes.clone()),
            definition: Some(self.start.definition.clone()),
            skipped_items: self.skipped_count(),
        }
    }

    fn commit(
        &self,
        mut transaction: Box<dyn Transaction + '_>,
        state: StreamState,
        done: &mut Done,
        journal: &mut Journal<'_>,
    ) -> Result<()> {
        let Job { stream, kind, source, .. } = self.job;
        let is_same = |stored: &StreamState| {
            // With no cursor, the position alone says how far the stream has got.
            stored.watermarks == state.watermarks
                && stored.notes == state.notes
                && stored.definition == state.definition
                && stored.source_identity == state.source_identity
                && stored.skipped_items == state.skipped_items
                && (!state.watermarks.is_empty() || stored.position == state.position)
        };
        if self.is_followed
            && !done.counts.has_changes()
            && !self.changes_ledger(&done.outcome)
            && self.start.trusted().is_some_and(is_same)
        {
            return Ok(());
        }
        if kind == EventKind::Load {
            transaction.consume(stream, &done.outcome.items_consumed)?;
        }
        let position = done.outcome.position.clone().filter(|_| self.job.moves_on());
        let state =
            if kind == EventKind::Backfill { self.start.stored.clone() } else { Some(state) };
        let describe =
            |state: &Option<StreamState>| Watermark::describe(&state.as_ref()?.watermarks);
        let mut event = new_event(stream.clone(), kind, self.present.now);
        (event.counts, event.previous_watermark, event.new_watermark) =
            (done.counts, describe(&self.start.stored), describe(&state));
        journal.commit(
            transaction,
            vec![Receipt { sequence: journal.next_sequence(stream), event, state }],
        )?;
        if let Some(Err(error)) = position.map(|position| source.committed(&position)) {
            done.warnings.push(format!(
                "the rows are committed, but the source could not be told so: {error}"
            ));
        }
        Ok(())
    }
}

/// The items for one transaction. With a backlog, they are one batch of those that are due.
fn select(
    job: Job<'_>,
    listed: Vec<Item>,
    start: &Start,
    backlog: Option<&mut Backlog>,
    journal: &Journal<'_>,
) -> Result<Selection> {
    let settings = &job.load.source.settings;
    let ledger = match start.has_progress() {
        true => journal.destination().ledger(job.stream)?,
        false => Ledger::default(),
    };
    let mut items = Selection::of(job.source.as_ref(), listed, ledger, settings.detect_renames)?;
    if !start.changes.is_empty() {
        items.take_all();
    }
    if let Some(backlog) = backlog {
        // A later batch would be filtered by the watermark that an earlier one set, and would no
        // longer know that the definition had changed.
        let may_cut = (!job.load.mode.key().is_empty() || settings.cursor.is_empty())
            && start.changes.is_empty();
        backlog.choose(&items.listed, &mut items.chosen, may_cut);
    }
    Ok(items)
}
