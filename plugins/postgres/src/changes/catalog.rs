//! Looks up the tables to be captured, all in one query.

use loadline_sdk::changes::{RoundRequest, TableRequest};
use loadline_sdk::database::What;
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result, serde_json};

use super::publication::Publication;
use super::table::Captured;
use crate::catalog::{self, RELATIONS};
use crate::connection::Connection;
use crate::literal::literal;
use crate::options::Reading;

/// Each table, or else why it cannot be captured.
pub(super) fn look_up(
    connection: &Connection,
    readings: &[Reading],
    publication: &Publication,
) -> Result<Vec<Result<Captured, String>>> {
    let oids = resolve(connection, readings)?;
    let found = of_tables(
        connection,
        &Vec::from_iter(oids.iter().flatten().copied()),
        &publication.members(),
    )?;
    let judge = |(reading, oid): (&Reading, Option<u32>)| {
        if matches!(reading.what, What::Query(_)) {
            return Err(
                "the log has only tables' changes, so name a `table` in place of the `query`"
                    .into(),
            );
        }
        let table = found.iter().find(|it| Some(it.oid) == oid).ok_or("there is no such table")?;
        table.obstacle(reading, &publication.name).map_or_else(|| Ok(table.clone()), Err)
    };
    Ok(readings.iter().zip(oids).map(judge).collect())
}

/// The tables of a round, which must be as the host was told, and give what it needs.
pub(super) fn for_round(
    connection: &Connection,
    readings: &[Reading],
    request: &RoundRequest,
    publication: &Publication,
) -> Result<Vec<Captured>> {
    let check = |(table, wanted): (Result<Captured, String>, &TableRequest)| {
        let table = table.ok().filter(|it| it.key == wanted.key).ok_or_else(altered)?;
        if !request.only_looks {
            table.require_detail(connection, wanted)?;
        }
        Ok(table)
    };
    let found = look_up(connection, readings, publication)?.into_iter().zip(&request.tables);
    found.map(check).collect::<Result<_>>().map_err(|error| connection.blame(error))
}

/// Whether the table still has its columns.
pub(super) fn is_unaltered(connection: &Connection, table: &Captured) -> Result<bool> {
    let now = of_tables(connection, &[table.oid], "SELECT 0::oid AS oid, NULL::json AS json")?;
    Ok(now.first().is_some_and(|now| now.name == table.name && now.shape() == table.shape()))
}

pub(super) fn altered() -> Error {
    Error::transient("a table was altered as its changes were read")
}

/// Tables with exact names, as a set gives them, are found all at once.
fn resolve(connection: &Connection, readings: &[Reading]) -> Result<Vec<Option<u32>>> {
    let tables = readings
        .iter()
        .map(|it| if let What::Table(table) = &it.what { Some(table) } else { None });
    let names: Vec<_> = tables.clone().flatten().map(|it| literal(&it.name)).collect();
    let exact: Vec<[String; 3]> = connection.table(&format!(
        "SELECT c.oid, nspname, relname FROM {RELATIONS}
         WHERE relkind IN ('r', 'p') AND relname = ANY (ARRAY[{}]::name[])",
        names.join(", ")
    ))?;
    let mut oids = Vec::new();
    for table in tables {
        let is_it = |[_, schema, own]: &&[String; 3]| {
            table.is_some_and(|it| it.schema.as_ref() == Some(schema) && it.name == *own)
        };
        oids.push(match (exact.iter().find(is_it), table) {
            (Some([oid, ..]), _) => oid.parse().ok(),
            (None, Some(table)) => catalog::find(connection, table)?.map(|it| it.oid),
            (None, None) => None,
        });
    }
    Ok(oids)
}

