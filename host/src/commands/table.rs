//! `loadline table`

use clap::Subcommand;

use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the registered external tables
    List,
}

pub(crate) fn run(context: &Context, Command::List: Command) -> Outcome {
    output::list(
        context.style,
        &context.loadline.external_tables()?,
        ["table_name", "ddl", "unbounded", "ddl_fingerprint"],
        |table| {
            [
                table.table_name.clone(),
                table.ddl.clone(),
                table.unbounded.to_string(),
                table.ddl_fingerprint.clone(),
            ]
        },
    )
}
