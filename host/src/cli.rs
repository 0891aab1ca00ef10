//! The command line as it is typed, and which module runs each command.

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use loadline_api::model::Error;

use crate::args::Common;
use crate::commands::{
    connect, entity, expr, init, load, pipeline, plugin, query, state, status, table, task,
};
use crate::context::Context;
use crate::examples;
use crate::output::{self, Outcome};
use crate::python::Pipes;

/// Moves only what is new into DuckDB, PostgreSQL or Delta Lake, and never loses or doubles a row.
#[derive(Parser)]
#[command(name = "loadline", version)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// Exits on wrong usage, and after `--help`.
    pub(crate) fn typed() -> Self {
        let matches = examples::add(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run and check pipelines
    #[command(subcommand)]
    Pipeline(pipeline::Command),
    /// Load one source, with no pipeline file
    Load(Box<load::Arguments>),
    /// Run and check entities
    #[command(subcommand)]
    Entity(entity::Command),
    /// Try watermark expressions
    #[command(subcommand)]
    Expr(expr::Command),
    /// See the external tables, and tidy Delta tables
    #[command(subcommand)]
    Table(table::Command),
    /// Run SQL on the database
    Query(query::Arguments),
    /// See whether each target is fresh, and fail if a last load did
    Status(status::Arguments),
    /// See and reset what has been loaded
    #[command(subcommand)]
    State(state::Command),
    /// See the connectors
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// See and try the profile's connections
    #[command(subcommand)]
    Connect(connect::Command),
    /// Make a new project
    Init {
        /// Its folder
        name: PathBuf,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Take the command line from the Python package
    #[command(hide = true)]
    Python(Pipes),
    /// Run one task of a cluster
    #[command(hide = true)]
    Task(task::Arguments),
}

pub(crate) fn run(common: &Common, command: Command) -> Outcome {
    let context = || Context::new(common, None);
    match command {
        Command::Pipeline(command) => pipeline::run(common, command),
        Command::Load(arguments) => load::run(context()?, *arguments),
        Command::Entity(command) => entity::run(&context()?, command),
        Command::Expr(command) => expr::run(command, common.json),
        Command::Table(command) => table::run(&context()?, command),
        Command::Query(arguments) => query::run(&context()?, &arguments),
        Command::Status(arguments) => status::run(&context()?, arguments),
        Command::State(command) => state::run(&context()?, command),
        Command::Plugin(command) => plugin::run(&context()?, command),
        Command::Connect(command) => connect::run(&context()?, command),
        Command::Init { name } => init::run(&name),
        Command::Python(_) => Err(Error::internal("Python has asked for itself").into()),
        Command::Task(arguments) => task::run(common, &arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "loadline", &mut script);
            output::line(String::from_utf8_lossy(&script))
        }
    }
}
