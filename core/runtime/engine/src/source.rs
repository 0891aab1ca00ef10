//! Reading a source, for a load or for an external table in a query.

pub(crate) mod backlog;
pub(crate) mod columns;
pub(crate) mod items;
pub(crate) mod restart;
mod rules;
pub(crate) mod scan;
pub(crate) mod secrecy;
