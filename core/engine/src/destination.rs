//! What the engine needs of the place where rows end up.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use chrono::NaiveDateTime;
use loadline_dataset::ExternalTable;
use loadline_model::{
    Cancellation, Column, Error, Filter, Item, RejectedRow, Rename, Result, TableName, TimeZone,
    Value,
};
use loadline_plan::{ExportFile, SchemaChange, Shape, SystemColumns, TimeVariable, WriteMode};
use loadline_state::{Counts, Receipt, StreamId};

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

    /// The items that a stream has consumed.
    fn ledger(&self, stream: &StreamId) -> Result<Ledger>;

    /// The registered external tables.
    fn external_tables(&self) -> Result<Vec<ExternalTable>>;

    /// Registers a table, unless it is so already. Says whether it had another definition.
    fn register(&self, table: &ExternalTable) -> Result<bool>;

    /// Reads a feed into a table of that name, which later queries see and which is not kept.
    fn hold(&self, name: &str, feed: Arc<Feed>) -> Result<()>;

    /// Why a query cannot be run on that table one batch at a time, if it cannot.
    fn why_unstreamable(&self, query: &str, table: &str) -> Result<Option<String>>;

    /// The table of that name, if there is one.
    fn target(&self, table: &TableName) -> Result<Option<Target>>;

    /// The greatest value of a table's column, as text, among rows that pass a filter.
    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>>;

    /// How many of a table's rows pass a filter.
    fn count(&self, table: &TableName, filter: &Filter) -> Result<u64>;

    /// How many values of these columns are in several of the rows that pass a filter.
    fn count_repeated(&self, table: &TableName, columns: &[String], filter: &Filter)
    -> Result<u64>;

    /// What a query reads, found without running it.
    fn analyse(&self, query: &str) -> Result<Analysis>;

    /// The columns that a query gives.
    fn describe(&self, query: &str) -> Result<Vec<Column>>;

    /// Gives a variable its value for later queries. `None` lies before every value.
    fn set(&self, variable: TimeVariable, value: Option<&Value>) -> Result<()>;

    /// Runs a query, and lends its rows to `read`.
    fn read(
        &self,
        query: &str,
        cancellation: &Cancellation,
        read: &mut dyn FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()>;

    /// Writes a query's rows to a file, which appears whole or not at all, and counts them.
    fn export(&self, query: &str, file: &ExportFile, cancellation: &Cancellation) -> Result<u64>;

    /// Begins a transaction. Dropping it undoes it.
    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>>;
}

/// The items that a stream has consumed.
#[derive(Debug, Default)]
pub struct Ledger {
    /// Each as it was when it was last read.
    pub items: Vec<Item>,
    /// The ids of those that an earlier load has found missing.
    pub gone: HashSet<String>,
}

/// What has become of a ledger's items, apart from changes to their content.
#[derive(Debug, Default)]
pub struct LedgerUpdate {
    /// These are made all at once, so two items may swap their ids.
    pub renames: Vec<Rename>,
    /// The ids that the source no longer lists.
    pub gone: Vec<String>,
    /// The ids that it lists again.
    pub returned: Vec<String>,
}

impl LedgerUpdate {
    pub(crate) fn is_empty(&self) -> bool {
        self.renames.is_empty() && self.gone.is_empty() && self.returned.is_empty()
    }
}

/// Gives stored rows the new ids of their items.
#[derive(Debug)]
pub struct Relabelling<'a> {
    /// The target's name.
    pub table: &'a TableName,
    /// Its column of ids.
    pub column: String,
    /// The column and value that tell this source's rows from others'.
    pub label: Option<(&'a str, &'a str)>,
    /// What to change.
    pub renames: &'a [Rename],
}

/// The result of a query, as it arrives.
pub struct Rows<'a> {
    /// The schema of every batch.
    pub schema: SchemaRef,
    /// The rows.
    pub batches: &'a mut dyn Iterator<Item = Result<RecordBatch>>,
}

