//! `loadline plugin`

use std::path::Path;

use clap::Subcommand;
use loadline_api::model::Descriptor;
use serde::Serialize;

use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the plugins that were found; --json adds their parameters
    List,
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::List => list(context),
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    descriptor: &'a Descriptor,
    path: &'a Path,
}

fn list(context: &Context) -> Outcome {
    let plugins = context.loadline.plugins();
    for refusal in plugins.refused() {
        output::warning(&format!("{} is not used: {}", refusal.path.display(), refusal.reason));
    }
    let entries: Vec<_> = plugins
        .open()
        .iter()
        .map(|plugin| Entry { descriptor: &plugin.descriptor, path: &plugin.path })
        .collect();
    output::list(
        context,
        &entries,
        ["name", "version", "summary", "capabilities", "path"],
        |Entry { descriptor, path }| {
            let Descriptor { name, version, summary, capabilities, .. } = (*descriptor).clone();
            [name, version, summary, capabilities.join(", "), path.display().to_string()]
        },
    )
}
