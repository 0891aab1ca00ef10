//! Finds the staged rows that a destination cannot hold: those with a NUL in a text.

use loadline_model::destination::Kind;
use loadline_model::{Error, RejectedRow, Result};
use loadline_plan::Shape;
use loadline_sql::name;

use loadline_db::sql::{join, literal};

use crate::stage::Stage;

/// Removes them from the stage. Shaping may yet clean a value, so shaped rows are left to fail.
pub(crate) fn take(stage: &mut Stage<'_>, limit: usize) -> Result<Vec<RejectedRow>> {
    let Stage { session, table, staging, .. } = &*stage;
    let texts = stage.columns.iter().filter(|it| it.column_type.to_string().contains("VARCHAR"));
    let has_nul = |column: &str| format!("contains(CAST({} AS VARCHAR), chr(0))", name(column));
    let cases: String =
        texts.map(|it| format!(" WHEN {} THEN {}", has_nul(&it.name), literal(&it.name))).collect();
    if stage.link.is_none_or(|it| it.holds(Kind::Nul))
        || *staging.shape != Shape::NONE
        || cases.is_empty()
    {
        return Ok(Vec::new());
    }

    let culprit = format!("CASE{cases} END");
    let own: Vec<_> = stage.fields.iter().map(|field| field.name()).collect();
    let row = format!("to_json(struct_pack({}))", join(&own, ", ", |it| format!("{it} := {it}")));
    let is_unstorable = format!("{culprit} IS NOT NULL AND NOT {}", stage.is_dropped());
    let rows = format!("FROM {table} WHERE {is_unstorable}");
    let found = session
        .rows(&format!("SELECT {culprit}, {row}::VARCHAR {rows} LIMIT {}", limit + 1), &[])?;
    let reject = |pair: &[String]| {
        let (column, table) = (&pair[0], staging.table);
        let reason = format!("the column `{column}` of `{table}` cannot hold the character NUL");
        RejectedRow::new(Error::data(reason), &pair[1])
    };
    let found: Vec<_> = found.into_iter().flatten().flatten().collect();
    let rejected: Vec<_> = found.chunks_exact(2).map(reject).collect();
    if let Some(RejectedRow { error, .. }) = rejected.get(limit) {
        return Err(error
            .clone()
            .context("more rows are bad than `max_rejects` allows; one of them"));
    }
    if !rejected.is_empty() {
        stage.remove(&is_unstorable)?;
    }
    Ok(rejected)
}
