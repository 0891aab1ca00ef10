//! Keeps what the workbench knows of each item's rows in step with the ledger.

use std::collections::{HashMap, HashSet};

use loadline_model::{Item, Outcome, Result};

use crate::load::plan::PlannedScan;
use crate::load::resume::start::{Progress, Start};
use crate::ports::staging::{EditTracking, Rereading};
use crate::ports::workbench::{ItemColumn, Workbench};

/// Call it before rows are shaped, since they are compared with what their item held.
pub(super) fn follow_ledger(
    workbench: &dyn Workbench,
    start: &Start<'_>,
    planned: &PlannedScan,
) -> Result<()> {
    let change = planned.ledger_change(start);
    // A backfill writes rows without their hashes. A shaped row cannot be traced to its item.
    let is_untraceable = start.is_backfill()
        || (start.progress == Progress::Outdated && !can_trace_stored_rows(start));
    if change.clears || (start.has_items && is_untraceable) {
        workbench.forget_items(start.stream, None)?;
    } else {
        let renamed: HashSet<_> = change.renames.iter().map(|it| &it.from).collect();
        let overwritten = change.renames.iter().map(|it| &it.to).filter(|id| !renamed.contains(id));
        let gone = change.gone.iter().filter(|id| !renamed.contains(id));
        let ids: Vec<_> = overwritten.chain(gone).map(String::as_str).collect();
        workbench.forget_items(start.stream, Some(&ids))?;
    }
    if change.renames.is_empty() {
        return Ok(());
    }
    workbench.rename_items(start.stream, &change.renames, item_column(start, planned).as_ref())
}

/// Whether the stored rows still have the values that were hashed.
fn can_trace_stored_rows(start: &Start<'_>) -> bool {
    let earlier = start.stored().and_then(|state| state.definition.as_ref());
    start.definition.shape.is_none() && earlier.is_none_or(|it| it.shape.is_none())
}

pub(super) fn edit_tracking<'a>(
    start: &Start<'a>,
    planned: &PlannedScan,
) -> Option<EditTracking<'a>> {
    let items = planned.items.as_ref().filter(|_| start.has_key())?;
    let is_reread = start.progress == Progress::Outdated && can_trace_stored_rows(start);
    let rereading = start.stored().filter(|_| is_reread).map(|stored| Rereading {
        unchanged_items: items.unchanged.clone(),
        earlier_item_column: stored
            .definition
            .as_ref()
            .and_then(|it| Some(it.parameters.get("file_column")?.as_str()?.to_owned())),
    });
    Some(EditTracking {
        stream: start.stream,
        sequence: start.next_sequence(),
        item_column: planned.plan.item_column.clone(),
        // Where a cursor can tell that the stored row is the newer, a repair leaves that to it.
        has_gone_items: items.has_gone_items
            && (!start.repairs || start.settings().cursor.is_empty()),
        has_known_items: items.chosen.iter().any(|item| items.consumed.contains(&item.id)),
        rereading,
    })
}

fn item_column<'a>(start: &Start<'a>, planned: &PlannedScan) -> Option<ItemColumn<'a>> {
    Some(ItemColumn { name: planned.stored_item_column(start)?, label: start.stored_label() })
}

/// An item that has changed and given no row no longer holds the rows that it had.
pub(super) fn forget_emptied(
    workbench: &dyn Workbench,
    start: &Start<'_>,
    planned: &PlannedScan,
    outcome: &Outcome,
) -> Result<()> {
    let chosen = planned.items.iter().flat_map(|items| &items.chosen);
    let positions: HashMap<_, _> = chosen.map(|item| (&item.id, &item.position)).collect();
    let read: HashSet<_> = planned.plan.splits.iter().flat_map(|split| &split.item).collect();
    let is_emptied = |item: &&Item| {
        !read.contains(&item.id)
            && positions.get(&item.id).is_some_and(|it| it.is_some() && **it != item.position)
    };
    let emptied = outcome.items_consumed.iter().filter(is_emptied);
    let ids: Vec<_> = emptied.map(|item| item.id.as_str()).collect();
    workbench.forget_items(start.stream, Some(&ids))
}
