//! What the catalog says of the tables to be captured: whether they can be, and whether anything has
//! happened to their rows that the log omits.

use loadline_sdk::changes::{Detail, RoundRequest, TableRequest};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Json, Result, is_among, serde_json};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::position::Fingerprint;
use super::publication::{Membership, Publication, Wanted};
use crate::catalog::{self, RELATIONS};
use crate::connection::Connection;
use crate::literal::literal;
use crate::options::{Reading, What};

/// From this version on, updates fail if a published identity has a column that is not published.
const CHECKS_GENERATED_IDENTITY: u32 = 180_000;

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Captured {
    pub(super) oid: u32,
    schema: String,
    table: String,
    /// Quoted, with its schema.
    #[serde(skip)]
    pub(super) name: String,
    kind: char,
    /// In the order of a row of the table.
    pub(super) columns: Vec<Attribute>,
    /// Whether the log has the whole of each old row.
    pub(super) is_full: bool,
    /// The columns of its replica identity, or under `FULL` of its primary key.
    pub(super) key: Vec<String>,
    /// Itself and its partitions.
    pub(super) parts: Vec<u32>,
    has_uniform_identity: bool,
    is_logged: bool,
    has_children: bool,
    has_row_security: bool,
    server_version: u32,
    file: u32,
    partitions: Json,
    alterations: Json,
    /// The members of the composite types that it uses.
    composites: Json,
    /// The labels of its enums, each with the transaction that last wrote it.
    labels: Vec<(u32, String)>,
    membership: Option<Membership>,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) number: i16,
    pub(super) type_oid: u32,
    pub(super) modifier: i32,
    pub(super) declared: String,
    pub(super) collation: Option<String>,
    may_be_toasted: bool,
    /// Set if it is generated, and so not in the log.
    pub(super) expression: Option<String>,
    /// The numbers of the columns that it is generated from.
    pub(super) inputs: Vec<i16>,
}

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
        table.obstacle(reading).map_or_else(|| Ok(table.clone()), Err)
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
        let table: Captured = serde_json::from_str(&json).map_err(Error::internal)?;
        Ok(Captured { name: format!("{}.{}", name(&table.schema), name(&table.table)), ..table })
    };
    rows.into_iter().map(parse).collect()
}

impl Captured {
    fn obstacle(&self, reading: &Reading) -> Option<String> {
        let (table, has_identity) = (&self.name, self.is_full || !self.key.is_empty());
        let is_generated = |it: &Attribute| it.expression.is_some();
        let mut identity = self.columns.iter().filter(|it| {
            self.key.contains(&it.name)
                || (self.is_full && self.server_version >= CHECKS_GENERATED_IDENTITY)
        });
        Some(if !matches!(self.kind, 'r' | 'p') {
            "the log has no changes of a view or a foreign table".into()
        } else if !self.is_logged {
            "it, or one of its partitions, is unlogged or foreign".into()
        } else if self.has_children && !reading.only {
            "it is read with its inheritance children; set `only`, and load each child too".into()
        } else if self.has_row_security {
            "the log would show rows that row-level security hides; use a role with BYPASSRLS"
                .into()
        } else if !has_identity {
            format!(
                "it has no replica identity; give it a primary key that is not deferrable, or run \
                 `ALTER TABLE {table} REPLICA IDENTITY FULL;`"
            )
        } else if !self.has_uniform_identity {
            "its partitions have another replica identity than it has; give them all the same"
                .into()
        } else if identity.any(is_generated) {
            "its replica identity has a generated column, which the log lacks".into()
        } else {
            return None;
        })
    }

