//! What the catalog says of a table: whether it can be captured, and whether anything has happened to
//! its rows that the log omits.

use loadline_sdk::changes::{Detail, TableRequest};
use loadline_sdk::sql::name;
use loadline_sdk::{Error, Json, Result, serde_json};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::position::Fingerprint;
use super::publication::{Membership, Wanted};
use crate::connection::Connection;
use crate::options::Reading;

/// From this version on, updates fail if a published identity has a column that is not published.
const CHECKS_GENERATED_IDENTITY: u32 = 180_000;

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Captured {
    pub(super) oid: u32,
    pub(super) schema: String,
    pub(super) table: String,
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

impl Captured {
    /// Why it cannot be captured, as a clause with the remedy.
    pub(super) fn obstacle(&self, reading: &Reading, publication: &str) -> Option<String> {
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
        } else if !has_identity && self.is_published() {
            format!(
                "it has no replica identity, and its updates fail while it is published; give it one, \
                 or run `ALTER PUBLICATION {} DROP TABLE {table};`",
                name(publication)
            )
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
    pub(super) fn require_detail(
        &self,
        connection: &Connection,
        wanted: &TableRequest,
    ) -> Result<()> {
        let may_lack_values = wanted.position.is_none()
            && self.columns.iter().any(|it| it.may_be_toasted && wanted.reads(&it.name));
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
                "an update leaves out its large values, which a log of changes or a `where` needs"
            }
            _ => return Ok(()),
        };
        Err(self.needs_whole_rows(need))
    }

    pub(super) fn needs_whole_rows(&self, need: &str) -> Error {
        let partitions = if self.kind == 'p' { ", and the same for each partition" } else { "" };
        Error::configuration(format!(
            "the log does not say enough of the table {}: {need}",
            self.name
        ))
        .hint(format!(
            "have its owner run `ALTER TABLE {} REPLICA IDENTITY FULL;`{partitions}",
            self.name
        ))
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
        } else if now.file != earlier.file && !self.membership.iter().all(|it| it.is_by_name) {
            // Only a table that is published by name is kept from being unlogged for a while.
            "the table was rewritten, or may have been unlogged"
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
    pub(super) fn shape(&self) -> String {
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

    /// A new label changes no stored row.
    fn labels_up_to(&self, newest: u32) -> String {
        hash(&serde_json::json!(Vec::from_iter(
            self.labels.iter().filter(|(oid, _)| *oid <= newest)
        )))
    }
}

fn hash(value: &Json) -> String {
    format!("{:016x}", xxh3_64(value.to_string().as_bytes()))
}
