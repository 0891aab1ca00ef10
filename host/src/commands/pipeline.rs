//! `loadline pipeline`

use std::path::{Path, PathBuf};

use clap::Subcommand;
use loadline_api::model::{Error, Result};
use loadline_api::pipeline;
use loadline_api::plan::Plan;
use serde_json::json;

use super::running::{self, RunFlags};
use crate::args::Common;
use crate::context::Context;
use crate::output::{self, Failure, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a pipeline
    Run {
        /// A .sf file, or the name of one in pipelines/
        pipeline: PathBuf,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Check pipelines without touching any data
    Validate {
        /// Files or names [default: all in pipelines/]
        pipelines: Vec<PathBuf>,
    },
    /// Show the pipelines in pipelines/
    List,
    /// Print a pipeline's plan as JSON
    Compile {
        /// A .sf file, or the name of one in pipelines/
        pipeline: PathBuf,
    },
}

pub(crate) fn run(common: &Common, command: Command) -> Outcome {
    let open = |path_or_name: &Path| -> Result<(Context, Plan)> {
        let path = pipeline::locate(path_or_name)?;
        let context = Context::new(common, Some(&path))?;
        let plan = context.project.read(&path)?;
        Ok((context, plan))
    };
    match command {
        Command::Run { pipeline, flags } => open(&pipeline)
            .map_err(Failure::from)
            .and_then(|(context, plan)| running::run_with_flags(&context, &plan, flags, None)),
        Command::Validate { pipelines } if pipelines.is_empty() => {
            validate(common, &pipeline::list())
        }
        Command::Validate { pipelines } => validate(common, &pipelines),
        Command::Compile { pipeline } => {
            let (context, plan) = open(&pipeline)?;
            context.loadline.check_plan_parameters(&plan)?;
            output::json(&plan)
        }
        Command::List => {
            let entry = |path: &PathBuf| {
                json!({
                    "name": path.file_stem().unwrap_or_default().to_string_lossy(),
                    "path": path.to_string_lossy(),
                })
            };
            output::records(
                Context::new(common, None)?.style,
                &pipeline::list().iter().map(entry).collect::<Vec<_>>(),
                ["name", "path"],
            )
        }
    }
}

/// A pipeline's errors, in the order of its lines, and its warnings.
fn check(common: &Common, path_or_name: &Path) -> Result<(Vec<Error>, Vec<String>)> {
    let path = pipeline::locate(path_or_name)?;
    let context = Context::new(common, Some(&path))?;
    let (plan, of_syntax) = context.project.check(&path)?;
    let (mut errors, warnings) = context.loadline.validate(&plan)?;
    errors.extend(of_syntax);
    errors.sort_by_key(|error| error.place.as_ref().map(|place| (place.file.clone(), place.line)));
    Ok((errors, warnings))
}

fn validate(common: &Common, pipelines: &[PathBuf]) -> Outcome {
    if pipelines.is_empty() {
        return Err(Error::configuration("there are no pipelines in pipelines/")
            .hint("name the file to check")
            .into());
    }
    let mut results = Vec::new();
    let mut outcome = Ok(());
    for path in pipelines {
        let (errors, warnings) =
            check(common, path).unwrap_or_else(|error| (vec![error], Vec::new()));
        let (verdict, of_one) =
            output::verdict(path, &errors, &warnings, common.json || common.quiet);
        results.push(verdict);
        outcome = outcome.and(of_one);
    }
    if common.json {
        output::json(&results)?;
    }
    outcome
}
