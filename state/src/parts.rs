//! How far a first load in parts has got. This is a stored format: see `docs/architecture.md` before
//! changing it.

use loadline_model::parts::Division;
use loadline_model::{Column, Error, Json, Result};
use serde::{Deserialize, Serialize};

use crate::receipt::Versioned;
use crate::{Counts, Watermark};

const FORMAT_VERSION: u64 = 1;

/// It is the mark of the table that holds the parts, so it commits with them and goes with them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartsRecord {
    /// What the source has said of its parts.
    pub division: Division,
    /// How many of them are loaded.
    pub loaded: u64,
    /// Random, for the fingerprint.
    pub salt: String,
    /// A fingerprint of all the settings that shape the rows.
    pub definition: String,
    /// The source's own columns, with the types that every part is read in.
    pub columns: Vec<Column>,
    /// The greatest cursor in those parts.
    pub watermarks: Vec<Watermark>,
    /// Those of all the loaded parts together.
    pub counts: Counts,
}

impl PartsRecord {
    /// The record as it is stored.
    pub fn to_mark(&self) -> Result<String> {
        let json = serde_json::to_string(&Versioned { format: FORMAT_VERSION, content: self });
        // A mark is found in a table's comment by this word, which a text in the record may hold.
        Ok(json.map_err(Error::internal)?.replace("loadline:", r"loadline\u003a"))
    }

    /// `None` for any other mark, or a later format. The parts are then only read again.
    pub fn from_mark(mark: &str) -> Option<Self> {
        let Versioned::<Json> { format, content } = serde_json::from_str(mark).ok()?;
        serde_json::from_value(content).ok().filter(|_| format == FORMAT_VERSION)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format":1,"division":{"data":7,"parts":3},"loaded":2,"salt":"s","definition":"d","columns":[{"name":"[loadline\u003a","type":"VARCHAR"}],"watermarks":[{"column":{"name":"n","type":"INTEGER"},"value":null}],"counts":{"rows_processed":5,"rows_inserted":4,"rows_updated":0,"rows_deleted":0,"rows_rejected":0,"rows_skipped":1}}"#;

    #[test]
    fn format_1_opens_and_a_newer_one_is_ignored() {
        let record = PartsRecord::from_mark(FORMAT_1).unwrap();
        assert_eq!(record.columns[0].name, "[loadline:");
        assert_eq!(record.to_mark().unwrap(), FORMAT_1);
        assert_eq!(
            PartsRecord::from_mark(&FORMAT_1.replace(r#""format":1"#, r#""format":2"#)),
            None
        );
    }
}
