//! The `postgres` connector.
//!
//! A `scan` describes its `relation`, learns from `increment` how far down it must read, and takes a
//! `snapshot`. It compares what it finds with the stream's `notes`, for `row_security` and
//! `continuity`, and cuts the table into splits. Each `reader` runs a binary `COPY` in that snapshot,
//! which `decode` turns straight into Arrow. The `sink` and the `destination` do the reverse, through
//! `encode`. `changes` reads the server's log.

mod append;
mod catalog;
mod changes;
mod columns;
mod connection;
mod continuity;
mod copy_in;
mod cursor;
mod decode;
mod destination;
mod encode;
mod error;
mod increment;
mod late;
mod listing;
mod literal;
mod notes;
mod numeric;
mod options;
mod origin;
mod parts;
mod query;
mod reader;
mod relation;
mod row_security;
mod scan;
mod server;
mod session;
mod sink;
mod snapshot;
mod source_types;
mod splits;
mod survey;
mod transactions;
mod types;
mod version;

use loadline_sdk::changes::ChangeFeed;
use loadline_sdk::database::What;
use loadline_sdk::destination::Destination;
use loadline_sdk::{
    Cancellation, Connector, Descriptor, FoundTable, Params, Result, Sink, Source, capability,
};

use crate::connection::Connection;
use crate::server::Server;

loadline_sdk::export_connector!(Postgres);

struct Postgres;

impl Connector for Postgres {
    fn describe(&self) -> Descriptor {
        let descriptor = Descriptor::new(
            "postgres",
            env!("CARGO_PKG_VERSION"),
            "PostgreSQL tables, views and queries",
        )
        .capability(capability::SOURCE)
        .capability(capability::SINK)
        .capability(capability::DESTINATION)
        .capability(capability::FILTER)
        .capability(capability::TABLES)
        .capability(capability::CHANGES);
        let is_listed = |name: &str| options::PARAMETERS.iter().any(|(known, _)| *known == name);
        let others = server::option_names().filter(|name| !is_listed(name));
        options::PARAMETERS
            .iter()
            .copied()
            .chain(others.map(|name| (name, "libpq's option of this name")))
            .fold(descriptor, |all, (name, summary)| all.parameter(name, summary))
            .shaping_values(&["columns"])
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(scan::PostgresSource::new(
            Server::read(params)?,
            options::Reading::read(params)?,
        )))
    }

    fn change_feed(&self, params: &Params, name: &str) -> Result<Box<dyn ChangeFeed>> {
        Ok(Box::new(changes::Feed::new(params, name)?))
    }

    fn sink(&self, params: &Params) -> Result<Box<dyn Sink>> {
        Ok(Box::new(sink::PostgresSink::new(params)?))
    }

    fn destination(&self, location: &str) -> Result<Box<dyn Destination>> {
        Ok(Box::new(destination::PostgresDestination::new(location)?))
    }

    fn check(&self, params: &Params) -> Result<()> {
        if What::is_given(params) {
            return self.source(params)?.check();
        }
        Connection::open(&Server::read(params)?, "", &Cancellation::default())?.run("SELECT 1")
    }

    fn find_tables(&self, params: &Params, pattern: &str) -> Result<Vec<FoundTable>> {
        let connection = Connection::open(&Server::read(params)?, "", &Cancellation::default())?;
        listing::matching_tables(&connection, pattern)
    }
}
