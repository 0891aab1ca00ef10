//! Step 1, resume: decides whether a load goes on from its stored state, reads again, or is refused.
//!
//! Only `survey.rs` does I/O. The rest is a pure function of the facts that it gathers.

pub(crate) mod changes;
mod earlier;
pub(crate) mod facts;
pub(crate) mod parts;
pub(crate) mod redefinition;
pub(crate) mod start;
pub(crate) mod survey;
#[cfg(test)]
mod tests;

use std::path::Path;

use loadline_model::{Column, ColumnType, Error, Result, capability};
use loadline_plan::WriteMode;
use loadline_state::{Definition, EventKind, Receipt, StreamState};

use self::changes::{Change, Extent, Situation, TargetFacts, Verdict, cannot_fall_back};
use self::earlier::{EarlierRead, earlier_definition, earlier_name, present_definition};
use self::facts::Facts;
use self::start::{FeedPart, Progress, Start, Tracking};
use crate::clock::Clock;
use crate::ports::destination::{TableCommit, Target};
use crate::source::restart::Discovery;

/// Begins the mark of a table that had rows of unknown origin when it was marked.
const ADOPTED: &str = "adopted-";

/// An `Err` is a refusal, with its remedy.
pub(crate) fn resume<'a>(
    facts: &Facts<'a, '_>,
    discovery: Option<&Discovery>,
) -> Result<Start<'a>> {
    let mut start = as_stored(facts);
    refuse_to_spoil_capture(facts, &start)?;
    let earlier = earlier_definition(facts, &start);
    if let Some(earlier) = &earlier {
        inherit_deleted_column(&mut start, earlier);
    }
    let own_reason = reason_to_fall_back(facts, &start);
    let mut situation = situation(facts, &start, earlier.as_ref());
    situation.lost_progress = own_reason.clone().or_else(|| reason_in(discovery));
    match changes::decide(&situation) {
        Verdict::GoOn => {}
        Verdict::ReadAgain { fallback, changes } => start.read_again(fallback, changes),
        Verdict::Refuse(error) => return Err(error),
    }
    match discovery {
        Some(Discovery::Rebuilt(reason)) if own_reason.is_none() => {
            start.progress = Progress::SourceRebuilt(reason.clone());
        }
        Some(Discovery::OtherSetting { name, from, to }) => {
            let change = Change::of(&format!("`{name}`"), from.clone(), to.clone());
            start.read_again_for(change.altering_values());
        }
        Some(Discovery::NewColumns(names)) if start.progress == Progress::Trusted => {
            start.read_again_for(Change::new_columns(names));
        }
        _ => {}
    }

    if !start.has_progress() && Extent::of(facts.load).cannot_be_repeated() {
        refuse_if_loaded_under_another_name(facts, &start)?;
    }
    if facts.backfill.is_some() && !start.changes.is_empty() {
        let changes = start.describe_changes();
        return Err(Error::configuration(format!("{changes}, which a backfill cannot apply"))
            .hint("run the load once without --from and --to"));
    }
    Ok(start)
}

fn situation<'a>(
    facts: &Facts<'a, '_>,
    start: &'a Start<'_>,
    earlier: Option<&'a Definition>,
) -> Situation<'a> {
    Situation {
        table: &facts.load.target,
        now: &start.definition,
        earlier,
        extent: Extent::of(facts.load),
        lost_progress: None,
        target: target_facts(facts, start),
    }
}

