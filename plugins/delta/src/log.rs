//! A table's transaction log: the folder `_delta_log`, in which each version is a file of actions.

pub(crate) mod actions;
pub(crate) mod checkpoint;
pub(crate) mod commits;
mod engine;
pub(crate) mod features;
mod rows;
pub(crate) mod snapshot;
