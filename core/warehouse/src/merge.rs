//! Puts each staged row in place of the row with its key, or under history after it.
//!
//! This deletes and inserts, which is many times faster than DuckDB's `MERGE INTO`.

use loadline_engine::{Target, Written};
use loadline_model::{Column, Result, same_name};
use loadline_sql::name;

use crate::fingerprint::{Fingerprint, SIGNS, VALUES};
use crate::stage::{CHANGES, Stage};
use crate::text::{ORDINAL, join, list, row};
use crate::{history, system};

pub(crate) fn write(stage: &Stage<'_>, existing: &Target, written: &mut Written) -> Result<()> {
    let Stage { session, table, target, write, .. } = stage;
    let given = stage.names();
    let names = existing.columns.iter().map(|column| column.name.as_str());
    let kept: Vec<_> = names.filter(|name| Column::find(&stage.columns, name).is_none()).collect();
    let same_key = same_key(stage)?;
    find_changes(stage, &kept, &same_key)?;

    let is_deleted = write.system.deleted.as_deref().map_or("FALSE".to_owned(), name);
    let count = |which: &str| {
        session.count(&format!(
            "SELECT count(DISTINCT {ORDINAL}) FROM {CHANGES} WHERE _loadline_found AND {which}"
        ))
    };
    let (found, flagged) = (count("TRUE")?, count(&is_deleted)?);
    let is_replaced = format!("s._loadline_found AND {same_key}");
    let replaced = match write.system.validity {
        _ if found == 0 => 0,
        Some(_) => history::close(
            stage,
            CHANGES,
            &is_replaced,
            &write
                .system
                .deleted
                .as_deref()
                .map_or("FALSE".to_owned(), |it| format!("s.{}", name(it))),
        )?,
        None => {
            session.run(&format!("DELETE FROM {target} t USING {CHANGES} s WHERE {is_replaced}"))?
        }
    };
    if let Some(last_seen) =
        write.system.last_seen.as_ref().filter(|_| write.system.validity.is_none())
    {
        session.run(&format!(
            "UPDATE {target} t SET {} = {} FROM {table} s WHERE {same_key}",
            name(last_seen),
            system::now(write)
        ))?;
    }

    let opens = if write.system.validity.is_some() {
        format!("NOT {is_deleted}")
    } else {
        "TRUE".to_owned()
    };
    let insert = |columns: &[&str], which: &str| {
        let (columns, order) = (
            list(columns),
            if stage.keeps_order { format!("ORDER BY {ORDINAL}") } else { String::new() },
        );
        session.run(&format!(
            "INSERT INTO {target} ({columns}) SELECT {columns} FROM {CHANGES} WHERE {opens} AND \
             {which} {order}"
        ))
    };
    if found > 0 {
        // A target that was once appended to may hold a key several times. One row takes their place.
        let once = if replaced > found {
            format!("QUALIFY row_number() OVER (PARTITION BY {ORDINAL}) = 1")
        } else {
            String::new()
        };
        insert(&[given.as_slice(), &kept].concat(), &format!("_loadline_found {once}"))?;
    }
    written.counts.rows_inserted = insert(&given, "_loadline_found IS NULL")?;
    written.counts.rows_updated = found - flagged;
    written.counts.rows_deleted += replaced - found + flagged;
    Ok(())
}

/// The staged rows that are new or differ, each with the `kept` columns of the row that it replaces.
fn find_changes(stage: &Stage<'_>, kept: &[&str], same_key: &str) -> Result<()> {
    let is_past = stage.on_target(&stage.write.is_past).unwrap_or_else(|| "TRUE".to_owned());
    let sql = format!(
        "CREATE OR REPLACE TEMP TABLE {CHANGES} AS
         SELECT s.*, t._loadline_found{} FROM {} s
         LEFT JOIN (SELECT *, TRUE AS _loadline_found, {is_past} AS _loadline_past
                    FROM {} t WHERE {}) t ON {same_key}
         WHERE t._loadline_found IS NULL OR (({}) AND {} IS NOT TRUE)",
        join(kept, "", |column| format!(", t.{column}")),
        stage.table,
        stage.target,
        history::is_current(stage),
        differs(stage, same_key)?,
        gives_way(stage),
    );
    stage.session.run(&sql).map(drop)
}

