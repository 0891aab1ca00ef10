//! A table as it is at one version.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::actions::get_commit_schema;
use delta_kernel::table_features::Operation;
use delta_kernel::{Engine, KernelError, KernelResult};
use loadline_sdk::storage::Object;
use loadline_sdk::{Error, Result, serde_json};

use super::actions::{
    Action, Add, DeletionVector, DomainMetadata, FileId, Metadata, Protocol, Remove, Txn,
};
use super::commits;
use super::engine::{LogEngine, Tombstones};
use super::rows::Rows;
use crate::folder::Folder;
use crate::schema::TableSchema;

const DEFAULT_CHECKPOINT_INTERVAL: u64 = 10;
const DEFAULT_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);
/// The actions that add up to a table's state.
const REPLAYED: [&str; 6] = ["add", "remove", "metaData", "protocol", "txn", "domainMetadata"];

pub(crate) struct Snapshot {
    pub(crate) folder: Folder,
    pub(crate) version: u64,
    pub(crate) protocol: Protocol,
    pub(crate) metadata: Metadata,
    pub(crate) schema: Arc<TableSchema>,
    /// From the oldest.
    pub(crate) files: Vec<Add>,
    /// By application.
    pub(crate) txns: BTreeMap<String, Txn>,
    pub(crate) domains: BTreeMap<String, DomainMetadata>,
    pub(crate) checkpoint_interval: u64,
    /// How long a checkpoint keeps a tombstone.
    pub(crate) retention: Duration,
    /// The version's own file, which tells it from the same version of a table that was made again.
    entry: Option<Object>,
}

impl Snapshot {
    /// At that version, or else the latest. `None` if the folder has no log.
    pub(crate) fn read(folder: &Folder, version: Option<u64>) -> Result<Option<Self>> {
        Ok(Self::read_with(folder, version, Tombstones::Skip)?.map(|(snapshot, _)| snapshot))
    }

    /// The files that were removed lately, which readers of older versions may still need.
    pub(crate) fn read_tombstones(&self) -> Result<Vec<Remove>> {
        match Self::read_with(&self.folder, Some(self.version), Tombstones::Read)? {
            Some((again, tombstones)) if again.entry == self.entry => Ok(tombstones),
            _ => Err(Error::transient(format!("the log of `{}` has changed", self.folder))),
        }
    }

    pub(super) fn read_with(
        folder: &Folder,
        version: Option<u64>,
        tombstones: Tombstones,
    ) -> Result<Option<(Self, Vec<Remove>)>> {
        let found = LogEngine::with(folder, tombstones, |engine, root| {
            let builder = delta_kernel::Snapshot::builder_for(root);
            match version
                .into_iter()
                .fold(builder, |it, version| it.at_version(version))
                .build(engine)
            {
                Err(error) if matches!(error.without_backtrace(), KernelError::EmptyLog) => {
                    Ok(None)
                }
                found => replay(folder, engine, &*found?).map(Some),
            }
        })?;
        let Some((mut snapshot, tombstones)) = found else { return Ok(None) };
        snapshot.entry = folder.find(&commits::file_name(snapshot.version))?;
        Ok(Some((snapshot, tombstones)))
    }

    pub(crate) fn is_latest(&self) -> Result<bool> {
        let entry = |version| self.folder.find(&commits::file_name(version));
        Ok(entry(self.version + 1)?.is_none() && entry(self.version)? == self.entry)
    }
}

/// The log is read from its newest action, so the first that is met of each thing is the one that holds.
#[derive(Default)]
struct Replay {
    protocol: Option<Protocol>,
    metadata: Option<Metadata>,
    seen: HashSet<FileId>,
    /// Those of each commit, from the newest, and last those of the checkpoint.
    files: Vec<Vec<Add>>,
    tombstones: Vec<Remove>,
    txns: BTreeMap<String, Txn>,
    domains: BTreeMap<String, DomainMetadata>,
}

