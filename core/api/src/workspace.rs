//! The destination, the workbench and the state store, open together.

use std::rc::Rc;

use loadline_db::{Database, OpenOptions, create_parent};
use loadline_engine::{Backend, Journal};
use loadline_model::{Cancellation, Error, Result};
use loadline_state::{StateStore, duckdb_store, sqlite_store};
use loadline_warehouse::Warehouse;
use loadline_workbench::DuckDbWorkbench;

use crate::config::{Config, DatabaseLocation, StateLocation};

/// What a call may do to the files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Change nothing.
    Look,
    /// Change them if the database exists, and else treat it as empty.
    Update,
    Create,
}

pub(crate) struct Workspace {
    pub(crate) store: Box<dyn StateStore>,
    pub(crate) warehouse: Warehouse,
    pub(crate) workbench: DuckDbWorkbench,
}

impl Workspace {
    /// The database is opened first. Its lock also keeps other processes from the store.
    pub(crate) fn open(
        config: &Config,
        access: Access,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let options = OpenOptions {
            lock_timeout: config.lock_timeout,
            read_only: access == Access::Look,
            memory_limit: config.memory_limit.clone(),
            cancellation: cancellation.clone(),
            forbids_downloads: config.strict,
        };
        let database = match &config.database {
            DatabaseLocation::File(path) if access == Access::Create || path.exists() => {
                Database::open(path, &options)?
            }
            _ => Database::in_memory(&options)?,
        };
        let store = match &config.state {
            _ if access == Access::Look => duckdb_store(&Database::in_memory(&options)?),
            // A store that outlived its database's rows would be wrong, so neither is kept.
            _ if !database.is_file() => duckdb_store(&database),
            StateLocation::DuckDb(path) if !database.is_at(path) => {
                duckdb_store(&Database::open(path, &options)?)
            }
            StateLocation::Destination | StateLocation::DuckDb(_) => duckdb_store(&database),
            StateLocation::Sqlite(path) if database.is_at(path) => {
                Err(Error::configuration("the SQLite state cannot share the database's file")
                    .hint("give --state another path"))
            }
            StateLocation::Sqlite(path) => {
                create_parent(path).and_then(|_| sqlite_store(path, config.lock_timeout))
            }
        }?;
        // With one session, the workbench writes the targets in place.
        let session = Rc::new(database.session()?);
        let workbench = DuckDbWorkbench::new(session.clone())?;
        Ok(Self { store, warehouse: Warehouse::new(session), workbench })
    }

    pub(crate) fn backend(&self) -> Backend<'_> {
        Backend { workbench: &self.workbench, destination: &self.warehouse }
    }

    pub(crate) fn journal(&self) -> Result<Journal<'_>> {
        Journal::recover(&self.warehouse, self.store.as_ref())
    }
}
