//! Applies `on_bad_row` and `max_rejects`.

use loadline_model::{RejectedRow, Result};
use loadline_plan::{Load, OnBadRow, Settings};

/// How many bad rows a scan may meet. Those rejected by earlier loads may be among them.
pub(crate) fn capacity(settings: &Settings) -> usize {
    match settings.on_bad_row {
        OnBadRow::Fail => 0,
        OnBadRow::Reject => {
            settings.max_rejects.saturating_add(Settings::DEFAULT_MAX_REJECTS) as usize
        }
    }
}

/// Fails if there are too many `new` rejects, and else warns of them.
pub(crate) fn judge(load: &Load, new: u64, met: &[RejectedRow]) -> Result<Option<String>> {
    let (Some(example), limit) = (met.last().filter(|_| new > 0), load.source.settings.max_rejects)
    else {
        return Ok(None);
    };
    if new > limit {
        return Err(example.error.clone().context(format!(
            "{new} rows are bad, which is more than `max_rejects` ({limit}); the last"
        )));
    }
    Ok(Some(format!("bad rows that went to _loadline.rejects: {new}")))
}
