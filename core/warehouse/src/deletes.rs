//! Finds the target's keys that a load did not read, and marks or removes their rows.

use std::sync::Arc;

use loadline_engine::{Feed, Missing, Returns, Written};
use loadline_model::{Error, Result};
use loadline_plan::Shape;
use loadline_sql::name;

use crate::stage::{KEYS, MISSING, Stage};
use crate::text::{ORDINAL, condition, join, list, literal};
use crate::writing::{in_staged_partition, is_own};
use crate::{catalog, history, shape, system};

pub(crate) fn find(stage: &Stage<'_>, missing: &Missing) -> Result<u64> {
    let (window, partition) = match (stage.on_target(&missing.rows), missing.is_slice) {
        (Some(window), true) => (window, in_staged_partition(stage)),
        (None, true) => {
            return Err(Error::configuration(
                "to infer deletes from a slice, the table must keep the watermark's columns, and \
                 their values",
            ));
        }
        // More candidates only cost time, since each is confirmed.
        (window, false) => (window.unwrap_or_else(|| "TRUE".to_owned()), "TRUE".to_owned()),
    };
    stage.session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {MISSING} AS SELECT DISTINCT {} FROM {} t
         WHERE ({window}) AND {partition} AND {} AND {} AND NOT EXISTS (SELECT 1 FROM {} s WHERE {})",
        list(stage.write.key),
        stage.target,
        is_live(stage),
        is_own(stage),
        stage.table,
        same_key(stage),
    ))
}

/// Takes the keys that the source still has off the list, and gives the least cursor of its `returns`.
pub(crate) fn keep_confirmed(
    stage: &Stage<'_>,
    keys: Arc<Feed>,
    returns: Option<&Returns>,
) -> Result<Option<String>> {
    let confirm = |rows: &str| {
        let keys =
            format!("SELECT DISTINCT {} FROM {}", list(stage.write.key), shaped(stage, rows)?);
        stage
            .session
            .run(&format!("DELETE FROM {MISSING} t USING ({keys}) s WHERE {}", same_key(stage)))
    };
    stage.warehouse.inlet.with(keys, |feed| {
        let rows = format!("SELECT * EXCLUDE ({ORDINAL}) FROM {feed}");
        let Some(returns) = returns else { return confirm(&rows).map(|_| None) };
        // A feed can be read only once.
        stage.session.run(&format!("CREATE OR REPLACE TEMP TABLE {KEYS} AS {rows}"))?;
        confirm(&format!("FROM {KEYS}"))?;
        least_returned(stage, returns)
    })
}

/// Some of the source's columns, shaped and labelled as the staged rows are.
fn shaped(stage: &Stage<'_>, rows: &str) -> Result<String> {
    let label = stage
        .write
        .label
        .map(|(column, source)| format!(", {} AS {}", literal(source), name(column)));
    let shaped = shape::query(stage.session, stage.write.shape, rows, true)?;
    Ok(format!("(SELECT *{} FROM (\n{shaped}\n))", label.unwrap_or_default()))
}

fn least_returned(stage: &Stage<'_>, returns: &Returns) -> Result<Option<String>> {
    let Stage { session, target, write, .. } = stage;
    let unread = format!(
        "FROM {KEYS} WHERE ({}) AND ({}) IS NOT TRUE",
        condition(&returns.wanted),
        condition(&returns.read)
    );
    let rows = shaped(stage, &unread)?;
    let same_key = same_key(stage);
    let is_live = is_live(stage);
    let mut has_returned = format!("NOT EXISTS (FROM {target} t WHERE {same_key} AND {is_live})");
    let columns = catalog::describe(session, &format!("FROM {rows}"))?;
    if let Some(flag) = system::source_flag(write, &columns).map(|it| name(&it.name)) {
        let all = shaped(stage, &format!("FROM {KEYS}"))?;
        has_returned +=
            &format!(" AND NOT EXISTS (FROM {all} t WHERE {same_key} AND t.{flag}::BOOLEAN)");
    }
    let least = |cursor: &str, rows: &str| {
        session.text(&format!("SELECT min({})::VARCHAR {rows}", name(cursor)))
    };
    let returned = format!("FROM {rows} s WHERE {has_returned}");
    if *write.shape == Shape::NONE {
        return least(&returns.cursor, &returned);
    }
    // Shaping may have changed the cursor, so any unread row may be the one.
    match session.exists(&format!("SELECT 1 {returned}"))? {
        true => least(&returns.cursor, &unread),
        false => Ok(None),
    }
}

pub(crate) fn apply(stage: &Stage<'_>, is_hard: bool, written: &mut Written) -> Result<()> {
    let (target, system) = (&stage.target, stage.write.system);
    let matches = format!("{} AND {} AND {}", same_key(stage), is_live(stage), is_own(stage));
    written.counts.rows_deleted += match &system.deleted {
        _ if system.validity.is_some() => history::close(stage, MISSING, &matches, "TRUE")?,
        Some(deleted) if !is_hard => stage.session.run(&format!(
            "UPDATE {target} t SET {} = TRUE FROM {MISSING} s WHERE {matches}",
            name(deleted)
        ))?,
        _ => stage
            .session
            .run(&format!("DELETE FROM {target} t USING {MISSING} s WHERE {matches}"))?,
    };
    written.has_rows = stage.session.exists(&format!("SELECT 1 FROM {target}"))?;
    Ok(())
}

fn same_key(stage: &Stage<'_>) -> String {
    join(stage.write.key, " AND ", |column| format!("s.{column} IS NOT DISTINCT FROM t.{column}"))
}

/// Whether a row of `t` is its key's current one, and not marked as deleted.
pub(crate) fn is_live(stage: &Stage<'_>) -> String {
    let is_present = stage
        .write
        .system
        .deleted
        .as_ref()
        .map_or("TRUE".to_owned(), |deleted| format!("t.{} IS NOT TRUE", name(deleted)));
    format!("{is_present} AND {}", history::is_current(stage))
}
