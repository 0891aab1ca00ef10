//! Compares a stream's live rows with its source, and writes nothing.
//!
//! The target is seen as it was at one moment, the whole source is read after that, and then what
//! the next run would read. So a row that changes meanwhile is among those last, and is excused.

use loadline_model::{Error, Filter, Result, same_name};
use loadline_plan::{DeleteScope, OnBadRow, Shape, WriteMode};

use super::job::Job;
use super::plan::window::{Window, ever_wanted};
use super::plan::{PlannedScan, columns_of, plan_scan};
use super::resume::facts::Facts;
use super::resume::start::{Start, Tracking};
use super::resume::survey::gather_facts;
use super::resume::{redefinition, resume};
use super::stage::{cursors, staging};
use crate::journal::Journal;
use crate::ports::comparison::{Comparing, Leftovers};
use crate::ports::destination::Target;
use crate::ports::staging::{Placement, Staging};
use crate::ports::workbench::Input;
use crate::retry::with_retries;
use crate::source::columns::SourceColumns;
use crate::source::restart::{Discovery, Learnt, Restart, Stop, with_restarts};
use crate::verification::{Fault, Verification};

pub(crate) fn verify(job: &Job<'_>, journal: &mut Journal<'_>) -> Result<Verification> {
    let load = &job.step.load;
    if load.is_slice {
        return Err(Error::configuration("a slice is only a part of its table's data")
            .hint("verify a load that can read its whole source"));
    }
    let attempt = || with_restarts(|learnt| compare(job, learnt, journal));
    let (found, _) =
        with_retries(load.source.settings.max_retries, &job.options.cancellation, attempt)?;
    Ok(found)
}

fn compare(
    job: &Job<'_>,
    learnt: &Learnt,
    journal: &mut Journal<'_>,
) -> Result<Verification, Stop> {
    let _undone = job.backend.destination.begin(&job.options.cancellation)?;
    let _snapshot = journal.refresh_into(&job.stream.target)?;
    let facts = gather_facts(job, journal.receipts())?;
    let start = resume_unchanged(&facts)?;
    let is_shared = facts.other_streams().next().is_some() && start.label().is_none();
    compare_rows(job, &start, learnt, start.trusted().map(|_| job), is_shared)
}

pub(super) fn resume_unchanged<'a>(facts: &Facts<'a, '_>) -> Result<Start<'a>> {
    if redefinition::of(facts)?.is_some() {
        let refusal = Error::configuration("the column rules have changed since the last load");
        return Err(refusal.hint("run the load first"));
    }
    resume(facts, None)
}

