//! A table's folder at one moment: its snapshot, and the manifest that goes with that.

use std::collections::BTreeMap;

use loadline_sdk::{Result, TableName};

use super::manifest::{self, APPLICATION, Manifest, OwnTable};
use crate::folder::Folder;
use crate::log::commits::{self, Commit};
use crate::log::snapshot::Snapshot;

/// Another tool may do these to a table, as a user may to a database's, and the streams go on.
const ROW_EDITS: [&str; 3] = ["DELETE", "MERGE", "UPDATE"];

pub(super) struct Stored {
    pub(super) folder: Folder,
    /// `None` if there is no table.
    pub(super) snapshot: Option<Snapshot>,
    /// It has no note if the table has been replaced since, and the host then falls back.
    pub(super) manifest: Manifest,
    /// The manifest's, or 0.
    pub(super) number: i64,
    /// Whether the table's `txn` names the manifest.
    pub(super) is_named: bool,
}

impl Stored {
    pub(super) fn read(folder: &Folder) -> Result<Self> {
        loop {
            let snapshot = Snapshot::read(folder, None)?;
            let named = snapshot.as_ref().and_then(|it| Some(it.txns.get(APPLICATION)?.version));
            let number = named.map_or_else(|| manifest::read_latest(folder), |it| Ok(Some(it)))?;
            let found = number.map(|number| Manifest::read(folder, number)).transpose()?.flatten();
            let is_named = named.is_some() && found.is_some();
            let mut stored = Self {
                folder: folder.clone(),
                snapshot,
                manifest: found.unwrap_or_default(),
                number: number.unwrap_or(0),
                is_named,
            };
            // A commit or a vacuum may have come between those reads.
            if !is_named && number.is_some() && !stored.is_latest()? {
                continue;
            }
            if !is_named || stored.was_replaced()? {
                stored.manifest.note = None;
            }
            return Ok(stored);
        }
    }

    /// Whether the log names a manifest that is no longer there.
    pub(super) fn has_lost_state(&self) -> bool {
        !self.is_named && self.snapshot.as_ref().is_some_and(|it| it.txns.contains_key(APPLICATION))
    }

    /// The version that a commit from here would make.
    pub(super) fn next_version(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |it| it.version + 1)
    }

    /// Whether the log has not moved on since.
    pub(super) fn is_latest(&self) -> Result<bool> {
        match &self.snapshot {
            Some(snapshot) => snapshot.is_latest(),
            None => Ok(Snapshot::read(&self.folder, None)?.is_none()),
        }
    }

    /// An overwrite or a restore keeps the `txn`, so only the later commits can tell of it.
    fn was_replaced(&self) -> Result<bool> {
        let Some((left, now)) = self.manifest.left.as_ref().zip(self.snapshot.as_ref()) else {
            return Ok(true);
        };
        if left.files == manifest::digest(&now.files) {
            return Ok(false);
        }
        let replaces = |commit: &Commit| {
            let operation = commit.operation.as_str();
            operation == "RESTORE" || (commit.removes_rows() && !ROW_EDITS.contains(&operation))
        };
        let later = commits::read(&self.folder, left.version + 1..=now.version)?;
        Ok(later.is_none_or(|later| later.is_empty() || later.iter().any(replaces)))
    }

    /// Loadline's own tables, as they were kept when the table was loaded under that name.
    pub(super) fn own_tables(&self, name: &TableName) -> &BTreeMap<String, OwnTable> {
        self.manifest.own_tables.get(&key_of(name)).unwrap_or(const { &BTreeMap::new() })
    }
}

pub(super) fn key_of(name: &TableName) -> String {
    name.to_string().to_ascii_lowercase()
}
