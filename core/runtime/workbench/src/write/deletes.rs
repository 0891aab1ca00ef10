//! Finds the target's keys that a load did not read, and marks or removes their rows.

use std::sync::Arc;

use loadline_db::catalog;
use loadline_db::sql::{condition, list, literal};
use loadline_engine::{DeletedRows, Feed, Label, MissingRows, ReturnedRows, Staging};
use loadline_model::{Error, Filter, Result};
use loadline_plan::Shape;
use loadline_sql::name;

use super::{history, partitions};
use crate::conditions::{current_rows, is_live, is_own, same_values};
use crate::rules::{self, Failing};
use crate::scratch::{KEYS, MISSING, NARROW, ORDINAL};
use crate::stage::Stage;
use crate::{shape, system};

/// Puts the keys in [`MISSING`], and counts them.
pub(crate) fn list_missing(stage: &Stage<'_>, rows: &MissingRows) -> Result<u64> {
    let (MissingRows::InWindow(window) | MissingRows::InSlice(window)) = rows;
    // A window that cannot be put to the target as a whole stands for all of it.
    let window =
        stage.on_target(window).map_or(Filter::EVERYTHING, |_| stage.stored_filter(window));
    let stored = stored_keys(stage, &window)?;
    let rows = match rows {
        // More candidates only cost time, since each is confirmed or the source was read whole.
        MissingRows::InWindow(window) => stage.on_target(window).unwrap_or("TRUE".to_owned()),
        MissingRows::InSlice(window) => {
            let window = stage.on_target(window).ok_or_else(|| {
                Error::configuration(
                    "to infer deletes from a slice, the table must keep the watermark's columns, \
                     and their values",
                )
            })?;
            format!("({window}) AND {}", partitions::is_staged(stage)?)
        }
    };
    stage.session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {MISSING} AS SELECT DISTINCT {} FROM {} t
         WHERE ({rows}) AND {} AND {} AND NOT EXISTS (FROM {} s WHERE {})",
        list(stage.staging.roles.key),
        stored,
        is_live(stage),
        is_own(stage.staging.added.label),
        stage.table,
        same_key(stage),
    ))
}

/// A table of at least the stored rows that pass a filter, with the columns that tell which are live.
fn stored_keys<'a>(stage: &'a Stage<'_>, filter: &Filter) -> Result<&'a str> {
    let Some(copy) = &stage.copy else { return Ok(&stage.target) };
    let Staging { roles, added, .. } = &stage.staging;
    let current = added.system.validity.iter().map(|[_, _, current]| current);
    let filtered = filter.columns();
    let columns = roles.key.iter().chain(roles.partition).chain(&filtered).chain(current);
    let columns = columns.chain(&added.system.deleted).map(String::as_str);
    let columns: Vec<_> = columns.chain(added.label.map(|label| label.column)).collect();
    copy.look(&columns, &Filter::all([filter.clone(), current_rows(stage)]), NARROW)
}

/// Takes the keys that the source still has off the list, and gives the least cursor of its rows
/// that have returned.
pub(crate) fn unlist_present(
    stage: &Stage<'_>,
    keys: Arc<Feed>,
    returned_rows: Option<&ReturnedRows>,
) -> Result<Option<String>> {
    let session = stage.session;
    // A feed can be read only once, and a join with an empty list would not read it to its end.
    let copy = |rows: &str| {
        session.run(&format!(
            "CREATE OR REPLACE TEMP TABLE {KEYS} AS SELECT * EXCLUDE ({ORDINAL}) FROM {rows}"
        ))
    };
    let ruled = |rows: &str| rules::with(session, &keys, rows, Failing::LeftOut, copy);
    stage.feed_table.with(keys.clone(), ruled)?;
    // Nearly all of the list may go, and a `DELETE` takes memory for each row.
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {MISSING} AS FROM {MISSING} t ANTI JOIN {} s ON {}",
        shaped(stage, &format!("FROM {KEYS}"))?,
        same_key(stage)
    ))?;
    returned_rows.map_or(Ok(None), |rows| least_returned(stage, rows))
}

/// Some of the source's columns, shaped and labelled as the staged rows are.
fn shaped(stage: &Stage<'_>, rows: &str) -> Result<String> {
    let label = stage
        .staging
        .added
        .label
        .map(|Label { column, source }| format!(", {} AS {}", literal(source), name(column)));
    let shaped = shape::query(stage.session, stage.staging.shape, rows, true)?;
    Ok(format!("(SELECT *{} FROM (\n{shaped}\n))", label.unwrap_or_default()))
}

fn least_returned(stage: &Stage<'_>, returned_rows: &ReturnedRows) -> Result<Option<String>> {
    let Stage { session, table, staging, .. } = stage;
    let target = stored_keys(stage, &Filter::EVERYTHING)?;
    let unread = format!(
        "FROM {KEYS} WHERE ({}) AND ({}) IS NOT TRUE",
        condition(&returned_rows.wanted),
        condition(&returned_rows.read)
    );
    let rows = shaped(stage, &unread)?;
    let same_key = same_key(stage);
    let is_live = is_live(stage);
    let mut has_returned = format!(
        "NOT EXISTS (FROM {target} t WHERE {same_key} AND {is_live})
         AND NOT EXISTS (FROM {table} t WHERE {same_key})"
    );
    let columns = catalog::describe(session, &format!("FROM {rows}"))?;
    if let Some(flag) = system::source_flag(staging, &columns).map(|it| name(&it.name)) {
        let all = shaped(stage, &format!("FROM {KEYS}"))?;
        has_returned +=
            &format!(" AND NOT EXISTS (FROM {all} t WHERE {same_key} AND t.{flag}::BOOLEAN)");
    }
    let least = |cursor: &str, rows: &str| {
        session.text(&format!("SELECT min({})::VARCHAR {rows}", name(cursor)))
    };
    let returned = format!("FROM {rows} s WHERE {has_returned}");
    if *staging.shape == Shape::NONE {
        return least(&returned_rows.cursor, &returned);
    }
    // Shaping may have changed the cursor, so any unread row may be the one.
    match session.exists(&format!("SELECT 1 {returned}"))? {
        true => least(&returned_rows.cursor, &unread),
        false => Ok(None),
    }
}

/// Counts the rows that it marks, closes or removes.
pub(super) fn apply(stage: &Stage<'_>, rows: &DeletedRows, is_hard: bool) -> Result<u64> {
    if let DeletedRows::Missing(rows) = rows
        && list_missing(stage, rows)? == 0
    {
        return Ok(0);
    }
    stage.need_matching(stage.staging.roles.key, MISSING)?;
    remove(stage, MISSING, is_hard)
}

/// Does that to this source's live rows that have one of the `keys`.
pub(super) fn remove(stage: &Stage<'_>, keys: &str, is_hard: bool) -> Result<u64> {
    let Stage { session, target, staging, .. } = stage;
    let matches =
        format!("{} AND {} AND {}", same_key(stage), is_live(stage), is_own(staging.added.label));
    let system = staging.added.system;
    match &system.deleted {
        _ if system.validity.is_some() => history::end(stage, keys, &matches),
        Some(deleted) if !is_hard => session.run(&format!(
            "UPDATE {target} t SET {} = TRUE{} FROM {keys} s WHERE {matches}",
            name(deleted),
            system::set_loaded_at(staging)
        )),
        _ => session.delete_matching(target, keys, &matches),
    }
}

/// A stored key may hold a NULL though no staged one does.
fn same_key(stage: &Stage<'_>) -> String {
    same_values(stage.staging.roles.key)
}
