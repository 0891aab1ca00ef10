//! What DuckDB's catalog says of a table, and what Loadline notes on a column in its comment.
//!
//! A comment is dropped with its column, which a note kept elsewhere would not be.

use loadline_model::{Column, ColumnType, Precision, Result, TableName};
use loadline_sql::name;

use crate::session::Session;
use crate::sql::literal;

/// On a VARCHAR column that has held only NULLs, whose real type is yet to be seen.
const UNTYPED: &str = "[loadline:untyped]";
/// On a TIMESTAMP_NS column of instants, since TIMESTAMPTZ has only microseconds.
const IN_UTC: &str = "[loadline:UTC]";

/// The name of the DuckDB type that stores a type.
pub fn storage_type(column_type: &ColumnType) -> String {
    match column_type {
        ColumnType::Null => ColumnType::Text,
        ColumnType::Instant(Precision::Nanos) => ColumnType::Timestamp(Precision::Nanos),
        ColumnType::Instant(_) => ColumnType::INSTANT,
        other => other.clone(),
    }
    .to_string()
}

/// The note that a column needs, if its storage type does not say all.
pub fn note(column_type: &ColumnType) -> Option<&'static str> {
    match column_type {
        ColumnType::Null => Some(UNTYPED),
        ColumnType::Instant(Precision::Nanos) => Some(IN_UTC),
        _ => None,
    }
}

/// Whether that name is a view's.
pub fn is_view(session: &Session, table: &TableName) -> Result<bool> {
    Ok(!lookup(session, table, "view_name", "duckdb_views()", "view_name", "")?.is_empty())
}

/// The table's columns that can be written, with the types that their notes give them.
pub fn columns(session: &Session, table: &TableName) -> Result<Vec<Column>> {
    let select = "column_name, data_type, coalesce(comment, '')";
    let written = "AND is_generated IS NOT TRUE ORDER BY column_index";
    let rows = lookup(session, table, select, "duckdb_columns()", "table_name", written)?;
    let column = |row: Vec<String>| {
        let column_type = match ColumnType::named(&row[1]) {
            ColumnType::Text if row[2] == UNTYPED => ColumnType::Null,
            ColumnType::Timestamp(Precision::Nanos) if row[2] == IN_UTC => {
                ColumnType::Instant(Precision::Nanos)
            }
            plain => plain,
        };
        Column::new(&row[0], column_type)
    };
    Ok(rows.into_iter().map(column).collect())
}

/// The table's comment, which is empty if it has none. `None` if there is no such table.
pub fn comment(session: &Session, table: &TableName) -> Result<Option<String>> {
    Ok(lookup(session, table, "coalesce(comment, '')", "duckdb_tables()", "table_name", "")?
        .concat()
        .pop())
}

/// Every table that has a comment, with it.
pub fn comments(session: &Session) -> Result<Vec<(TableName, String)>> {
    let sql = "SELECT schema_name, table_name, comment FROM duckdb_tables()
               WHERE database_name = ? AND comment IS NOT NULL";
    let rows = session.rows(sql, &[session.database().catalog()])?;
    let texts: Vec<_> = rows.into_iter().flatten().flatten().collect();
    let named =
        |row: &[String]| Some((TableName::new(Some(&row[0]), &row[1]).ok()?, row[2].clone()));
    Ok(texts.chunks_exact(3).filter_map(named).collect())
}

fn lookup(
    session: &Session,
    table: &TableName,
    select: &str,
    from: &str,
    key: &str,
    rest: &str,
) -> Result<Vec<Vec<String>>> {
    // Names ignore ASCII case only, which `lower` would not respect.
    let is = |column: &str| {
        format!(
            "translate({column}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz') = ?"
        )
    };
    let sql = format!(
        "SELECT {select} FROM {from} WHERE database_name = ? AND {} AND {} {rest}",
        is("schema_name"),
        is(key)
    );
    let schema = table.schema().to_ascii_lowercase();
    let table = table.table().to_ascii_lowercase();
    let rows = session.rows(&sql, &[session.database().catalog(), &schema, &table])?;
    Ok(rows.into_iter().map(|row| row.into_iter().flatten().collect()).collect())
}

/// Gives a column the [`note`] of its type, or none.
pub fn set_note(session: &Session, table: &str, column: &Column) -> Result<()> {
    let note = note(&column.column_type).map_or("NULL".to_owned(), literal);
    session.run(&format!("COMMENT ON COLUMN {table}.{} IS {note}", name(&column.name))).map(drop)
}

/// The columns that a query gives.
pub fn describe(session: &Session, query: &str) -> Result<Vec<Column>> {
    let rows =
        session.rows(&format!("SELECT column_name, column_type FROM (DESCRIBE {query})"), &[])?;
    let texts: Vec<_> = rows.into_iter().flatten().flatten().collect();
    Ok(texts
        .chunks_exact(2)
        .map(|pair| Column::new(&pair[0], ColumnType::named(&pair[1])))
        .collect())
}
