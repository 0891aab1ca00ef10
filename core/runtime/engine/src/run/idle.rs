//! Tells which of a set's tables are just as their last load left them, without reading them.

use loadline_plan::Load;
use loadline_state::StreamState;

use crate::definition::versioned;
use crate::journal::{Journal, stream_of};
use crate::ports::destination::Destination;

/// For each load, whether it would find nothing to do. In any doubt it is not idle.
pub(super) fn find(
    pipeline: &str,
    loads: &[Option<&Load>],
    journal: &Journal<'_>,
    destination: &dyn Destination,
) -> Vec<bool> {
    let unchanged: Vec<_> = (loads.iter().enumerate())
        .filter_map(|(at, load)| {
            let load = (*load)?;
            let state = journal.latest(&stream_of(pipeline, load))?.state.as_ref()?;
            has_same_version(load, state)?.then_some((at, &load.target, &state.target))
        })
        .collect();
    let targets: Vec<_> = unchanged.iter().map(|(_, target, _)| *target).collect();
    let mut is_idle = vec![false; loads.len()];
    // A target may have been dropped or emptied since.
    for ((at, _, stored), mark) in
        unchanged.iter().zip(destination.marks(&targets).unwrap_or_default())
    {
        is_idle[*at] = mark.as_ref() == Some(*stored);
    }
    is_idle
}

fn has_same_version(load: &Load, state: &StreamState) -> Option<bool> {
    let (version, salt) =
        (load.listed.as_ref()?.version.as_ref()?, &state.definition.as_ref()?.salt);
    let settings = &load.source.settings;
    // What a `watermark` expression or a `where` selects may change with the time alone.
    let is_steady =
        load.is_incremental() && settings.watermark.is_none() && settings.rules.condition.is_none();
    Some(is_steady && *state.listing.as_ref()?.version.as_ref()? == versioned(load, version, salt))
}
