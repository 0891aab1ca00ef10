//! Checks that a cursor's values, as the host compares them, grow as they do on the server.

use loadline_sdk::{ColumnType, Error, Result};
use tokio_postgres::types::Type;

use crate::connection::Connection;
use crate::relation::Relation;

/// A UUID of versions 1 to 5, none of which begins with the time.
const UNORDERED_UUID: &str = "^[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$";

/// Refuses a cursor that arrives as text although the server orders it in another way.
pub(crate) fn require_order(
    connection: &Connection,
    relation: &Relation,
    cursor: &[String],
) -> Result<()> {
    for column in cursor.iter().filter_map(|name| relation.column(name)) {
        let Some(server_type) = &column.server_type else { continue };
        let remedy = match server_type.name() {
            "uuid" => "or, if they grow as those of version 7 do, declare it `text` in `columns`",
            _ if column.column_type() != ColumnType::Text || sorts_as_text(server_type) => continue,
            "pg_lsn" => "or make a number of it in a `query`, by subtracting '0/0'",
            _ => "or make one of it in a `query`",
        };
        let error = Error::configuration(format!(
            "`{}` has the type {}, which cannot be a cursor, since its order is not known here",
            column.field.name(),
            server_type.name()
        ));
        return Err(connection.blame(
            error.hint(format!("set `cursor_field` to a number or a timestamp, {remedy}")),
        ));
    }
    Ok(())
}

fn sorts_as_text(server_type: &Type) -> bool {
    ["text", "varchar", "bpchar", "char", "name", "citext", "macaddr", "macaddr8"]
        .contains(&server_type.name())
}

/// A warning if the cursor leads with random UUIDs, judged by the first rows that pass `condition`.
pub(crate) fn uuid_warning(
    connection: &Connection,
    relation: &Relation,
    cursor: &[String],
    condition: &str,
) -> Result<Option<String>> {
    let first = cursor.first().and_then(|name| relation.column(name));
    let Some(column) = first.filter(|column| column.column_type() == ColumnType::Text) else {
        return Ok(None);
    };
    let [is_random] = connection.row(&format!(
        "SELECT bool_or(value ~* '{UNORDERED_UUID}')
         FROM (SELECT {} AS value FROM {} WHERE {condition} LIMIT 100) sample",
        Relation::ordered(column),
        relation.from
    ))?;
    Ok((is_random == "t").then(|| {
        format!(
            "the cursor `{}` holds UUIDs that do not grow with time, so most new rows fall below \
             the watermark and are not loaded; set `cursor_field` to a timestamp or a sequence",
            column.field.name()
        )
    }))
}
