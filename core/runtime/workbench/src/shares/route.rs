//! The hash that sends equal values to one share, whichever side of a load they are on.

use loadline_db::catalog::storage_type;
use loadline_model::{Column, ColumnType};
use loadline_sql::name;
use serde::{Deserialize, Serialize};

use crate::row_hashes::hash_of;

/// The columns that choose a row's share. With none, any share will do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Route {
    pub(super) columns: Vec<String>,
    /// An expression for each of them, under the name that the `hash` knows it by.
    values: Vec<String>,
    hash: String,
}

/// A column of the target, and how it is hashed.
pub(super) struct Routed {
    pub(super) name: String,
    /// Its name in the source, and a type in which both sides' equal values are the same.
    pub(super) hashed: Column,
    /// Whether it gets there as text, the only way in which 0.1 is one number in every type.
    is_spelled: bool,
}

impl Routed {
    /// `None` if values that a write takes to be equal could get different hashes.
    pub(super) fn new(staged: &Column, stored: &ColumnType, source_name: &str) -> Option<Self> {
        use ColumnType::{Date, Double, Float, Null, Other, Timestamp};
        let own = &staged.column_type;
        let is_number = |it: &ColumnType| it.is_numeric() && *it != Float;
        let common = match (own, stored) {
            (Null, _) => return None,
            // An interval or a nested value equals others that are spelled differently.
            (Other(kind), _) if !["BLOB", "UUID"].contains(&kind.as_str()) => return None,
            _ if own == stored => own.clone(),
            _ if is_number(own) && is_number(stored) => Double,
            (Date | Timestamp(_), Date | Timestamp(_)) => ColumnType::TIMESTAMP,
            _ => return None,
        };
        let is_spelled = own != stored && common == Double;
        Some(Self {
            name: staged.name.clone(),
            hashed: Column::new(source_name, common),
            is_spelled,
        })
    }

    /// Whether its hash is the one that the table of row hashes has for this column of the source.
    pub(super) fn is_hashed_like(&self, source: &Column) -> bool {
        self.hashed == *source && !self.is_spelled
    }

    fn value(&self) -> String {
        let mut value = name(&self.name);
        if self.is_spelled {
            value = format!("CAST({value} AS VARCHAR)");
        }
        value = format!("TRY_CAST({value} AS {})", storage_type(&self.hashed.column_type));
        // The key `-0.0` is the key `0.0`.
        if matches!(self.hashed.column_type, ColumnType::Float | ColumnType::Double) {
            value = format!("if({value} = 0, 0, {value})");
        }
        format!("{value} AS {}", name(&self.hashed.name))
    }
}

impl Route {
    pub(super) fn by(columns: &[Routed]) -> Self {
        Self {
            columns: columns.iter().map(|it| it.name.clone()).collect(),
            values: columns.iter().map(Routed::value).collect(),
            hash: hash_of(&Vec::from_iter(columns.iter().map(|it| &it.hashed))),
        }
    }

    /// That of the table of row hashes, which has each key's hash as a column.
    pub fn of_row_hashes() -> Self {
        let column = "key_hash".to_owned();
        Self { columns: vec![column.clone()], values: vec![column.clone()], hash: column }
    }

    /// The columns that it looks at.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Whether any share will do.
    pub fn is_free(&self) -> bool {
        self.columns.is_empty()
    }

    /// A query of the `kept` expressions of some rows, and then of each row's `_loadline_hash`.
    pub(super) fn hashed(&self, kept: &str, rows: &str) -> String {
        let values = self.values.join(", ");
        format!(
            "SELECT _loadline_kept, {} AS _loadline_hash FROM (
                SELECT {kept} AS _loadline_kept, {values} FROM ({rows}))",
            self.hash
        )
    }
}
