//! The validated steps of a run. Every way of describing a load ends here, and the engine
//! knows no other.
//!
//! ```
//! use loadline_model::Params;
//! use loadline_plan::{Load, Origin, SourceSpec, WriteMode};
//!
//! let mut params = Params::default();
//! params.set("path", "orders.csv");
//! params.set("sync_mode", "incremental");
//! params.set("cursor_field", "updated_at");
//! let source = SourceSpec::new("orders", "csv", params, Origin::default())?;
//! let load = Load::new(source, "orders_table".parse()?, None, Vec::new())?;
//! assert_eq!(load.mode, WriteMode::Append);
//! # Ok::<(), loadline_model::Error>(())
//! ```

mod export;
mod external;
mod load;
mod lookback;
mod mode;
mod origin;
mod rules;
pub mod s3;
mod settings;
mod shape;
mod source;
mod tables;
mod transform;

pub use export::{Export, ExportFile, ExportTo, FileFormat};
pub use external::unbounded_table;
pub use load::Load;
use loadline_dataset::ExternalTable;
use loadline_model::TableName;
pub use lookback::Lookback;
pub use mode::{Mode, WriteMode};
pub use origin::Origin;
pub use rules::{Mask, MaskKey, Rules};
use serde::Serialize;
pub use settings::{
    DEFAULT_MAX_RETRIES, DeleteMissing, DeleteScope, NullCursor, OnBadRow, SchemaChange, Settings,
    SyncMode,
};
pub use shape::{ColumnRule, Shape, SystemColumns};
pub use source::{SourceSpec, connector_name};
pub use tables::{ListedTable, TablePattern, TableSet};
pub use transform::{TimeVariable, Transform, Window};

/// Steps to run in order.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// With a source and a target, this names a stream, so it must stay the same between runs.
    #[serde(rename = "pipeline")]
    pub name: String,
    /// The steps.
    pub steps: Vec<Step>,
}

impl Plan {
    /// A plan of that name.
    pub fn new(name: impl Into<String>, steps: Vec<Step>) -> Self {
        Self { name: name.into(), steps }
    }
}

/// One step of a plan.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// Moves rows from a source into a table.
    Load(Box<Load>),
    /// Moves the rows of many of a source's tables, each into a table of its own.
    LoadTables(Box<TableSet>),
    /// Writes a query's rows to a table.
    Transform(Transform),
    /// Writes a query's rows to a file or a sink.
    Export(Export),
    /// Puts an external table in the catalog.
    Register(ExternalTable),
}

impl Step {
    /// The table that it writes.
    pub fn target(&self) -> Option<&TableName> {
        match self {
            Self::Load(load) => Some(&load.target),
            Self::Transform(transform) => Some(&transform.target),
            Self::LoadTables(_) | Self::Export(_) | Self::Register(_) => None,
        }
    }
}

impl From<Load> for Step {
    fn from(load: Load) -> Self {
        Self::Load(Box::new(load))
    }
}

impl From<TableSet> for Step {
    fn from(tables: TableSet) -> Self {
        Self::LoadTables(Box::new(tables))
    }
}
