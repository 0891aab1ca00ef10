//! Sets a source's columns against those that it had.

use loadline_model::{Column, ColumnType, Result, is_among};
use loadline_plan::SchemaChange;
use loadline_state::{StreamState, Watermark};

use crate::load::resume::start::Start;
use crate::source::columns::{SourceColumns, schema_changed};
use crate::source::restart::Discovery;

/// Under `schema_change: fail`, the source must still have the columns that it always had.
pub(super) fn require_earlier_columns(start: &Start<'_>, columns: &SourceColumns) -> Result<()> {
    let is_strict = start.settings().schema_change == SchemaChange::Fail;
    let earlier = start.stored_for_target().into_iter().filter(|_| is_strict);
    let mut names = earlier.flat_map(|state| &state.constant_columns);
    match names.find(|name| Column::find(&columns.all, name).is_none()) {
        Some(name) => Err(schema_changed(&format!("the source has lost the column `{name}`"))),
        None => Ok(()),
    }
}

/// The next state lacks such a column, so each is warned of once.
pub(super) fn lost_columns_warning(start: &Start<'_>, columns: &SourceColumns) -> Option<String> {
    let state = start.stored().filter(|_| start.is_same_source && !start.rebuilds)?;
    let earlier = state.definition.as_ref()?;
    let is_lost = |name: &&String| {
        let own_name = earlier.rules.source_name(name);
        Column::find(&columns.given, own_name).is_none()
            && start.settings().rules.keeps(own_name)
            && !is_among(name, earlier.source_column.as_slice())
            && (!start.has_items || is_among(name, &state.constant_columns))
    };
    let lost: Vec<_> = state.columns.iter().map(|it| &it.name).filter(is_lost).cloned().collect();
    let fate = match start.replaces() {
        true => "",
        false => "; stored rows keep their values, and new rows get NULL",
    };
    // A connector's own parameter may have left them out.
    let is_news = !lost.is_empty() && earlier.parameters == start.definition.parameters;
    is_news.then(|| format!("columns that have left the source: `{}`{fate}", lost.join("`, `")))
}

/// A database fills a new column of old rows without moving their cursors.
pub(super) fn new_columns(
    start: &Start<'_>,
    state: &StreamState,
    columns: &SourceColumns,
) -> Option<Discovery> {
    let can_fill = start.is_database
        && start.has_key()
        && start.advances()
        && start.settings().schema_change == SchemaChange::Evolve;
    let new = columns.names().filter(|name| Column::find(&state.columns, name).is_none());
    let new: Vec<_> = new.cloned().collect();
    (can_fill && !new.is_empty()).then_some(Discovery::NewColumns(new))
}

/// Says which watermark can no longer be compared with its column.
pub(super) fn retyped_cursor(watermarks: &[Watermark], cursor: &[Column]) -> Option<String> {
    let (Watermark { column: old, .. }, new) =
        watermarks.iter().zip(cursor).find(|(watermark, now)| {
            let is_comparable = watermark.column.column_type.same_kind(&now.column_type);
            watermark.value.is_some() && now.column_type != ColumnType::Null && !is_comparable
        })?;
    Some(format!(
        "the cursor `{}` has changed from {} to {}",
        new.name, old.column_type, new.column_type
    ))
}
