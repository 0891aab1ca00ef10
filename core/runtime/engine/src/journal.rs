//! The destination's receipts, which are the truth. It commits new ones, settles a commit whose
//! outcome is in doubt, and keeps the state store in step.

use chrono::{DateTime, Utc};
use loadline_model::{Cancellation, Error, Result};
use loadline_plan::Load;
use loadline_state::{Counts, Event, EventKind, Failpoint, Receipt, StateStore, StreamId};

use crate::ports::destination::{Commit, CommitOutcome, Destination, Transaction};
use crate::retry::with_retries;

/// A destination and a state store that agree.
pub struct Journal<'a> {
    destination: &'a dyn Destination,
    store: &'a dyn StateStore,
    receipts: Vec<Receipt>,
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
        let receipts = destination.receipts()?;
        let stored = store.streams()?;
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
        let receipts: Vec<_> = commit.streams.into_iter().map(|stream| stream.receipt).collect();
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
        match with_retries(max_retries, cancellation, || self.destination.receipts()) {
            Ok((stored, _)) => self.receipts = stored,
            Err(error) => return Err(unsettled(failure.unwrap_or(error))),
        }
        self.settle(&receipts, failure)
    }

    /// Looks for a commit's id among the stored receipts. The `failure` is `None` after a conflict.
    fn settle(&self, sent: &[Receipt], failure: Option<Error>) -> Result<Settled> {
        let was_committed = match sent.first() {
            Some(receipt) => receipt.is_among(self.latest(receipt.stream())),
            None => None,
        };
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

    /// The commit is durable already, so a store that fails only warns.
    pub(crate) fn copy_to_store(&self, receipt: &Receipt) {
        if let Err(error) = self.store.apply(receipt) {
            tracing::warn!(
                "the rows are committed, and the next command will update the state: {error}"
            );
        }
    }

    /// Adds a failure to the history, if the store can still be written.
    pub(crate) fn record_failure(&self, event: &Event) {
        if let Err(error) = self.store.record(event) {
            tracing::warn!("the failure could not be added to the history: {error}");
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
