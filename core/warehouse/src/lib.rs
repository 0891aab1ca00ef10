//! DuckDB as the engine's [`Destination`].
//!
//! Rows enter through a parallel table function (`ingest`) into a `stage`. The target's columns
//! then `evolve` to hold them, and `append` or `merge` writes them. A load that builds its table
//! anew is staged in that table itself, so that its rows are written once.

mod append;
mod arrow;
mod catalog;
mod evolve;
mod ingest;
mod merge;
mod receipts;
mod stage;
mod text;
mod transaction;
mod tuning;
mod widen;

use loadline_db::{Database, Session};
use loadline_engine::{Destination, Target, Transaction};
use loadline_model::{Cancellation, Result, TableName};
use loadline_state::Receipt;

use crate::ingest::Inlet;
use crate::transaction::OpenTransaction;
use crate::tuning::Tuning;

/// The targets and receipts in one database.
pub struct Warehouse {
    session: Session,
    inlet: Inlet,
    tuning: Tuning,
}

impl Warehouse {
    /// The warehouse in a database. Nothing is written until a transaction commits.
    pub fn new(database: &Database) -> Result<Self> {
        let session = database.session()?;
        Ok(Self { inlet: Inlet::register(&session)?, tuning: Tuning::new(database), session })
    }
}

impl Destination for Warehouse {
    fn is_durable(&self) -> bool {
        self.session.database().is_file()
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        receipts::read(&self.session)
    }

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        catalog::target(&self.session, table)
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(OpenTransaction::begin(self, cancellation)?))
    }
}
