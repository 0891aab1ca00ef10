//! Creates schemas, tables and indexes, and changes a table's columns.

use loadline_sdk::arrow_schema::Field;
use loadline_sdk::destination::metadata;
use loadline_sdk::sql::name;
use loadline_sdk::{Error, NUMBERS_AS_TEXT, Result, TableName};

use super::tables::{self, Found, folded, key_of, schema_of};
use crate::connection::Connection;
use crate::literal::literal;
use crate::{encode, source_types};

const MAX_NAME_BYTES: usize = 63;
/// Readers queue up behind a statement that waits for a table's lock, so it soon gives way.
const LOCK_TIMEOUT: &str = "3s";
/// A table cannot be altered or indexed while deferred checks of its rows are pending.
const CHECK_NOW: &str = "SET CONSTRAINTS ALL IMMEDIATE";

/// Refuses the names that the server would cut short.
pub(super) fn require_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let too_long = names.into_iter().filter(|name| name.len() > MAX_NAME_BYTES);
    let too_long: Vec<_> = too_long.map(|name| format!("`{name}`")).collect();
    if too_long.is_empty() {
        return Ok(());
    }
    let message =
        format!("a name can have at most {MAX_NAME_BYTES} bytes: {}", too_long.join(", "));
    Err(Error::configuration(message).hint("rename it in the source, or in a query"))
}

/// The quoted name of a table's schema, if that exists.
pub(super) fn find_schema(connection: &Connection, table: &TableName) -> Result<Option<String>> {
    let schema = schema_of(table);
    let found = connection.table(&format!(
        "SELECT nspname FROM pg_namespace WHERE {} = {} ORDER BY nspname::text = {schema}",
        folded("nspname"),
        folded(&schema)
    ))?;
    Ok(found.last().map(|[schema]| name(schema)))
}

/// Gives the quoted name of the schema in which a table is to be made. It waits for any other run
/// that is making the same schema, or one of Loadline's own tables.
pub(super) fn prepare_schema(connection: &Connection, table: &TableName) -> Result<String> {
    require_names([table.schema(), table.table()])?;
    if let Some(schema) = find_schema(connection, table)?.filter(|_| !table.is_reserved()) {
        return Ok(schema);
    }
    let schema = schema_of(table);
    let [_, own] =
        connection.row(&format!("SELECT pg_advisory_xact_lock({}), {schema}", key_of(&schema)))?;
    match find_schema(connection, table)? {
        Some(schema) => Ok(schema),
        None => connection.run(&format!("CREATE SCHEMA {}", name(&own))).map(|()| name(&own)),
    }
}

/// The type of the column that each field gets: its source's, if this database has that.
pub(super) fn column_types(connection: &Connection, fields: &[&Field]) -> Result<Vec<String>> {
    let labels: Vec<_> =
        fields.iter().flat_map(|field| source_types::of(field)).map(literal).collect();
    let known: Vec<[String; 2]> = match labels.is_empty() {
        true => Vec::new(),
        // Only a text that is a type's name and nothing else gets past this. What lies inside a
        // composite, or an array of domains, may be narrower here than at the source.
        false => connection.table(&format!(
            "SELECT DISTINCT label, CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) END
             FROM unnest(ARRAY[{}]) label
               JOIN pg_type t ON t.oid = CASE WHEN label !~ '--|/[*]' THEN to_regtype(label) END
               LEFT JOIN pg_type member ON member.oid = t.typelem
             WHERE t.typtype <> 'c' AND coalesce(member.typtype, 'b') NOT IN ('c', 'd')",
            labels.join(", ")
        ))?,
    };
    let column_type = |field: &&Field| {
        let has_base = |base: &str| base.is_empty() || source_types::of(field).any(|it| it == base);
        let is_known = |label: &&str| known.iter().any(|[it, base]| it == label && has_base(base));
        let label = source_types::of(field).find(is_known);
        Ok(match (label, field.metadata().get(metadata::JSON).map(String::as_str)) {
            (Some(label), _) => label.to_owned(),
            (_, Some("value")) => "jsonb".to_owned(),
            (_, Some(_)) => "json".to_owned(),
            _ if field.metadata().contains_key(NUMBERS_AS_TEXT) => "numeric".to_owned(),
            _ => encode::type_name(field)?,
        })
    };
    fields.iter().map(column_type).collect()
}

