//! A destination in a plugin as the engine's [`Destination`].

use std::rc::Rc;

use loadline_bridge::{Link, StoredTable};
use loadline_dataset::ExternalTable;
use loadline_db::Session;
use loadline_engine::{
    Commit, CommitOutcome, Destination, Ledger, Snapshot, TableCommit, Target, Transaction,
};
use loadline_model::destination::Feature;
use loadline_model::{Cancellation, Error, RejectedRow, Result, TableName};
use loadline_state::{FeedRecord, Receipt, StreamId};

use crate::books::Books;
use crate::{feeds, history, ledger, receipts, registry, rejects};

/// The targets and receipts behind a link.
#[derive(Clone)]
pub struct LinkedWarehouse {
    session: Rc<Session>,
    pub(crate) link: Rc<Link>,
    location: String,
}

impl LinkedWarehouse {
    /// The session is the workbench's, in which the link keeps its copies.
    pub fn new(session: Rc<Session>, link: Rc<Link>) -> Result<Self> {
        Ok(Self { session, location: link.identity()?, link })
    }

    pub(crate) fn books(&self) -> Books<'_> {
        Books { session: &self.session, link: Some(&self.link) }
    }

    /// Makes a change to one of Loadline's own tables in a transaction of its own.
    pub(crate) fn change<T>(&self, table: &str, change: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            let mut transaction = self.begin_linked(&Cancellation::default())?;
            transaction.lock(&[TableName::reserved(table)])?;
            let result = change()?;
            match self.link.commit()? {
                CommitOutcome::Done => return Ok(result),
                CommitOutcome::Conflict => {}
                CommitOutcome::Unknown(error) => return Err(error),
            }
        }
    }

    fn begin_linked(&self, cancellation: &Cancellation) -> Result<LinkedTransaction<'_>> {
        let local = loadline_db::Transaction::begin(&self.session, cancellation)?;
        Ok(LinkedTransaction { warehouse: self, local, claimed: Vec::new() })
    }
}

struct Held<'a>(
    #[expect(dead_code, reason = "it acts when dropped")] loadline_bridge::Snapshot<'a>,
);

impl Snapshot for Held<'_> {}

impl Destination for LinkedWarehouse {
    fn location(&self) -> Option<String> {
        Some(self.location.clone())
    }

    fn snapshot(&self) -> Result<Option<Box<dyn Snapshot + '_>>> {
        Ok(Some(Box::new(Held(self.link.snapshot()?))))
    }

    fn has(&self, feature: Feature) -> bool {
        self.link.has(feature)
    }

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        StoredTable::find(&self.link, table)?.map(|stored| stored.target()).transpose()
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        receipts::read_all(self.books())
    }

    fn receipts_into(&self, table: &TableName) -> Result<Vec<Receipt>> {
        receipts::read_into_table(self.books(), table)
    }

    fn has_committed(&self, id: &str, table: &TableCommit) -> Result<Option<bool>> {
        let previous = table.as_read.as_ref().and_then(|target| target.version.as_deref());
        let stored = StoredTable::describe(&self.link, &table.name)?;
        Ok(stored.map_or(Some(false), |stored| stored.has_commit(id, previous)))
    }

    fn ledger(&self, stream: &StreamId) -> Result<Ledger> {
        let _snapshot = self.link.snapshot()?;
        ledger::read(self.books(), stream)
    }

    fn feed_record(&self, name: &str) -> Result<Option<FeedRecord>> {
        feeds::read(self.books(), name)
    }

    fn swap_feed_record(&self, earlier: Option<&FeedRecord>, next: &FeedRecord) -> Result<bool> {
        self.change(feeds::TABLE, || feeds::swap(self.books(), earlier, next))
    }

    fn external_tables(&self) -> Result<Vec<ExternalTable>> {
        registry::read(self.books())
    }

    fn register(&self, table: &ExternalTable) -> Result<bool> {
        self.change(registry::TABLE, || registry::write(self.books(), table))
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(self.begin_linked(cancellation)?))
    }
}

/// The destination's own transaction begins only with the lock.
struct LinkedTransaction<'a> {
    warehouse: &'a LinkedWarehouse,
    /// It is never committed, so the workbench's copies go with it.
    local: loadline_db::Transaction<'a>,
    /// The tables that were found to be as they were read.
    claimed: Vec<TableName>,
}

impl Transaction for LinkedTransaction<'_> {
    fn lock(&mut self, tables: &[TableName]) -> Result<()> {
        self.warehouse.link.lock(tables)
    }

    fn claim(&mut self, table: &TableCommit) -> Result<bool> {
        self.lock(std::slice::from_ref(&table.name))?;
        let target = self.warehouse.target(&table.name)?;
        let receipts = receipts::read_into_table(self.warehouse.books(), &table.name)?;
        let is_as_read = !table.has_changed(target.as_ref(), &receipts);
        if is_as_read {
            self.claimed.push(table.name.clone());
        }
        Ok(is_as_read)
    }

    fn rename(&mut self, from: &TableName, to: &TableName, key: &[String]) -> Result<()> {
        self.warehouse.link.rename(from, to, key)
    }

    fn remove(&mut self, table: &TableName) -> Result<()> {
        self.warehouse.link.remove(table)
    }

    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
        rejects::write(self.warehouse.books(), stream, rows)
    }

    fn withhold_rejects(&mut self, stream: &StreamId, text: &str) -> Result<()> {
        rejects::withhold(self.warehouse.books(), stream, text)
    }

    fn commit(mut self: Box<Self>, commit: &Commit) -> Result<CommitOutcome> {
        let (books, link) = (self.warehouse.books(), &self.warehouse.link);
        if commit.tables.is_empty() && commit.has_stream_moved(&receipts::read_all(books)?) {
            return Ok(CommitOutcome::Conflict);
        }
        for table in &commit.tables {
            // The table has the load's rows by now, so only the claim could compare it.
            if !self.claimed.contains(&table.name) {
                return Err(Error::internal("a table was not claimed"));
            }
            if let Some(stored) = StoredTable::describe(link, &table.name)? {
                stored.add_commit(&commit.id, table.mark.as_deref())?;
            }
        }
        for stream in &commit.streams {
            ledger::apply(books, stream.receipt.stream(), &stream.ledger)?;
            receipts::write(books, &stream.receipt)?;
            history::add(
                books,
                &stream.receipt.event,
                stream.receipt.sequence.is_multiple_of(100),
            )?;
        }
        self.local.pass_last_cancellation()?;
        link.commit()
    }
}

impl Drop for LinkedTransaction<'_> {
    fn drop(&mut self) {
        self.warehouse.link.roll_back();
    }
}
