//! Tells the destination how a load's rows are to be written.

use chrono::SubsecRound;
use loadline_model::{Comparison, Error, Filter, Result, ScanPlan, Value, same_name};
use loadline_plan::WriteMode;

use crate::columns::SourceColumns;
use crate::load::Attempt;
use crate::{Clears, Journal, Overlap, Write};

/// A changed file's rows are found by its name, which another source's file may have too.
pub(crate) fn require_own_files(
    attempt: &Attempt<'_>,
    plan: &ScanPlan,
    journal: &Journal<'_>,
) -> Result<()> {
    let load = attempt.job.load;
    match plan.replaced_items.first() {
        Some(id)
            if load.source.settings.source_column.is_none()
                && journal.is_shared(attempt.job.stream, &attempt.start.mark) =>
        {
            Err(Error::configuration(format!(
                "`{id}` has changed, but its rows cannot be told from those of the other sources \
                 of `{}`",
                load.target
            ))
            .hint("give each source a `source_column`, and use --full-refresh"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn describe<'a>(
    attempt: &'a Attempt<'a>,
    columns: &SourceColumns,
    plan: &ScanPlan,
    journal: &Journal<'_>,
) -> Write<'a> {
    let Attempt { job, start, present, .. } = attempt;
    let (load, settings) = (job.load, &job.load.source.settings);
    let cursor = settings.ordering_columns();
    let ordering: Vec<_> = columns
        .cursor
        .iter()
        .filter(|column| cursor.iter().any(|name| same_name(name, &column.name)))
        .cloned()
        .collect();

    let drops_overlap =
        load.mode == WriteMode::Append && load.is_incremental() && !columns.cursor.is_empty();
    let mut compared = start.constant_columns(columns);
    // Unless the ledger vouches for the files, one may be another's copy under a new name.
    let has_ledger = attempt.items.is_some() && start.trusted().is_some();
    if let Some(column) = plan.item_column.as_ref().filter(|_| !has_ledger) {
        compared.retain(|name| !same_name(column, name));
    }

    let replaced = plan.item_column.iter().flat_map(|column| {
        plan.replaced_items
            .iter()
            .map(|id| Filter::compare(column.as_str(), Comparison::Equal, Value::Text(id.clone())))
    });
    let clears = match load.partition.as_slice() {
        [_, ..] if load.mode == WriteMode::Append => Some(Clears::Partitions),
        _ => (!plan.replaced_items.is_empty()).then(|| Clears::Rows(Filter::any(replaced))),
    };
    Write {
        mark: Some(&start.mark),
        shape: &load.shape,
        system: &load.system,
        now: job.options.processing_time.unwrap_or(present.now).naive_utc().trunc_subsecs(6),
        schema_change: settings.schema_change,
        timezone: settings.timezone,
        label: settings.source_column.as_deref().map(|column| (column, load.source.name.as_str())),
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
        clears,
        ..Write::new(&load.target, start.target.as_ref(), &load.mode, attempt.rebuild)
    }
}
