//! `loadline plugin`

mod build;
mod new;

use std::path::{Path, PathBuf};

use clap::Subcommand;
use loadline_api::Plugin;
use loadline_api::model::{Descriptor, Error, ErrorKind, Params};
use serde::Serialize;

use crate::context::Context;
use crate::output::{self, Failure, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the plugins that were found; --json adds their parameters
    List,
    /// Write the crate of a new connector
    New {
        /// Its name, and that of its new folder
        name: String,
        /// A checkout of Loadline, or its git URL [default: the one that this was built from]
        #[arg(long, value_name = "PATH")]
        sdk: Option<String>,
    },
    /// Run the conformance checks on a plugin
    Check {
        /// A library, or the name of an installed plugin
        file: PathBuf,
        /// The parameters of a small source, as JSON
        #[arg(long, value_name = "JSON", default_value = "{}")]
        params: String,
    },
    /// Put plugins in the user's plugin folder
    Install {
        /// A built library
        #[arg(required_unless_present = "git", conflicts_with = "git")]
        file: Option<PathBuf>,
        /// Build the plugins of this repository
        #[arg(long, value_name = "URL")]
        git: Option<String>,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::List => {
            let plugins = context.loadline.plugins();
            // Finding the plugins has already warned of those that are hidden.
            for refusal in plugins.refused().iter().filter(|refusal| !refusal.is_hidden) {
                output::warning(&format!(
                    "{} is not used: {}",
                    refusal.path.display(),
                    refusal.reason
                ));
            }
            print(context, plugins.open())
        }
        Command::New { name, sdk } => new::run(&name, sdk.as_deref()),
        Command::Check { file, params } => check(context, &file, &params),
        Command::Install { file, git } => {
            let built = git.map(|url| build::from_git(&url)).transpose()?;
            let libraries: Vec<_> =
                built.iter().flat_map(|built| built.libraries.clone()).chain(file).collect();
            print(context, &loadline_api::install_plugins(&libraries)?)
        }
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    descriptor: &'a Descriptor,
    path: &'a Path,
}

fn print(context: &Context, plugins: &[Plugin]) -> Outcome {
    let entries: Vec<_> = plugins
        .iter()
        .map(|plugin| Entry { descriptor: &plugin.descriptor, path: &plugin.path })
        .collect();
    output::list(
        context.style,
        &entries,
        ["name", "version", "summary", "capabilities", "path"],
        |Entry { descriptor, path }| {
            let Descriptor { name, version, summary, capabilities, .. } = (*descriptor).clone();
            [name, version, summary, capabilities.join(", "), path.display().to_string()]
        },
    )
}

fn check(context: &Context, file: &Path, params: &str) -> Outcome {
    let params: Params = serde_json::from_str(params)
        .map_err(|_| Error::configuration("--params must be a JSON object"))?;
    let connector = match file.to_str().filter(|name| !name.contains(['.', '/'])) {
        Some(name) => context.loadline.plugins().get(name)?.connector.clone(),
        None => Plugin::open(file)?.connector,
    };
    context.loadline.check_parameters(&connector.describe(), &params)?;
    let findings = loadline_conformance::check(connector, &params);
    output::list(context.style, &findings, ["check", "result", "detail"], |finding| {
        [
            finding.check.to_owned(),
            if finding.passed { "passed" } else { "FAILED" }.to_owned(),
            finding.detail.clone(),
        ]
    })?;
    if findings.iter().all(|finding| finding.passed) {
        Ok(())
    } else {
        Err(Failure::Reported(ErrorKind::Configuration))
    }
}
