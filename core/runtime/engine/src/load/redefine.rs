//! Brings the stored rows under new column rules, in a commit that comes before the load's own.

use loadline_model::{Column, Result, is_among};
use loadline_plan::Mask;
use loadline_state::{Backfills, EventKind, Receipt, StreamState, Watermark};

use super::job::Job;
use super::plan::ruled;
use super::resume::redefinition::Redefinition;
use crate::journal::{Journal, Settled, new_event, random_id};
use crate::ports::alteration::{Alteration, AlteredColumn};
use crate::ports::destination::{Commit, LedgerChange, StreamCommit, Transaction};
use crate::source::columns::SourceColumns;
use crate::source::restart::Restart;
use crate::source::secrecy::WITHHELD;

/// A misspelt `select` would drop the column that was meant, so the source must know every name.
pub(super) fn check(job: &Job<'_>, Redefinition { start, .. }: &Redefinition<'_>) -> Result<()> {
    let known = start.stored().map(StreamState::source_columns).unwrap_or_default();
    let mut named = start.settings().rules.named();
    if named.all(|(_, column)| Column::find(&known, column).is_some()) {
        return Ok(());
    }
    let mut request = job.scanner().request(&known);
    request.notes.clone_from(&start.notes);
    let (plan, scan) = job.scanner().plan(request)?;
    let columns = match plan.schema.fields().is_empty() {
        true => SourceColumns { given: known, ..SourceColumns::default() },
        false => SourceColumns::check(start.load, &plan, &scan.given)?,
    };
    ruled::require_columns(start, &columns)
}

/// Gives the reason to begin the load again.
pub(super) fn commit(
    job: &Job<'_>,
    Redefinition { start, columns, definition, state }: Redefinition<'_>,
    mut transaction: Box<dyn Transaction + '_>,
    journal: &mut Journal<'_>,
) -> Result<Restart> {
    if !transaction.claim(&start.table)? {
        return Ok(Restart::Conflict);
    }
    let (rules, workbench) = (&start.settings().rules, job.backend.workbench);
    if let Some(target) = start.table.as_read.as_ref().filter(|_| !columns.is_empty()) {
        let label = start.stored_label().filter(|_| start.shares_target);
        let (table, mask_key) = (&start.load.target, &rules.mask_key);
        workbench.alter(&Alteration { table, target, columns, label, mask_key })?;
        workbench.forget_items(job.stream, None)?;
    }
    if start.hides_more() {
        transaction.withhold_rejects(job.stream, WITHHELD)?;
    }

    // The next load goes by the last event, so this one repeats what matters of that.
    let last = start.latest.as_ref().map(|receipt| &receipt.event);
    let kind = last.map_or(EventKind::Load, |event| event.kind);
    let mut event = new_event(&random_id(), job.stream, kind, start.clock.now);
    event.counts.rows_processed = last.map_or(0, |event| event.counts.rows_processed);
    event.new_watermark = state.as_ref().and_then(|it| Watermark::describe(&it.watermarks));
    event.previous_watermark.clone_from(&event.new_watermark);
    let mut receipt = Receipt::after(start.latest.as_ref(), event, state);
    if receipt.state.is_none() {
        receipt.backfills = Some(Backfills { definition, notes: start.notes.clone() });
    }

    let commit = Commit {
        id: receipt.event.id.clone(),
        tables: vec![start.table.clone()],
        streams: vec![StreamCommit { receipt, ledger: LedgerChange::default() }],
    };
    let max_retries = start.settings().max_retries;
    match journal.commit(transaction, commit, max_retries, &job.options.cancellation)? {
        Settled::Done(receipts) => {
            receipts.iter().for_each(|receipt| journal.copy_to_store(receipt));
            Ok(Restart::Redefined)
        }
        Settled::Conflict => Ok(Restart::Conflict),
    }
}

/// Tells the user what becomes of the stored rows.
pub(super) fn warnings(redefinition: &Redefinition<'_>) -> impl Iterator<Item = String> + use<> {
    altered_warning(redefinition).into_iter().chain(unselected_warning(redefinition))
}

/// Such a column may be the user's own, or one that has left the source.
fn unselected_warning(Redefinition { start, columns, .. }: &Redefinition<'_>) -> Option<String> {
    let (settings, target) = (start.settings(), start.joined_target()?);
    let own: Vec<_> = start
        .system
        .bookkeeping()
        .chain(&start.system.deleted)
        .chain(&settings.source_column)
        .collect();
    let stays = |name: &&str| {
        settings.rules.hiding(settings.rules.source_name(name)) == Some("select")
            && !is_among(name, &own)
            && columns.iter().all(|it| it.name != *name)
    };
    let staying: Vec<_> = target.columns.iter().map(|it| it.name.as_str()).filter(stays).collect();
    (!staying.is_empty()).then(|| {
        format!(
            "columns of `{}` that the source does not give keep their values, unless `exclude` \
             names them: `{}`",
            start.load.target,
            staying.join("`, `")
        )
    })
}

fn altered_warning(Redefinition { start, columns, .. }: &Redefinition<'_>) -> Option<String> {
    let describe = |AlteredColumn { name, new_name, mask, .. }: &AlteredColumn| {
        let fate = match (new_name, mask) {
            (None, _) => "dropped".to_owned(),
            (_, Some(Mask::Hash)) => "hashed".to_owned(),
            (_, Some(_)) => "made NULL".to_owned(),
            (Some(new_name), None) => format!("renamed to `{new_name}`"),
        };
        format!("`{name}` is {fate}")
    };
    let changes: Vec<_> = columns.iter().map(describe).collect();
    let table = &start.load.target;
    (!changes.is_empty())
        .then(|| format!("new rules apply to the stored rows of `{table}`: {}", changes.join(", ")))
}
