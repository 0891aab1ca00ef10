//! Reads one share of a data file's row groups.

use std::collections::VecDeque;

use delta_kernel::schema::StructField;
use loadline_sdk::arrow_schema::Schema;
use loadline_sdk::{Error, Filter, Json, Result, SplitReader, Step};
use serde::{Deserialize, Serialize};

use crate::data::file::{Batches, DataFile, Group};
use crate::data::prune::Pruner;
use crate::log::actions::Add;
use crate::log::snapshot::Snapshot;

/// The data of a split.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Task {
    /// The version whose columns the rows get.
    pub(super) version: u64,
    pub(super) file: Add,
    /// Which of the file's equal `parts` it is, from 0.
    pub(super) part: u64,
    pub(super) parts: u64,
    pub(super) filter: Filter,
}

pub(super) struct PartReader {
    file: DataFile,
    columns: Vec<StructField>,
    groups: VecDeque<Group>,
    batches: Batches,
}

impl PartReader {
    pub(super) fn open(snapshot: &Snapshot, task: &Task, planned: &Schema) -> Result<Self> {
        let file = DataFile::open(&snapshot.folder, &snapshot.schema, &task.file)?;
        let (all, pruner) = (file.groups(), Pruner::new(&snapshot.schema, &task.filter));
        let start = |part: u64| (all.len() as u64 * part / task.parts) as usize;
        let own = all[start(task.part)..start(task.part + 1)].iter();
        let groups = own.filter(|group| pruner.may_match(&|column| file.bounds(group, column)));
        let columns = planned.fields().iter().map(|it| snapshot.schema.column(it.name()).cloned());
        let columns = columns.collect::<Option<_>>();
        Ok(Self {
            columns: columns
                .ok_or_else(|| Error::transient("the table was made again meanwhile"))?,
            groups: groups.cloned().collect(),
            batches: Box::new(std::iter::empty()),
            file,
        })
    }
}

impl SplitReader for PartReader {
    fn next(&mut self) -> Result<Step> {
        loop {
            if let Some(batch) = self.batches.next() {
                return batch.map(Step::Batch);
            }
            let Some(group) = self.groups.pop_front() else { return Ok(Step::End(Json::Null)) };
            let live = self.file.live_rows(&group, std::iter::empty());
            self.batches = self.file.read(&group, &Vec::from_iter(&self.columns), live)?;
        }
    }
}
