//! How all of a source's rows are compared with its target's.

use std::sync::Arc;

use loadline_model::{Filter, Result};

use super::feed::Feed;
use crate::verification::Verification;

/// What a comparison goes by. Its names are the source's.
#[derive(Debug, Default)]
pub struct Comparing {
    /// The only columns to compare, if not all.
    pub columns: Option<Vec<String>>,
    /// For rows that are staged with no key: columns by which a row that differs is still known.
    pub key: Vec<String>,
    /// Whether a row that fails `where` says nothing of its key's stored row, which may be another's.
    pub spares_stored: bool,
    /// The source's rows that the next run is sure to read.
    pub pending: Filter,
    /// The stored rows that the next run removes if the source lacks them.
    pub window: Filter,
}

/// The rows that the two sides do not have in common.
pub trait Differences {
    /// Whether there are none.
    fn is_empty(&self) -> bool;

    /// Reads the rows that the next run would, and excuses their keys.
    fn excuse(&mut self, rows: Arc<Feed>, filter: &Filter) -> Result<()>;

    /// Counts them. With `stored_may_be_newer`, a stored row is kept unless the source's is known to
    /// be as new.
    fn count(&self, leftovers: Leftovers, stored_may_be_newer: bool) -> Result<Verification>;
}

/// What the stored rows that have left the source count as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// The load keeps them.
    Kept,
    /// The load removes them.
    Extra,
    /// The next run removes those in [`Comparing::window`], and keeps the others.
    InWindow,
}
