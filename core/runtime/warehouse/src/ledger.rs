//! The tables of the items, such as files, that each stream has consumed, and of those that have
//! since gone.

use loadline_db::Session;
use loadline_db::sql::{renames_json, unnested};
use loadline_engine::{Ledger, LedgerChange};
use loadline_model::{Error, Item, Rename, Result};
use loadline_state::StreamId;
use serde_json::json;

use crate::books::{Books, IS_STREAM, STREAM_COLUMNS, STREAM_NAMES, of_stream};

const TABLE: &str = "ledger";
const GONE: &str = "gone_items";

pub(crate) fn read(books: Books<'_>, stream: &StreamId) -> Result<Ledger> {
    let [pipeline, source, target] = &stream.key();
    let rows = |table: &str, columns: &str| {
        books.read(table, &of_stream(stream), |table| {
            let sql = format!("SELECT {columns} FROM {table} WHERE {IS_STREAM}");
            books.session.rows(&sql, &[pipeline, source, target])
        })
    };
    let item = |mut row: loadline_db::Row| {
        let mut item =
            Item::new(row[0].take().unwrap_or_default(), row[1].take().unwrap_or_default());
        item.position =
            row[2].take().map(|json| json.parse()).transpose().map_err(Error::internal)?;
        Ok(item)
    };
    Ok(Ledger {
        items: rows(TABLE, "item, version, position")?
            .into_iter()
            .map(item)
            .collect::<Result<_>>()?,
        gone: rows(GONE, "item")?.into_iter().flatten().flatten().collect(),
    })
}

pub(crate) fn apply(books: Books<'_>, stream: &StreamId, change: &LedgerChange) -> Result<()> {
    let session = books.session;
    let edit = |name: &str, edit: &dyn Fn(&str) -> Result<()>| {
        books.edit(name, of_stream(stream), |table| {
            if change.clears && session.has_own_table(name)? {
                let [pipeline, source, target] = &stream.key();
                let sql = format!("DELETE FROM {table} WHERE {IS_STREAM}");
                session.run_with(&sql, &[pipeline, source, target])?;
            }
            edit(table)
        })
    };
    if change.clears || !change.renames.is_empty() || !change.consumed.is_empty() {
        edit(TABLE, &|table| {
            rename(session, table, stream, &change.renames)?;
            add_consumed(session, table, stream, &change.consumed)
        })?;
    }
    if change.clears || !change.returned.is_empty() || !change.gone.is_empty() {
        edit(GONE, &|table| mark_gone(session, table, stream, change))?;
    }
    Ok(())
}

fn rename(session: &Session, table: &str, stream: &StreamId, renames: &[Rename]) -> Result<()> {
    if renames.is_empty() {
        return Ok(());
    }
    let [pipeline, source, target] = &stream.key();
    let renames = renames_json(renames);
    let run = |sql: String| session.run_with(&sql, &[&renames, pipeline, source, target]);
    let with = format!("WITH renames AS {}", unnested(&["old_id", "new_id"]));
    let is_overwritten = "item IN (SELECT new_id FROM renames EXCEPT SELECT old_id FROM renames)";
    run(format!("{with} DELETE FROM {table} WHERE {IS_STREAM} AND {is_overwritten}"))?;
    // With no version, the item is looked at again.
    let rename = "SET item = new_id, version = '' FROM renames WHERE item = old_id";
    run(format!("{with} UPDATE {table} {rename} AND {IS_STREAM}")).map(drop)
}

fn mark_gone(
    session: &Session,
    table: &str,
    stream: &StreamId,
    change: &LedgerChange,
) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
    let run = |sql: String, ids: &[String]| {
        session.run_with(&sql, &[&json!(ids).to_string(), pipeline, source, target])
    };
    let with = "WITH ids AS (SELECT unnest(from_json(CAST(? AS VARCHAR), '[\"VARCHAR\"]')) AS id)";
    if !change.returned.is_empty() {
        let sql = format!("{with} DELETE FROM {table} WHERE {IS_STREAM} AND item IN (FROM ids)");
        run(sql, &change.returned)?;
    }
    if !change.gone.is_empty() {
        session.create_own_table(GONE, &format!("{STREAM_COLUMNS}, item TEXT NOT NULL"))?;
        let sql = format!(
            "{with} INSERT INTO {table} ({STREAM_NAMES}, item) SELECT ?, ?, ?, id FROM ids"
        );
        run(sql, &change.gone)?;
    }
    Ok(())
}

fn add_consumed(session: &Session, table: &str, stream: &StreamId, items: &[Item]) -> Result<()> {
    let [pipeline, source, target] = &stream.key();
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
    let columns = format!("{STREAM_NAMES}, item, version, position");
    let insert = format!("INSERT INTO {table} ({columns}) SELECT ?, ?, ?, * FROM {given}");
    session.run_with(&insert, &params).map(drop)
}
