//! Adds the staged rows, less those that an earlier load has added.

use loadline_db::sql::list;
use loadline_engine::{Overlap, Target, Written};
use loadline_model::{Result, same_name};
use loadline_sql::name;

use super::fingerprint::{Fingerprint, SIGNS, VALUES};
use super::reconcile;
use crate::conditions::may_be_own;
use crate::scratch::ORDINAL;
use crate::stage::Stage;

pub(super) fn write(
    stage: &Stage<'_>,
    target: &Target,
    overlap: &Overlap,
    written: &mut Written,
) -> Result<()> {
    let compared = match overlap {
        Overlap::Ignore => Vec::new(),
        Overlap::Drop(columns) => columns.clone(),
        Overlap::Reconcile { shared_columns, guard } => {
            if let Some(guard) = guard {
                reconcile::refuse_doubles(stage, target, &[], guard)?;
            }
            let shared = reconcile::shared_columns(stage, target, shared_columns);
            written.counts.rows_updated = reconcile::fill_columns(stage, target, &shared)?;
            shared
        }
    };
    if stage.rows > 0 && target.has_rows && !compared.is_empty() {
        written.overlap_dropped = drop_overlap(stage, &compared)?;
    }
    if written.overlap_dropped == stage.rows {
        return Ok(());
    }
    let columns = list(&stage.names());
    let sql =
        format!("INSERT INTO {} ({columns}) SELECT {columns} FROM {}", stage.target, stage.table);
    written.counts.rows_inserted = stage.session.run(&sql)?;
    Ok(())
}

/// Of a row that the target holds n times, drops n copies.
///
/// A stored `0.0` may stand for a staged `-0.0`, since the column may have been a decimal when the
/// row was loaded. So the signs of zeros only decide which of the copies are dropped.
fn drop_overlap(stage: &Stage<'_>, compared: &[String]) -> Result<u64> {
    let Stage { session, table, target, .. } = stage;
    let fingerprint = Fingerprint::of(stage, compared);
    let read_again = format!("FROM {table} WHERE NOT ({})", stage.is_new());
    let staged = fingerprint.select(&[ORDINAL], &read_again);
    let stored =
        fingerprint.select(&[], &format!("FROM {target} t WHERE {}", candidates(stage, compared)?));
    let held = |staged: &str, equal_in: &str, order: &str| {
        format!(
            "SELECT {ORDINAL} FROM {staged} s
             JOIN (SELECT {equal_in}, count(*) AS _loadline_copies,
                     row_number() OVER () AS _loadline_group
                   FROM {stored} GROUP BY {equal_in}) t USING ({equal_in})
             QUALIFY row_number() OVER (PARTITION BY _loadline_group ORDER BY {order})
               <= _loadline_copies"
        )
    };
    let has_mixed_signs = match &fingerprint.signs {
        Some(signs) => session.exists(&format!(
            "SELECT 1 FROM (SELECT hash({signs}) AS signs {read_again})
             HAVING min(signs) <> max(signs)"
        ))?,
        None => false,
    };
    let dropped = if has_mixed_signs {
        let exact = held(&staged, &format!("{VALUES}, {SIGNS}"), ORDINAL);
        let marked = format!("(SELECT *, {ORDINAL} IN ({exact}) AS _loadline_exact FROM {staged})");
        held(&marked, VALUES, &format!("_loadline_exact DESC, {ORDINAL}"))
    } else {
        held(&staged, VALUES, ORDINAL)
    };
    session.run(&format!("DELETE FROM {table} WHERE {ORDINAL} IN ({dropped})"))
}

/// The target's rows that could equal a staged one. The cursor's range lets DuckDB skip the rest.
fn candidates(stage: &Stage<'_>, compared: &[String]) -> Result<String> {
    let mut conditions = vec![may_be_own(stage.staging.added.label)];
    let is_compared = |cursor: &&str| compared.iter().any(|column| same_name(column, cursor));
    if let Some(cursor) = stage.cursor().into_iter().next().filter(is_compared) {
        let end = |aggregate| -> Result<_> {
            Ok(stage
                .extreme(aggregate, cursor, "TRUE")?
                .map_or("NULL".to_owned(), |text| stage.literal(cursor, &text)))
        };
        let or_null = if stage.has_null_in(&[cursor])? {
            format!(" OR {} IS NULL", name(cursor))
        } else {
            String::new()
        };
        conditions.push(format!(
            "({} BETWEEN {} AND {}{or_null})",
            name(cursor),
            end("min")?,
            end("max")?
        ));
    }
    Ok(conditions.join(" AND "))
}
