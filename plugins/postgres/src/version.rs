//! Tells whether a small table has changed, without reading its values.
//!
//! Every write adds or removes a row version, which its `ctid` and `xmin` name. So a table that shows
//! the same ones, and has the same columns, holds the same rows.

use loadline_sdk::Result;

use crate::catalog::Table;
use crate::connection::Connection;
use crate::session;

/// A larger table's version would cost more than the read by its cursor that it spares.
const MAX_ROWS: u32 = 50_000;

/// Whether the table `c` may have a version. A policy could hide other rows from one day to the next.
pub(crate) const MAY_HAVE_ONE: &str = "c.relkind = 'r' AND NOT c.relhassubclass
    AND NOT c.relrowsecurity AND c.relpages <= 1024 AND has_table_privilege(c.oid, 'SELECT')";

/// The version in the open snapshot.
pub(crate) fn in_snapshot(connection: &Connection, table: &Table) -> Result<Option<String>> {
    let is_small = format!("SELECT FROM pg_class c WHERE oid = {} AND {MAY_HAVE_ONE}", table.oid);
    if connection.rows(&is_small)?.is_empty() {
        return Ok(None);
    }
    Ok(connection.table(&query(table.oid, &table.name))?.pop().map(|[version]| version))
}

/// The version now. A table that is locked or has just gone has none, and is left to its own load.
pub(crate) fn now(connection: &Connection, oid: u32, name: &str) -> Option<String> {
    let sql = format!("SET LOCAL lock_timeout = '50ms'; {}", query(oid, name));
    session::look_up(connection, &sql).ok()?.pop().map(|[version]| version)
}

/// Renaming an enum's label changes values, and no row.
fn query(oid: u32, name: &str) -> String {
    let digest = "count(*) || '/' || coalesce(sum(hashtextextended(ctid || '/' || xmin, 0)), 0)";
    format!(
        "SELECT concat_ws(' ', {oid}, pg_relation_filenode({oid}), {digest},
           (SELECT {digest} FROM pg_attribute WHERE attrelid = {oid}), (SELECT {digest} FROM pg_enum))
         FROM (SELECT ctid, xmin FROM ONLY {name} LIMIT {MAX_ROWS}) t HAVING count(*) < {MAX_ROWS}"
    )
}
