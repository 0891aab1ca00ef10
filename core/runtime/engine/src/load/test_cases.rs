//! A load's facts as plain data, for the tables of cases that test the two pure steps.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use chrono::Utc;
use loadline_model::{Column, ColumnType, Descriptor, Json, Params, Result, ScanPlan, Value};
use loadline_plan::{Load, Mode, Origin, SourceSpec};
use loadline_state::{EventKind, Receipt, StreamId};
use serde_json::json;

use super::decide::{Decision, decide_write};
use super::plan::PlannedScan;
use super::plan::selection::Selection;
use super::resume::facts::{Facts, RowFacts, SourceFacts};
use super::resume::resume;
use super::resume::start::{Start, Tracking};
use super::stage::StageFacts;
use super::stage::cursors::Greatest;
use crate::journal::{new_event, stream_of};
use crate::options::Backfill;
use crate::ports::destination::Target;
use crate::source::columns::SourceColumns;
use crate::source::restart::Discovery;

/// A source with the columns `id` and `n`, and the table `t`.
pub(super) struct Case {
    pub(super) load: Load,
    pub(super) stream: StreamId,
    pub(super) planned_streams: Vec<StreamId>,
    pub(super) receipts: Vec<Receipt>,
    pub(super) target: Option<Target>,
    pub(super) location: &'static str,
    pub(super) identity: &'static str,
    pub(super) has_items: bool,
    pub(super) rebuilds: bool,
    pub(super) backfill: Option<Backfill>,
    pub(super) discovery: Option<Discovery>,
    connector: Descriptor,
}

pub(super) fn number(value: i64) -> Value {
    Value::parse(&value.to_string(), &ColumnType::BIGINT).unwrap()
}

/// A stage whose greatest `n` is this.
pub(super) fn staged_up_to(greatest: Option<i64>) -> StageFacts {
    let columns = vec![Column::new("n", ColumnType::BIGINT)];
    let values = greatest.map(|it| vec![number(it)]);
    StageFacts { greatest: vec![Greatest { columns, values }], ..StageFacts::default() }
}

/// Incremental by the cursor `n`, unless the `changes` say otherwise.
fn load_of(changes: Json) -> Load {
    let mut params: Params =
        serde_json::from_value(json!({"sync_mode": "incremental", "cursor_field": "n"})).unwrap();
    params.extend(serde_json::from_value(changes).unwrap());
    let mode = params.remove("mode").map(|it| it.as_str().unwrap().parse::<Mode>().unwrap());
    let source = SourceSpec::new("s", "any", params, Origin::default()).unwrap();
    Load::new(source, "t".parse().unwrap(), mode, Vec::new()).unwrap()
}

impl Case {
    /// A stream that has never been loaded.
    pub(super) fn new(params: Json) -> Self {
        let load = load_of(params);
        let connector = Descriptor::new("any", "1", "").parameter("null_values", "");
        Self {
            stream: stream_of("p", &load),
            load,
            planned_streams: Vec::new(),
            receipts: Vec::new(),
            target: None,
            location: "/project/data.duckdb",
            identity: "/project/in",
            has_items: false,
            rebuilds: false,
            backfill: None,
            discovery: None,
            connector: connector.shaping_values(&["null_values"]),
        }
    }

    /// A stream that has loaded rows up to `n` = 5.
    pub(super) fn loaded(params: Json) -> Self {
        let mut case = Self::new(params);
        case.commit_a_load();
        case
    }

    pub(super) fn commit_a_load(&mut self) {
        let has_cursor = self.load.is_incremental() && !self.load.source.settings.cursor.is_empty();
        let staged = if has_cursor { staged_up_to(Some(5)) } else { StageFacts::default() };
        let mut state = self.decide(&staged, |_| {}).unwrap().state.unwrap();
        state.target.had_rows = true;
        let mark = Some(state.target.id.clone());
        self.target =
            Some(Target { columns: state.columns.clone(), mark, version: None, has_rows: true });
        let mut event = new_event("id", &self.stream, EventKind::Load, Utc::now());
        event.counts.rows_processed = 1;
        self.receipts.push(Receipt::after(None, event, Some(state)));
    }

    pub(super) fn set_params(&mut self, params: Json) {
        self.load = load_of(params);
    }

    pub(super) fn resume(&self) -> Result<Start<'_>> {
        let source = SourceFacts {
            connector: &self.connector,
            identity: Some(self.identity.to_owned()),
            has_moved: false,
            moved_from: Vec::new(),
            has_items: self.has_items,
        };
        let facts = Facts {
            load: &self.load,
            stream: &self.stream,
            planned_streams: &self.planned_streams,
            rebuilds: self.rebuilds,
            repairs: false,
            backfill: self.backfill.clone(),
            now: Utc::now(),
            receipts: &self.receipts,
            location: Some(self.location.to_owned()),
            target: self.target.clone(),
            rows: RowFacts::default(),
            source: Some(source),
            new_mark: format!("mark-{}", self.receipts.len()),
            new_salt: "salt".to_owned(),
        };
        resume(&facts, self.discovery.as_ref())
    }

    /// Decides the write of a followed load, once `adjust` has had its way with the scan.
    pub(super) fn decide(
        &self,
        staged: &StageFacts,
        adjust: impl FnOnce(&mut PlannedScan),
    ) -> Result<Decision> {
        let start = self.resume()?;
        let fields = ["id", "n"].map(|name| Field::new(name, DataType::Int64, true));
        let schema = Arc::new(Schema::new(fields.to_vec()));
        let plan = ScanPlan::new(schema.clone(), Vec::new());
        let mut planned = PlannedScan {
            columns: Some(SourceColumns::check(&self.load, &plan, &schema)?),
            plan,
            window: Default::default(),
            items: matches!(start.tracking, Tracking::Ledger).then(Selection::default),
            skipped_items: Vec::new(),
        };
        adjust(&mut planned);
        decide_write(&start, &planned, staged, true)
    }
}
