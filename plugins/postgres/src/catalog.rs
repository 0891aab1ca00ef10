//! Finds tables by the names and patterns that users give.

use loadline_sdk::sql::name;
use loadline_sdk::{Error, FoundTable, Result, serde_json};

use crate::connection::Connection;
use crate::literal::literal;
use crate::options::TableOption;
use crate::session;

const RELATIONS: &str =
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

/// `pattern` is names between commas, each `table` or `schema.table`, with `*` and `?` as wildcards.
///
/// No row is in two of the tables. A partition is left to its parent. A table whose inheritance
/// children all match is read without them. Any other parent is read with its children, and then has
/// no key, since PostgreSQL enforces a key only within one table.
pub(crate) fn matching_tables(connection: &Connection, pattern: &str) -> Result<Vec<FoundTable>> {
    let matches = |one: &str| {
        let like = one
            .trim()
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_")
            .replace('*', "%")
            .replace('?', "_");
        match like.split_once('.') {
            Some((schema, table)) => format!(
                "n.nspname ILIKE {} AND c.relname ILIKE {}",
                literal(schema),
                literal(table)
            ),
            None => format!("pg_table_is_visible(c.oid) AND c.relname ILIKE {}", literal(&like)),
        }
    };
    let rows = session::look_up(connection, &format!(
        "WITH RECURSIVE matched AS (
           SELECT c.oid FROM {RELATIONS}
           WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_'
             AND n.nspname <> 'information_schema' AND ({})),
         family (ancestor, child) AS (
           SELECT inhparent, inhrelid FROM pg_inherits JOIN pg_class p ON p.oid = inhparent
           WHERE p.relkind = 'r' AND inhparent IN (TABLE matched)
           UNION SELECT ancestor, inhrelid FROM family JOIN pg_inherits ON inhparent = child),
         read_together AS (SELECT ancestor FROM family WHERE child NOT IN (TABLE matched))
         SELECT json_build_object(
           'schema', nullif(n.nspname, 'public'), 'name', c.relname,
           'columns', ARRAY(
             SELECT attname FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           'primary_key', ARRAY(
             SELECT a.attname
             FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY u (number, place), pg_attribute a
             WHERE k.conrelid = c.oid AND k.contype = 'p' AND c.oid NOT IN (TABLE read_together)
               AND a.attrelid = c.oid AND a.attnum = u.number
             ORDER BY place),
           'params', json_build_object(
             'schema', n.nspname, 'table', c.relname,
             'only', c.oid IN (SELECT ancestor FROM family EXCEPT TABLE read_together)))
         FROM {RELATIONS}
         WHERE c.oid IN (TABLE matched)
           AND c.oid NOT IN (SELECT child FROM family WHERE ancestor IN (TABLE read_together))
         ORDER BY n.nspname, c.relname",
        pattern.split(',').map(matches).collect::<Vec<_>>().join(" OR ")
    ))?;
    if rows.is_empty() {
        return Err(connection.blame(
            Error::configuration(format!("no table matches `{pattern}`"))
                .hint("write a pattern such as 'public.*'"),
        ));
    }
    rows.iter().map(|[json]| serde_json::from_str(json).map_err(Error::internal)).collect()
}
