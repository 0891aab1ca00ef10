//! The destination's receipts, which are the truth. It commits new ones, settles a commit whose
//! outcome is in doubt, and keeps the state store in step.

use std::cell::RefCell;

use chrono::{DateTime, Utc};
use loadline_model::destination::CommitOutcome;
use loadline_model::{Cancellation, Error, Result, TableName};
use loadline_plan::Load;
use loadline_state::{Counts, Event, EventKind, Failpoint, Receipt, StateStore, StreamId};

use crate::ports::destination::{Commit, Destination, Snapshot, Transaction};
use crate::retry::with_retries;

/// A destination and a state store that agree.
pub struct Journal<'a> {
    destination: &'a dyn Destination,
    /// A worker's journal has none, and keeps its entries for the journal that has.
    store: Option<&'a dyn StateStore>,
    receipts: Vec<Receipt>,
    /// What the store has yet to be told.
    entries: RefCell<Vec<Entry>>,
}

/// Something for the state store.
pub(crate) enum Entry {
    Commit(Box<Receipt>),
    Failure(Event),
    Idle(Event),
}

/// What has certainly become of a commit.
pub(crate) enum Settled {
    /// It is durable, and these are now the latest receipts of its streams.
    Done(Vec<Receipt>),
    /// Another run got there first. The journal now has that run's receipts.
    Conflict,
}

impl<'a> Journal<'a> {
    /// Applies the receipts that the store lacks, and takes back what it has that they do not.
    pub fn recover(destination: &'a dyn Destination, store: &'a dyn StateStore) -> Result<Self> {
        // A store follows its destination, so it is read first and cannot seem to be ahead.
        let stored = store.streams()?;
        let receipts = destination.receipts()?;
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
        Ok(Self { store: Some(store), ..Self::detached(destination, receipts) })
    }

    /// A journal for another thread, which has a connection of its own.
    pub(crate) fn detached(destination: &'a dyn Destination, receipts: Vec<Receipt>) -> Self {
        Self { destination, store: None, receipts, entries: RefCell::default() }
    }

    pub(crate) fn take_entries(&mut self) -> Vec<Entry> {
        self.entries.take()
    }

