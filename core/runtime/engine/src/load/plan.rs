//! Step 2, plan the scan: chooses the items and the filter, and has the source plan its splits.

pub(crate) mod drift;
pub(crate) mod ruled;
pub(crate) mod selection;
pub(crate) mod window;

use loadline_model::{Column, Discontinuity, Error, Json, Result, ScanPlan};
use loadline_state::Failpoint;

use self::selection::Selection;
use self::window::Window;
use super::job::Job;
use super::resume::parts::Parts;
use super::resume::start::{Start, Tracking};
use crate::ports::destination::{Ledger, LedgerChange};
use crate::source::backlog::Backlog;
use crate::source::columns::SourceColumns;
use crate::source::items;
use crate::source::restart::{Discovery, Learnt, Restart, Stop};
use crate::source::scan::OpenScan;

/// What a load will read.
pub(crate) struct PlannedScan {
    pub(crate) plan: ScanPlan,
    pub(crate) window: Window,
    /// `None` if the source has nothing to read.
    pub(crate) columns: Option<SourceColumns>,
    /// The new and changed items, if the stream keeps a ledger.
    pub(crate) items: Option<Selection>,
    /// The ids of what the source does not list, though it looks like data.
    pub(crate) skipped_items: Vec<String>,
}

/// With a backlog, the scan is one batch of the items that are due.
pub(super) fn plan_scan<'a>(
    job: &Job<'a>,
    start: &Start<'_>,
    learnt: &Learnt,
    backlog: Option<&mut Backlog>,
) -> Result<(PlannedScan, OpenScan<'a>), Stop> {
    let (items, skipped_items) = select_items(job, start, backlog)?;
    let known_columns = match start.parts.as_ref().and_then(Parts::joined) {
        Some(parts) => parts.columns.clone(),
        None => learnt.columns.clone().unwrap_or_else(|| start.known_columns()),
    };
    let ask = |window: &Window| ask_source(job, start, items.as_ref(), window, &known_columns);

    // The filter depends on the cursor's type, which only a plan tells, so this may plan twice.
    let mut window = Window::of(start, None, learnt.reach_back.as_ref())?;
    let (mut plan, mut scan) = ask(&window)?;
    let mut columns = columns_of(start, &plan, &scan)?;
    if let Some(found) = &columns {
        drift::require_earlier_columns(start, found)?;
        if let Some(discovery) = discover(start, &plan, found) {
            return Err(Restart::Discovery(discovery).into());
        }
        let typed = Window::of(start, Some(found), learnt.reach_back.as_ref())?;
        if typed.read != window.read {
            // The first scan may hold the only connection.
            drop(scan);
            (plan, scan) = ask(&typed)?;
            columns = columns_of(start, &plan, &scan)?;
        }
        window = typed;
    }
    Failpoint::AfterPlan.reach();
    Ok((PlannedScan { plan, window, columns, items, skipped_items }, scan))
}

/// `None` if the source has nothing to read.
pub(super) fn columns_of(
    start: &Start<'_>,
    plan: &ScanPlan,
    scan: &OpenScan<'_>,
) -> Result<Option<SourceColumns>> {
    if plan.schema.fields().is_empty() {
        return Ok(None);
    }
    let columns = SourceColumns::check(start.load, plan, &scan.given)?;
    ruled::require_columns(start, &columns).map(|()| Some(columns))
}

/// Also gives the ids that the source skips.
fn select_items(
    job: &Job<'_>,
    start: &Start<'_>,
    backlog: Option<&mut Backlog>,
) -> Result<(Option<Selection>, Vec<String>)> {
    let source = job.step.source.as_ref();
    if !start.has_items {
        return Ok((None, Vec::new()));
    }
    let listing = items::list_with_skipped(source)?;
    if !matches!(start.tracking, Tracking::Ledger) {
        return Ok((None, listing.skipped));
    }
    let ledger = match start.has_progress() {
        true => job.backend.destination.ledger(job.stream)?,
        false => Ledger::default(),
    };
    let mut items = Selection::of(source, &listing, ledger, start.settings().detect_renames)?;
    if !start.changes.is_empty() {
        items.take_all();
    }
    if let Some(backlog) = backlog {
        // A later batch would be filtered by the watermark that an earlier one set, and would no
        // longer know that the definition had changed.
        let may_cut =
            (start.has_key() || start.settings().cursor.is_empty()) && start.changes.is_empty();
        backlog.choose(&items.listed, listing.skipped.len(), &mut items.chosen, may_cut);
    }
    Ok((Some(items), listing.skipped))
}

