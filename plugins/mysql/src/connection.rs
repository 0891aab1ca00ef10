//! One session on the server, which blocks while it waits but can be cancelled.

use std::pin::pin;
use std::time::Duration;

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, tracing};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError, IoError, Value};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::server::Server;

const CANCELLATION_POLL: Duration = Duration::from_millis(50);
const LONGEST_GOODBYE: Duration = Duration::from_secs(2);

/// No setting of the server's or the account's may change a value, leave out a row or stop a long read.
/// The `sql_mode` stays the server's in all else, since the user's query was written for that.
const SETTINGS: &str = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_big_selects = 1, \
    sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, net_write_timeout = 86400, \
    wait_timeout = 86400";
const UNWANTED_MODES: [&str; 5] = [
    "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",
    "TRADITIONAL",
    "PAD_CHAR_TO_FULL_LENGTH",
    "EMPTY_STRING_IS_NULL",
];

pub(crate) struct Connection {
    /// `None` only while it is dropped.
    conn: Option<Conn>,
    runtime: Runtime,
    pub(crate) server: Server,
    pub(crate) cancellation: Cancellation,
    pub(crate) is_mariadb: bool,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    /// The server may still be working on a statement, and would not notice a closed socket.
    Cancelled,
    /// The session may be gone, and its id another's by now.
    Broken,
}

/// A row as texts. NULL is the empty one.
pub(crate) type Texts<const N: usize> = [String; N];

