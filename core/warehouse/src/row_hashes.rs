//! The table of a hash for each row of each file that a keyed stream has loaded.
//!
//! Suppose that `a.csv` and `b.csv` both have the key 1, and the row of `b.csv` has won. When
//! `a.csv` changes, only these hashes tell whether its key 1 was edited, and so should win now.
//!
//! This is a stored format: see `docs/architecture.md` before changing it. A row whose hash is
//! missing or differs merely counts as edited.

use std::collections::HashSet;

use loadline_db::Session;
use loadline_engine::{EditTracking, Feed, LedgerUpdate};
use loadline_model::{Column, ColumnType, Json, Precision, Result, same_name};
use loadline_sql::name;
use loadline_state::StreamId;
use serde_json::json;

use crate::stage::{SPLITS, Stage, UNCHANGED};
use crate::text::{ORDINAL, literal, renames_json, unnested};

const TABLE: &str = "row_hashes";
const COLUMNS: &str = "stream UBIGINT, item UBIGINT, sequence UBIGINT, ordinal BIGINT, key_hash \
    UBIGINT, row_hash UBIGINT";
/// It is part of the hash that names a stream, so the rows of another version are never found.
const FORMAT_VERSION: u32 = 1;

/// Stores the hashes of the staged rows. If any are as they were when their item was last read, it
/// gives a condition on [`ORDINAL`] that finds those.
pub(crate) fn record(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> Result<Option<String>> {
    let session = stage.session;
    if stage.splits.iter().all(|split| split.item.is_none()) {
        return Ok(None);
    }
    session.create_own_table(TABLE, COLUMNS)?;
    list_splits(stage)?;
    let (table, stream) = (session.own_table(TABLE), stream_hash(tracking.stream));
    let staged = staged_hashes(stage, tracking);
    let read_whole = format!("SELECT _loadline_item FROM {SPLITS} WHERE NOT _loadline_is_new");
    let replaced = format!("FROM {table} WHERE stream = {stream} AND item IN ({read_whole})");

    let mut has_unchanged = false;
    if session.exists(&format!("SELECT 1 {replaced}"))? {
        // A key is unchanged if it has the same rows, and the same one comes last.
        let by_key = |rows: &str| {
            format!(
                "SELECT item, key_hash, sum(row_hash) AS total,
                   arg_max(row_hash, sequence::HUGEINT * (1::HUGEINT << 64) + ordinal) AS latest
                 {rows} GROUP BY item, key_hash"
            )
        };
        let unchanged = session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {UNCHANGED} AS
             WITH staged AS MATERIALIZED (FROM ({staged}) WHERE item IN ({read_whole}))
             SELECT ordinal FROM staged SEMI JOIN ({} INTERSECT {}) USING (item, key_hash)",
            by_key("FROM staged"),
            by_key(&replaced),
        ))?;
        has_unchanged = unchanged > 0;
        session.run(&format!("DELETE {replaced}"))?;
    }
    session.run(&format!("INSERT INTO {table} SELECT {stream}, * FROM ({staged})"))?;
    Ok(has_unchanged.then(|| format!("{ORDINAL} IN (SELECT ordinal FROM {UNCHANGED})")))
}

fn list_splits(stage: &Stage<'_>) -> Result<()> {
    let splits = stage.splits.iter().enumerate().filter_map(|(index, split)| {
        Some(json!({"split": index, "item": split.item.as_ref()?, "is_new": split.is_new}))
    });
    let sql = format!(
        "CREATE OR REPLACE TEMP TABLE {SPLITS} AS
         SELECT split::BIGINT AS _loadline_split, md5_number_lower(item) AS _loadline_item,
           is_new::BOOLEAN AS _loadline_is_new
         FROM {}",
        unnested(&["split", "item", "is_new"])
    );
    stage.session.run_with(&sql, &[&splits.collect::<Json>().to_string()]).map(drop)
}

