//! What passes between a transaction and its branches in other processes.

use loadline_sdk::{Cancellation, Result, TableName};
use serde::{Deserialize, Serialize};

use super::lake::Lake;
use super::manifest::OWN_FOLDER;
use crate::data::writer::{DATA_PREFIX, NewFiles};
use crate::folder::Folder;
use crate::log::actions::Add;
use crate::schema::TableSchema;

/// Where a branch writes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Site {
    /// The table whose folder it is.
    pub(super) target: TableName,
    /// That table, or one of Loadline's own that is kept with it.
    pub(super) table: TableName,
    /// Begins the name of each file.
    pub(super) prefix: String,
}

/// A table without its files.
#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    pub(super) site: Site,
    /// It has no columns if there is no table yet.
    pub(super) schema: TableSchema,
    pub(super) note: Option<String>,
}

/// What a branch has done to a table's files.
#[derive(Serialize, Deserialize)]
pub(super) struct Patch {
    pub(super) site: Site,
    /// That of the added files.
    pub(super) schema: TableSchema,
    pub(super) removed: Vec<Add>,
    pub(super) added: Vec<Add>,
}

impl Site {
    /// The folder of the files, given that of the target.
    pub(super) fn within(&self, target: &Folder) -> Folder {
        if self.table == self.target { target.clone() } else { target.child(OWN_FOLDER) }
    }
}

impl Patch {
    pub(super) fn discard(&self, lake: &Lake) -> Result<()> {
        let folder = self.site.within(&lake.place(&self.site.target)?.folder);
        let removed_when_dropped = NewFiles::new(&folder, "", &Cancellation::default());
        removed_when_dropped.take_on(&self.added)
    }
}

/// Begins the name of a data file that only that version of its table can add.
pub(super) fn prefix_for(version: u64) -> String {
    format!("{DATA_PREFIX}-v{version}")
}

/// The version that a file's name was given by [`prefix_for`].
pub(super) fn version_in(name: &str) -> Option<u64> {
    let name = name.rsplit('/').next()?.strip_prefix(DATA_PREFIX)?;
    name.strip_prefix("-v")?.split_once('-')?.0.parse().ok()
}
