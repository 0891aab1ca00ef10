//! One module for each command: its arguments, and what it prints.

pub(crate) mod connect;
pub(crate) mod entity;
pub(crate) mod expr;
pub(crate) mod init;
pub(crate) mod load;
pub(crate) mod pipeline;
pub(crate) mod plugin;
pub(crate) mod query;
mod running;
pub(crate) mod state;
pub(crate) mod status;
pub(crate) mod table;
pub(crate) mod task;
