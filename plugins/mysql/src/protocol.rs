//! The few commands of the client protocol that reading needs.
//!
//! The drivers allocate for every row and every text, which costs as much as the server spends on
//! the query. Here a row is decoded where it lies in the socket's buffer.

mod login;
mod packets;
mod rows;
mod socket;
mod tls;

use loadline_sdk::{Cancellation, Error, Result};
use mysql_common::constants::Command;
use mysql_common::io::ParseBuf;
use mysql_common::packets::Column;

use self::packets::{Packets, malformed};
pub(crate) use self::rows::{Row, Value};
use crate::server::Server;

const OK: u8 = 0x00;
const END: u8 = 0xFE;
const NULL_TEXT: u8 = 0xFB;

pub(crate) struct Session {
    packets: Packets,
    /// The server's number for it.
    pub(crate) id: u32,
    /// Whether the last result has ended with warnings.
    pub(crate) has_warnings: bool,
}

pub(crate) struct Statement {
    id: [u8; 4],
    pub(crate) columns: Vec<Column>,
}

impl Session {
    pub(crate) fn open(server: &Server, cancellation: &Cancellation) -> Result<Self> {
        login::connect(server, cancellation).map(|(packets, id)| Self {
            packets,
            id,
            has_warnings: false,
        })
    }

    /// Sets the cancellation that interrupts later reads and writes.
    pub(crate) fn cancel_by(&mut self, cancellation: Cancellation) {
        self.packets.socket().cancellation = cancellation;
    }

    /// Runs a statement, and gives its rows as texts. NULL becomes an empty string.
    pub(crate) fn query(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        self.send(Command::COM_QUERY, sql.as_bytes())?;
        let (width, mut rows) = (self.result_columns()?.len(), Vec::new());
        while width > 0
            && let Some(packet) = self.next_packet()?
        {
            let mut bytes = ParseBuf(packet);
            let text = |_| match bytes.0.first() {
                Some(&NULL_TEXT) => bytes.checked_eat_u8().map(|_| String::new()),
                _ => Some(String::from_utf8_lossy(bytes.checked_eat_lenenc_str()?).into_owned()),
            };
            rows.push((0..width).map(text).collect::<Option<_>>().ok_or_else(malformed)?);
        }
        Ok(rows)
    }

    pub(crate) fn prepare(&mut self, sql: &str) -> Result<Statement> {
        self.send(Command::COM_STMT_PREPARE, sql.as_bytes())?;
        let &[OK, a, b, c, d, width_low, width_high, marks_low, marks_high, ..] =
            self.packets.read()?
        else {
            return Err(malformed());
        };
        let parameters = self.columns(u16::from_le_bytes([marks_low, marks_high]).into())?;
        let columns = self.columns(u16::from_le_bytes([width_low, width_high]).into())?;
        if !parameters.is_empty() {
            return Err(Error::configuration("the query has a `?`, which nothing fills in"));
        }
        Ok(Statement { id: [a, b, c, d], columns })
    }

    /// Begins a statement, and gives the columns of the rows that [`Self::next_row`] then has.
    pub(crate) fn execute(&mut self, statement: &Statement) -> Result<Vec<Column>> {
        const NO_CURSOR_AND_ONCE: [u8; 5] = [0, 1, 0, 0, 0];
        self.send(Command::COM_STMT_EXECUTE, &[&statement.id[..], &NO_CURSOR_AND_ONCE].concat())?;
        let columns = self.result_columns()?;
        if columns.len() == statement.columns.len() { Ok(columns) } else { Err(malformed()) }
    }

    #[inline]
    pub(crate) fn next_row(&mut self, width: usize) -> Result<Option<Row<'_>>> {
        self.next_packet()?.map(|packet| Row::new(packet, width).ok_or_else(malformed)).transpose()
    }

    pub(crate) fn close(&mut self, statement: &Statement) -> Result<()> {
        self.send(Command::COM_STMT_CLOSE, &statement.id)
    }

    /// Without this, the server counts the session as aborted.
    pub(crate) fn quit(&mut self) -> Result<()> {
        self.send(Command::COM_QUIT, &[])
    }

    fn send(&mut self, command: Command, argument: &[u8]) -> Result<()> {
        self.packets.begin_command();
        self.packets.write(&[&[command as u8], argument].concat())
    }

    /// There are none if the statement gives no rows.
    fn result_columns(&mut self) -> Result<Vec<Column>> {
        let count = ParseBuf(self.packets.read()?).checked_eat_lenenc_int();
        self.columns(count.ok_or_else(malformed)?)
    }

    fn columns(&mut self, count: u64) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        while count > 0
            && let Some(packet) = self.next_packet()?
        {
            columns.push(ParseBuf(packet).parse(()).map_err(|_| malformed())?);
        }
        if columns.len() as u64 == count { Ok(columns) } else { Err(malformed()) }
    }

    /// `None` at an EOF packet. A text row can begin with the same byte, but has at least 9.
    #[inline]
    fn next_packet(&mut self) -> Result<Option<&[u8]>> {
        let packet = self.packets.read()?;
        match packet {
            [END, warnings @ ..] if packet.len() < 9 => {
                self.has_warnings = !warnings.starts_with(&[0, 0]);
                Ok(None)
            }
            _ => Ok(Some(packet)),
        }
    }
}
