//! Makes a change the table's next version, unless another writer has taken that number.

use std::sync::Arc;

use loadline_sdk::chrono::Utc;
use loadline_sdk::destination::CommitOutcome;
use loadline_sdk::serde_json::{self, json};
use loadline_sdk::{Error, Json, Result, tracing};
use uuid::Uuid;

use super::draft::FileChanges;
use super::lake::Lake;
use super::manifest::{self, APPLICATION, Manifest, OWN_FOLDER, TableState};
use super::stored::Stored;
use crate::data::writer::NewFiles;
use crate::log::actions::{Action, Add, Metadata, Txn};
use crate::log::commits::Entry;
use crate::log::snapshot::Snapshot;
use crate::log::{checkpoint, features};
use crate::schema::TableSchema;

/// A commit that does several of these goes by the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Compact,
    Append,
    Merge,
    Overwrite,
}

pub(super) struct Change {
    pub(super) operation: Operation,
    /// `None` if there is no table, and none is made.
    pub(super) table: Option<(Arc<TableSchema>, FileChanges)>,
    /// `None` leaves the table's `txn` as it is.
    pub(super) manifest: Option<Manifest>,
    /// These are removed unless the commit takes effect, or may have.
    pub(super) new_files: Vec<Arc<NewFiles>>,
}

pub(super) fn commit(lake: &Lake, stored: &Stored, change: Change) -> Result<CommitOutcome> {
    let Change { operation, table, manifest, new_files } = change;
    let (folder, version) = (&stored.folder, stored.next_version());
    let mut number = None;
    if let Some(mut manifest) = manifest {
        manifest.left = table.as_ref().map(|(_, files)| TableState {
            version,
            files: manifest::digest(files.kept.iter().chain(&files.added)),
        });
        number = Some(manifest.write(folder, stored.number)?);
    }
    let conflict = || {
        // A vacuum removes it otherwise.
        let _ = number.map(|it| folder.child(OWN_FOLDER).remove(&manifest::file_name(it)));
        Ok(CommitOutcome::Conflict)
    };
    let keep_files = || new_files.iter().for_each(|files| files.keep());

    new_files.iter().try_for_each(|files| files.require_unexpired())?;
    // The next version's name is also free if the log has been cleaned up past it, or removed.
    if !stored.is_latest()? {
        return conflict();
    }
    let Some((schema, files)) = table else {
        // With no table there are no rows, so it does no harm if another run overwrites this.
        keep_files();
        let written = number.map(|number| manifest::write_latest(folder, number)).transpose();
        return Ok(written.map_or_else(CommitOutcome::Unknown, |_| CommitOutcome::Done));
    };

    let entry = Entry::new(folder, version, &actions(stored, operation, &schema, files, number)?)?;
    match entry.write() {
        Ok(true) => keep_files(),
        Ok(false) => return conflict(),
        Err(error) => {
            keep_files();
            lake.doubt(entry);
            return Ok(CommitOutcome::Unknown(error));
        }
    }
    if let Err(error) = tidy_up(stored, version, number) {
        tracing::warn!("the commit is made, but what follows it has failed: {error}");
    }
    Ok(CommitOutcome::Done)
}

fn tidy_up(stored: &Stored, version: u64, number: Option<i64>) -> Result<()> {
    number.map(|number| manifest::write_latest(&stored.folder, number)).transpose()?;
    if stored.snapshot.as_ref().is_some_and(|it| version.is_multiple_of(it.checkpoint_interval)) {
        checkpoint::write(&stored.folder, version)?;
    }
    Ok(())
}

fn actions(
    stored: &Stored,
    operation: Operation,
    schema: &TableSchema,
    files: FileChanges,
    number: Option<i64>,
) -> Result<Vec<Action>> {
    let (none, earlier) = (Action::default, stored.snapshot.as_ref());
    let mut actions = vec![Action { commit_info: Some(commit_info(operation, schema)?), ..none() }];
    if earlier.is_none_or(|it| *it.schema != *schema) {
        let protocol = earlier.map(|it| &it.protocol);
        let needed = features::protocol_for(protocol, schema.has_zoneless_timestamp());
        if protocol != Some(&needed) {
            actions.push(Action { protocol: Some(needed), ..none() });
        }
        actions.push(Action { meta_data: Some(metadata(earlier, schema)?), ..none() });
    }
    // With no `lastUpdated`, it never expires.
    let txn = |version| Txn { app_id: APPLICATION.to_owned(), version, last_updated: None };
    actions.extend(number.map(|number| Action { txn: Some(txn(number)), ..none() }));
    let data_change = operation != Operation::Compact;
    for file in files.removed {
        actions.push(Action { remove: Some(file.removal(data_change)), ..none() });
    }
    for file in files.added {
        actions.push(Action { add: Some(Add { data_change, ..file }), ..none() });
    }
    Ok(actions)
}

/// In the words of other writers, which tools that show a table's history know.
fn commit_info(operation: Operation, schema: &TableSchema) -> Result<Json> {
    let partition = serde_json::to_string(&schema.partition).map_err(Error::internal)?;
    let (name, parameters) = match operation {
        Operation::Compact => ("OPTIMIZE", json!({})),
        Operation::Merge => ("MERGE", json!({})),
        Operation::Append => ("WRITE", json!({"mode": "Append", "partitionBy": partition})),
        Operation::Overwrite => ("WRITE", json!({"mode": "Overwrite", "partitionBy": partition})),
    };
    Ok(json!({
        "timestamp": Utc::now().timestamp_millis(),
        "operation": name,
        "operationParameters": parameters,
        "engineInfo": concat!("Loadline/", env!("CARGO_PKG_VERSION")),
        "txnId": Uuid::new_v4().to_string(),
    }))
}

fn metadata(earlier: Option<&Snapshot>, schema: &TableSchema) -> Result<Metadata> {
    let (schema_string, partition_columns) = (schema.to_json()?, schema.partition.clone());
    Ok(match earlier {
        Some(earlier) => Metadata { schema_string, partition_columns, ..earlier.metadata.clone() },
        None => Metadata {
            id: Uuid::new_v4().to_string(),
            name: None,
            description: None,
            format: json!({"provider": "parquet", "options": {}}),
            schema_string,
            partition_columns,
            created_time: Some(Utc::now().timestamp_millis()),
            configuration: Default::default(),
        },
    })
}
