//! One connection, driven on whichever thread calls it.
//!
//! Each has a runtime of its own with no threads, so rows are read and decoded by the host's
//! thread that wants them, and nothing queues up.

use std::pin::pin;
use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, tracing};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::error::translate;
use crate::server::Server;

/// A session of this name only reads, so no load needs to wait for it.
pub(crate) const READER: &str = "loadline";
const WRITER: &str = "loadline export";
const CANCELLATION_POLL: Duration = Duration::from_millis(100);

pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) runtime: Runtime,
    /// The host, database and table, for errors.
    label: String,
    cancellation: Cancellation,
    /// What the user gave as `options`, in lower case.
    options: String,
}

impl Connection {
    pub(crate) fn open(
        server: &Server,
        subject: &str,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        Self::open_as(READER, server, subject, cancellation)
    }

    pub(crate) fn open_to_write(
        server: &Server,
        subject: &str,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        Self::open_as(WRITER, server, subject, cancellation)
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
        let attempt = |mode: SslMode| {
            let (mut config, tls) = (server.config(application), server.tls.connector()?);
            let connected =
                wait(&runtime, cancellation, server.timeout, config.ssl_mode(mode).connect(tls))?;
            let (client, connection) = connected.map_err(|error| translate(&error))?;
            runtime.spawn(connection);
            Ok(client)
        };
        // Trying the other way helps if the way was refused. A wrong password would only count twice.
        let is_way_refused = |error: &Error| {
            error.kind == ErrorKind::Configuration && !error.message.contains("password")
        };
        let client = match server.tls.attempts() {
            [first, second] if !server.is_socket() => {
                attempt(*first).or_else(|error| match is_way_refused(&error) {
                    true => attempt(*second)
                        .map_err(|later| if is_way_refused(&later) { error } else { later }),
                    false => Err(error),
                })
            }
            [only] if !server.is_socket() => attempt(*only),
            _ => attempt(SslMode::Disable),
        };
        Ok(Self {
            client: client.map_err(|error| error.context(&label))?,
            runtime,
            label,
            cancellation: cancellation.clone(),
            options: server.config(application).get_options().unwrap_or_default().to_lowercase(),
        })
    }

    /// Whether the user's `options` give that setting, as `-c name=value` or `--name=value`.
    pub(crate) fn was_opened_with(&self, setting: &str) -> bool {
        self.options.replace('-', "_").contains(&format!("{}=", setting.to_lowercase()))
    }

    /// The error, saying where it happened.
    pub(crate) fn blame(&self, error: Error) -> Error {
        if error.kind == ErrorKind::Cancelled { error } else { error.context(&self.label) }
    }

    pub(crate) fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        wait(&self.runtime, &self.cancellation, Duration::MAX, request)?
            .map_err(|error| self.blame(translate(&error)))
    }

    pub(crate) fn run(&self, sql: &str) -> Result<()> {
        self.rows(sql).map(drop)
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