impl Connection {
    pub(crate) fn open(server: &Server, cancellation: &Cancellation) -> Result<Self> {
        // The other provider adds post-quantum key exchange, and minutes of C compilation.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let connected = wait(&runtime, cancellation, async {
            let late = |_| {
                Error::transient("the server did not answer in time").hint("see `connect_timeout`")
            };
            timeout(server.connect_timeout, connect(server)).await.map_err(late)?.map_err(translate)
        });
        let conn = connected.map_err(|error| match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.context(format!("cannot connect to {server}")),
        })?;
        let (server, cancellation) = (server.clone(), cancellation.clone());
        let mut connection = Self {
            conn: Some(conn),
            runtime,
            server,
            cancellation,
            is_mariadb: false,
            state: State::Idle,
        };
        connection.set_up().map(|()| connection)
    }

    fn set_up(&mut self) -> Result<()> {
        let [version, modes] = self.row("SELECT VERSION(), @@sql_mode")?;
        self.is_mariadb = version.contains("MariaDB");
        let modes: Vec<_> =
            modes.split(',').filter(|mode| !UNWANTED_MODES.contains(mode)).collect();
        let own = match self.is_mariadb {
            true => "max_statement_time = 0",
            // Otherwise its catalog gives a table's size and counter as they were up to a day ago.
            false => "max_execution_time = 0 /*!80003 , information_schema_stats_expiry = 0 */",
        };
        self.run(&format!("{SETTINGS}, sql_mode = '{}', {own}", modes.join(",")))?;
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    }

    /// Waits for what `work` does with the driver's connection.
    pub(crate) fn with<T>(&mut self, work: impl AsyncFnOnce(&mut Conn) -> Result<T>) -> Result<T> {
        let conn = self.conn.as_mut().ok_or_else(|| Error::internal("the connection is closed"))?;
        let result = wait(&self.runtime, &self.cancellation, work(conn));
        if result.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled) {
            self.state = State::Cancelled;
        }
        result
    }

    /// Closes it in the middle of a statement.
    pub(crate) fn abandon(mut self) {
        if let State::Idle = self.state {
            self.state = State::Broken;
        }
    }

    pub(crate) fn run(&mut self, sql: &str) -> Result<()> {
        self.rows::<0>(sql).map(drop)
    }

    pub(crate) fn rows<const N: usize>(&mut self, sql: &str) -> Result<Vec<Texts<N>>> {
        tracing::debug!("{sql}");
        let rows =
            self.with(async |conn| conn.query::<mysql_async::Row, _>(sql).await.map_err(translate));
        let text = |value: Option<&Value>| match value {
            Some(Value::Bytes(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            _ => String::new(),
        };
        Ok(rows?.iter().map(|row| std::array::from_fn(|index| text(row.as_ref(index)))).collect())
    }

    pub(crate) fn row<const N: usize>(&mut self, sql: &str) -> Result<Texts<N>> {
        self.rows(sql)?.pop().ok_or_else(|| Error::internal("the server gave no row"))
    }

    /// The rows, or `None` if the server refuses the statement, as it does for want of a right.
    pub(crate) fn rows_if_allowed<const N: usize>(
        &mut self,
        sql: &str,
    ) -> Result<Option<Vec<Texts<N>>>> {
        match self.rows(sql) {
            Err(error) if error.kind == ErrorKind::Configuration => Ok(None),
            rows => rows.map(Some),
        }
    }

    /// The columns that a query would give. It is not run.
    pub(crate) fn describe(&mut self, sql: &str) -> Result<Vec<Column>> {
        self.with(async |conn| {
            let statement = conn.prep(sql).await.map_err(translate)?;
            let columns = statement.columns().to_vec();
            // The driver would otherwise answer from its cache the next time.
            conn.close(statement).await.map_err(translate).map(|()| columns)
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(conn) = self.conn.take() else { return };
        let id = conn.id();
        // Dropped outside the runtime, it closes its socket without reading the rest of a result.
        let idle = Some(conn).filter(|_| matches!(self.state, State::Idle));
        let goodbye = async {
            match (idle, self.state) {
                (Some(conn), _) => conn.disconnect().await,
                (None, State::Idle | State::Broken) => Ok(()),
                (None, State::Cancelled) => {
                    let mut other = connect(&self.server).await?;
                    let _ = other.query_drop(format!("KILL {id}")).await;
                    other.disconnect().await
                }
            }
        };
        let _ = self.runtime.block_on(async { timeout(LONGEST_GOODBYE, goodbye).await });
    }
}

async fn connect(server: &Server) -> mysql_async::Result<Conn> {
    let (first, second) = server.attempts();
    match (Conn::new(first).await, second) {
        (Err(error), Some(second)) if is_of_tls(&error) => Conn::new(second).await,
        (connected, _) => connected,
    }
}

fn is_of_tls(error: &mysql_async::Error) -> bool {
    match error {
        mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer) => true,
        mysql_async::Error::Io(IoError::Tls(_)) => true,
        mysql_async::Error::Io(IoError::Io(error)) => {
            error.get_ref().is_some_and(|it| it.is::<rustls::Error>())
        }
        _ => false,
    }
}

fn wait<T>(
    runtime: &Runtime,
    cancellation: &Cancellation,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    runtime.block_on(async {
        let mut work = pin!(work);
        loop {
            cancellation.check()?;
            if let Ok(result) = timeout(CANCELLATION_POLL, &mut work).await {
                return result;
            }
        }
    })
}

pub(crate) fn translate(error: mysql_async::Error) -> Error {
    /// Too many connections, a shutdown, a lost or killed connection, a lock that was not had, or a
    /// table that changed under the snapshot.
    const TRANSIENT: [u16; 17] = [
        1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1226, 1317, 1412, 1615, 1927,
        3572, 4031,
    ];
    match error {
        _ if is_of_tls(&error) => Error::configuration(format!(
            "TLS failed: {}",
            error.to_string().replace("Input/output error: ", "")
        ))
        .hint("check `ssl_mode`, `ssl_ca` and `ssl_host`"),
        mysql_async::Error::Server(error) => {
            let kind = match error.code {
                code if TRANSIENT.contains(&code) => ErrorKind::Transient,
                _ if error.state.starts_with("22") => ErrorKind::Data,
                _ => ErrorKind::Configuration,
            };
            Error::new(kind, format!("{} (error {})", error.message, error.code))
        }
        mysql_async::Error::Io(IoError::Io(error)) => Error::transient(error),
        mysql_async::Error::Driver(error @ DriverError::ConnectionClosed) => {
            Error::transient(error)
        }
        other => Error::configuration(other),
    }
}
