//! Sends rows to a table by binary `COPY`.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::SinkExt;
use loadline_sdk::Result;
use tokio_postgres::CopyInSink;

use crate::connection::Connection;
use crate::decode::{HEADER, TRAILER};

/// Dropping it unfinished fails its transaction.
pub(crate) struct CopyIn(Pin<Box<CopyInSink<Bytes>>>);

impl CopyIn {
    /// `table` may be followed by a list of columns.
    pub(crate) fn start(connection: &Connection, table: &str) -> Result<Self> {
        let sql = format!("COPY {table} FROM STDIN (FORMAT binary)");
        loadline_sdk::tracing::debug!("{sql}");
        let mut copy = Self(Box::pin(connection.wait(connection.client.copy_in(&sql))?));
        copy.send(connection, HEADER).map(|()| copy)
    }

    /// Takes rows that `encode` has made.
    pub(crate) fn send(&mut self, connection: &Connection, rows: impl Into<Bytes>) -> Result<()> {
        connection.wait(self.0.send(rows.into()))
    }

    /// Counts the rows.
    pub(crate) fn finish(&mut self, connection: &Connection) -> Result<u64> {
        self.send(connection, TRAILER)?;
        connection.wait(self.0.as_mut().finish())
    }
}
