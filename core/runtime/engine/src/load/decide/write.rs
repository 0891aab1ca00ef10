//! Chooses the [`Write`] that suits a load's mode, its source and what is stored.

use std::collections::BTreeSet;

use loadline_model::{Column, Error, Filter, Result, same_name};
use loadline_plan::{DeleteMissing, SystemColumns, WriteMode};

use crate::load::plan::selection::Selection;
use crate::load::plan::{PlannedScan, window};
use crate::load::resume::start::{FeedPart, Progress, Start};
use crate::load::stage::deletes::Inference;
use crate::ports::write::{
    ChangeWrite, DeletedRows, DoublingGuard, KeyedWrite, MissingRows, Overlap, Superseded, Winner,
    Write,
};
use crate::source::columns::SourceColumns;

const REMEDY: &str = "restore the setting; if the source has new rows, load them before you change \
    it; or rebuild the table with --full-refresh from what the source still has";

pub(super) fn choose(
    start: &Start<'_>,
    planned: &PlannedScan,
    columns: &SourceColumns,
    inference: &Inference,
) -> Result<Write> {
    if start.joined_target().is_none() {
        return Ok(Write::Replace);
    }
    if start.is_part() {
        return Ok(Write::AddPart);
    }
    if start.loaded_parts().is_some() {
        return Ok(Write::CompleteParts);
    }
    if let Some(part) = start.feed_part() {
        return Ok(of_feed(start, part, columns));
    }
    let compared = compared_columns(start, planned, columns);
    let reloads_items = reloads_items(start, planned, &compared);
    let superseded = superseded(start, planned, reloads_items)?;
    refuse_if_a_rename_may_be_hidden(start, planned)?;
    let guard = doubling_guard(start, &compared).filter(|_| !reloads_items);
    if !start.has_key() {
        if guard.is_some() || start.repairs {
            refuse_if_new_rows_are_unknown(start, planned)?;
        }
        return Ok(Write::Append { superseded, overlap: overlap(start, compared, guard) });
    }
    let keyed = KeyedWrite {
        superseded,
        winner: winner(start, planned, columns),
        guard,
        deletes: if let Inference::Deleted(rows) = inference { Some(rows.clone()) } else { None },
        deletes_hard: start.settings().delete_missing == Some(DeleteMissing::Hard),
        spares_stored: !start.owns_stored_keys(),
        amended: amended_columns(start, columns),
        collapses_keys: start.repairs,
        overwrites: false,
    };
    Ok(match start.load.mode {
        WriteMode::Historic { .. } => Write::History(keyed),
        _ => Write::Merge(keyed),
    })
}

/// A feed's row is always its key's latest, and its snapshot has every row that is to stay.
fn of_feed(start: &Start<'_>, part: FeedPart, columns: &SourceColumns) -> Write {
    let missing = DeletedRows::Missing(MissingRows::InWindow(Filter::EVERYTHING));
    let keyed = KeyedWrite {
        deletes: (!part.is_changes).then_some(missing),
        deletes_hard: start.settings().delete_missing != Some(DeleteMissing::Soft),
        amended: amended_columns(start, columns),
        collapses_keys: start.repairs || start.has_other_key,
        // A change to a hidden column is none, and a history has no version for a row that is as it was.
        overwrites: part.is_changes
            && start.system == SystemColumns::NONE
            && start.settings().rules.named().next().is_none(),
        ..KeyedWrite::default()
    };
    match (&start.load.mode, part.is_changes) {
        (WriteMode::Append, true) => Write::Changes(ChangeWrite::Log { key: start.appended_key() }),
        (WriteMode::Append, false) => Write::RestartLog,
        (WriteMode::Historic { .. }, true) => Write::Changes(ChangeWrite::History(keyed)),
        (WriteMode::Historic { .. }, false) => Write::History(keyed),
        (_, true) if start.has_key() => Write::Changes(ChangeWrite::Merge(keyed)),
        (_, false) if start.has_key() => Write::Merge(keyed),
        (_, true) => Write::Changes(ChangeWrite::Keyless),
        (_, false) => {
            let superseded = Some(Superseded::Rows(Filter::EVERYTHING));
            Write::Append { superseded, overlap: Overlap::Ignore }
        }
    }
}

/// The columns in which a staged row must equal a stored one to be the same row.
fn compared_columns(
    start: &Start<'_>,
    planned: &PlannedScan,
    columns: &SourceColumns,
) -> Vec<String> {
    let mut compared = start.constant_columns(columns);
    // Unless the ledger vouches for the files, one may be another's copy under a new name. Rows
    // that could not be found have kept their file's old name.
    let is_vouched_for = planned.items.as_ref().is_some_and(|items| {
        !items.consumed.is_empty() && (start.can_find_own_rows() || !items.has_renamed_items)
    });
    if let Some(column) = planned.plan.item_column.as_ref().filter(|_| !is_vouched_for) {
        compared.retain(|name| !same_name(column, name));
    }
    compared
}

/// Where every stored row names its item, a changed definition simply loads each item anew.
fn reloads_items(start: &Start<'_>, planned: &PlannedScan, compared: &[String]) -> bool {
    let is_filled = |column: &String| compared.iter().any(|name| same_name(name, column));
    start.progress == Progress::Outdated
        && planned.plan.item_column.as_ref().is_some_and(is_filled)
        && planned.stored_item_column(start).is_some()
}

