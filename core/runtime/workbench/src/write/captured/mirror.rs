//! Folds changes to each key's last row, so that an ordinary merge can write them.

use loadline_db::sql::list;
use loadline_engine::{DeletedRows, KeyedWrite, MissingRows, Written};
use loadline_model::changes::Operation;
use loadline_model::{Filter, Result};
use loadline_sql::name;

use super::operations::{drop_truncated, has_truncate, is, is_old};
use super::unchanged;
use crate::scratch::{LEAVING, ORDINAL};
use crate::stage::Stage;
use crate::write::{deletes, duplicates};

/// Takes away the stored rows of the keys that end up deleted, and gives the rules of the merge.
pub(crate) fn fold(
    stage: &mut Stage<'_>,
    rules: &KeyedWrite,
    written: &mut Written,
) -> Result<KeyedWrite> {
    let mut rules = rules.clone();
    if has_truncate(stage)? {
        rules.deletes = Some(DeletedRows::Missing(MissingRows::InWindow(Filter::EVERYTHING)));
    }
    match stage.staging.added.system.deleted.as_ref().filter(|_| !rules.deletes_hard) {
        Some(mark) => {
            unchanged::fill(stage, written)?;
            mark_deleted(stage, mark)?;
        }
        None => {
            drop_truncated(stage)?;
            unchanged::fill(stage, written)?;
        }
    }
    let (table, key) = (stage.table.clone(), list(stage.staging.roles.key));
    if duplicates::has_any(stage)? {
        stage.remove(&format!(
            "{ORDINAL} NOT IN (SELECT max({ORDINAL}) FROM {table} GROUP BY {key})"
        ))?;
    }

    let is_old = is_old();
    let leaving = format!(
        "CREATE OR REPLACE TEMP TABLE {LEAVING} AS SELECT {key} FROM {table} WHERE {is_old}"
    );
    if stage.session.count(&leaving)? > 0 {
        stage.need_matching(stage.staging.roles.key, LEAVING)?;
        written.counts.rows_deleted += deletes::remove(stage, LEAVING, rules.deletes_hard)?;
        stage.remove(&is_old)?;
    }
    Ok(rules)
}

/// A row that is only marked keeps its last values, even if those came in the batch of its delete.
fn mark_deleted(stage: &mut Stage<'_>, mark: &str) -> Result<()> {
    let (table, key) = (stage.table.clone(), list(stage.staging.roles.key));
    let (is_old, is_truncate) = (is_old(), is(Operation::Truncate));
    stage.session.run(&format!(
        "UPDATE {table} SET {} = TRUE WHERE {ORDINAL} IN (
           SELECT {ORDINAL} FROM {table} QUALIFY {ORDINAL} < greatest(
             max({ORDINAL}) FILTER ({is_old}) OVER (PARTITION BY {key}),
             (SELECT max({ORDINAL}) FROM {table} WHERE {is_truncate})))",
        name(mark)
    ))?;
    let has_values = format!(
        "SELECT {ORDINAL} FROM {table} QUALIFY bool_or(NOT {is_old}) OVER (PARTITION BY {key})"
    );
    stage.remove(&format!("{is_truncate} OR ({is_old} AND {ORDINAL} IN ({has_values}))"))
}
