//! The `loadline` binary: arguments, progress and reports. What a load means is in the engine.

mod args;
mod commands;
mod context;
mod interrupt;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Cli;
use crate::context::Context;
use crate::output::Failure;

fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    output::log::start(&common);
    let wants_json = common.json;
    match Context::new(common)
        .map_err(Failure::from)
        .and_then(|context| commands::run(&context, command))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(wants_json),
    }
}
