//! Users' SQL: what it reads, its results, and its export to a file.

pub(crate) mod analysis;
pub(crate) mod bring;
pub(crate) mod calls;
pub(crate) mod condition;
pub(crate) mod export;
mod formulas;
pub(crate) mod results;
pub(crate) mod streaming;
