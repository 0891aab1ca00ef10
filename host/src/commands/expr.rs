//! `loadline expr`

use chrono::{NaiveDate, Utc};
use clap::Subcommand;
use loadline_api::expr::Expression;

use crate::output::{self, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the value of a watermark expression
    Eval {
        /// As it stands in a watermark
        #[arg(allow_hyphen_values = true)]
        expression: String,
        /// What `last_value` holds
        #[arg(long, value_name = "VALUE", default_value = "", allow_hyphen_values = true)]
        last_value: String,
        /// Fix the clock at the start of this day [default: now, in UTC]
        #[arg(long, value_name = "DATE")]
        today: Option<NaiveDate>,
    },
}

pub(crate) fn run(
    Command::Eval { expression, last_value, today }: Command,
    as_json: bool,
) -> Outcome {
    let value = expression
        .parse::<Expression>()?
        .evaluate(&last_value, today.map_or_else(|| Utc::now().naive_utc(), Into::into))?;
    if as_json { output::json(&value) } else { output::line(value) }
}
