//! What the engine needs of the place where rows end up.

use std::sync::Arc;

use loadline_model::{Cancellation, Column, Filter, Result, TableName};
use loadline_plan::Load;
use loadline_state::{Counts, Receipt};

use crate::Feed;

/// Holds the targets, and each stream's latest receipt.
///
/// A transaction's rows and its receipt must become durable together or not at all.
/// Exactly-once delivery rests on that alone.
pub trait Destination {
    /// Whether what it holds outlives the process.
    fn is_durable(&self) -> bool;

    /// Each stream's latest receipt.
    fn receipts(&self) -> Result<Vec<Receipt>>;

    /// The table of that name, if there is one.
    fn target(&self, table: &TableName) -> Result<Option<Target>>;

    /// Begins a transaction. Dropping it undoes it.
    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>>;
}

/// A table as a load finds it.
#[derive(Debug, Clone)]
pub struct Target {
    /// The columns that can be written.
    pub columns: Vec<Column>,
    /// The last [`Write::mark`], unless someone has replaced the table since.
    pub mark: Option<String>,
    /// Whether it has any row.
    pub has_rows: bool,
}

/// Changes that appear together.
pub trait Transaction {
    /// Reads the feed to its end, and holds the rows that pass `filter`.
    fn stage<'a>(
        &'a mut self,
        write: &'a Write<'a>,
        feed: Arc<Feed>,
        filter: &Filter,
    ) -> Result<Box<dyn Staged + 'a>>;

    /// Makes the changes durable, together with these receipts.
    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<()>;
}

/// The rows of one load, read but not yet written.
pub trait Staged {
    /// How many pass a filter.
    fn count(&self, filter: &Filter) -> Result<u64>;

    /// Drops those that pass a filter, and counts them.
    fn discard(&mut self, filter: &Filter) -> Result<u64>;

    /// The greatest tuple of these columns, as text, among rows that pass and have no NULL in it.
    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>>;

    /// Writes them to the target.
    fn write(self: Box<Self>) -> Result<Written>;
}

/// How one load's rows are to enter their target.
#[derive(Debug)]
pub struct Write<'a> {
    /// The target, mode and settings.
    pub load: &'a Load,
    /// The table as it stands.
    pub target: Option<&'a Target>,
    /// Build the table anew, whatever the mode and `schema_change` say.
    pub rebuild: bool,
    /// To be stored with the table, so that it goes when the table does.
    pub mark: &'a str,
    /// Passes rows whose cursor does not lie in the future.
    pub is_past: Filter,
    /// For an append that must drop the rows which the target already holds.
    pub overlap: Option<Overlap>,
}

/// How an append tells the rows that it has loaded before.
#[derive(Debug)]
pub struct Overlap {
    /// Rows are the same if they are equal in these.
    pub columns: Vec<String>,
}

/// What a write did.
#[derive(Debug, Default)]
pub struct Written {
    /// The rows processed, inserted, updated and deleted.
    pub counts: Counts,
    /// Rows that an append dropped as overlap.
    pub already_held: u64,
    /// Whether the target has any row now.
    pub has_rows: bool,
    /// For the user to read.
    pub warnings: Vec<String>,
}
