//! `loadline query`

use clap::Args;
use loadline_api::model::Error;

use crate::context::Context;
use crate::output::Outcome;
use crate::output::rows::{Format, Printer};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The SQL, as DuckDB speaks it
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// How to print the rows [default: table]
    #[arg(long)]
    format: Option<Format>,
    /// Go on with each batch of the unbounded table that it reads; JSON is then one object on each line
    #[arg(long)]
    follow: bool,
}

pub(crate) fn run(context: &Context, arguments: &Arguments) -> Outcome {
    let format =
        arguments.format.unwrap_or(if context.style.json { Format::Json } else { Format::Table });
    format.check(arguments.follow)?;
    let (sql, mut printer, mut outcome) =
        (&arguments.sql, Printer::new(format, arguments.follow), Ok(()));
    if arguments.follow {
        // The loop ends with the first batch that cannot be printed.
        context.loadline.follow_query(sql, &context.cancellation, |rows| {
            outcome = printer.print(rows);
            if outcome.is_ok() { Ok(()) } else { Err(Error::cancelled()) }
        })?;
    } else if is_external_ddl(sql) {
        context.loadline.register_ddl(sql)?;
    } else {
        context.loadline.query(sql, &context.cancellation, |rows| {
            outcome = printer.print(rows);
            Ok(())
        })?;
    }
    outcome
}

fn is_external_ddl(sql: &str) -> bool {
    let words: Vec<_> = sql.split_whitespace().take(6).map(str::to_ascii_uppercase).collect();
    words.first().is_some_and(|first| first == "CREATE")
        && words.windows(2).any(|pair| pair == ["EXTERNAL", "TABLE"])
}
