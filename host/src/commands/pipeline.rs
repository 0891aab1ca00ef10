//! `loadline pipeline`

use std::path::{Path, PathBuf};

use clap::Subcommand;
use loadline_api::model::{Error, ErrorKind, Result};
use loadline_api::pipeline;
use loadline_api::plan::Plan;
use serde_json::json;

use super::running::{self, RunFlags};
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
    /// Print a pipeline's plan as JSON
    Compile {
        /// A .sf file, or the name of one in pipelines/
        pipeline: PathBuf,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Run { pipeline, flags } => {
            running::run(context, &read(context, &pipeline)?, flags)
        }
        Command::Validate { pipelines } if pipelines.is_empty() => {
            validate(context, &pipeline::list())
        }
        Command::Validate { pipelines } => validate(context, &pipelines),
        Command::Compile { pipeline } => output::json(&read(context, &pipeline)?),
    }
}

fn read(context: &Context, path_or_name: &Path) -> Result<Plan> {
    pipeline::read(&pipeline::locate(path_or_name)?, &context.variables)
}

fn validate(context: &Context, pipelines: &[PathBuf]) -> Outcome {
    if pipelines.is_empty() {
        return Err(Error::configuration("there are no pipelines in pipelines/")
            .hint("name the file to check")
            .into());
    }
    let mut results = Vec::new();
    let mut outcome = Ok(());
    for path in pipelines {
        let (warnings, errors) =
            match read(context, path).and_then(|plan| context.loadline.validate(&plan)) {
                Ok(warnings) => (warnings, Vec::new()),
                Err(error) => (Vec::new(), vec![error]),
            };
        warnings.iter().for_each(|warning| output::warning(warning));
        errors.iter().for_each(output::error);
        if !errors.is_empty() {
            outcome = Err(Failure::Reported(ErrorKind::Configuration));
        } else if !context.json && !context.quiet {
            output::line(format!("{} is valid", path.display()))?;
        }
        let errors: Vec<_> = errors.iter().map(Error::to_string).collect();
        results.push(json!({"pipeline": path.to_string_lossy(), "valid": errors.is_empty(), "errors": errors, "warnings": warnings}));
    }
    if context.json {
        output::json(&results)?;
    }
    outcome
}
