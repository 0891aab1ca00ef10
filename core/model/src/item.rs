//! The items of a source, such as its files, which the host keeps track of in a ledger.

use serde::{Deserialize, Serialize};

use crate::Json;

/// Something that is read whole and once, such as a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Item {
    /// Tells it from the source's other items.
    pub id: String,
    /// Changes whenever its content may have.
    pub version: String,
    /// The connector's own data on it, from when it was last consumed.
    pub position: Option<Json>,
}

impl Item {
    /// An item that has not been consumed.
    pub fn new(id: impl Into<String>, version: impl Into<String>) -> Self {
        Self { id: id.into(), version: version.into(), position: None }
    }
}

/// One page of a source's items.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ItemPage {
    /// In the order in which they should be read.
    pub items: Vec<Item>,
    /// Asks for the next page, if there is one.
    pub next: Option<Json>,
    /// The ids of what looks like data but is not listed, such as a workbook among CSV files.
    /// The host warns of them once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
}

/// An item that goes on under another id.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rename {
    /// The id that it was consumed under.
    pub from: String,
    /// The id that it has now.
    pub to: String,
}

impl Rename {
    /// The item `from` is now `to`.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.into() }
    }
}

/// What a stream knows of the data that it has loaded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Footprint {
    /// The identity that the source had.
    pub identity: String,
    /// The last scan's position.
    pub position: Option<Json>,
    /// The items that it has consumed.
    pub items: Vec<Item>,
}
