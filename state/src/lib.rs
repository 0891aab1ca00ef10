//! Receipts, and the stores that keep what they say.
//!
//! This crate is internal, and may change in any release. Programs use `loadline-api`.
//!
//! A load commits its rows and a [`Receipt`] in one transaction of the destination. A
//! [`StateStore`] applies the receipt afterwards, and can always catch up if it missed one.

mod definition;
#[cfg(feature = "duckdb")]
mod duckdb;
mod event;
mod failpoint;
mod feed;
mod parts;
mod receipt;
mod rules;
#[cfg(any(feature = "duckdb", feature = "sqlite"))]
mod sql_store;
#[cfg(feature = "sqlite")]
mod sqlite;
mod stream;

pub use definition::{Definition, RecordedMode};
#[cfg(feature = "duckdb")]
pub use duckdb::duckdb_store;
pub use event::{Counts, Event, EventKind};
#[doc(hidden)]
pub use failpoint::Failpoint;
pub use feed::{Advance, FeedRecord};
use loadline_model::Result;
pub use parts::PartsRecord;
pub use receipt::{Backfills, Listing, Receipt, StreamState, TargetMark, Watermark};
pub use rules::{RecordedRules, Treatment};
#[cfg(feature = "sqlite")]
pub use sqlite::sqlite_store;
pub use stream::{Selector, StreamId};

/// Of each stream. Older events are dropped, so that following does not grow a store for ever.
pub const KEPT_EVENTS: u64 = 1000;

/// SQL on a history, which divides its rows as [`StateStore::last_events`] does.
pub const BY_STREAM_AND_KIND: &str = r#"PARTITION BY pipeline, source, target,
    event LIKE '%"error":null}', event LIKE '%"kind":"load"%'"#;

/// Keeps each stream's latest receipt, and a history. Every change is all or nothing.
pub trait StateStore {
    /// The receipt last applied for each stream.
    fn streams(&self) -> Result<Vec<Receipt>>;

    /// Makes this its stream's receipt, whatever was there, and adds its event to the history once.
    fn apply(&self, receipt: &Receipt) -> Result<()>;

    /// Drops a stream, but not its history.
    fn forget(&self, stream: &StreamId) -> Result<()>;

    /// Adds to the history something that left no receipt.
    fn record(&self, event: &Event) -> Result<()>;

    /// The latest events of the selected streams, oldest first.
    fn history(&self, selector: &Selector, limit: usize) -> Result<Vec<Event>>;

    /// Keeps these runs, which found nothing new, in place of their streams' earlier ones. They are
    /// no part of the history, which they would soon fill.
    fn record_idle(&self, events: &[Event]) -> Result<()>;

    /// Each stream's last idle run, last failure and last event of each other kind, in no order.
    fn last_events(&self) -> Result<Vec<Event>>;
}
