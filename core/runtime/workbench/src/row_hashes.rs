//! The table of a hash for each row of each file that a keyed stream has loaded.
//!
//! Suppose that `a.csv` and `b.csv` both have the key 1, and the row of `b.csv` has won. When
//! `a.csv` changes, only these hashes tell whether its key 1 was edited, and so should win now.
//!
//! This is a stored format: see `docs/architecture.md` before changing it. A row whose hash is
//! missing or differs merely counts as edited.

use std::collections::HashSet;

use loadline_bridge::{Link, Wanted, edit_own};
use loadline_db::Session;
use loadline_db::sql::{literal, renames_json, unnested};
use loadline_engine::{EditTracking, Feed, Rereading, Target};
use loadline_model::{Column, ColumnType, Filter, Json, Precision, Rename, Result, same_name};
use loadline_sql::name;
use loadline_state::StreamId;
use serde_json::json;

use crate::scratch::{ITEMS, ORDINAL, SPLITS, UNCHANGED};
use crate::stage::Stage;

pub(crate) const TABLE: &str = "row_hashes";
const COLUMNS: &str = "stream UBIGINT, item UBIGINT, sequence UBIGINT, ordinal BIGINT, key_hash \
    UBIGINT, row_hash UBIGINT";
/// It is part of the hash that names a stream, so the rows of another version are never found.
const FORMAT_VERSION: u32 = 1;
const KEY: [&str; 2] = ["stream", "item"];

/// Asks for the stored hashes that a statement concerns.
type Need<'a> = &'a dyn Fn(Wanted<'_>) -> Result<()>;

/// Asks for the hashes that agree with one of the `rows` in these columns.
fn need_matching(need: Need<'_>, columns: &[&str], rows: &str) -> Result<()> {
    let columns: Vec<_> = columns.iter().map(ToString::to_string).collect();
    need(Wanted::Matching {
        columns: &columns,
        rows: &format!("({rows})"),
        filter: Filter::EVERYTHING,
    })
}

/// Stores the hashes of the staged rows. If any of the rows must not replace the stored row with
/// their key, it gives a condition on [`ORDINAL`] that finds those.
pub(crate) fn record(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> Result<Option<String>> {
    if stage.splits.iter().all(|split| split.item.is_none()) {
        return Ok(None);
    }
    edit_own(stage.link, TABLE, &KEY, |need| replace_hashes(stage, tracking, need))
}

fn replace_hashes(
    stage: &Stage<'_>,
    tracking: &EditTracking<'_>,
    need: Need<'_>,
) -> Result<Option<String>> {
    let session = stage.session;
    session.create_own_table(TABLE, COLUMNS)?;
    list_splits(stage, tracking)?;
    let table = session.own_table(TABLE);
    let stream = stream_hash(tracking.stream);
    let staged = staged_hashes(stage, tracking);
    let read_whole = format!("SELECT _loadline_item FROM {SPLITS} WHERE NOT _loadline_is_new");
    let is_replaced = format!("stream = {stream} AND item IN ({read_whole})");
    let replaced = format!("FROM {table} WHERE {is_replaced}");

    need_matching(
        need,
        &KEY,
        &format!("SELECT {stream} AS stream, _loadline_item AS item FROM ({read_whole})"),
    )?;

    let mut has_unchanged = false;
    if session.exists(&format!("SELECT 1 {replaced}"))? {
        if tracking.rereading.is_some() && stage.staging.placement.joined().is_some() {
            stage.need(Wanted::ALL)?;
            need_matching(need, &["stream"], &format!("SELECT {stream} AS stream"))?;
        }
        let keys = format!("SELECT {stream} AS stream, key_hash FROM ({staged})");
        need_matching(need, &["stream", "key_hash"], &keys)?;
        let unchanged = session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {UNCHANGED} AS
             WITH staged AS MATERIALIZED ({staged}),
               earlier AS NOT MATERIALIZED (FROM {table} WHERE stream = {stream}),
               replaced AS NOT MATERIALIZED ({replaced})
             SELECT ordinal FROM staged SEMI JOIN ({}) USING (item, key_hash)",
            unchanged_keys(stage, tracking)
        ))?;
        has_unchanged = unchanged > 0;
        session.delete(&table, &is_replaced)?;
    }
    session.run(&format!(
        "INSERT INTO {table} BY NAME SELECT {stream} AS stream, * FROM ({staged})"
    ))?;
    Ok(has_unchanged.then(|| format!("{ORDINAL} IN (SELECT ordinal FROM {UNCHANGED})")))
}

