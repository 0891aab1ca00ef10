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
mod receipt;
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
use loadline_model::Result;
pub use receipt::{Backfills, Receipt, StreamState, TargetMark, Watermark};
#[cfg(feature = "sqlite")]
pub use sqlite::sqlite_store;
pub use stream::{Selector, StreamId};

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
}
