//! Step 5, commit: carries out the write, and makes it durable together with its receipt.

use loadline_model::{Comparison, Filter, RejectedRow, Result, Value};
use loadline_plan::Load;
use loadline_state::{Backfills, Counts, Receipt, Watermark};

use super::decide::Decision;
use super::job::Job;
use super::resume::start::Start;
use super::stage::Staged;
use crate::journal::{Journal, Settled, new_event};
use crate::ports::destination::{Commit, StreamCommit, TableCommit, Transaction};
use crate::ports::write::Written;
use crate::source::restart::{Discovery, Restart, Stop};
use crate::source::secrecy::WITHHELD;

/// What is now durable.
#[derive(Default)]
pub(super) struct Committed {
    /// `None` if nothing was worth a commit.
    pub(super) receipt: Option<Receipt>,
    pub(super) counts: Counts,
    pub(super) warnings: Vec<String>,
}

/// A write that is done, in a transaction that has yet to commit.
pub(super) struct Pending {
    /// `None` if nothing is worth a commit.
    pub(super) commit: Option<(TableCommit, StreamCommit)>,
    pub(super) counts: Counts,
    pub(super) warnings: Vec<String>,
}

pub(super) fn commit(
    job: &Job<'_>,
    load_id: &str,
    start: &Start<'_>,
    staged: &mut Staged<'_>,
    decision: Decision,
    mut transaction: Box<dyn Transaction + '_>,
    journal: &mut Journal<'_>,
) -> Result<Committed, Stop> {
    let Pending { commit, counts, warnings } =
        write(job, load_id, start, staged, decision, transaction.as_mut())?;
    let Some((table, stream)) = commit else {
        return Ok(Committed { receipt: None, counts, warnings });
    };
    let commit = Commit { id: load_id.to_owned(), tables: vec![table], streams: vec![stream] };
    let max_retries = start.settings().max_retries;
    match journal.commit(transaction, commit, max_retries, &job.options.cancellation)? {
        Settled::Done(mut receipts) => {
            let receipt = receipts.pop();
            // An earlier try of this load may be the one that took effect.
            let own = receipt.as_ref().filter(|receipt| receipt.event.id == load_id);
            let counts = own.map_or(counts, |receipt| receipt.event.counts);
            Ok(Committed { receipt, counts, warnings })
        }
        Settled::Conflict => Err(Restart::Conflict.into()),
    }
}

/// Carries out the write, and makes its receipt.
pub(super) fn write(
    job: &Job<'_>,
    load_id: &str,
    start: &Start<'_>,
    staged: &mut Staged<'_>,
    decision: Decision,
    transaction: &mut dyn Transaction,
) -> Result<Pending, Stop> {
    let Decision { mut state, ledger, mut warnings, .. } = decision;
    let mut counts = Counts::default();
    if start.hides_more() {
        transaction.withhold_rejects(job.stream, WITHHELD)?;
    }
    if let Some((rows, write)) = staged.rows.take().zip(decision.write) {
        let written = rows.write(&write)?;
        if written.lacks_rows {
            let reason =
                format!("`{}` lacks a row that has changed in the source", start.load.target);
            return Err(Restart::Discovery(Discovery::Rebuilt(reason)).into());
        }
        counts = written.counts;
        counts.rows_skipped = staged.facts.rows_skipped;
        if let Some((_, parts)) = start.loaded_parts() {
            counts += parts.counts;
            counts.rows_inserted -= std::mem::take(&mut counts.rows_deleted);
        }
        counts.rows_rejected = transaction.reject(job.stream, &staged.facts.rejected)?;
        warnings.extend(check_rejects(start.load, counts.rows_rejected, &staged.facts.rejected)?);
        warnings.extend(overlap_warning(start.load, &written, decision.reason_to_doubt_overlap));
        if let Some(state) = state.as_mut().filter(|_| !start.is_backfill()) {
            state.target.had_rows = written.has_rows;
            state.repeats_keys |= written.repeats_keys;
        }
        warnings.extend(written.into_warnings());
        if decision.may_repeat_keys {
            warnings.extend(repeated_keys_warning(job, start)?);
        }
    }
    if !decision.needs_receipt && !counts.has_changes() {
        return Ok(Pending { commit: None, counts, warnings });
    }

    let mut event = new_event(load_id, job.stream, job.kind(), start.clock.now);
    event.counts = counts;
    event.previous_watermark = start.stored().and_then(|it| Watermark::describe(&it.watermarks));
    event.new_watermark = state.as_ref().and_then(|it| Watermark::describe(&it.watermarks));
    let mut receipt = Receipt::after(start.latest.as_ref(), event, state);
    if receipt.state.is_none() {
        let notes = staged.facts.outcome.notes.clone().or_else(|| start.notes.clone());
        receipt.backfills = Some(Backfills { definition: start.definition.clone(), notes });
    }
    let table = TableCommit { mark: Some(start.mark.clone()), ..start.table.clone() };
    Ok(Pending { commit: Some((table, StreamCommit { receipt, ledger })), counts, warnings })
}

/// Fails if there are too many `new` rejects, and else warns of them.
fn check_rejects(load: &Load, new: u64, met: &[RejectedRow]) -> Result<Option<String>> {
    let Some(example) = met.last().filter(|_| new > 0) else { return Ok(None) };
    let limit = load.source.settings.max_rejects;
    if new > limit {
        return Err(example.error.clone().context(format!(
            "{new} rows are bad, which is more than `max_rejects` ({limit}); the last"
        )));
    }
    Ok(Some(format!("bad rows that went to _loadline.rejects: {new}")))
}

fn overlap_warning(load: &Load, written: &Written, reason: Option<&str>) -> Option<String> {
    let reason = reason.filter(|_| written.overlap_dropped > 0)?;
    Some(format!(
        "rows dropped because `{}` already holds their equals: {}; they may be new twins, since \
         {reason}",
        load.target, written.overlap_dropped
    ))
}

/// A write by key collapses only the keys whose rows it changes.
fn repeated_keys_warning(job: &Job<'_>, start: &Start<'_>) -> Result<Option<String>> {
    let Load { target, mode, .. } = start.load;
    let current = start.system.validity.iter().map(|[_, _, is_current]| {
        Filter::compare(is_current, Comparison::Equal, Value::Boolean(true))
    });
    let repeated =
        job.backend.workbench.count_repeated(target, mode.key(), &Filter::all(current))?;
    Ok((repeated > 0).then(|| {
        format!(
            "keys that still have several rows in `{target}`, from before it had a key: \
             {repeated}; remove the extra rows, or rebuild the table with --full-refresh"
        )
    }))
}
