//! Whether each target is fresh.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use chrono::{DateTime, TimeDelta, Utc};
use loadline_engine::{Queries, Status};
use loadline_model::{Cancellation, Result, TableName};
use loadline_state::{Event, EventKind, Selector, Watermark};
use serde::Serialize;

use crate::Loadline;
use crate::workspace::Workspace;

/// How the runs of one stream have gone.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct TargetStatus {
    pub pipeline: String,
    pub source: String,
    pub target: String,
    pub last_status: Status,
    /// When the last run that succeeded ended, even if it found nothing new.
    pub last_success: Option<DateTime<Utc>>,
    /// How many rows the target has, if it exists.
    pub rows: Option<u64>,
    pub watermark: Option<String>,
    /// Why the last run failed.
    pub error: Option<String>,
    /// Under change capture, what the source keeps its log for, such as a replication slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    /// How many bytes of log it was keeping when the last run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_log_bytes: Option<u64>,
}

impl Loadline {
    /// One for each of the selected streams. A stream is retired by dropping its target, unless its
    /// last run failed. Backfills and resets do not count as runs.
    pub fn status(
        &self,
        selector: &Selector,
        cancellation: &Cancellation,
    ) -> Result<Vec<TargetStatus>> {
        let workspace = self.recovered()?;
        let receipts = workspace.store.streams()?;
        let mut runs: BTreeMap<_, Vec<Event>> = BTreeMap::new();
        for event in workspace.store.last_events()? {
            if event.kind == EventKind::Load && selector.matches(&event.stream) {
                runs.entry(event.stream.key()).or_default().push(event);
            }
        }

        let mut all = Vec::new();
        for events in runs.values() {
            let Some(last) = events.iter().max_by_key(|event| end_of(event)) else { continue };
            let stream = &last.stream;
            let rows = count_rows(&workspace, &stream.target, cancellation)?;
            let receipt = receipts.iter().find(|receipt| receipt.stream() == stream);
            let successes = events.iter().filter(|event| event.error.is_none());
            let feed = receipt.and_then(|it| it.state.as_ref()?.feed.as_ref());
            let feed =
                feed.map(|name| workspace.destination.feed_record(name)).transpose()?.flatten();
            all.push(TargetStatus {
                retained_log_bytes: feed.as_ref().and_then(|it| it.retained_bytes),
                slot: feed.map(|it| it.label),
                pipeline: stream.pipeline.clone(),
                source: stream.source.clone(),
                target: stream.target.to_string(),
                last_status: if last.error.is_some() { Status::Failed } else { Status::Success },
                last_success: successes.map(end_of).max(),
                rows,
                watermark: receipt.and_then(|it| Watermark::describe(it.watermarks())),
                error: last.error.clone(),
            });
        }
        all.retain(|it| it.rows.is_some() || it.error.is_some());
        Ok(all)
    }
}

fn end_of(event: &Event) -> DateTime<Utc> {
    event.started_at + TimeDelta::milliseconds(event.duration_ms as i64)
}

fn count_rows(
    workspace: &Workspace,
    table: &TableName,
    cancellation: &Cancellation,
) -> Result<Option<u64>> {
    if workspace.destination.target(table)?.is_none() {
        return Ok(None);
    }
    let name = [table.schema(), table.table()].map(loadline_sql::name).join(".");
    let mut count = None;
    workspace.workbench.read(
        &format!("SELECT count(*) FROM {name}"),
        cancellation,
        &mut |rows| {
            let batch = rows.batches.next().transpose()?;
            count = batch.map(|batch| batch.column(0).as_primitive::<Int64Type>().value(0) as u64);
            Ok(())
        },
    )?;
    Ok(count)
}
