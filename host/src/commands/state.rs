//! `loadline state`

use chrono::{DateTime, Utc};
use clap::{ArgGroup, Args, Subcommand};
use loadline_api::model::{Error, TableName};
use loadline_api::{Counts, Event, EventKind, Reset, Selector, WatermarkRecord, entity};
use serde::Serialize;

use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the watermarks
    List(Streams),
    /// Show past loads, oldest first
    History {
        #[command(flatten)]
        streams: Streams,
        /// How many of the latest to show
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Forget watermarks or set them back. The rows stay, and reading them again doubles none
    #[command(group(ArgGroup::new("which").required(true).multiple(true).args([
        "pipeline", "source", "target", "entity", "cursor_field", "all"
    ])))]
    Reset {
        #[command(flatten)]
        streams: Streams,
        /// Only this cursor column
        #[arg(long, value_name = "COLUMN")]
        cursor_field: Option<String>,
        /// Every stream
        #[arg(long)]
        all: bool,
        /// The value to set, in place of none
        #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
        to: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Streams {
    /// Only this pipeline: its file's name, without .sf
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// Only this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only this table
    #[arg(long, value_name = "TABLE")]
    target: Option<TableName>,
    /// Only this entity
    #[arg(long, value_name = "ID", conflicts_with_all = ["pipeline", "source"])]
    entity: Option<String>,
}

impl From<Streams> for Selector {
    fn from(streams: Streams) -> Self {
        let mut selector = Self::default();
        (selector.pipeline, selector.source, selector.target) = (
            streams.entity.as_ref().map(|_| entity::PIPELINE.to_owned()).or(streams.pipeline),
            streams.entity.or(streams.source),
            streams.target,
        );
        selector
    }
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::List(streams) => {
            print_watermarks(context, &context.loadline.watermarks(&streams.into())?)
        }
        Command::History { streams, limit } => {
            print_history(context, &context.loadline.history(&streams.into(), limit)?)
        }
        Command::Reset { streams, cursor_field, to, all } => {
            let mut request = Reset::default();
            (request.selector, request.cursor_field, request.to) =
                (streams.into(), cursor_field, to);
            let reset = context.loadline.reset(&request)?;
            if reset.is_empty() && !all {
                return Err(Error::configuration("no watermark matches")
                    .hint("`loadline state list` shows them")
                    .into());
            }
            print_watermarks(context, &reset)
        }
    }
}

fn print_watermarks(context: &Context, records: &[WatermarkRecord]) -> Outcome {
    output::list(
        context.style,
        records,
        ["pipeline", "source", "target", "cursor", "watermark", "watermark moved (UTC)"],
        |record| {
            let WatermarkRecord {
                pipeline, source, target, cursor_field, value, updated_at, ..
            } = record.clone();
            [
                pipeline,
                source,
                target,
                cursor_field.unwrap_or_default(),
                value.unwrap_or_default(),
                moment(updated_at),
            ]
        },
    )
}

/// An event as it is printed, which must stay the same whatever becomes of the stored form.
#[derive(Serialize)]
struct Entry<'a> {
    pipeline: &'a str,
    source: &'a str,
    target: String,
    kind: EventKind,
    status: &'static str,
    started_at: DateTime<Utc>,
    duration_ms: u64,
    #[serde(flatten)]
    counts: Counts,
    previous_watermark: Option<&'a str>,
    new_watermark: Option<&'a str>,
    error: Option<&'a str>,
}

fn print_history(context: &Context, events: &[Event]) -> Outcome {
    let entries = events.iter().map(|event| Entry {
        pipeline: &event.stream.pipeline,
        source: &event.stream.source,
        target: event.stream.target.to_string(),
        kind: event.kind,
        status: if event.error.is_some() { "failed" } else { "success" },
        started_at: event.started_at,
        duration_ms: event.duration_ms,
        counts: event.counts,
        previous_watermark: event.previous_watermark.as_deref(),
        new_watermark: event.new_watermark.as_deref(),
        error: event.error.as_deref(),
    });
    let header = ["started (UTC)", "pipeline", "source", "target", "kind", "result", "watermark"];
    output::list(context.style, &entries.collect::<Vec<_>>(), header, |entry| {
        let result = match entry.error {
            Some(error) => format!("failed: {error}"),
            None if entry.kind == EventKind::Reset => String::new(),
            None => output::counts(&entry.counts),
        };
        let kind = format!("{:?}", entry.kind).to_lowercase();
        let watermark = entry.new_watermark.unwrap_or_default().to_owned();
        [
            moment(entry.started_at),
            entry.pipeline.into(),
            entry.source.into(),
            entry.target.clone(),
            kind,
            result,
            watermark,
        ]
    })
}

pub(super) fn moment(at: DateTime<Utc>) -> String {
    at.format("%F %T").to_string()
}
