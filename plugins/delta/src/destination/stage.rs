//! Writes a load's rows to data files as they are read. No reader sees them until a commit adds them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::destination::Stage;
use loadline_sdk::{Cancellation, Error, Result, TableName};
use uuid::Uuid;

use super::lake::Lake;
use super::values::conform;
use crate::data::writer::{DATA_PREFIX, FileWriter, NewFiles};
use crate::log::actions::Add;
use crate::parallel;
use crate::schema::{TableSchema, delta_column};

/// The files of a finished stage.
pub(super) struct Staged {
    pub(super) new_files: Arc<NewFiles>,
    pub(super) schema: Arc<TableSchema>,
    pub(super) files: Vec<Add>,
}

/// The finished stages that no write has named yet.
#[derive(Clone, Default)]
pub(super) struct Stages(Arc<Mutex<HashMap<String, Staged>>>);

impl Stages {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Staged>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take(&self, name: &str) -> Result<Staged> {
        self.all().remove(name).ok_or_else(|| Error::internal("a write names no finished stage"))
    }
}

pub(super) struct DeltaStage {
    stages: Stages,
    name: String,
    new_files: Arc<NewFiles>,
    schema: Arc<TableSchema>,
    arrow: SchemaRef,
    /// A thread takes one for each batch, so there are as many as have ever written at once.
    idle: Mutex<Vec<FileWriter>>,
}

impl DeltaStage {
    /// `None` for a partitioned table, whose rows must arrive in groups.
    pub(super) fn open(
        lake: &Lake,
        stages: &Stages,
        table: &TableName,
        fields: &Schema,
        cancellation: &Cancellation,
    ) -> Result<Option<Self>> {
        let stored = lake.read(&lake.place(table)?.folder)?;
        if stored.snapshot.as_ref().is_some_and(|it| !it.schema.partition.is_empty()) {
            return Ok(None);
        }
        lake.prepare(&stored)?;
        let columns = fields.fields().iter().map(|field| delta_column(field));
        let schema = Arc::new(TableSchema::of(columns.collect::<Result<_>>()?));
        Ok(Some(Self {
            stages: stages.clone(),
            name: Uuid::new_v4().to_string(),
            new_files: NewFiles::new(&stored.folder, DATA_PREFIX, cancellation),
            arrow: schema.arrow()?,
            schema,
            idle: Mutex::default(),
        }))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<FileWriter>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stage for DeltaStage {
    fn write(&self, batch: RecordBatch) -> Result<()> {
        let idle = self.idle().pop();
        let mut writer = idle.unwrap_or_else(|| FileWriter::new(&self.new_files, &self.schema));
        writer.write(&conform(&[&batch], &self.schema, &self.arrow)?)?;
        self.idle().push(writer);
        Ok(())
    }

    fn finish(&self) -> Result<String> {
        let threads = self.idle().len();
        let finish_one = |(): &()| {
            let idle = self.idle().pop();
            idle.map_or(Ok(Vec::new()), FileWriter::finish)
        };
        let mut files = parallel::map(&vec![(); threads], threads, finish_one)?.concat();
        files.sort_by_key(|file| file.modification_time);
        let staged =
            Staged { new_files: self.new_files.clone(), schema: self.schema.clone(), files };
        self.stages.all().insert(self.name.clone(), staged);
        Ok(self.name.clone())
    }
}

impl Drop for DeltaStage {
    fn drop(&mut self) {
        let _unused = self.stages.take(&self.name);
    }
}
