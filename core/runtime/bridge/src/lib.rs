//! Carries rows between DuckDB and plugins: in from a source, and both ways for a destination.
//!
//! This crate is internal, and may change in any release.
//!
//! A destination in a plugin is reached through a [`Link`]. To change one of its tables, a
//! [`WorkingCopy`] fetches the rows concerned into DuckDB. The same SQL then runs on the copy as on
//! a DuckDB file's own table, and the copy sends back what differs.

mod consensus;
mod copy;
mod direct;
mod drop;
mod form;
mod ingest;
mod keys;
mod layout;
mod link;
mod note;
mod own;
mod replace;
mod respell;
mod stored;

pub use consensus::{Assumptions, Consensus, Found};
pub use copy::{Wanted, WorkingCopy};
pub use direct::Direct;
pub use drop::drop_columns;
pub use ingest::{FeedTable, ORDINAL, Supply};
pub use layout::Incoming;
pub use link::{Link, Snapshot, conform};
pub use own::{edit_own, read_own, read_own_texts};
pub use replace::replace;
pub use respell::respell;
pub use stored::StoredTable;
