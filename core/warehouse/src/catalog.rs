//! What DuckDB's catalog says of a table, and what Loadline notes there in comments.
//!
//! A comment is dropped with its table or column, which a note kept elsewhere would not be.

use loadline_db::Session;
use loadline_engine::Target;
use loadline_model::{Column, ColumnType, Error, Precision, Result, TableName};
use loadline_sql::name;

use crate::text::literal;

const TAG: &str = "[loadline:";
/// On a VARCHAR column that has held only NULLs, whose real type is yet to be seen.
const UNTYPED: &str = "[loadline:untyped]";
/// On a TIMESTAMP_NS column of instants, since TIMESTAMPTZ has only microseconds.
const IN_UTC: &str = "[loadline:UTC]";

/// The name of the DuckDB type that stores a type.
pub(crate) fn storage_type(column_type: &ColumnType) -> String {
    match column_type {
        ColumnType::Null => ColumnType::Text,
        ColumnType::Instant(Precision::Nanos) => ColumnType::Timestamp(Precision::Nanos),
        ColumnType::Instant(_) => ColumnType::INSTANT,
        other => other.clone(),
    }
    .to_string()
}

/// The note that a column needs, if its storage type does not say all.
pub(crate) fn note(column_type: &ColumnType) -> Option<&'static str> {
    match column_type {
        ColumnType::Null => Some(UNTYPED),
        ColumnType::Instant(Precision::Nanos) => Some(IN_UTC),
        _ => None,
    }
}

pub(crate) fn is_view(session: &Session, table: &TableName) -> Result<bool> {
    Ok(!lookup(session, table, "view_name", "duckdb_views()", "view_name", "")?.is_empty())
}

pub(crate) fn target(session: &Session, table: &TableName) -> Result<Option<Target>> {
    if is_view(session, table)? {
        return Err(Error::configuration(format!("`{table}` is a view")).hint("load into a table"));
    }
    let Some(comment) = comment(session, table)? else { return Ok(None) };
    let from = "(SELECT table_catalog AS database_name, table_schema AS schema_name, * FROM \
        information_schema.columns)";
    let written = "AND is_generated IS DISTINCT FROM 'ALWAYS' ORDER BY ordinal_position";
    let rows = lookup(
        session,
        table,
        "column_name, data_type, coalesce(column_comment, '')",
        from,
        "table_name",
        written,
    )?;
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
    Ok(Some(Target {
        columns: rows.into_iter().map(column).collect(),
        mark: split_comment(&comment).1.map(str::to_owned),
        has_rows: session.exists(&format!("SELECT 1 FROM {}", session.table(table)))?,
    }))
}

/// The table's comment, which is empty if it has none. `None` if there is no such table.
pub(crate) fn comment(session: &Session, table: &TableName) -> Result<Option<String>> {
    Ok(lookup(session, table, "coalesce(comment, '')", "duckdb_tables()", "table_name", "")?
        .concat()
        .pop())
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
    let (schema, table) = (table.schema().to_ascii_lowercase(), table.table().to_ascii_lowercase());
    let rows = session.rows(&sql, &[session.database().catalog(), &schema, &table])?;
    Ok(rows.into_iter().map(|row| row.into_iter().flatten().collect()).collect())
}

/// The user's own words, and the mark.
fn split_comment(comment: &str) -> (&str, Option<&str>) {
    match comment.rsplit_once(TAG).and_then(|(words, rest)| Some((words, rest.strip_suffix(']')?)))
    {
        Some((words, mark)) => (words.trim_end(), Some(mark)),
        None => (comment, None),
    }
}

/// Puts the mark after the user's words in the comment that the table had.
pub(crate) fn set_mark(
    session: &Session,
    table: &TableName,
    earlier_comment: &str,
    mark: &str,
) -> Result<()> {
    let comment = format!("{} {TAG}{mark}]", split_comment(earlier_comment).0);
    session
        .run(&format!(
            "COMMENT ON TABLE {} IS {}",
            session.table(table),
            literal(comment.trim_start())
        ))
        .map(drop)
}

pub(crate) fn set_note(session: &Session, table: &str, column: &Column) -> Result<()> {
    let note = note(&column.column_type).map_or("NULL".to_owned(), literal);
    session.run(&format!("COMMENT ON COLUMN {table}.{} IS {note}", name(&column.name))).map(drop)
}

/// The columns that a query gives.
pub(crate) fn describe(session: &Session, query: &str) -> Result<Vec<Column>> {
    let rows =
        session.rows(&format!("SELECT column_name, column_type FROM (DESCRIBE {query})"), &[])?;
    let texts: Vec<_> = rows.into_iter().flatten().flatten().collect();
    Ok(texts
        .chunks_exact(2)
        .map(|pair| Column::new(&pair[0], ColumnType::named(&pair[1])))
        .collect())
}
