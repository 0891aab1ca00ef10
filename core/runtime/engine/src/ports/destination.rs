//! The place where rows end up. It describes and commits, and does not know what a merge is.

use std::collections::{BTreeSet, HashSet};

use loadline_dataset::ExternalTable;
use loadline_model::destination::{CommitOutcome, Feature};
use loadline_model::{Cancellation, Column, Error, Item, RejectedRow, Rename, Result, TableName};
use loadline_state::{FeedRecord, Receipt, StreamId, TargetMark};
use serde::{Deserialize, Serialize};

/// Holds the targets, and each stream's latest receipt and ledger.
///
/// A transaction's rows and its receipts must become durable together or not at all.
/// Exactly-once delivery rests on that alone.
pub trait Destination {
    /// Where it is, such as its file's full path. `None` if it does not outlive the process.
    fn location(&self) -> Option<String>;

    /// Makes all that is read from it agree, until the result is dropped. `None` if no other run can
    /// commit while this one has it open.
    fn snapshot(&self) -> Result<Option<Box<dyn Snapshot + '_>>> {
        Ok(None)
    }

    /// Whether it differs in that way from a plain database.
    fn has(&self, _feature: Feature) -> bool {
        false
    }

    /// The table of that name, if there is one.
    fn target(&self, table: &TableName) -> Result<Option<Target>>;

    /// Each table's mark and whether it has rows, if it exists and is marked.
    fn marks(&self, tables: &[&TableName]) -> Result<Vec<Option<TargetMark>>> {
        let mark = |it: Target| Some(TargetMark { id: it.mark?, had_rows: it.has_rows });
        tables.iter().map(|table| Ok(self.target(table)?.and_then(mark))).collect()
    }

    /// Each stream's latest receipt. If a commit's outcome was unknown, this waits until that
    /// commit has either taken effect or can no longer do so.
    fn receipts(&self) -> Result<Vec<Receipt>>;

    /// Those of the streams into one table.
    fn receipts_into(&self, table: &TableName) -> Result<Vec<Receipt>>;

    /// Whether a commit of a table has taken effect, if that is known. It waits as `receipts` does.
    fn has_committed(&self, _id: &str, _table: &TableCommit) -> Result<Option<bool>> {
        Ok(None)
    }

    /// The items that a stream has consumed.
    fn ledger(&self, stream: &StreamId) -> Result<Ledger>;

    /// The record of the change feed of that name.
    fn feed_record(&self, name: &str) -> Result<Option<FeedRecord>>;

    /// Makes the `next` record durable if the stored one is still the `earlier`, and says whether.
    fn swap_feed_record(&self, earlier: Option<&FeedRecord>, next: &FeedRecord) -> Result<bool>;

    /// The registered external tables.
    fn external_tables(&self) -> Result<Vec<ExternalTable>>;

    /// Registers an external table, and says whether it had another definition before.
    fn register(&self, table: &ExternalTable) -> Result<bool>;

    /// Begins the transaction that the workbench's writes belong to. Dropping it undoes them.
    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>>;
}

/// One moment of a destination.
pub trait Snapshot {}

/// Changes that appear together.
pub trait Transaction {
    /// Keeps other runs from committing to these tables. Only the first call counts.
    fn lock(&mut self, _tables: &[TableName]) -> Result<()> {
        Ok(())
    }

    /// Locks a table, and says whether it is still as it was read. The workbench may touch its stored
    /// rows only afterwards.
    fn claim(&mut self, _table: &TableCommit) -> Result<bool> {
        Ok(true)
    }

    /// Gives a claimed table the name of another that was claimed, and is absent. Its rows will be
    /// looked up by the `key`. This and [`Self::remove`] need [`Feature::Rename`].
    fn rename(&mut self, _from: &TableName, _to: &TableName, _key: &[String]) -> Result<()> {
        Err(Error::internal("the destination cannot rename a table"))
    }

    /// Drops a claimed table.
    fn remove(&mut self, _table: &TableName) -> Result<()> {
        Err(Error::internal("the destination cannot remove a table"))
    }

