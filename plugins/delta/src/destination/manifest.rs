//! What Loadline keeps with a table: numbered files in its folder `_loadline`, each written once.
//! The table's `txn` action holds the number of the one that counts.
//!
//! This is a stored format: see `docs/architecture.md` before changing it.

use std::collections::BTreeMap;

use delta_kernel::schema::StructField;
use loadline_sdk::chrono::Utc;
use loadline_sdk::{Error, Json, Result, serde_json};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::folder::Folder;
use crate::log::actions::Add;

const FORMAT_VERSION: u64 = 1;
/// Other tools' vacuum spares a folder whose name begins so.
pub(super) const OWN_FOLDER: &str = "_loadline";
/// Names Loadline in a `txn`.
pub(super) const APPLICATION: &str = "loadline";
/// Holds a copy of the `txn`'s number, for when the table has lost it or has yet to be made.
pub(super) const LATEST: &str = "latest";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// How the commit that names it left the table. `None` if there was no table.
    pub(super) left: Option<TableState>,
    /// The host's note on the table.
    pub(super) note: Option<String>,
    /// By the name under which the table was loaded, in lower case, and then by their own. So a
    /// copy of the folder does not repeat the original's receipts.
    pub(super) own_tables: BTreeMap<String, BTreeMap<String, OwnTable>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct TableState {
    pub(super) version: u64,
    /// See [`digest`].
    pub(super) files: String,
}

/// The rows that one of Loadline's own tables has about this table. The files are in [`OWN_FOLDER`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct OwnTable {
    pub(super) columns: Vec<StructField>,
    pub(super) note: Option<String>,
    pub(super) files: Vec<Add>,
}

/// Tells one set of files from another, in whatever order.
pub(super) fn digest<'a>(files: impl IntoIterator<Item = &'a Add>) -> String {
    let hashes = files.into_iter().map(|file| xxh3_128(file.id().0.as_bytes()));
    format!("{:032x}", hashes.fold(0, u128::wrapping_add))
}

pub(super) fn file_name(number: i64) -> String {
    format!("{number:020}.json")
}

/// The number that a manifest's name begins with. An own table's file has that of the manifest
/// which its transaction began from.
pub(super) fn number_in(name: &str) -> Option<i64> {
    name.get(..20)?.parse().ok()
}

impl Manifest {
    pub(super) fn read(table: &Folder, number: i64) -> Result<Option<Self>> {
        let (folder, name) = (table.child(OWN_FOLDER), file_name(number));
        let bytes = folder.get(&name)?;
        bytes
            .map(|it| Self::parse(&it).map_err(|it| it.context(format!("`{folder}/{name}`"))))
            .transpose()
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let json: Json = serde_json::from_slice(bytes).map_err(Error::data)?;
        if json["format"].as_u64().is_none_or(|format| format > FORMAT_VERSION) {
            return Err(Error::configuration("a newer Loadline has written the table")
                .hint("upgrade Loadline"));
        }
        serde_json::from_value(json).map_err(Error::data)
    }

    fn to_json(&self) -> Result<String> {
        let mut json = serde_json::to_value(self).map_err(Error::internal)?;
        json["format"] = FORMAT_VERSION.into();
        Ok(json.to_string())
    }

    /// Writes it under an unused number above `earlier`, and gives that.
    pub(super) fn write(&self, table: &Folder, earlier: i64) -> Result<i64> {
        let (folder, json) = (table.child(OWN_FOLDER), self.to_json()?);
        // The clock only makes it likely that the first number is free.
        let mut number = Utc::now().timestamp_micros().max(earlier + 1);
        while !folder.put_new(&file_name(number), json.as_bytes())? {
            number += 1;
        }
        Ok(number)
    }
}

pub(super) fn read_latest(table: &Folder) -> Result<Option<i64>> {
    let bytes = table.child(OWN_FOLDER).get(LATEST)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub(super) fn write_latest(table: &Folder, number: i64) -> Result<()> {
    table.child(OWN_FOLDER).put(LATEST, number.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_opens_and_a_later_one_is_refused() {
        let text = r#"{"left":{"version":3,"files":"00"},"note":"n","own_tables":{"raw.t":{"receipts":{"columns":[{"name":"receipt","type":"string","nullable":true,"metadata":{}}],"note":null,"files":[{"path":"a%20b.parquet","partitionValues":{},"size":9,"modificationTime":1,"dataChange":true,"stats":"{}"}]}}},"format":1}"#;
        let manifest = Manifest::parse(text.as_bytes()).unwrap();
        assert_eq!(manifest.to_json().unwrap(), text);
        let files = &manifest.own_tables["raw.t"]["receipts"].files;
        assert_eq!(digest(files), "74af18107a31caadc52be440d1da2d56");
        let later = Manifest::parse(text.replace(r#""format":1"#, r#""format":2"#).as_bytes());
        assert!(later.unwrap_err().message.contains("newer Loadline"));
    }
}
