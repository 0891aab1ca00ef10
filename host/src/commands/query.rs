//! `loadline query`

use clap::Args;

use crate::context::Context;
use crate::output::Outcome;
use crate::output::rows::{self, Format};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The SQL, as DuckDB speaks it
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// How to print the rows [default: table]
    #[arg(long)]
    format: Option<Format>,
}

pub(crate) fn run(context: &Context, arguments: &Arguments) -> Outcome {
    let format =
        arguments.format.unwrap_or(if context.json { Format::Json } else { Format::Table });
    let mut outcome = Ok(());
    context.loadline.query(&arguments.sql, &context.cancellation, |result| {
        outcome = rows::print(result, format);
        Ok(())
    })?;
    outcome
}
