//! Matches the stored rows with those that were read again under a changed definition.

use loadline_bridge::Wanted;
use loadline_db::sql::{join, list};
use loadline_engine::{DoublingGuard, Target};
use loadline_model::{Column, Result, same_name};
use loadline_plan::Shape;

use super::fingerprint::{Fingerprint, VALUES};
use crate::conditions::{is_live, may_be_own, same_values};
use crate::scratch::{CHANGES, ORDINAL, UNMATCHED};
use crate::stage::Stage;
use crate::system::data_columns;

/// The stage's columns that the stored rows have values in too, given the source's that they have.
pub(super) fn shared_columns(
    stage: &Stage<'_>,
    target: &Target,
    of_source: &[String],
) -> Vec<String> {
    let is_shared = |name: &&str| match *stage.staging.shape == Shape::NONE {
        true => of_source.iter().any(|shared| same_name(shared, name)),
        false => Column::find(&target.columns, name).is_some(),
    };
    data_columns(stage).filter(is_shared).map(str::to_owned).collect()
}

/// Fails if a row that matches no stored one may be a stored row that now reads differently.
///
/// A stored row that nothing matches has either left the source or changed its reading. It is taken
/// to have left, unless an unmatched row was read before or resembles it.
pub(super) fn refuse_doubles(
    stage: &Stage<'_>,
    target: &Target,
    key: &[String],
    guard: &DoublingGuard,
) -> Result<()> {
    stage.need(Wanted::ALL)?;
    let shared = &shared_columns(stage, target, &guard.shared_columns);
    let session = stage.session;
    let cursor = stage.cursor();
    let stored = format!("FROM {} t WHERE {}", stage.target, is_stored_row(stage));
    let staged = format!("FROM {} s WHERE NOT ({})", stage.table, stage.is_new());
    let (lost, gained) = match key {
        _ if shared.is_empty() => (format!("SELECT 1 {stored}"), format!("SELECT 1 {staged}")),
        [] => {
            let [stored, staged] =
                [stored, staged].map(|rows| format!("SELECT {} {rows}", list(shared)));
            (format!("{stored} EXCEPT ALL {staged}"), format!("{staged} EXCEPT ALL {stored}"))
        }
        key => {
            let is_same = same_values(key);
            let columns = list(shared);
            let Stage { table, target, .. } = stage;
            (
                format!(
                    "SELECT {columns} {stored} AND NOT EXISTS (FROM {table} s WHERE {is_same})"
                ),
                format!(
                    "SELECT {columns} {staged} AND NOT EXISTS (FROM {target} t WHERE {is_same})"
                ),
            )
        }
    };
    let lost = session.count(&format!("CREATE OR REPLACE TEMP TABLE {UNMATCHED} AS {lost}"))?;
    if lost == 0
        || session.count(&format!("CREATE OR REPLACE TEMP TABLE {CHANGES} AS {gained}"))? == 0
    {
        return Ok(());
    }

    // Another zone or spelling moves times and cursors, and leaves the other columns alone.
    let is_cursor = |name: &str| cursor.iter().any(|it| same_name(it, name));
    let is_temporal = |name: &str| {
        Column::find(&stage.columns, name).is_some_and(|it| it.column_type.is_temporal())
    };
    let is_steady = |name: &&String| !is_cursor(name) && !is_temporal(name);
    let steady: Vec<_> = shared.iter().filter(is_steady).collect();
    let agree_in =
        |columns: &[&String]| format!("EXISTS (FROM {UNMATCHED} t WHERE {})", same_values(columns));
    // With no other column to go by, a cursor that is no time is evidence enough.
    let is_cursor_steady = !cursor.is_empty() && !cursor.iter().any(|it| is_temporal(it));
    // With no column in common, nothing can show that a row is new.
    let mut signs = vec![shared.is_empty().to_string()];
    if !steady.is_empty() || !is_cursor_steady {
        signs.push(agree_in(&steady));
    }
    let shared_cursor: Vec<_> = shared.iter().filter(|name| is_cursor(name)).collect();
    if shared_cursor.len() == cursor.len() {
        signs.push(stage.on_target(&guard.read_before).unwrap_or_else(|| "TRUE".to_owned()));
    }
    signs.extend((!shared_cursor.is_empty()).then(|| agree_in(&shared_cursor)));
    if !session.exists(&format!("SELECT 1 FROM {CHANGES} s WHERE ({})", signs.join(") OR (")))? {
        return Ok(());
    }
    let mut refusal = guard.refusal.clone();
    refusal.message = format!("{}: {lost}", refusal.message);
    Err(refusal)
}

