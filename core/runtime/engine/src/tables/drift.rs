//! Refuses a table whose settings have changed only because the source's catalog has.

use loadline_model::{Error, Result};
use loadline_plan::{ListedTable, Load};
use loadline_state::{Receipt, StreamState};

use crate::definition::condition_fingerprint;

/// A load that `rebuilds` its target has no stored rows to lose.
pub(crate) fn refuse(load: &Load, latest: Option<&Receipt>, rebuilds: bool) -> Result<()> {
    let Some(listed) = &load.listed else { return Ok(()) };
    match latest.and_then(|receipt| receipt.state.as_ref()) {
        None => refuse_unhidden(listed),
        Some(_) if rebuilds => Ok(()),
        Some(state) => {
            refuse_other_rows(load, listed, state).and(refuse_replacing(load, listed, state))
        }
    }
}

/// A new table may be the one that a pattern was written for.
fn refuse_unhidden(listed: &ListedTable) -> Result<()> {
    let Some((pattern, column)) = &listed.unhidden else { return Ok(()) };
    Err(Error::configuration(format!(
        "it would show `{column}`, which is hidden for `{pattern}`, and no table has that name"
    ))
    .hint("correct that name, or remove it with its rules"))
}

/// A `where` that ceased to apply would let rows in, and one that began to would delete them.
fn refuse_other_rows(load: &Load, listed: &ListedTable, state: &StreamState) -> Result<()> {
    let Some((earlier, listing)) = state.definition.as_ref().zip(state.listing.as_ref()) else {
        return Ok(());
    };
    let fingerprint = |text: &String| condition_fingerprint(text, &earlier.salt);
    let inherited =
        load.source.settings.rules.condition.as_ref().filter(|_| listed.inherits_condition);
    let fault = if listed
        .unmet_conditions
        .iter()
        .any(|it| Some(fingerprint(it)) == earlier.rules.condition)
    {
        "it has lost a column of its `where`"
    } else if inherited.is_some_and(|it| listing.unmet_conditions.contains(&fingerprint(it))) {
        "it has gained a column of the set's `where`, which would remove the rows that fail it"
    } else {
        return Ok(());
    };
    Err(Error::configuration(fault)
        .hint("give the table a `where` of its own; `true` keeps every row"))
}

/// A target that was merged or appended to may hold rows that the source no longer has. So it is not
/// replaced just because its table has lost a column or its key.
fn refuse_replacing(load: &Load, listed: &ListedTable, state: &StreamState) -> Result<()> {
    let had_key = state.definition.as_ref().is_some_and(|it| !it.key.is_empty());
    if !listed.falls_back || !(state.is_incremental() || had_key) {
        return Ok(());
    }
    Err(Error::configuration(format!(
        "`{}` would now be replaced ({}), and lose any rows that the source no longer has",
        load.target, listed.reason
    ))
    .hint("give the table a `cursor_field`, a `primary_key` or a `mode`, or pass --full-refresh"))
}
