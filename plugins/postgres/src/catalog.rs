//! Finds a table by the name that a user gives.

use loadline_sdk::database::TableOption;
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result};

use crate::connection::Connection;
use crate::literal::literal;

/// Begins the name of a table that holds a load's rows until they are published.
pub(crate) const STAGE_PREFIX: &str = "_loadline_stage_";
pub(crate) const RELATIONS: &str =
    "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace";

pub(crate) struct Table {
    pub(crate) oid: u32,
    /// Quoted, with its schema.
    pub(crate) name: String,
    /// Whether its rows have a `ctid` and an `xmin` that the role may read.
    pub(crate) is_heap: bool,
    /// Whether other tables inherit from it. Partitions do not count.
    pub(crate) has_children: bool,
}

/// Whether the primary key keeps any two rows from agreeing in these columns.
pub(crate) fn is_unique(
    connection: &Connection,
    table: &Table,
    columns: &[String],
) -> Result<bool> {
    let columns: Vec<_> = columns.iter().map(|it| format!("lower({})", literal(it))).collect();
    let [is_unique] = connection.row(&format!(
        "SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = {} AND indisprimary AND NOT EXISTS (
           SELECT FROM pg_attribute
           WHERE attrelid = indrelid AND attnum = ANY (indkey) AND lower(attname) NOT IN ({})))",
        table.oid,
        columns.join(", ")
    ))?;
    Ok(is_unique == "t" && !table.has_children)
}

/// The table of exactly that name, else the only one whose name differs in case or quotes.
pub(crate) fn find(connection: &Connection, table: &TableOption) -> Result<Option<Table>> {
    let (written, unquoted) =
        (literal(&table.to_string()), literal(&table.to_string().replace('"', "")));
    let own_name = if table.schema.is_none() {
        "CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text END"
    } else {
        "NULL"
    };
    let found: Vec<[String; 6]> = connection.table(&format!(
        "SELECT c.oid, n.nspname, c.relname,
                c.relkind IN ('r', 'p', 'm') AND has_table_privilege(c.oid, 'SELECT'),
                c.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
                spelled IN ({written}, {unquoted})
         FROM {RELATIONS}, unnest(ARRAY[n.nspname || '.' || c.relname, {own_name}]) spelled
         WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f')
           AND lower(spelled) IN (lower({written}), lower({unquoted}))
         ORDER BY 6 DESC, c.relname = spelled DESC"
    ))?;
    match found.as_slice() {
        [[.., is_exact], _, ..] if is_exact != "t" => Err(connection.blame(
            Error::configuration("several tables have that name in another case")
                .hint("spell it exactly"),
        )),
        [[oid, schema, own, is_heap, has_children, _], ..] => Ok(Some(Table {
            oid: oid.parse().map_err(Error::internal)?,
            name: format!("{}.{}", name(schema), name(own)),
            is_heap: is_heap == "t",
            has_children: has_children == "t",
        })),
        [] => Ok(None),
    }
}