/// The `job` reads the whole source, and `next_run` what the next run would.
pub(super) fn compare_rows(
    job: &Job<'_>,
    start: &Start<'_>,
    learnt: &Learnt,
    next_run: Option<&Job<'_>>,
    is_shared: bool,
) -> Result<Verification, Stop> {
    let mut request =
        job.scanner().request(&learnt.columns.clone().unwrap_or_else(|| start.known_columns()));
    let window = Window::from_watermarks(start, start.watermarks());
    request.filter = ever_wanted(start, &window);
    request.key = start.load.source_key();
    start.recall_guesses(&mut request);
    request.condition = job.step.condition.filter.clone();
    let reads_all = request.filter.is_everything();
    let (plan, scan) = job.scanner().plan(request)?;
    let Some(columns) = columns_of(start, &plan, &scan)? else {
        return Err(Error::data("the source has nothing to compare the table with").into());
    };

    let absent = Target { columns: Vec::new(), mark: None, version: None, has_rows: false };
    let placement = Placement::Joins(start.table.as_read.as_ref().unwrap_or(&absent));
    let staging = Staging { placement, ..staging(job, start) };
    let workbench = job.backend.workbench;
    let scanned =
        scan.read(&plan, |feed, filter| workbench.stage(staging, Input::Feed(feed), filter))?;
    let mut rows = scanned.rows;
    let mut left_out = scanned.rejected.len() as u64;
    if start.settings().on_bad_row == OnBadRow::Reject {
        left_out += rows.take_unstorable(job.scanner().max_bad_rows())?.len() as u64;
    }
    left_out += cursors::apply_null_rule(start, rows.as_mut(), &mut Vec::new())?;
    let is_whole = reads_all && left_out == 0 && (scanned.delivered > 0 || mirrors(start));
    let mut differences = rows.compare(&comparing(start, &columns, &plan.item_column, &window))?;
    let uncompared = uncompared(start, &columns);
    if differences.is_empty() {
        return Ok(Verification { uncompared, ..Verification::default() });
    }

    let mut next = None;
    let mut reads_again = false;
    match next_run.map(|job| plan_scan(job, start, learnt, None)) {
        Some(Ok((planned, scan))) => {
            if planned.columns.is_some() {
                scan.read(&planned.plan, |feed, filter| differences.excuse(feed, filter))?;
            }
            next = Some(planned);
        }
        Some(Err(Stop::Restart(restart))) => {
            reads_again = matches!(*restart, Restart::Discovery(Discovery::NewColumns(_)));
        }
        Some(Err(failure)) => return Err(failure),
        None => {}
    }

    let leftovers = match is_whole && !is_shared {
        true => leftovers(start, next.as_ref(), &window),
        false => Leftovers::Kept,
    };
    let may_be_newer = next.is_some_and(|planned| planned.may_meet_newer_rows(start));
    let mut found = Verification { uncompared, ..differences.count(leftovers, may_be_newer)? };
    if reads_again {
        found.pending += std::mem::take(&mut found.missing) + std::mem::take(&mut found.different);
        found.examples.retain(|example| example.kind == Fault::Extra);
    }
    Ok(found)
}

fn comparing(
    start: &Start<'_>,
    columns: &SourceColumns,
    item_column: &Option<String>,
    window: &Window,
) -> Comparing {
    let load = start.load;
    let uncompared = uncompared(start, columns);
    let mut compared: Vec<_> =
        columns.names().filter(|it| !uncompared.contains(it)).cloned().collect();
    // A file may have been renamed.
    compared.retain(|name| item_column.as_ref().is_none_or(|it| !same_name(it, name)));

    let rules = &start.settings().rules;
    let key = start.settings().primary_key.iter().map(|it| rules.new_name(it).to_owned());
    let has_cursor = matches!(start.tracking, Tracking::Cursor) && start.trusted().is_some();
    Comparing {
        columns: (load.shape == Shape::NONE).then_some(compared),
        key: if load.mode == WriteMode::Replace { key.collect() } else { start.appended_key() },
        spares_stored: !start.owns_stored_keys(),
        pending: if has_cursor { window.selected.clone() } else { Filter::any([]) },
        window: window.selected.clone(),
    }
}

/// No load gives an appended row the columns that the source has gained since.
fn uncompared(start: &Start<'_>, columns: &SourceColumns) -> Vec<String> {
    let constant = start.constant_columns(columns);
    let gained = columns.names().filter(|name| !constant.contains(name));
    gained.filter(|_| start.load.mode == WriteMode::Append).cloned().collect()
}

/// Whether the target is to have no row that the source lacks, even if the source is empty.
fn mirrors(start: &Start<'_>) -> bool {
    start.replaces() || start.load.is_captured()
}

/// These are extra only where a repair would remove them.
fn leftovers(start: &Start<'_>, next: Option<&PlannedScan>, window: &Window) -> Leftovers {
    let settings = start.settings();
    if mirrors(start) {
        Leftovers::Extra
    } else if settings.delete_missing.is_none()
        || start.is_first_into_target()
        || next.is_some_and(PlannedScan::has_gone_items)
    {
        Leftovers::Kept
    } else if settings.delete_scope == DeleteScope::Table || window.selected.is_everything() {
        Leftovers::Extra
    } else {
        Leftovers::InWindow
    }
}
