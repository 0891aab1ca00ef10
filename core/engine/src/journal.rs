//! Keeps the state store in step with the destination's receipts, which are the truth.

use chrono::{DateTime, Utc};
use loadline_model::Result;
use loadline_state::{
    Counts, Event, EventKind, Failpoint, Receipt, StateStore, StreamId, StreamState,
};

use crate::{Destination, Transaction};

/// A destination and a state store that agree.
pub struct Journal<'a> {
    destination: &'a dyn Destination,
    store: &'a dyn StateStore,
    receipts: Vec<Receipt>,
}

impl<'a> Journal<'a> {
    /// Applies the receipts that the store lacks, and takes back what it has that they do not.
    pub fn recover(destination: &'a dyn Destination, store: &'a dyn StateStore) -> Result<Self> {
        let (receipts, stored) = (destination.receipts()?, store.streams()?);
        for receipt in &receipts {
            match stored.iter().find(|stored| stored.stream() == receipt.stream()) {
                Some(stored) if stored.event.id == receipt.event.id => continue,
                Some(stored) if stored.sequence >= receipt.sequence => tracing::warn!(
                    "the state of {} was ahead of the database, as after a restore, and has been \
                     set back",
                    receipt.stream()
                ),
                _ => tracing::info!("catching up on {}", receipt.stream()),
            }
            Failpoint::DuringRecovery.reach();
            store.apply(receipt)?;
        }
        for stream in stored.iter().map(Receipt::stream) {
            if !receipts.iter().any(|receipt| receipt.stream() == stream) {
                tracing::warn!(
                    "the state of {stream} has been dropped, since this database has no receipt of \
                     it"
                );
                store.forget(stream)?;
            }
        }
        Ok(Self { destination, store, receipts })
    }

    /// Each stream's latest receipt.
    pub fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    pub(crate) fn destination(&self) -> &'a dyn Destination {
        self.destination
    }

    pub(crate) fn latest(&self, stream: &StreamId) -> Option<&Receipt> {
        self.receipts.iter().find(|receipt| receipt.stream() == stream)
    }

    /// The other streams that have loaded into the table with this mark.
    pub(crate) fn streams_sharing(
        &self,
        stream: &StreamId,
        mark: &str,
    ) -> impl Iterator<Item = (&StreamId, &StreamState)> {
        let all = self.receipts.iter().filter_map(|it| Some((it.stream(), it.state.as_ref()?)));
        all.filter(move |(other, state)| *other != stream && state.target.id == mark)
    }

    /// Whether another stream has loaded into the table with this mark.
    pub(crate) fn is_shared(&self, stream: &StreamId, mark: &str) -> bool {
        self.streams_sharing(stream, mark).next().is_some()
    }

    pub(crate) fn next_sequence(&self, stream: &StreamId) -> u64 {
        self.latest(stream).map_or(1, |receipt| receipt.sequence + 1)
    }

    /// Once the destination has committed the work is done, so a store that fails only warns.
    pub(crate) fn commit(
        &mut self,
        transaction: Box<dyn Transaction + '_>,
        receipts: Vec<Receipt>,
    ) -> Result<()> {
        Failpoint::BeforeCommit.reach();
        transaction.commit(&receipts)?;
        Failpoint::AfterCommit.reach();
        for receipt in receipts {
            if let Err(error) = self.store.apply(&receipt) {
                tracing::warn!(
                    "the rows are committed, and the next command will update the state: {error}"
                );
            }
            self.receipts.retain(|old| old.stream() != receipt.stream());
            self.receipts.push(receipt);
        }
        Ok(())
    }

    /// Adds a failure to the history, if the store can still be written.
    pub(crate) fn record(&self, event: &Event) {
        if let Err(error) = self.store.record(event) {
            tracing::warn!("the failure could not be added to the history: {error}");
        }
    }
}

/// An event that ends now.
pub(crate) fn new_event(stream: StreamId, kind: EventKind, started_at: DateTime<Utc>) -> Event {
    Event {
        id: random_id(),
        stream,
        kind,
        started_at,
        duration_ms: (Utc::now() - started_at).num_milliseconds().try_into().unwrap_or(0),
        counts: Counts::default(),
        previous_watermark: None,
        new_watermark: None,
        error: None,
    }
}

pub(crate) fn random_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}
