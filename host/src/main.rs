//! The `loadline` binary: arguments, progress and reports. What a load means is in the engine.

// These macros panic if their stream is closed, so everything is printed through `output`.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod args;
mod cli;
mod commands;
mod context;
mod examples;
mod interrupt;
mod output;
mod python;
mod scaffold;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::python::Parent;

fn main() -> ExitCode {
    let Cli { common, command } = match Cli::typed() {
        Cli { command: Command::Python(pipes), .. } => match Parent::meet(&pipes, interrupt::raise)
        {
            Ok(parent) => Cli::parse_from(&parent.greeting.arguments),
            Err(error) => return output::report_failure(error.into(), false),
        },
        typed => typed,
    };
    output::log::start(&common);
    match cli::run(&common, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => output::report_failure(failure, common.json),
    }
}
