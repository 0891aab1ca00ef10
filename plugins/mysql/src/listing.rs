//! Lists the tables that patterns match.

use std::collections::BTreeMap;

use loadline_sdk::{Error, FoundTable, Result, matches_pattern};

use crate::connection::Connection;
use crate::relation::literal;

const OWN_DATABASES: &str = "'information_schema', 'performance_schema', 'mysql', 'sys'";

/// `pattern` is names between commas, each `table` or `database.table`, with `*` and `?` as wildcards.
/// Only its exact name finds a view.
pub(crate) fn matching_tables(
    connection: &mut Connection,
    pattern: &str,
) -> Result<Vec<FoundTable>> {
    let own = connection.server.database.clone();
    let scope = match &own {
        _ if pattern.contains('.') => format!("TABLE_SCHEMA NOT IN ({OWN_DATABASES})"),
        Some(own) => format!("TABLE_SCHEMA = {}", literal(own)),
        None => {
            return Err(Error::configuration("no database is named")
                .hint("end the URL in /DATABASE, or write a pattern such as 'shop.*'"));
        }
    };
    let mut rows = |list: &str, view: &str, rest: &str| {
        connection.rows::<3>(&format!("SELECT TABLE_SCHEMA, TABLE_NAME, {list} FROM information_schema.{view} WHERE {scope} {rest}"))
    };

    let mut tables = BTreeMap::new();
    for [schema, name, kind] in rows("TABLE_TYPE", "TABLES", "")? {
        let is_own = own.as_ref() == Some(&schema);
        let matches = |one: &str| {
            let is_named = match one.trim().split_once('.') {
                Some((database, table)) => {
                    matches_pattern(database, &schema) && matches_pattern(table, &name)
                }
                None => is_own && matches_pattern(one.trim(), &name),
            };
            is_named
                && (["BASE TABLE", "SYSTEM VERSIONED"].contains(&&*kind)
                    || !one.contains(['*', '?']))
        };
        if pattern.split(',').any(matches) {
            let mut table = FoundTable::default();
            (table.name, table.default_schema) = (name.clone(), own.clone());
            table.schema = (!is_own).then(|| schema.clone());
            table.params.set("schema", schema.as_str());
            table.params.set("table", name.as_str());
            tables.insert((schema, name), table);
        }
    }
    if tables.is_empty() {
        return Err(Error::configuration(format!(
            "no table on {} matches `{pattern}`",
            connection.server
        ))
        .hint("write a pattern such as '*', and check that the user has SELECT"));
    }
    for [schema, name, column] in rows("COLUMN_NAME", "COLUMNS", "ORDER BY ORDINAL_POSITION")? {
        tables.entry((schema, name)).and_modify(|table| table.columns.push(column));
    }
    let keys =
        rows("COLUMN_NAME", "STATISTICS", "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")?;
    for [schema, name, column] in keys {
        tables.entry((schema, name)).and_modify(|table| table.primary_key.push(column));
    }
    // MariaDB adds a hidden column to the key of a table that keeps its history.
    for table in tables.values_mut() {
        table.primary_key.retain(|column| column != "row_end" || table.columns.contains(column));
    }
    Ok(tables.into_values().collect())
}
