//! A DuckDB database as the engine's [`Destination`].
//!
//! It shares its session with the workbench, whose statements therefore write the targets in place.
//! What is left for it is to describe them, to keep the bookkeeping, and to commit.

use std::rc::Rc;

use loadline_dataset::ExternalTable;
use loadline_db::Session;
use loadline_engine::{Destination, Ledger, Target, Transaction};
use loadline_model::destination::Feature;
use loadline_model::{Cancellation, Result, TableName};
use loadline_state::{FeedRecord, Receipt, StreamId, TargetMark};

use crate::books::Books;
use crate::commit::OpenTransaction;
use crate::{feeds, ledger, receipts, registry, targets};

/// The targets and receipts in one database.
pub struct Warehouse {
    session: Rc<Session>,
}

impl Warehouse {
    /// Nothing is written until a transaction commits.
    pub fn new(session: Rc<Session>) -> Self {
        Self { session }
    }
}

impl Destination for Warehouse {
    fn location(&self) -> Option<String> {
        self.session.database().path().map(|path| path.display().to_string())
    }

    fn has(&self, feature: Feature) -> bool {
        feature == Feature::Rename
    }

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        targets::describe(&self.session, table)
    }

    fn marks(&self, tables: &[&TableName]) -> Result<Vec<Option<TargetMark>>> {
        targets::marks(&self.session, tables)
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        receipts::read_all(Books::of(&self.session))
    }

    fn receipts_into(&self, table: &TableName) -> Result<Vec<Receipt>> {
        receipts::read_into_table(Books::of(&self.session), table)
    }

    fn ledger(&self, stream: &StreamId) -> Result<Ledger> {
        ledger::read(Books::of(&self.session), stream)
    }

    fn feed_record(&self, name: &str) -> Result<Option<FeedRecord>> {
        feeds::read(Books::of(&self.session), name)
    }

    fn swap_feed_record(&self, earlier: Option<&FeedRecord>, next: &FeedRecord) -> Result<bool> {
        let transaction = loadline_db::Transaction::begin(&self.session, &Cancellation::default())?;
        let was_current = feeds::swap(Books::of(&self.session), earlier, next)?;
        transaction.commit().map(|()| was_current)
    }

    fn external_tables(&self) -> Result<Vec<ExternalTable>> {
        registry::read(Books::of(&self.session))
    }

    fn register(&self, table: &ExternalTable) -> Result<bool> {
        let transaction = loadline_db::Transaction::begin(&self.session, &Cancellation::default())?;
        let has_changed = registry::write(Books::of(&self.session), table)?;
        transaction.commit()?;
        Ok(has_changed)
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(OpenTransaction::begin(&self.session, cancellation)?))
    }
}
