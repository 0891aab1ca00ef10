//! What connectors of files have in common.
//!
//! A [`FileSet`] says which files a path means. It reads the [`PARAMETERS`], and for a path that is a
//! URL the [`storage::PARAMETERS`](crate::storage::PARAMETERS). A connector that opens its files with
//! [`FileSet::open`] reads every store, zip archives and standard input.
//!
//! With the feature `text`, `TextFiles` unpacks and decodes them, and knows them by their blocks.

mod archives;
#[cfg(feature = "text")]
mod beginnings;
#[cfg(feature = "text")]
mod blocks;
mod choice;
mod downloads;
mod errors;
mod growth;
mod listing;
mod names;
mod objects;
mod open;
mod partitions;
mod renames;
mod set;
#[cfg(feature = "text")]
mod signature;
mod spool;
mod stdin;
#[cfg(feature = "text")]
mod text;
mod versions;

pub use self::archives::require_bounded;
pub use self::errors::{rewritten, unreadable};
pub use self::growth::{Growth, RowsDue, Wanted};
pub use self::names::os_path;
pub use self::open::{OpenFile, Seekable};
pub use self::renames::{Held, Recogniser};
pub use self::set::{FileSet, OnChange, PARAMETERS, SHAPING_PARAMETERS};
pub use self::stdin::STANDARD_INPUT;
pub use self::versions::{length_in, version};
#[cfg(feature = "text")]
pub use self::{
    beginnings::{Beginnings, Indexing},
    blocks::Block,
    text::{TextFile, TextFiles, line_ends, move_place},
};
