//! The `loadline` binary: arguments, progress and reports. What a load means is in the engine.

// These macros panic if their stream is closed, so everything is printed through `output`.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod args;
mod cli;
mod commands;
mod context;
mod interrupt;
mod output;
mod scaffold;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;

fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    output::log::start(&common);
    match cli::run(&common, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => output::report_failure(failure, common.json),
    }
}
