//! Finds the target's keys that a load did not read, and marks or removes their rows.

use std::sync::Arc;

use loadline_engine::{Feed, Missing, Written};
use loadline_model::{Error, Result};
use loadline_sql::name;

use crate::stage::{MISSING, Stage};
use crate::text::{ORDINAL, join, list, literal};
use crate::writing::{in_staged_partition, is_own};
use crate::{history, shape};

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
         WHERE ({window}) AND {partition} AND {} AND NOT EXISTS (SELECT 1 FROM {} s WHERE {})",
        list(stage.write.key),
        stage.target,
        is_live(stage),
        stage.table,
        same_key(stage),
    ))
}

/// Takes the keys that the source still has off the list.
pub(crate) fn spare(stage: &Stage<'_>, keys: Arc<Feed>) -> Result<()> {
    let label = stage
        .write
        .label
        .map(|(column, source)| format!(", {} AS {}", literal(source), name(column)))
        .unwrap_or_default();
    stage.warehouse.inlet.with(keys, |feed| {
        let shaped = shape::query(
            stage.session,
            stage.write.shape,
            &format!("SELECT * EXCLUDE ({ORDINAL}) FROM {feed}"),
            true,
        )?;
        let key = list(stage.write.key);
        let sql = format!(
            "DELETE FROM {MISSING} t USING (SELECT DISTINCT {key} FROM (SELECT *{label} FROM \
             (\n{shaped}\n))) s WHERE {}",
            same_key(stage)
        );
        stage.session.run(&sql).map(drop)
    })
}

pub(crate) fn apply(stage: &Stage<'_>, is_hard: bool, written: &mut Written) -> Result<()> {
    let (target, system) = (&stage.target, stage.write.system);
    let matches = format!("{} AND {}", same_key(stage), is_live(stage));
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

fn is_live(stage: &Stage<'_>) -> String {
    let is_present = stage
        .write
        .system
        .deleted
        .as_ref()
        .map_or("TRUE".to_owned(), |deleted| format!("t.{} IS NOT TRUE", name(deleted)));
    format!("{is_present} AND {} AND {}", history::is_current(stage), is_own(stage))
}
