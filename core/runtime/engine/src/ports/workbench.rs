//! The place where rows are worked on: it stages, shapes and merges them, and runs users' SQL.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_model::{Cancellation, Column, Filter, RejectedRow, Rename, Result, TableName, Value};
use loadline_plan::{ExportFile, TimeVariable};
use loadline_state::StreamId;
use serde::{Deserialize, Serialize};

use super::alteration::Alteration;
use super::comparison::{Comparing, Differences};
use super::destination::Destination;
use super::feed::Feed;
use super::staging::{Label, Staging};
use super::survey::Surveyed;
use super::write::{MissingRows, Write, Written};

/// A workbench, and the destination whose tables it sees.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Backend<'a> {
    pub workbench: &'a dyn Workbench,
    pub destination: &'a dyn Destination,
}

/// Sees the destination's tables by name. What it writes to them belongs to the destination's open
/// transaction, and lasts only if that commits.
pub trait Workbench: Queries {
    /// Whether other processes do its work. They write to the destination as they read, so the
    /// target is claimed before the rows are staged.
    fn is_distributed(&self) -> bool {
        false
    }

    /// Reads the input to its end, and holds the rows that pass `filter`.
    fn stage<'a>(
        &'a self,
        staging: Staging<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn RawRows<'a> + 'a>>;

    /// Drops, masks and renames columns of the stored rows.
    fn alter(&self, alteration: &Alteration<'_>) -> Result<()>;

    /// The greatest value of a table's column, as text, among rows that pass a filter.
    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>>;

    /// How many of a table's rows pass a filter.
    fn count(&self, table: &TableName, filter: &Filter) -> Result<u64>;

    /// How many values of these columns are in several of the rows that pass a filter.
    fn count_repeated(&self, table: &TableName, columns: &[String], filter: &Filter)
    -> Result<u64>;

    /// Forgets which rows these items held, or with `None` all items, so that each of their rows
    /// counts as edited when it is next read.
    fn forget_items(&self, stream: &StreamId, ids: Option<&[&str]>) -> Result<()>;

    /// Carries what is known of the items' rows over to their new ids, in the target too if its
    /// rows name their items.
    fn rename_items(
        &self,
        stream: &StreamId,
        renames: &[Rename],
        column: Option<&ItemColumn<'_>>,
    ) -> Result<()>;
}

/// Users' SQL.
pub trait Queries {
    /// What a query reads, found without running it.
    fn analyse(&self, query: &str) -> Result<Analysis>;

    /// What a `where` reads. It fails unless the text is one condition on a row's own values.
    fn read_condition(&self, text: &str) -> Result<Condition>;

    /// The columns that a query gives.
    fn describe(&self, query: &str) -> Result<Vec<Column>>;

    /// Why a query cannot be run on that table one batch at a time, if it cannot.
    fn why_unstreamable(&self, query: &str, table: &str) -> Result<Option<String>>;

    /// Gives a variable its value for later queries. `None` lies before every value.
    fn set_variable(&self, variable: TimeVariable, value: Option<&Value>) -> Result<()>;

    /// Reads a feed into a table of that name, which later queries see and which is not kept.
    fn create_temporary_table(&self, name: &str, feed: Arc<Feed>) -> Result<()>;

    /// Runs a query, and lends its rows to `read`.
    fn read(
        &self,
        query: &str,
        cancellation: &Cancellation,
        read: &mut dyn FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()>;

    /// Writes a query's rows to a file, which appears whole or not at all, and counts them.
    fn export(&self, query: &str, file: &ExportFile, cancellation: &Cancellation) -> Result<u64>;
}

/// Staged rows that still have the source's columns.
pub trait RawRows<'a>: Surveyed {
    /// How many there are, with those that fail `where`. No other method counts those.
    fn row_count(&self) -> u64;

    /// Whether they have gone straight to the destination, though several have one key.
    fn has_passed_repeated_keys(&self) -> Result<bool>;

    /// Drops those with a value that the destination cannot hold. More than `limit` are an error.
    fn take_unstorable(&mut self, limit: usize) -> Result<Vec<RejectedRow>>;

    /// Shapes them, and compares them with the live rows of the target that they were to join.
    fn compare(self: Box<Self>, comparing: &Comparing) -> Result<Box<dyn Differences + 'a>>;

    /// Shapes them, and gives them and the target the same type for each column.
    fn shape(self: Box<Self>, warnings: &mut Vec<String>) -> Result<Box<dyn ShapedRows + 'a>>;
}

/// Staged rows that fit the target.
pub trait ShapedRows {
    /// Lists the keys of the target's live rows that are missing from the stage, and says whether
    /// there may be any.
    fn list_missing_keys(&mut self, rows: &MissingRows) -> Result<bool>;

    /// Takes the keys of the source's rows off that list. If asked to look for `returned` rows
    /// among them, it gives their least cursor, as text.
    fn unlist_present_keys(
        &mut self,
        source_rows: Arc<Feed>,
        returned: Option<&ReturnedRows>,
    ) -> Result<Option<String>>;

    /// Leaves one row for each key, and writes them to the target.
    fn write(self: Box<Self>, write: &Write) -> Result<Written>;
}

/// Where rows to be staged come from.
pub enum Input<'a> {
    /// A scan.
    Feed(Arc<Feed>),
    /// A query on the workbench itself.
    Query(&'a str),
}

/// The target's column that names each row's item.
#[derive(Debug)]
pub struct ItemColumn<'a> {
    /// Its name.
    pub name: String,
    /// Tells this source's rows from others'.
    pub label: Option<Label<'a>>,
}

/// The source's rows that were not read, though the target has no live row with their key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReturnedRows {
    /// They pass this.
    pub wanted: Filter,
    /// They do not pass this.
    pub read: Filter,
    /// The first column of the cursor.
    pub cursor: String,
}

/// The result of a query, as it arrives.
pub struct Rows<'a> {
    /// The schema of every batch.
    pub schema: SchemaRef,
    /// The rows.
    pub batches: &'a mut dyn Iterator<Item = Result<RecordBatch>>,
}

/// What a `where` reads, by the source's names.
#[derive(Debug, Clone, Default)]
pub struct Condition {
    /// The names in it that may be columns'.
    pub columns: Vec<String>,
    /// Those of them that can be nothing else.
    pub required: Vec<String>,
    /// Passes at least the rows that it passes.
    pub filter: Filter,
}

/// What a query reads.
#[derive(Debug, Default)]
pub struct Analysis {
    /// The tables that it names.
    pub tables: Vec<TableName>,
    /// Whether it may read others too, as through a view.
    pub is_opaque: bool,
}
