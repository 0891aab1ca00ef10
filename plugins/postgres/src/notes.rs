//! What the connector remembers of a stream from one load to the next.

use std::collections::BTreeMap;

use loadline_sdk::{Error, Json, Result, from_json};
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::session::Settings;

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    version: u64,
    /// For a stream that was first read with its role's own settings, those settings.
    pub(crate) settings: Option<Settings>,
    /// The settings that were in force, if the server converted any value by them.
    pub(crate) converted_under: Option<Settings>,
    /// The fingerprint of the query.
    pub(crate) query: Option<String>,
    /// The tables and views that were read.
    pub(crate) relations: Vec<NotedRelation>,
    /// The fingerprint of each view's query, by the view's name.
    pub(crate) views: BTreeMap<String, String>,
    /// For a table with inheritance children, whether their rows were read.
    pub(crate) read_children: Option<bool>,
    pub(crate) storage: Option<Storage>,
    /// The tables that hid rows, each with a fingerprint of the role and its policies.
    pub(crate) policies: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NotedRelation {
    pub(crate) oid: u32,
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) is_view: bool,
}

/// The state of the table that stores the cursor, and of its sequence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Storage {
    pub(crate) table_files: String,
    pub(crate) sequence_file: Option<String>,
    pub(crate) last_value: Option<i64>,
}

/// What is known of a stream's earlier loads.
pub(crate) enum History {
    /// There are none, or their rows are being replaced by a full refresh.
    New,
    /// They were made by a version that kept no notes.
    Unnoted,
    Noted(Box<Notes>),
}

impl Notes {
    pub(crate) fn new() -> Self {
        Self { version: FORMAT_VERSION, ..Self::default() }
    }
}

impl History {
    /// A row that is read again must have the text that it had. `None` for the standard settings.
    pub(crate) fn kept_settings(&self, connection: &Connection) -> Result<Option<Settings>> {
        Ok(match self {
            Self::New => None,
            Self::Unnoted => Some(Settings::of_session(connection)?),
            Self::Noted(notes) => notes.settings.clone(),
        })
    }

    pub(crate) fn read(notes: Option<&Json>) -> Result<Self> {
        let Some(notes) = notes else { return Ok(Self::New) };
        match notes["version"].as_u64() {
            // The notes of another connector have no relations.
            _ if notes.get("relations").is_none() => Ok(Self::Unnoted),
            Some(FORMAT_VERSION) => from_json(notes).map(Self::Noted),
            _ => Err(Error::configuration("a newer postgres connector has loaded this stream")
                .hint("upgrade Loadline, or rebuild the table with --full-refresh")),
        }
    }

    pub(crate) fn notes(&self) -> Option<&Notes> {
        match self {
            Self::Noted(notes) => Some(notes),
            Self::New | Self::Unnoted => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use loadline_sdk::to_json;

    use super::*;

    #[test]
    fn notes_of_format_1_are_read_whole() {
        let stored: Json = include_str!("notes-format-1.json").parse().unwrap();
        let history = History::read(Some(&stored)).unwrap();
        assert_eq!(to_json(history.notes().unwrap()).unwrap(), stored);
    }
}
