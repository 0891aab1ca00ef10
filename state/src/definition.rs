//! What gave a stream's rows their meaning. This is a stored format: see `docs/architecture.md`
//! before changing it.

use std::collections::BTreeMap;

use loadline_model::Json;
use serde::{Deserialize, Serialize};

use crate::RecordedRules;

/// The settings of a load that its stored rows depend on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The version of this format.
    pub format: u64,
    /// How the rows were written.
    pub mode: RecordedMode,
    /// The key's columns, by the target's names.
    pub key: Vec<String>,
    /// Whether each run carried on from the last.
    pub is_incremental: bool,
    /// The cursor's columns.
    pub cursor: Vec<String>,
    /// A fingerprint of the watermark's comparisons with constants, which choose among new rows.
    pub constant_terms: Option<String>,
    /// Whether rows with no cursor were left out.
    pub skips_null_cursor: bool,
    /// The zone of values that have none.
    pub timezone: String,
    /// The column that holds the source's name.
    pub source_column: Option<String>,
    /// Whether rows that had left the source were marked as deleted.
    pub soft_deletes: bool,
    /// The column that marks them. It is kept up to date even after `soft_deletes` has ended.
    pub deleted_column: Option<String>,
    /// The columns that say when each version of a history was valid.
    pub history_columns: Vec<String>,
    /// The other columns that the load added for its bookkeeping.
    pub system_columns: Vec<String>,
    /// A fingerprint of the query and column rules, if there were any.
    pub shape: Option<String>,
    /// Those of the connector's parameters that shape values. A secret is only a fingerprint.
    pub parameters: BTreeMap<String, Json>,
    /// Random, so that a fingerprint cannot be looked up in a table of common secrets.
    pub salt: String,
    /// The column rules that the stored rows obey.
    #[serde(default, skip_serializing_if = "RecordedRules::is_empty")]
    pub rules: RecordedRules,
    /// Whether the rows are a log of changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_change_log: bool,
}

impl Definition {
    /// The version that this Loadline writes.
    pub const FORMAT_VERSION: u64 = 1;
}

/// A write mode as a receipt holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum RecordedMode {
    Replace,
    Append,
    Merge,
    Historic,
}

impl RecordedMode {
    /// The mode as a user writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Replace => "replace",
            Self::Append => "append",
            Self::Merge => "merge",
            Self::Historic => "historic",
        }
    }
}