/// The start of a load that nothing stands in the way of.
fn as_stored<'a>(facts: &Facts<'a, '_>) -> Start<'a> {
    let Facts { load, stream, rebuilds, .. } = *facts;
    let stored = facts.stored();
    let replaces = rebuilds || load.mode == WriteMode::Replace;
    let kept = facts.target.as_ref().filter(|it| !replaces && !was_emptied(it, facts.receipts));
    let has_rows = kept.is_some_and(|target| target.has_rows);
    let mark = kept
        .and_then(|target| target.mark.clone())
        .unwrap_or_else(|| format!("{}{}", if has_rows { ADOPTED } else { "" }, facts.new_mark));
    let was_rebuilt_by_another = !mark.starts_with(ADOPTED)
        && stored.is_some_and(|state| state.target.id != mark)
        && facts.streams_sharing_target(&mark).any(|(other, _)| other.target == stream.target);
    let shares_target = facts.streams_sharing_target(&mark).next().is_some();

    let stored_identity = stored.map(|state| &state.source_identity);
    let identity = facts.source.as_ref().and_then(|source| source.identity.as_ref());
    let identity = identity.or(stored_identity).map_or("slices", String::as_str).to_owned();
    let earlier_read = EarlierRead::find(facts, &identity);
    let is_carried_on = load.is_incremental() && !replaces && stored.is_some();
    Start {
        load,
        stream,
        clock: Clock { now: facts.now, zone: load.source.settings.timezone },
        tracking: tracking(facts),
        progress: if is_carried_on { Progress::Trusted } else { Progress::Unused },
        changes: Vec::new(),
        latest: facts.latest().cloned(),
        notes: earlier_read.filter(|_| !rebuilds).map(EarlierRead::notes),
        earlier_position: earlier_read.and_then(|it| it.position.cloned()),
        definition: present_definition(facts, earlier_read),
        system: load.system.clone(),
        earlier_name: earlier_name(facts, &identity)
            .filter(|_| has_rows)
            .map(|(other, _)| other.source.clone()),
        is_same_source: stored_identity == Some(&identity)
            || facts.source.as_ref().is_some_and(|source| source.has_moved)
            || stored.is_some_and(|state| has_moved_with_destination(state, &identity, facts)),
        identity,
        location: facts.location.clone(),
        has_items: facts.source.as_ref().is_some_and(|source| source.has_items),
        resumes_by_position: facts.source.iter().any(|it| it.connector.can(capability::RESUMES)),
        is_database: facts.source.iter().any(|it| it.connector.can(capability::TABLES)),
        repairs: facts.repairs,
        table: TableCommit::new(&load.target, facts.target.clone(), facts.receipts),
        parts: None,
        mark,
        rebuilds,
        may_hold_own_rows: has_rows && !was_rebuilt_by_another,
        has_other_key: facts.rows.other_key.is_some(),
        shares_target,
        follows_plain_load: facts.latest().is_none_or(|it| it.event.kind == EventKind::Load),
    }
}

/// Whether one folder that held both the source and the destination has been moved or copied.
fn has_moved_with_destination(stored: &StreamState, identity: &str, facts: &Facts<'_, '_>) -> bool {
    let Some((old, new)) = stored.location.as_ref().zip(facts.location.as_ref()) else {
        return false;
    };
    let (old, new) = (Path::new(old), Path::new(new));
    old.ancestors().zip(new.ancestors()).skip(1).any(|(old_folder, new_folder)| {
        let source = Path::new(&stored.source_identity).strip_prefix(old_folder);
        old.strip_prefix(old_folder) == new.strip_prefix(new_folder)
            && source.is_ok_and(|within| new_folder.join(within) == Path::new(identity))
    })
}

fn tracking(facts: &Facts<'_, '_>) -> Tracking {
    let load = facts.load;
    match &facts.backfill {
        Some(range) => Tracking::Backfill(range.clone()),
        None if load.is_captured() => Tracking::Feed(FeedPart::default()),
        None if load.is_slice => Tracking::Slice,
        None if !load.is_incremental() => Tracking::Nothing,
        None if facts.source.as_ref().is_some_and(|source| source.has_items) => Tracking::Ledger,
        None if load.source.settings.cursor.is_empty() => Tracking::Position,
        None => Tracking::Cursor,
    }
}

/// A row that was marked as deleted must be live again when it returns, whatever the settings.
fn inherit_deleted_column(start: &mut Start<'_>, earlier: &Definition) {
    if start.system.deleted.is_none() && start.has_key() {
        let columns = start.table.as_read.as_ref().map_or(&[][..], |target| &target.columns);
        let is_in_target = |name: &String| Column::find(columns, name).is_some();
        start.system.deleted = earlier.deleted_column.clone().filter(is_in_target);
        start.definition.deleted_column.clone_from(&start.system.deleted);
    }
}

fn target_facts(facts: &Facts<'_, '_>, start: &Start<'_>) -> TargetFacts {
    let filled = facts.target.iter().filter(|target| target.has_rows);
    let mut columns = filled.flat_map(|target| &target.columns);
    TargetFacts {
        may_hold_own_rows: start.may_hold_own_rows,
        is_history: facts.rows.is_history,
        has_zoned_column: columns.any(|it| matches!(it.column_type, ColumnType::Instant(_))),
        other_key: facts.rows.other_key.clone(),
    }
}

