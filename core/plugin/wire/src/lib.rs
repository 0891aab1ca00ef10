//! What crosses the plugin boundary, written once for both sides: method names, JSON payloads
//! and Arrow batches.
//!
//! This crate is internal, and may change in any release. Plugins use `loadline-sdk`.
//!
//! One side wraps an [`Object`] with [`serve`]; the other calls it through a [`Remote`].

mod batch;
mod lend;
mod message;
mod object;
pub mod protocol;
mod store;

pub use lend::{borrowed_rows, lend_callback, lend_rows};
pub use loadline_abi as abi;
pub use message::Message;
pub use object::{Object, Remote, answer, call, is_unknown_method, serve, unknown_method};
pub use store::{RemoteStore, ServedStore};