/// What a query reads.
#[derive(Debug, Default)]
pub struct Analysis {
    /// The tables that it names.
    pub tables: Vec<TableName>,
    /// Whether it may read others too, as through a view.
    pub is_opaque: bool,
}

/// Where rows to be staged come from.
pub enum Input<'a> {
    /// A scan, which is read to its end.
    Feed(Arc<Feed>),
    /// A query on the destination itself.
    Query(&'a str),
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
    /// Reads the input, and holds the rows that pass `filter`.
    fn stage<'a>(
        &'a self,
        write: &'a Write<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn Staged + 'a>>;

    /// Empties a stream's ledger.
    fn clear_ledger(&mut self, stream: &StreamId) -> Result<()>;

    /// Changes the ledger's entries. Call it before rows are staged.
    fn update_ledger(&mut self, stream: &StreamId, update: &LedgerUpdate) -> Result<()>;

    /// Forgets which rows these items held, so that each of their rows counts as edited.
    fn forget_rows(&mut self, stream: &StreamId, ids: &[&str]) -> Result<()>;

    /// Does what [`Write::relabelling`] does, for a load that has no rows to stage.
    fn relabel(&mut self, relabelling: &Relabelling<'_>) -> Result<()>;

    /// Enters items in a stream's ledger.
    fn consume(&mut self, stream: &StreamId, items: &[Item]) -> Result<()>;

    /// Keeps the rows that could not be read, once each, and counts the new ones.
    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64>;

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

    /// Shapes them and writes them to the target.
    /// The methods above come before this, and those below after.
    fn write(&mut self) -> Result<Written>;

    /// Lists the target's live keys that were not staged, and counts them.
    fn find_missing(&mut self, missing: &Missing) -> Result<u64>;

    /// Takes the keys of these rows off that list. If asked to look for `returns`, it gives the
    /// least cursor among them, as text.
    fn keep_confirmed(
        &mut self,
        keys: Arc<Feed>,
        returns: Option<&Returns>,
    ) -> Result<Option<String>>;

    /// Marks the rows of the listed keys as deleted, or removes them.
    fn delete_missing(&mut self, is_hard: bool, written: &mut Written) -> Result<()>;
}

/// Which of the target's rows should have been read.
#[derive(Debug)]
pub struct Missing {
    /// Those that pass this.
    pub rows: Filter,
    /// Only those in the partitions that were staged, and no read will confirm them.
    pub is_slice: bool,
}

/// The source's rows that were not read, though the target has no live row with their key.
#[derive(Debug)]
pub struct Returns {
    /// They pass this.
    pub wanted: Filter,
    /// They do not pass this.
    pub read: Filter,
    /// The first column of the cursor.
    pub cursor: String,
}

/// Which of the target's rows the staged ones take the place of, besides those with their keys.
#[derive(Debug)]
pub enum Clears {
    /// Those that pass this.
    Rows(Filter),
    /// Those of changed items.
    Items {
        /// The source's column of ids.
        column: String,
        /// The items.
        ids: Vec<String>,
    },
    /// Those in the partitions that were staged.
    Partitions,
}

/// How rows are to enter their target. Filters and the cursor go by the source's names.
#[derive(Debug)]
pub struct Write<'a> {
    /// The target's name.
    pub table: &'a TableName,
    /// The target as it stands.
    pub target: Option<&'a Target>,
    /// How the rows are written.
    pub mode: &'a WriteMode,
    /// Build the table anew, whatever the mode and `schema_change` say.
    pub rebuild: bool,
    /// To be stored with the table, so that it goes when the table does.
    pub mark: Option<&'a str>,
    /// Whether the target's columns may change.
    pub schema_change: SchemaChange,
    /// The zone of values that have none.
    pub timezone: TimeZone,
    /// A column to add, and the source's name to fill it with.
    pub label: Option<(&'a str, &'a str)>,
    /// What is done to the rows on the way.
    pub shape: &'a Shape,
    /// The columns that are added to them.
    pub system: &'a SystemColumns,
    /// The time for those columns, in UTC.
    pub now: NaiveDateTime,
    /// Only one staged row is kept for each value of these.
    pub key: &'a [String],
    /// Fail if the cursor does not tell which.
    pub refuses_ties: bool,
    /// The columns that divide the target into partitions.
    pub partition: &'a [String],
    /// The columns that tell which of two rows is newer.
    pub cursor: Vec<String>,
    /// Whether a stored row stays if the staged one is older.
    pub keeps_newer: bool,
    /// Whether they compare in turn. If not, a row is older only if none of them is newer.
    pub cursor_is_tuple: bool,
    /// Passes rows whose cursor does not lie in the future.
    pub is_past: Filter,
    /// Whether a row with no cursor is older than a stored one that has one. So it is where keys
    /// repeat, since it is read on every run and the row that beat it is not.
    pub null_is_oldest: bool,
    /// For an append that must drop the rows which the target already holds.
    pub overlap: Option<Overlap>,
    /// Rows to remove first.
    pub clears: Option<Clears>,
    /// Stored rows whose items have been renamed.
    pub relabelling: Option<Relabelling<'a>>,
    /// For a merge of items, in which only the edited rows of a changed item replace stored ones.
    pub tracks_edits: Option<EditTracking<'a>>,
    /// For a load whose definition has changed.
    pub reconciliation: Option<Reconciliation>,
}

