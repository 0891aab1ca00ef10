//! Folds a change feed's rows into what each kind of target is to get.
//!
//! The staged rows are in the order of their ordinals, and each has one of the feed's operations.

pub(super) mod keyless;
pub(crate) mod log;
pub(super) mod mirror;
pub(crate) mod operations;
mod unchanged;
pub(super) mod versions;
