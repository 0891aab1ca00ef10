//! Gives a change feed a name that is the same on every run, and no other feed's.

use loadline_model::changes::ChangeFeed;
use loadline_model::{Error, Result};
use serde_json::json;

use crate::definition::fingerprint;
use crate::journal::stream_of;
use crate::prepare::{Action, PreparedStep};
use crate::step::Runner;

/// With its prefix and its hash, the name fits any database's limit.
const READABLE_LENGTH: usize = 24;
const HASH_LENGTH: usize = 12;

/// Opens the feed of these steps, and gives its name.
pub(super) fn open(
    steps: &[&PreparedStep],
    runner: &Runner<'_, '_>,
) -> Result<(Box<dyn ChangeFeed>, String)> {
    let mut refusal = Error::internal("a change feed has no load");
    for step in steps {
        match &step.action {
            Action::Load(first) => {
                let name = name(steps, runner)?;
                return Ok((first.plugin.change_feed(&first.load.source.params, &name)?, name));
            }
            Action::Refuse(_, error) => refusal = error.clone(),
            _ => {}
        }
    }
    Err(refusal)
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
    let loads = || steps.iter().filter_map(|step| step.load());
    // A copy of the destination must not take the changes that are kept for the original.
    let stored = loads().find_map(|load| {
        let state = runner.journal.latest(&stream_of(&plan.pipeline, load))?.state.as_ref()?;
        state.feed.clone().filter(|_| state.location == location)
    });
    let (Some(first), None) = (loads().next(), &stored) else {
        return Ok(stored.unwrap_or_default());
    };

    // Commands share a pipeline, and only what they load tells their sources apart.
    let set = steps[0].set.map(|set| &plan.sets[set].set);
    let source = set.map_or(&first.source.name, |it| &it.source.name).to_ascii_lowercase();
    let loaded = match set {
        _ if first.source.origin.statement().is_some() => json!(null),
        Some(set) => {
            json!([steps[0].feed(), Vec::from_iter(set.patterns.iter().map(|it| &it.pattern))])
        }
        None => json!(first.target.to_string().to_ascii_lowercase()),
    };
    let hash = fingerprint(&json!([location, plan.pipeline, source, loaded]), "");
    let readable = source.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
    let readable: String = readable.take(READABLE_LENGTH).collect();
    Ok(format!("loadline_{readable}_{}", &hash[..HASH_LENGTH]))
}
