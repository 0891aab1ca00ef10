//! Puts each staged row in place of the row with its key.
//!
//! This deletes and inserts, which is many times faster than DuckDB's `MERGE INTO`.

use loadline_engine::{Target, Written};
use loadline_model::{Column, Result};

use crate::stage::Stage;
use crate::text::{ORDINAL, any_null, condition, join, list, row};

const CHANGES: &str = "temp.main._loadline_changes";

/// Of staged rows with one key, keeps that with the greatest cursor, and then the last.
pub(crate) fn drop_duplicates(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    let (table, write) = (&stage.table, stage.write);
    let (key, cursor) = (list(write.mode.key()), write.cursor);
    if !stage
        .session
        .exists(&format!("SELECT 1 FROM {table} GROUP BY {key} HAVING count(*) > 1"))?
    {
        return Ok(());
    }
    let newest = match cursor.is_empty() {
        true => String::new(),
        false => format!(
            "({}), {}, ",
            any_null(cursor),
            join(cursor, ", ", |column| format!("{column} DESC"))
        ),
    };
    let dropped = stage.session.run(&format!(
        "DELETE FROM {table} WHERE {ORDINAL} IN (SELECT {ORDINAL} FROM {table}
           QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {newest}{ORDINAL} DESC) > 1)"
    ))?;
    stage.rows -= dropped;
    written.repeats_keys = true;
    let key = write.mode.key().join(", ");
    written.warnings.push(format!("duplicate keys ({key}) in the source; rows that gave way to a newer or later one: {dropped}"));
    Ok(())
}

pub(crate) fn write(stage: &mut Stage<'_>, existing: &Target, written: &mut Written) -> Result<()> {
    drop_duplicates(stage, written)?;
    let Stage { session, table, target, .. } = &*stage;
    let given = stage.names();
    let names = existing.columns.iter().map(|column| column.name.as_str());
    let kept: Vec<_> = names.filter(|name| Column::find(&stage.columns, name).is_none()).collect();
    let (same_key, is_stale) = (same_key(stage)?, is_stale(stage));
    let is_changed = format!("{} IS DISTINCT FROM {}", row("s", &given), row("t", &given));
    let is_past = condition(&stage.write.is_past);

    session.run(&format!(
        "CREATE TEMP TABLE {CHANGES} AS
         SELECT s.*, t._loadline_found{} FROM {table} s
         LEFT JOIN (SELECT *, TRUE AS _loadline_found, {is_past} AS _loadline_past FROM {target}) t ON {same_key}
         WHERE t._loadline_found IS NULL OR ({is_changed} AND NOT {is_stale})",
        join(&kept, "", |column| format!(", t.{column}")),
    ))?;
    let replaced =
        match session.exists(&format!("SELECT 1 FROM {CHANGES} WHERE _loadline_found"))? {
            true => session.run(&format!(
                "DELETE FROM {target} t USING {CHANGES} s WHERE s._loadline_found AND {same_key}"
            ))?,
            false => 0,
        };

    let insert = |columns: &[&str], which: &str| {
        let (columns, order) = (
            list(columns),
            if stage.keeps_order { format!("ORDER BY {ORDINAL}") } else { String::new() },
        );
        session.run(&format!(
            "INSERT INTO {target} ({columns}) SELECT {columns} FROM {CHANGES} WHERE {which} {order}"
        ))
    };
    if replaced > 0 {
        // A target that was once appended to may hold a key several times. One row takes their place.
        let has_copies = session
            .count(&format!("SELECT count(*) - count(DISTINCT {ORDINAL}) FROM {CHANGES}"))?
            > 0;
        let once = if has_copies {
            format!("QUALIFY row_number() OVER (PARTITION BY {ORDINAL}) = 1")
        } else {
            String::new()
        };
        written.counts.rows_updated =
            insert(&[given.as_slice(), &kept].concat(), &format!("_loadline_found {once}"))?;
        written.counts.rows_deleted = replaced - written.counts.rows_updated;
    }
    written.counts.rows_inserted = insert(&given, "_loadline_found IS NULL")?;
    session.run(&format!("DROP TABLE {CHANGES}")).map(drop)
}

/// Joins `s`, the stage, to `t`. NULL matches NULL, but plain equality lets DuckDB skip row groups.
fn same_key(stage: &Stage<'_>) -> Result<String> {
    let key = stage.write.mode.key();
    let equals = if stage.has_null_in(key)? { "IS NOT DISTINCT FROM" } else { "=" };
    Ok(join(key, " AND ", |column| format!("s.{column} {equals} t.{column}")))
}

/// Whether the staged row is older than a stored one that is not in the future.
fn is_stale(stage: &Stage<'_>) -> String {
    let cursor = stage.write.cursor;
    if cursor.is_empty() {
        return "FALSE".to_owned();
    }
    let is_set = |alias| join(cursor, " AND ", |column| format!("{alias}.{column} IS NOT NULL"));
    let is_older = format!(
        "CASE WHEN {} THEN {} < {} ELSE {} END",
        is_set("s"),
        row("s", cursor),
        row("t", cursor),
        stage.write.null_is_oldest
    );
    format!("({} AND t._loadline_past AND {is_older})", is_set("t"))
}
