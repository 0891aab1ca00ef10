//! A load's [`Shape`] as one query.

use loadline_db::Session;
use loadline_model::{Column, Error, Result, same_name};
use loadline_plan::{ColumnRule, Shape};
use loadline_sql::name;

use loadline_db::catalog::{self, storage_type};

use crate::queries::bring::has_word;
use crate::scratch::ORDINAL;

/// The shaped rows of the query `rows`.
/// If that `is_partial`, rules for columns which it lacks are left out.
pub(crate) fn query(
    session: &Session,
    shape: &Shape,
    rows: &str,
    is_partial: bool,
) -> Result<String> {
    let mut sql = match &shape.query {
        Some((query, table)) => format!("WITH {} AS ({rows}) FROM (\n{query}\n)", name(table)),
        None => rows.to_owned(),
    };
    for list in &shape.transformations {
        sql = format!("SELECT {list}\nFROM ({sql})");
    }
    if shape.columns.is_empty() {
        return Ok(sql);
    }

    let columns = catalog::describe(session, &sql)?;
    let added = shape.columns.iter().filter(|rule| Column::find(&columns, &rule.name).is_none());
    let (calculated, lost): (Vec<_>, Vec<_>) = added.partition(|rule| rule.expression.is_some());
    if let Some(rule) = lost.first().filter(|_| !is_partial) {
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        return Err(Error::configuration(format!("the source has no column `{}`", rule.name))
            .hint(format!("its columns are: {}", names.join(", "))));
    }
    let own = columns.iter().map(|column| {
        let rule = shape.columns.iter().find(|rule| same_name(&rule.name, &column.name));
        rule.map_or_else(|| name(&column.name), select_item)
    });
    Ok(format!(
        "SELECT {} FROM ({sql})",
        own.chain(calculated.into_iter().map(select_item)).collect::<Vec<_>>().join(", ")
    ))
}

/// The same for rows that have an [`ORDINAL`], which each shaped row keeps. A shape's query would not.
pub(crate) fn numbered_query(
    session: &Session,
    shape: &Shape,
    rows: &str,
    is_partial: bool,
) -> Result<String> {
    let mut numbered = shape.clone();
    for list in &mut numbered.transformations {
        *list = format!("{ORDINAL}, {list}");
    }
    query(session, &numbered, rows, is_partial)
}

/// The parts of a shape that may read other tables.
pub(crate) fn subqueries(shape: &Shape) -> Vec<&str> {
    let expressions = shape.columns.iter().flat_map(|rule| &rule.expression);
    let parts = shape.transformations.iter().chain(expressions).filter(|it| has_word(it, "from"));
    shape.query.iter().map(|(query, _)| query).chain(parts).map(String::as_str).collect()
}

fn select_item(rule: &ColumnRule) -> String {
    let value = rule
        .expression
        .as_ref()
        .map_or_else(|| name(&rule.name), |expression| format!("({expression}\n)"));
    let value = rule
        .cast
        .as_ref()
        .map_or(value.clone(), |to| format!("CAST({value} AS {})", storage_type(to)));
    format!("{value} AS {}", name(&rule.new_name))
}
