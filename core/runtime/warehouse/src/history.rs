//! The table of each stream's recent events, in a destination that is its own state store.
//!
//! An event that has a receipt is added by the same commit.

use loadline_db::Row;
use loadline_db::sql::condition;
use loadline_model::{Error, Filter, Result};
use loadline_state::{BY_STREAM_AND_KIND, Event, KEPT_EVENTS, Selector};

use crate::books::{Books, IS_STREAM, STREAM_COLUMNS, STREAM_NAMES, equals, of_stream};

pub(crate) const TABLE: &str = "history";

pub(crate) fn add(books: Books<'_>, event: &Event, prunes: bool) -> Result<()> {
    let session = books.session;
    let [pipeline, source, target] = &event.stream.key();
    let json = serde_json::to_string(event).map_err(Error::internal)?;
    let rows = if prunes { of_stream(&event.stream) } else { Filter::Any(Vec::new()) };
    books.edit(TABLE, rows, |table| {
        let columns = format!("ended_at TIMESTAMPTZ NOT NULL, {STREAM_COLUMNS}, event TEXT NOT NULL");
        session.create_own_table(TABLE, &columns)?;
        let newest_dropped = format!(
            "SELECT ended_at FROM {table} WHERE {IS_STREAM} ORDER BY ended_at DESC LIMIT 1 OFFSET \
             {KEPT_EVENTS}"
        );
        if prunes {
            let prune = format!("DELETE FROM {table} WHERE {IS_STREAM} AND ended_at <= ({newest_dropped})");
            session.run_with(&prune, &[pipeline, source, target, pipeline, source, target])?;
        }
        let insert = format!(
            "INSERT INTO {table} (ended_at, {STREAM_NAMES}, event) VALUES (?::TIMESTAMPTZ, ?, ?, ?, ?)"
        );
        let now = chrono::Utc::now().to_rfc3339();
        session.run_with(&insert, &[&now, pipeline, source, target, &json]).map(drop)
    })
}

/// The latest events of the selected streams, oldest first.
pub(crate) fn read(books: Books<'_>, selector: &Selector, limit: usize) -> Result<Vec<Event>> {
    let rows = Filter::all(selector.parts().iter().map(|(column, part)| equals(column, part)));
    let stored = books.read(TABLE, &rows, |table| {
        let (rows, limit) = (condition(&rows), limit.min(i32::MAX as usize));
        let sql =
            format!("SELECT event FROM {table} WHERE {rows} ORDER BY ended_at DESC LIMIT {limit}");
        books.session.rows(&sql, &[])
    })?;
    parse(stored.into_iter().rev())
}

/// Each stream's last event of each kind.
pub(crate) fn read_last(books: Books<'_>) -> Result<Vec<Event>> {
    let is_last = format!("row_number() OVER ({BY_STREAM_AND_KIND} ORDER BY ended_at DESC) = 1");
    parse(books.read(TABLE, &Filter::EVERYTHING, |table| {
        books.session.rows(&format!("SELECT event FROM {table} QUALIFY {is_last}"), &[])
    })?)
}

pub(crate) fn parse(rows: impl IntoIterator<Item = Row>) -> Result<Vec<Event>> {
    let events = rows.into_iter().flatten().flatten();
    events.map(|json| serde_json::from_str(&json).map_err(Error::internal)).collect()
}
