//! A table's Parquet files, and what its log says of each.

mod chunks;
pub(crate) mod file;
pub(crate) mod partition;
pub(crate) mod prune;
pub(crate) mod stats;
pub(crate) mod writer;
