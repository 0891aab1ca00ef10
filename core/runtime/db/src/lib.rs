//! Supplies DuckDB's library, and is the only code that opens a database.
//!
//! This crate is internal, and may change in any release.
//!
//! ```
//! use loadline_db::{Database, OpenOptions};
//!
//! let session = Database::in_memory(&OpenOptions::default())?.session()?;
//! assert_eq!(session.count("SELECT 40 + 2")?, 42);
//! # Ok::<(), loadline_model::Error>(())
//! ```

pub mod catalog;
mod claim;
mod closing;
mod database;
mod delete;
mod error;
mod interrupt;
mod memory;
pub mod nested;
mod options;
mod session;
pub mod sql;
mod transaction;
mod tuning;

pub use database::{Database, SCRATCH_PREFIX, create_parent};
pub use duckdb;
pub use error::translate;
pub use interrupt::Interrupter;
pub use options::OpenOptions;
pub use session::{Row, Session};
pub use transaction::Transaction;
pub use tuning::{VECTOR_SIZE, Volume};
