//! How far a change feed has been read. This is a stored format: see `docs/architecture.md` before
//! changing it.

use loadline_model::{Error, Json, Result, TableName};
use serde::{Deserialize, Serialize};

use crate::receipt::{Versioned, require_known_format};

const FORMAT_VERSION: u64 = 1;

/// It is stored before the source is told to forget, and spares a table with no changes a receipt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FeedRecord {
    /// The feed's name.
    pub name: String,
    /// What the user knows it as in the source.
    pub label: String,
    /// How many bytes of log the source was keeping for it when the last round began.
    pub retained_bytes: Option<u64>,
    /// The targets that it was read for.
    pub targets: Vec<TableName>,
    /// One for each table that has got further than its receipt says.
    pub advances: Vec<Advance>,
}

/// The source's table had no change between two positions. That holds for any target that is at the
/// first, even one that was restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Advance {
    /// A fingerprint of the target's name and of the position in its receipt.
    pub from: String,
    /// The later position.
    pub to: Json,
}

impl FeedRecord {
    /// The record as it is stored.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(&Versioned { format: FORMAT_VERSION, content: self })
            .map_err(Error::internal)
    }

    /// Reads a stored record, unless a newer Loadline wrote it.
    pub fn from_json(text: &str) -> Result<Self> {
        let unreadable =
            |error| Error::internal(format!("a change feed's record cannot be read: {error}"));
        let Versioned::<Json> { format, content } =
            serde_json::from_str(text).map_err(unreadable)?;
        require_known_format("a change feed's record", format, FORMAT_VERSION)?;
        serde_json::from_value(content).map_err(unreadable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format":1,"name":"n","label":"l","retained_bytes":2,"targets":[{"schema":"main","table":"t"}],"advances":[{"from":"f","to":7}]}"#;

    #[test]
    fn format_1_opens_and_a_newer_one_is_refused() {
        assert_eq!(FeedRecord::from_json(FORMAT_1).unwrap().to_json().unwrap(), FORMAT_1);
        let newer = FeedRecord::from_json(&FORMAT_1.replace(r#""format":1"#, r#""format":2"#));
        assert!(newer.unwrap_err().message.contains("has format 2"));
    }
}
