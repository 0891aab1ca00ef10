//! Step 4, decide the write: says what to write, and the stream's state afterwards. It does no I/O.

#[cfg(test)]
mod tests;
mod watermarks;
mod write;

use loadline_model::{Column, Error, Result};
use loadline_state::{Listing, StreamState, TargetMark};

use super::plan::selection::Selection;
use super::plan::{PlannedScan, ruled};
use super::resume::changes::is_rereadable;
use super::resume::parts::Parts;
use super::resume::start::Start;
use super::stage::StageFacts;
use super::stage::deletes::Inference;
use crate::definition;
use crate::ports::destination::LedgerChange;
use crate::ports::write::Write;
use crate::source::columns::SourceColumns;

/// All that a commit consists of, but for the counts that only the write can give.
#[derive(Debug, Default)]
pub(super) struct Decision {
    /// `None` if there are no rows.
    pub(super) write: Option<Write>,
    /// `None` for a stream that has only been backfilled.
    pub(super) state: Option<StreamState>,
    pub(super) ledger: LedgerChange,
    /// Whether there is to be a receipt even if no row changes.
    pub(super) needs_receipt: bool,
    /// Why rows that are dropped as overlap may be new ones that happen to equal stored ones.
    pub(super) reason_to_doubt_overlap: Option<&'static str>,
    /// Whether the target may hold a key several times, since it was loaded without one.
    pub(super) may_repeat_keys: bool,
    pub(super) warnings: Vec<String>,
}

/// A load that `skips_idle` leaves no receipt when it changes nothing, as one that is followed does.
pub(super) fn decide_write(
    start: &Start<'_>,
    planned: &PlannedScan,
    staged: &StageFacts,
    skips_idle: bool,
) -> Result<Decision> {
    let mut ledger = planned.ledger_change(start);
    if !start.is_backfill() {
        ledger.consumed.clone_from(&staged.outcome.items_consumed);
    }
    let Some(columns) = &planned.columns else {
        return decide_without_rows(start, planned, staged, ledger);
    };

    let state = next_state(start, planned, columns, staged);
    let mut warnings = watermarks::text_warnings(start, &state.watermarks);
    if let Inference::Withheld(reason) = staged.deletes {
        warnings.push(format!("no deletes were inferred, because {reason}"));
    }
    warnings.extend(own_mark_warning(start, columns));
    let is_as_stored = start.follows_plain_load
        && !start.is_backfill()
        && start.trusted().is_some_and(|it| has_stayed(it, &state, start.resumes_by_position));
    Ok(Decision {
        write: Some(write::choose(start, planned, columns, &staged.deletes)?),
        needs_receipt: !skips_idle || !is_as_stored || ledger.has_news(),
        state: if start.is_backfill() { start.stored().cloned() } else { Some(state) },
        ledger,
        may_repeat_keys: start.has_key() && was_appended(start),
        reason_to_doubt_overlap: reason_to_doubt_overlap(start, planned, columns, staged),
        warnings,
    })
}

/// The write that [`decide_write`] will choose, but for the deletes that the rows may yet show.
pub(super) fn foresee_write(start: &Start<'_>, planned: &PlannedScan) -> Result<Option<Write>> {
    let choose = |columns| write::choose(start, planned, columns, &Inference::Nothing);
    planned.columns.as_ref().map(choose).transpose()
}

/// The source has no columns to show, but may have gone through items.
fn decide_without_rows(
    start: &Start<'_>,
    planned: &PlannedScan,
    staged: &StageFacts,
    ledger: LedgerChange,
) -> Result<Decision> {
    let mut warnings = Vec::new();
    if planned.items.as_ref().is_some_and(|items| items.listed.is_empty()) {
        warnings.push(format!("no file matches {}", start.identity));
    }
    if start.replaces() {
        let causes = [staged.outcome.warnings.clone(), warnings].concat().join("; ");
        let message = format!("the source has nothing to build the table from. {causes}");
        return Err(Error::data(message.trim_end()));
    }
    let Some(stored) = start.trusted().filter(|_| start.advances()) else {
        return Ok(Decision { warnings, ..Decision::default() });
    };
    let state = StreamState {
        source_identity: start.identity.clone(),
        definition: Some(start.definition.clone()),
        skipped_items: skipped_count(planned),
        location: start.location.clone(),
        ..stored.clone()
    };
    let needs_receipt = state != *stored || ledger.has_news();
    Ok(Decision { state: Some(state), ledger, needs_receipt, warnings, ..Decision::default() })
}

