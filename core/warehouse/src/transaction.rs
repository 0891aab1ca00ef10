//! One transaction, which is rolled back unless it commits.

use loadline_db::Interrupter;
use loadline_engine::{Input, LedgerUpdate, Relabelling, Staged, Transaction, Write};
use loadline_model::{Cancellation, Filter, Item, RejectedRow, Result};
use loadline_state::{Receipt, StreamId};

use crate::ingest::Volume;
use crate::stage::{SCRATCH_TABLES, Stage};
use crate::{Warehouse, ledger, receipts, rejects, relabel, row_hashes};

pub(crate) struct OpenTransaction<'a> {
    warehouse: &'a Warehouse,
    cancellation: Cancellation,
    interrupter: Option<Interrupter>,
}

impl<'a> OpenTransaction<'a> {
    pub(crate) fn begin(warehouse: &'a Warehouse, cancellation: &Cancellation) -> Result<Self> {
        warehouse.session.run("BEGIN")?;
        let interrupter = Some(warehouse.session.interrupt_on(cancellation.clone()));
        Ok(Self { warehouse, cancellation: cancellation.clone(), interrupter })
    }
}

impl Transaction for OpenTransaction<'_> {
    fn stage<'a>(
        &'a self,
        write: &'a Write<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn Staged + 'a>> {
        let Warehouse { session, tuning, inlet } = self.warehouse;
        let is_fed = matches!(input, Input::Feed(_));
        if let Input::Feed(feed) = &input {
            tuning.apply(session, feed, write)?;
        }
        let stage = Stage::fill(self.warehouse, write, input, filter);
        let stage = stage.map_err(|error| tuning.relax_after(error))?;
        tuning.fit(session, if is_fed { inlet.volume() } else { Volume::default() })?;
        Ok(Box::new(stage))
    }

    fn clear_ledger(&mut self, stream: &StreamId) -> Result<()> {
        ledger::clear(&self.warehouse.session, stream)?;
        row_hashes::forget(&self.warehouse.session, stream, None)
    }

    fn update_ledger(&mut self, stream: &StreamId, update: &LedgerUpdate) -> Result<()> {
        ledger::update(&self.warehouse.session, stream, update)?;
        row_hashes::update(&self.warehouse.session, stream, update)
    }

    fn forget_rows(&mut self, stream: &StreamId, ids: &[&str]) -> Result<()> {
        row_hashes::forget(&self.warehouse.session, stream, Some(ids))
    }

    fn relabel(&mut self, relabelling: &Relabelling<'_>) -> Result<()> {
        relabel::apply(&self.warehouse.session, relabelling)
    }

    fn consume(&mut self, stream: &StreamId, items: &[Item]) -> Result<()> {
        ledger::write(&self.warehouse.session, stream, items)
    }

    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
        rejects::write(&self.warehouse.session, stream, rows)
    }

    fn commit(mut self: Box<Self>, receipts: &[Receipt]) -> Result<()> {
        let Warehouse { session, tuning, .. } = self.warehouse;
        SCRATCH_TABLES.iter().try_for_each(|table| {
            session.run(&format!("DROP TABLE IF EXISTS {table}")).map(drop)
        })?;
        receipts::write(session, receipts)?;
        // An interrupt during the commit would leave its outcome unknown.
        self.interrupter = None;
        self.cancellation.check()?;
        session.run("COMMIT").map(drop).map_err(|error| tuning.relax_after(error))
    }
}

impl Drop for OpenTransaction<'_> {
    fn drop(&mut self) {
        let Warehouse { session, tuning, .. } = self.warehouse;
        self.interrupter = None;
        // After a commit there is nothing to roll back, and this fails.
        let _ = session.run("ROLLBACK");
        let _ = tuning.restore(session);
    }
}
