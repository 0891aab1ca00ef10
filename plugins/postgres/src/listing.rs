//! Lists the tables that patterns match.

use loadline_sdk::{Error, FoundTable, Result, TableName, serde_json};

use crate::catalog::{RELATIONS, STAGE_PREFIX};
use crate::connection::Connection;
use crate::literal::literal;
use crate::{session, version};

/// `pattern` is names between commas, each `table` or `schema.table`, with `*` and `?` as wildcards.
/// Only its exact name finds a view or a foreign table.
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
        let kinds = if one.contains(['*', '?']) { "'r', 'p'" } else { "'r', 'p', 'v', 'm', 'f'" };
        let is_named = match like.split_once('.') {
            Some((schema, table)) => format!(
                "n.nspname ILIKE {} AND c.relname ILIKE {}",
                literal(schema),
                literal(table)
            ),
            None => format!("pg_table_is_visible(c.oid) AND c.relname ILIKE {}", literal(&like)),
        };
        format!("({is_named} AND c.relkind IN ({kinds}))")
    };
    let rows = session::look_up(connection, &format!(
        "WITH RECURSIVE matched AS (
           SELECT c.oid FROM {RELATIONS}
           WHERE NOT c.relispartition AND n.nspname !~ '^pg_'
             AND n.nspname NOT IN ('information_schema', '{own_schema}')
             AND c.relname !~ '^{STAGE_PREFIX}' AND ({})),
         family (ancestor, child) AS (
           SELECT inhparent, inhrelid FROM pg_inherits JOIN pg_class p ON p.oid = inhparent
           WHERE p.relkind = 'r' AND inhparent IN (TABLE matched)
           UNION SELECT ancestor, inhrelid FROM family JOIN pg_inherits ON inhparent = child),
         read_together AS (SELECT ancestor FROM family WHERE child NOT IN (TABLE matched))
         SELECT json_build_object(
           'schema', nullif(n.nspname, 'public'), 'default_schema', 'public', 'name', c.relname,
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
             'only', c.oid IN (SELECT ancestor FROM family EXCEPT TABLE read_together))),
           c.oid, CASE WHEN {has_version} THEN format('%I.%I', n.nspname, c.relname) ELSE '' END
         FROM {RELATIONS}
         WHERE c.oid IN (TABLE matched)
           AND c.oid NOT IN (SELECT child FROM family WHERE ancestor IN (TABLE read_together))
         ORDER BY n.nspname, c.relname",
        pattern.split(',').map(matches).collect::<Vec<_>>().join(" OR "),
        own_schema = TableName::RESERVED_SCHEMA,
        has_version = version::MAY_HAVE_ONE,
    ))?;
    if rows.is_empty() {
        return Err(connection.blame(
            Error::configuration(format!("no table matches `{pattern}`"))
                .hint("write a pattern such as 'public.*'"),
        ));
    }
    let table = |[json, oid, name]: [String; 3]| {
        let mut table: FoundTable = serde_json::from_str(&json).map_err(Error::internal)?;
        if !name.is_empty() {
            table.version = version::now(connection, oid.parse().map_err(Error::internal)?, &name);
        }
        Ok(table)
    };
    rows.into_iter().map(table).collect()
}
