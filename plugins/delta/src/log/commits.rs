//! Reads and writes the file of one version.

use std::ops::RangeInclusive;

use loadline_sdk::{Error, Result, serde_json};

use super::actions::{Action, Add, Remove};
use crate::folder::Folder;
use crate::parallel;

pub(crate) const LOG_FOLDER: &str = "_delta_log";

pub(crate) fn file_name(version: u64) -> String {
    format!("{LOG_FOLDER}/{version:020}.json")
}

pub(crate) fn is_table(folder: &Folder) -> Result<bool> {
    folder.child(LOG_FOLDER).has_files()
}

/// What one version did to a table's files.
#[derive(Debug, Default)]
pub(crate) struct Commit {
    /// The writer's own word for it, such as `MERGE`, or nothing.
    pub(crate) operation: String,
    pub(crate) added: Vec<Add>,
    pub(crate) removed: Vec<Remove>,
}

impl Commit {
    /// Whether rows may have been changed or deleted, and not merely added or moved.
    pub(crate) fn removes_rows(&self) -> bool {
        self.removed.iter().any(|file| file.data_change)
    }
}

/// `None` if the log no longer has all these versions.
pub(crate) fn read(table: &Folder, versions: RangeInclusive<u64>) -> Result<Option<Vec<Commit>>> {
    // A log loses its oldest entries first, so this spares asking for the rest.
    if !versions.is_empty() && table.find(&file_name(*versions.start()))?.is_none() {
        return Ok(None);
    }
    let read_one = |version: &u64| {
        let name = file_name(*version);
        let Some(bytes) = table.get(&name)? else { return Ok(None) };
        let mut commit = Commit::default();
        for action in serde_json::Deserializer::from_slice(&bytes).into_iter::<Action>() {
            let action = action.map_err(|it| Error::data(format!("`{table}/{name}`: {it}")))?;
            let operation = action.commit_info.as_ref().and_then(|it| it["operation"].as_str());
            commit.operation.extend(operation);
            commit.added.extend(action.add);
            commit.removed.extend(action.remove);
        }
        Ok(Some(commit))
    };
    let commits = parallel::map(&Vec::from_iter(versions), table.requests_at_once(), read_one)?;
    Ok(commits.into_iter().collect())
}

/// A version that is ready to be written.
pub(crate) struct Entry {
    table: Folder,
    name: String,
    bytes: Vec<u8>,
}

impl Entry {
    /// The actions must hold something unique, by which the entry knows itself.
    pub(crate) fn new(table: &Folder, version: u64, actions: &[Action]) -> Result<Self> {
        let mut bytes = Vec::new();
        for action in actions {
            serde_json::to_writer(&mut bytes, action).map_err(Error::internal)?;
            bytes.push(b'\n');
        }
        Ok(Self { table: table.clone(), name: file_name(version), bytes })
    }

    /// Says whether the version is this entry, and not another writer's. After an error that is not
    /// known, and another call settles it.
    pub(crate) fn write(&self) -> Result<bool> {
        if self.table.put_new(&self.name, &self.bytes)? {
            return Ok(true);
        }
        match self.table.get(&self.name)? {
            Some(stored) => Ok(stored == self.bytes),
            None => {
                Err(Error::transient(format!("`{}/{}` is being written", self.table, self.name)))
            }
        }
    }
}
