//! Supplies DuckDB's library, and is the only code that opens a database.
//!
//! ```
//! use loadline_db::{Database, OpenOptions};
//!
//! let session = Database::in_memory(&OpenOptions::default())?.session()?;
//! assert_eq!(session.count("SELECT 40 + 2")?, 42);
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod claim;
mod database;
mod error;
mod interrupt;
mod memory;
mod session;

pub use database::{Database, OpenOptions, SCRATCH_PREFIX, create_parent};
pub use duckdb;
pub use error::{is_out_of_memory, translate};
pub use interrupt::Interrupter;
pub use session::{Row, Session};
