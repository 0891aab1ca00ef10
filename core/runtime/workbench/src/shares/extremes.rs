//! Compares values that tasks have given as text, in DuckDB's own order for their type.

use loadline_db::catalog::storage_type;
use loadline_db::sql::unnested;
use loadline_model::Comparison::{GreaterOrEqual, LessOrEqual};
use loadline_model::{Column, Filter, Json, Result, Value};
use serde::{Deserialize, Serialize};

use crate::DuckDbWorkbench;

/// The least and the greatest value of a column in some rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Range {
    pub(super) least: String,
    pub(super) greatest: String,
}

impl Range {
    /// Passes the rows that are NULL in the column, or lie between the ends of all the ranges.
    pub fn spanning(workbench: &DuckDbWorkbench, column: &Column, all: &[&Self]) -> Result<Filter> {
        let columns = std::slice::from_ref(column);
        let least = least_of(workbench, columns, all.iter().map(|it| vec![it.least.clone()]))?;
        let greatest =
            greatest_of(workbench, columns, all.iter().map(|it| vec![it.greatest.clone()]))?;
        // An end that is no value, such as `infinity`, stays open.
        let bound = |comparison, end: Vec<String>| {
            let value = Value::parse(&end.concat(), &column.column_type).ok()?;
            Some(Filter::compare(&column.name, comparison, value))
        };
        let between = least.zip(greatest).map(|(least, greatest)| {
            Filter::all(
                bound(GreaterOrEqual, least).into_iter().chain(bound(LessOrEqual, greatest)),
            )
        });
        Ok(Filter::any(between.into_iter().chain([Filter::IsNull(column.name.clone())])))
    }
}

/// The greatest of some tuples of these columns.
pub fn greatest_of(
    workbench: &DuckDbWorkbench,
    columns: &[Column],
    tuples: impl Iterator<Item = Vec<String>>,
) -> Result<Option<Vec<String>>> {
    first(workbench, columns, tuples, "DESC")
}

/// The least of them.
pub fn least_of(
    workbench: &DuckDbWorkbench,
    columns: &[Column],
    tuples: impl Iterator<Item = Vec<String>>,
) -> Result<Option<Vec<String>>> {
    first(workbench, columns, tuples, "ASC")
}

fn first(
    workbench: &DuckDbWorkbench,
    columns: &[Column],
    tuples: impl Iterator<Item = Vec<String>>,
    direction: &str,
) -> Result<Option<Vec<String>>> {
    let names: Vec<_> = (0..columns.len()).map(|place| format!("c{place}")).collect();
    let rows: Json =
        tuples.map(|tuple| Json::from_iter(names.iter().cloned().zip(tuple))).collect();
    let order = names.iter().zip(columns).map(|(name, column)| {
        format!("CAST({name} AS {}) {direction}", storage_type(&column.column_type))
    });
    let query = format!(
        "FROM {} ORDER BY {} LIMIT 1",
        unnested(&Vec::from_iter(names.iter().map(String::as_str))),
        order.collect::<Vec<_>>().join(", ")
    );
    let mut found = workbench.session.rows(&query, &[&rows.to_string()])?;
    Ok(found.pop().map(|tuple| tuple.into_iter().flatten().collect()))
}
