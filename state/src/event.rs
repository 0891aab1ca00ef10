//! An entry of the history. This is a stored format: see `docs/architecture.md` before changing it.

use std::ops::AddAssign;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::StreamId;

/// What a load did to rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// Rows that passed the filter, including those that the target already held.
    pub rows_processed: u64,
    /// Rows added to the target.
    pub rows_inserted: u64,
    /// Rows of the target that changed.
    pub rows_updated: u64,
    /// Rows removed from the target.
    pub rows_deleted: u64,
    /// Rows that could not be read.
    pub rows_rejected: u64,
    /// Rows left out because their cursor is NULL.
    pub rows_skipped: u64,
}

impl Counts {
    /// Whether any row was written, removed or rejected.
    pub fn has_changes(&self) -> bool {
        self.rows_inserted + self.rows_updated + self.rows_deleted + self.rows_rejected > 0
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.rows_processed += other.rows_processed;
        self.rows_inserted += other.rows_inserted;
        self.rows_updated += other.rows_updated;
        self.rows_deleted += other.rows_deleted;
        self.rows_rejected += other.rows_rejected;
        self.rows_skipped += other.rows_skipped;
    }
}

/// What sort of thing happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum EventKind {
    Load,
    Backfill,
    Reset,
}

/// Something that happened to a stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Event {
    /// The load's id. It is random, so that it also tells apart two copies of a database.
    pub id: String,
    pub stream: StreamId,
    pub kind: EventKind,
    pub started_at: DateTime<Utc>,
    pub duration_ms: u64,
    pub counts: Counts,
    pub previous_watermark: Option<String>,
    pub new_watermark: Option<String>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}
