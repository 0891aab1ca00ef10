//! `loadline entity`

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use clap::Subcommand;
use loadline_api::entity::{Metadata, PIPELINE};
use loadline_api::model::{ColumnType, Error, ErrorKind, Value};
use serde_json::json;

use super::running::{self, RunFlags};
use crate::context::Context;
use crate::output::{self, Failure, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Load entities
    Run {
        /// A JSON file, or a folder of them
        metadata: PathBuf,
        /// Ids or names [default: all that are enabled]
        entities: Vec<String>,
        /// Load this Parquet file, already filtered, in place of the entity's source
        #[arg(long, value_name = "FILE", conflicts_with_all = ["follow", "from", "to"])]
        slice: Option<PathBuf>,
        /// The time to write in the system columns, in UTC unless it has an offset [default: now]
        #[arg(long, value_name = "TIME", value_parser = instant, conflicts_with = "follow")]
        processing_time: Option<DateTime<Utc>>,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Check metadata without touching any data
    Validate {
        /// A JSON file, or a folder of them
        metadata: PathBuf,
    },
    /// Print the filter that an entity's next run would use, as SQL
    Filter {
        /// A JSON file, or a folder of them
        metadata: PathBuf,
        /// An id or a name
        entity: String,
    },
}

fn instant(text: &str) -> Result<DateTime<Utc>, Error> {
    match Value::parse(text, &ColumnType::INSTANT)? {
        Value::Instant(at) => Ok(at.and_utc()),
        _ => Err(Error::configuration("this is not a time")),
    }
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Run { metadata, entities, slice, processing_time, flags } => {
            let plan = read(&metadata)?.plan(
                &entities,
                slice.as_deref(),
                processing_time.unwrap_or_else(Utc::now),
            )?;
            running::run_with_flags(context, &plan, flags, processing_time)
        }
        Command::Validate { metadata } => validate(context, &metadata),
        Command::Filter { metadata, entity } => {
            let filter = context
                .loadline
                .next_filter(PIPELINE, &read(&metadata)?.load(&entity, Utc::now())?)?;
            let sql = loadline_api::expr::readable_sql(&filter);
            if context.style.json {
                output::json(&json!({"filter": sql}))
            } else {
                output::line(sql)
            }
        }
    }
}

/// The last fault is left for the caller to report.
fn read(path: &Path) -> Result<Metadata, Failure> {
    Metadata::read(path).map_err(|mut faults| {
        let last = faults.pop();
        faults.iter().for_each(output::error);
        last.map_or(Failure::Reported(ErrorKind::Configuration), Failure::from)
    })
}

fn validate(context: &Context, path: &Path) -> Outcome {
    let (errors, warnings) = match Metadata::read(path) {
        Ok(metadata) => context.loadline.validate(&metadata.outline(Utc::now())?)?,
        Err(faults) => (faults, Vec::new()),
    };
    let (verdict, outcome) =
        output::verdict(path, &errors, &warnings, context.style.json || context.style.quiet);
    if context.style.json {
        output::json(&verdict)?;
    }
    outcome
}