    /// Takes over what a detached journal has done.
    pub(crate) fn adopt(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            if let Entry::Commit(receipt) = &entry {
                self.receipts.retain(|old| old.stream() != receipt.stream());
                self.receipts.push(receipt.as_ref().clone());
            }
            self.enter(entry);
        }
    }

    /// Catches up with other runs. Until the result is dropped, the destination agrees with it.
    pub(crate) fn refresh(&mut self) -> Result<Option<Box<dyn Snapshot + 'a>>> {
        let snapshot = self.destination.snapshot()?;
        if snapshot.is_some() {
            self.receipts = self.destination.receipts()?;
        }
        Ok(snapshot)
    }

    /// As [`Self::refresh`], for the streams into one table. Loads of other tables may be running.
    pub(crate) fn refresh_into(
        &mut self,
        table: &TableName,
    ) -> Result<Option<Box<dyn Snapshot + 'a>>> {
        let snapshot = self.destination.snapshot()?;
        if snapshot.is_some() {
            self.receipts.retain(|receipt| receipt.stream().target != *table);
            self.receipts.extend(self.destination.receipts_into(table)?);
        }
        Ok(snapshot)
    }

    pub(crate) fn destination(&self) -> &'a dyn Destination {
        self.destination
    }

    /// Each stream's latest receipt.
    pub(crate) fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    pub(crate) fn latest(&self, stream: &StreamId) -> Option<&Receipt> {
        self.receipts.iter().find(|receipt| receipt.stream() == stream)
    }

    /// The retries are for finding out what became of the commit, which itself is tried once.
    pub(crate) fn commit(
        &mut self,
        transaction: Box<dyn Transaction + '_>,
        commit: Commit,
        max_retries: u64,
        cancellation: &Cancellation,
    ) -> Result<Settled> {
        Failpoint::BeforeCommit.reach();
        let outcome = transaction.commit(&commit)?;
        let Commit { id, tables, streams } = commit;
        let receipts: Vec<_> = streams.into_iter().map(|stream| stream.receipt).collect();
        let failure = match outcome {
            CommitOutcome::Done => {
                Failpoint::AfterCommit.reach();
                self.receipts.retain(|old| receipts.iter().all(|new| new.stream() != old.stream()));
                self.receipts.extend_from_slice(&receipts);
                return Ok(Settled::Done(receipts));
            }
            CommitOutcome::Conflict => None,
            CommitOutcome::Unknown(error) => Some(error),
        };
        let find_out = || {
            self.receipts = self.destination.receipts()?;
            match (receipts.first(), tables.first()) {
                (Some(receipt), _) => Ok(receipt.is_among(self.latest(receipt.stream()))),
                (None, Some(table)) => self.destination.has_committed(&id, table),
                (None, None) => Ok(None),
            }
        };
        match with_retries(max_retries, cancellation, find_out) {
            Ok((was_committed, _)) => self.settle(&receipts, was_committed, failure),
            Err(error) => Err(unsettled(failure.unwrap_or(error))),
        }
    }

    /// The `failure` is `None` after a conflict.
    fn settle(
        &self,
        sent: &[Receipt],
        was_committed: Option<bool>,
        failure: Option<Error>,
    ) -> Result<Settled> {
        match (was_committed, failure) {
            (Some(true), _) => {
                let latest = sent.iter().filter_map(|receipt| self.latest(receipt.stream()));
                Ok(Settled::Done(latest.cloned().collect()))
            }
            (_, None) => Ok(Settled::Conflict),
            (Some(false), Some(error)) => Err(error),
            (None, Some(error)) => Err(unsettled(error)),
        }
    }

    pub(crate) fn copy_to_store(&self, receipt: &Receipt) {
        self.enter(Entry::Commit(Box::new(receipt.clone())));
    }

    /// Any commit is durable already, so a store that fails only warns.
    pub(crate) fn enter(&self, entry: Entry) {
        let (outcome, consequence) = match (self.store, entry) {
            (Some(store), Entry::Commit(receipt)) => (
                store.apply(&receipt),
                "the rows are committed, and the next command will update the state",
            ),
            (Some(store), Entry::Failure(event)) => {
                (store.record(&event), "the failure could not be added to the history")
            }
            (_, entry) => return self.entries.borrow_mut().push(entry),
        };
        if let Err(error) = outcome {
            tracing::warn!("{consequence}: {error}");
        }
    }

    /// Records the idle runs together, since a set may have hundreds.
    pub(crate) fn record_idle_runs(&mut self, mut is_due: impl FnMut(&StreamId) -> bool) {
        let idle = |entry| if let Entry::Idle(event) = entry { Some(event) } else { None };
        let events: Vec<_> = self
            .take_entries()
            .into_iter()
            .filter_map(idle)
            .filter(|it| is_due(&it.stream))
            .collect();
        if let Some(store) = self.store.filter(|_| !events.is_empty())
            && let Err(error) = store.record_idle(&events)
        {
            tracing::warn!("`status` will not show this run: {error}");
        }
    }
}

/// The error is never a transient one, since trying again could add the same rows twice.
fn unsettled(error: Error) -> Error {
    let mut unsettled = Error::configuration(error.message);
    unsettled.hint = error.hint;
    unsettled.context("it is not known whether the commit took effect")
}

/// The stream that a load of a pipeline belongs to.
pub(crate) fn stream_of(pipeline: &str, load: &Load) -> StreamId {
    StreamId {
        pipeline: pipeline.to_owned(),
        source: load.id.clone().unwrap_or_else(|| load.source.name.clone()),
        target: load.target.clone(),
    }
}

/// An event that ends now.
pub(crate) fn new_event(
    id: &str,
    stream: &StreamId,
    kind: EventKind,
    started_at: DateTime<Utc>,
) -> Event {
    Event {
        id: id.to_owned(),
        stream: stream.clone(),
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
