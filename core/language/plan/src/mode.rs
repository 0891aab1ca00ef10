//! How rows enter a target: as the user names it, and with its key.

use std::fmt;
use std::str::FromStr;

use loadline_model::{Error, Result};
use serde::Serialize;

/// A write mode as the user names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Mode {
    Replace,
    Append,
    Merge,
    Historic,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.to_ascii_uppercase().as_str() {
            "REPLACE" => Ok(Self::Replace),
            "APPEND" => Ok(Self::Append),
            "MERGE" | "UPSERT" => Ok(Self::Merge),
            "HISTORIC" => Ok(Self::Historic),
            _ => Err(Error::configuration(format!("the mode `{word}` is not supported"))
                .hint("use REPLACE, APPEND, MERGE or HISTORIC")),
        }
    }
}

/// How a load's rows enter its target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
#[non_exhaustive]
pub enum WriteMode {
    /// They become the whole table.
    Replace,
    /// They are added.
    Append,
    /// Each replaces the row with its key, or is added.
    #[allow(missing_docs)]
    Merge { key: Vec<String> },
    /// Each that differs closes its key's version, and opens the next.
    #[allow(missing_docs)]
    Historic { key: Vec<String> },
}

impl WriteMode {
    /// The columns that identify a row, if the mode has any.
    pub fn key(&self) -> &[String] {
        match self {
            Self::Merge { key } | Self::Historic { key } => key,
            Self::Replace | Self::Append => &[],
        }
    }
}

impl fmt::Display for WriteMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replace => "replace",
            Self::Append => "append",
            Self::Merge { .. } => "merge",
            Self::Historic { .. } => "historic",
        })
    }
}
