//! Tells the destination how a load's rows are to be written.

use std::collections::BTreeSet;

use chrono::SubsecRound;
use loadline_model::{Column, Error, Filter, Result, ScanPlan, same_name};
use loadline_plan::WriteMode;

use crate::columns::SourceColumns;
use crate::load::Attempt;
use crate::start::Progress;
use crate::{
    Clears, DoublingGuard, EditTracking, Journal, Overlap, Reconciliation, Relabelling, Write,
    window,
};

pub(crate) fn describe<'a>(
    attempt: &'a Attempt<'a>,
    columns: &SourceColumns,
    plan: &ScanPlan,
    journal: &Journal<'_>,
) -> Result<Write<'a>> {
    let Attempt { job, start, present, .. } = attempt;
    let (load, settings) = (job.load, &job.load.source.settings);
    let cursor = settings.ordering_columns();
    let ordering: Vec<_> = columns
        .cursor
        .iter()
        .filter(|column| cursor.iter().any(|name| same_name(name, &column.name)))
        .cloned()
        .collect();

    let mut compared = start.constant_columns(columns);
    // Unless the ledger vouches for the files, one may be another's copy under a new name.
    if let Some(column) = plan.item_column.as_ref().filter(|_| attempt.listed_items().is_none()) {
        compared.retain(|name| !same_name(column, name));
    }
    let reloads_items = reloads_items(attempt, plan, &compared, journal);
    let reconciliation = reconciliation(attempt, compared.clone(), reloads_items);
    let drops_overlap = load.mode == WriteMode::Append
        && load.is_incremental()
        && (!columns.cursor.is_empty() || reconciliation.is_some());
    let tracks_edits = attempt.items.is_some() && !load.mode.key().is_empty();
    Ok(Write {
        mark: Some(&start.mark),
        shape: &load.shape,
        system: &start.system,
        now: job.options.processing_time.unwrap_or(present.now).naive_utc().trunc_subsecs(6),
        schema_change: settings.schema_change,
        timezone: settings.timezone,
        label: label(attempt),
        key: if load.business_key.is_empty() { load.mode.key() } else { &load.business_key },
        refuses_ties: !load.business_key.is_empty(),
        partition: &load.partition,
        cursor,
        keeps_newer: !plan.is_current
            || start.is_first()
            || start.repeats_keys()
            || journal.is_shared(job.stream, &start.mark),
        cursor_is_tuple: settings.watermark.is_none(),
        is_past: present.is_past(&ordering),
        null_is_oldest: start.repeats_keys(),
        overlap: drops_overlap.then_some(Overlap { columns: compared }),
        clears: clears(attempt, plan, reloads_items, journal)?,
        relabelling: relabelling(attempt, plan, journal),
        tracks_edits: tracks_edits.then(|| EditTracking {
            stream: job.stream,
            sequence: journal.next_sequence(job.stream),
            item_column: plan.item_column.clone(),
        }),
        reconciliation,
        ..Write::new(&load.target, start.target.as_ref(), &load.mode, attempt.rebuild)
    })
}

fn label<'a>(attempt: &Attempt<'a>) -> Option<(&'a str, &'a str)> {
    let source = &attempt.job.load.source;
    source.settings.source_column.as_deref().map(|column| (column, source.name.as_str()))
}

/// Rows are found by their file's name, which another source's file may have too.
fn can_tell_own_rows(attempt: &Attempt<'_>, journal: &Journal<'_>) -> bool {
    label(attempt).is_some() || !journal.is_shared(attempt.job.stream, &attempt.start.mark)
}

/// The target's column of item ids, if this stream's rows can be found by it.
fn stored_item_column(
    attempt: &Attempt<'_>,
    plan: &ScanPlan,
    journal: &Journal<'_>,
) -> Option<String> {
    let name = attempt.job.load.shape.target_name(plan.item_column.as_ref()?);
    let column = Column::find(&attempt.start.kept_target()?.columns, name)?;
    can_tell_own_rows(attempt, journal).then(|| column.name.clone())
}

pub(crate) fn relabelling<'a>(
    attempt: &'a Attempt<'a>,
    plan: &ScanPlan,
    journal: &Journal<'_>,
) -> Option<Relabelling<'a>> {
    let renames = &attempt.listed_items()?.update.renames;
    let column = stored_item_column(attempt, plan, journal).filter(|_| !renames.is_empty())?;
    Some(Relabelling { table: &attempt.job.load.target, column, label: label(attempt), renames })
}

/// Where every stored row names its item, a changed definition simply loads each item anew.
fn reloads_items(
    attempt: &Attempt<'_>,
    plan: &ScanPlan,
    compared: &[String],
    journal: &Journal<'_>,
) -> bool {
    let is_filled = |column: &String| compared.iter().any(|name| same_name(name, column));
    attempt.start.progress == Progress::Outdated
        && plan.item_column.as_ref().is_some_and(is_filled)
        && stored_item_column(attempt, plan, journal).is_some()
}

fn clears(
    attempt: &Attempt<'_>,
    plan: &ScanPlan,
    reloads_items: bool,
    journal: &Journal<'_>,
) -> Result<Option<Clears>> {
    let load = attempt.job.load;
    let mut ids: BTreeSet<_> = plan.replaced_items.iter().collect();
    if reloads_items {
        ids.extend(plan.splits.iter().flat_map(|split| &split.item));
    }
    if let Some(id) = ids.first().filter(|_| !can_tell_own_rows(attempt, journal)) {
        return Err(Error::configuration(format!(
            "`{id}` has changed, but its rows cannot be told from those of the other sources of `{}`",
            load.target
        ))
        .hint("give each source a `source_column`, and use --full-refresh"));
    }
    if load.mode == WriteMode::Append && !load.partition.is_empty() {
        return Ok(Some(Clears::Partitions));
    }
    let column = plan.item_column.clone().filter(|_| !ids.is_empty());
    Ok(column.map(|column| Clears::Items { column, ids: ids.into_iter().cloned().collect() }))
}

fn reconciliation(
    attempt: &Attempt<'_>,
    shared_columns: Vec<String>,
    reloads_items: bool,
) -> Option<Reconciliation> {
    let Attempt { job, start, .. } = attempt;
    let read_before = match job.load.source.settings.cursor.is_empty() && start.has_progress() {
        true => Filter::EVERYTHING,
        false => window::below(start.reached_watermarks()),
    };
    let refusal = Error::configuration(format!(
        "{}, so rows of `{}` that now read differently would double; stored rows that the source no \
         longer gives",
        start.describe_changes(),
        job.load.target
    ))
    .hint(
        "restore the setting, or rebuild the table with --full-refresh from what the source still has",
    );
    let is_keyless = job.load.mode.key().is_empty();
    let may_double =
        (is_keyless || start.changes.iter().any(|it| it.alters_values)) && !reloads_items;
    let earlier = start.stored.as_ref().and_then(|state| state.definition.as_ref());
    (!start.changes.is_empty()).then(|| Reconciliation {
        shared_columns,
        earlier_deleted_column: earlier.and_then(|it| it.deleted_column.clone()),
        guard: may_double.then_some(DoublingGuard { read_before, refusal }),
    })
}
