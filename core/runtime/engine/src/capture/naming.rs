//! Gives a change feed a name that is the same on every run, and no other feed's.

use loadline_model::changes::ChangeFeed;
use loadline_model::{Error, Result};
use serde_json::json;

use crate::definition::fingerprint;
use crate::prepare::{Action, PreparedStep};
use crate::step::Runner;
use crate::tables::set::set_id;

/// With its prefix and its hash, the name fits any database's limit.
const READABLE_LENGTH: usize = 24;
const HASH_LENGTH: usize = 12;

/// Opens the feed of these steps, and gives its name. They may be a set that could not be listed.
pub(super) fn open(
    steps: &[&PreparedStep],
    runner: &Runner<'_, '_>,
) -> Result<(Box<dyn ChangeFeed>, String)> {
    let set = steps[0].set.map(|set| &runner.plan.sets[set]);
    let of_load = steps.iter().find_map(|step| match &step.action {
        Action::Load(step) => Some((&step.plugin, &step.load.source.params)),
        _ => None,
    });
    let of_set = set.and_then(|it| Some((it.plugin.as_ref()?, &it.set.source.params)));
    let (plugin, params) =
        of_load.or(of_set).ok_or_else(|| Error::internal("a change feed has no load"))?;
    let name = name(steps, runner)?;
    Ok((plugin.change_feed(params, &name)?, name))
}

fn name(steps: &[&PreparedStep], runner: &Runner<'_, '_>) -> Result<String> {
    let Runner { plan, backend, options, .. } = *runner;
    let location = backend.destination.location();
    if location.is_none() && !options.writes_nothing() {
        return Err(Error::configuration(
            "the database is in memory, so the source would keep its log for a target that is gone",
        )
        .hint("give change capture a destination with --into"));
    }
    // A copy of the destination must not take the changes that are kept for the original.
    let stored = steps.iter().flat_map(|step| runner.streams_of(step)).find_map(|stream| {
        let state = runner.journal.latest(&stream)?.state.as_ref()?;
        state.feed.clone().filter(|_| state.location == location)
    });
    if let Some(stored) = stored {
        return Ok(stored);
    }

    let (source, loaded) = match (steps[0].set.map(|set| &plan.sets[set].set), steps[0].load()) {
        (Some(set), _) => (
            &set.source,
            json!([set_id(set), Vec::from_iter(set.patterns.iter().map(|it| &it.pattern))]),
        ),
        (None, Some(load)) => (&load.source, json!(load.target.to_string().to_ascii_lowercase())),
        (None, None) => return Err(Error::internal("a change feed has no load")),
    };
    // Commands share a pipeline, and only what they load tells their sources apart.
    let loaded = Some(loaded).filter(|_| source.origin.statement().is_none());
    let source = source.name.to_ascii_lowercase();
    let hash = fingerprint(&json!([location, plan.pipeline, source, loaded]), "");
    let readable = source.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
    let readable: String = readable.take(READABLE_LENGTH).collect();
    Ok(format!("loadline_{readable}_{}", &hash[..HASH_LENGTH]))
}
