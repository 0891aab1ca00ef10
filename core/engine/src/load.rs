//! The life of one load: plan, stage, advance the watermark, write, and commit with a receipt.

use std::sync::Arc;

use chrono::Utc;
use loadline_model::{
    Column, Error, Filter, Finish, Outcome, Result, Scan, ScanPlan, ScanRequest, Source,
};
use loadline_plan::{Load, NullCursor, SyncMode, WriteMode};
use loadline_state::{Counts, EventKind, Receipt, StreamId, StreamState, TargetMark, Watermark};

use crate::columns::SourceColumns;
use crate::failpoint::Failpoint;
use crate::feed::Verdict;
use crate::journal::new_event;
use crate::retry::with_retries;
use crate::start::{Start, is_rereadable};
use crate::watermark::{Present, doubtful_text};
use crate::{Feed, Input, Journal, LoadReport, Overlap, RunOptions, Staged, Write, window};

/// A connector that keeps asking for other types would otherwise never end.
const MAX_RESTARTS: usize = 5;

/// One load of one run.
pub(crate) struct Job<'a> {
    pub(crate) load: &'a Load,
    pub(crate) source: &'a Arc<dyn Source>,
    pub(crate) stream: &'a StreamId,
    pub(crate) kind: EventKind,
    pub(crate) options: &'a RunOptions,
}

/// One try at one transaction.
struct Attempt<'a> {
    job: &'a Job<'a>,
    identity: String,
    rebuild: bool,
    present: Present,
    start: Start,
    known_columns: Vec<Column>,
}

struct Planned {
    plan: ScanPlan,
    scan: Box<dyn Scan>,
    filter: Filter,
}

/// What an attempt did.
#[derive(Default)]
struct Done {
    filter: Filter,
    counts: Counts,
    warnings: Vec<String>,
    more: bool,
}

enum Pass {
    Done(Done),
    Restart { columns: Vec<Column>, reason: String },
}

impl Job<'_> {
    /// Fills in the report as it goes, so that after a failure it shows what had been committed.
    pub(crate) fn run(
        &self,
        mut rebuild: bool,
        journal: &mut Journal<'_>,
        report: &mut LoadReport,
    ) -> Result<()> {
        let watermarks = |journal: &Journal<'_>| {
            journal.latest(self.stream).map(Receipt::watermarks).unwrap_or_default().to_vec()
        };
        let previous = watermarks(journal);
        report.set_watermarks(&previous, &previous);
        loop {
            let attempt = || Attempt::new(self, rebuild, journal)?.run(journal);
            let (done, retries) = with_retries(
                self.load.source.settings.max_retries,
                &self.options.cancellation,
                attempt,
            )?;
            report.counts += done.counts;
            report.warn(retries.into_iter().chain(done.warnings));
            report.set_watermarks(&previous, &watermarks(journal));
            report.filter = (!done.filter.is_everything()).then(|| done.filter.to_string());
            if !done.more || !self.moves_on() {
                return Ok(());
            }
            rebuild = false;
        }
    }

    /// Whether the next load starts where this one ends.
    fn moves_on(&self) -> bool {
        self.load.is_incremental() && self.options.backfill.is_none()
    }
}

impl<'a> Attempt<'a> {
    fn new(job: &'a Job<'a>, rebuild: bool, journal: &Journal<'_>) -> Result<Self> {
        job.options.cancellation.check()?;
        let present = Present { now: Utc::now(), zone: job.load.source.settings.timezone };
        let identity = job.source.identity()?;
        let start = Start::find(job.load, job.stream, &identity, rebuild, journal)?;
        Ok(Self { job, identity, rebuild, present, known_columns: start.known_columns(), start })
    }

