//! Removes the stored rows that the staged ones take the place of, besides those with their keys.

use loadline_bridge::Wanted;
use loadline_db::sql::literal;
use loadline_engine::Superseded;
use loadline_model::{Column, Comparison, Error, Filter, Result, Value};
use loadline_sql::name;

use super::{history, partitions};
use crate::conditions::{is_own, may_be_own, same_key};
use crate::stage::Stage;

/// Counts the rows. A history closes them instead.
pub(super) fn remove(stage: &Stage<'_>, superseded: Option<&Superseded>) -> Result<u64> {
    let Some(superseded) = superseded else { return Ok(0) };
    let is_history = stage.staging.added.system.validity.is_some();
    // Which staged row `s` keeps the stored row with its key in place.
    let mut keeps = is_history.then(|| "TRUE".to_owned());
    let rows = match superseded {
        Superseded::Rows(filter) => {
            stage.need(Wanted::Passing(stage.stored_filter(filter)))?;
            stage.on_target(filter).ok_or_else(not_found)?
        }
        Superseded::Partitions => {
            partitions::need_staged(stage)?;
            partitions::is_staged(stage)?
        }
        Superseded::Items { column, ids, must_be_found } => {
            let column = Column::find(&stage.columns, stage.staging.shape.target_name(column));
            let column = &column.ok_or_else(not_found)?.name;
            let of_item =
                |id: &String| Filter::compare(column, Comparison::Equal, Value::Text(id.clone()));
            let unnamed = must_be_found.then(|| Filter::IsNull(column.clone()));
            stage.need(Wanted::Passing(Filter::any(ids.iter().map(of_item).chain(unnamed))))?;
            let column = name(column);
            if stage.staging.edit_tracking.is_some() {
                let is_same_item = format!("s.{column} = t.{column}");
                keeps = Some(format!("if({}, {is_same_item}, {is_history})", stage.is_unchanged()));
            }
            let listed: Vec<_> = ids.iter().map(|id| literal(id)).collect();
            let is_listed = format!("t.{column} IN ({})", listed.join(", "));
            if *must_be_found {
                require_rows_of_each(stage, &column, &is_listed, ids.len())?;
            }
            is_listed
        }
    };
    let mut rows = format!("({rows}) AND {}", is_own(stage.staging.added.label));
    if let Some(keeps) = keeps {
        let same_key = same_key(stage)?;
        rows += &format!(" AND NOT EXISTS (FROM {} s WHERE {same_key} AND {keeps})", stage.table);
    }
    match is_history {
        true => history::end(stage, "(SELECT 1)", &rows),
        false => stage.session.delete(&stage.target, &rows),
    }
}

/// An item's rows may have been loaded before the column that names it was added.
fn require_rows_of_each(
    stage: &Stage<'_>,
    column: &str,
    is_listed: &str,
    items: usize,
) -> Result<()> {
    let stored = format!("FROM {} t WHERE {}", stage.target, may_be_own(stage.staging.added.label));
    if !stage.exists_anywhere(&format!("SELECT 1 {stored} AND t.{column} IS NULL"))? {
        return Ok(());
    }
    let query = format!("SELECT DISTINCT CAST(t.{column} AS VARCHAR) {stored} AND {is_listed}");
    let found = match stage.share() {
        Some(link) => link.found_anywhere(&query)?.len(),
        None => stage.session.rows(&query, &[])?.len(),
    };
    if found < items {
        return Err(not_found().hint(format!(
            "they were loaded without {column}; restore the file, or rebuild the table with \
             --full-refresh"
        )));
    }
    Ok(())
}

fn not_found() -> Error {
    Error::data("a file has changed, and its earlier rows cannot be found")
        .hint("keep the `file_column` in the query, or use --full-refresh")
}
