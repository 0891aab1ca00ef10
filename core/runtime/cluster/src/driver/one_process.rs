//! Sources whose splits only the process that planned them can read, such as an API's.
//!
//! One task plans, reads and finishes the whole scan, and leaves its rows with the scheduler. The
//! driver gets that task's plan, with splits that stand for those rows.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use loadline_model::{
    Error, Finish, Footprint, Item, ItemPage, Json, Params, Rename, Result, Scan, ScanPlan,
    ScanRequest, Source, Split, SplitReader,
};

use super::jobs::{Cluster, Order, Shuffle};
use crate::messages::{Spooled, SpooledSplit, Task, Work};

pub(super) struct SpoolingSource {
    /// It answers all that needs no scan.
    pub(super) local: Box<dyn Source>,
    pub(super) connector: String,
    pub(super) params: Params,
    pub(super) cluster: Arc<Cluster>,
}

impl Source for SpoolingSource {
    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let Self { connector, params, cluster, .. } = self;
        let (mut reports, rows) = cluster.run::<Spooled>(Order {
            description: format!("read the {connector} source, which cannot be split"),
            work: Work::Spool {
                connector: connector.clone(),
                params: params.clone(),
                request: Box::new(request.clone()),
            },
            tasks: &[Task::default()],
            inputs: Vec::new(),
            outputs: 1,
        })?;
        let Spooled { mut plan, schema, finish } = reports.swap_remove(0);
        plan.schema = schema.0;
        if !matches!(finish, Finish::Done(_)) {
            plan.splits.clear();
        }
        for (place, split) in plan.splits.iter_mut().enumerate() {
            let data = SpooledSplit { frames: rows.sent, split: place };
            split.data = serde_json::to_value(data).map_err(Error::internal)?;
        }
        Ok((plan, Box::new(FinishedScan { finish, _rows: rows })))
    }

    fn open_split(&self, _split: &Split, _schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Err(Error::configuration(format!(
            "on a cluster, only a LOAD can read `{}`",
            self.connector
        )))
    }

    fn identity(&self) -> Result<String> {
        self.local.identity()
    }

    fn has_items(&self) -> Result<bool> {
        self.local.has_items()
    }

    fn list_items(&self, page: Option<&Json>) -> Result<ItemPage> {
        self.local.list_items(page)
    }

    fn find_renames(&self, departed: &[Item], arrived: &[Item]) -> Result<Vec<Rename>> {
        self.local.find_renames(departed, arrived)
    }

    fn has_moved(&self, earlier: &Footprint) -> Result<bool> {
        self.local.has_moved(earlier)
    }

    fn committed(&self, position: &Json) -> Result<()> {
        self.local.committed(position)
    }
}

struct FinishedScan {
    finish: Finish,
    _rows: Shuffle,
}

impl Scan for FinishedScan {
    fn finish(&mut self, _reports: Vec<Json>) -> Result<Finish> {
        Ok(self.finish.clone())
    }
}