/// Removes each stored row that differs from the staged one with its key, if neither side has another.
pub(super) fn remove_differing(
    stage: &Stage<'_>,
    key: &[String],
    shared: &[String],
) -> Result<u64> {
    if key.is_empty() {
        return Ok(0);
    }
    stage.need(Wanted::ALL)?;
    let Stage { session, table, target, .. } = stage;
    let (is_stored, columns) = (is_stored_row(stage), list(key));
    let names: Vec<_> = key.iter().map(String::as_str).collect();
    let [staged, stored] = [format!("FROM {table}"), format!("FROM {target} t WHERE {is_stored}")]
        .map(|rows| Fingerprint::of(stage, shared).select(&names, &rows));
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {UNMATCHED} AS SELECT {columns}
         FROM (SELECT *, TRUE AS _loadline_staged FROM {staged} UNION ALL SELECT *, FALSE FROM {stored})
         GROUP BY {columns}
         HAVING count(*) = 2 AND count_if(_loadline_staged) = 1 AND min({VALUES}) <> max({VALUES})"
    ))?;
    let is_listed = format!("EXISTS (FROM {UNMATCHED} s WHERE {})", same_values(key));
    session.delete(target, &format!("{is_stored} AND {is_listed}"))
}

/// With no key, each stored row takes the columns that it lacks from a staged row that equals it.
pub(super) fn fill_columns(stage: &Stage<'_>, target: &Target, shared: &[String]) -> Result<u64> {
    let is_lacking = |name: &&str| !shared.iter().any(|it| same_name(it, name));
    let lacking: Vec<_> = data_columns(stage).filter(is_lacking).collect();
    if lacking.is_empty() || shared.is_empty() {
        return Ok(0);
    }
    stage.need(Wanted::ALL)?;
    let session = stage.session;
    let is_stored = is_stored_row(stage);
    let names = target.columns.iter().map(|column| column.name.as_str()).chain(stage.row_id());
    let kept: Vec<_> = names.filter(|name| !lacking.iter().any(|it| same_name(it, name))).collect();
    let values = Fingerprint::of(stage, shared).values;
    let numbered = |table: &str, order: &str, rows: &str| {
        let copy = format!("row_number() OVER (PARTITION BY {VALUES} ORDER BY {order})");
        let rows = format!("SELECT *, {values} AS {VALUES} FROM {table} t WHERE {rows}");
        format!("(SELECT *, {copy} AS _loadline_copy FROM ({rows}))")
    };
    // A column may be named `rowid`, so rows cannot be updated one by one, and all are written anew.
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {CHANGES} AS
         SELECT {}, {}, s._loadline_copy IS NOT NULL AS _loadline_found
         FROM {} t LEFT JOIN {} s ON s._loadline_copy = t._loadline_copy
           AND s.{VALUES} = t.{VALUES}",
        join(&kept, ", ", |it| format!("t.{it}")),
        join(&lacking, ", ", |it| format!("if(s._loadline_copy IS NULL, t.{it}, s.{it}) AS {it}")),
        numbered(&stage.target, &list(&lacking), &is_stored),
        numbered(&stage.table, ORDINAL, &format!("NOT ({})", stage.is_new())),
    ))?;
    session.delete(&stage.target, &is_stored)?;
    let columns = list(&[kept, lacking].concat());
    session.run(&format!(
        "INSERT INTO {} ({columns}) SELECT {columns} FROM {CHANGES}",
        stage.target
    ))?;
    session.count(&format!("SELECT count(*) FROM {CHANGES} WHERE _loadline_found"))
}

/// Whether a row of `t` is live, and may be this source's.
fn is_stored_row(stage: &Stage<'_>) -> String {
    format!("{} AND {}", may_be_own(stage.staging.added.label), is_live(stage))
}
