//! A SQLite file as a destination: `loadline load orders.csv orders --into sqlite:shop.sqlite`.
//!
//! It holds integers, bytes and text. Loadline sends every other type as text, and restores it.

mod transaction;
mod values;

use std::path::{self, PathBuf};
use std::time::Duration;

use loadline_sdk::destination::{Destination, Kind, Transaction};
use loadline_sdk::{Cancellation, Connector, Descriptor, Error, Result, TableName, capability};
use rusqlite::{Connection, ErrorCode};

use crate::transaction::Open;

loadline_sdk::export_connector!(Sqlite);

struct Sqlite;

impl Connector for Sqlite {
    fn describe(&self) -> Descriptor {
        Descriptor::new("sqlite", env!("CARGO_PKG_VERSION"), "Tables in a SQLite file")
            .capability(capability::DESTINATION)
    }

    fn destination(&self, location: &str) -> Result<Box<dyn Destination>> {
        Ok(Box::new(File(path::absolute(location).map_err(Error::configuration)?)))
    }
}

struct File(PathBuf);

impl Destination for File {
    fn identity(&self) -> Result<String> {
        Ok(self.0.display().to_string())
    }

    fn holds(&self) -> Result<Vec<Kind>> {
        Ok(vec![Kind::Int64, Kind::Binary, Kind::Nul])
    }

    fn begin(&self, tables: &[TableName], cancel: Cancellation) -> Result<Box<dyn Transaction>> {
        let begin = || {
            let is_absent = tables.is_empty() && !self.0.exists();
            let connection =
                Connection::open(if is_absent { ":memory:".as_ref() } else { &*self.0 })?;
            connection.busy_timeout(Duration::from_millis(200))?;
            // With a write-ahead log, readers keep their moment while the one writer works.
            connection.execute_batch(match tables {
                [] => "BEGIN; SELECT count(*) FROM sqlite_schema",
                _ => "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE",
            })?;
            Ok::<_, rusqlite::Error>(connection)
        };
        loop {
            match begin() {
                Err(busy) if busy.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    cancel.check()?
                }
                connection => return Ok(Box::new(Open(connection.map_err(Error::configuration)?))),
            }
        }
    }
}

#[test]
fn conforms() {
    let folder = tempfile::tempdir().unwrap();
    let mut checks = loadline_sdk::conformance::Checks::default();
    checks.destination = Some(folder.path().join("a.sqlite").display().to_string());
    checks.assert_passed_by(Sqlite);
}