    /// Any text may grow large one day, so a table is refused only if it has such a value now.
    fn require_detail(&self, connection: &Connection, wanted: &TableRequest) -> Result<()> {
        let may_lack_values = wanted.position.is_none()
            && self
                .columns
                .iter()
                .any(|it| it.may_be_toasted && !is_among(&it.name, &wanted.unread));
        let has_toast = || {
            connection.rows(&format!(
                "SELECT 1 FROM pg_class WHERE oid = ANY (ARRAY{:?}::oid[]) AND pg_relation_size(reltoastrelid) > 0",
                self.parts
            ))
        };
        let need = match wanted.detail {
            _ if self.is_full => return Ok(()),
            Detail::BothRows => "a log of changes with `where` needs its whole old rows",
            Detail::NewRow if may_lack_values && !has_toast()?.is_empty() => {
                "an update leaves out its large values, which `where` and a log of changes need"
            }
            _ => return Ok(()),
        };
        Err(Error::configuration(format!("the table {} cannot be captured so: {need}", self.name))
            .hint(format!("have its owner {}", self.advice_to_log_whole_rows())))
    }

    pub(super) fn advice_to_log_whole_rows(&self) -> String {
        let partitions = if self.kind == 'p' { ", and the same for each partition" } else { "" };
        format!("run `ALTER TABLE {} REPLICA IDENTITY FULL;`{partitions}", self.name)
    }

    pub(super) fn wanted(&self) -> Wanted<'_> {
        Wanted {
            name: &self.name,
            is_partitioned: self.kind == 'p',
            membership: self.membership.as_ref(),
        }
    }

    pub(super) fn is_published(&self) -> bool {
        self.membership.is_some()
    }

    /// Whether the table still has these columns.
    pub(super) fn is_unaltered(&self, connection: &Connection) -> Result<bool> {
        let now = of_tables(connection, &[self.oid], "SELECT 0::oid AS oid, NULL::json AS json")?;
        Ok(now.first().is_some_and(|now| now.name == self.name && now.shape() == self.shape()))
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        let newest_label = self.labels.last().map_or(0, |(oid, _)| *oid);
        Fingerprint {
            table: self.oid,
            shape: self.shape(),
            partitions: hash(&self.partitions),
            file: self.file,
            alterations: hash(&self.alterations),
            labels: (newest_label, self.labels_up_to(newest_label)),
            membership: self.membership.as_ref().map(|it| it.token.clone()).unwrap_or_default(),
        }
    }

    /// What has happened since the `earlier` fingerprint that the log does not tell, as a clause.
    pub(super) fn unlogged_change(&self, earlier: &Fingerprint) -> Option<&'static str> {
        let now = self.fingerprint();
        Some(if now.table != earlier.table {
            "another table has taken the name"
        } else if now.membership != earlier.membership {
            "the table has been out of its publication, or that has been altered"
        } else if now.shape != earlier.shape {
            "the table's columns or its replica identity have changed"
        } else if now.file != earlier.file && now.alterations != earlier.alterations {
            // A new file alone is a vacuum or a truncate, and a column alone has only new settings.
            "a column may have been rewritten"
        } else if now.partitions != earlier.partitions {
            "a partition was added, removed, truncated or rewritten"
        } else if self.labels_up_to(earlier.labels.0) != earlier.labels.1 {
            "a label of an enum was renamed"
        } else {
            return None;
        })
    }

    /// An expression is printed by the search path, so only its inputs count. To change it rewrites
    /// the column.
    fn shape(&self) -> String {
        let columns = self.columns.iter().map(|it| {
            serde_json::json!([
                it.name,
                it.number,
                it.type_oid,
                it.modifier,
                it.expression.is_some(),
                it.inputs
            ])
        });
        hash(&serde_json::json!([Vec::from_iter(columns), self.is_full, self.key, self.composites]))
    }

    /// A new label changes no row.
    fn labels_up_to(&self, newest: u32) -> String {
        hash(&serde_json::json!(Vec::from_iter(
            self.labels.iter().filter(|(oid, _)| *oid <= newest)
        )))
    }
}

fn hash(value: &Json) -> String {
    format!("{:016x}", xxh3_64(value.to_string().as_bytes()))
}
