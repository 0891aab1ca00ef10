//! The connection that a feed keeps from round to round, since a poll should cost no login.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Result};

use crate::connection::Connection;
use crate::server::Server;

/// A server keeps some memory after each read of a slot, until the session ends.
const LONGEST_LIFE: Duration = Duration::from_secs(60);

pub(super) struct Connections {
    pub(super) server: Server,
    /// With the time at which it was opened.
    idle: Mutex<Option<(Connection, Instant)>>,
}

impl Connections {
    pub(super) fn new(server: Server) -> Self {
        Self { server, idle: Mutex::default() }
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
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().take().filter(|(_, opened_at)| opened_at.elapsed() < LONGEST_LIFE);
        let (mut connection, opened_at) = match kept {
            Some(kept) => kept,
            None => (self.open(cancellation)?, Instant::now()),
        };
        connection.cancellation = cancellation.clone();
        let done = work(&connection)?;
        *idle() = Some((connection, opened_at));
        Ok(done)
    }
}
