//! The definition of an external table.
//! This is a stored format: see `docs/architecture.md` before changing it.

use std::collections::BTreeMap;
use std::str::FromStr;

use loadline_model::{ColumnType, Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::types::column_type;

/// A declared column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnSpec {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    /// Whether it may hold NULL.
    pub nullable: bool,
}

impl ColumnSpec {
    /// A nullable column, with its type as SQL names it.
    pub fn new(name: &str, type_name: &str) -> Self {
        Self { name: name.to_owned(), column_type: column_type(type_name), nullable: true }
    }

    /// Whether the type is one that Loadline enforces, or a binary or nested one that it takes as it comes.
    pub fn has_known_type(&self) -> bool {
        let ColumnType::Other(name) = &self.column_type else { return true };
        let member = name.split('[').next().filter(|_| name.ends_with(']')).unwrap_or(name);
        let ColumnType::Other(name) = column_type(member) else { return true };
        ["BYTEA", "UUID", "INTERVAL", "JSON", "STRUCT", "ARRAY", "MAP"]
            .iter()
            .any(|known| name.starts_with(known))
    }

    /// Refuses NULL.
    #[must_use]
    pub fn not_null(self) -> Self {
        Self { nullable: false, ..self }
    }
}

/// A table's name and columns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableSchemaSpec {
    /// Its name.
    pub name: String,
    /// With none, the files say.
    pub columns: Vec<ColumnSpec>,
}

impl TableSchemaSpec {
    /// A table of that name and those columns.
    pub fn new(name: &str, columns: Vec<ColumnSpec>) -> Self {
        Self { name: name.to_owned(), columns }
    }
}

/// What the files are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FileFormat {
    Parquet,
    Csv,
}

impl FromStr for FileFormat {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.to_ascii_uppercase().as_str() {
            "PARQUET" | "PARQUET-STREAM" => Ok(Self::Parquet),
            "CSV" => Ok(Self::Csv),
            _ => {
                Err(Error::configuration(format!("an external table cannot be stored as `{word}`"))
                    .hint("use PARQUET or CSV"))
            }
        }
    }
}

/// Where a table's files are, and how to read them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExternalTableConfig {
    /// A file, a folder or a glob.
    pub location: String,
    /// What the files are.
    pub file_format: FileFormat,
    /// Whether files keep arriving.
    pub unbounded: bool,
    /// Columns whose values are in the names of folders.
    pub partitioned_by: Vec<String>,
    /// Parameters for the connector and the engine.
    pub options: BTreeMap<String, String>,
}

impl ExternalTableConfig {
    /// A bounded table with no options.
    pub fn new(location: &str, file_format: FileFormat) -> Self {
        Self {
            location: location.to_owned(),
            file_format,
            unbounded: false,
            partitioned_by: Vec::new(),
            options: BTreeMap::new(),
        }
    }
}

/// A whole definition. It displays as its DDL.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ExternalTable {
    #[serde(flatten)]
    pub schema: TableSchemaSpec,
    #[serde(flatten)]
    pub config: ExternalTableConfig,
}

/// What the catalog shows of a registered table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableProviderMetadata {
    /// Its name.
    pub table_name: String,
    /// Its definition, as Loadline prints it.
    pub ddl: String,
    /// Whether files keep arriving.
    pub unbounded: bool,
    /// The SHA-256 of `ddl`, in hexadecimal.
    pub ddl_fingerprint: String,
}

impl ExternalTable {
    /// What the catalog shows of it.
    pub fn metadata(&self) -> TableProviderMetadata {
        let ddl = self.to_string();
        let ddl_fingerprint =
            Sha256::digest(&ddl).iter().map(|byte| format!("{byte:02x}")).collect();
        TableProviderMetadata {
            table_name: self.schema.name.clone(),
            ddl,
            unbounded: self.config.unbounded,
            ddl_fingerprint,
        }
    }
}
