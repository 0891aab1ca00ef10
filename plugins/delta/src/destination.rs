//! A folder of Delta tables as a destination.
//!
//! A `transaction` reads each table of the `lake` as it is `stored`, and changes one through an
//! `edit`. Loadline's own rows about that table, such as its receipts, are kept in its `manifest`.
//! One entry in the table's log then names both the data files and the manifest, so the `commit`
//! is one conditional put. No lock is taken: of two writers, the second gets a conflict.
//!
//! On a cluster, each task writes files through a `branch`, and the transaction takes on its `patch`.

mod branch;
mod commit;
mod compact;
mod draft;
mod edit;
mod lake;
mod lookup;
mod manifest;
mod patch;
mod remove;
mod stage;
mod stored;
mod transaction;
mod vacuum;
mod values;

use std::sync::Arc;
use std::time::Duration;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::destination::{
    Destination, Feature, Fragment, Kind, Maintained, Maintenance, Stage, Transaction,
};
use loadline_sdk::{Cancellation, Error, Json, Params, Result, TableName, from_json};

use self::branch::Branch;
use self::lake::Lake;
use self::patch::Patch;
use self::stage::{DeltaStage, Stages};
use self::transaction::DeltaTransaction;
use crate::folder::Folder;

pub(crate) struct DeltaDestination {
    lake: Arc<Lake>,
    stages: Stages,
}

impl DeltaDestination {
    pub(crate) fn new(location: &str) -> Result<Self> {
        if location.trim().is_empty() || location.starts_with("delta://") {
            return Err(Error::configuration("`delta:` must be followed by a folder")
                .hint("write delta:lake, delta:/data/lake or delta:s3://bucket/lake"));
        }
        let lake = Lake::new(Folder::at(location, &Params::default())?);
        Ok(Self { lake: Arc::new(lake), stages: Stages::default() })
    }
}

impl Destination for DeltaDestination {
    fn identity(&self) -> Result<String> {
        Ok(self.lake.root.to_string())
    }

    fn holds(&self) -> Result<Vec<Kind>> {
        use Kind::*;
        Ok(vec![
            Boolean, Int16, Int32, Int64, Float, Decimal, Nul, Binary, Date, Timestamp, List,
            Nested,
        ])
    }

    fn features(&self) -> Result<Vec<Feature>> {
        Ok(vec![
            Feature::Partitions,
            Feature::CommitPerTable,
            Feature::Versions,
            Feature::Maintenance,
            Feature::Rename,
            Feature::Branches,
        ])
    }

    fn begin(&self, tables: &[TableName], cancel: Cancellation) -> Result<Box<dyn Transaction>> {
        if tables.iter().any(|table| *table != tables[0]) {
            return Err(Error::internal("a Delta commit covers only one table"));
        }
        let (lake, stages) = (self.lake.clone(), self.stages.clone());
        Ok(Box::new(DeltaTransaction::begin(lake, stages, tables.first(), cancel)?))
    }

    fn stage(
        &self,
        table: &TableName,
        schema: SchemaRef,
        cancel: Cancellation,
    ) -> Result<Option<Box<dyn Stage>>> {
        let stage = DeltaStage::open(&self.lake, &self.stages, table, &schema, &cancel)?;
        Ok(stage.map(|stage| Box::new(stage) as Box<dyn Stage>))
    }

    fn branch(
        &self,
        outline: &Json,
        fragments: &[Fragment],
        cancel: Cancellation,
    ) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(Branch::open(&self.lake, from_json(outline)?, fragments, &cancel)?))
    }

    fn discard(&self, patches: &[Json]) -> Result<()> {
        patches.iter().try_for_each(|patch| from_json::<Patch>(patch)?.discard(&self.lake))
    }

    fn maintain(
        &self,
        table: &TableName,
        maintenance: Maintenance,
        cancel: Cancellation,
    ) -> Result<Maintained> {
        self.lake.settle()?;
        match maintenance {
            Maintenance::Compact => {
                compact::compact(&self.lake, table, compact::Scope::ON_REQUEST, &cancel)
            }
            Maintenance::Vacuum { keep_seconds } => {
                vacuum::vacuum(&self.lake, table, Duration::from_secs(keep_seconds), &cancel)
            }
            other => Err(Error::configuration(format!("this plugin cannot do {other:?}"))),
        }
    }
}
