//! The actions of a log, as its JSON and its checkpoints spell them.

use std::collections::BTreeMap;

use loadline_sdk::chrono::Utc;
use loadline_sdk::{Error, Json, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Deserializer, Serialize};

use crate::folder::Folder;

/// What must be escaped for a path to be a relative URI.
const IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'_').remove(b'.');

/// A writer may spell an empty map as `null`.
fn or_default<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

pub(crate) type Texts = BTreeMap<String, Option<String>>;

/// One line of a commit, or one row of a checkpoint. It has one field, or none that is known here.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Action {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit_info: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) protocol: Option<Protocol>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) meta_data: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) txn: Option<Txn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) add: Option<Add>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) remove: Option<Remove>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) domain_metadata: Option<DomainMetadata>,
}

/// What readers and writers must support.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Protocol {
    pub(crate) min_reader_version: i32,
    pub(crate) min_writer_version: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) writer_features: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) id: String,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) format: Json,
    pub(crate) schema_string: String,
    pub(crate) partition_columns: Vec<String>,
    pub(crate) created_time: Option<i64>,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) configuration: Texts,
}

/// A number that an application keeps in the table. It outlives the commit that set it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Txn {
    pub(crate) app_id: String,
    pub(crate) version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_updated: Option<i64>,
}

/// A data file that the table has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Add {
    /// A URI, which is nearly always relative to the table's folder.
    pub(crate) path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) partition_values: Texts,
    pub(crate) size: u64,
    pub(crate) modification_time: i64,
    pub(crate) data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tags: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_vector: Option<DeletionVector>,
}

/// A data file that the table no longer has.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Remove {
    pub(crate) path: String,
    pub(crate) deletion_timestamp: Option<i64>,
    pub(crate) data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) extended_file_metadata: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) partition_values: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_vector: Option<DeletionVector>,
}

/// Says where to find which rows of a file are deleted.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeletionVector {
    pub(crate) storage_type: String,
    pub(crate) path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<i32>,
    pub(crate) size_in_bytes: i32,
    pub(crate) cardinality: u64,
}

/// Another tool's settings, which a checkpoint must carry on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DomainMetadata {
    pub(crate) domain: String,
    pub(crate) configuration: String,
    pub(crate) removed: bool,
}

/// What an add and its remove have in common. A file that gets a deletion vector gets a new one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(pub(crate) String);

impl FileId {
    fn new(path: &str, vector: Option<&DeletionVector>) -> Self {
        let path = percent_decode_str(path).decode_utf8_lossy();
        Self(match vector {
            Some(it) => format!("{path}\0{}@{}", it.path_or_inline_dv, it.offset.unwrap_or(0)),
            None => path.into_owned(),
        })
    }
}

impl Add {
    /// A file that has just been written under that name.
    pub(crate) fn new(name: &str, partition_values: Texts, size: u64, stats: String) -> Self {
        Self {
            path: utf8_percent_encode(name, IN_URI).to_string(),
            partition_values,
            size,
            modification_time: Utc::now().timestamp_millis(),
            data_change: true,
            stats: Some(stats),
            tags: None,
            deletion_vector: None,
        }
    }

    pub(crate) fn id(&self) -> FileId {
        FileId::new(&self.path, self.deletion_vector.as_ref())
    }

    pub(crate) fn removal(&self, data_change: bool) -> Remove {
        Remove {
            path: self.path.clone(),
            deletion_timestamp: Some(Utc::now().timestamp_millis()),
            data_change,
            extended_file_metadata: Some(true),
            partition_values: Some(self.partition_values.clone()),
            size: Some(self.size),
            deletion_vector: self.deletion_vector.clone(),
        }
    }
}

impl Remove {
    pub(crate) fn id(&self) -> FileId {
        FileId::new(&self.path, self.deletion_vector.as_ref())
    }
}

/// The name in a table's folder of the file that an action's `path` stands for.
pub(crate) fn name_in(folder: &Folder, path: &str) -> Result<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let without_scheme =
        |url: &str| url.split_once(":/").map_or(url, |it| it.1).trim_start_matches('/').to_owned();
    let name =
        match path.starts_with('/') || path.split('/').next().is_some_and(|it| it.ends_with(':')) {
            true => {
                let own = without_scheme(&folder.to_string()) + "/";
                without_scheme(&decoded).strip_prefix(&own).map(str::to_owned)
            }
            false => Some(decoded.into_owned()),
        };
    name.filter(|name| name.split('/').all(|part| part != "..")).ok_or_else(|| {
        Error::configuration(format!(
            "`{folder}` has files outside its folder, as a shallow clone has"
        ))
        .hint("use the table that it was cloned from, or make a deep clone")
    })
}

#[cfg(test)]
mod tests {
    use loadline_sdk::Params;

    use super::*;

    #[test]
    fn a_path_is_a_uri_that_must_lead_into_the_folder() {
        let folder = Folder::at("s3://b/t", &Params::default()).unwrap();
        let add = Add::new("p=a%2Fb c/x:y.parquet", Texts::new(), 1, String::new());
        assert_eq!(add.path, "p=a%252Fb%20c/x%3Ay.parquet");
        assert_eq!(name_in(&folder, &add.path).unwrap(), "p=a%2Fb c/x:y.parquet");
        assert_eq!(name_in(&folder, "s3a://b/t/a%20b").unwrap(), "a b");
        for outside in ["s3://b/t2/a", "file:/t/a", "/t/a", "../u/a", "a/%2E%2E/%2E%2E/b"] {
            assert!(name_in(&folder, outside).is_err(), "{outside}");
        }
    }
}
