//! `loadline plugin`

mod apart;
mod build;
mod new;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand};
use loadline_api::Plugin;
use loadline_api::model::{Descriptor, Error, ErrorKind, Params};
use loadline_conformance::Checks;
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
        #[command(flatten)]
        subjects: Subjects,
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
    /// Read one split for `check`
    #[command(hide = true)]
    ReadSplit,
}

/// With none of these, a source with no parameters is checked.
#[derive(Args)]
pub(crate) struct Subjects {
    /// The parameters of a small source, as JSON
    #[arg(long, value_name = "JSON")]
    params: Option<String>,
    /// How many rows that source has
    #[arg(long, value_name = "COUNT")]
    rows: Option<u64>,
    /// The parameters of a new place for a sink to write, as JSON
    #[arg(long, value_name = "JSON")]
    sink: Option<String>,
    /// A destination, as --into takes it, in which to make the table loadline_check
    #[arg(long, value_name = "NAME:…")]
    destination: Option<String>,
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
        Command::Check { file, subjects } => check(context, &file, subjects),
        Command::ReadSplit => Ok(apart::answer()?),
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

fn check(context: &Context, file: &Path, subjects: Subjects) -> Outcome {
    let Subjects { params, rows, sink, destination } = subjects;
    let parse = |flag: &str, json: &str| {
        serde_json::from_str::<Params>(json)
            .map_err(|_| Error::configuration(format!("{flag} must be a JSON object")))
    };
    let checks_source =
        params.is_some() || rows.is_some() || (sink.is_none() && destination.is_none());
    let params = parse("--params", params.as_deref().unwrap_or("{}"))?;
    let mut checks = Checks::default();
    checks.source = Some(params).filter(|_| checks_source);
    checks.rows = rows;
    checks.sink = sink.map(|json| parse("--sink", &json)).transpose()?;
    checks.destination = destination.map(|text| match text.split_once(':') {
        Some((_, rest)) if !rest.starts_with("//") => rest.to_owned(),
        _ => text,
    });
    let opened;
    let Plugin { connector, path, .. } =
        match file.to_str().filter(|name| !name.contains(['.', '/'])) {
            Some(name) => context.loadline.plugins().get(name)?,
            None => {
                opened = Plugin::open(file)?;
                &opened
            }
        };
    for params in checks.source.iter().chain(&checks.sink) {
        context.loadline.check_parameters(&connector.describe(), params)?;
    }
    let library = path.clone();
    let findings = checks.run_with(
        connector.clone(),
        Arc::new(move |params, split, schema| apart::ask(&library, params, split, schema)),
    );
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
