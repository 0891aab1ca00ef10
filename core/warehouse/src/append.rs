//! Adds the staged rows, less those that an earlier load has added.

use loadline_engine::{Overlap, Target, Written};
use loadline_model::{Result, same_name};
use loadline_sql::name;

use crate::stage::Stage;
use crate::text::{ORDINAL, join, list, literal};

pub(crate) fn write(
    stage: &Stage<'_>,
    target: &Target,
    overlap: Option<Overlap>,
    written: &mut Written,
) -> Result<()> {
    if let Some(overlap) = overlap.filter(|overlap| target.has_rows && !overlap.columns.is_empty())
    {
        written.already_held = drop_held(stage, &overlap)?;
    }
    let columns = list(&stage.names());
    let sql =
        format!("INSERT INTO {} ({columns}) SELECT {columns} FROM {}", stage.target, stage.table);
    written.counts.rows_inserted = stage.session.run(&sql)?;
    Ok(())
}

/// Of a row that the target holds n times, drops the first n copies.
fn drop_held(stage: &Stage<'_>, overlap: &Overlap) -> Result<u64> {
    let Stage { table, target, .. } = stage;
    let (columns, candidates) = (list(&overlap.columns), candidates(stage, overlap)?);
    let is_new = stage.is_new();
    let is_equal = join(&overlap.columns, " AND ", |column| {
        format!("s.{column} IS NOT DISTINCT FROM t.{column}")
    });
    stage.session.run(&format!(
        "DELETE FROM {table} WHERE {ORDINAL} IN (
           SELECT s.{ORDINAL} FROM (FROM {table} WHERE NOT ({is_new})) s
           JOIN (SELECT {columns}, count(*) AS _loadline_copies,
             row_number() OVER () AS _loadline_group
                 FROM {target} WHERE {candidates} GROUP BY {columns}) t ON {is_equal}
           QUALIFY row_number() OVER (PARTITION BY _loadline_group
             ORDER BY s.{ORDINAL}) <= _loadline_copies)"
    ))
}

/// The target's rows that could equal a staged one. The cursor's range lets DuckDB skip the rest.
fn candidates(stage: &Stage<'_>, overlap: &Overlap) -> Result<String> {
    let mut conditions = vec!["TRUE".to_owned()];
    if let Some((label, source)) = stage.write.label.map(|(column, source)| (name(column), source))
    {
        // Rows with no label date from before there was one, and may be this source's.
        conditions.push(format!("({label} = {} OR {label} IS NULL)", literal(source)));
    }
    let is_compared =
        |cursor: &&str| overlap.columns.iter().any(|column| same_name(column, cursor));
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
