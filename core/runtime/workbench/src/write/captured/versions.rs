//! Gives a history a version for each transaction that has changed a key.
//!
//! A key's first version of the batch meets the stored one, which the ordinary write knows how to
//! close or amend. The later ones only follow each other, and are added here.

use loadline_bridge::Wanted;
use loadline_db::sql::{join, list, literal};
use loadline_engine::{KeyedWrite, Written};
use loadline_model::changes::{COMMIT, COMMITTED_AT, OPERATION, Operation};
use loadline_model::{Result, is_among};
use loadline_sql::name;

use super::operations::{has_truncate, is, is_old};
use super::unchanged;
use crate::conditions::{current_rows, is_current, same_values};
use crate::scratch::{LEAVING, ORDINAL, SPANS, VERSIONS};
use crate::stage::Stage;
use crate::system::{self, data_columns};
use crate::write::fingerprint::{Fingerprint, SIGNS, VALUES};
use crate::write::{dropped, history};

/// Set on a row of [`VERSIONS`] that ends its key's last version, and opens none.
const ENDS: &str = "_loadline_ends";
/// Set on one that is left on the stage.
const IS_FIRST: &str = "_loadline_first";

/// Lists every version in [`VERSIONS`], and leaves only each key's first on the stage.
pub(crate) fn set_apart(
    stage: &mut Stage<'_>,
    rules: &KeyedWrite,
    written: &mut Written,
) -> Result<()> {
    unchanged::fill(stage, written)?;
    if has_truncate(stage)? {
        spell_out_truncates(stage)?;
    }
    let Stage { session, table, target, staging, .. } = &*stage;
    let ([from, ..], key) = (history::validity(stage)?, list(staging.roles.key));
    let in_turn = format!("PARTITION BY {key} ORDER BY {ORDINAL}");

    // A transaction's last row of a key is its only version, and one that differs in nothing that
    // counts continues the version before it.
    let counts = |it: &&str| !is_among(it, &rules.amended) || is_among(it, staging.roles.key);
    let fingerprint = Fingerprint::of(stage, &Vec::from_iter(data_columns(stage).filter(counts)));
    let last_of_each = format!(
        "FROM (SELECT *, {} OR {} AS {ENDS} FROM {table}
           QUALIFY row_number() OVER (PARTITION BY {key}, {COMMIT} ORDER BY {ORDINAL} DESC) = 1)",
        is_old(),
        stage.is_dropped()
    );
    let kept = staging.roles.key.iter().map(String::as_str).chain([ORDINAL, COMMITTED_AT, ENDS]);
    let state = format!("if({ENDS}, NULL, row({VALUES}, {SIGNS}))");
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {SPANS} AS
         SELECT {key}, _loadline_number, max({ORDINAL}) AS {ORDINAL}, any_value({ENDS}) AS {ENDS},
           min(_loadline_at) AS _loadline_at
         FROM (SELECT *, sum(_loadline_opens::INT) OVER ({in_turn}) AS _loadline_number FROM (
           SELECT {key}, {ORDINAL}, {ENDS},
             CAST(max({COMMITTED_AT}) OVER ({in_turn}) AS TIMESTAMP) AS _loadline_at,
             row_number() OVER ({in_turn}) = 1
               OR {state} IS DISTINCT FROM lag({state}) OVER ({in_turn}) AS _loadline_opens
           FROM {}))
         GROUP BY {key}, _loadline_number",
        fingerprint.select(&Vec::from_iter(kept), &last_of_each)
    ))?;

    // A clock may step back, and two versions of a key must not overlap.
    let (columns, filter) = (staging.roles.key, current_rows(stage));
    stage.need(Wanted::Matching { columns, rows: SPANS, filter })?;
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {VERSIONS} AS
         SELECT u.* REPLACE (greatest(s._loadline_at, t._loadline_began) AS {from}), s.{ENDS},
           s._loadline_number = 1 AND NOT s.{ENDS} AS {IS_FIRST}
         FROM {SPANS} s JOIN {table} u ON u.{ORDINAL} = s.{ORDINAL} AND {}
         LEFT JOIN (SELECT {key}, max({from}) AS _loadline_began FROM {target} t WHERE {} GROUP BY {key}) t
           ON {}",
        join(columns, " AND ", |it| format!("u.{it} IS NOT DISTINCT FROM s.{it}")),
        is_current(stage),
        same_values(columns),
    ))?;
    session.delete(table, "TRUE")?;
    stage.rows = session.run(&format!(
        "INSERT INTO {table} SELECT * EXCLUDE ({ENDS}, {IS_FIRST}) FROM {VERSIONS} WHERE {IS_FIRST}"
    ))?;
    dropped::discard(stage)
}

