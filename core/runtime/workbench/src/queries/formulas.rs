//! Keeps a spreadsheet from running the cells of a CSV file as formulas.

use loadline_db::Session;
use loadline_model::{ColumnType, Result};
use loadline_sql::name;

use loadline_db::catalog;
use loadline_db::sql::literal;

/// A spreadsheet may trim the spaces, and in some locales it takes the full-width signs too.
const FORMULA: &str = r"^[\t\r\n]|^\s*[-=+@－＝＋＠]";
const NUMBER: &str = r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?";

/// The query with a `'` before each value and column name that begins like a formula.
pub(crate) fn escape(session: &Session, query: &str) -> Result<String> {
    use ColumnType::{Decimal, Double, Float, Integer};
    let from = format!("FROM (\n{query}\n)");
    let columns = catalog::describe(session, &from)?;
    let names: Vec<_> = columns.iter().map(|column| literal(&column.name)).collect();
    let names = format!("SELECT {} FROM unnest([{}]) t(name)", escaped("name"), names.join(", "));
    let headers = session.rows(&names, &[])?.into_iter().flatten().flatten();

    let select = columns.iter().zip(headers).map(|(column, header)| {
        let value = format!("t.{}", name(&column.name));
        let value = match column.column_type {
            Integer { .. } | Decimal { .. } | Float | Double => value,
            _ => escaped(&format!("CAST({value} AS VARCHAR)")),
        };
        format!("{value} AS {}", name(&header))
    });
    Ok(format!("SELECT {} {from} t", select.collect::<Vec<_>>().join(", ")))
}

fn escaped(text: &str) -> String {
    format!(
        "CASE WHEN regexp_matches({text}, '{FORMULA}') AND NOT regexp_full_match({text}, '{NUMBER}')
           THEN '''' || {text} ELSE {text} END"
    )
}
