//! How far a stream has read a table.
//!
//! This is a stored format: see `docs/architecture.md` before changing it.

use loadline_sdk::{Json, Result, from_json};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::data::stats::FileStats;
use crate::log::actions::Add;
use crate::log::commits;
use crate::log::snapshot::Snapshot;

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    format: u64,
    /// The table's id.
    pub(super) table: String,
    pub(super) version: u64,
    /// See [`entry_hash`].
    pub(super) entry: Option<String>,
    /// How many rows the table had, if its statistics tell.
    pub(super) rows: Option<u64>,
}

impl Position {
    pub(super) fn of(snapshot: &Snapshot) -> Result<Self> {
        Ok(Self {
            format: FORMAT_VERSION,
            table: snapshot.metadata.id.clone(),
            version: snapshot.version,
            entry: entry_hash(snapshot, snapshot.version)?,
            rows: count_rows(&snapshot.files),
        })
    }

    /// `None` if another version of the format, or another connector, has written it.
    pub(super) fn read(json: &Json) -> Option<Self> {
        from_json::<Self>(json).ok().filter(|position| position.format == FORMAT_VERSION)
    }
}

/// Tells a version from the one that has its number after the table was put back from a backup.
pub(super) fn entry_hash(snapshot: &Snapshot, version: u64) -> Result<Option<String>> {
    let entry = snapshot.folder.get(&commits::file_name(version))?;
    Ok(entry.map(|bytes| format!("{:016x}", xxh3_64(&bytes))))
}

pub(super) fn count_rows<'a>(files: impl IntoIterator<Item = &'a Add>) -> Option<u64> {
    files.into_iter().map(|file| FileStats::of(file).rows()).sum()
}

#[cfg(test)]
mod tests {
    use loadline_sdk::serde_json::json;
    use loadline_sdk::to_json;

    use super::*;

    #[test]
    fn format_1_opens_and_no_other_does() {
        let mut json = json!({"format": 1, "table": "id", "version": 3, "entry": "0a", "rows": 7});
        assert_eq!(to_json(&Position::read(&json).unwrap()).unwrap(), json);
        json["format"] = 2.into();
        assert_eq!(Position::read(&json), None);
    }
}
