//! The C layout that the host and a plugin share. **It is frozen:** the layout check refuses every
//! compiled plugin once a type here gains, loses or renames a field.
//!
//! So there is one kind of object, the [`Handle`], and one kind of call, by name, with a
//! [`Message`] each way. The protocol grows in `loadline-wire`, by new names and JSON fields.
//!
//! This crate is internal, and may change in any release. Plugins use `loadline-sdk`.
//! Only the layout is frozen.

#![allow(unsafe_code)]

mod arrow;
mod handle;
mod module;

pub use abi_stable;
pub use arrow::{ArrowArray, ArrowSchema, Batch};
pub use handle::{Callee, Handle, Message, Reply};
pub use module::{Plugin, PluginRef};
