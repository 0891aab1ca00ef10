//! Adds the staged rows, less those that an earlier load has added.

use loadline_bridge::Wanted;
use loadline_db::sql::list;
use loadline_engine::{Overlap, Target, Written};
use loadline_model::Comparison::{GreaterOrEqual, LessOrEqual};
use loadline_model::{Column, Filter, Result, Value, same_name};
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
    if stage.direct.is_some() {
        written.counts.rows_inserted = stage.rows;
        return Ok(());
    }
    let mut replaced = 0;
    let compared = match overlap {
        Overlap::Ignore => Vec::new(),
        Overlap::Drop(columns) => columns.clone(),
        Overlap::Reconcile { shared_columns, guard, key } => {
            if let Some(guard) = guard {
                reconcile::refuse_doubles(stage, target, &[], guard)?;
            }
            let shared = reconcile::shared_columns(stage, target, shared_columns);
            replaced = reconcile::remove_differing(stage, key, &shared)?;
            written.counts.rows_updated =
                replaced + reconcile::fill_columns(stage, target, &shared)?;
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
    written.counts.rows_inserted = stage.session.run(&sql)? - replaced;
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
    session.delete(table, &format!("{ORDINAL} IN ({dropped})"))
}

/// The target's rows that could equal a staged one. The cursor's range lets DuckDB skip the rest.
fn candidates(stage: &Stage<'_>, compared: &[String]) -> Result<String> {
    let is_own = may_be_own(stage.staging.added.label);
    let is_compared = |cursor: &&str| compared.iter().any(|column| same_name(column, cursor));
    let Some(cursor) = stage.cursor().into_iter().next().filter(is_compared) else {
        return stage.need(Wanted::ALL).map(|()| is_own);
    };
    let ends = [stage.extreme("min", cursor, "TRUE")?, stage.extreme("max", cursor, "TRUE")?];
    let has_null = stage.has_null_in(&[cursor])?;

    let bound = |comparison, end: &str| {
        let value = Value::parse(end, &Column::find(&stage.columns, cursor)?.column_type).ok()?;
        Some(Filter::compare(cursor, comparison, value))
    };
    let in_range = ends[0].as_ref().zip(ends[1].as_ref()).map(|(least, greatest)| {
        let bounds = [bound(GreaterOrEqual, least), bound(LessOrEqual, greatest)];
        Filter::all(bounds.into_iter().flatten())
    });
    let is_null = has_null.then(|| Filter::IsNull(cursor.to_owned()));
    stage.need(Wanted::Passing(Filter::any(in_range.into_iter().chain(is_null))))?;

    let [least, greatest] =
        ends.map(|end| end.map_or("NULL".to_owned(), |text| stage.literal(cursor, &text)));
    let cursor = name(cursor);
    let or_null = if has_null { format!(" OR {cursor} IS NULL") } else { String::new() };
    Ok(format!("{is_own} AND ({cursor} BETWEEN {least} AND {greatest}{or_null})"))
}