    /// Keeps the rows that could not be read, once each, and counts the new ones.
    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64>;

    /// Puts a text in place of all that a stream's earlier rejects show of their rows.
    fn withhold_rejects(&mut self, stream: &StreamId, text: &str) -> Result<()>;

    /// A compare-and-swap: makes the changes durable, unless one of its tables or streams
    /// has changed since it was read. An `Err` means that nothing was committed.
    fn commit(self: Box<Self>, commit: &Commit) -> Result<CommitOutcome>;
}

/// A table as a load finds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The columns that can be written.
    pub columns: Vec<Column>,
    /// The last [`TableCommit::mark`], unless someone has replaced the table since.
    pub mark: Option<String>,
    /// Changes with every commit, where other runs can commit meanwhile.
    pub version: Option<String>,
    /// Whether it has any row.
    pub has_rows: bool,
}

/// What is committed together with a transaction's rows, and what they were decided from.
#[derive(Debug, Default)]
pub struct Commit {
    /// Tells it from every other commit to its table.
    pub id: String,
    /// The tables that the rows go into.
    pub tables: Vec<TableCommit>,
    /// The streams that move on.
    pub streams: Vec<StreamCommit>,
}

/// A table as it was read.
#[derive(Debug, Clone)]
pub struct TableCommit {
    /// Its name.
    pub name: TableName,
    /// How it was described, if it existed.
    pub as_read: Option<Target>,
    /// The ids in the latest receipts of all the streams into it.
    pub receipt_ids: BTreeSet<String>,
    /// To be stored with the table, so that it goes when the table does.
    pub mark: Option<String>,
}

/// One stream's next state.
#[derive(Debug)]
pub struct StreamCommit {
    /// The first of its `earlier_ids` names the receipt that it was decided from.
    pub receipt: Receipt,
    /// What becomes of its ledger.
    pub ledger: LedgerChange,
}

/// The items that a stream has consumed.
#[derive(Debug, Default)]
pub struct Ledger {
    /// Each as it was when it was last read.
    pub items: Vec<Item>,
    /// The ids of those that an earlier load has found missing.
    pub gone: HashSet<String>,
}

/// What a commit does to a ledger, in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LedgerChange {
    /// Whether its entries are all removed.
    pub clears: bool,
    /// These are made all at once, so two items may swap their ids.
    pub renames: Vec<Rename>,
    /// The ids that the source no longer lists.
    pub gone: Vec<String>,
    /// The ids that it lists again.
    pub returned: Vec<String>,
    /// The items that were read.
    pub consumed: Vec<Item>,
}

impl Commit {
    /// Whether anyone has committed one of its streams since it was read. The `receipts` must
    /// include theirs.
    pub fn has_stream_moved(&self, receipts: &[Receipt]) -> bool {
        self.streams.iter().any(|StreamCommit { receipt, .. }| {
            let latest = receipts.iter().find(|stored| stored.stream() == receipt.stream());
            latest.map(|stored| &stored.event.id) != receipt.earlier_ids.first()
        })
    }
}

impl TableCommit {
    pub(crate) fn new(name: &TableName, as_read: Option<Target>, receipts: &[Receipt]) -> Self {
        Self { name: name.clone(), as_read, receipt_ids: receipt_ids(name, receipts), mark: None }
    }

    /// Whether anyone has changed the table, or committed a stream into it, since it was read.
    pub fn has_changed(&self, target: Option<&Target>, receipts: &[Receipt]) -> bool {
        self.as_read.as_ref() != target || self.receipt_ids != receipt_ids(&self.name, receipts)
    }
}

impl LedgerChange {
    /// Whether any item was read, was renamed, has gone or has returned.
    pub(crate) fn has_news(&self) -> bool {
        *self != Self { clears: self.clears, ..Self::default() }
    }
}

fn receipt_ids(table: &TableName, receipts: &[Receipt]) -> BTreeSet<String> {
    let into_table = receipts.iter().filter(|receipt| receipt.stream().target == *table);
    into_table.map(|receipt| receipt.event.id.clone()).collect()
}
