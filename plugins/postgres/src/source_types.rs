//! Labels each column that is read with its own type, so that another PostgreSQL can restore it.

use loadline_sdk::Result;
use loadline_sdk::arrow_schema::Field;
use loadline_sdk::destination::metadata::SOURCE_TYPE;
use tokio_postgres::Column;

use crate::connection::Connection;

const PREFIX: &str = "postgres:";

/// A label for each column, unless its type means nothing in another database.
pub(crate) fn labels(connection: &Connection, columns: &[Column]) -> Result<Vec<Option<String>>> {
    let row = |(place, column): (usize, &Column)| {
        let (table, number) = (column.table_oid().unwrap_or(0), column.column_id().unwrap_or(0));
        format!(
            "({place}, {}::oid, {}, {table}::oid, {number})",
            column.type_().oid(),
            column.type_modifier()
        )
    };
    let rows: Vec<_> = columns.iter().enumerate().map(row).collect();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    // A result describes a domain by its base type, so the column's own is looked up too.
    let labels = connection.rows(&format!(
        "SELECT CASE WHEN typtype <> 'p' AND typname !~ '^_?(reg|record$)' THEN '{PREFIX}' || concat_ws(E'\\n',
                  nullif(format_type(atttypid, atttypmod), format_type(t.oid, modifier)),
                  format_type(t.oid, modifier)) END
         FROM (VALUES {}) c (place, type, modifier, relation, number) JOIN pg_type t ON t.oid = type
           LEFT JOIN pg_attribute ON attrelid = relation AND attnum = number
         ORDER BY place",
        rows.join(", ")
    ))?;
    Ok(labels.into_iter().map(|mut row| row.pop().flatten()).collect())
}

/// The types in a field's label, best first.
pub(crate) fn of(field: &Field) -> impl Iterator<Item = &str> {
    let label = field.metadata().get(SOURCE_TYPE).and_then(|label| label.strip_prefix(PREFIX));
    label.into_iter().flat_map(str::lines)
}
