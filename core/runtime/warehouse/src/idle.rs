//! The table of each stream's last idle run, in a destination that is its own state store.

use loadline_db::sql::unnested;
use loadline_model::{Error, Filter, Json, Result};
use loadline_state::Event;
use serde_json::json;

use crate::books::{Books, STREAM_COLUMNS, STREAM_NAMES, equals};
use crate::history;

pub(crate) const TABLE: &str = "idle_runs";

/// The events are all of one pipeline.
pub(crate) fn write(books: Books<'_>, events: &[Event]) -> Result<()> {
    let Some(first) = events.first() else { return Ok(()) };
    let row = |event: &Event| {
        let [pipeline, source, target] = event.stream.key();
        let event = serde_json::to_string(event).map_err(Error::internal)?;
        Ok(json!({"pipeline": pipeline, "source": source, "target": target, "event": event}))
    };
    let rows = events.iter().map(row).collect::<Result<Json>>()?.to_string();
    let (session, new) = (books.session, unnested(&["pipeline", "source", "target", "event"]));
    books.edit(TABLE, equals("pipeline", &first.stream.pipeline), |table| {
        session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, event TEXT NOT NULL"))?;
        let is_listed = format!("({STREAM_NAMES}) IN (SELECT {STREAM_NAMES} FROM {new})");
        session.run_with(&format!("DELETE FROM {table} WHERE {is_listed}"), &[&rows])?;
        session.run_with(&format!("INSERT INTO {table} BY NAME FROM {new}"), &[&rows]).map(drop)
    })
}

pub(crate) fn read(books: Books<'_>) -> Result<Vec<Event>> {
    history::parse(books.read(TABLE, &Filter::EVERYTHING, |table| {
        books.session.rows(&format!("SELECT event FROM {table}"), &[])
    })?)
}
