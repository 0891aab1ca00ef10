//! Reading and resetting the state.

use chrono::{DateTime, Utc};
use loadline_engine::Reset;
use loadline_model::{Cancellation, Filter, Result};
use loadline_plan::{Load, Plan};
use loadline_state::{Event, Receipt, Selector, Watermark};
use serde::Serialize;

use crate::Loadline;
use crate::workspace::{Access, Workspace};

/// How far one cursor column of one stream has got.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct WatermarkRecord {
    pub pipeline: String,
    pub source: String,
    pub target: String,
    /// `None` for a stream that has a position and no cursor.
    pub cursor_field: Option<String>,
    pub cursor_type: Option<String>,
    /// `None` after a reset, and until a row with a cursor is loaded.
    pub value: Option<String>,
    pub updated_at: DateTime<Utc>,
}

impl Loadline {
    /// The watermarks of the selected streams. One that has been reset is left out.
    pub fn watermarks(&self, selector: &Selector) -> Result<Vec<WatermarkRecord>> {
        let workspace = self.recovered()?;
        let receipts = workspace.store.streams()?;
        let records =
            receipts.iter().filter(|receipt| selector.matches(receipt.stream())).flat_map(records);
        Ok(records
            .filter(|record| record.value.is_some() || record.cursor_field.is_none())
            .collect())
    }

    /// The last `limit` loads and resets of the selected streams, oldest first.
    pub fn history(&self, selector: &Selector, limit: usize) -> Result<Vec<Event>> {
        self.recovered()?.store.history(selector, limit)
    }

    /// The filter that a load of that pipeline would use next. This touches no source.
    pub fn next_filter(&self, pipeline: &str, load: &Load) -> Result<Filter> {
        self.check_plan_parameters(&Plan::new(pipeline, vec![load.clone().into()]))?;
        let mut load = load.clone();
        // The column rules give a cursor the name under which its watermark is stored.
        if let Ok(connector) = self.connector(&load.source.connector) {
            load.bind(&connector.describe())?;
        }
        let workspace = self.open(Access::Look, &Cancellation::default())?;
        loadline_engine::next_filter(pipeline, &load, workspace.backend(), &workspace.journal()?)
    }

    /// Resets watermarks, and gives them as they are now.
    pub fn reset(&self, request: &Reset) -> Result<Vec<WatermarkRecord>> {
        let workspace = self.open(Access::Update, &Cancellation::default())?;
        let receipts =
            loadline_engine::reset(request, workspace.backend(), &mut workspace.journal()?)?;
        Ok(receipts.iter().flat_map(records).collect())
    }

    pub(crate) fn recovered(&self) -> Result<Workspace> {
        let workspace = self.open(Access::Update, &Cancellation::default())?;
        workspace.journal()?;
        Ok(workspace)
    }
}

fn records(receipt: &Receipt) -> Vec<WatermarkRecord> {
    let Some(state) = receipt.state.as_ref().filter(|state| state.is_incremental()) else {
        return Vec::new();
    };
    let stream = receipt.stream();
    let record = |watermark: Option<&Watermark>| WatermarkRecord {
        pipeline: stream.pipeline.clone(),
        source: stream.source.clone(),
        target: stream.target.to_string(),
        cursor_field: watermark.map(|watermark| watermark.column.name.clone()),
        cursor_type: watermark.map(|watermark| watermark.column.column_type.to_string()),
        value: watermark.and_then(|watermark| Some(watermark.value.as_ref()?.to_string())),
        updated_at: state.updated_at,
    };
    match state.watermarks.as_slice() {
        [] => vec![record(None)],
        watermarks => watermarks.iter().map(Some).map(record).collect(),
    }
}