/// Whether the staged row differs from the stored one. Another cursor settles that, so the other
/// columns are read only where the cursors can be equal, and most row groups are skipped.
fn differs(stage: &Stage<'_>, same_key: &str) -> Result<String> {
    let [compared, mut cursor] = [stage.names(), stage.cursor()].map(|mut columns| {
        columns.retain(|it| !stage.write.system.bookkeeping().any(|own| same_name(own, it)));
        columns
    });
    if !cursor.is_empty() && stage.has_null_in(&cursor)? {
        cursor.clear();
    }
    let may_tie = match cursor.first() {
        Some(column) => shared_range(stage, column)?,
        None => Some("TRUE".to_owned()),
    };
    let Some(may_tie) = may_tie else { return Ok("TRUE".to_owned()) };

    let mut joined: Vec<_> = stage.write.key.iter().map(String::as_str).collect();
    joined.extend(cursor.iter().filter(|it| !stage.write.key.iter().any(|key| same_name(key, it))));
    let fingerprint = Fingerprint::of(stage, &compared);
    let staged = fingerprint.select(
        &[joined.as_slice(), &[ORDINAL]].concat(),
        &format!("FROM {} WHERE {may_tie}", stage.table),
    );
    let stored = fingerprint.select(
        &joined,
        &format!("FROM {} t WHERE {may_tie} AND {}", stage.target, history::is_current(stage)),
    );
    let same_cursor = join(&cursor, "", |column| format!(" AND s.{column} = t.{column}"));
    Ok(format!(
        "(TRUE{same_cursor}) IS NOT TRUE OR s.{ORDINAL} IN (
           SELECT s.{ORDINAL} FROM {staged} s JOIN {stored} t ON {same_key}{same_cursor}
           WHERE s.{VALUES} <> t.{VALUES} OR s.{SIGNS} <> t.{SIGNS})"
    ))
}

/// A condition for the range in which both the stage and the target have values of a column.
/// `None` if every staged value lies above the stored ones.
fn shared_range(stage: &Stage<'_>, column: &str) -> Result<Option<String>> {
    let quoted = name(column);
    let greatest = format!("SELECT CAST(max({quoted}) AS VARCHAR) FROM {}", stage.target);
    let Some(greatest) = stage.session.text(&greatest)? else { return Ok(None) };
    let is_low = format!("{quoted} <= {}", stage.literal(column, &greatest));
    let least = stage.extreme("min", column, &is_low)?;
    Ok(least.map(|least| format!("{quoted} >= {} AND {is_low}", stage.literal(column, &least))))
}

/// Joins `s`, the stage, to `t`. NULL matches NULL, but plain equality lets DuckDB skip row groups.
pub(crate) fn same_key(stage: &Stage<'_>) -> Result<String> {
    let equals = if stage.has_null_in(stage.write.key)? { "IS NOT DISTINCT FROM" } else { "=" };
    Ok(join(stage.write.key, " AND ", |column| format!("s.{column} {equals} t.{column}")))
}

/// Whether the stored row stays, though the staged one differs.
fn gives_way(stage: &Stage<'_>) -> String {
    // A row that was inferred to be deleted is back as soon as the source gives its key again.
    let flag = stage.write.system.deleted.as_ref().filter(|_| !stage.has_source_flag);
    let is_live = flag.map_or("TRUE".to_owned(), |flag| format!("t.{} IS NOT TRUE", name(flag)));
    format!("(({} OR {}) AND {is_live})", is_stale(stage), stage.is_unchanged())
}

/// Whether the staged row is older than a stored one that is not in the future.
fn is_stale(stage: &Stage<'_>) -> String {
    let cursor = stage.cursor();
    if cursor.is_empty() || !stage.write.keeps_newer || stage.has_reshaped_cursor {
        return "FALSE".to_owned();
    }
    let is_set = |alias| join(&cursor, " AND ", |column| format!("{alias}.{column} IS NOT NULL"));
    let mut is_older = format!("{} < {}", row("s", &cursor), row("t", &cursor));
    if !stage.write.cursor_is_tuple {
        is_older += &join(&cursor, "", |column| format!(" AND s.{column} <= t.{column}"));
    }
    format!(
        "({} AND t._loadline_past AND CASE WHEN {} THEN {is_older} ELSE {} END)",
        is_set("t"),
        is_set("s"),
        stage.write.null_is_oldest
    )
}