fn superseded(
    start: &Start<'_>,
    planned: &PlannedScan,
    reloads_items: bool,
) -> Result<Option<Superseded>> {
    let load = start.load;
    let plan = &planned.plan;
    let mut ids: BTreeSet<_> = plan.replaced_items.iter().collect();
    if reloads_items {
        ids.extend(planned.items.iter().flat_map(|items| &items.chosen).map(|item| &item.id));
    }
    // Rows are found by their file's name, which another source's file may have too.
    if let Some(id) = ids.first().filter(|_| !start.can_find_own_rows()) {
        return Err(Error::configuration(format!(
            "`{id}` has changed, but its rows cannot be told from those of the other sources of `{}`",
            load.target
        ))
        .hint("give each source a `source_column`, and use --full-refresh"));
    }
    if load.mode == WriteMode::Append && !load.partition.is_empty() {
        return Ok(Some(Superseded::Partitions));
    }
    let column = plan.item_column.clone().filter(|_| !ids.is_empty());
    let ids = ids.into_iter().cloned().collect();
    let must_be_found = !start.has_key() && !reloads_items;
    Ok(column.map(|column| Superseded::Items { column, ids, must_be_found }))
}

/// A file is known by its text, so under another `encoding` it is not known by a new name.
fn refuse_if_a_rename_may_be_hidden(start: &Start<'_>, planned: &PlannedScan) -> Result<()> {
    let change = start.changes.iter().find(|change| change.is_of("encoding"));
    match change.filter(|_| planned.items.as_ref().is_some_and(Selection::has_swapped_items)) {
        Some(change) => Err(Error::configuration(format!(
            "{change}, and a new file may be one that has left, whose rows would double"
        ))
        .hint(REMEDY)),
        None => Ok(()),
    }
}

/// A grown item is read again whole, so with no cursor its new rows look like any others. One that
/// equals a row of an item that has gone would be dropped.
fn refuse_if_new_rows_are_unknown(start: &Start<'_>, planned: &PlannedScan) -> Result<()> {
    let items = planned.items.as_ref().filter(|items| items.has_gone_items);
    match items.and_then(Selection::changed_item) {
        Some(id) if start.settings().cursor.is_empty() => Err(Error::configuration(format!(
            "{}, and `{id}` has changed, whose new rows could be taken for those of a file that has \
             left",
            start.describe_changes()
        ))
        .hint(REMEDY)),
        _ => Ok(()),
    }
}

fn overlap(start: &Start<'_>, compared: Vec<String>, guard: Option<DoublingGuard>) -> Overlap {
    if !start.changes.is_empty() {
        let key = if start.repairs { start.appended_key() } else { Vec::new() };
        Overlap::Reconcile { shared_columns: compared, guard, key }
    } else if start.load.is_incremental() && !start.settings().cursor.is_empty() {
        Overlap::Drop(compared)
    } else {
        Overlap::Ignore
    }
}

/// A snapshot's row is the latest even with an older cursor, as after two updates that committed
/// out of order. That holds only if the stored row came from an earlier snapshot of the same row.
fn winner(start: &Start<'_>, planned: &PlannedScan, columns: &SourceColumns) -> Winner {
    let follows_own_snapshot =
        !start.is_first_into_target() && !start.repeats_keys() && !start.shares_target;
    // A cursor that now reads differently cannot be compared with the stored one. The source's
    // row is then the one that a full refresh would give, unless a newer one has left with its file.
    let reads_differently = start.progress == Progress::Outdated
        && start.changes.iter().any(|change| change.alters_values);
    let is_void = (reads_differently || start.repairs) && !planned.may_meet_newer_rows(start);
    if (planned.plan.is_current && follows_own_snapshot) || is_void {
        return Winner::Staged;
    }
    let ordering = start.settings().ordering_columns();
    let mut cursor = columns.cursor.clone();
    cursor.retain(|column| ordering.iter().any(|name| same_name(name, &column.name)));
    Winner::NewerCursor {
        is_tuple: start.settings().watermark.is_none(),
        is_past: start.clock.is_past(&cursor),
        null_is_oldest: start.repeats_keys(),
    }
}

/// Values that were there all along, and are only now loaded, are no change to a row.
fn amended_columns(start: &Start<'_>, columns: &SourceColumns) -> Vec<String> {
    let earlier = start.stored_for_target().filter(|_| start.reconciles());
    let is_revealed = |name: &&String| {
        let is_new = |columns| start.is_database && Column::find(columns, name).is_none();
        earlier.is_some_and(|it| is_new(&it.columns) || start.is_remasked(name))
    };
    start
        .settings()
        .history_ignore
        .iter()
        .chain(columns.names().filter(is_revealed))
        .cloned()
        .collect()
}

fn doubling_guard(start: &Start<'_>, compared: &[String]) -> Option<DoublingGuard> {
    if !start.changed_settings().any(|change| change.alters_values || !start.has_key()) {
        return None;
    }
    let settings = start.settings();
    // A full load that infers deletes removes the row whose key now reads differently.
    let keeps_stale_rows = !start.load.is_incremental() && settings.delete_missing.is_none();
    let read_before = match settings.cursor.is_empty() && (start.has_progress() || keeps_stale_rows)
    {
        true => Filter::EVERYTHING,
        false => window::below(start.reached_watermarks()),
    };
    let refusal = Error::configuration(format!(
        "{}, so rows of `{}` that now read differently would double; stored rows that the source no \
         longer gives",
        start.describe_changes(),
        start.load.target
    ))
    .hint(REMEDY);
    Some(DoublingGuard { shared_columns: compared.to_vec(), read_before, refusal })
}
