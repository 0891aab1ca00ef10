//! The table of the items, such as files, that each stream has consumed.

use loadline_db::Session;
use loadline_model::{Error, Item, Result};
use loadline_state::StreamId;
use serde_json::json;

use crate::text::{IS_STREAM, STREAM_COLUMNS, unnested};

const TABLE: &str = "ledger";

pub(crate) fn read(session: &Session, stream: &StreamId) -> Result<Vec<Item>> {
    if !session.has_own_table(TABLE)? {
        return Ok(Vec::new());
    }
    let [pipeline, source, target] = &stream.key();
    let rows = session.rows(
        &format!(
            "SELECT item, version, position FROM {} WHERE {IS_STREAM}",
            session.own_table(TABLE)
        ),
        &[pipeline, source, target],
    )?;
    let item = |mut row: loadline_db::Row| {
        let mut item =
            Item::new(row[0].take().unwrap_or_default(), row[1].take().unwrap_or_default());
        item.position =
            row[2].take().map(|json| json.parse()).transpose().map_err(Error::internal)?;
        Ok(item)
    };
    rows.into_iter().map(item).collect()
}

pub(crate) fn write(
    session: &Session,
    stream: &StreamId,
    items: &[Item],
    forgets_others: bool,
) -> Result<()> {
    let ([pipeline, source, target], table) = (&stream.key(), session.own_table(TABLE));
    if forgets_others && session.has_own_table(TABLE)? {
        session.run_with(
            &format!("DELETE FROM {table} WHERE {IS_STREAM}"),
            &[pipeline, source, target],
        )?;
    }
    if items.is_empty() {
        return Ok(());
    }
    session.create_own_table(
        TABLE,
        &format!("{STREAM_COLUMNS}, item TEXT NOT NULL, version TEXT NOT NULL, position TEXT"),
    )?;
    let row = |item: &Item| {
        json!({
            "item": item.id,
            "version": item.version,
            "position": item.position.as_ref().map(ToString::to_string),
        })
    };
    let (rows, given) = (
        json!(items.iter().map(row).collect::<Vec<_>>()).to_string(),
        unnested(&["item", "version", "position"]),
    );
    let params = [pipeline.as_str(), source, target, &rows];
    session.run_with(
        &format!("DELETE FROM {table} WHERE {IS_STREAM} AND item IN (SELECT item FROM {given})"),
        &params,
    )?;
    session
        .run_with(&format!("INSERT INTO {table} SELECT ?, ?, ?, * FROM {given}"), &params)
        .map(drop)
}