    fn run(mut self, journal: &mut Journal<'_>) -> Result<Done> {
        let mut misfit = String::new();
        for _ in 0..=MAX_RESTARTS {
            match self.pass(journal) {
                Ok(Pass::Done(done)) => return Ok(done),
                Ok(Pass::Restart { columns, reason }) => {
                    tracing::info!("starting again with wider types. {reason}");
                    (self.known_columns, misfit) = (columns, reason);
                }
                Err(mut error) if !misfit.is_empty() && error.place.is_none() => {
                    error.message = format!("{} ({misfit})", error.message);
                    return Err(error);
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::data(format!("the source's types kept changing while it was read. {misfit}")))
    }

    fn pass(&mut self, journal: &mut Journal<'_>) -> Result<Pass> {
        let (Planned { plan, mut scan, filter }, columns) = self.plan()?;
        Failpoint::AfterPlan.reach();
        let Job { load, source, options, .. } = *self.job;
        let mut done = Done { filter, ..Done::default() };
        done.warnings.extend(self.start.warning.clone().filter(|_| options.backfill.is_none()));
        if options.dry_run {
            return Ok(Pass::Done(done));
        }
        let Some(columns) = columns else { return self.nothing_to_read(scan.as_mut(), done) };

        let constant_columns = self.start.constant_columns(&columns);
        let drops_overlap =
            load.mode == WriteMode::Append && load.is_incremental() && !columns.cursor.is_empty();
        let settings = &load.source.settings;
        let repeats_keys = self.start.repeats_keys();
        let write = Write {
            mark: Some(&self.start.mark),
            schema_change: settings.schema_change,
            timezone: settings.timezone,
            label: settings
                .source_column
                .as_deref()
                .map(|column| (column, load.source.name.as_str())),
            cursor: &settings.cursor,
            is_past: self.present.is_past(&columns.cursor),
            null_is_oldest: repeats_keys,
            overlap: drops_overlap.then(|| Overlap { columns: constant_columns.clone() }),
            ..Write::new(&load.target, self.start.target.as_ref(), &load.mode, self.rebuild)
        };
        let mut transaction = journal.destination().begin(&options.cancellation)?;
        let feed = Arc::new(Feed::new(source.clone(), &plan, options));
        let staged = transaction.stage(
            &write,
            Input::Feed(feed.clone()),
            plan.effective_filter.as_ref().unwrap_or(&done.filter),
        );
        let (mut staged, outcome) = match conclude(staged, feed.verdict(), scan.as_mut())? {
            Ok(read) => read,
            Err(restart) => return Ok(restart),
        };

        let rows_skipped = self.handle_null_cursors(staged.as_mut())?;
        let watermarks = self.advance(&columns, staged.as_ref(), &mut done.warnings)?;
        let written = staged.write()?;
        done.counts = written.counts;
        done.counts.rows_skipped = rows_skipped;
        done.warnings.extend(self.twin_warning(written.already_held, &columns, &outcome, journal));
        done.warnings.extend(outcome.warnings.into_iter().chain(written.warnings));
        done.more = outcome.more;

        let unmoved = self.start.stored.as_ref().filter(|stored| stored.watermarks == watermarks);
        let state = StreamState {
            source_identity: self.identity.clone(),
            target: TargetMark { id: self.start.mark.clone(), had_rows: written.has_rows },
            updated_at: unmoved.map_or(self.present.now, |stored| stored.updated_at),
            watermarks,
            position: outcome.position.filter(|_| self.job.moves_on()),
            constant_columns,
            is_rereadable: is_rereadable(load),
            repeats_keys: repeats_keys || written.repeats_keys,
        };
        let position = state.position.clone();
        let receipt = self.receipt(state, done.counts, journal);
        journal.commit(transaction, vec![receipt])?;
        if let Some(Err(error)) = position.map(|position| source.committed(&position)) {
            done.warnings.push(format!(
                "the rows are committed, but the source could not be told so: {error}"
            ));
        }
        Ok(Pass::Done(done))
    }

    /// The filter depends on the cursor's type, which only a plan tells, so this may plan twice.
    /// There are no columns if the source has nothing to read yet.
    fn plan(&mut self) -> Result<(Planned, Option<SourceColumns>)> {
        let load = self.job.load;
        let first = self.plan_with(self.filter(None)?)?;
        if first.plan.schema.fields().is_empty() {
            return Ok((first, None));
        }
        let columns = SourceColumns::check(load, &first.plan.schema)?;
        self.start.check_columns(load, &columns)?;
        self.start.check_cursor(load, &columns.cursor)?;
        let filter = self.filter(Some(&columns))?;
        if filter == first.filter {
            return Ok((first, Some(columns)));
        }
        drop(first);
        let second = self.plan_with(filter)?;
        let columns = SourceColumns::check(load, &second.plan.schema)?;
        Ok((second, Some(columns)))
    }

    fn filter(&self, columns: Option<&SourceColumns>) -> Result<Filter> {
        let settings = &self.job.load.source.settings;
        Ok(match (&self.job.options.backfill, columns.map(SourceColumns::typed_cursor)) {
            (Some(backfill), Some(Some([first, ..]))) => {
                window::range(backfill, first, settings.timezone)?
            }
            (Some(_), Some(_)) => Filter::any([]),
            (Some(_), None) | (None, Some(None)) => Filter::EVERYTHING,
            (None, _) => window::since(self.start.watermarks(), settings),
        })
    }

    fn plan_with(&self, filter: Filter) -> Result<Planned> {
        let Job { load, source, options, .. } = *self.job;
        let mut request = ScanRequest::default();
        request.filter = filter;
        request.incremental = self.job.moves_on();
        request.cursor = load.source.settings.cursor.clone();
        request.key = load.mode.key().to_vec();
        request.position = self.start.position().filter(|_| request.incremental);
        request.known_columns = self.known_columns.clone();
        request.timezone = load.source.settings.timezone;
        request.cancellation = options.cancellation.clone();
        let (plan, scan) = source.plan(&request)?;
        Ok(Planned { plan, scan, filter: request.filter })
    }

    fn nothing_to_read(&self, scan: &mut dyn Scan, mut done: Done) -> Result<Pass> {
        if let Finish::Done(outcome) = scan.finish(Vec::new())? {
            done.warnings = outcome.warnings;
        }
        if self.start.replaces {
            let message = format!(
                "the source has nothing to rebuild the table from. {}",
                done.warnings.join("; ")
            );
            return Err(Error::data(message.trim_end()));
        }
        Ok(Pass::Done(done))
    }

    fn handle_null_cursors(&self, staged: &mut dyn Staged) -> Result<u64> {
        let source = &self.job.load.source;
        let lacks_cursor = window::lacks_cursor(&source.settings.cursor);
        match source.settings.null_cursor {
            NullCursor::Include => Ok(0),
            NullCursor::Skip => staged.discard(&lacks_cursor),
            NullCursor::Fail => match staged.count(&lacks_cursor)? {
                0 => Ok(0),
                rows => Err(Error::data(format!(
                    "rows of `{}` where {lacks_cursor}: {rows}",
                    source.name
                ))
                .at(source.origin.of("null_cursor"))
                .hint("give them a value, or set `null_cursor` to `include` or `skip`")),
            },
        }
    }

    fn advance(
        &self,
        columns: &SourceColumns,
        staged: &dyn Staged,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Watermark>> {
        if self.job.load.source.settings.sync_mode != SyncMode::Incremental
            || self.job.options.backfill.is_some()
        {
            return Ok(Vec::new());
        }
        warnings.extend(self.present.warnings(&columns.cursor, staged)?);
        let watermarks = self.present.advance(self.start.watermarks(), &columns.cursor, staged)?;
        warnings.extend(
            watermarks
                .iter()
                .filter_map(|watermark| doubtful_text(watermark, self.start.watermarks())),
        );
        Ok(watermarks)
    }

    /// Overlap is normal. It is worth a warning only where an equal row may have been a new one.
    fn twin_warning(
        &self,
        dropped: u64,
        columns: &SourceColumns,
        outcome: &Outcome,
        journal: &Journal<'_>,
    ) -> Option<String> {
        let Job { load, stream, .. } = *self.job;
        let mut others = journal.receipts().iter().filter(|receipt| receipt.stream() != stream);
        let is_shared = others.any(|other| {
            other.state.as_ref().is_some_and(|state| state.target.id == self.start.mark)
        });
        let cause = match &self.start.stored {
            _ if dropped == 0 => return None,
            _ if is_shared && load.source.settings.source_column.is_none() => {
                "other sources load into it too, which `source_column` would tell apart"
            }
            None => "this is the stream's first load",
            Some(stored) if stored.source_identity != self.identity => "the source is another one",
            Some(_) if outcome.shrank => "the source has shrunk",
            Some(_) if self.start.has_lost_columns(columns) => {
                "columns that told them apart have left the source"
            }
            Some(_) => return None,
        };
        Some(format!(
            "rows dropped because `{}` already holds their equals: {dropped}; they may be new twins, since {cause}",
            load.target
        ))
    }

    fn receipt(&self, state: StreamState, counts: Counts, journal: &Journal<'_>) -> Receipt {
        let Job { stream, kind, .. } = *self.job;
        let state =
            if kind == EventKind::Backfill { self.start.stored.clone() } else { Some(state) };
        let describe =
            |state: &Option<StreamState>| Watermark::describe(&state.as_ref()?.watermarks);
        let mut event = new_event(stream.clone(), kind, self.present.now);
        event.counts = counts;
        event.previous_watermark = describe(&self.start.stored);
        event.new_watermark = describe(&state);
        Receipt { sequence: journal.next_sequence(stream), event, state }
    }
}

/// The staged rows, if every split reported its end and the scan agrees. Else the restart it asks for.
fn conclude<T>(
    staged: Result<T>,
    verdict: Verdict,
    scan: &mut dyn Scan,
) -> Result<Result<(T, Outcome), Pass>> {
    let (staged, reports) = match verdict {
        Verdict::Complete(reports) => (Some(staged?), reports),
        Verdict::Misfit => (None, Vec::new()),
        Verdict::Failed(error) => return Err(error),
        Verdict::Abandoned => {
            return Err(staged
                .err()
                .unwrap_or_else(|| Error::internal("the source was not read to its end")));
        }
    };
    match (scan.finish(reports)?, staged) {
        (Finish::Restart { columns, reason }, _) => Ok(Err(Pass::Restart { columns, reason })),
        (Finish::Done(outcome), Some(staged)) => Ok(Ok((staged, outcome))),
        _ => Err(Error::internal(
            "the connector met a value that does not fit, and asked for no restart",
        )),
    }
}