fn ask_source<'a>(
    job: &Job<'a>,
    start: &Start<'_>,
    items: Option<&Selection>,
    window: &Window,
    known_columns: &[Column],
) -> Result<(ScanPlan, OpenScan<'a>)> {
    if items.is_some_and(|items| items.chosen.is_empty()) {
        return Ok(job.scanner().plan_nothing());
    }
    // With no key to tell, a backfill or another stream may have loaded rows of these items.
    let ledger_is_exact = items.is_some()
        && start.has_progress()
        && (start.has_key() || (start.follows_plain_load && start.can_tell_own_rows()));

    let mut request = job.scanner().request(known_columns);
    request.filter = window.read.clone();
    request.incremental = start.resumes_source();
    request.key = start.load.source_key();
    request.position = start.position().filter(|_| start.resumes_source());
    start.recall_guesses(&mut request);
    request.ledger_is_exact = ledger_is_exact;
    request.is_caught_up = start.is_caught_up();
    request.infers_deletes = start.settings().delete_missing.is_some();
    request.wants_version =
        start.load.listed.is_some() && !start.is_backfill() && !start.load.is_captured();
    // A stored row leaves only if the row that has stopped passing is seen, or by the keys that follow parts.
    let only_adds = !start.has_key() && start.load.partition.is_empty();
    let is_changes = start.takes_changes();
    if start.joined_target().is_none() || start.parts.is_some() || (only_adds && !is_changes) {
        request.condition = job.step.condition.filter.clone();
    }
    request.portion = start.parts.as_ref().map(Parts::portion);
    request.items = items.map(|items| items.chosen.clone()).unwrap_or_default();
    let (mut plan, scan) = job.scanner().plan(request)?;
    if scan.has_changes() != is_changes {
        return Err(Error::internal(
            "the connector has taken changes for a snapshot, or the reverse",
        ));
    }
    if let Some(items) = items.filter(|_| ledger_is_exact && !start.has_key()) {
        mark_new_items(&mut plan, items, !start.settings().cursor.is_empty());
    }
    Ok((plan, scan))
}

/// Under a cursor, a new file may repeat the last rows of an earlier one, and they are overlap.
/// They are not if it has begun where another was rotated away.
fn mark_new_items(plan: &mut ScanPlan, items: &Selection, may_overlap: bool) {
    let is_new = |id: &String| {
        !items.consumed.contains(id) && (!may_overlap || items.reused_ids.contains(id))
    };
    for split in &mut plan.splits {
        split.is_new |= split.item.as_ref().is_some_and(is_new);
    }
}

/// What the plan shows that keeps the load from simply carrying on.
fn discover(start: &Start<'_>, plan: &ScanPlan, columns: &SourceColumns) -> Option<Discovery> {
    let Some(state) = start.trusted() else { return ruled::rehashed(start, columns) };
    let other_setting = |name: &str, from, to: &str| Discovery::OtherSetting {
        name: name.to_owned(),
        from,
        to: to.into(),
    };
    // Neither an older receipt nor an older plugin tells of this parameter.
    let new_item_column = (plan.item_column.as_ref())
        .filter(|name| start.may_hold_own_rows && Column::find(&state.columns, name).is_none())
        .map(|name| other_setting("file_column", Json::Null, name));
    let retyped =
        drift::retyped_cursor(&state.watermarks, &columns.cursor).map(Discovery::OtherData);
    match &plan.discontinuity {
        Some(Discontinuity::Rebuilt(reason)) => Some(Discovery::Rebuilt(reason.clone())),
        Some(Discontinuity::OtherData(reason)) => Some(Discovery::OtherData(reason.clone())),
        Some(Discontinuity::OtherSetting { name, from, to }) => {
            retyped.or(Some(other_setting(name, from.as_str().into(), to)))
        }
        _ => (retyped.or(new_item_column))
            .or_else(|| ruled::rehashed(start, columns))
            .or_else(|| drift::new_columns(start, state, columns)),
    }
}

impl PlannedScan {
    /// What has become of the ledger's entries, before any item is read.
    pub(super) fn ledger_change(&self, start: &Start<'_>) -> LedgerChange {
        match &self.items {
            Some(items) if start.has_progress() => items.ledger_change.clone(),
            _ => {
                let has_ledger = start.has_items || start.stored().is_some_and(|it| it.has_ledger);
                LedgerChange { clears: has_ledger && !start.is_backfill(), ..Default::default() }
            }
        }
    }

    pub(super) fn has_gone_items(&self) -> bool {
        self.items.as_ref().is_some_and(|items| items.has_gone_items)
    }

    /// Whether a stored row may be newer than any that the source now has for its key.
    pub(super) fn may_meet_newer_rows(&self, start: &Start<'_>) -> bool {
        self.has_gone_items() || start.shares_target
    }

    /// The target's column of item ids, if this stream's stored rows can be found by it.
    pub(super) fn stored_item_column(&self, start: &Start<'_>) -> Option<String> {
        let name = start.load.shape.target_name(self.plan.item_column.as_ref()?);
        let column = Column::find(&start.joined_target()?.columns, name)?;
        start.can_find_own_rows().then(|| column.name.clone())
    }

    /// What the user should know before any row is read.
    pub(super) fn warnings(&self, start: &Start<'_>) -> Vec<String> {
        let mut warnings = Vec::new();
        if !start.is_backfill() {
            warnings.extend(start.warning());
            warnings.extend(
                self.columns.as_ref().and_then(|it| drift::lost_columns_warning(start, it)),
            );
            let earlier = start.stored().and_then(|state| state.skipped_items).unwrap_or(0);
            warnings.extend(selection::skipped_warning(&self.skipped_items, earlier));
        }
        warnings.extend(ruled::unhidden_warning(start));
        warnings.extend(self.window.failures.iter().cloned());
        warnings.extend(self.items.iter().flat_map(Selection::rename_warnings));
        warnings
    }
}
