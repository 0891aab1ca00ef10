//! One module for each command: its arguments, and what it prints.

pub(crate) mod connect;
pub(crate) mod entity;
pub(crate) mod expr;
mod init;
pub(crate) mod load;
pub(crate) mod pipeline;
pub(crate) mod plugin;
pub(crate) mod query;
mod running;
pub(crate) mod state;
pub(crate) mod table;

use clap::CommandFactory;

use crate::args::{Cli, Command, Common};
use crate::context::Context;
use crate::output::{self, Outcome};

pub(crate) fn run(common: &Common, command: Command) -> Outcome {
    let context = || Context::new(common, None);
    match command {
        Command::Pipeline(command) => pipeline::run(common, command),
        Command::Load(arguments) => load::run(&context()?, *arguments),
        Command::Entity(command) => entity::run(&context()?, command),
        Command::Expr(command) => expr::run(command, common.json),
        Command::Table(command) => table::run(&context()?, command),
        Command::Query(arguments) => query::run(&context()?, &arguments),
        Command::State(command) => state::run(&context()?, command),
        Command::Plugin(command) => plugin::run(&context()?, command),
        Command::Connect(command) => connect::run(&context()?, command),
        Command::Init { name } => init::run(&name),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "loadline", &mut script);
            output::line(String::from_utf8_lossy(&script))
        }
    }
}