/// A query for the pairs of an item and a key whose rows give way to the stored row. It reads the
/// hashes that are `staged`, the stream's `earlier` ones, and those of them that are `replaced`.
fn unchanged_keys(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> String {
    // A key is unedited if it has the same rows, and the same one comes last.
    let by_key = |rows: &str| {
        format!(
            "SELECT item, key_hash, sum(row_hash) AS total,
               arg_max(row_hash, sequence::HUGEINT * (1::HUGEINT << 64) + ordinal) AS latest
             FROM {rows} GROUP BY item, key_hash"
        )
    };
    let unedited = format!(
        "SELECT item, key_hash FROM ({} INTERSECT {})",
        by_key("staged"),
        by_key("replaced")
    );
    let has_gone_items = tracking.has_gone_items;
    match tracking.rereading.as_ref().zip(stage.staging.placement.joined()) {
        // A key that no other item has may as well be written again.
        None => format!(
            "FROM ({unedited}) WHERE {has_gone_items} OR key_hash IN (
               SELECT key_hash FROM (SELECT item, key_hash FROM earlier
                                     UNION ALL SELECT item, key_hash FROM staged)
               GROUP BY key_hash HAVING min(item) <> max(item))"
        ),
        // The item that a stored row came from replaces it, and the others give way.
        Some((rereading, target)) => format!(
            "WITH stored AS MATERIALIZED ({}),
               origins AS (SELECT item, key_hash FROM earlier
                           SEMI JOIN stored USING (key_hash, row_hash))
             FROM ({unedited} UNION SELECT item, key_hash FROM replaced WHERE item IN (
                     SELECT _loadline_item FROM {SPLITS} WHERE _loadline_is_unchanged))
             ANTI JOIN origins USING (item, key_hash)
             WHERE key_hash IN (SELECT key_hash FROM {})",
            stored_hashes(stage, target, tracking, rereading),
            if has_gone_items { "stored" } else { "origins" }
        ),
    }
}

