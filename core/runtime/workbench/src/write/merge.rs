//! Puts each changed row in place of the stored row with its key.
//!
//! This deletes and inserts, which is many times faster than DuckDB's `MERGE INTO`.

use loadline_engine::Written;
use loadline_model::Result;
use loadline_sql::name;

use super::changes::Changes;
use crate::scratch::CHANGES;
use crate::stage::Stage;
use crate::system;

pub(super) fn replace_rows(changes: &Changes<'_>, written: &mut Written) -> Result<()> {
    let Stage { session, table, target, staging, .. } = changes.stage;
    let mut replaced = 0;
    if changes.found > 0 {
        replaced = session.delete_matching(target, CHANGES, &changes.replaces())?;
    }
    if let Some(last_seen) = &staging.added.system.last_seen {
        session.run(&format!(
            "UPDATE {target} t SET {} = {} FROM {table} s WHERE {}",
            name(last_seen),
            system::now(staging),
            changes.same_key
        ))?;
    }
    changes.insert("TRUE", replaced, written)
}

/// Spares a linked destination the sending of rows that would only be overwritten. Says whether it could.
pub(super) fn overwrite_copy(stage: &Stage<'_>, written: &mut Written) -> Result<bool> {
    let Some(copy) = &stage.copy else { return Ok(false) };
    let Some(found) = copy.overwrite(stage.staging.roles.key, &stage.table, &stage.columns)? else {
        return Ok(false);
    };
    written.counts.rows_updated = found;
    written.counts.rows_inserted = stage.rows.saturating_sub(found);
    Ok(true)
}
