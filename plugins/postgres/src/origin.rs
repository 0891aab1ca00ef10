//! Traces a cursor through queries and views to the table that stores it, and to its sequence.

use loadline_sdk::Result;
use loadline_sdk::sql::name;

use crate::connection::Connection;
use crate::relation::Relation;
use crate::snapshot;
use crate::types::Selected;

/// Where one cursor column's values are stored.
pub(crate) struct Origin {
    /// The cursor's own name.
    pub(crate) cursor: String,
    pub(crate) oid: u32,
    /// With its schema, for messages.
    pub(crate) table: String,
    /// Changes whenever the table or one of its partitions gets a new file.
    pub(crate) files: String,
    /// The table's `xmin` and the cursor, if the role may read them.
    pub(crate) rows: Option<Relation>,
    pub(crate) sequence: Option<Sequence>,
}

pub(crate) struct Sequence {
    pub(crate) name: String,
    /// Whether sessions take several values at once, and so use them out of order.
    pub(crate) is_cached: bool,
    /// Changes with `RESTART`, and most other changes but `setval`.
    pub(crate) file: String,
    /// `None` if it is unused, or the role may not read it.
    pub(crate) last_value: Option<i64>,
}

/// The origins of the cursor's columns, in order. A computed column has none.
pub(crate) fn trace(
    connection: &Connection,
    relation: &Relation,
    cursor: &[String],
) -> Result<Vec<Origin>> {
    let columns = cursor.iter().filter_map(|name| relation.column(name));
    columns.filter_map(|column| trace_one(connection, relation, column).transpose()).collect()
}

fn trace_one(
    connection: &Connection,
    relation: &Relation,
    column: &Selected,
) -> Result<Option<Origin>> {
    let mut place = column.taken_from;
    while let Some((oid, number)) = place {
        let [schema, table, stored_as, view, is_readable, has_policy, files] =
            connection.row(&format!(
                "WITH RECURSIVE parts (oid) AS (
               SELECT {oid}::oid
               UNION SELECT inhrelid FROM pg_inherits, parts WHERE inhparent = parts.oid)
             SELECT n.nspname, c.relname, a.attname,
                    CASE c.relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END,
                    has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
                      AND NOT has_foreign_part,
                    row_security_active(c.oid), files
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
               JOIN pg_attribute a ON a.attrelid = c.oid,
               (SELECT sum(relfilenode::int8) AS files, bool_or(relkind = 'f') AS has_foreign_part
                FROM parts JOIN pg_class USING (oid)) storage
             WHERE c.oid = {oid} AND a.attnum = {number}"
            ))?;
        if view.is_empty() {
            let cursor = column.field.name();
            let from = match &relation.table {
                // Its `from` may leave out the children.
                Some(own) if own.oid == oid => Some(relation.from.clone()),
                // A view's owner may see rows that a policy hides from this role.
                _ if has_policy == "t" => None,
                _ => Some(format!(
                    "(SELECT xmin, {} AS {} FROM {}.{}) t",
                    name(&stored_as),
                    name(cursor),
                    name(&schema),
                    name(&table)
                )),
            };
            // A system column has a negative number, and may be `xmin` itself.
            let from = from.filter(|_| is_readable == "t" && number > 0);
            return Ok(Some(Origin {
                cursor: cursor.clone(),
                oid,
                table: format!("{schema}.{table}"),
                files,
                rows: from.map(|from| relation.with_column_from(column, from)),
                sequence: sequence(connection, oid, number)?,
            }));
        }
        // The server says where a statement's columns come from, but only one view deep.
        let statement = snapshot::attempt(connection, connection.client.prepare(&view))?;
        place = statement.and_then(|statement| {
            let inner = statement.columns().get(usize::try_from(number - 1).ok()?)?;
            inner.table_oid().zip(inner.column_id())
        });
    }
    Ok(None)
}

/// The sequence that a column owns, or that its default calls.
fn sequence(connection: &Connection, table: u32, column: i16) -> Result<Option<Sequence>> {
    let mut found = connection.table(&format!(
        "SELECT c.relname, s.seqcache > 1, c.relfilenode,
                CASE WHEN c.relpersistence = 'p' AND has_sequence_privilege(c.oid, 'SELECT, USAGE')
                  THEN pg_sequence_last_value(c.oid) END
         FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
         WHERE c.oid IN (
           SELECT objid FROM pg_depend
           WHERE classid = 'pg_class'::regclass AND refclassid = classid
             AND refobjid = {table} AND refobjsubid = {column}
           UNION SELECT refobjid FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
           WHERE classid = 'pg_attrdef'::regclass AND adrelid = {table} AND adnum = {column})
         ORDER BY s.seqcache, c.oid"
    ))?;
    Ok(found.pop().map(|[name, is_cached, file, last_value]| Sequence {
        name,
        is_cached: is_cached == "t",
        file,
        last_value: last_value.parse().ok(),
    }))
}