/// Puts a delete of every key that may have a row by then in place of each truncate.
fn spell_out_truncates(stage: &mut Stage<'_>) -> Result<()> {
    stage.need(Wanted::Passing(current_rows(stage)))?;
    let Stage { session, table, target, staging, .. } = &*stage;
    let (key, is_truncate) = (list(staging.roles.key), is(Operation::Truncate));
    stage.rows += session.run(&format!(
        "INSERT INTO {table} ({key}, {OPERATION}, {COMMIT}, {COMMITTED_AT}, {ORDINAL})
         SELECT DISTINCT {key}, {}, u.{COMMIT}, u.{COMMITTED_AT}, u.{ORDINAL}
         FROM (SELECT {key}, {ORDINAL} AS _loadline_written FROM {table} WHERE NOT {is_truncate}
               UNION ALL SELECT {key}, -1 FROM {target} t WHERE {})
         ASOF JOIN (SELECT {COMMIT}, {COMMITTED_AT}, {ORDINAL} FROM {table} WHERE {is_truncate}) u
           ON _loadline_written < u.{ORDINAL}",
        literal(Operation::Delete.name()),
        is_current(stage)
    ))?;
    stage.remove(&is_truncate)
}

/// Closes each key's current version where the next of [`VERSIONS`] begins, and adds those.
pub(crate) fn add(stage: &Stage<'_>, written: &mut Written) -> Result<()> {
    let Stage { session, target, staging, .. } = stage;
    let ([from, to, current], key) = (history::validity(stage)?, list(staging.roles.key));
    let in_turn = format!("OVER (PARTITION BY {key} ORDER BY {ORDINAL})");
    let next = session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {LEAVING} AS SELECT {key}, {from}, {ENDS} FROM {VERSIONS}
         WHERE NOT {IS_FIRST} QUALIFY row_number() {in_turn} = 1"
    ))?;
    if next == 0 {
        return Ok(());
    }
    let close = |ends: bool| {
        let matches = format!("s.{ENDS} = {ends} AND {}", same_values(staging.roles.key));
        history::close(stage, LEAVING, &matches, &ends.to_string(), &format!("s.{from}"))
    };
    written.counts.rows_deleted += close(true)?;
    close(false)?;

    let mut values = format!(
        "coalesce(_loadline_next, {}) AS {to}, _loadline_next IS NULL AS {current}",
        system::end_of_time()
    );
    if let Some(deleted) = &staging.added.system.deleted {
        values += &format!(", _loadline_is_deleted AS {}", name(deleted));
    }
    let later = format!(
        "FROM (SELECT *, lead({from}) {in_turn} AS _loadline_next,
                 lead({ENDS}, 1, FALSE) {in_turn} AS _loadline_is_deleted,
                 lag({ENDS}, 1, FALSE) {in_turn} AS _loadline_is_new
               FROM {VERSIONS}) WHERE NOT ({IS_FIRST} OR {ENDS})"
    );
    let columns = list(&stage.names());
    let added = session.run(&format!(
        "INSERT INTO {target} ({columns}) SELECT {columns} FROM (SELECT * REPLACE ({values}) {later})"
    ))?;
    let count = |which: &str| session.count(&format!("SELECT count(*) {later} AND {which}"));
    let inserted = count("_loadline_is_new")?;
    written.counts.rows_inserted += inserted;
    written.counts.rows_updated += added - inserted;
    written.counts.rows_deleted += count("_loadline_is_deleted")?;
    Ok(())
}
