//! What a comparison of a target with its source has found.

use std::collections::BTreeMap;

use serde::Serialize;

/// How a target's live rows differ from its source's.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Verification {
    /// Rows that the target lacks.
    pub missing: u64,
    /// Rows that it holds with other values.
    pub different: u64,
    /// Rows that have left the source, in a load that replaces or deletes.
    pub extra: u64,
    /// Rows that have left the source, in a load that keeps such rows.
    pub kept: u64,
    /// Rows that the next run will read or delete anyway.
    pub pending: u64,
    /// The source's columns that were not compared, since rows were appended before they came.
    pub uncompared: Vec<String>,
    /// Some of the first three kinds.
    pub examples: Vec<Example>,
}

/// A row that is not as it should be.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Example {
    /// What is wrong with it.
    pub kind: Fault,
    /// Its key's values as text, or with no key all its values.
    pub key: BTreeMap<String, Option<String>>,
    /// The columns that differ, if both sides have it.
    pub columns: Vec<String>,
}

/// The count of a [`Verification`] that a row is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Fault {
    Missing,
    Different,
    Extra,
}

impl Verification {
    /// The most examples that it has.
    pub const MAX_EXAMPLES: usize = 10;

    /// Whether no row is missing, different or extra.
    pub fn is_clean(&self) -> bool {
        self.missing + self.different + self.extra == 0
    }
}
