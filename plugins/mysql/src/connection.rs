//! One session on the server, which blocks while it waits but can be cancelled.

use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Error, ErrorKind, Result, tracing};
use mysql_common::packets::Column;

use crate::protocol::Session;
use crate::server::Server;

const LONGEST_GOODBYE: Duration = Duration::from_secs(2);

/// No setting of the server's or the account's may change a value, leave out a row or stop a long read.
/// The `sql_mode` stays the server's in all else, since the user's query was written for that.
const SETTINGS: &str = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_big_selects = 1, \
    sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, net_write_timeout = 86400, \
    wait_timeout = 86400, group_concat_max_len = 16777216";
const ORIGIN: &str = "CONCAT(@@hostname, ':', @@port)";
const UNWANTED_MODES: [&str; 5] = [
    "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",
    "TRADITIONAL",
    "PAD_CHAR_TO_FULL_LENGTH",
    "EMPTY_STRING_IS_NULL",
];

pub(crate) struct Connection {
    session: Session,
    pub(crate) server: Server,
    pub(crate) cancellation: Cancellation,
    pub(crate) is_mariadb: bool,
    /// Tells its server from others behind one address.
    origin: String,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    /// The server may still be working on a statement, and would not notice a closed socket.
    Busy,
    /// The session may be gone, and its id another's by now.
    Broken,
}

/// A row as texts. NULL becomes an empty string.
pub(crate) type Texts<const N: usize> = [String; N];

impl Connection {
    pub(crate) fn open(server: &Server, cancellation: &Cancellation) -> Result<Self> {
        let session = Session::open(server, cancellation).map_err(|error| match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.context(format!("cannot connect to {server}")),
        })?;
        let (server, cancellation) = (server.clone(), cancellation.clone());
        let mut connection = Self {
            session,
            server,
            cancellation,
            is_mariadb: false,
            origin: String::new(),
            state: State::Idle,
        };
        connection.set_up().map(|()| connection)
    }

    fn set_up(&mut self) -> Result<()> {
        let [version, modes, origin] =
            self.row(&format!("SELECT VERSION(), @@sql_mode, {ORIGIN}"))?;
        self.origin = origin;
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

    /// Has `work` use the session, and notes if that was cancelled.
    pub(crate) fn with<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        self.session.cancel_by(self.cancellation.clone());
        let result = work(&mut self.session);
        if result.as_ref().is_err_and(|error| error.kind == ErrorKind::Cancelled) {
            self.state = State::Busy;
        }
        result
    }

    /// Closes it in the middle of a statement, which is ended too unless the session `may_be_lost`.
    pub(crate) fn abandon(mut self, may_be_lost: bool) {
        self.state = if may_be_lost { State::Broken } else { State::Busy };
    }

    pub(crate) fn run(&mut self, sql: &str) -> Result<()> {
        self.rows::<0>(sql).map(drop)
    }

    pub(crate) fn rows<const N: usize>(&mut self, sql: &str) -> Result<Vec<Texts<N>>> {
        tracing::debug!("{sql}");
        let first = |row: Vec<String>| {
            let mut texts = row.into_iter();
            std::array::from_fn(|_| texts.next().unwrap_or_default())
        };
        Ok(self.with(|session| session.query(sql))?.into_iter().map(first).collect())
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
        self.with(|session| {
            let statement = session.prepare(sql)?;
            session.close(&statement).map(|()| statement.columns)
        })
    }

    fn kill(&self) -> Result<()> {
        let mut other = Session::open(&self.server, &for_a_moment())?;
        if other.query(&format!("SELECT {ORIGIN}"))?.concat() == [self.origin.as_str()] {
            other.query(&format!("KILL {}", self.session.id))?;
        }
        other.quit()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.session.cancel_by(for_a_moment());
        let _ = match self.state {
            State::Idle => self.session.quit(),
            State::Busy => self.kill(),
            State::Broken => Ok(()),
        };
    }
}

fn for_a_moment() -> Cancellation {
    let start = Instant::now();
    Cancellation::when(move || start.elapsed() > LONGEST_GOODBYE)
}
