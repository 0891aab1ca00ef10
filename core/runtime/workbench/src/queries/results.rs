//! Prepares a query whose rows are to leave DuckDB through Arrow, with no value changed on the way.

use loadline_db::duckdb::Statement;
use loadline_db::duckdb::core::{LogicalTypeHandle, LogicalTypeId};
use loadline_db::{Session, translate};
use loadline_model::{Error, Result};
use loadline_sql::name;

use loadline_db::catalog;

/// Runs all but the last of the statements, and prepares that one. Its columns that Arrow cannot
/// carry become text.
pub(crate) fn prepare<'a>(session: &'a Session, sql: &str) -> Result<Statement<'a>> {
    let statement = session.connection().prepare(sql).map_err(translate)?;
    let casts: Vec<_> = (0..statement.column_count())
        .map(|index| text_type(&statement.column_logical_type(index)))
        .collect();
    let Some(first_cast) = casts.iter().position(Option::is_some) else { return Ok(statement) };

    let query = sql.trim_end_matches(|last: char| last == ';' || last.is_whitespace());
    let from = format!("FROM (\n{query}\n)");
    // Anything but a single query fails to parse as a subquery, and so is not run again.
    let columns = catalog::describe(session, &from).map_err(|_| {
        Error::configuration(format!(
            "column {} of the result has a type that can be given only as text",
            first_cast + 1
        ))
        .hint("cast it to VARCHAR, or run the query by itself")
    })?;
    let select = columns.iter().zip(casts).map(|(column, cast)| {
        let column = name(&column.name);
        cast.map_or(column.clone(), |to| format!("CAST({column} AS {to}) AS {column}"))
    });
    let sql = format!("SELECT {} {from}", select.collect::<Vec<_>>().join(", "));
    session.connection().prepare(&sql).map_err(translate)
}

/// The type of text that stands in for a column's own, if it needs one. In Arrow a `TIMETZ` loses
/// its zone, a large `UHUGEINT` turns negative, and a `BIT` or `BIGNUM` is DuckDB's internal bytes.
fn text_type(column_type: &LogicalTypeHandle) -> Option<&'static str> {
    use LogicalTypeId::{Bignum, Bit, TimeTZ, UHugeint, Variant};
    match column_type.id() {
        Bignum | Bit | TimeTZ | UHugeint => Some("VARCHAR"),
        Variant => Some("JSON"),
        _ => (0..column_type.num_children()).find_map(|index| text_type(&column_type.child(index))),
    }
}