/// Why the stored progress no longer says what the target holds, whatever the definition.
fn reason_to_fall_back(facts: &Facts<'_, '_>, start: &Start<'_>) -> Option<String> {
    let state = start.trusted()?;
    let table = &facts.load.target;
    let had_read_rows = facts.latest().is_some_and(|it| it.event.counts.rows_processed > 0);
    let cannot_be_repeated = Extent::of(facts.load).cannot_be_repeated();
    match &facts.target {
        None => Some(format!("`{table}` was dropped")),
        Some(target) if state.target.id != start.mark && !target.has_rows => {
            Some(format!("`{table}` was emptied"))
        }
        Some(_) if state.target.id != start.mark => Some(format!("`{table}` was replaced")),
        Some(_) if !start.is_same_source => Some(format!(
            "the source has changed from {} to {}",
            state.source_identity, start.identity
        )),
        Some(_) if !state.is_incremental() && had_read_rows && cannot_be_repeated => {
            Some("the source was not loaded incrementally until now".to_owned())
        }
        Some(_) => None,
    }
}

fn reason_in(discovery: Option<&Discovery>) -> Option<String> {
    match discovery? {
        Discovery::Rebuilt(reason) | Discovery::OtherData(reason) => Some(reason.clone()),
        Discovery::OtherSetting { .. } | Discovery::NewColumns(_) => None,
    }
}

/// A log of changes takes nothing but changes, and a change feed speaks for all of its target's rows.
fn refuse_to_spoil_capture(facts: &Facts<'_, '_>, start: &Start<'_>) -> Result<()> {
    let table = &facts.load.target;
    if facts.rebuilds || facts.target.as_ref().is_none_or(|target| !target.has_rows) {
        return Ok(());
    }
    let is_log = |state: &StreamState| state.definition.iter().any(|it| it.is_change_log);
    let is_spoilt = facts.stored().into_iter().chain(facts.other_states()).any(is_log);
    let sharer = facts.other_streams().next().filter(|_| start.feed_part().is_some());
    let (fault, remedy) = match sharer {
        _ if is_spoilt && !start.definition.is_change_log => (
            format!("`{table}` is a log of changes, which this load would destroy"),
            "set `sync_mode` to `cdc` and the mode to `append`",
        ),
        Some((other, _)) => (
            format!(
                "the source `{}` of the pipeline `{}` has loaded into `{table}`, and change capture \
                 would remove its rows",
                other.source, other.pipeline
            ),
            "load into another table, go on under those names",
        ),
        None => return Ok(()),
    };
    let hint = format!("{remedy}, or rebuild the table with --full-refresh");
    Err(Error::configuration(fault).hint(hint))
}

/// A renamed pipeline, source or table has a new ledger, and would load the same files again.
fn refuse_if_loaded_under_another_name(facts: &Facts<'_, '_>, start: &Start<'_>) -> Result<()> {
    let has_rows = start.joined_target().is_some_and(|target| target.has_rows);
    let is_marked = start.joined_target().is_some_and(|target| target.mark.is_some());
    match facts.streams_of_same_data(&start.identity).find(|_| has_rows) {
        Some((other, _)) => Err(cannot_fall_back(&format!(
            "the source `{}` of the pipeline `{}` has loaded {} into `{}` already",
            other.source, other.pipeline, start.identity, facts.stream.target
        ))
        .hint("go on under those names (see --name), or rebuild the table with --full-refresh")),
        None if has_rows && is_marked && facts.latest().is_none() && !start.shares_target => {
            let table = &facts.stream.target;
            Err(cannot_fall_back(&format!("`{table}` has been loaded, but its state is not here"))
                .hint("give it its earlier name, or rebuild the table with --full-refresh"))
        }
        None => Ok(()),
    }
}

fn was_emptied(target: &Target, receipts: &[Receipt]) -> bool {
    let mut marks = receipts.iter().filter_map(|receipt| Some(&receipt.state.as_ref()?.target));
    !target.has_rows && marks.any(|mark| mark.had_rows && target.mark.as_ref() == Some(&mark.id))
}
