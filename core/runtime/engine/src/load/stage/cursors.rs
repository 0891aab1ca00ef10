//! Asks the staged rows about their cursors: the greatest, those in the future, and the NULLs.

use chrono::TimeDelta;
use loadline_model::{Column, Comparison, Error, Filter, Result, Value};
use loadline_plan::{NullCursor, SyncMode};

use crate::clock::Clock;
use crate::load::plan::window::lacks_cursor;
use crate::load::resume::start::{Start, Tracking};
use crate::ports::survey::Surveyed;
use crate::source::columns::SourceColumns;

/// Clocks differ, so a value only this far ahead gets no warning.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

/// The greatest staged tuple of some columns that does not lie in the future.
#[derive(Debug, Clone)]
pub(crate) struct Greatest {
    pub(crate) columns: Vec<Column>,
    /// `None` if no row has a value in all of them.
    pub(crate) values: Option<Vec<Value>>,
}

/// What the rows' cursors show.
pub(super) struct Survey {
    /// Rows left out because their cursor is NULL.
    pub(super) rows_skipped: u64,
    pub(super) for_watermarks: Vec<Greatest>,
    pub(super) slice_ends: Vec<Greatest>,
    pub(super) warnings: Vec<String>,
}

pub(super) fn survey(
    start: &Start<'_>,
    columns: &SourceColumns,
    rows: &mut dyn Surveyed,
) -> Result<Survey> {
    let mut warnings = Vec::new();
    Ok(Survey {
        rows_skipped: apply_null_rule(start, rows, &mut warnings)?,
        for_watermarks: for_watermarks(start, columns, rows, &mut warnings)?,
        slice_ends: of_slice(start, columns, rows)?,
        warnings,
    })
}

/// Applies `null_cursor`, and gives the number of rows skipped.
pub(crate) fn apply_null_rule(
    start: &Start<'_>,
    rows: &mut dyn Surveyed,
    warnings: &mut Vec<String>,
) -> Result<u64> {
    let source = &start.load.source;
    let lacks_cursor = lacks_cursor(&source.settings);
    match source.settings.null_cursor {
        NullCursor::Skip if source.settings.sync_mode == SyncMode::Incremental => {
            let skipped = rows.discard(&lacks_cursor)?;
            if skipped > 0 {
                warnings.push(format!(
                    "rows skipped because {lacks_cursor}: {skipped}; see `null_cursor`"
                ));
            }
            Ok(skipped)
        }
        NullCursor::Fail => match rows.count(&lacks_cursor)? {
            0 => Ok(0),
            count => {
                Err(Error::data(format!("rows of `{}` where {lacks_cursor}: {count}", source.name))
                    .at(source.origin.of("null_cursor"))
                    .hint("give them a value, or set `null_cursor` to `include` or `skip`"))
            }
        },
        NullCursor::Include | NullCursor::Skip => Ok(0),
    }
}

/// A `watermark` array has a watermark for each column. Any other cursor is one tuple.
fn for_watermarks(
    start: &Start<'_>,
    columns: &SourceColumns,
    rows: &dyn Surveyed,
    warnings: &mut Vec<String>,
) -> Result<Vec<Greatest>> {
    let settings = start.settings();
    let cursor = &columns.cursor;
    if settings.sync_mode != SyncMode::Incremental || start.is_backfill() || cursor.is_empty() {
        return Ok(Vec::new());
    }
    for column in cursor {
        warnings.extend(future_warning(start.clock, column, rows)?);
    }
    let width = if settings.watermark.is_some() { 1 } else { cursor.len() };
    cursor.chunks(width).map(|tuple| greatest(start.clock, tuple, rows)).collect()
}

/// Each cursor column's greatest value, if deletes are to be inferred from a slice.
fn of_slice(
    start: &Start<'_>,
    columns: &SourceColumns,
    rows: &dyn Surveyed,
) -> Result<Vec<Greatest>> {
    if !matches!(start.tracking, Tracking::Slice) || start.settings().delete_missing.is_none() {
        return Ok(Vec::new());
    }
    columns.cursor.chunks(1).map(|column| greatest(start.clock, column, rows)).collect()
}

fn greatest(clock: Clock, columns: &[Column], rows: &dyn Surveyed) -> Result<Greatest> {
    // What does not parse, such as `-infinity`, lies below any watermark.
    let parse = |(text, column): (String, &Column)| Value::parse(&text, &column.column_type).ok();
    let texts = rows.greatest(columns, &clock.is_past(columns))?;
    let values = texts.and_then(|texts| texts.into_iter().zip(columns).map(parse).collect());
    Ok(Greatest { columns: columns.to_vec(), values })
}

fn future_warning(clock: Clock, column: &Column, rows: &dyn Surveyed) -> Result<Option<String>> {
    let tolerant = Clock { now: clock.now + CLOCK_SKEW, ..clock };
    let Some(limit) = tolerant.limit(&column.column_type) else { return Ok(None) };
    let is_ahead = Filter::compare(&column.name, Comparison::Greater, limit);
    Ok(rows.greatest(std::slice::from_ref(column), &is_ahead)?.map(|value| {
        format!(
            "`{}` holds {}, which is infinite or lies in the future: such rows are loaded, but do \
             not move the watermark; if they are local times, set `timezone` (now {})",
            column.name,
            value.concat(),
            clock.zone
        )
    }))
}
