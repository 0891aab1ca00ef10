//! Infers which of the target's rows have left the source.

use loadline_model::parts::{Division, Portion};
use loadline_model::{Column, Comparison, Error, Filter, ScanRequest, Value, same_name};
use loadline_plan::{DeleteScope, SystemColumns};

use super::cursors::Greatest;
use crate::load::job::Job;
use crate::load::plan::PlannedScan;
use crate::load::plan::window::{Window, ever_wanted};
use crate::load::resume::start::{Progress, Start, Tracking};
use crate::ports::workbench::{ReturnedRows, ShapedRows};
use crate::ports::write::{DeletedRows, MissingRows};
use crate::source::columns::SourceColumns;
use crate::source::restart::{Restart, Stop};

const IS_EMPTY: &str = "the source is empty";

/// What a load concludes from the rows that it did not read.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Inference {
    #[default]
    Nothing,
    /// Their absence proves nothing, for this reason.
    Withheld(&'static str),
    Deleted(DeletedRows),
}

/// What the read was like.
pub(super) struct ReadFacts {
    pub(super) rows_staged: u64,
    pub(super) rows_skipped: u64,
    pub(super) has_rejects: bool,
    /// Whether it has already gone below the watermark for rows that returned.
    pub(super) has_reached_back: bool,
    pub(super) slice_ends: Vec<Greatest>,
}

pub(super) fn infer(
    job: &Job<'_>,
    start: &Start<'_>,
    planned: &PlannedScan,
    columns: &SourceColumns,
    read: &ReadFacts,
    rows: &mut dyn ShapedRows,
) -> Result<Inference, Stop> {
    if let Some((_, parts)) = start.loaded_parts() {
        return list_keys_gone_from_parts(job, start, &parts.division, columns, rows);
    }
    if let Some(inference) = infer_from_read_alone(start, planned, read) {
        return Ok(inference);
    }
    // A row may only have left the window, so a read of all the source's keys confirms each.
    let returned = returned_rows(start, &planned.window).filter(|_| !read.has_reached_back);
    let candidates = MissingRows::InWindow(scope(start, planned));
    if !rows.list_missing_keys(&candidates)? && returned.is_none() {
        return Ok(Inference::Nothing);
    }
    let request = request_for_keys(job, start, columns, returned.is_some());
    let (plan, scan) = job.scanner().plan(request)?;
    if plan.schema.fields().is_empty() {
        scan.finish_empty()?;
        return Ok(Inference::Withheld(IS_EMPTY));
    }
    let keys = scan.read(&plan, |feed, _| rows.unlist_present_keys(feed, returned.as_ref()))?;
    if let Some((returned, least_cursor)) = returned.zip(keys.rows) {
        let rows = from_cursor(returned, &least_cursor, columns);
        return Err(Restart::ReachBack { columns: columns.given.clone(), rows }.into());
    }
    Ok(match keys.delivered {
        _ if !keys.rejected.is_empty() => Inference::Withheld("the source has bad rows"),
        0 => Inference::Withheld(IS_EMPTY),
        _ => Inference::Deleted(DeletedRows::Listed),
    })
}

/// A first load has only rows that the source has at its end, whatever `delete_missing` says.
fn list_keys_gone_from_parts(
    job: &Job<'_>,
    start: &Start<'_>,
    division: &Division,
    columns: &SourceColumns,
    rows: &mut dyn ShapedRows,
) -> Result<Inference, Stop> {
    rows.list_missing_keys(&MissingRows::InWindow(Filter::EVERYTHING))?;
    let mut request = request_for_keys(job, start, columns, false);
    request.condition = job.step.condition.filter.clone();
    request.portion = Some(Portion::Whole(Some(division.clone())));
    let (plan, scan) = job.scanner().plan(request)?;
    // The keys of a table that has been emptied or swapped say nothing of the parts.
    if plan.division.as_ref() != Some(division) {
        return Err(Error::transient("the source was rewritten during its first load").into());
    }
    columns.require_types(&Vec::from_iter(scan.given.fields().iter().map(|it| Column::of(it))))?;
    scan.read(&plan, |feed, _| rows.unlist_present_keys(feed, None))?;
    Ok(Inference::Deleted(DeletedRows::Listed))
}