fn list_splits(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> Result<()> {
    let unchanged: HashSet<_> =
        tracking.rereading.iter().flat_map(|it| &it.unchanged_items).collect();
    let splits = stage.splits.iter().enumerate().filter_map(|(index, split)| {
        let item = split.item.as_ref()?;
        let is_unchanged = unchanged.contains(item);
        Some(json!({"split": index, "item": item, "new": split.is_new, "unchanged": is_unchanged}))
    });
    let sql = format!(
        "CREATE OR REPLACE TEMP TABLE {SPLITS} AS
         SELECT split::BIGINT AS _loadline_split, md5_number_lower(item) AS _loadline_item,
           \"new\"::BOOLEAN AS _loadline_is_new, unchanged::BOOLEAN AS _loadline_is_unchanged
         FROM {}",
        unnested(&["split", "item", "new", "unchanged"])
    );
    stage.session.run_with(&sql, &[&splits.collect::<Json>().to_string()]).map(drop)
}

/// A query that gives the table's columns, less the stream.
fn staged_hashes(stage: &Stage<'_>, tracking: &EditTracking<'_>) -> String {
    let given = stage.fields.iter().map(|field| field.name());
    let hashed = given.filter(|name| !tracking.item_column.iter().any(|it| same_name(it, name)));
    let columns: Vec<_> = hashed.filter_map(|name| Column::find(&stage.columns, name)).collect();
    format!(
        "SELECT _loadline_item AS item, {} AS sequence, {ORDINAL} AS ordinal, {}
         FROM {} JOIN {SPLITS} ON {ORDINAL} >> {} = _loadline_split",
        tracking.sequence,
        key_and_row_hash(stage, &columns),
        stage.table,
        Feed::ROW_BITS,
    )
}

/// A query for the hashes that the target's current rows had when they were staged.
fn stored_hashes(
    stage: &Stage<'_>,
    target: &Target,
    tracking: &EditTracking<'_>,
    rereading: &Rereading,
) -> String {
    let added = &stage.staging.added;
    let marks = added.system.deleted.as_deref().into_iter().chain(added.earlier_deleted_column);
    let left_out: Vec<_> = (added.system.bookkeeping())
        .chain(&tracking.item_column)
        .chain(&rereading.earlier_item_column)
        .map(String::as_str)
        .chain(added.label.map(|label| label.column))
        .chain(marks.filter(|mark| !stage.fields.iter().any(|it| same_name(it.name(), mark))))
        .collect();
    let is_hashed = |column: &&Column| !left_out.iter().any(|it| same_name(it, &column.name));
    let columns: Vec<_> = target.columns.iter().filter(is_hashed).collect();
    // The target gains a history's columns only after this.
    let flag =
        added.system.validity.iter().find_map(|[_, _, it]| Column::find(&target.columns, it));
    let is_current = flag.map_or("TRUE".to_owned(), |it| name(&it.name));
    let hashes = key_and_row_hash(stage, &columns);
    format!("SELECT {hashes} FROM {} WHERE {is_current} IS NOT FALSE", stage.target)
}

fn key_and_row_hash(stage: &Stage<'_>, columns: &[&Column]) -> String {
    let staging = &stage.staging;
    let is_key = |column: &&Column| {
        staging.roles.key.iter().any(|it| same_name(staging.shape.source_name(it), &column.name))
    };
    let key: Vec<_> = columns.iter().copied().filter(is_key).collect();
    let key_hash = hash_of(if key.is_empty() { columns } else { &key });
    format!("{key_hash} AS key_hash, {} AS row_hash", hash_of(columns))
}

/// Stays the same when columns are reordered, widened or added with no values.
pub(crate) fn hash_of(columns: &[&Column]) -> String {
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
    let value = name(&column.name);
    let own_type = &column.column_type;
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
pub(crate) fn forget(
    session: &Session,
    link: Option<&Link>,
    stream: &StreamId,
    ids: Option<&[&str]>,
) -> Result<()> {
    if ids.is_some_and(<[_]>::is_empty) {
        return Ok(());
    }
    edit_items(session, link, stream, ids, |table, is_of_items| session.delete(table, is_of_items))
}

pub(crate) fn rename(
    session: &Session,
    link: Option<&Link>,
    stream: &StreamId,
    renames: &[Rename],
) -> Result<()> {
    let ids: Vec<_> = renames.iter().map(|rename| rename.from.as_str()).collect();
    edit_items(session, link, stream, Some(&ids), |table, is_of_items| {
        let sql = format!(
            "UPDATE {table} SET item = md5_number_lower(new_id) FROM {}
             WHERE {is_of_items} AND item = md5_number_lower(old_id)",
            unnested(&["old_id", "new_id"]),
        );
        session.run_with(&sql, &[&renames_json(renames)])
    })
}

/// If the table exists, gives `edit` its name and a condition for the hashes of these items.
fn edit_items(
    session: &Session,
    link: Option<&Link>,
    stream: &StreamId,
    ids: Option<&[&str]>,
    edit: impl FnOnce(&str, &str) -> Result<u64>,
) -> Result<()> {
    edit_own(link, TABLE, &KEY, |need| {
        if !session.has_own_table(TABLE)? {
            return Ok(());
        }
        let (table, stream) = (session.own_table(TABLE), stream_hash(stream));
        let Some(ids) = ids else {
            need_matching(need, &["stream"], &format!("SELECT {stream} AS stream"))?;
            return edit(&table, &format!("stream = {stream}")).map(drop);
        };
        let ids: Json = ids.iter().map(|id| json!({"id": id})).collect();
        let list = format!(
            "CREATE OR REPLACE TEMP TABLE {ITEMS} AS
             SELECT {stream} AS stream, md5_number_lower(id) AS item FROM {}",
            unnested(&["id"])
        );
        session.run_with(&list, &[&ids.to_string()])?;
        need_matching(need, &KEY, &format!("FROM {ITEMS}"))?;
        edit(&table, &format!("stream = {stream} AND item IN (SELECT item FROM {ITEMS})")).map(drop)
    })
}
