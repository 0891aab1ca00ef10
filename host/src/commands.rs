//! One module for each command: its arguments, and what it prints.

pub(crate) mod load;
pub(crate) mod pipeline;
pub(crate) mod plugin;
pub(crate) mod query;
mod running;
pub(crate) mod state;

use crate::args::Command;
use crate::context::Context;
use crate::output::Outcome;

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Pipeline(command) => pipeline::run(context, command),
        Command::Load(arguments) => load::run(context, arguments),
        Command::Query(arguments) => query::run(context, &arguments),
        Command::State(command) => state::run(context, command),
        Command::Plugin(command) => plugin::run(context, command),
    }
}