/// `None` if only the source's keys can tell.
fn infer_from_read_alone(
    start: &Start<'_>,
    planned: &PlannedScan,
    read: &ReadFacts,
) -> Option<Inference> {
    use Inference::{Deleted, Nothing, Withheld};

    let infers = start.settings().delete_missing.is_some() && start.feed_part().is_none();
    if !infers || start.is_first_into_target() || start.is_backfill() {
        return Some(Nothing);
    }
    let PlannedScan { window, items, .. } = planned;
    let is_slice = matches!(start.tracking, Tracking::Slice);
    let is_whole = window.read.is_everything()
        && read.rows_skipped == 0
        && items.is_none()
        && start.position().is_none();
    // A repair stands for the next run too, which would infer deletes if every file had changed.
    let repairs_items = start.repairs
        && items.as_ref().is_some_and(|it| !it.has_gone_items || it.unchanged.is_empty());
    let rows = scope(start, planned);
    Some(if !window.failures.is_empty() {
        Withheld("a watermark expression failed")
    } else if read.has_rejects {
        Withheld("rows were rejected")
    } else if items.as_ref().is_some_and(|items| items.chosen.len() < items.listed.len()) {
        Withheld("files that were loaded before were not read")
    } else if items.is_some() && start.progress == Progress::Outdated && !repairs_items {
        Nothing
    } else if !start.can_tell_own_rows() {
        Withheld("other sources load into the table too, and there is no `source_column`")
    } else if (is_slice || is_whole) && read.rows_staged == 0 {
        Withheld(IS_EMPTY)
    } else if is_slice && (read.rows_skipped > 0 || rows.is_everything()) {
        Withheld("the slice's window is not known")
    } else if is_slice {
        let rows = Filter::all([rows, up_to(&read.slice_ends)]);
        Deleted(DeletedRows::Missing(MissingRows::InSlice(rows)))
    } else if is_whole {
        Deleted(DeletedRows::Missing(MissingRows::InWindow(rows)))
    } else {
        return None;
    })
}

/// The stored rows that may be inferred to be deleted.
fn scope(start: &Start<'_>, planned: &PlannedScan) -> Filter {
    match start.settings().delete_scope {
        DeleteScope::Table => Filter::EVERYTHING,
        // Reading everything again must not cost the old rows that the source has dropped.
        DeleteScope::Window if start.progress == Progress::Outdated => {
            Window::from_watermarks(start, start.reached_watermarks()).selected
        }
        DeleteScope::Window => planned.window.selected.clone(),
    }
}

/// A slice says nothing of rows past its own greatest values.
fn up_to(ends: &[Greatest]) -> Filter {
    Filter::all(ends.iter().map(|Greatest { columns, values }| {
        let ends = columns.iter().zip(values.iter().flatten());
        Filter::any(ends.map(|(column, value)| {
            Filter::compare(&column.name, Comparison::LessOrEqual, value.clone())
        }))
    }))
}

/// Under `delete_scope: table` a row is deleted wherever it lies, so it must be able to return there.
fn returned_rows(start: &Start<'_>, window: &Window) -> Option<ReturnedRows> {
    if start.settings().delete_scope != DeleteScope::Table || window.read.is_everything() {
        return None;
    }
    let cursor = start.settings().ordering_columns().into_iter().next()?;
    Some(ReturnedRows { wanted: ever_wanted(start, window), read: window.read.clone(), cursor })
}

/// The wanted rows from the `least` cursor on.
fn from_cursor(returned: ReturnedRows, least: &str, columns: &SourceColumns) -> Filter {
    let column = Column::find(&columns.cursor, &returned.cursor);
    let least = column.and_then(|column| Value::parse(least, &column.column_type).ok());
    let from = least.map(|it| Filter::compare(&returned.cursor, Comparison::GreaterOrEqual, it));
    Filter::all(from.into_iter().chain([returned.wanted]))
}

/// To find rows that have returned, their cursor and the source's own mark are read too.
fn request_for_keys(
    job: &Job<'_>,
    start: &Start<'_>,
    columns: &SourceColumns,
    seeks_returned: bool,
) -> ScanRequest {
    let load = start.load;
    let mut needed = load.source_key();
    if seeks_returned {
        let cursor = start.settings().cursor.iter().map(String::as_str);
        let marks = start.system.deleted.iter().map(|name| load.shape.source_name(name));
        let names = cursor.chain(marks).chain([SystemColumns::DEFAULT_DELETED]);
        for column in names.filter_map(|name| Column::find(&columns.all, name)) {
            if !needed.iter().any(|name| same_name(name, &column.name)) {
                needed.push(column.name.clone());
            }
        }
    }
    let mut request = job.scanner().request(&columns.given);
    request.key = load.source_key();
    start.recall_guesses(&mut request);
    request.projection = load.shape.is_columnwise().then_some(needed);
    request
}