fn definitions(connection: &Connection, fields: &[&Field]) -> Result<Vec<String>> {
    require_names(fields.iter().map(|field| field.name().as_str()))?;
    let types = fields.iter().zip(column_types(connection, fields)?);
    Ok(types.map(|(field, own)| format!("{} {own}", name(field.name()))).collect())
}

/// The table, after it or any columns that it lacks have been created.
pub(super) fn provide(
    connection: &Connection,
    table: &TableName,
    fields: &[&Field],
) -> Result<Found> {
    let Some(found) = tables::find(connection, table)? else {
        let columns = definitions(connection, fields)?.join(", ");
        let name = format!("{}.{}", prepare_schema(connection, table)?, name(table.table()));
        if tables::find(connection, table)?.is_none() {
            connection.run(&format!("CREATE TABLE {name} ({columns})"))?;
        }
        return tables::get(connection, table);
    };
    let new: Vec<_> =
        fields.iter().copied().filter(|it| found.column(it.name()).is_none()).collect();
    if new.is_empty() {
        return Ok(found);
    }
    let added = definitions(connection, &new)?.into_iter().map(|it| format!("ADD COLUMN {it}"));
    run(connection, &found.name, added)?;
    tables::get(connection, table)
}

/// Alters a table by these actions, if there are any.
pub(super) fn run(
    connection: &Connection,
    table: &str,
    actions: impl Iterator<Item = String>,
) -> Result<()> {
    let actions: Vec<_> = actions.collect();
    if actions.is_empty() {
        return Ok(());
    }
    let altered = connection.run(&format!(
        "{CHECK_NOW}; SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; ALTER TABLE {table} {};
         SET LOCAL lock_timeout TO DEFAULT",
        actions.join(", ")
    ));
    altered.map_err(|error| match error.context("cannot change its columns") {
        error if error.message.contains("on view") || error.message.contains(": view") => {
            error.hint("drop the view for this run, or hold the source to its types with `columns`")
        }
        error => error,
    })
}

/// Whether a view or a rule reads a column, so that its type cannot change.
pub(super) fn is_in_view(connection: &Connection, table: &Found, column: &str) -> Result<bool> {
    let found = connection.rows(&format!(
        "SELECT FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
         WHERE classid = 'pg_rewrite'::regclass AND refobjid = {} AND attname = {}",
        table.oid,
        literal(column)
    ))?;
    Ok(!found.is_empty())
}

/// Whether an index finds the rows that have given values in these columns, and few others.
pub(super) fn has_index(connection: &Connection, table: &Found, key: &[&str]) -> Result<bool> {
    let names: Vec<_> = key.iter().map(|column| literal(column)).collect();
    let found = connection.rows(&format!(
        "SELECT FROM pg_index, LATERAL (
           SELECT array_agg(attnum) AS wanted FROM pg_attribute
           WHERE attrelid = indrelid AND attname IN ({})) k
         WHERE indrelid = {} AND indisvalid AND indpred IS NULL
           AND (wanted <@ (indkey::int2[])[:{}]
                OR (indisunique AND (indkey::int2[])[:indnkeyatts - 1] <@ wanted))",
        names.join(", "),
        table.oid,
        key.len() - 1
    ))?;
    Ok(!found.is_empty())
}

/// Gives a table an index on its key, unless it has one or is another role's.
pub(super) fn index(connection: &Connection, table: &Found, key: &[String]) -> Result<()> {
    let columns = key.iter().filter_map(|column| table.column(column));
    let key: Vec<_> = columns.filter(|it| it.has_equality()).map(|it| it.name.as_str()).collect();
    if key.is_empty() || !table.is_owned || has_index(connection, table, &key)? {
        return Ok(());
    }
    let columns: Vec<_> = key.into_iter().map(name).collect();
    connection.run(&format!("{CHECK_NOW}; CREATE INDEX ON {} ({})", table.name, columns.join(", ")))
}
