//! The `mysql` connector, for MySQL and MariaDB.
//!
//! A `scan` describes its `relation`, whose columns have their `types`. From the server's `activity`,
//! `late` learns how far down an incremental load must read. The scan then takes a `snapshot`, checks
//! the table's `continuity`, and cuts it into splits. Each `reader` streams one, which `decode` turns
//! into Arrow. Every `connection` speaks the `protocol`.

mod activity;
mod connection;
mod continuity;
mod declared;
mod decode;
mod late;
mod listing;
mod options;
mod protocol;
mod reader;
mod relation;
mod scan;
mod server;
mod snapshot;
mod types;

use loadline_sdk::database::What;
use loadline_sdk::{
    Cancellation, Connector, Descriptor, FoundTable, Params, Result, Source, capability,
};

use crate::connection::Connection;
use crate::options::Reading;
use crate::scan::MysqlSource;
use crate::server::Server;

loadline_sdk::export_connector!(Mysql);

struct Mysql;

impl Connector for Mysql {
    fn describe(&self) -> Descriptor {
        let summary = "MySQL and MariaDB tables, views and queries";
        Descriptor::new("mysql", env!("CARGO_PKG_VERSION"), summary)
            .capability(capability::SOURCE)
            .capability(capability::FILTER)
            .capability(capability::ONE_PROCESS)
            .capability(capability::TABLES)
            .parameters(server::PARAMETERS)
            .parameters(options::PARAMETERS)
            .shaping_values(&["columns"])
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(MysqlSource::new(Server::read(params)?, Reading::read(params)?)))
    }

    fn check(&self, params: &Params) -> Result<()> {
        if What::is_given(params) {
            return self.source(params)?.check();
        }
        Connection::open(&Server::read(params)?, &Cancellation::default()).map(drop)
    }

    fn find_tables(&self, params: &Params, pattern: &str) -> Result<Vec<FoundTable>> {
        let mut connection = Connection::open(&Server::read(params)?, &Cancellation::default())?;
        listing::matching_tables(&mut connection, pattern)
    }
}
