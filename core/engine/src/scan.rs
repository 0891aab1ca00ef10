//! Asks a source for a scan, and reads it to its end.

use std::sync::Arc;

use arrow_schema::Schema;
use loadline_model::{
    Column, Error, Filter, Finish, Outcome, RejectedRow, Result, Scan, ScanPlan, ScanRequest,
    Source,
};
use loadline_plan::Settings;

use crate::columns::SourceColumns;
use crate::feed::Verdict;
use crate::items::Selection;
use crate::load::{Attempt, Job};
use crate::window::Window;
use crate::{Feed, RunOptions};

/// A connector that keeps asking for other types would otherwise never end.
const MAX_RESTARTS: usize = 5;

/// A wish to read the source again, with these types.
pub(crate) struct Restart {
    columns: Vec<Column>,
    reason: String,
    /// Rows to read besides those that were.
    pub(crate) reach_back: Option<Filter>,
}

impl Restart {
    pub(crate) fn reaching_back(columns: Vec<Column>, rows: Filter) -> Self {
        Self { columns, reason: String::new(), reach_back: Some(rows) }
    }
}

pub(crate) struct Planned {
    pub(crate) plan: ScanPlan,
    pub(crate) scan: Box<dyn Scan>,
    filter: Filter,
}

/// A scan whose every split has reported its end.
pub(crate) struct Read<T> {
    pub(crate) rows: T,
    /// How many the source gave, before the filter.
    pub(crate) delivered: u64,
    pub(crate) rejected: Vec<RejectedRow>,
    pub(crate) outcome: Outcome,
}

/// Repeats `pass` with the types that it asks for, until it asks no more.
pub(crate) fn with_restarts<T>(
    mut known: Vec<Column>,
    mut pass: impl FnMut(&[Column]) -> Result<Result<T, Restart>>,
) -> Result<T> {
    let mut misfit = String::new();
    for _ in 0..=MAX_RESTARTS {
        match pass(&known) {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(Restart { columns, reason, .. })) => {
                tracing::info!("starting again. {reason}");
                (known, misfit) = (columns, reason);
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

/// A request for every row.
pub(crate) fn request(settings: &Settings, known: &[Column], options: &RunOptions) -> ScanRequest {
    let mut request = ScanRequest::default();
    request.cursor = settings.ordering_columns();
    request.known_columns = known.to_vec();
    request.timezone = settings.timezone;
    request.cancellation = options.cancellation.clone();
    request
}

/// The filter depends on the cursor's type, which only a plan tells, so this may plan twice.
/// There are no columns if the source has nothing to read.
pub(crate) fn plan(
    attempt: &mut Attempt<'_>,
    known: &[Column],
) -> Result<(Planned, Window, Option<SourceColumns>)> {
    let load = attempt.job.load;
    let guess = Window::of(attempt, None)?;
    let first = plan_with(attempt, &guess, known)?;
    if first.plan.schema.fields().is_empty() {
        return Ok((first, guess, None));
    }
    let columns = SourceColumns::check(load, &first.plan.schema)?;
    let reads_again = attempt.start.check_plan(load, &first.plan, &columns)?;
    if reads_again {
        attempt.items.iter_mut().for_each(Selection::take_all);
    }
    let window = Window::of(attempt, Some(&columns))?;
    if window.read == guess.read && !reads_again {
        return Ok((first, window, Some(columns)));
    }
    drop(first);
    let second = plan_with(attempt, &window, known)?;
    let columns = SourceColumns::check(load, &second.plan.schema)?;
    Ok((second, window, Some(columns)))
}

fn plan_with(attempt: &Attempt<'_>, window: &Window, known: &[Column]) -> Result<Planned> {
    let Job { load, source, options, .. } = attempt.job;
    let mut request = request(&load.source.settings, known, options);
    request.filter = window.read.clone();
    request.incremental = attempt.job.moves_on() && !load.is_slice;
    request.key = load.source_key();
    request.position = attempt.start.position().filter(|_| request.incremental);
    request.notes = attempt.start.notes.clone();
    request.keeps_rows = attempt.start.keeps_rows();
    request.ledger_is_exact = attempt.ledger_is_exact && attempt.start.has_progress();
    match &attempt.items {
        Some(items) if items.chosen.is_empty() => Ok(Planned {
            plan: ScanPlan::new(Arc::new(Schema::empty()), Vec::new()),
            scan: Box::new(Outcome::default()),
            filter: request.filter,
        }),
        items => {
            request.items = items.iter().flat_map(|items| items.chosen.clone()).collect();
            let ledger_is_exact = request.ledger_is_exact;
            let mut planned = Planned::of(source.as_ref(), request)?;
            if let Some(items) =
                items.as_ref().filter(|_| ledger_is_exact && load.mode.key().is_empty())
            {
                mark_new_items(&mut planned.plan, items, !load.source.settings.cursor.is_empty());
            }
            Ok(planned)
        }
    }
}

/// Under a cursor, a new file may repeat the last rows of an earlier one, and they are overlap.
/// They are not if it has begun where another was rotated away.
fn mark_new_items(plan: &mut ScanPlan, items: &Selection, may_overlap: bool) {
    let reused = items.reused_ids();
    for split in &mut plan.splits {
        let is_new = |id: &String| !items.was_consumed(id) && (!may_overlap || reused.contains(id));
        split.is_new |= split.item.as_ref().is_some_and(is_new);
    }
}

impl Planned {
    pub(crate) fn of(source: &dyn Source, request: ScanRequest) -> Result<Self> {
        let (plan, scan) = source.plan(&request)?;
        Ok(Self { filter: plan.effective_filter.clone().unwrap_or(request.filter), plan, scan })
    }

    /// Has `consume` take the rows that pass the filter.
    pub(crate) fn read<T>(
        &mut self,
        job: Job<'_>,
        consume: impl FnOnce(Arc<Feed>, &Filter) -> Result<T>,
    ) -> Result<Result<Read<T>, Restart>> {
        self.read_from(job.source, &job.load.source.settings, job.options, consume)
    }

    pub(crate) fn read_from<T>(
        &mut self,
        source: &Arc<dyn Source>,
        settings: &Settings,
        options: &RunOptions,
        consume: impl FnOnce(Arc<Feed>, &Filter) -> Result<T>,
    ) -> Result<Result<Read<T>, Restart>> {
        let feed = Arc::new(Feed::new(
            source.clone(),
            &self.plan,
            crate::rejects::capacity(settings),
            options,
        ));
        let consumed = consume(feed.clone(), &self.filter);
        let (rows, reports) = match feed.verdict() {
            Verdict::Complete { reports, delivered, rejected } => {
                (Some((consumed?, delivered, rejected)), reports)
            }
            Verdict::Misfit => (None, Vec::new()),
            Verdict::Failed(error) => return Err(error),
            Verdict::Abandoned => {
                return Err(consumed
                    .err()
                    .unwrap_or_else(|| Error::internal("the source was not read to its end")));
            }
        };
        match (self.scan.finish(reports)?, rows) {
            (Finish::Restart { columns, reason }, _) => {
                Ok(Err(Restart { columns, reason, reach_back: None }))
            }
            (Finish::Done(outcome), Some((rows, delivered, rejected))) => {
                Ok(Ok(Read { rows, delivered, rejected, outcome }))
            }
            _ => Err(Error::internal(
                "the connector met a value that does not fit, and asked for no restart",
            )),
        }
    }
}
