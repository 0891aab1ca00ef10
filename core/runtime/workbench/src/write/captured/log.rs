//! Keeps a log of changes which, replayed in order, gives the source's table.

use loadline_db::sql::{list, literal, row};
use loadline_engine::{Overlap, Target, Written};
use loadline_model::changes::Operation;
use loadline_model::{Error, Result};
use loadline_sql::name;

use super::operations::is;
use crate::scratch::{ORDINAL, PARTED};
use crate::stage::Stage;
use crate::system::{self, data_columns};
use crate::write::append;
use crate::write::fingerprint::Fingerprint;

/// An update stays one only if its row keeps its key, and passes `where` before and after.
pub(crate) fn append(
    stage: &mut Stage<'_>,
    target: &Target,
    key: &[String],
    written: &mut Written,
) -> Result<()> {
    let Stage { session, table, .. } = &*stage;
    let [change, ..] = columns(stage)?;
    let (is_before, is_dropped) = (is(Operation::Before), stage.is_dropped());
    let rows = format!("(SELECT *, {is_dropped} AS _loadline_fails FROM {table})");
    let keeps_key = match key {
        [] => "FALSE".to_owned(),
        key => format!("{} IS NOT DISTINCT FROM {}", row("s", key), row("t", key)),
    };
    let parted = session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {PARTED} AS
         SELECT unnest([s.{ORDINAL}, t.{ORDINAL}])
         FROM (FROM {rows} WHERE {is_before}) s JOIN {rows} t ON t.{ORDINAL} = s.{ORDINAL} + 1
         WHERE NOT ({keeps_key}) OR s._loadline_fails OR t._loadline_fails"
    ))?;
    if parted > 0 {
        let [delete, insert] = [Operation::Delete, Operation::Insert].map(|it| literal(it.name()));
        session.run(&format!(
            "UPDATE {table} SET {change} = if({is_before}, {delete}, {insert}) WHERE {ORDINAL} IN (FROM {PARTED})"
        ))?;
    }
    let is_left_out = format!("{change} = {}", literal(Operation::Before.name()));
    stage
        .remove(&format!("{is_left_out} OR ({is_dropped} AND NOT {})", is(Operation::Truncate)))?;
    append::write(stage, target, &Overlap::Ignore, written)
}

/// The snapshot's rows follow a truncate, so that a replay forgets the rows before them.
pub(crate) fn restart(stage: &Stage<'_>, target: &Target, written: &mut Written) -> Result<()> {
    if target.has_rows {
        stage.session.run(&format!(
            "INSERT INTO {} ({}) VALUES ({}, {}, -1, {})",
            stage.target,
            columns(stage)?.join(", "),
            literal(Operation::Truncate.name()),
            stage.staging.added.snapshot_commit,
            system::now(&stage.staging)
        ))?;
    }
    append::write(stage, target, &Overlap::Ignore, written)?;
    written.counts.rows_inserted += u64::from(target.has_rows);
    Ok(())
}

/// A subquery of the rows that a replay of the log's `rows` leaves.
pub(crate) fn replayed(stage: &Stage<'_>, rows: &str, key: &[String]) -> Result<String> {
    let [change, commit, sequence, _] = columns(stage)?;
    let [delete, truncate] = [Operation::Delete, Operation::Truncate].map(|it| literal(it.name()));
    let place = format!("row({commit}, {sequence})");
    let since = format!(
        "FROM {rows} WHERE {commit} IS NOT NULL AND ({place} <= (
           SELECT max({place}) FROM {rows} WHERE {change} = {truncate})) IS NOT TRUE"
    );
    Ok(match key {
        [] => {
            let digest = Fingerprint::of(stage, &Vec::from_iter(data_columns(stage))).digest();
            let same = format!("PARTITION BY {digest}");
            format!(
                "({since} QUALIFY {change} <> {delete} AND row_number() OVER ({same}, {change} = {delete})
                   <= sum(if({change} = {delete}, -1, 1)) OVER ({same}))"
            )
        }
        key => format!(
            "({since} QUALIFY {change} <> {delete}
               AND row_number() OVER (PARTITION BY {} ORDER BY {commit} DESC, {sequence} DESC) = 1)",
            list(key)
        ),
    })
}

fn columns(stage: &Stage<'_>) -> Result<[String; 4]> {
    let columns = stage.staging.added.system.log.as_ref();
    let columns = columns.ok_or_else(|| Error::internal("the table keeps no log"))?;
    Ok(columns.each_ref().map(|column| name(column)))
}
