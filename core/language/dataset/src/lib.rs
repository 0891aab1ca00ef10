//! External tables: files that can be queried by name, described in DataFusion's DDL.
//!
//! ```
//! use loadline_dataset::{ColumnSpec, DataFusionScanOptions, DatasetSpec, FileFormat, TableSchemaSpec};
//!
//! let columns = vec![
//!     ColumnSpec::new("event_id", "VARCHAR").not_null(),
//!     ColumnSpec::new("payload", "VARCHAR"),
//! ];
//! let spec = DatasetSpec::new(TableSchemaSpec::new("events", columns))
//!     .with_scan(DataFusionScanOptions::unbounded());
//! assert!(spec.is_streaming());
//!
//! let config = spec.external_table_config_with_streaming("landing/events", FileFormat::Parquet);
//! assert_eq!(
//!     spec.external_table_sql(&config),
//!     "CREATE UNBOUNDED EXTERNAL TABLE events (\n  event_id VARCHAR NOT NULL,\n  payload VARCHAR\n)\n\
//!      STORED AS PARQUET\nLOCATION 'landing/events'"
//! );
//! ```

mod ddl;
mod spec;
mod table;
mod types;

pub use spec::{DataFusionScanOptions, DatasetLocation, DatasetSpec, ExternalTableConfigOverrides};
pub use table::{
    ColumnSpec, ExternalTable, ExternalTableConfig, FileFormat, TableProviderMetadata,
    TableSchemaSpec,
};
