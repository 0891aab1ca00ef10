//! The connection that a feed keeps from round to round, since a poll should cost no login.

use loadline_sdk::{Cancellation, Result};

use crate::connection::Connection;
use crate::reader::Pool;
use crate::server::Server;

pub(super) struct Connections {
    pub(super) server: Server,
    idle: Pool,
}

impl Connections {
    pub(super) fn new(server: Server) -> Self {
        Self { server, idle: Pool::default() }
    }

    pub(super) fn open(&self, cancellation: &Cancellation) -> Result<Connection> {
        Connection::open(&self.server, "", cancellation)
    }

    /// The work must end its transactions. If it fails, the connection is closed, which does so too.
    pub(super) fn with<T>(
        &self,
        cancellation: &Cancellation,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.idle.take().map_or_else(|| self.open(cancellation), Ok)?;
        connection.cancellation = cancellation.clone();
        let done = work(&connection)?;
        self.idle.put(connection);
        Ok(done)
    }
}
