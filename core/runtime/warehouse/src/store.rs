//! A destination in a plugin as its own state store, so that nothing is kept anywhere else.

use loadline_engine::Destination;
use loadline_model::Result;
use loadline_state::{Event, Receipt, Selector, StateStore, StreamId};

use crate::linked::LinkedWarehouse;
use crate::{history, idle};

/// The store's receipts are the destination's very own, so it never has anything to catch up on.
impl StateStore for LinkedWarehouse {
    fn streams(&self) -> Result<Vec<Receipt>> {
        self.receipts()
    }

    fn apply(&self, _receipt: &Receipt) -> Result<()> {
        Ok(())
    }

    fn forget(&self, _stream: &StreamId) -> Result<()> {
        Ok(())
    }

    fn record(&self, event: &Event) -> Result<()> {
        self.change(history::TABLE, || history::add(self.books(), event, true))
    }

    fn history(&self, selector: &Selector, limit: usize) -> Result<Vec<Event>> {
        history::read(self.books(), selector, limit)
    }

    fn record_idle(&self, events: &[Event]) -> Result<()> {
        self.change(idle::TABLE, || idle::write(self.books(), events))
    }

    fn last_events(&self) -> Result<Vec<Event>> {
        Ok([history::read_last(self.books())?, idle::read(self.books())?].concat())
    }
}
