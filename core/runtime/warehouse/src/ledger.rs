//! The tables of the items, such as files, that each stream has consumed, and of those that have
//! since gone.

use loadline_db::Session;
use loadline_db::sql::{renames_json, unnested};
use loadline_engine::{Ledger, LedgerChange};
use loadline_model::{Error, Item, Result};
use loadline_state::StreamId;
use serde_json::json;

use crate::streams::{IS_STREAM, STREAM_COLUMNS};

const TABLE: &str = "ledger";
const GONE: &str = "gone_items";

pub(crate) fn read(session: &Session, stream: &StreamId) -> Result<Ledger> {
    let mut ledger = Ledger { items: read_items(session, stream)?, ..Ledger::default() };
    if session.has_own_table(GONE)? {
        let [pipeline, source, target] = &stream.key();
        let sql = format!("SELECT item FROM {} WHERE {IS_STREAM}", session.own_table(GONE));
        let rows = session.rows(&sql, &[pipeline, source, target])?;
        ledger.gone = rows.into_iter().flatten().flatten().collect();
    }
    Ok(ledger)
}

fn read_items(session: &Session, stream: &StreamId) -> Result<Vec<Item>> {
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

pub(crate) fn apply(session: &Session, stream: &StreamId, change: &LedgerChange) -> Result<()> {
    if change.clears {
        clear(session, stream)?;
    }
    rename_and_mark_gone(session, stream, change)?;
    add_consumed(session, stream, &change.consumed)
}

fn clear(session: &Session, stream: &StreamId) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
    for table in [TABLE, GONE] {
        if session.has_own_table(table)? {
            let sql = format!("DELETE FROM {} WHERE {IS_STREAM}", session.own_table(table));
            session.run_with(&sql, &[pipeline, source, target])?;
        }
    }
    Ok(())
}

fn rename_and_mark_gone(session: &Session, stream: &StreamId, change: &LedgerChange) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
    let run = |sql: String, json: &str| session.run_with(&sql, &[json, pipeline, source, target]);
    if !change.renames.is_empty() {
        let table = session.own_table(TABLE);
        let renames = renames_json(&change.renames);
        let with = format!("WITH renames AS {}", unnested(&["old_id", "new_id"]));
        let is_overwritten =
            "item IN (SELECT new_id FROM renames EXCEPT SELECT old_id FROM renames)";
        run(
            format!("{with} DELETE FROM {table} WHERE {IS_STREAM} AND {is_overwritten}"),
            &renames,
        )?;
        // With no version, the item is looked at again.
        let rename = "SET item = new_id, version = '' FROM renames WHERE item = old_id";
        run(format!("{with} UPDATE {table} {rename} AND {IS_STREAM}"), &renames)?;
    }

    let table = session.own_table(GONE);
    let with = "WITH ids AS (SELECT unnest(from_json(CAST(? AS VARCHAR), '[\"VARCHAR\"]')) AS id)";
    if !change.returned.is_empty() {
        let sql = format!("{with} DELETE FROM {table} WHERE {IS_STREAM} AND item IN (FROM ids)");
        run(sql, &json!(change.returned).to_string())?;
    }
    if !change.gone.is_empty() {
        session.create_own_table(GONE, &format!("{STREAM_COLUMNS}, item TEXT NOT NULL"))?;
        let sql = format!("{with} INSERT INTO {table} SELECT ?, ?, ?, id FROM ids");
        run(sql, &json!(change.gone).to_string())?;
    }
    Ok(())
}

fn add_consumed(session: &Session, stream: &StreamId, items: &[Item]) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
    let table = session.own_table(TABLE);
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
    let rows = json!(items.iter().map(row).collect::<Vec<_>>()).to_string();
    let given = unnested(&["item", "version", "position"]);
    let params = [pipeline.as_str(), source, target, &rows];
    session.run_with(
        &format!("DELETE FROM {table} WHERE {IS_STREAM} AND item IN (SELECT item FROM {given})"),
        &params,
    )?;
    session
        .run_with(&format!("INSERT INTO {table} SELECT ?, ?, ?, * FROM {given}"), &params)
        .map(drop)
}
