//! What is done to a source's rows between reading and writing them.

use loadline_model::{ColumnType, same_name};
use serde::{Deserialize, Serialize};

use crate::WriteMode;

/// Applied in the order of the fields. Filters and watermarks come before all of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shape {
    /// A query, and the name by which it reads the source's rows.
    pub query: Option<(String, String)>,
    /// Select lists.
    pub transformations: Vec<String>,
    /// Calculations, casts and renames. Other columns pass through.
    pub columns: Vec<ColumnRule>,
}

/// What becomes of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ColumnRule {
    pub name: String,
    pub new_name: String,
    pub cast: Option<ColumnType>,
    /// SQL that gives its value, in place of the source.
    pub expression: Option<String>,
}

impl Shape {
    /// Leaves the rows as they are.
    pub const NONE: Self = Self { query: None, transformations: Vec::new(), columns: Vec::new() };

    /// What a source's column is called afterwards.
    pub fn target_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.columns
            .iter()
            .find(|rule| same_name(&rule.name, name))
            .map_or(name, |rule| &rule.new_name)
    }

    /// What a target's column was called before.
    pub fn source_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.columns
            .iter()
            .find(|rule| same_name(&rule.new_name, name))
            .map_or(name, |rule| &rule.name)
    }

    /// Whether each column comes from one of the source's, and so needs no other.
    pub fn is_columnwise(&self) -> bool {
        self.query.is_none()
            && self.transformations.is_empty()
            && self.columns.iter().all(|rule| rule.expression.is_none())
    }
}

/// The names of the columns that a load adds for its own bookkeeping.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SystemColumns {
    /// The SHA-256 of the key, for users' joins.
    pub key_hash: Option<String>,
    /// The SHA-256 of the row.
    pub source_hash: Option<String>,
    /// A column, and the source's file or table to fill it with.
    pub origin: Option<(String, String)>,
    /// Whether the row has left the source.
    pub deleted: Option<String>,
    /// When a load last read it.
    pub last_seen: Option<String>,
    /// When a version began, when it ended, and whether it is current.
    pub validity: Option<[String; 3]>,
    /// When a load last wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loaded_at: Option<String>,
    /// In a log of changes: what a change did, its transaction, its place in that, and its time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<[String; 4]>,
}

impl SystemColumns {
    /// No columns.
    pub const NONE: Self = Self {
        key_hash: None,
        source_hash: None,
        origin: None,
        deleted: None,
        last_seen: None,
        validity: None,
        loaded_at: None,
        log: None,
    };

    /// The name of [`Self::deleted`], less any prefix, unless the user has chosen one.
    pub const DEFAULT_DELETED: &str = "deleted";
    /// The names of [`Self::validity`], less any prefix.
    pub const VALIDITY: [&str; 3] = ["ValidFrom", "ValidTo", "IsCurrent"];
    /// The names of [`Self::log`].
    pub const LOG: [&str; 4] = ["_change", "_lsn", "_sequence", "_committed_at"];
    /// When a version that is still current ends.
    pub const END_OF_TIME: &str = "2999-12-31";

    /// Only those that the mode needs.
    pub(crate) fn needed(prefix: &str, mode: &WriteMode, marks_deletes: bool) -> Self {
        let is_historic = matches!(mode, WriteMode::Historic { .. });
        Self {
            deleted: marks_deletes.then(|| format!("{prefix}{}", Self::DEFAULT_DELETED)),
            validity: is_historic.then(|| Self::VALIDITY.map(|name| format!("{prefix}{name}"))),
            ..Self::NONE
        }
    }

    /// All that an entity's table has.
    pub fn of_entity(
        prefix: &str,
        key_hash: Option<String>,
        origin: &str,
        mode: &WriteMode,
    ) -> Self {
        Self {
            key_hash,
            source_hash: Some(format!("{prefix}SourceHash")),
            origin: Some((format!("{prefix}source_filename"), origin.to_owned())),
            last_seen: Some(format!("{prefix}lastSeen")),
            ..Self::needed(prefix, mode, true)
        }
    }

    /// Those that say nothing of whether a row has changed.
    pub fn bookkeeping(&self) -> impl Iterator<Item = &String> {
        let origin = self.origin.iter().map(|(column, _)| column);
        [&self.key_hash, &self.source_hash, &self.last_seen, &self.loaded_at]
            .into_iter()
            .flatten()
            .chain(origin)
            .chain(self.validity.iter().flatten())
            .chain(self.log.iter().flatten())
    }
}
