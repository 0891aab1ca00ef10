//! One connection, driven on whichever thread calls it.
//!
//! Each has a runtime of its own with no threads, so rows are read and decoded by the host's
//! thread that wants them, and nothing queues up.

use std::cell::Cell;
use std::pin::pin;
use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, tracing};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::translate;
use crate::server::Server;

/// A session of this name only reads, so no load needs to wait for it.
pub(crate) const READER: &str = "loadline";
const CANCELLATION_POLL: Duration = Duration::from_millis(100);
/// The host gives an interrupted run only a few seconds to end.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) runtime: Runtime,
    /// The host, database and table, for errors. It is empty if the caller adds those.
    pub(crate) label: String,
    pub(crate) cancellation: Cancellation,
    server: Server,
    /// For the second connection that cancels a query.
    tls: MakeRustlsConnect,
    /// Whether the server may still be working on a request.
    is_busy: Cell<bool>,
}

impl Connection {
    pub(crate) fn open(
        server: &Server,
        subject: &str,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        Self::open_as(
            server.application.as_deref().unwrap_or(READER),
            server,
            subject,
            cancellation,
        )
    }

    pub(crate) fn open_to_write(
        application: &str,
        server: &Server,
        subject: &str,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        // Under a reader's name, its open transaction would be hidden from loads.
        let name = server.application.as_deref().filter(|name| ![READER, "pg_dump"].contains(name));
        Self::open_as(name.unwrap_or(application), server, subject, cancellation)
    }

    fn open_as(
        application: &str,
        server: &Server,
        subject: &str,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let label =
            format!("postgres at {server}{}{subject}", if subject.is_empty() { "" } else { ", " });
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let (client, tls) = connect(&runtime, application, server, cancellation)
            .map_err(|error| error.context(&label))?;
        let connection = Self {
            client,
            runtime,
            label,
            cancellation: cancellation.clone(),
            server: server.clone(),
            tls,
            is_busy: Cell::new(false),
        };
        if let Some(condition) = server.condition
            && connection.rows(&format!("SELECT 1 WHERE {condition}"))?.is_empty()
        {
            return Err(connection.blame(
                Error::configuration("the server is not of the kind in `target_session_attrs`")
                    .hint("name another host, or change that option"),
            ));
        }
        Ok(connection)
    }

    /// Whether the user's `options` give that setting, as `-c name=value` or `--name=value`.
    pub(crate) fn was_opened_with(&self, setting: &str) -> bool {
        let options = self.server.options().to_lowercase();
        options.replace('-', "_").contains(&format!("{}=", setting.to_lowercase()))
    }

    /// The error, saying where it happened.
    pub(crate) fn blame(&self, error: Error) -> Error {
        let is_bare = error.kind == ErrorKind::Cancelled || self.label.is_empty();
        if is_bare { error } else { error.context(&self.label) }
    }

