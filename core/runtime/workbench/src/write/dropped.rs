//! The staged rows that fail `where`. Each takes its key's stored row away, and is not written itself.

use loadline_bridge::Wanted;
use loadline_db::sql::join;
use loadline_engine::{KeyedWrite, Written};
use loadline_model::Result;

use super::changes::{stored_row_wins, stored_rows};
use super::deletes;
use crate::conditions::{current_rows, same_key};
use crate::scratch::{DROPPED, LEAVING};
use crate::stage::Stage;

/// Marks, closes or removes them, as the load would a deleted row.
pub(super) fn remove_stored(
    stage: &Stage<'_>,
    rules: &KeyedWrite,
    written: &mut Written,
) -> Result<()> {
    if !stage.has_dropped {
        return Ok(());
    }
    let (columns, rows) =
        (stage.staging.roles.key, &format!("(FROM {} WHERE {DROPPED})", stage.table));
    stage.need(Wanted::Matching { columns, rows, filter: current_rows(stage) })?;
    let leaving = stage.session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {LEAVING} AS SELECT DISTINCT {} FROM {rows} s JOIN {} t ON {}
         WHERE {} IS NOT TRUE",
        join(columns, ", ", |column| format!("s.{column}")),
        stored_rows(stage, rules),
        same_key(stage)?,
        stored_row_wins(stage, &rules.winner),
    ))?;
    if leaving > 0 && rules.spares_stored {
        let warning = format!(
            "rows of `{}` that fail `where` stay, since they may be another source's, which \
             `source_column` would tell",
            stage.staging.table
        );
        written.tallies.insert(warning, leaving);
    } else if leaving > 0 {
        written.counts.rows_deleted += deletes::remove(stage, LEAVING, rules.deletes_hard)?;
    }
    Ok(())
}

pub(crate) fn discard(stage: &mut Stage<'_>) -> Result<()> {
    if std::mem::take(&mut stage.has_dropped) {
        stage.remove(DROPPED)?;
        stage.session.run(&format!("ALTER TABLE {} DROP COLUMN {DROPPED}", stage.table))?;
    }
    Ok(())
}
