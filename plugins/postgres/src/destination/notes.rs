//! Keeps the host's note on each table. This is a stored format.
//!
//! A note names its table as a `regclass`, which a dump of the database carries over, and which a
//! table that is dropped and made again no longer matches. A comment would need the table's owner, and
//! would come back with one table's old rows when only that is restored.

use loadline_sdk::{Result, TableName};

use super::alter;
use super::tables::Found;
use crate::connection::Connection;
use crate::literal::literal;

const TABLE: &str = "_loadline.table_notes";

fn exists(connection: &Connection) -> Result<bool> {
    let sql = "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relname = 'table_notes' AND nspname = '_loadline'";
    Ok(!connection.rows(sql)?.is_empty())
}

pub(super) fn read(connection: &Connection, table: &Found) -> Result<Option<String>> {
    if !exists(connection)? {
        return Ok(None);
    }
    let (oid, name) = (table.oid, literal(&table.name));
    let sql = format!("SELECT note FROM {TABLE} WHERE relation = {oid} AND name = {name}");
    Ok(connection.table(&sql)?.pop().map(|[note]| note))
}

pub(super) fn write(connection: &Connection, table: &Found, note: &str) -> Result<()> {
    if !exists(connection)? {
        alter::prepare_schema(connection, &TableName::reserved(""))?;
        connection.run(&format!(
            "CREATE TABLE IF NOT EXISTS {TABLE}
             (relation regclass NOT NULL, name text PRIMARY KEY, note text NOT NULL)"
        ))?;
    }
    connection.run(&format!(
        "INSERT INTO {TABLE} VALUES ({}, {}, {})
         ON CONFLICT (name) DO UPDATE SET relation = excluded.relation, note = excluded.note",
        table.oid,
        literal(&table.name),
        literal(note)
    ))
}

pub(super) fn remove(connection: &Connection, table: &Found) -> Result<()> {
    match exists(connection)? {
        true => {
            connection.run(&format!("DELETE FROM {TABLE} WHERE name = {}", literal(&table.name)))
        }
        false => Ok(()),
    }
}
