//! Turns JSON records into typed columns, changing no value.
//!
//! A [`Survey`] gathers what some [`Records`] show of their fields. From that, the user's [`Typing`]
//! and the stream's notes, it makes a [`Layout`]. A [`Reader`] then parses records straight into
//! arrays of that layout, and says so if one needs another.

mod builder;
mod framing;
mod layout;
mod paths;
mod reader;
mod resolve;
mod rules;
mod survey;
mod syntax;
#[cfg(test)]
mod tests;
mod typing;

pub use self::framing::{BadRecord, Framing, Records};
pub use self::layout::Layout;
pub use self::paths::{DataPath, find, keys_of, kind_of, members_of};
pub use self::reader::{Parsed, Reader};
pub use self::survey::Survey;
pub use self::syntax::{Fault, Parser};
pub use self::typing::Typing;
