//! The `loadline` binary: arguments, progress and reports. What a load means is in the engine.

mod args;
mod commands;
mod context;
mod interrupt;
mod output;
mod scaffold;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Cli;

fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    output::log::start(&common);
    match commands::run(&common, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(common.json),
    }
}
