//! The life of one load: plan, stage, advance the watermark, write, and commit with a receipt.

use std::sync::Arc;

use chrono::Utc;
use loadline_model::{Column, Error, Filter, Finish, Outcome, RejectedRow, Result, Source};
use loadline_plan::Load;
use loadline_state::{
    Counts, EventKind, Failpoint, Receipt, StreamId, StreamState, TargetMark, Watermark,
};

use crate::backlog::Backlog;
use crate::columns::SourceColumns;
use crate::items::Selection;
use crate::journal::new_event;
use crate::retry::with_retries;
use crate::scan::{self, Planned, Read, Restart, with_restarts};
use crate::start::{Start, is_rereadable};
use crate::watermark::Present;
use crate::window::Window;
use crate::{
    Input, Journal, LoadReport, RunOptions, Transaction, Written, deletes, nulls, overlap, rejects,
    write,
};

/// One load of one run.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) load: &'a Load,
    pub(crate) source: &'a Arc<dyn Source>,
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
        // Each slice is another file of the same data.
        let identity = (!job.load.is_slice).then(|| job.source.identity()).transpose()?;
        let start = Start::find(job.load, job.stream, identity, rebuild, journal)?;
        let is_followed = backlog.is_some();
        let has_items = job.moves_on() && !job.load.is_slice && job.source.has_items()?;
        let items = has_items
            .then(|| Selection::of(job, &start, backlog, journal.destination()))
            .transpose()?;
        Ok(Self { job, rebuild, present, start, items, is_followed })
    }

    fn pass(
        &mut self,
        known: &[Column],
        journal: &mut Journal<'_>,
    ) -> Result<Result<Done, Restart>> {
        let Job { load, stream, options, .. } = self.job;
        let (mut planned, window, columns) = scan::plan(self, known)?;
        Failpoint::AfterPlan.reach();
        let warnings = self
            .start
            .warning
            .iter()
            .filter(|_| options.backfill.is_none())
            .chain(&window.failures)
            .cloned()
            .collect();
        let mut done = Done { filter: window.selected.clone(), warnings, ..Done::default() };
        if options.dry_run {
            return Ok(Ok(done));
        }
        let Some(columns) = columns else {
            return self.without_rows(planned, done, journal).map(Ok);
        };

        let mut transaction = journal.destination().begin(&options.cancellation)?;
        let Filled { mut written, watermarks, rejected, outcome } =
            match self.fill(transaction.as_ref(), &mut planned, &window, &columns, journal)? {
                Ok(filled) => filled,
                Err(restart) => return Ok(Err(restart)),
            };
        (done.counts, done.outcome) = (written.counts, outcome);
        done.counts.rows_rejected = transaction.reject(stream, &rejected)?;
        done.warnings.extend(rejects::judge(load, done.counts.rows_rejected, &rejected)?);
        done.warnings.append(&mut written.warnings);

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
        write::require_own_files(self, &planned.plan, journal)?;
        let write = write::describe(self, columns, &planned.plan, journal);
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
        Ok(inference.run(self.job, columns, staged, &mut written)?.map(|()| Filled {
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
        done.outcome
            .warnings
            .extend(self.items.iter().filter_map(|items| items.warning(&self.start.identity)));
        if self.start.replaces {
            return Err(Error::data(
                format!(
                    "the source has nothing to build the table from. {}",
                    done.outcome.warnings.join("; ")
                )
                .trim_end(),
            ));
        }
        if let Some(state) =
            self.start.trusted().filter(|_| !done.outcome.items_consumed.is_empty())
        {
            self.commit(
                journal.destination().begin(&self.job.options.cancellation)?,
                state.clone(),
                &mut done,
                journal,
            )?;
        }
        Ok(done)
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
            constant_columns: self.start.constant_columns(columns),
            is_rereadable: is_rereadable(self.job.load),
            repeats_keys: self.start.repeats_keys(),
            notes: outcome.notes.clone().or_else(|| self.start.notes.clone()),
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
                && (!state.watermarks.is_empty() || stored.position == state.position)
        };
        if self.is_followed
            && !done.counts.has_changes()
            && done.outcome.items_consumed.is_empty()
            && self.start.trusted().is_some_and(is_same)
        {
            return Ok(());
        }
        if kind == EventKind::Load {
            transaction.consume(
                stream,
                &done.outcome.items_consumed,
                self.start.trusted().is_none(),
            )?;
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
