//! Users' SQL: what it reads, its results, and its export to a file.

pub(crate) mod analysis;
pub(crate) mod export;
mod formulas;
pub(crate) mod results;
pub(crate) mod streaming;
