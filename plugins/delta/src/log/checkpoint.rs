//! Writes a table's whole state as one Parquet file, so that readers need not replay its log.

use std::sync::Arc;

use arrow_json::ReaderBuilder;
use loadline_sdk::arrow_schema::{DataType, Field, Schema};
use loadline_sdk::chrono::Utc;
use loadline_sdk::serde_json::json;
use loadline_sdk::{Error, Result};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::actions::{Action, Add, Remove};
use super::commits::LOG_FOLDER;
use super::engine::Tombstones;
use super::snapshot::Snapshot;
use crate::folder::Folder;

const ACTIONS_PER_BATCH: usize = 4096;

pub(crate) fn write(table: &Folder, version: u64) -> Result<()> {
    let found = Snapshot::read_with(table, Some(version), Tombstones::Read)?;
    let Some((snapshot, tombstones)) = found else { return Ok(()) };
    let schema = Arc::new(schema());
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))
        .map_err(Error::internal)?;
    let mut decoder = ReaderBuilder::new(schema).build_decoder()?;
    let (mut actions, mut count) = (actions(&snapshot, tombstones), 0);
    loop {
        decoder.serialize(&Vec::from_iter(actions.by_ref().take(ACTIONS_PER_BATCH)))?;
        let Some(batch) = decoder.flush()? else { break };
        count += batch.num_rows();
        writer.write(&batch).map_err(Error::internal)?;
    }

    let log = table.child(LOG_FOLDER);
    let bytes = writer.into_inner().map_err(Error::internal)?;
    // A reader may be part of the way through one that another tool has written.
    if log.put_new(&format!("{version:020}.checkpoint.parquet"), &bytes)? {
        log.put("_last_checkpoint", json!({"version": version, "size": count}).to_string().into())?;
    }
    Ok(())
}

fn actions(snapshot: &Snapshot, tombstones: Vec<Remove>) -> impl Iterator<Item = Action> {
    let none = Action::default;
    let expiry = Utc::now()
        .timestamp_millis()
        .saturating_sub_unsigned(snapshot.retention.as_millis().try_into().unwrap_or(u64::MAX));
    let txns = snapshot.txns.values().map(move |it| Action { txn: Some(it.clone()), ..none() });
    let domains = (snapshot.domains.values().filter(|it| !it.removed))
        .map(move |it| Action { domain_metadata: Some(it.clone()), ..none() });
    let files = (snapshot.files.iter())
        .map(move |it| Action { add: Some(Add { data_change: false, ..it.clone() }), ..none() });
    let tombstones = (tombstones.into_iter())
        .filter(move |it| it.deletion_timestamp.is_some_and(|at| at >= expiry))
        .map(|it| Remove { data_change: false, ..it })
        .map(move |it| Action { remove: Some(it), ..none() });
    [
        Action { protocol: Some(snapshot.protocol.clone()), ..none() },
        Action { meta_data: Some(snapshot.metadata.clone()), ..none() },
    ]
    .into_iter()
    .chain(txns)
    .chain(domains)
    .chain(files)
    .chain(tombstones)
}

fn schema() -> Schema {
    let text = |name: &str| Field::new(name, DataType::Utf8, true);
    let int = |name: &str| Field::new(name, DataType::Int32, true);
    let long = |name: &str| Field::new(name, DataType::Int64, true);
    let flag = |name: &str| Field::new(name, DataType::Boolean, true);
    let list = |name: &str| Field::new_list(name, text("element"), true);
    let map = |name: &str| {
        let key = text("key").with_nullable(false);
        Field::new_map(name, "key_value", key, text("value"), false, true)
    };
    let group = |name: &str, fields: &[Field]| Field::new_struct(name, fields.to_vec(), true);
    let vector = group(
        "deletionVector",
        &[
            text("storageType"),
            text("pathOrInlineDv"),
            int("offset"),
            int("sizeInBytes"),
            long("cardinality"),
        ],
    );
    let file = [text("path"), map("partitionValues"), long("size"), flag("dataChange"), vector];
    let added = [long("modificationTime"), text("stats"), map("tags")];
    let removed = [long("deletionTimestamp"), flag("extendedFileMetadata")];
    let versions = [int("minReaderVersion"), int("minWriterVersion")];
    Schema::new(vec![
        group("protocol", &[versions, [list("readerFeatures"), list("writerFeatures")]].concat()),
        group(
            "metaData",
            &[
                text("id"),
                text("name"),
                text("description"),
                group("format", &[text("provider"), map("options")]),
                text("schemaString"),
                list("partitionColumns"),
                long("createdTime"),
                map("configuration"),
            ],
        ),
        group("txn", &[text("appId"), long("version"), long("lastUpdated")]),
        group("domainMetadata", &[text("domain"), text("configuration"), flag("removed")]),
        group("add", &[&file[..], &added].concat()),
        group("remove", &[&file[..], &removed].concat()),
    ])
}