    pub(crate) fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        self.is_busy.set(true);
        wait(&self.runtime, &self.cancellation, Duration::MAX, request)?.map_err(|error| {
            self.is_busy.set(error.as_db_error().is_none());
            self.blame(translate(&error))
        })
    }

    pub(crate) fn run(&self, sql: &str) -> Result<()> {
        self.rows(sql).map(drop)
    }

    /// Runs statements. If the server refuses with one of these codes, that is the inner error.
    pub(crate) fn run_unless(&self, sql: &str, codes: &[&SqlState]) -> Result<Result<(), DbError>> {
        tracing::debug!("{sql}");
        self.wait_unless(self.client.batch_execute(sql), codes)
    }

    /// Waits for a request that the server may refuse with one of these codes.
    pub(crate) fn wait_unless<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
        codes: &[&SqlState],
    ) -> Result<Result<T, DbError>> {
        self.wait(async {
            request.await.map(Ok).or_else(|error| match error.as_db_error() {
                Some(refusal) if codes.contains(&refusal.code()) => Ok(Err(refusal.clone())),
                _ => Err(error),
            })
        })
    }

    /// Runs one statement, and counts the rows that it has changed.
    pub(crate) fn execute(&self, sql: &str) -> Result<u64> {
        tracing::debug!("{sql}");
        let messages = self.wait(self.client.simple_query(sql))?;
        self.is_busy.set(false);
        match messages.last() {
            Some(SimpleQueryMessage::CommandComplete(rows)) => Ok(*rows),
            _ => Err(Error::internal("a statement gave no count")),
        }
    }

    /// Whether some work succeeds. If it does not, the transaction goes on without it.
    pub(crate) fn succeeds(&self, work: impl FnOnce() -> Result<()>) -> Result<bool> {
        self.run("SAVEPOINT attempt")?;
        match work() {
            Ok(()) => self.run("RELEASE attempt").map(|()| true),
            Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
            Err(_) => self.run("ROLLBACK TO attempt; RELEASE attempt").map(|()| false),
        }
    }

    /// Runs statements unprepared, which any pooler allows. Values come as text, and NULL as `None`.
    pub(crate) fn rows(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        tracing::debug!("{sql}");
        let rows =
            self.wait(self.client.simple_query(sql))?.into_iter().filter_map(
                |message| match message {
                    SimpleQueryMessage::Row(row) => Some(
                        (0..row.len()).map(|index| row.get(index).map(str::to_owned)).collect(),
                    ),
                    _ => None,
                },
            );
        self.is_busy.set(false);
        Ok(rows.collect())
    }

    /// The rows of a query with `N` columns, in which NULL is empty.
    pub(crate) fn table<const N: usize>(&self, sql: &str) -> Result<Vec<[String; N]>> {
        let filled = |mut row: Vec<Option<String>>| {
            std::array::from_fn(|index| {
                row.get_mut(index).and_then(Option::take).unwrap_or_default()
            })
        };
        Ok(self.rows(sql)?.into_iter().map(filled).collect())
    }

    /// The one row of such a query.
    pub(crate) fn row<const N: usize>(&self, sql: &str) -> Result<[String; N]> {
        self.table(sql)?.pop().ok_or_else(|| Error::internal("a query gave no row"))
    }

    /// Ends a transaction that only read. A pooler hands the session on, so nothing prepared may stay.
    pub(crate) fn end_reading(&self) -> Result<()> {
        self.client.clear_type_cache();
        self.run("DEALLOCATE ALL; ROLLBACK")
    }
}

/// A server notices a closed connection only when it next writes, which a slow query may never do.
impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_busy.get() && !self.client.is_closed() {
            let request = self.server.cancel(self.client.cancel_token(), self.tls.clone());
            let _ = wait(&self.runtime, &Cancellation::default(), CANCEL_TIMEOUT, request);
        }
    }
}

/// Connects in the ways that `sslmode` allows.
fn connect(
    runtime: &Runtime,
    application: &str,
    server: &Server,
    cancellation: &Cancellation,
) -> Result<(Client, MakeRustlsConnect)> {
    let mut config = server.config();
    config.application_name(application);
    let mut attempt = |way: SslMode, tls: MakeRustlsConnect| {
        let connecting = config.ssl_mode(way).connect(tls.clone());
        let connected = wait(runtime, cancellation, server.timeout, connecting)?;
        let (client, connection) = connected.map_err(|error| translate(&error))?;
        runtime.spawn(connection);
        Ok((client, tls))
    };
    // Trying the other way helps if the way was refused. A wrong password would only count twice.
    let is_way_refused = |error: &Error| {
        error.kind == ErrorKind::Configuration && !error.message.contains("password")
    };
    let (first, second) =
        if server.is_socket() { (SslMode::Disable, None) } else { server.tls.attempts() };
    match (attempt(first, server.tls.connector(first)?), second) {
        (Err(error), Some(second)) if is_way_refused(&error) => {
            attempt(second, server.tls.connector(second)?)
                .map_err(|later| if is_way_refused(&later) { error } else { later })
        }
        (done, _) => done,
    }
}

fn wait<T>(
    runtime: &Runtime,
    cancellation: &Cancellation,
    limit: Duration,
    future: impl Future<Output = T>,
) -> Result<T> {
    let (started, mut future) = (Instant::now(), pin!(future));
    runtime.block_on(async {
        while started.elapsed() < limit {
            if let Ok(done) = timeout(CANCELLATION_POLL, &mut future).await {
                return Ok(done);
            }
            cancellation.check()?;
        }
        Err(Error::transient(format!("no answer within {} s", limit.as_secs()))
            .hint("check the host and the port, or raise `connect_timeout`"))
    })
}
