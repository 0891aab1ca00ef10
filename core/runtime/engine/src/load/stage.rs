//! Step 3, stage: reads the splits onto the workbench, and learns what the write depends on.

pub(crate) mod cursors;
pub(crate) mod deletes;
mod items;

use chrono::SubsecRound;
use loadline_model::destination::Feature;
use loadline_model::{Outcome, RejectedRow, TableName};
use loadline_plan::{NullCursor, OnBadRow};

use self::cursors::{Greatest, Survey};
use self::deletes::Inference;
use super::job::Job;
use super::plan::PlannedScan;
use super::resume::start::Start;
use crate::ports::destination::Transaction;
use crate::ports::staging::{AddedColumns, ColumnRoles, Forecast, OnTie, Staging};
use crate::ports::survey::Question;
use crate::ports::workbench::{Input, ShapedRows};
use crate::ports::write::Write;
use crate::source::restart::{Learnt, Restart, Stop};
use crate::source::scan::{OpenScan, Scanned};

pub(super) struct Staged<'a> {
    /// `None` if the source had nothing to read.
    pub(super) rows: Option<Box<dyn ShapedRows + 'a>>,
    pub(super) facts: StageFacts,
}

/// What the read has shown.
#[derive(Debug, Default)]
pub(crate) struct StageFacts {
    /// The source's own account.
    pub(crate) outcome: Outcome,
    pub(crate) rejected: Vec<RejectedRow>,
    /// Rows left out because their cursor is NULL.
    pub(crate) rows_skipped: u64,
    /// One for each watermark, or for the whole cursor if it is a tuple.
    pub(crate) greatest: Vec<Greatest>,
    pub(crate) deletes: Inference,
    pub(crate) warnings: Vec<String>,
}

/// A distributed workbench needs the write that is `foreseen`.
pub(super) fn stage_rows<'a>(
    job: &Job<'a>,
    start: &'a Start<'_>,
    planned: &PlannedScan,
    scan: OpenScan<'_>,
    learnt: &Learnt,
    foreseen: Option<Write>,
    transaction: &mut dyn Transaction,
) -> Result<Staged<'a>, Stop> {
    let workbench = job.backend.workbench;
    if workbench.is_distributed() {
        claim(job, start, transaction)?;
    }
    // On one machine, other runs are kept waiting only once the source has been read.
    let mut claim_target = |outcome: &Outcome| -> Result<(), Stop> {
        claim(job, start, transaction)?;
        items::follow_ledger(workbench, start, planned)?;
        Ok(items::forget_emptied(workbench, start, planned, outcome)?)
    };
    let Some(columns) = &planned.columns else {
        let outcome = scan.finish_empty()?;
        claim_target(&outcome)?;
        return Ok(Staged { rows: None, facts: StageFacts { outcome, ..StageFacts::default() } });
    };

    let questions = Question::asked_by(|rows| cursors::survey(start, columns, rows))?;
    let staging = Staging {
        forecast: foreseen.map(|write| Forecast { questions, write }),
        edit_tracking: items::edit_tracking(start, planned),
        may_pass_through: may_pass_through(start, learnt),
        ..staging(job, start)
    };
    let stage = |feed, filter: &_| workbench.stage(staging, Input::Feed(feed), filter);
    let Scanned { mut rows, delivered, mut rejected, outcome } = scan.read(&planned.plan, stage)?;
    if rows.has_passed_repeated_keys()? {
        return Err(Restart::RepeatedKeys.into());
    }
    claim_target(&outcome)?;

    let late = late_warning(&outcome, delivered, rows.row_count());
    let mut warnings = Vec::from_iter(late.filter(|_| !planned.window.read.is_everything()));
    if start.settings().on_bad_row == OnBadRow::Reject {
        rejected.extend(rows.take_unstorable(job.scanner().max_bad_rows())?);
    }
    let Survey { rows_skipped, for_watermarks: greatest, slice_ends, warnings: of_cursors } =
        cursors::survey(start, columns, rows.as_mut())?;
    warnings.extend(of_cursors);
    let read = deletes::ReadFacts {
        rows_staged: rows.row_count(),
        rows_skipped,
        has_rejects: !rejected.is_empty(),
        has_reached_back: learnt.reach_back.is_some(),
        slice_ends,
    };

    let mut rows = rows.shape(&mut warnings)?;
    let deletes = deletes::infer(job, start, planned, columns, &read, rows.as_mut())?;
    let facts = StageFacts { outcome, rejected, rows_skipped, greatest, deletes, warnings };
    Ok(Staged { rows: Some(rows), facts })
}

