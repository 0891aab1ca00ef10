//! Loadline's own tables, wherever they are, and how they say which stream a row is about.

use loadline_bridge::{Link, Wanted, edit_own, read_own};
use loadline_db::Session;
use loadline_model::{Comparison, Filter, Result, Value};
use loadline_state::StreamId;

pub(crate) const STREAM_COLUMNS: &str =
    "pipeline TEXT NOT NULL, source TEXT NOT NULL, target TEXT NOT NULL";
pub(crate) const STREAM_NAMES: &str = "pipeline, source, target";
/// Its parameters are the parts of a stream's key.
pub(crate) const IS_STREAM: &str = "pipeline = ? AND source = ? AND target = ?";
const STREAM_KEY: [&str; 3] = ["pipeline", "source", "target"];

/// The tables are in the session's database, unless there is a link to copy their rows over.
#[derive(Clone, Copy)]
pub(crate) struct Books<'a> {
    pub(crate) session: &'a Session,
    pub(crate) link: Option<&'a Link>,
}

impl<'a> Books<'a> {
    /// Those in a session's own database.
    pub(crate) fn of(session: &'a Session) -> Self {
        Self { session, link: None }
    }

    /// Gives `read` the table's full name, if it exists. It has at least the rows that pass a filter.
    pub(crate) fn read<T: Default>(
        self,
        table: &str,
        rows: &Filter,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        read_own(self.link, table, rows, || match self.session.has_own_table(table)? {
            true => read(&self.session.own_table(table)),
            false => Ok(T::default()),
        })
    }

    /// Gives `edit` the full name of a table of streams, which may not exist yet.
    pub(crate) fn edit<T>(
        self,
        table: &str,
        rows: Filter,
        edit: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        edit_own(self.link, table, &STREAM_KEY, |need| {
            need(Wanted::Passing(rows))?;
            edit(&self.session.own_table(table))
        })
    }
}

pub(crate) fn equals(column: &str, text: &str) -> Filter {
    Filter::compare(column, Comparison::Equal, Value::Text(text.to_owned()))
}

/// Passes the rows about a stream.
pub(crate) fn of_stream(stream: &StreamId) -> Filter {
    Filter::all(STREAM_KEY.iter().zip(stream.key()).map(|(column, part)| equals(column, &part)))
}