impl Replay {
    fn take(&mut self, actions: Vec<Action>, is_commit: bool) -> Vec<Add> {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for action in actions {
            self.protocol = self.protocol.take().or(action.protocol);
            self.metadata = self.metadata.take().or(action.meta_data);
            if let Some(txn) = action.txn {
                self.txns.entry(txn.app_id.clone()).or_insert(txn);
            }
            if let Some(it) = action.domain_metadata {
                self.domains.entry(it.domain.clone()).or_insert(it);
            }
            added.extend(action.add.filter(|file| self.seen.insert(file.id())));
            removed.extend(action.remove);
        }
        // A checkpoint's actions are in no order, so its tombstones must hide none of its files.
        self.tombstones.extend(removed.into_iter().filter(|file| match is_commit {
            true => self.seen.insert(file.id()),
            false => !self.seen.contains(&file.id()),
        }));
        added
    }
}

fn replay(
    folder: &Folder,
    engine: &LogEngine,
    found: &delta_kernel::Snapshot,
) -> KernelResult<(Snapshot, Vec<Remove>)> {
    let configuration = found.table_configuration();
    configuration.ensure_operation_supported(Operation::Scan)?;

    let (mut replay, mut checkpointed) = (Replay::default(), Vec::new());
    for batch in
        found.log_segment().read_actions(engine, get_commit_schema().project(&REPLAYED)?)?
    {
        let batch = batch?;
        let rows = batch.actions.into_any().downcast::<Rows>();
        let rows = rows.map_err(|_| KernelError::engine_data_type("Rows"))?.0;
        let added = replay.take(serde_json::from_value(rows.into())?, batch.is_log_batch);
        if batch.is_log_batch { replay.files.push(added) } else { checkpointed.extend(added) }
    }
    // Another tool's checkpoint is in no order.
    checkpointed.sort_by_key(|file| file.modification_time);
    replay.files.push(checkpointed);

    let properties = found.table_properties();
    let metadata = replay.metadata.ok_or(KernelError::MissingMetadata)?;
    let schema = TableSchema {
        columns: found.schema().fields().cloned().collect(),
        partition: metadata.partition_columns.clone(),
        mapping: configuration.column_mapping_mode(),
    };
    let snapshot = Snapshot {
        folder: folder.clone(),
        version: found.version(),
        protocol: replay.protocol.ok_or(KernelError::MissingProtocol)?,
        metadata,
        schema: Arc::new(schema),
        files: replay.files.into_iter().rev().flatten().collect(),
        txns: replay.txns,
        domains: replay.domains,
        checkpoint_interval: (properties.checkpoint_interval)
            .map_or(DEFAULT_CHECKPOINT_INTERVAL, u64::from),
        retention: properties.deleted_file_retention_duration.unwrap_or(DEFAULT_RETENTION),
        entry: None,
    };
    Ok((snapshot, replay.tombstones))
}

/// The numbers in their file of the rows that a deletion vector deletes, in order.
pub(crate) fn deleted_rows(table: &Folder, vector: &DeletionVector) -> Result<Vec<u64>> {
    LogEngine::with(table, Tombstones::Skip, |engine, root| {
        let vector: DeletionVectorDescriptor =
            serde_json::from_value(serde_json::to_value(vector)?)?;
        vector.row_indexes(engine.storage_handler(), root)
    })
}

#[cfg(test)]
mod tests {
    use loadline_sdk::serde_json::json;

    use super::*;

    #[test]
    fn only_a_commit_s_tombstone_hides_a_file() {
        let file = json!({"path": "a", "size": 1, "modificationTime": 1, "dataChange": true});
        let batch = |kind: &str| serde_json::from_value(json!([{kind: file}])).unwrap();
        for (is_commit, kept) in [(true, 0), (false, 1)] {
            let mut replay = Replay::default();
            replay.take(batch("remove"), is_commit);
            assert_eq!(replay.take(batch("add"), false).len(), kept);
        }
    }
}
