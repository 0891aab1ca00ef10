//! `loadline table`

use clap::Subcommand;
use loadline_api::model::TableName;
use loadline_api::model::destination::{Maintained, Maintenance};

use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the registered external tables
    List,
    /// Join a Delta table's small files
    Compact {
        /// TABLE or SCHEMA.TABLE
        name: TableName,
    },
    /// Remove the files that a Delta table no longer uses
    Vacuum {
        /// TABLE or SCHEMA.TABLE
        name: TableName,
        /// How long older versions stay readable, such as 12h or 30d
        #[arg(long, value_name = "TIME", default_value = "7d", value_parser = seconds)]
        keep: u64,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::List => list(context),
        Command::Compact { name } => maintain(context, &name, Maintenance::Compact),
        Command::Vacuum { name, keep } => {
            maintain(context, &name, Maintenance::Vacuum { keep_seconds: keep })
        }
    }
}

fn list(context: &Context) -> Outcome {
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

fn maintain(context: &Context, table: &TableName, maintenance: Maintenance) -> Outcome {
    let done = context.loadline.maintain(table, maintenance, &context.cancellation)?;
    let Maintained { files_removed, files_added, bytes_removed, .. } = done;
    match maintenance {
        _ if context.style.json => output::json(&done),
        Maintenance::Compact if files_removed == 0 => {
            output::line(format!("{table}: no small files to join"))
        }
        Maintenance::Compact => {
            output::line(format!("{table}: {files_removed} files joined into {files_added}"))
        }
        _ => output::line(format!(
            "{table}: files removed: {files_removed} ({:.1} MB)",
            bytes_removed as f64 / 1e6
        )),
    }
}

/// A number with no unit is refused, since tools differ on whether it counts hours or days.
fn seconds(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit {
        "" if count == "0" => Some(0),
        "s" | "second" | "seconds" => Some(1),
        "m" | "min" | "minute" | "minutes" => Some(60),
        "h" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(86_400),
        _ => None,
    };
    let seconds = unit.and_then(|unit| count.trim().parse::<u64>().ok()?.checked_mul(unit));
    seconds.ok_or("give a whole number and its unit, such as 30m, 12h or 7d")
}