/// The tables that a load's transaction must lock.
pub(super) fn locked_tables(job: &Job<'_>, start: &Start<'_>) -> Vec<TableName> {
    let locks_several = !job.backend.destination.has(Feature::CommitPerTable);
    let parts = start.loaded_parts().filter(|_| locks_several).map(|(table, _)| table);
    [&start.table].into_iter().chain(parts).map(|table| table.name.clone()).collect()
}

/// Locks the target. A table of parts that this load completes takes its place first.
fn claim(job: &Job<'_>, start: &Start<'_>, transaction: &mut dyn Transaction) -> Result<(), Stop> {
    transaction.lock(&locked_tables(job, start))?;
    let parts = start.loaded_parts().map(|(table, _)| table);
    for table in [&start.table].into_iter().chain(parts) {
        if !transaction.claim(table)? {
            return Err(Restart::Conflict.into());
        }
    }
    if let Some(parts) = parts {
        transaction.rename(&parts.name, &start.table.name, start.load.mode.key())?;
    }
    Ok(())
}

pub(super) fn staging<'a>(job: &Job<'_>, start: &'a Start<'_>) -> Staging<'a> {
    let load = start.load;
    let (key, on_tie) = match load.business_key.as_slice() {
        // The source vouches for the keys of its parts.
        _ if start.is_part() => (&[][..], OnTie::LastWins),
        [] => (load.mode.key(), OnTie::LastWins),
        business_key => (business_key, OnTie::Fail),
    };
    // Versions begin by the source's clock under a change feed, so all must.
    let part = start.feed_part();
    let now = part.map(|it| it.at).or(job.options.processing_time).unwrap_or(start.clock.now);
    let earlier = start.stored().and_then(|state| state.definition.as_ref());
    let earlier = earlier.filter(|_| !start.changes.is_empty());
    Staging {
        table: &start.table.name,
        placement: start.placement(),
        shape: &load.shape,
        added: AddedColumns {
            system: &start.system,
            now: now.naive_utc().trunc_subsecs(6),
            label: start.label(),
            owns_stored_rows: start.stored_for_target().is_some() && !start.shares_target,
            earlier_deleted_column: earlier.and_then(|it| it.deleted_column.as_deref()),
            valid_from: start.settings().valid_from.as_deref(),
            snapshot_commit: part.map_or(0, |it| it.commit),
        },
        roles: ColumnRoles {
            key,
            on_tie,
            cursor: start.settings().ordering_columns(),
            partition: &load.partition,
            partition_by: match start.settings().partition_by.as_slice() {
                [] => &load.partition,
                columns => columns,
            },
        },
        schema_change: start.settings().schema_change,
        timezone: start.settings().timezone,
        edit_tracking: None,
        may_pass_through: false,
        forecast: None,
    }
}

/// Whether every row that is read is expected to be added, with no look at the stored ones.
fn may_pass_through(start: &Start<'_>, learnt: &Learnt) -> bool {
    let (load, settings) = (start.load, start.settings());
    let has_overlap = load.is_incremental() && !settings.cursor.is_empty();
    let only_adds =
        !start.has_key() && !has_overlap && start.changes.is_empty() && load.partition.is_empty();
    let repeats_keys = learnt.repeats_keys || start.stored().is_some_and(|it| it.repeats_keys);
    let only_adds = only_adds && load.business_key.is_empty() && !load.is_captured();
    (start.joined_target().is_none() || start.is_part() || only_adds)
        && settings.on_bad_row == OnBadRow::Fail
        && settings.null_cursor != NullCursor::Skip
        && !repeats_keys
}

/// Counts the rows that the source knows to be new, and that the filter turned away.
fn late_warning(outcome: &Outcome, delivered: u64, staged: u64) -> Option<String> {
    let late = outcome.new_rows_unread? + delivered.saturating_sub(staged);
    (late > 0).then(|| {
        format!(
            "new rows that lie below the watermark and were not loaded: {late}; load them with \
             --from, and set `lookback` or a key to catch such rows"
        )
    })
}
