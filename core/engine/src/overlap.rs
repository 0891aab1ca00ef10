//! Warnings for rows that were read and not loaded, where that may not be what the user wants.

use loadline_model::{Filter, Outcome, Result, ScanPlan};

use crate::columns::SourceColumns;
use crate::load::Attempt;
use crate::{Journal, Staged};

/// Overlap is normal. It is worth a warning only where an equal row may have been a new one.
pub(crate) fn twin_warning(
    attempt: &Attempt<'_>,
    dropped: u64,
    columns: &SourceColumns,
    plan: &ScanPlan,
    outcome: &Outcome,
    journal: &Journal<'_>,
) -> Option<String> {
    let Attempt { job, start, .. } = attempt;
    let has_new_item = attempt.items.iter().any(|items| {
        let reused = items.reused_ids();
        items.chosen.iter().any(|item| !items.was_consumed(&item.id) && !reused.contains(&item.id))
    });
    let cause = match &start.stored {
        _ if dropped == 0 => return None,
        _ if journal.is_shared(job.stream, &start.mark)
            && job.load.source.settings.source_column.is_none() =>
        {
            "other sources load into it too, which `source_column` would tell apart"
        }
        None => "this is the stream's first load",
        Some(_) if !start.is_same_source() => "the source is another one",
        Some(_) if outcome.shrank => "the source has shrunk",
        Some(_) if start.changes.is_empty() && start.has_lost_columns(columns) => {
            "columns that told them apart have left the source"
        }
        Some(_) if has_new_item && plan.item_column.is_none() => {
            "a file is new, and there is no `file_column`"
        }
        Some(_) => return None,
    };
    Some(format!(
        "rows dropped because `{}` already holds their equals: {dropped}; they may be new twins, \
         since {cause}",
        job.load.target
    ))
}

/// Counts the rows of new items that the filter turned away.
pub(crate) fn late_warning(
    delivered: u64,
    outcome: &Outcome,
    staged: &dyn Staged,
) -> Result<Option<String>> {
    let Some(unread) = outcome.new_rows_unread else { return Ok(None) };
    let late = unread + delivered.saturating_sub(staged.count(&Filter::EVERYTHING)?);
    Ok((late > 0).then(|| {
        format!(
            "new rows that lie below the watermark and were not loaded: {late}; load them with \
             --from, and set `lookback` or a key to catch such rows"
        )
    }))
}
