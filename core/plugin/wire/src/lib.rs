//! What crosses the plugin boundary, written once for both sides: method names, JSON payloads
//! and Arrow batches.
//!
//! This crate is internal, and may change in any release. Plugins use `loadline-sdk`.
//!
//! One side wraps an [`Object`] with [`serve`]; the other calls it through a [`Remote`].

mod batch;
mod message;
mod object;
pub mod protocol;

pub use loadline_abi as abi;
pub use message::Message;
pub use object::{Object, Remote, answer, call, is_unknown_method, serve, unknown_method};