/// `members` is a query of the publication's tables.
fn of_tables(connection: &Connection, oids: &[u32], members: &str) -> Result<Vec<Captured>> {
    const COLUMNS: &str = "pg_attribute a WHERE attnum > 0 AND NOT attisdropped AND attrelid";
    // A deferrable key is no identity, and may be repeated within a transaction.
    let key_of = |table: &str| {
        format!(
            "ARRAY(SELECT attname FROM pg_index, generate_series(0, indnkeyatts - 1) place, pg_attribute
               WHERE indrelid = {table}.oid AND indimmediate AND indisvalid
                 AND CASE {table}.relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END
                 AND attrelid = indrelid AND attnum = indkey[place] ORDER BY place)"
        )
    };
    let (own_key, parts_key) = (key_of("c"), key_of("p"));
    // The planner's guesses at recursion would have it compile this on each poll.
    let rows = connection.table(&format!(
        "SET LOCAL jit = off;
         WITH RECURSIVE wanted (oid) AS (SELECT DISTINCT unnest(ARRAY{oids:?}::oid[])),
         parts (root, oid, attached) AS (
           SELECT oid, oid, '' FROM wanted
           UNION SELECT root, inhrelid, concat(i.xmin) FROM parts JOIN pg_inherits i ON inhparent = parts.oid
             JOIN pg_class parent ON parent.oid = inhparent AND parent.relkind = 'p'),
         types (root, oid) AS (
           SELECT attrelid, atttypid FROM {COLUMNS} IN (TABLE wanted) AND atttypid >= 16384
           UNION SELECT root, within FROM types JOIN pg_type t USING (oid), LATERAL (
             VALUES (typbasetype), (typelem) UNION ALL SELECT atttypid FROM {COLUMNS} = typrelid
             UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) w (within)
           WHERE within >= 16384),
         members AS MATERIALIZED ({members})
         SELECT json_build_object(
           'oid', c.oid::int8, 'schema', nspname, 'table', relname, 'kind', relkind, 'file', relfilenode::int8,
           'columns', ARRAY(SELECT json_build_object(
               'name', attname, 'number', attnum, 'type_oid', atttypid::int8, 'modifier', atttypmod,
               'declared', format_type(atttypid, atttypmod), 'may_be_toasted', attstorage <> 'p',
               'collation', nullif(attcollation, 0)::regcollation::text,
               'expression', pg_get_expr(adbin, adrelid),
               'inputs', ARRAY(SELECT m[1]::int FROM regexp_matches(adbin::text, ':varattno ([0-9]+)', 'g') m))
             FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND attgenerated <> ''
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           'is_full', relreplident = 'f', 'key', {own_key},
           'parts', f.parts, 'has_uniform_identity', f.is_uniform, 'is_logged', f.is_logged,
           'partitions', f.partitions, 'has_row_security', row_security_active(c.oid),
           'has_children', relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
           'server_version', current_setting('server_version_num')::int,
           'alterations', ARRAY(SELECT a.xmin FROM {COLUMNS} = c.oid ORDER BY attnum),
           'composites', ARRAY(SELECT concat_ws(' ', attrelid, attnum, atttypid)
             FROM types JOIN pg_type USING (oid), {COLUMNS} = typrelid AND root = c.oid ORDER BY 1),
           'labels', ARRAY(SELECT json_build_array(e.oid::int8, e.xmin)
             FROM types JOIN pg_enum e ON enumtypid = types.oid WHERE root = c.oid ORDER BY e.oid),
           'membership', (SELECT json FROM members WHERE oid = c.oid LIMIT 1))
         FROM {RELATIONS}, LATERAL (
           SELECT array_agg(p.oid::int8) AS parts, bool_and(p.relpersistence = 'p' AND p.relkind <> 'f') AS is_logged,
             bool_and(p.relkind = 'p' OR (p.relreplident = 'f') = (c.relreplident = 'f')
               AND (c.relreplident = 'f' OR {parts_key} = {own_key})) AS is_uniform,
             array_agg(concat_ws(' ', p.oid, attached, p.relfilenode) ORDER BY p.oid)
               FILTER (WHERE p.oid <> c.oid) AS partitions
           FROM parts JOIN pg_class p USING (oid) WHERE root = c.oid) f
         WHERE c.oid IN (TABLE wanted)"
    ))?;
    let parse = |[json]: [String; 1]| {
        let mut table: Captured = serde_json::from_str(&json).map_err(Error::internal)?;
        table.name = format!("{}.{}", name(&table.schema), name(&table.table));
        Ok(table)
    };
    rows.into_iter().map(parse).collect()
}