impl<'a> Write<'a> {
    pub(crate) fn new(
        table: &'a TableName,
        target: Option<&'a Target>,
        mode: &'a WriteMode,
        rebuild: bool,
    ) -> Self {
        Self {
            table,
            target,
            mode,
            rebuild,
            mark: None,
            schema_change: SchemaChange::Evolve,
            timezone: TimeZone::UTC,
            label: None,
            shape: const { &Shape::NONE },
            system: const { &SystemColumns::NONE },
            now: NaiveDateTime::default(),
            key: mode.key(),
            refuses_ties: false,
            partition: &[],
            cursor: Vec::new(),
            keeps_newer: true,
            cursor_is_tuple: true,
            is_past: Filter::EVERYTHING,
            null_is_oldest: false,
            overlap: None,
            clears: None,
            relabelling: None,
            tracks_edits: None,
            reconciliation: None,
        }
    }

    /// The table that the rows join, unless they make a new one.
    pub fn joined(&self) -> Option<&'a Target> {
        self.target.filter(|_| !self.rebuild && *self.mode != WriteMode::Replace)
    }
}

/// How an append tells the rows that it has loaded before.
#[derive(Debug)]
pub struct Overlap {
    /// Rows are the same if they are equal in these.
    pub columns: Vec<String>,
}

/// Where the hashes of each item's rows are kept.
#[derive(Debug)]
pub struct EditTracking<'a> {
    /// Whose items they are.
    pub stream: &'a StreamId,
    /// The number of the receipt that this load will have.
    pub sequence: u64,
    /// The source's column of ids, which a rename changes and a hash therefore leaves out.
    pub item_column: Option<String>,
}

/// How the stored rows are brought in line with a changed definition.
#[derive(Debug)]
pub struct Reconciliation {
    /// The source's columns that the stored rows have values in. An append fills in the others.
    pub shared_columns: Vec<String>,
    /// The column that has marked deleted rows until now.
    pub earlier_deleted_column: Option<String>,
    /// Set if a row that is read again may no longer match its stored copy.
    pub guard: Option<DoublingGuard>,
}

/// Stops a load that would add a row again only because it now reads differently.
#[derive(Debug)]
pub struct DoublingGuard {
    /// Passes the rows that an earlier load has read.
    pub read_before: Filter,
    /// What to fail with. The count of stored rows that no longer match is added to its message.
    pub refusal: Error,
}

/// What a write did.
#[derive(Debug, Default)]
pub struct Written {
    /// The rows processed, inserted, updated and deleted.
    pub counts: Counts,
    /// Rows that an append dropped as overlap.
    pub already_held: u64,
    /// Whether several staged rows had one key.
    pub repeats_keys: bool,
    /// Whether the target has any row now.
    pub has_rows: bool,
    /// For the user to read.
    pub warnings: Vec<String>,
}