/// A query that gives the table's columns, less the stream.
fn staged_hashes(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> String {
    let given = stage.fields.iter().map(|field| field.name());
    let hashed = given.filter(|name| !tracking.item_column.iter().any(|it| same_name(it, name)));
    let columns: Vec<_> = hashed.filter_map(|name| Column::find(&stage.columns, name)).collect();
    let is_key = |column: &&Column| {
        stage.write.key.iter().any(|it| same_name(stage.write.shape.source_name(it), &column.name))
    };
    let key: Vec<_> = columns.iter().copied().filter(is_key).collect();
    format!(
        "SELECT _loadline_item AS item, {} AS sequence, {ORDINAL} AS ordinal, {} AS key_hash,
           {} AS row_hash
         FROM {} JOIN {SPLITS} ON {ORDINAL} >> {} = _loadline_split",
        tracking.sequence,
        hash_of(if key.is_empty() { &columns } else { &key }),
        hash_of(&columns),
        stage.table,
        Feed::ROW_BITS,
    )
}

/// Stays the same when columns are reordered, widened or added with no values.
fn hash_of(columns: &[&Column]) -> String {
    match columns {
        [] => "0::UBIGINT".to_owned(),
        [column] => hash_of_value(column),
        _ => {
            // Halving keeps a wide table within DuckDB's limit on the depth of an expression.
            let (left, right) = columns.split_at(columns.len() / 2);
            format!("xor({}, {})", hash_of(left), hash_of(right))
        }
    }
}

fn hash_of_value(column: &Column) -> String {
    let (value, own_type) = (name(&column.name), &column.column_type);
    let hash = |value: &str| {
        format!("hash(hash({value}, {}))", literal(&column.name.to_ascii_lowercase()))
    };
    // As text, NULL differs from an empty list, and `1 month` from `30 days`.
    let as_text = hash(&format!("{value}::VARCHAR"));
    let as_wider = |wider: &str| {
        let widened = format!("TRY_CAST({value} AS {wider})");
        let is_exact = format!("TRY_CAST({widened} AS {own_type}) = {value}");
        format!("CASE WHEN {is_exact} THEN {} ELSE {as_text} END", hash(&widened))
    };
    let hashed = match own_type {
        ColumnType::Integer { bits: ..=32, .. } => hash(&format!("{value}::DOUBLE")),
        // As a number, `-0.0` would hash like `0.0`.
        ColumnType::Float | ColumnType::Double => format!(
            "CASE WHEN {value} = 0 AND signbit({value}) THEN {as_text} ELSE {} END",
            hash(&format!("{value}::DOUBLE"))
        ),
        ColumnType::Integer { .. } | ColumnType::Decimal { .. } => as_wider("DOUBLE"),
        ColumnType::Timestamp(Precision::Micros) | ColumnType::Instant(_) => hash(&value),
        ColumnType::Date | ColumnType::Timestamp(_) => as_wider("TIMESTAMP"),
        _ => as_text,
    };
    format!("CASE WHEN {value} IS NULL THEN 0::UBIGINT ELSE {hashed} END")
}

fn stream_hash(stream: &StreamId) -> String {
    format!("md5_number_lower({})", literal(&json!([FORMAT_VERSION, stream.key()]).to_string()))
}

/// Forgets the rows of these items, or with `None` those of all of them.
pub(crate) fn forget(session: &Session, stream: &StreamId, ids: Option<&[&str]>) -> Result<()> {
    if ids.is_some_and(<[_]>::is_empty) || !session.has_own_table(TABLE)? {
        return Ok(());
    }
    let (table, stream) = (session.own_table(TABLE), stream_hash(stream));
    let delete = format!("DELETE FROM {table} WHERE stream = {stream}");
    let Some(ids) = ids else { return session.run(&delete).map(drop) };
    let ids: Json = ids.iter().map(|id| json!({"id": id})).collect();
    let sql =
        format!("{delete} AND item IN (SELECT md5_number_lower(id) FROM {})", unnested(&["id"]));
    session.run_with(&sql, &[&ids.to_string()]).map(drop)
}

/// Keeps the hashes of renamed items, and drops those of items that have gone or been overwritten.
pub(crate) fn update(session: &Session, stream: &StreamId, update: &LedgerUpdate) -> Result<()> {
    let renamed: HashSet<_> = update.renames.iter().map(|it| &it.from).collect();
    let overwritten = update.renames.iter().map(|it| &it.to).filter(|id| !renamed.contains(id));
    let dropped: Vec<_> = overwritten.chain(&update.gone).map(String::as_str).collect();
    forget(session, stream, Some(&dropped))?;
    if update.renames.is_empty() || !session.has_own_table(TABLE)? {
        return Ok(());
    }
    let sql = format!(
        "UPDATE {} SET item = md5_number_lower(new_id) FROM {}
         WHERE stream = {} AND item = md5_number_lower(old_id)",
        session.own_table(TABLE),
        unnested(&["old_id", "new_id"]),
        stream_hash(stream),
    );
    session.run_with(&sql, &[&renames_json(&update.renames)]).map(drop)
}
