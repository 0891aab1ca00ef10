//! A DuckDB database as the engine's [`Destination`].
//!
//! This crate is internal, and may change in any release.
//!
//! It shares its session with the workbench, whose statements therefore write the targets in place.
//! What is left for it is to describe them, to keep the bookkeeping, and to commit.

mod commit;
mod ledger;
mod receipts;
mod registry;
mod rejects;
mod streams;
mod targets;

use std::rc::Rc;

use loadline_dataset::ExternalTable;
use loadline_db::Session;
use loadline_engine::{Destination, Ledger, Target, Transaction};
use loadline_model::{Cancellation, Result, TableName};
use loadline_state::{Receipt, StreamId};

use crate::commit::OpenTransaction;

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

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        targets::describe(&self.session, table)
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        receipts::read_all(&self.session)
    }

    fn ledger(&self, stream: &StreamId) -> Result<Ledger> {
        ledger::read(&self.session, stream)
    }

    fn external_tables(&self) -> Result<Vec<ExternalTable>> {
        registry::read(&self.session)
    }

    fn register(&self, table: &ExternalTable) -> Result<bool> {
        let transaction = loadline_db::Transaction::begin(&self.session, &Cancellation::default())?;
        let has_changed = registry::write(&self.session, table)?;
        transaction.commit()?;
        Ok(has_changed)
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(OpenTransaction::begin(&self.session, cancellation)?))
    }
}
