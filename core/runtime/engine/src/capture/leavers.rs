//! The tables that a change feed was last read for, and no longer is. The source will forget their changes.

use loadline_model::{Error, Result};
use loadline_state::{Receipt, RecordedMode};

use crate::prepare::PreparedStep;
use crate::step::Runner;

/// Gives a warning for each. A set's history or log must be left out by name, since a narrower
/// pattern for one run would cost it versions that cannot be had again.
pub(super) fn check(
    steps: &[&PreparedStep],
    feed: &str,
    runner: &Runner<'_, '_>,
) -> Result<Vec<String>> {
    let destination = runner.backend.destination;
    let Some(record) = destination.feed_record(feed)? else { return Ok(Vec::new()) };
    let has_left = |receipt: &&Receipt| {
        let target = &receipt.stream().target;
        receipt.state.as_ref().is_some_and(|state| state.feed.as_deref() == Some(feed))
            && record.targets.contains(target)
            && steps.iter().all(|step| step.target() != Some(target))
    };
    let sets = || steps.iter().filter_map(|step| Some(&runner.plan.sets[step.set?]));

    let mut warnings = Vec::new();
    for receipt in runner.journal.receipts().iter().filter(has_left) {
        let (target, state) = (&receipt.stream().target, receipt.state.as_ref());
        let mode = state.and_then(|it| it.definition.as_ref()).map(|it| it.mode);
        let listed = state.and_then(|it| it.listing.as_ref()).map(|it| &it.table);
        if let Some(table) =
            listed.filter(|_| matches!(mode, Some(RecordedMode::Historic | RecordedMode::Append)))
            && sets().next().is_some()
            && sets().all(|set| set.last_word(table).is_none())
            && destination.target(target)?.is_some()
        {
            return Err(Error::configuration(format!(
                "no pattern matches `{table}`, whose changes `{target}` would then lose"
            ))
            .hint(format!("load it too, or leave it out with `!{table}` or `false`")));
        }
        warnings.push(format!(
            "the changes for `{target}` are no longer kept; if it is loaded again, that is by a new snapshot"
        ));
    }
    Ok(warnings)
}
