//! What every kind of task has to work with.

use std::cell::Cell;
use std::sync::Arc;

use loadline_db::OpenOptions;
use loadline_engine::Connectors;
use loadline_model::destination::Destination;
use loadline_model::{Cancellation, Error, Result};

use crate::frames::{Inbox, Outbox};
use crate::messages::{Setup, Task};

/// What the process that runs a task provides.
pub struct Surroundings<'a> {
    /// Its plugins.
    pub connectors: &'a dyn Connectors,
    /// Opens the destination that the user has named so.
    pub destination: &'a dyn Fn(&str) -> Result<Box<dyn Destination>>,
    /// How many times the task has failed before.
    pub failures: u32,
    /// Stops it.
    pub cancellation: Cancellation,
}

pub(super) struct Context<'a> {
    pub(super) surroundings: &'a Surroundings<'a>,
    pub(super) setup: Setup,
    pub(super) task: Task,
    pub(super) inbox: Arc<Inbox>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) rows_read: Cell<u64>,
}

impl Context<'_> {
    /// Another version of a connector may read the same split differently.
    pub(super) fn check_versions(&self) -> Result<()> {
        for (name, planned) in &self.setup.connectors {
            let Ok(connector) = self.surroundings.connectors.connector(name) else { continue };
            let own = connector.describe().version;
            if own != *planned {
                return Err(Error::configuration(format!(
                    "the driver has version {planned} of the `{name}` connector, and an executor has {own}"
                ))
                .hint("install the same version everywhere"));
            }
        }
        Ok(())
    }

    pub(super) fn cancellation(&self) -> &Cancellation {
        &self.surroundings.cancellation
    }

    pub(super) fn destination(&self) -> Result<Box<dyn Destination>> {
        (self.surroundings.destination)(&self.setup.destination)
    }

    /// A load's usual memory is a guess, so a task that has failed gets more on each try.
    pub(super) fn database_options(&self) -> OpenOptions {
        let failures = self.surroundings.failures;
        let more = (failures > 0).then(|| format!("{}GiB", 1 << (failures - 1).min(3)));
        OpenOptions {
            memory_limit: self.setup.memory_limit.clone().or(more),
            forbids_downloads: self.setup.is_strict,
            cancellation: self.cancellation().clone(),
            ..OpenOptions::default()
        }
    }
}