fn next_state(
    start: &Start<'_>,
    planned: &PlannedScan,
    columns: &SourceColumns,
    staged: &StageFacts,
) -> StreamState {
    let outcome = &staged.outcome;
    let parts = start.parts.as_ref().and_then(Parts::joined);
    let earlier = parts.map_or(start.watermarks(), |parts| &parts.watermarks);
    let watermarks = watermarks::advance(earlier, &staged.greatest);
    let unmoved = start
        .stored()
        .filter(|stored| stored.watermarks == watermarks && outcome.items_consumed.is_empty());
    let position = outcome.position.clone().filter(|_| start.resumes_source());
    StreamState {
        source_identity: start.identity.clone(),
        target: TargetMark { id: start.mark.clone(), had_rows: false },
        updated_at: unmoved.map_or(start.clock.now, |stored| stored.updated_at),
        watermarks,
        position: position.or_else(|| start.position()),
        has_ledger: planned.items.is_some(),
        columns: columns.all.clone(),
        // Reconciling gives each stored row that the source still has all of its columns.
        constant_columns: match start.reconciles() {
            true => columns.names().cloned().collect(),
            false => start.constant_columns(columns),
        },
        is_rereadable: is_rereadable(start.load),
        repeats_keys: start.repeats_keys(),
        notes: outcome.notes.clone().or_else(|| start.stored_notes()),
        definition: Some(start.definition.clone()),
        skipped_items: skipped_count(planned),
        location: start.location.clone(),
        hidden_columns: ruled::hidden_columns(start, columns),
        listing: listing(start, staged),
        feed: None,
    }
}

/// The version is kept only where a later run of the same table could do nothing more.
fn listing(start: &Start<'_>, staged: &StageFacts) -> Option<Listing> {
    let listed = start.load.listed.as_ref()?;
    let is_settled = !staged.outcome.more && !matches!(staged.deletes, Inference::Withheld(_));
    let version = staged.outcome.version.as_ref().filter(|_| is_settled);
    let (unmet, salt) = (listed.unmet_conditions.iter(), &start.definition.salt);
    Some(Listing {
        set: listed.set.clone(),
        table: listed.name.clone(),
        unmet_conditions: unmet.map(|it| definition::condition_fingerprint(it, salt)).collect(),
        version: version.map(|it| definition::versioned(start.load, it, salt)),
    })
}

fn was_appended(start: &Start<'_>) -> bool {
    let earlier = start.stored_for_target().and_then(|state| state.definition.as_ref());
    earlier.is_some_and(|it| it.key.is_empty())
}

fn skipped_count(planned: &PlannedScan) -> Option<usize> {
    Some(planned.skipped_items.len()).filter(|count| *count > 0)
}

/// Whether the next load would do the same from either state.
fn has_stayed(stored: &StreamState, next: &StreamState, resumes_by_position: bool) -> bool {
    // Such a position may change on every run.
    let position_is_an_aid = !next.watermarks.is_empty() && !resumes_by_position;
    stored.watermarks == next.watermarks
        && (position_is_an_aid || stored.position == next.position)
        && stored.columns == next.columns
        && stored.hidden_columns == next.hidden_columns
        && stored.constant_columns == next.constant_columns
        && stored.listing == next.listing
        && stored.notes == next.notes
        && stored.definition == next.definition
        && stored.source_identity == next.source_identity
        && stored.skipped_items == next.skipped_items
        && stored.location == next.location
}

/// Overlap is normal. It is worth a warning only where an equal row may have been a new one.
fn reason_to_doubt_overlap(
    start: &Start<'_>,
    planned: &PlannedScan,
    columns: &SourceColumns,
    staged: &StageFacts,
) -> Option<&'static str> {
    let items = planned.items.as_ref();
    // Where all is read again, only the rows of an item that has gone can be taken for a new row.
    let has_unread_item = match start.changes.is_empty() {
        true => items.is_some_and(Selection::has_new_item),
        false => items.is_some_and(|it| it.has_gone_items && it.unchanged.len() < it.chosen.len()),
    };
    if !start.can_tell_own_rows() {
        Some("other sources load into it too, which `source_column` would tell apart")
    } else if start.stored().is_none() {
        Some("this is the stream's first load")
    } else if !start.is_same_source {
        Some("the source is another one")
    } else if staged.outcome.shrank {
        Some("the source has shrunk")
    } else if start.changes.is_empty() && start.has_lost_columns(columns) {
        Some("columns that would tell them apart have come or gone since the first load")
    } else if has_unread_item && planned.plan.item_column.is_none() {
        Some("a file is new, and there is no `file_column`")
    } else {
        None
    }
}

/// Soft deletes write to the source's own column if it has one of that name, which only an entity
/// is meant to.
fn own_mark_warning(start: &Start<'_>, columns: &SourceColumns) -> Option<String> {
    let is_chosen = start.load.id.is_some() || start.settings().deleted_column.is_some();
    let mark = start.load.system.deleted.as_ref().filter(|_| !is_chosen)?;
    Column::find(&columns.all, mark).map(|own| {
        format!(
            "the source has a column `{}` of its own, which `delete_missing` also sets; give the \
             mark another name with `deleted_column`",
            own.name
        )
    })
}
