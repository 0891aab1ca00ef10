//! The destination, the workbench and the state store, open together.

use std::path::Path;
use std::rc::Rc;

use loadline_bridge::Link;
use loadline_db::{Database, OpenOptions, create_parent};
use loadline_engine::{Backend, Destination, Journal};
use loadline_model::{Cancellation, Error, Result};
use loadline_state::{StateStore, duckdb_store, sqlite_store};
use loadline_warehouse::{LinkedWarehouse, Warehouse};
use loadline_workbench::DuckDbWorkbench;

use crate::config::{Config, StateLocation};
use crate::place::Place;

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
    pub(crate) destination: Box<dyn Destination>,
    pub(crate) workbench: DuckDbWorkbench,
    /// The workbench's own. It is also the destination, unless there is a link.
    pub(crate) database: Database,
    pub(crate) link: Option<Rc<Link>>,
}

/// A workbench and a destination, for one thread.
pub(crate) struct Connection {
    destination: Box<dyn Destination>,
    workbench: DuckDbWorkbench,
    link: Option<Rc<Link>>,
}

impl Connection {
    /// With one session, the workbench writes the targets in place.
    pub(crate) fn in_database(database: &Database) -> Result<Self> {
        let session = Rc::new(database.session()?);
        let workbench = DuckDbWorkbench::new(session.clone())?;
        Ok(Self { destination: Box::new(Warehouse::new(session)), workbench, link: None })
    }

    /// Also gives the destination as a state store.
    pub(crate) fn linked(
        scratch: &Database,
        plugin: Box<dyn loadline_model::destination::Destination>,
        cancellation: &Cancellation,
    ) -> Result<(Self, Box<dyn StateStore>)> {
        let session = Rc::new(scratch.session()?);
        let link = Rc::new(Link::new(session.clone(), plugin, cancellation.clone())?);
        let warehouse = LinkedWarehouse::new(session.clone(), link.clone())?;
        // A destination that cannot be reached fails here, where a caller can wait for it.
        warehouse.snapshot()?;
        let workbench = DuckDbWorkbench::linked(session, link.clone())?;
        let destination = Box::new(warehouse.clone());
        Ok((Self { destination, workbench, link: Some(link) }, Box::new(warehouse)))
    }

    pub(crate) fn backend(&self) -> Backend<'_> {
        Backend { workbench: &self.workbench, destination: self.destination.as_ref() }
    }
}

impl Workspace {
    pub(crate) fn open(
        place: Place,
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
        let stored_in = |database| Self::in_database(database, config, access, &options);
        let plugin = match place {
            Place::File(path) if access == Access::Create || path.exists() => {
                return stored_in(Database::open(&path, &options)?);
            }
            Place::File(_) | Place::Memory => return stored_in(Database::in_memory(&options)?),
            Place::Plugin(plugin) => plugin,
        };

        let database = Database::scratch(&options)?;
        let (Connection { destination, workbench, link }, own_store) =
            Connection::linked(&database, plugin, cancellation)?;
        let store = match &config.state {
            StateLocation::DuckDb(path) if access != Access::Look => {
                duckdb_store(&Database::open(path, &options)?)?
            }
            StateLocation::Sqlite(path) if access != Access::Look => open_sqlite(path, config)?,
            _ => own_store,
        };
        Ok(Self { store, destination, workbench, database, link })
    }

    /// The database is opened first. Its lock also keeps other processes from the store.
    fn in_database(
        database: Database,
        config: &Config,
        access: Access,
        options: &OpenOptions,
    ) -> Result<Self> {
        let store = match &config.state {
            _ if access == Access::Look => duckdb_store(&Database::in_memory(options)?),
            // A store that outlived its database's rows would be wrong, so neither is kept.
            _ if !database.is_file() => duckdb_store(&database),
            StateLocation::DuckDb(path) if !database.is_at(path) => {
                duckdb_store(&Database::open(path, options)?)
            }
            StateLocation::Destination | StateLocation::DuckDb(_) => duckdb_store(&database),
            StateLocation::Sqlite(path) if database.is_at(path) => {
                Err(Error::configuration("the SQLite state cannot share the database's file")
                    .hint("give --state another path"))
            }
            StateLocation::Sqlite(path) => open_sqlite(path, config),
        }?;
        let Connection { destination, workbench, link } = Connection::in_database(&database)?;
        Ok(Self { store, destination, workbench, database, link })
    }

    pub(crate) fn backend(&self) -> Backend<'_> {
        Backend { workbench: &self.workbench, destination: self.destination.as_ref() }
    }

    pub(crate) fn journal(&self) -> Result<Journal<'_>> {
        Journal::recover(self.destination.as_ref(), self.store.as_ref())
    }
}

fn open_sqlite(path: &Path, config: &Config) -> Result<Box<dyn StateStore>> {
    create_parent(path).and_then(|_| sqlite_store(path, config.lock_timeout))
}
