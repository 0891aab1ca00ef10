//! Written by `cargo xtask freeze`. Never edit it to make it compile.

use loadline_sdk::arrow_array as _;
use loadline_api::arrow_array as _;

use loadline_sdk::arrow_buffer as _;

use loadline_sdk::arrow_cast as _;

use loadline_sdk::arrow_schema as _;
use loadline_api::arrow_schema as _;

use loadline_sdk::chrono as _;

use loadline_sdk::TimeZone as _;
use loadline_api::model::TimeZone as _;

use loadline_api::Loadline as _;
const _: () = { fn fields<'a>(it: loadline_api::Loadline) { if let loadline_api::Loadline { .. } = it { } } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, name: &'a str, spec: &'a loadline_api::dataset::DatasetSpec, location: &'a str) -> loadline_sdk::Result<loadline_api::dataset::TableProviderMetadata> { loadline_api::Loadline::register_dataset_ddl(this, name, spec, location) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, name: &'a str, location: &'a loadline_api::dataset::DatasetLocation) -> loadline_sdk::Result<loadline_api::dataset::TableProviderMetadata> { loadline_api::Loadline::register_dataset_df(this, name, location) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, ddl: &'a str) -> loadline_sdk::Result<loadline_api::dataset::TableProviderMetadata> { loadline_api::Loadline::register_ddl(this, ddl) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline) -> loadline_sdk::Result<std::vec::Vec<loadline_api::dataset::TableProviderMetadata>> { loadline_api::Loadline::external_tables(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, plan: &'a loadline_api::plan::Plan, options: &'a loadline_api::RunOptions) -> loadline_sdk::Result<loadline_api::RunReport> { loadline_api::Loadline::follow(this, plan, options) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, sql: &'a str, cancellation: &'a loadline_sdk::Cancellation, read: impl std::ops::FnMut(loadline_api::Rows<'_>) -> loadline_sdk::Result<()>) -> loadline_sdk::Result<()> { loadline_api::Loadline::follow_query(this, sql, cancellation, read) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, sql: &'a str, cancellation: &'a loadline_sdk::Cancellation, read: impl std::ops::FnMut(loadline_api::Rows<'_>) -> loadline_sdk::Result<()>) -> loadline_sdk::Result<()> { loadline_api::Loadline::query(this, sql, cancellation, read) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, selector: &'a loadline_api::Selector) -> loadline_sdk::Result<std::vec::Vec<loadline_api::WatermarkRecord>> { loadline_api::Loadline::watermarks(this, selector) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, selector: &'a loadline_api::Selector, limit: usize) -> loadline_sdk::Result<std::vec::Vec<loadline_api::Event>> { loadline_api::Loadline::history(this, selector, limit) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, pipeline: &'a str, load: &'a loadline_api::plan::Load) -> loadline_sdk::Result<loadline_sdk::Filter> { loadline_api::Loadline::next_filter(this, pipeline, load) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, request: &'a loadline_api::Reset) -> loadline_sdk::Result<std::vec::Vec<loadline_api::WatermarkRecord>> { loadline_api::Loadline::reset(this, request) } };
const _: () = { fn call<'a>(config: loadline_api::Config) -> loadline_api::Loadline { loadline_api::Loadline::new(config) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline) -> &'a loadline_api::Plugins { loadline_api::Loadline::plugins(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, plan: &'a loadline_api::plan::Plan) -> loadline_sdk::Result<(std::vec::Vec<loadline_sdk::Error>, std::vec::Vec<std::string::String>)> { loadline_api::Loadline::validate(this, plan) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Loadline, plan: &'a loadline_api::plan::Plan, options: &'a loadline_api::RunOptions) -> loadline_sdk::Result<loadline_api::RunReport> { loadline_api::Loadline::run(this, plan, options) } };
const _: () = { fn traits() where loadline_api::Loadline: std::marker::Send + std::marker::Sync + std::marker::Unpin {} };

use loadline_api::Config as _;
const _: () = { fn fields<'a>(it: loadline_api::Config) { if let loadline_api::Config { database: _database, state: _state, plugin_folders: _plugin_folders, lock_timeout: _lock_timeout, memory_limit: _memory_limit, .. } = it { let _: loadline_api::DatabaseLocation = _database; let _: loadline_api::StateLocation = _state; let _: std::vec::Vec<std::path::PathBuf> = _plugin_folders; let _: std::time::Duration = _lock_timeout; let _: std::option::Option<std::string::String> = _memory_limit; } } };
const _: () = { fn traits() where loadline_api::Config: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::DatabaseLocation as _;
const _: () = { fn fields<'a>(it: loadline_api::DatabaseLocation) { if let loadline_api::DatabaseLocation::Memory { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::DatabaseLocation) { if let loadline_api::DatabaseLocation::File { 0: _0, } = it { let _: std::path::PathBuf = _0; } } };
const _: () = { fn traits() where loadline_api::DatabaseLocation: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + std::convert::From<std::path::PathBuf> {} };

use loadline_api::StateLocation as _;
const _: () = { fn fields<'a>(it: loadline_api::StateLocation) { if let loadline_api::StateLocation::Destination { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::StateLocation) { if let loadline_api::StateLocation::DuckDb { 0: _0, } = it { let _: std::path::PathBuf = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::StateLocation) { if let loadline_api::StateLocation::Sqlite { 0: _0, } = it { let _: std::path::PathBuf = _0; } } };
const _: () = { fn traits() where loadline_api::StateLocation: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + std::str::FromStr {} };

use loadline_api::install_plugins as _;
const _: () = { fn call<'a>(libraries: &'a [std::path::PathBuf]) -> loadline_sdk::Result<std::vec::Vec<loadline_api::Plugin>> { loadline_api::install_plugins(libraries) } };

use loadline_api::WatermarkRecord as _;
const _: () = { fn fields<'a>(it: loadline_api::WatermarkRecord) { if let loadline_api::WatermarkRecord { pipeline: _pipeline, source: _source, target: _target, cursor_field: _cursor_field, cursor_type: _cursor_type, value: _value, updated_at: _updated_at, .. } = it { let _: std::string::String = _pipeline; let _: std::string::String = _source; let _: std::string::String = _target; let _: std::option::Option<std::string::String> = _cursor_field; let _: std::option::Option<std::string::String> = _cursor_type; let _: std::option::Option<std::string::String> = _value; let _: chrono::DateTime<chrono::Utc> = _updated_at; } } };
const _: () = { fn traits() where loadline_api::WatermarkRecord: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_sdk::conformance as _;

use loadline_sdk::conformance::Finding as _;
const _: () = { fn fields<'a>(it: loadline_sdk::conformance::Finding) { if let loadline_sdk::conformance::Finding { check: _check, passed: _passed, detail: _detail, .. } = it { let _: &'static str = _check; let _: bool = _passed; let _: std::string::String = _detail; } } };
const _: () = { fn traits() where loadline_sdk::conformance::Finding: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_sdk::conformance::assert_conforms as _;
const _: () = { fn call<'a>(connector: impl loadline_sdk::Connector + 'static, params: &'a loadline_sdk::Params) { loadline_sdk::conformance::assert_conforms(connector, params) } };

use loadline_sdk::conformance::check as _;
const _: () = { fn call<'a>(connector: std::sync::Arc<dyn loadline_sdk::Connector>, params: &'a loadline_sdk::Params) -> std::vec::Vec<loadline_sdk::conformance::Finding> { loadline_sdk::conformance::check(connector, params) } };

use loadline_api::dataset as _;

use loadline_api::dataset::DataFusionScanOptions as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::DataFusionScanOptions) { if let loadline_api::dataset::DataFusionScanOptions { unbounded: _unbounded, partitioned_by: _partitioned_by, .. } = it { let _: bool = _unbounded; let _: std::vec::Vec<std::string::String> = _partitioned_by; } } };
const _: () = { fn call<'a>() -> loadline_api::dataset::DataFusionScanOptions { loadline_api::dataset::DataFusionScanOptions::unbounded() } };
const _: () = { fn traits() where loadline_api::dataset::DataFusionScanOptions: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + std::cmp::Eq {} };
const _: () = { fn traits() where loadline_api::dataset::ExternalTableConfigOverrides: std::convert::From<&'static loadline_api::dataset::DataFusionScanOptions> {} };

use loadline_api::dataset::DatasetLocation as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::DatasetLocation) { if let loadline_api::dataset::DatasetLocation { path: _path, format: _format, scan_options: _scan_options, dataset_spec: _dataset_spec, .. } = it { let _: std::string::String = _path; let _: loadline_api::dataset::FileFormat = _format; let _: std::option::Option<loadline_api::dataset::DataFusionScanOptions> = _scan_options; let _: std::option::Option<loadline_api::dataset::DatasetSpec> = _dataset_spec; } } };
const _: () = { fn call<'a>(path: &'a str, format: loadline_api::dataset::FileFormat) -> loadline_api::dataset::DatasetLocation { loadline_api::dataset::DatasetLocation::new(path, format) } };
const _: () = { fn call<'a>(this: loadline_api::dataset::DatasetLocation, scan: loadline_api::dataset::DataFusionScanOptions) -> loadline_api::dataset::DatasetLocation { loadline_api::dataset::DatasetLocation::with_scan_options(this, scan) } };
const _: () = { fn call<'a>(this: loadline_api::dataset::DatasetLocation, spec: loadline_api::dataset::DatasetSpec) -> loadline_api::dataset::DatasetLocation { loadline_api::dataset::DatasetLocation::with_spec(this, spec) } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::DatasetLocation, name: &'a str) -> loadline_api::dataset::ExternalTable { loadline_api::dataset::DatasetLocation::external_table(this, name) } };
const _: () = { fn traits() where loadline_api::dataset::DatasetLocation: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_api::dataset::DatasetSpec as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::DatasetSpec) { if let loadline_api::dataset::DatasetSpec { table_spec: _table_spec, datafusion_scan: _datafusion_scan, .. } = it { let _: loadline_api::dataset::TableSchemaSpec = _table_spec; let _: std::option::Option<loadline_api::dataset::DataFusionScanOptions> = _datafusion_scan; } } };
const _: () = { fn call<'a>(table_spec: loadline_api::dataset::TableSchemaSpec) -> loadline_api::dataset::DatasetSpec { loadline_api::dataset::DatasetSpec::new(table_spec) } };
const _: () = { fn call<'a>(this: loadline_api::dataset::DatasetSpec, scan: loadline_api::dataset::DataFusionScanOptions) -> loadline_api::dataset::DatasetSpec { loadline_api::dataset::DatasetSpec::with_scan(this, scan) } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::DatasetSpec) -> bool { loadline_api::dataset::DatasetSpec::is_streaming(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::DatasetSpec, location: &'a str, file_format: loadline_api::dataset::FileFormat) -> loadline_api::dataset::ExternalTableConfig { loadline_api::dataset::DatasetSpec::external_table_config_with_streaming(this, location, file_format) } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::DatasetSpec, config: &'a loadline_api::dataset::ExternalTableConfig) -> std::string::String { loadline_api::dataset::DatasetSpec::external_table_sql(this, config) } };
const _: () = { fn traits() where loadline_api::dataset::DatasetSpec: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_api::dataset::ExternalTableConfigOverrides as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::ExternalTableConfigOverrides) { if let loadline_api::dataset::ExternalTableConfigOverrides { unbounded: _unbounded, partitioned_by: _partitioned_by, options: _options, .. } = it { let _: std::option::Option<bool> = _unbounded; let _: std::option::Option<std::vec::Vec<std::string::String>> = _partitioned_by; let _: std::collections::BTreeMap<std::string::String, std::string::String> = _options; } } };
const _: () = { fn traits() where loadline_api::dataset::ExternalTableConfigOverrides: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + std::convert::From<&'static loadline_api::dataset::DataFusionScanOptions> {} };

use loadline_api::dataset::ColumnSpec as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::ColumnSpec) { if let loadline_api::dataset::ColumnSpec { name: _name, column_type: _column_type, nullable: _nullable, .. } = it { let _: std::string::String = _name; let _: loadline_sdk::ColumnType = _column_type; let _: bool = _nullable; } } };
const _: () = { fn call<'a>(name: &'a str, type_name: &'a str) -> loadline_api::dataset::ColumnSpec { loadline_api::dataset::ColumnSpec::new(name, type_name) } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::ColumnSpec) -> bool { loadline_api::dataset::ColumnSpec::has_known_type(this) } };
const _: () = { fn call<'a>(this: loadline_api::dataset::ColumnSpec) -> loadline_api::dataset::ColumnSpec { loadline_api::dataset::ColumnSpec::not_null(this) } };
const _: () = { fn traits() where loadline_api::dataset::ColumnSpec: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::dataset::ExternalTable as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::ExternalTable) { if let loadline_api::dataset::ExternalTable { schema: _schema, config: _config, } = it { let _: loadline_api::dataset::TableSchemaSpec = _schema; let _: loadline_api::dataset::ExternalTableConfig = _config; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::dataset::ExternalTable) -> loadline_api::dataset::TableProviderMetadata { loadline_api::dataset::ExternalTable::metadata(this) } };
const _: () = { fn traits() where loadline_api::dataset::ExternalTable: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Display + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::dataset::ExternalTableConfig as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::ExternalTableConfig) { if let loadline_api::dataset::ExternalTableConfig { location: _location, file_format: _file_format, unbounded: _unbounded, partitioned_by: _partitioned_by, options: _options, .. } = it { let _: std::string::String = _location; let _: loadline_api::dataset::FileFormat = _file_format; let _: bool = _unbounded; let _: std::vec::Vec<std::string::String> = _partitioned_by; let _: std::collections::BTreeMap<std::string::String, std::string::String> = _options; } } };
const _: () = { fn call<'a>(this: loadline_api::dataset::ExternalTableConfig, overrides: loadline_api::dataset::ExternalTableConfigOverrides) -> loadline_api::dataset::ExternalTableConfig { loadline_api::dataset::ExternalTableConfig::with_overrides(this, overrides) } };
const _: () = { fn call<'a>(location: &'a str, file_format: loadline_api::dataset::FileFormat) -> loadline_api::dataset::ExternalTableConfig { loadline_api::dataset::ExternalTableConfig::new(location, file_format) } };
const _: () = { fn traits() where loadline_api::dataset::ExternalTableConfig: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::dataset::FileFormat as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::FileFormat) { if let loadline_api::dataset::FileFormat::Parquet { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::dataset::FileFormat) { if let loadline_api::dataset::FileFormat::Csv { } = it { } } };
const _: () = { fn traits() where loadline_api::dataset::FileFormat: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::str::FromStr {} };

use loadline_api::dataset::TableProviderMetadata as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::TableProviderMetadata) { if let loadline_api::dataset::TableProviderMetadata { table_name: _table_name, ddl: _ddl, unbounded: _unbounded, ddl_fingerprint: _ddl_fingerprint, .. } = it { let _: std::string::String = _table_name; let _: std::string::String = _ddl; let _: bool = _unbounded; let _: std::string::String = _ddl_fingerprint; } } };
const _: () = { fn traits() where loadline_api::dataset::TableProviderMetadata: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::dataset::TableSchemaSpec as _;
const _: () = { fn fields<'a>(it: loadline_api::dataset::TableSchemaSpec) { if let loadline_api::dataset::TableSchemaSpec { name: _name, columns: _columns, .. } = it { let _: std::string::String = _name; let _: std::vec::Vec<loadline_api::dataset::ColumnSpec> = _columns; } } };
const _: () = { fn call<'a>(name: &'a str, columns: std::vec::Vec<loadline_api::dataset::ColumnSpec>) -> loadline_api::dataset::TableSchemaSpec { loadline_api::dataset::TableSchemaSpec::new(name, columns) } };
const _: () = { fn traits() where loadline_api::dataset::TableSchemaSpec: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::Rows as _;
const _: () = { fn fields<'a>(it: loadline_api::Rows<'a>) { if let loadline_api::Rows { schema: _schema, batches: _batches, } = it { let _: arrow_schema::SchemaRef = _schema; let _: &'a mut dyn std::iter::Iterator<Item = loadline_sdk::Result<arrow_array::RecordBatch>> = _batches; } } };
const _: () = { fn traits() where loadline_api::Rows<'static>: std::marker::Unpin {} };

use loadline_api::Backfill as _;
const _: () = { fn fields<'a>(it: loadline_api::Backfill) { if let loadline_api::Backfill { from: _from, to: _to, } = it { let _: std::option::Option<std::string::String> = _from; let _: std::option::Option<std::string::String> = _to; } } };
const _: () = { fn traits() where loadline_api::Backfill: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::Observer as _;
const _: () = { struct Own; impl loadline_api::Observer for Own { } };
const _: () = { struct Own; impl loadline_api::Observer for Own { fn started(self: &Self, _load: &loadline_api::plan::Load) { unimplemented!() } fn progressed(self: &Self, _rows: u64, _share: f64) { unimplemented!() } fn finished(self: &Self, _report: &loadline_api::LoadReport) { unimplemented!() } fn finished_step(self: &Self, _report: &loadline_api::StepReport) { unimplemented!() } } };

use loadline_api::RunOptions as _;
const _: () = { fn fields<'a>(it: loadline_api::RunOptions) { if let loadline_api::RunOptions { dry_run: _dry_run, full_refresh: _full_refresh, only: _only, keep_going: _keep_going, backfill: _backfill, processing_time: _processing_time, cancellation: _cancellation, observer: _observer, .. } = it { let _: bool = _dry_run; let _: bool = _full_refresh; let _: std::vec::Vec<loadline_sdk::TableName> = _only; let _: bool = _keep_going; let _: std::option::Option<loadline_api::Backfill> = _backfill; let _: std::option::Option<chrono::DateTime<chrono::Utc>> = _processing_time; let _: loadline_sdk::Cancellation = _cancellation; let _: std::option::Option<std::sync::Arc<dyn loadline_api::Observer>> = _observer; } } };
const _: () = { fn traits() where loadline_api::RunOptions: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default {} };

use loadline_api::LoadReport as _;
const _: () = { fn fields<'a>(it: loadline_api::LoadReport) { if let loadline_api::LoadReport { status: _status, source_name: _source_name, target: _target, sync_mode: _sync_mode, mode: _mode, incremental: _incremental, filter: _filter, previous_watermark: _previous_watermark, new_watermark: _new_watermark, watermarks: _watermarks, counts: _counts, duration_ms: _duration_ms, warnings: _warnings, error: _error, .. } = it { let _: loadline_api::Status = _status; let _: std::string::String = _source_name; let _: std::string::String = _target; let _: loadline_api::plan::SyncMode = _sync_mode; let _: std::string::String = _mode; let _: bool = _incremental; let _: std::option::Option<std::string::String> = _filter; let _: std::option::Option<std::string::String> = _previous_watermark; let _: std::option::Option<std::string::String> = _new_watermark; let _: std::vec::Vec<loadline_api::WatermarkChange> = _watermarks; let _: loadline_api::Counts = _counts; let _: u64 = _duration_ms; let _: std::vec::Vec<std::string::String> = _warnings; let _: std::option::Option<loadline_sdk::Error> = _error; } } };
const _: () = { fn traits() where loadline_api::LoadReport: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::RunReport as _;
const _: () = { fn fields<'a>(it: loadline_api::RunReport) { if let loadline_api::RunReport { status: _status, dry_run: _dry_run, loads: _loads, steps: _steps, .. } = it { let _: loadline_api::Status = _status; let _: bool = _dry_run; let _: std::vec::Vec<loadline_api::LoadReport> = _loads; let _: std::vec::Vec<loadline_api::StepReport> = _steps; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::RunReport) -> impl std::iter::Iterator<Item = &'a loadline_sdk::Error> { loadline_api::RunReport::errors(this) } };
const _: () = { fn traits() where loadline_api::RunReport: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::Status as _;
const _: () = { fn fields<'a>(it: loadline_api::Status) { if let loadline_api::Status::Success { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::Status) { if let loadline_api::Status::Skipped { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::Status) { if let loadline_api::Status::Failed { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::Status) { match it { loadline_api::Status::Success { .. } => {} loadline_api::Status::Skipped { .. } => {} loadline_api::Status::Failed { .. } => {} } } };
const _: () = { fn traits() where loadline_api::Status: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::StepReport as _;
const _: () = { fn fields<'a>(it: loadline_api::StepReport) { if let loadline_api::StepReport { status: _status, kind: _kind, target: _target, counts: _counts, duration_ms: _duration_ms, warnings: _warnings, error: _error, .. } = it { let _: loadline_api::Status = _status; let _: &'static str = _kind; let _: std::string::String = _target; let _: loadline_api::Counts = _counts; let _: u64 = _duration_ms; let _: std::vec::Vec<std::string::String> = _warnings; let _: std::option::Option<loadline_sdk::Error> = _error; } } };
const _: () = { fn traits() where loadline_api::StepReport: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::WatermarkChange as _;
const _: () = { fn fields<'a>(it: loadline_api::WatermarkChange) { if let loadline_api::WatermarkChange { column: _column, previous: _previous, new: _new, .. } = it { let _: std::string::String = _column; let _: std::option::Option<std::string::String> = _previous; let _: std::option::Option<std::string::String> = _new; } } };
const _: () = { fn traits() where loadline_api::WatermarkChange: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::Reset as _;
const _: () = { fn fields<'a>(it: loadline_api::Reset) { if let loadline_api::Reset { selector: _selector, cursor_field: _cursor_field, to: _to, .. } = it { let _: loadline_api::Selector = _selector; let _: std::option::Option<std::string::String> = _cursor_field; let _: std::option::Option<std::string::String> = _to; } } };
const _: () = { fn traits() where loadline_api::Reset: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::entity as _;

use loadline_api::entity::PIPELINE as _;
const _: () = { fn value<'a>() -> &'a str { loadline_api::entity::PIPELINE } };

use loadline_api::entity::Metadata as _;
const _: () = { fn fields<'a>(it: loadline_api::entity::Metadata) { if let loadline_api::entity::Metadata { .. } = it { } } };
const _: () = { fn call<'a>(path: &'a std::path::Path) -> loadline_sdk::Result<loadline_api::entity::Metadata, std::vec::Vec<loadline_sdk::Error>> { loadline_api::entity::Metadata::read(path) } };
const _: () = { fn call<'a>(this: &'a loadline_api::entity::Metadata, wanted: &'a [std::string::String], slice: std::option::Option<&'a std::path::Path>, now: chrono::DateTime<chrono::Utc>) -> loadline_sdk::Result<loadline_api::plan::Plan> { loadline_api::entity::Metadata::plan(this, wanted, slice, now) } };
const _: () = { fn call<'a>(this: &'a loadline_api::entity::Metadata, now: chrono::DateTime<chrono::Utc>) -> loadline_sdk::Result<loadline_api::plan::Plan> { loadline_api::entity::Metadata::outline(this, now) } };
const _: () = { fn call<'a>(this: &'a loadline_api::entity::Metadata, wanted: &'a str, now: chrono::DateTime<chrono::Utc>) -> loadline_sdk::Result<loadline_api::plan::Load> { loadline_api::entity::Metadata::load(this, wanted, now) } };
const _: () = { fn traits() where loadline_api::entity::Metadata: std::marker::Send + std::marker::Sync + std::marker::Unpin {} };

use loadline_api::expr as _;

use loadline_api::expr::Expression as _;
const _: () = { fn fields<'a>(it: loadline_api::expr::Expression) { if let loadline_api::expr::Expression { .. } = it { } } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Expression, last_value: &'a str, now: chrono::NaiveDateTime) -> loadline_sdk::Result<std::string::String> { loadline_api::expr::Expression::evaluate(this, last_value, now) } };
const _: () = { fn traits() where loadline_api::expr::Expression: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + std::str::FromStr {} };

use loadline_api::expr::Nulls as _;
const _: () = { fn fields<'a>(it: loadline_api::expr::Nulls) { if let loadline_api::expr::Nulls::Pass { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::expr::Nulls) { if let loadline_api::expr::Nulls::Fail { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::expr::Nulls) { match it { loadline_api::expr::Nulls::Pass { .. } => {} loadline_api::expr::Nulls::Fail { .. } => {} } } };
const _: () = { fn traits() where loadline_api::expr::Nulls: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_api::expr::Operation as _;
const _: () = { fn fields<'a>(it: loadline_api::expr::Operation) { if let loadline_api::expr::Operation::And { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::expr::Operation) { if let loadline_api::expr::Operation::Or { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::expr::Operation) { match it { loadline_api::expr::Operation::And { .. } => {} loadline_api::expr::Operation::Or { .. } => {} } } };
const _: () = { fn traits() where loadline_api::expr::Operation: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::expr::Term as _;
const _: () = { fn fields<'a>(it: loadline_api::expr::Term) { if let loadline_api::expr::Term { column_name: _column_name, operation: _operation, operation_group: _operation_group, expression: _expression, comparison: _comparison, .. } = it { let _: std::string::String = _column_name; let _: loadline_api::expr::Operation = _operation; let _: u64 = _operation_group; let _: std::string::String = _expression; let _: std::option::Option<loadline_sdk::Comparison> = _comparison; } } };
const _: () = { fn call<'a>(member: &'a loadline_sdk::Json) -> loadline_sdk::Result<loadline_api::expr::Term> { loadline_api::expr::Term::read(member) } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Term) -> bool { loadline_api::expr::Term::is_constant(this) } };
const _: () = { fn traits() where loadline_api::expr::Term: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::expr::Terms as _;
const _: () = { fn fields<'a>(it: loadline_api::expr::Terms) { if let loadline_api::expr::Terms { .. } = it { } } };
const _: () = { fn call<'a>(terms: std::vec::Vec<loadline_api::expr::Term>) -> loadline_sdk::Result<loadline_api::expr::Terms> { loadline_api::expr::Terms::new(terms) } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Terms, wanted: impl std::ops::Fn(&'_ loadline_api::expr::Term) -> bool) -> std::vec::Vec<std::string::String> { loadline_api::expr::Terms::columns(this, wanted) } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Terms) -> (std::vec::Vec<loadline_sdk::Error>, std::vec::Vec<std::string::String>) { loadline_api::expr::Terms::check(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Terms) -> loadline_sdk::Filter { loadline_api::expr::Terms::lacks_cursor(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::expr::Terms, last_value: impl std::ops::Fn(&'_ str) -> std::option::Option<loadline_sdk::Value>, now: chrono::NaiveDateTime, nulls: loadline_api::expr::Nulls) -> (loadline_sdk::Filter, std::vec::Vec<std::string::String>) { loadline_api::expr::Terms::filter(this, last_value, now, nulls) } };
const _: () = { fn traits() where loadline_api::expr::Terms: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::expr::last_value_text as _;
const _: () = { fn call<'a>(value: &'a loadline_sdk::Value) -> std::string::String { loadline_api::expr::last_value_text(value) } };

use loadline_api::expr::readable_sql as _;
const _: () = { fn call<'a>(filter: &'a loadline_sdk::Filter) -> std::string::String { loadline_api::expr::readable_sql(filter) } };

use loadline_api::Plugin as _;
const _: () = { fn fields<'a>(it: loadline_api::Plugin) { if let loadline_api::Plugin { descriptor: _descriptor, path: _path, connector: _connector, .. } = it { let _: loadline_sdk::Descriptor = _descriptor; let _: std::path::PathBuf = _path; let _: std::sync::Arc<dyn loadline_sdk::Connector> = _connector; } } };
const _: () = { fn call<'a>(path: &'a std::path::Path) -> loadline_sdk::Result<loadline_api::Plugin> { loadline_api::Plugin::open(path) } };
const _: () = { fn traits() where loadline_api::Plugin: std::marker::Send + std::marker::Sync + std::marker::Unpin {} };

use loadline_api::Plugins as _;
const _: () = { fn fields<'a>(it: loadline_api::Plugins) { if let loadline_api::Plugins { .. } = it { } } };
const _: () = { fn call<'a>(folders: &'a [loadline_loader::PluginFolder]) -> loadline_api::Plugins { loadline_api::Plugins::discover(folders) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Plugins) -> &'a [loadline_api::Plugin] { loadline_api::Plugins::open(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Plugins) -> &'a [loadline_api::Refusal] { loadline_api::Plugins::refused(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::Plugins, name: &'a str) -> loadline_sdk::Result<&'a loadline_api::Plugin> { loadline_api::Plugins::get(this, name) } };
const _: () = { fn traits() where loadline_api::Plugins: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::default::Default {} };

use loadline_api::Refusal as _;
const _: () = { fn fields<'a>(it: loadline_api::Refusal) { if let loadline_api::Refusal { path: _path, reason: _reason, .. } = it { let _: std::path::PathBuf = _path; let _: std::string::String = _reason; } } };
const _: () = { fn traits() where loadline_api::Refusal: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone {} };

use loadline_api::model as _;

use loadline_sdk::Bounds as _;
use loadline_api::model::Bounds as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Bounds) { if let loadline_sdk::Bounds { least: _least, greatest: _greatest, has_null: _has_null, } = it { let _: std::option::Option<loadline_sdk::Value> = _least; let _: std::option::Option<loadline_sdk::Value> = _greatest; let _: bool = _has_null; } } };
const _: () = { fn call<'a>(array: &'a dyn arrow_array::Array) -> loadline_sdk::Bounds { loadline_sdk::Bounds::of(array) } };
const _: () = { fn traits() where loadline_sdk::Bounds: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Cancellation as _;
use loadline_api::model::Cancellation as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Cancellation) { if let loadline_sdk::Cancellation { .. } = it { } } };
const _: () = { fn call<'a>(asked: impl std::ops::Fn() -> bool + std::marker::Send + std::marker::Sync + 'static) -> loadline_sdk::Cancellation { loadline_sdk::Cancellation::when(asked) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Cancellation) -> bool { loadline_sdk::Cancellation::is_cancelled(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Cancellation) -> loadline_sdk::Result<()> { loadline_sdk::Cancellation::check(this) } };
const _: () = { fn traits() where loadline_sdk::Cancellation: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default + std::fmt::Debug {} };

use loadline_sdk::Column as _;
use loadline_api::model::Column as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Column) { if let loadline_sdk::Column { name: _name, column_type: _column_type, } = it { let _: std::string::String = _name; let _: loadline_sdk::ColumnType = _column_type; } } };
const _: () = { fn call<'a>(name: impl std::convert::Into<std::string::String>, column_type: loadline_sdk::ColumnType) -> loadline_sdk::Column { loadline_sdk::Column::new(name, column_type) } };
const _: () = { fn call<'a>(field: &'a arrow_schema::Field) -> loadline_sdk::Column { loadline_sdk::Column::of(field) } };
const _: () = { fn call<'a>(columns: &'a [loadline_sdk::Column], name: &'a str) -> std::option::Option<&'a loadline_sdk::Column> { loadline_sdk::Column::find(columns, name) } };
const _: () = { fn traits() where loadline_sdk::Column: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::ColumnType as _;
use loadline_api::model::ColumnType as _;
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Null { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Boolean { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Integer { bits: _bits, signed: _signed, } = it { let _: u8 = _bits; let _: bool = _signed; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Decimal { digits: _digits, scale: _scale, } = it { let _: u8 = _digits; let _: u8 = _scale; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Float { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Double { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Text { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Date { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Time { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Timestamp { 0: _0, } = it { let _: loadline_sdk::Precision = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Instant { 0: _0, } = it { let _: loadline_sdk::Precision = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ColumnType) { if let loadline_sdk::ColumnType::Other { 0: _0, } = it { let _: std::string::String = _0; } } };
const _: () = { fn all<'a>(it: loadline_sdk::ColumnType) { match it { loadline_sdk::ColumnType::Null { .. } => {} loadline_sdk::ColumnType::Boolean { .. } => {} loadline_sdk::ColumnType::Integer { .. } => {} loadline_sdk::ColumnType::Decimal { .. } => {} loadline_sdk::ColumnType::Float { .. } => {} loadline_sdk::ColumnType::Double { .. } => {} loadline_sdk::ColumnType::Text { .. } => {} loadline_sdk::ColumnType::Date { .. } => {} loadline_sdk::ColumnType::Time { .. } => {} loadline_sdk::ColumnType::Timestamp { .. } => {} loadline_sdk::ColumnType::Instant { .. } => {} loadline_sdk::ColumnType::Other { .. } => {} } } };
const _: () = { fn value<'a>() -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::BIGINT } };
const _: () = { fn value<'a>() -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::TIMESTAMP } };
const _: () = { fn value<'a>() -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::INSTANT } };
const _: () = { fn call<'a>(data_type: &'a arrow_schema::DataType) -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::of(data_type) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::ColumnType) -> std::option::Option<arrow_schema::DataType> { loadline_sdk::ColumnType::arrow(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::ColumnType, other: &'a loadline_sdk::ColumnType) -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::wider_exact(this, other) } };
const _: () = { fn call<'a>(name: &'a str) -> loadline_sdk::ColumnType { loadline_sdk::ColumnType::named(name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::ColumnType) -> bool { loadline_sdk::ColumnType::is_numeric(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::ColumnType) -> bool { loadline_sdk::ColumnType::is_temporal(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::ColumnType, other: &'a loadline_sdk::ColumnType) -> bool { loadline_sdk::ColumnType::same_kind(this, other) } };
const _: () = { fn traits() where loadline_sdk::ColumnType: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::str::FromStr + std::fmt::Display {} };
const _: () = { fn traits() where std::string::String: std::convert::From<loadline_sdk::ColumnType> {} };
const _: () = { fn traits() where loadline_sdk::ColumnType: std::convert::From<std::string::String> {} };

use loadline_sdk::NUMBERS_AS_TEXT as _;
use loadline_api::model::NUMBERS_AS_TEXT as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::NUMBERS_AS_TEXT } };

use loadline_sdk::Precision as _;
use loadline_api::model::Precision as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Precision) { if let loadline_sdk::Precision::Seconds { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Precision) { if let loadline_sdk::Precision::Millis { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Precision) { if let loadline_sdk::Precision::Micros { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Precision) { if let loadline_sdk::Precision::Nanos { } = it { } } };
const _: () = { fn all<'a>(it: loadline_sdk::Precision) { match it { loadline_sdk::Precision::Seconds { .. } => {} loadline_sdk::Precision::Millis { .. } => {} loadline_sdk::Precision::Micros { .. } => {} loadline_sdk::Precision::Nanos { .. } => {} } } };
const _: () = { fn traits() where loadline_sdk::Precision: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + std::cmp::PartialOrd + std::cmp::Ord {} };

use loadline_sdk::same_name as _;
use loadline_api::model::same_name as _;
const _: () = { fn call<'a>(a: &'a str, b: &'a str) -> bool { loadline_sdk::same_name(a, b) } };

use loadline_sdk::Connector as _;
use loadline_api::model::Connector as _;
const _: () = { struct Own; impl loadline_sdk::Connector for Own { fn describe(self: &Self) -> loadline_sdk::Descriptor { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::Connector for Own { fn describe(self: &Self) -> loadline_sdk::Descriptor { unimplemented!() } fn source(self: &Self, _params: &loadline_sdk::Params) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::Source>> { unimplemented!() } fn check(self: &Self, params: &loadline_sdk::Params) -> loadline_sdk::Result<()> { unimplemented!() } fn find_tables(self: &Self, _params: &loadline_sdk::Params, _pattern: &str) -> loadline_sdk::Result<std::vec::Vec<loadline_sdk::FoundTable>> { unimplemented!() } fn sink(self: &Self, _params: &loadline_sdk::Params) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::Sink>> { unimplemented!() } } };

use loadline_sdk::Descriptor as _;
use loadline_api::model::Descriptor as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Descriptor) { if let loadline_sdk::Descriptor { name: _name, version: _version, summary: _summary, parameters: _parameters, capabilities: _capabilities, .. } = it { let _: std::string::String = _name; let _: std::string::String = _version; let _: std::string::String = _summary; let _: std::vec::Vec<loadline_sdk::Parameter> = _parameters; let _: std::vec::Vec<std::string::String> = _capabilities; } } };
const _: () = { fn call<'a>(name: &'a str, version: &'a str, summary: &'a str) -> loadline_sdk::Descriptor { loadline_sdk::Descriptor::new(name, version, summary) } };
const _: () = { fn call<'a>(this: loadline_sdk::Descriptor, name: &'a str, summary: &'a str) -> loadline_sdk::Descriptor { loadline_sdk::Descriptor::parameter(this, name, summary) } };
const _: () = { fn call<'a>(this: loadline_sdk::Descriptor, capability: &'a str) -> loadline_sdk::Descriptor { loadline_sdk::Descriptor::capability(this, capability) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Descriptor, capability: &'a str) -> bool { loadline_sdk::Descriptor::can(this, capability) } };
const _: () = { fn traits() where loadline_sdk::Descriptor: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::FoundTable as _;
use loadline_api::model::FoundTable as _;
const _: () = { fn fields<'a>(it: loadline_sdk::FoundTable) { if let loadline_sdk::FoundTable { schema: _schema, name: _name, columns: _columns, primary_key: _primary_key, params: _params, .. } = it { let _: std::option::Option<std::string::String> = _schema; let _: std::string::String = _name; let _: std::vec::Vec<std::string::String> = _columns; let _: std::vec::Vec<std::string::String> = _primary_key; let _: loadline_sdk::Params = _params; } } };
const _: () = { fn traits() where loadline_sdk::FoundTable: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Parameter as _;
use loadline_api::model::Parameter as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Parameter) { if let loadline_sdk::Parameter { name: _name, summary: _summary, .. } = it { let _: std::string::String = _name; let _: std::string::String = _summary; } } };
const _: () = { fn traits() where loadline_sdk::Parameter: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::capability as _;
use loadline_api::model::capability as _;

use loadline_sdk::capability::FILTER as _;
use loadline_api::model::capability::FILTER as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::FILTER } };

use loadline_sdk::capability::ITEMS as _;
use loadline_api::model::capability::ITEMS as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::ITEMS } };

use loadline_sdk::capability::RESUMES as _;
use loadline_api::model::capability::RESUMES as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::RESUMES } };

use loadline_sdk::capability::SINK as _;
use loadline_api::model::capability::SINK as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::SINK } };

use loadline_sdk::capability::SOURCE as _;
use loadline_api::model::capability::SOURCE as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::SOURCE } };

use loadline_sdk::capability::TABLES as _;
use loadline_api::model::capability::TABLES as _;
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::capability::TABLES } };

use loadline_sdk::Decimal as _;
use loadline_api::model::Decimal as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Decimal) { if let loadline_sdk::Decimal { .. } = it { } } };
const _: () = { fn value<'a>() -> u8 { loadline_sdk::Decimal::MAX_DIGITS } };
const _: () = { fn call<'a>(units: i128, scale: u8) -> std::option::Option<loadline_sdk::Decimal> { loadline_sdk::Decimal::new(units, scale) } };
const _: () = { fn call<'a>(text: &'a [u8]) -> std::option::Option<loadline_sdk::Decimal> { loadline_sdk::Decimal::parse(text) } };
const _: () = { fn call<'a>(this: loadline_sdk::Decimal) -> u8 { loadline_sdk::Decimal::scale(this) } };
const _: () = { fn call<'a>(this: loadline_sdk::Decimal, scale: u8) -> std::option::Option<i128> { loadline_sdk::Decimal::units_at(this, scale) } };
const _: () = { fn call<'a>(this: loadline_sdk::Decimal, other: loadline_sdk::Decimal) -> std::option::Option<loadline_sdk::Decimal> { loadline_sdk::Decimal::checked_sub(this, other) } };
const _: () = { fn call<'a>(this: loadline_sdk::Decimal) -> f64 { loadline_sdk::Decimal::to_f64(this) } };
const _: () = { fn traits() where loadline_sdk::Decimal: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::convert::From<i128> + std::cmp::Ord + std::cmp::PartialOrd + std::cmp::PartialEq + std::cmp::Eq + std::fmt::Display {} };

use loadline_sdk::Error as _;
use loadline_api::model::Error as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Error) { if let loadline_sdk::Error { kind: _kind, message: _message, place: _place, hint: _hint, .. } = it { let _: loadline_sdk::ErrorKind = _kind; let _: std::string::String = _message; let _: std::option::Option<std::boxed::Box<loadline_sdk::Place>> = _place; let _: std::option::Option<std::string::String> = _hint; } } };
const _: () = { fn call<'a>(kind: loadline_sdk::ErrorKind, message: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::new(kind, message) } };
const _: () = { fn call<'a>(message: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::configuration(message) } };
const _: () = { fn call<'a>(message: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::data(message) } };
const _: () = { fn call<'a>(message: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::transient(message) } };
const _: () = { fn call<'a>(message: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::internal(message) } };
const _: () = { fn call<'a>() -> loadline_sdk::Error { loadline_sdk::Error::cancelled() } };
const _: () = { fn call<'a>(this: loadline_sdk::Error, place: impl std::convert::Into<std::option::Option<loadline_sdk::Place>>) -> loadline_sdk::Error { loadline_sdk::Error::at(this, place) } };
const _: () = { fn call<'a>(this: loadline_sdk::Error, hint: impl std::convert::Into<std::string::String>) -> loadline_sdk::Error { loadline_sdk::Error::hint(this, hint) } };
const _: () = { fn call<'a>(this: loadline_sdk::Error, context: impl std::fmt::Display) -> loadline_sdk::Error { loadline_sdk::Error::context(this, context) } };
const _: () = { fn traits() where loadline_sdk::Error: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::fmt::Display + std::error::Error + std::convert::From<arrow_schema::ArrowError> {} };

use loadline_sdk::ErrorKind as _;
use loadline_api::model::ErrorKind as _;
const _: () = { fn fields<'a>(it: loadline_sdk::ErrorKind) { if let loadline_sdk::ErrorKind::Configuration { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ErrorKind) { if let loadline_sdk::ErrorKind::Data { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ErrorKind) { if let loadline_sdk::ErrorKind::Transient { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ErrorKind) { if let loadline_sdk::ErrorKind::Cancelled { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::ErrorKind) { if let loadline_sdk::ErrorKind::Internal { } = it { } } };
const _: () = { fn traits() where loadline_sdk::ErrorKind: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Place as _;
use loadline_api::model::Place as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Place) { if let loadline_sdk::Place { file: _file, line: _line, column: _column, excerpt: _excerpt, .. } = it { let _: std::string::String = _file; let _: std::option::Option<u64> = _line; let _: std::option::Option<u64> = _column; let _: std::option::Option<std::string::String> = _excerpt; } } };
const _: () = { fn call<'a>(file: impl std::convert::Into<std::string::String>) -> loadline_sdk::Place { loadline_sdk::Place::file(file) } };
const _: () = { fn call<'a>(file: impl std::convert::Into<std::string::String>, line: u64) -> loadline_sdk::Place { loadline_sdk::Place::line(file, line) } };
const _: () = { fn traits() where loadline_sdk::Place: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::fmt::Display {} };

use loadline_sdk::Result as _;
use loadline_api::model::Result as _;

use loadline_sdk::Comparison as _;
use loadline_api::model::Comparison as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::Equal { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::NotEqual { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::Less { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::LessOrEqual { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::Greater { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Comparison) { if let loadline_sdk::Comparison::GreaterOrEqual { } = it { } } };
const _: () = { fn all<'a>(it: loadline_sdk::Comparison) { match it { loadline_sdk::Comparison::Equal { .. } => {} loadline_sdk::Comparison::NotEqual { .. } => {} loadline_sdk::Comparison::Less { .. } => {} loadline_sdk::Comparison::LessOrEqual { .. } => {} loadline_sdk::Comparison::Greater { .. } => {} loadline_sdk::Comparison::GreaterOrEqual { .. } => {} } } };
const _: () = { fn call<'a>(this: loadline_sdk::Comparison) -> &'static str { loadline_sdk::Comparison::symbol(this) } };
const _: () = { fn call<'a>(this: loadline_sdk::Comparison, order: std::cmp::Ordering) -> bool { loadline_sdk::Comparison::holds(this, order) } };
const _: () = { fn traits() where loadline_sdk::Comparison: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Filter as _;
use loadline_api::model::Filter as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Filter) { if let loadline_sdk::Filter::All { 0: _0, } = it { let _: std::vec::Vec<loadline_sdk::Filter> = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Filter) { if let loadline_sdk::Filter::Any { 0: _0, } = it { let _: std::vec::Vec<loadline_sdk::Filter> = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Filter) { if let loadline_sdk::Filter::Compare { column: _column, comparison: _comparison, value: _value, } = it { let _: std::string::String = _column; let _: loadline_sdk::Comparison = _comparison; let _: loadline_sdk::Value = _value; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Filter) { if let loadline_sdk::Filter::IsNull { 0: _0, } = it { let _: std::string::String = _0; } } };
const _: () = { fn all<'a>(it: loadline_sdk::Filter) { match it { loadline_sdk::Filter::All { .. } => {} loadline_sdk::Filter::Any { .. } => {} loadline_sdk::Filter::Compare { .. } => {} loadline_sdk::Filter::IsNull { .. } => {} } } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter, bounds: &'a impl std::ops::Fn(&'_ str) -> std::option::Option<&'a loadline_sdk::Bounds>) -> bool { loadline_sdk::Filter::may_match(this, bounds) } };
const _: () = { fn value<'a>() -> loadline_sdk::Filter { loadline_sdk::Filter::EVERYTHING } };
const _: () = { fn call<'a>(column: impl std::convert::Into<std::string::String>, comparison: loadline_sdk::Comparison, value: loadline_sdk::Value) -> loadline_sdk::Filter { loadline_sdk::Filter::compare(column, comparison, value) } };
const _: () = { fn call<'a>(members: impl std::iter::IntoIterator<Item = loadline_sdk::Filter>) -> loadline_sdk::Filter { loadline_sdk::Filter::all(members) } };
const _: () = { fn call<'a>(members: impl std::iter::IntoIterator<Item = loadline_sdk::Filter>) -> loadline_sdk::Filter { loadline_sdk::Filter::any(members) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter, change: &'a impl std::ops::Fn(&'_ loadline_sdk::Filter) -> loadline_sdk::Filter) -> loadline_sdk::Filter { loadline_sdk::Filter::map_terms(this, change) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter, name: &'a str) -> std::option::Option<loadline_sdk::Value> { loadline_sdk::Filter::lower_bound(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter) -> bool { loadline_sdk::Filter::is_everything(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter, row: &'a impl std::ops::Fn(&'_ str) -> std::option::Option<loadline_sdk::Value>) -> bool { loadline_sdk::Filter::matches(this, row) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Filter, name: &'a impl std::ops::Fn(&'_ str) -> std::string::String, compare: &'a impl std::ops::Fn(&'_ str, loadline_sdk::Comparison, &'_ loadline_sdk::Value) -> std::string::String) -> std::string::String { loadline_sdk::Filter::spell(this, name, compare) } };
const _: () = { fn traits() where loadline_sdk::Filter: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::default::Default + std::fmt::Display {} };

use loadline_sdk::iso as _;
use loadline_api::model::iso as _;

use loadline_sdk::iso::Moment as _;
use loadline_api::model::iso::Moment as _;
const _: () = { fn fields<'a>(it: loadline_sdk::iso::Moment) { if let loadline_sdk::iso::Moment { date: _date, time: _time, offset: _offset, } = it { let _: chrono::NaiveDate = _date; let _: std::option::Option<chrono::NaiveTime> = _time; let _: std::option::Option<i32> = _offset; } } };
const _: () = { fn call<'a>(text: &'a [u8]) -> std::option::Option<loadline_sdk::iso::Moment> { loadline_sdk::iso::Moment::parse(text) } };
const _: () = { fn call<'a>(this: loadline_sdk::iso::Moment) -> chrono::NaiveDateTime { loadline_sdk::iso::Moment::local(this) } };
const _: () = { fn call<'a>(this: loadline_sdk::iso::Moment, zone: loadline_sdk::TimeZone) -> chrono::NaiveDateTime { loadline_sdk::iso::Moment::utc(this, zone) } };
const _: () = { fn traits() where loadline_sdk::iso::Moment: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_sdk::iso::parse_time as _;
use loadline_api::model::iso::parse_time as _;
const _: () = { fn call<'a>(text: &'a [u8]) -> std::option::Option<chrono::NaiveTime> { loadline_sdk::iso::parse_time(text) } };

use loadline_sdk::Params as _;
use loadline_api::model::Params as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Params) { if let loadline_sdk::Params { .. } = it { } } };
const _: () = { fn call<'a>(this: &'a mut loadline_sdk::Params, name: impl std::convert::Into<std::string::String>, value: impl std::convert::Into<loadline_sdk::Json>) -> std::option::Option<loadline_sdk::Json> { loadline_sdk::Params::set(this, name, value) } };
const _: () = { fn call<'a>(this: &'a mut loadline_sdk::Params, name: &'a str, text: &'a str) { loadline_sdk::Params::set_from_text(this, name, text) } };
const _: () = { fn call<'a>(this: &'a mut loadline_sdk::Params, other: loadline_sdk::Params) { loadline_sdk::Params::extend(this, other) } };
const _: () = { fn call<'a>(this: &'a mut loadline_sdk::Params, name: &'a str) -> std::option::Option<loadline_sdk::Json> { loadline_sdk::Params::remove(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params) -> impl std::iter::Iterator<Item = &'a str> { loadline_sdk::Params::names(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> std::option::Option<&'a loadline_sdk::Json> { loadline_sdk::Params::get(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::option::Option<std::string::String>> { loadline_sdk::Params::text(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::string::String> { loadline_sdk::Params::required_text(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::vec::Vec<std::string::String>> { loadline_sdk::Params::texts(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::vec::Vec<loadline_sdk::Column>> { loadline_sdk::Params::typed_columns(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::option::Option<bool>> { loadline_sdk::Params::flag(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params, name: &'a str) -> loadline_sdk::Result<std::option::Option<u64>> { loadline_sdk::Params::count(this, name) } };
const _: () = { fn call<'a, T: std::marker::Copy>(this: &'a loadline_sdk::Params, name: &'a str, choices: &'a [(&'a str, T)]) -> loadline_sdk::Result<std::option::Option<T>> { loadline_sdk::Params::choice(this, name, choices) } };
const _: () = { fn call<'a, T: >(this: &'a loadline_sdk::Params, name: &'a str, expected: &'a str, convert: impl std::ops::FnOnce(&'_ loadline_sdk::Json) -> std::option::Option<T>) -> loadline_sdk::Result<std::option::Option<T>> { loadline_sdk::Params::read(this, name, expected, convert) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Params) -> loadline_sdk::Json { loadline_sdk::Params::redacted(this) } };
const _: () = { fn traits() where loadline_sdk::Params: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::convert::From<serde_json::Map<std::string::String, loadline_sdk::Json>> + std::fmt::Debug {} };

use loadline_sdk::holds_secret as _;
use loadline_api::model::holds_secret as _;
const _: () = { fn call<'a>(text: &'a str) -> bool { loadline_sdk::holds_secret(text) } };

use loadline_sdk::redact as _;
use loadline_api::model::redact as _;
const _: () = { fn call<'a>(name: &'a str, value: &'a loadline_sdk::Json) -> loadline_sdk::Json { loadline_sdk::redact(name, value) } };

use loadline_sdk::without_secrets as _;
use loadline_api::model::without_secrets as _;
const _: () = { fn call<'a>(url: &'a str) -> std::string::String { loadline_sdk::without_secrets(url) } };

use loadline_sdk::Sink as _;
use loadline_api::model::Sink as _;
const _: () = { struct Own; impl loadline_sdk::Sink for Own { fn open(self: &Self, schema: arrow_schema::SchemaRef, cancellation: loadline_sdk::Cancellation) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::SinkWriter>> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::Sink for Own { fn check(self: &Self) -> loadline_sdk::Result<()> { unimplemented!() } fn open(self: &Self, schema: arrow_schema::SchemaRef, cancellation: loadline_sdk::Cancellation) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::SinkWriter>> { unimplemented!() } } };

use loadline_sdk::SinkWriter as _;
use loadline_api::model::SinkWriter as _;
const _: () = { struct Own; impl loadline_sdk::SinkWriter for Own { fn write(self: &mut Self, batch: arrow_array::RecordBatch) -> loadline_sdk::Result<()> { unimplemented!() } fn commit(self: std::boxed::Box<Self>) -> loadline_sdk::Result<()> { unimplemented!() } fn abort(self: std::boxed::Box<Self>) -> loadline_sdk::Result<()> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::SinkWriter for Own { fn write(self: &mut Self, batch: arrow_array::RecordBatch) -> loadline_sdk::Result<()> { unimplemented!() } fn commit(self: std::boxed::Box<Self>) -> loadline_sdk::Result<()> { unimplemented!() } fn abort(self: std::boxed::Box<Self>) -> loadline_sdk::Result<()> { unimplemented!() } } };

use loadline_sdk::Finish as _;
use loadline_api::model::Finish as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Finish) { if let loadline_sdk::Finish::Done { 0: _0, } = it { let _: loadline_sdk::Outcome = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Finish) { if let loadline_sdk::Finish::Restart { columns: _columns, reason: _reason, } = it { let _: std::vec::Vec<loadline_sdk::Column> = _columns; let _: std::string::String = _reason; } } };
const _: () = { fn traits() where loadline_sdk::Finish: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Item as _;
use loadline_api::model::Item as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Item) { if let loadline_sdk::Item { id: _id, version: _version, position: _position, .. } = it { let _: std::string::String = _id; let _: std::string::String = _version; let _: std::option::Option<loadline_sdk::Json> = _position; } } };
const _: () = { fn call<'a>(id: impl std::convert::Into<std::string::String>, version: impl std::convert::Into<std::string::String>) -> loadline_sdk::Item { loadline_sdk::Item::new(id, version) } };
const _: () = { fn traits() where loadline_sdk::Item: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::ItemPage as _;
use loadline_api::model::ItemPage as _;
const _: () = { fn fields<'a>(it: loadline_sdk::ItemPage) { if let loadline_sdk::ItemPage { items: _items, next: _next, .. } = it { let _: std::vec::Vec<loadline_sdk::Item> = _items; let _: std::option::Option<loadline_sdk::Json> = _next; } } };
const _: () = { fn traits() where loadline_sdk::ItemPage: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Outcome as _;
use loadline_api::model::Outcome as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Outcome) { if let loadline_sdk::Outcome { position: _position, items_consumed: _items_consumed, warnings: _warnings, shrank: _shrank, new_rows_unread: _new_rows_unread, more: _more, .. } = it { let _: std::option::Option<loadline_sdk::Json> = _position; let _: std::vec::Vec<loadline_sdk::Item> = _items_consumed; let _: std::vec::Vec<std::string::String> = _warnings; let _: bool = _shrank; let _: std::option::Option<u64> = _new_rows_unread; let _: bool = _more; } } };
const _: () = { fn traits() where loadline_sdk::Outcome: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> + loadline_sdk::Scan {} };

use loadline_sdk::RejectedRow as _;
use loadline_api::model::RejectedRow as _;
const _: () = { fn fields<'a>(it: loadline_sdk::RejectedRow) { if let loadline_sdk::RejectedRow { error: _error, raw: _raw, .. } = it { let _: loadline_sdk::Error = _error; let _: std::string::String = _raw; } } };
const _: () = { fn call<'a>(error: loadline_sdk::Error, raw: impl std::convert::Into<std::string::String>) -> loadline_sdk::RejectedRow { loadline_sdk::RejectedRow::new(error, raw) } };
const _: () = { fn traits() where loadline_sdk::RejectedRow: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::Scan as _;
use loadline_api::model::Scan as _;
const _: () = { struct Own; impl loadline_sdk::Scan for Own { fn finish(self: &mut Self, reports: std::vec::Vec<loadline_sdk::Json>) -> loadline_sdk::Result<loadline_sdk::Finish> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::Scan for Own { fn finish(self: &mut Self, reports: std::vec::Vec<loadline_sdk::Json>) -> loadline_sdk::Result<loadline_sdk::Finish> { unimplemented!() } } };

use loadline_sdk::ScanPlan as _;
use loadline_api::model::ScanPlan as _;
const _: () = { fn fields<'a>(it: loadline_sdk::ScanPlan) { if let loadline_sdk::ScanPlan { schema: _schema, splits: _splits, effective_filter: _effective_filter, is_current: _is_current, item_column: _item_column, replaced_items: _replaced_items, .. } = it { let _: arrow_schema::SchemaRef = _schema; let _: std::vec::Vec<loadline_sdk::Split> = _splits; let _: std::option::Option<loadline_sdk::Filter> = _effective_filter; let _: bool = _is_current; let _: std::option::Option<std::string::String> = _item_column; let _: std::vec::Vec<std::string::String> = _replaced_items; } } };
const _: () = { fn call<'a>(schema: arrow_schema::SchemaRef, splits: std::vec::Vec<loadline_sdk::Split>) -> loadline_sdk::ScanPlan { loadline_sdk::ScanPlan::new(schema, splits) } };
const _: () = { fn traits() where loadline_sdk::ScanPlan: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone {} };

use loadline_sdk::ScanRequest as _;
use loadline_api::model::ScanRequest as _;
const _: () = { fn fields<'a>(it: loadline_sdk::ScanRequest) { if let loadline_sdk::ScanRequest { filter: _filter, incremental: _incremental, cursor: _cursor, key: _key, projection: _projection, position: _position, items: _items, known_columns: _known_columns, timezone: _timezone, cancellation: _cancellation, .. } = it { let _: loadline_sdk::Filter = _filter; let _: bool = _incremental; let _: std::vec::Vec<std::string::String> = _cursor; let _: std::vec::Vec<std::string::String> = _key; let _: std::option::Option<std::vec::Vec<std::string::String>> = _projection; let _: std::option::Option<loadline_sdk::Json> = _position; let _: std::vec::Vec<loadline_sdk::Item> = _items; let _: std::vec::Vec<loadline_sdk::Column> = _known_columns; let _: loadline_sdk::TimeZone = _timezone; let _: loadline_sdk::Cancellation = _cancellation; } } };
const _: () = { fn traits() where loadline_sdk::ScanRequest: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + serde::de::Deserialize<'static> + std::default::Default {} };

use loadline_sdk::Source as _;
use loadline_api::model::Source as _;
const _: () = { struct Own; impl loadline_sdk::Source for Own { fn identity(self: &Self) -> loadline_sdk::Result<std::string::String> { unimplemented!() } fn plan(self: &Self, request: &loadline_sdk::ScanRequest) -> loadline_sdk::Result<(loadline_sdk::ScanPlan, std::boxed::Box<dyn loadline_sdk::Scan>)> { unimplemented!() } fn open_split(self: &Self, split: &loadline_sdk::Split, schema: arrow_schema::SchemaRef) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::SplitReader>> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::Source for Own { fn identity(self: &Self) -> loadline_sdk::Result<std::string::String> { unimplemented!() } fn check(self: &Self) -> loadline_sdk::Result<()> { unimplemented!() } fn has_items(self: &Self) -> loadline_sdk::Result<bool> { unimplemented!() } fn list_items(self: &Self, _page: std::option::Option<&loadline_sdk::Json>) -> loadline_sdk::Result<loadline_sdk::ItemPage> { unimplemented!() } fn plan(self: &Self, request: &loadline_sdk::ScanRequest) -> loadline_sdk::Result<(loadline_sdk::ScanPlan, std::boxed::Box<dyn loadline_sdk::Scan>)> { unimplemented!() } fn open_split(self: &Self, split: &loadline_sdk::Split, schema: arrow_schema::SchemaRef) -> loadline_sdk::Result<std::boxed::Box<dyn loadline_sdk::SplitReader>> { unimplemented!() } fn committed(self: &Self, _position: &loadline_sdk::Json) -> loadline_sdk::Result<()> { unimplemented!() } } };

use loadline_sdk::Split as _;
use loadline_api::model::Split as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Split) { if let loadline_sdk::Split { data: _data, bytes: _bytes, .. } = it { let _: loadline_sdk::Json = _data; let _: std::option::Option<u64> = _bytes; } } };
const _: () = { fn call<'a>(data: loadline_sdk::Json, bytes: std::option::Option<u64>) -> loadline_sdk::Split { loadline_sdk::Split::new(data, bytes) } };
const _: () = { fn traits() where loadline_sdk::Split: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_sdk::SplitReader as _;
use loadline_api::model::SplitReader as _;
const _: () = { struct Own; impl loadline_sdk::SplitReader for Own { fn next(self: &mut Self) -> loadline_sdk::Result<loadline_sdk::Step> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::SplitReader for Own { fn next(self: &mut Self) -> loadline_sdk::Result<loadline_sdk::Step> { unimplemented!() } } };

use loadline_sdk::Step as _;
use loadline_api::model::Step as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::Batch { 0: _0, } = it { let _: arrow_array::RecordBatch = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::Rejected { 0: _0, } = it { let _: std::vec::Vec<loadline_sdk::RejectedRow> = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::Progress { 0: _0, } = it { let _: f64 = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::Pending { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::End { 0: _0, } = it { let _: loadline_sdk::Json = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Step) { if let loadline_sdk::Step::Misfit { } = it { } } };
const _: () = { fn traits() where loadline_sdk::Step: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug {} };

use loadline_sdk::require_schema as _;
use loadline_api::model::require_schema as _;
const _: () = { fn call<'a>(batch: &'a arrow_array::RecordBatch, planned: &'a arrow_schema::Schema) -> loadline_sdk::Result<()> { loadline_sdk::require_schema(batch, planned) } };

use loadline_sdk::TableName as _;
use loadline_api::model::TableName as _;
const _: () = { fn fields<'a>(it: loadline_sdk::TableName) { if let loadline_sdk::TableName { .. } = it { } } };
const _: () = { fn value<'a>() -> &'a str { loadline_sdk::TableName::RESERVED_SCHEMA } };
const _: () = { fn call<'a>(schema: std::option::Option<&'a str>, table: &'a str) -> loadline_sdk::Result<loadline_sdk::TableName> { loadline_sdk::TableName::new(schema, table) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::TableName) -> &'a str { loadline_sdk::TableName::schema(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::TableName) -> &'a str { loadline_sdk::TableName::table(this) } };
const _: () = { fn traits() where loadline_sdk::TableName: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + serde::de::Deserialize<'static> + std::cmp::PartialEq + std::cmp::Eq + std::str::FromStr + std::fmt::Display {} };

use loadline_sdk::Value as _;
use loadline_api::model::Value as _;
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Boolean { 0: _0, } = it { let _: bool = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Number { 0: _0, } = it { let _: loadline_sdk::Decimal = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Float { 0: _0, } = it { let _: f64 = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Text { 0: _0, } = it { let _: std::string::String = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Date { 0: _0, } = it { let _: chrono::NaiveDate = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Time { 0: _0, } = it { let _: chrono::NaiveTime = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Timestamp { 0: _0, } = it { let _: chrono::NaiveDateTime = _0; } } };
const _: () = { fn fields<'a>(it: loadline_sdk::Value) { if let loadline_sdk::Value::Instant { 0: _0, } = it { let _: chrono::NaiveDateTime = _0; } } };
const _: () = { fn all<'a>(it: loadline_sdk::Value) { match it { loadline_sdk::Value::Boolean { .. } => {} loadline_sdk::Value::Number { .. } => {} loadline_sdk::Value::Float { .. } => {} loadline_sdk::Value::Text { .. } => {} loadline_sdk::Value::Date { .. } => {} loadline_sdk::Value::Time { .. } => {} loadline_sdk::Value::Timestamp { .. } => {} loadline_sdk::Value::Instant { .. } => {} } } };
const _: () = { fn call<'a>(text: &'a str, column_type: &'a loadline_sdk::ColumnType) -> loadline_sdk::Result<loadline_sdk::Value> { loadline_sdk::Value::parse(text, column_type) } };
const _: () = { fn call<'a>(text: &'a str, column_type: &'a loadline_sdk::ColumnType, zone: loadline_sdk::TimeZone) -> loadline_sdk::Result<loadline_sdk::Value> { loadline_sdk::Value::parse_in(text, column_type, zone) } };
const _: () = { fn call<'a>(array: &'a dyn arrow_array::Array, row: usize) -> std::option::Option<loadline_sdk::Value> { loadline_sdk::Value::at(array, row) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::Value) -> loadline_sdk::ColumnType { loadline_sdk::Value::kind(this) } };
const _: () = { fn traits() where loadline_sdk::Value: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::cmp::PartialOrd + std::fmt::Display {} };

use loadline_api::pipeline as _;

use loadline_api::pipeline::list as _;
const _: () = { fn call<'a>() -> std::vec::Vec<std::path::PathBuf> { loadline_api::pipeline::list() } };

use loadline_api::pipeline::locate as _;
const _: () = { fn call<'a>(path_or_name: &'a std::path::Path) -> loadline_sdk::Result<std::path::PathBuf> { loadline_api::pipeline::locate(path_or_name) } };

use loadline_api::pipeline::NamedConnector as _;
const _: () = { fn fields<'a>(it: loadline_api::pipeline::NamedConnector) { if let loadline_api::pipeline::NamedConnector { connector: _connector, params: _params, .. } = it { let _: std::string::String = _connector; let _: loadline_sdk::Params = _params; } } };
const _: () = { fn traits() where loadline_api::pipeline::NamedConnector: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone {} };

use loadline_api::pipeline::Surroundings as _;
const _: () = { fn fields<'a>(it: loadline_api::pipeline::Surroundings) { if let loadline_api::pipeline::Surroundings { database: _database, memory_limit: _memory_limit, state: _state, .. } = it { let _: std::option::Option<std::string::String> = _database; let _: std::option::Option<std::string::String> = _memory_limit; let _: std::option::Option<std::string::String> = _state; } } };
const _: () = { fn traits() where loadline_api::pipeline::Surroundings: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::pipeline::Project as _;
const _: () = { fn fields<'a>(it: loadline_api::pipeline::Project) { if let loadline_api::pipeline::Project { .. } = it { } } };
const _: () = { fn call<'a>(variables: loadline_api::pipeline::Variables) -> loadline_api::pipeline::Project { loadline_api::pipeline::Project::with_variables(variables) } };
const _: () = { fn call<'a>(pipeline: std::option::Option<&'a std::path::Path>, profile: std::option::Option<&'a str>, variables: loadline_api::pipeline::Variables) -> loadline_sdk::Result<loadline_api::pipeline::Project> { loadline_api::pipeline::Project::find(pipeline, profile, variables) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project) -> loadline_sdk::Result<loadline_api::pipeline::Surroundings> { loadline_api::pipeline::Project::surroundings(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project) -> std::vec::Vec<(std::string::String, std::string::String)> { loadline_api::pipeline::Project::connectors(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project, name: &'a str) -> loadline_sdk::Result<loadline_api::pipeline::NamedConnector> { loadline_api::pipeline::Project::connector(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project, path: &'a std::path::Path) -> loadline_sdk::Result<loadline_api::plan::Plan> { loadline_api::pipeline::Project::read(this, path) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project, path: impl std::convert::AsRef<std::path::Path>, text: &'a str) -> loadline_sdk::Result<loadline_api::plan::Plan> { loadline_api::pipeline::Project::parse(this, path, text) } };
const _: () = { fn call<'a>(this: &'a loadline_api::pipeline::Project, path: &'a std::path::Path) -> loadline_sdk::Result<(loadline_api::plan::Plan, std::vec::Vec<loadline_sdk::Error>)> { loadline_api::pipeline::Project::check(this, path) } };
const _: () = { fn traits() where loadline_api::pipeline::Project: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default {} };

use loadline_api::pipeline::Variables as _;
const _: () = { fn fields<'a>(it: loadline_api::pipeline::Variables) { if let loadline_api::pipeline::Variables { .. } = it { } } };
const _: () = { fn call<'a>(this: &'a mut loadline_api::pipeline::Variables, name: impl std::convert::Into<std::string::String>, value: impl std::convert::Into<std::string::String>) { loadline_api::pipeline::Variables::set(this, name, value) } };
const _: () = { fn traits() where loadline_api::pipeline::Variables: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::clone::Clone + std::default::Default + std::str::FromStr {} };

use loadline_api::plan as _;

use loadline_api::plan::Plan as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Plan) { if let loadline_api::plan::Plan { name: _name, steps: _steps, .. } = it { let _: std::string::String = _name; let _: std::vec::Vec<loadline_api::plan::Step> = _steps; } } };
const _: () = { fn call<'a>(name: impl std::convert::Into<std::string::String>, steps: std::vec::Vec<loadline_api::plan::Step>) -> loadline_api::plan::Plan { loadline_api::plan::Plan::new(name, steps) } };
const _: () = { fn traits() where loadline_api::plan::Plan: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::Step as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Step) { if let loadline_api::plan::Step::Load { 0: _0, } = it { let _: std::boxed::Box<loadline_api::plan::Load> = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Step) { if let loadline_api::plan::Step::Transform { 0: _0, } = it { let _: loadline_api::plan::Transform = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Step) { if let loadline_api::plan::Step::Export { 0: _0, } = it { let _: loadline_api::plan::Export = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Step) { if let loadline_api::plan::Step::Register { 0: _0, } = it { let _: loadline_api::dataset::ExternalTable = _0; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Step) -> std::option::Option<&'a loadline_sdk::TableName> { loadline_api::plan::Step::target(this) } };
const _: () = { fn traits() where loadline_api::plan::Step: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + std::convert::From<loadline_api::plan::Load> {} };

use loadline_api::plan::Export as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Export) { if let loadline_api::plan::Export { query: _query, to: _to, place: _place, .. } = it { let _: std::string::String = _query; let _: loadline_api::plan::ExportTo = _to; let _: std::option::Option<loadline_sdk::Place> = _place; } } };
const _: () = { fn call<'a>(query: std::string::String, to: &'a str, type_name: &'a str, options: loadline_sdk::Params) -> loadline_sdk::Result<loadline_api::plan::Export> { loadline_api::plan::Export::new(query, to, type_name, options) } };
const _: () = { fn traits() where loadline_api::plan::Export: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::ExportFile as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::ExportFile) { if let loadline_api::plan::ExportFile { path: _path, format: _format, compression: _compression, ignored: _ignored, .. } = it { let _: std::path::PathBuf = _path; let _: loadline_api::plan::FileFormat = _format; let _: std::option::Option<std::string::String> = _compression; let _: std::vec::Vec<std::string::String> = _ignored; } } };
const _: () = { fn traits() where loadline_api::plan::ExportFile: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::ExportTo as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::ExportTo) { if let loadline_api::plan::ExportTo::File { 0: _0, } = it { let _: loadline_api::plan::ExportFile = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::ExportTo) { if let loadline_api::plan::ExportTo::Sink { connector: _connector, params: _params, } = it { let _: std::string::String = _connector; let _: loadline_sdk::Params = _params; } } };
const _: () = { fn all<'a>(it: loadline_api::plan::ExportTo) { match it { loadline_api::plan::ExportTo::File { .. } => {} loadline_api::plan::ExportTo::Sink { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::ExportTo: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + std::fmt::Display {} };

use loadline_api::plan::FileFormat as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::FileFormat) { if let loadline_api::plan::FileFormat::Csv { header: _header, delimiter: _delimiter, quote: _quote, } = it { let _: bool = _header; let _: std::string::String = _delimiter; let _: std::string::String = _quote; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::FileFormat) { if let loadline_api::plan::FileFormat::Parquet { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::FileFormat) { if let loadline_api::plan::FileFormat::Json { array: _array, } = it { let _: bool = _array; } } };
const _: () = { fn all<'a>(it: loadline_api::plan::FileFormat) { match it { loadline_api::plan::FileFormat::Csv { .. } => {} loadline_api::plan::FileFormat::Parquet { .. } => {} loadline_api::plan::FileFormat::Json { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::FileFormat: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::unbounded_table as _;
const _: () = { fn call<'a>(name: &'a str, connector: &'a str, params: loadline_sdk::Params) -> loadline_sdk::Result<loadline_api::dataset::ExternalTable> { loadline_api::plan::unbounded_table(name, connector, params) } };

use loadline_api::plan::Load as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Load) { if let loadline_api::plan::Load { target: _target, mode: _mode, source: _source, shape: _shape, system: _system, id: _id, business_key: _business_key, partition: _partition, is_slice: _is_slice, .. } = it { let _: loadline_sdk::TableName = _target; let _: loadline_api::plan::WriteMode = _mode; let _: loadline_api::plan::SourceSpec = _source; let _: loadline_api::plan::Shape = _shape; let _: loadline_api::plan::SystemColumns = _system; let _: std::option::Option<std::string::String> = _id; let _: std::vec::Vec<std::string::String> = _business_key; let _: std::vec::Vec<std::string::String> = _partition; let _: bool = _is_slice; } } };
const _: () = { fn call<'a>(source: loadline_api::plan::SourceSpec, target: loadline_sdk::TableName, mode: std::option::Option<loadline_api::plan::Mode>, key: std::vec::Vec<std::string::String>) -> loadline_sdk::Result<loadline_api::plan::Load> { loadline_api::plan::Load::new(source, target, mode, key) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Load) -> loadline_sdk::Result<()> { loadline_api::plan::Load::check(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Load) -> bool { loadline_api::plan::Load::is_incremental(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Load) -> std::vec::Vec<std::string::String> { loadline_api::plan::Load::source_key(this) } };
const _: () = { fn traits() where loadline_api::plan::Load: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };
const _: () = { fn traits() where loadline_api::plan::Step: std::convert::From<loadline_api::plan::Load> {} };

use loadline_api::plan::Mode as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Mode) { if let loadline_api::plan::Mode::Replace { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Mode) { if let loadline_api::plan::Mode::Append { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Mode) { if let loadline_api::plan::Mode::Merge { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Mode) { if let loadline_api::plan::Mode::Historic { } = it { } } };
const _: () = { fn traits() where loadline_api::plan::Mode: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + std::str::FromStr {} };

use loadline_api::plan::WriteMode as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::WriteMode) { if let loadline_api::plan::WriteMode::Replace { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::WriteMode) { if let loadline_api::plan::WriteMode::Append { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::WriteMode) { if let loadline_api::plan::WriteMode::Merge { key: _key, } = it { let _: std::vec::Vec<std::string::String> = _key; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::WriteMode) { if let loadline_api::plan::WriteMode::Historic { key: _key, } = it { let _: std::vec::Vec<std::string::String> = _key; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::WriteMode) -> &'a [std::string::String] { loadline_api::plan::WriteMode::key(this) } };
const _: () = { fn traits() where loadline_api::plan::WriteMode: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + std::fmt::Display {} };

use loadline_api::plan::Lookback as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Lookback) { if let loadline_api::plan::Lookback::Time { 0: _0, } = it { let _: chrono::TimeDelta = _0; } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::Lookback) { if let loadline_api::plan::Lookback::Amount { 0: _0, } = it { let _: loadline_sdk::Decimal = _0; } } };
const _: () = { fn call<'a>(this: loadline_api::plan::Lookback, cursor: &'a loadline_sdk::Column) -> loadline_sdk::Result<()> { loadline_api::plan::Lookback::check(this, cursor) } };
const _: () = { fn call<'a>(this: loadline_api::plan::Lookback, watermark: &'a loadline_sdk::Value) -> std::option::Option<loadline_sdk::Value> { loadline_api::plan::Lookback::before(this, watermark) } };
const _: () = { fn traits() where loadline_api::plan::Lookback: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + std::str::FromStr + std::fmt::Display + serde::ser::Serialize {} };

use loadline_api::plan::DeleteMissing as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::DeleteMissing) { if let loadline_api::plan::DeleteMissing::Soft { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::DeleteMissing) { if let loadline_api::plan::DeleteMissing::Hard { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::DeleteMissing) { match it { loadline_api::plan::DeleteMissing::Soft { .. } => {} loadline_api::plan::DeleteMissing::Hard { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::DeleteMissing: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::DeleteScope as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::DeleteScope) { if let loadline_api::plan::DeleteScope::Window { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::DeleteScope) { if let loadline_api::plan::DeleteScope::Table { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::DeleteScope) { match it { loadline_api::plan::DeleteScope::Window { .. } => {} loadline_api::plan::DeleteScope::Table { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::DeleteScope: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::NullCursor as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::NullCursor) { if let loadline_api::plan::NullCursor::Include { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::NullCursor) { if let loadline_api::plan::NullCursor::Skip { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::NullCursor) { if let loadline_api::plan::NullCursor::Fail { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::NullCursor) { match it { loadline_api::plan::NullCursor::Include { .. } => {} loadline_api::plan::NullCursor::Skip { .. } => {} loadline_api::plan::NullCursor::Fail { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::NullCursor: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::OnBadRow as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::OnBadRow) { if let loadline_api::plan::OnBadRow::Fail { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::OnBadRow) { if let loadline_api::plan::OnBadRow::Reject { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::OnBadRow) { match it { loadline_api::plan::OnBadRow::Fail { .. } => {} loadline_api::plan::OnBadRow::Reject { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::OnBadRow: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::SchemaChange as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::SchemaChange) { if let loadline_api::plan::SchemaChange::Evolve { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::SchemaChange) { if let loadline_api::plan::SchemaChange::Fail { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::SchemaChange) { match it { loadline_api::plan::SchemaChange::Evolve { .. } => {} loadline_api::plan::SchemaChange::Fail { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::SchemaChange: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::Settings as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Settings) { if let loadline_api::plan::Settings { sync_mode: _sync_mode, cursor: _cursor, primary_key: _primary_key, lookback: _lookback, timezone: _timezone, null_cursor: _null_cursor, source_column: _source_column, schema_change: _schema_change, max_retries: _max_retries, watermark: _watermark, delete_missing: _delete_missing, delete_scope: _delete_scope, on_bad_row: _on_bad_row, max_rejects: _max_rejects, unbounded: _unbounded, max_files_per_batch: _max_files_per_batch, poll_interval: _poll_interval, .. } = it { let _: loadline_api::plan::SyncMode = _sync_mode; let _: std::vec::Vec<std::string::String> = _cursor; let _: std::vec::Vec<std::string::String> = _primary_key; let _: std::option::Option<loadline_api::plan::Lookback> = _lookback; let _: loadline_sdk::TimeZone = _timezone; let _: loadline_api::plan::NullCursor = _null_cursor; let _: std::option::Option<std::string::String> = _source_column; let _: loadline_api::plan::SchemaChange = _schema_change; let _: u64 = _max_retries; let _: std::option::Option<loadline_api::expr::Terms> = _watermark; let _: std::option::Option<loadline_api::plan::DeleteMissing> = _delete_missing; let _: loadline_api::plan::DeleteScope = _delete_scope; let _: loadline_api::plan::OnBadRow = _on_bad_row; let _: u64 = _max_rejects; let _: bool = _unbounded; let _: usize = _max_files_per_batch; let _: std::time::Duration = _poll_interval; } } };
const _: () = { fn value<'a>() -> &'a [&'a str] { loadline_api::plan::Settings::PARAMETERS } };
const _: () = { fn value<'a>() -> u64 { loadline_api::plan::Settings::DEFAULT_MAX_REJECTS } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Settings) -> std::vec::Vec<std::string::String> { loadline_api::plan::Settings::ordering_columns(this) } };
const _: () = { fn call<'a>(this: &'a mut loadline_api::plan::Settings) { loadline_api::plan::Settings::read_by_ledger_alone(this) } };
const _: () = { fn traits() where loadline_api::plan::Settings: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::SyncMode as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::SyncMode) { if let loadline_api::plan::SyncMode::FullRefresh { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::SyncMode) { if let loadline_api::plan::SyncMode::Incremental { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::SyncMode) { match it { loadline_api::plan::SyncMode::FullRefresh { .. } => {} loadline_api::plan::SyncMode::Incremental { .. } => {} } } };
const _: () = { fn traits() where loadline_api::plan::SyncMode: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize {} };

use loadline_api::plan::ColumnRule as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::ColumnRule) { if let loadline_api::plan::ColumnRule { name: _name, new_name: _new_name, cast: _cast, expression: _expression, } = it { let _: std::string::String = _name; let _: std::string::String = _new_name; let _: std::option::Option<loadline_sdk::ColumnType> = _cast; let _: std::option::Option<std::string::String> = _expression; } } };
const _: () = { fn traits() where loadline_api::plan::ColumnRule: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize {} };

use loadline_api::plan::Shape as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Shape) { if let loadline_api::plan::Shape { query: _query, transformations: _transformations, columns: _columns, .. } = it { let _: std::option::Option<(std::string::String, std::string::String)> = _query; let _: std::vec::Vec<std::string::String> = _transformations; let _: std::vec::Vec<loadline_api::plan::ColumnRule> = _columns; } } };
const _: () = { fn value<'a>() -> loadline_api::plan::Shape { loadline_api::plan::Shape::NONE } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Shape, name: &'a str) -> &'a str { loadline_api::plan::Shape::target_name(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Shape, name: &'a str) -> &'a str { loadline_api::plan::Shape::source_name(this, name) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Shape) -> bool { loadline_api::plan::Shape::is_columnwise(this) } };
const _: () = { fn traits() where loadline_api::plan::Shape: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize {} };

use loadline_api::plan::SystemColumns as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::SystemColumns) { if let loadline_api::plan::SystemColumns { key_hash: _key_hash, source_hash: _source_hash, origin: _origin, deleted: _deleted, last_seen: _last_seen, validity: _validity, .. } = it { let _: std::option::Option<std::string::String> = _key_hash; let _: std::option::Option<std::string::String> = _source_hash; let _: std::option::Option<(std::string::String, std::string::String)> = _origin; let _: std::option::Option<std::string::String> = _deleted; let _: std::option::Option<std::string::String> = _last_seen; let _: std::option::Option<[std::string::String; 3]> = _validity; } } };
const _: () = { fn value<'a>() -> loadline_api::plan::SystemColumns { loadline_api::plan::SystemColumns::NONE } };
const _: () = { fn call<'a>(prefix: &'a str, key_hash: std::option::Option<std::string::String>, origin: &'a str, mode: &'a loadline_api::plan::WriteMode) -> loadline_api::plan::SystemColumns { loadline_api::plan::SystemColumns::of_entity(prefix, key_hash, origin, mode) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::SystemColumns) -> impl std::iter::Iterator<Item = &'a std::string::String> { loadline_api::plan::SystemColumns::bookkeeping(this) } };
const _: () = { fn traits() where loadline_api::plan::SystemColumns: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default + std::cmp::PartialEq + serde::ser::Serialize {} };

use loadline_api::plan::Origin as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Origin) { if let loadline_api::plan::Origin { .. } = it { } } };
const _: () = { fn call<'a>(statement: loadline_sdk::Place, params: std::collections::BTreeMap<std::string::String, loadline_sdk::Place>) -> loadline_api::plan::Origin { loadline_api::plan::Origin::new(statement, params) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Origin) -> std::option::Option<loadline_sdk::Place> { loadline_api::plan::Origin::statement(this) } };
const _: () = { fn call<'a>(this: &'a loadline_api::plan::Origin, param: &'a str) -> std::option::Option<loadline_sdk::Place> { loadline_api::plan::Origin::of(this, param) } };
const _: () = { fn traits() where loadline_api::plan::Origin: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::plan::SourceSpec as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::SourceSpec) { if let loadline_api::plan::SourceSpec { name: _name, connector: _connector, params: _params, settings: _settings, origin: _origin, .. } = it { let _: std::string::String = _name; let _: std::string::String = _connector; let _: loadline_sdk::Params = _params; let _: loadline_api::plan::Settings = _settings; let _: loadline_api::plan::Origin = _origin; } } };
const _: () = { fn call<'a>(table: &'a loadline_api::dataset::ExternalTable, origin: loadline_api::plan::Origin) -> loadline_sdk::Result<loadline_api::plan::SourceSpec> { loadline_api::plan::SourceSpec::of_table(table, origin) } };
const _: () = { fn call<'a>(name: &'a str, connector: &'a str, params: loadline_sdk::Params, origin: loadline_api::plan::Origin) -> loadline_sdk::Result<loadline_api::plan::SourceSpec> { loadline_api::plan::SourceSpec::new(name, connector, params, origin) } };
const _: () = { fn traits() where loadline_api::plan::SourceSpec: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::connector_name as _;
const _: () = { fn call<'a>(written: &'a str) -> std::string::String { loadline_api::plan::connector_name(written) } };

use loadline_api::plan::TimeVariable as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::TimeVariable) { if let loadline_api::plan::TimeVariable::StartDate { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::TimeVariable) { if let loadline_api::plan::TimeVariable::StartTime { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::plan::TimeVariable) { if let loadline_api::plan::TimeVariable::End { } = it { } } };
const _: () = { fn all<'a>(it: loadline_api::plan::TimeVariable) { match it { loadline_api::plan::TimeVariable::StartDate { .. } => {} loadline_api::plan::TimeVariable::StartTime { .. } => {} loadline_api::plan::TimeVariable::End { .. } => {} } } };
const _: () = { fn call<'a>(this: loadline_api::plan::TimeVariable) -> &'static str { loadline_api::plan::TimeVariable::name(this) } };
const _: () = { fn traits() where loadline_api::plan::TimeVariable: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_api::plan::Transform as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Transform) { if let loadline_api::plan::Transform { target: _target, mode: _mode, window: _window, query: _query, place: _place, .. } = it { let _: loadline_sdk::TableName = _target; let _: loadline_api::plan::WriteMode = _mode; let _: std::option::Option<loadline_api::plan::Window> = _window; let _: std::string::String = _query; let _: std::option::Option<loadline_sdk::Place> = _place; } } };
const _: () = { fn call<'a>(target: loadline_sdk::TableName, mode: loadline_api::plan::WriteMode, query: std::string::String) -> loadline_api::plan::Transform { loadline_api::plan::Transform::new(target, mode, query) } };
const _: () = { fn traits() where loadline_api::plan::Transform: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_api::plan::Window as _;
const _: () = { fn fields<'a>(it: loadline_api::plan::Window) { if let loadline_api::plan::Window { column: _column, lookback: _lookback, } = it { let _: std::string::String = _column; let _: std::option::Option<loadline_api::plan::Lookback> = _lookback; } } };
const _: () = { fn traits() where loadline_api::plan::Window: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize {} };

use loadline_sdk::export_connector as _;

use loadline_sdk::files as _;

use loadline_sdk::files::FileSet as _;
const _: () = { fn fields<'a>(it: loadline_sdk::files::FileSet) { if let loadline_sdk::files::FileSet { .. } = it { } } };
const _: () = { fn call<'a>(params: &'a loadline_sdk::Params, endings: &'static [&'static str]) -> loadline_sdk::Result<loadline_sdk::files::FileSet> { loadline_sdk::files::FileSet::new(params, endings) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet) -> bool { loadline_sdk::files::FileSet::is_one_file(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet) -> loadline_sdk::Result<std::string::String> { loadline_sdk::files::FileSet::identity(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet) -> loadline_sdk::Result<std::vec::Vec<loadline_sdk::Item>> { loadline_sdk::files::FileSet::list(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet) -> loadline_sdk::Result<std::vec::Vec<loadline_sdk::Item>> { loadline_sdk::files::FileSet::list_some(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, id: &'a str) -> std::string::String { loadline_sdk::files::FileSet::path_of(this, id) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, id: &'a str, request: &'a loadline_sdk::ScanRequest) -> loadline_sdk::files::OnChange { loadline_sdk::files::FileSet::on_change(this, id, request) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, plan: &'a mut loadline_sdk::ScanPlan, request: &'a loadline_sdk::ScanRequest, replaced: std::vec::Vec<std::string::String>) { loadline_sdk::files::FileSet::complete(this, plan, request, replaced) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet) -> &'a [std::string::String] { loadline_sdk::files::FileSet::selected(this) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, column: &'a str, request: &'a loadline_sdk::ScanRequest) -> bool { loadline_sdk::files::FileSet::wants(this, column, request) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, column: &'a str) -> bool { loadline_sdk::files::FileSet::is_required(this, column) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, ids: impl std::iter::Iterator<Item = &'a str>, own: &'a [&'a str], known: &'a [loadline_sdk::Column]) -> loadline_sdk::Result<std::vec::Vec<loadline_sdk::Column>> { loadline_sdk::files::FileSet::path_columns(this, ids, own, known) } };
const _: () = { fn call<'a>(this: &'a loadline_sdk::files::FileSet, id: &'a str, field: &'a arrow_schema::Field, rows: usize) -> loadline_sdk::Result<arrow_array::ArrayRef> { loadline_sdk::files::FileSet::fill(this, id, field, rows) } };
const _: () = { fn traits() where loadline_sdk::files::FileSet: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone {} };

use loadline_sdk::files::OnChange as _;
const _: () = { fn fields<'a>(it: loadline_sdk::files::OnChange) { if let loadline_sdk::files::OnChange::Replace { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::files::OnChange) { if let loadline_sdk::files::OnChange::Merge { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::files::OnChange) { if let loadline_sdk::files::OnChange::Warn { 0: _0, } = it { let _: std::string::String = _0; } } };
const _: () = { fn traits() where loadline_sdk::files::OnChange: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_sdk::files::PARAMETERS as _;
const _: () = { fn value<'a>() -> &'a [(&'a str, &'a str)] { loadline_sdk::files::PARAMETERS } };

use loadline_sdk::files::version as _;
const _: () = { fn call<'a>(file: &'a std::fs::Metadata) -> std::string::String { loadline_sdk::files::version(file) } };

use loadline_sdk::files::rewritten as _;
const _: () = { fn call<'a>(path: &'a str) -> loadline_sdk::Error { loadline_sdk::files::rewritten(path) } };

use loadline_sdk::files::unreadable as _;
const _: () = { fn call<'a>(path: &'a str, error: &'a std::io::Error) -> loadline_sdk::Error { loadline_sdk::files::unreadable(path, error) } };

use loadline_sdk::from_json as _;
const _: () = { fn call<'a, T: serde::de::DeserializeOwned>(json: &'a loadline_sdk::Json) -> loadline_sdk::Result<T> { loadline_sdk::from_json(json) } };

use loadline_sdk::to_json as _;
const _: () = { fn call<'a>(value: &'a impl serde::ser::Serialize) -> loadline_sdk::Result<loadline_sdk::Json> { loadline_sdk::to_json(value) } };

use loadline_sdk::Batches as _;
const _: () = { fn alias<'a>(it: loadline_sdk::Batches) -> std::boxed::Box<dyn std::iter::Iterator<Item = loadline_sdk::Result<arrow_array::RecordBatch>> + std::marker::Send> { it } };

use loadline_sdk::SimpleSource as _;
const _: () = { struct Own; impl loadline_sdk::SimpleSource for Own { fn schema(self: &Self) -> loadline_sdk::Result<arrow_schema::SchemaRef> { unimplemented!() } fn read(self: &Self, filter: &loadline_sdk::Filter) -> loadline_sdk::Result<loadline_sdk::Batches> { unimplemented!() } } };
const _: () = { struct Own; impl loadline_sdk::SimpleSource for Own { fn schema(self: &Self) -> loadline_sdk::Result<arrow_schema::SchemaRef> { unimplemented!() } fn read(self: &Self, filter: &loadline_sdk::Filter) -> loadline_sdk::Result<loadline_sdk::Batches> { unimplemented!() } fn identity(self: &Self) -> loadline_sdk::Result<std::string::String> { unimplemented!() } fn into_source(self: Self) -> std::boxed::Box<dyn loadline_sdk::Source> { unimplemented!() } } };

use loadline_sdk::sql as _;

use loadline_sdk::sql::Dialect as _;
const _: () = { fn fields<'a>(it: loadline_sdk::sql::Dialect) { if let loadline_sdk::sql::Dialect::DuckDb { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_sdk::sql::Dialect) { if let loadline_sdk::sql::Dialect::Postgres { } = it { } } };
const _: () = { fn call<'a>(this: loadline_sdk::sql::Dialect, text: &'a str) -> std::string::String { loadline_sdk::sql::Dialect::text(this, text) } };
const _: () = { fn call<'a>(this: loadline_sdk::sql::Dialect, value: &'a loadline_sdk::Value) -> std::string::String { loadline_sdk::sql::Dialect::literal(this, value) } };
const _: () = { fn call<'a>(this: loadline_sdk::sql::Dialect, filter: &'a loadline_sdk::Filter) -> std::string::String { loadline_sdk::sql::Dialect::filter(this, filter) } };
const _: () = { fn traits() where loadline_sdk::sql::Dialect: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq {} };

use loadline_sdk::sql::name as _;
const _: () = { fn call<'a>(name: &'a str) -> std::string::String { loadline_sdk::sql::name(name) } };

use loadline_api::Counts as _;
const _: () = { fn fields<'a>(it: loadline_api::Counts) { if let loadline_api::Counts { rows_processed: _rows_processed, rows_inserted: _rows_inserted, rows_updated: _rows_updated, rows_deleted: _rows_deleted, rows_rejected: _rows_rejected, rows_skipped: _rows_skipped, .. } = it { let _: u64 = _rows_processed; let _: u64 = _rows_inserted; let _: u64 = _rows_updated; let _: u64 = _rows_deleted; let _: u64 = _rows_rejected; let _: u64 = _rows_skipped; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::Counts) -> bool { loadline_api::Counts::has_changes(this) } };
const _: () = { fn traits() where loadline_api::Counts: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::default::Default + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> + std::ops::AddAssign {} };

use loadline_api::Event as _;
const _: () = { fn fields<'a>(it: loadline_api::Event) { if let loadline_api::Event { id: _id, stream: _stream, kind: _kind, started_at: _started_at, duration_ms: _duration_ms, counts: _counts, previous_watermark: _previous_watermark, new_watermark: _new_watermark, error: _error, } = it { let _: std::string::String = _id; let _: loadline_api::StreamId = _stream; let _: loadline_api::EventKind = _kind; let _: chrono::DateTime<chrono::Utc> = _started_at; let _: u64 = _duration_ms; let _: loadline_api::Counts = _counts; let _: std::option::Option<std::string::String> = _previous_watermark; let _: std::option::Option<std::string::String> = _new_watermark; let _: std::option::Option<std::string::String> = _error; } } };
const _: () = { fn traits() where loadline_api::Event: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::cmp::PartialEq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::EventKind as _;
const _: () = { fn fields<'a>(it: loadline_api::EventKind) { if let loadline_api::EventKind::Load { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::EventKind) { if let loadline_api::EventKind::Backfill { } = it { } } };
const _: () = { fn fields<'a>(it: loadline_api::EventKind) { if let loadline_api::EventKind::Reset { } = it { } } };
const _: () = { fn traits() where loadline_api::EventKind: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::marker::Copy + std::cmp::PartialEq + std::cmp::Eq + serde::ser::Serialize + serde::de::Deserialize<'static> {} };

use loadline_api::Selector as _;
const _: () = { fn fields<'a>(it: loadline_api::Selector) { if let loadline_api::Selector { pipeline: _pipeline, source: _source, target: _target, .. } = it { let _: std::option::Option<std::string::String> = _pipeline; let _: std::option::Option<std::string::String> = _source; let _: std::option::Option<loadline_sdk::TableName> = _target; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::Selector, stream: &'a loadline_api::StreamId) -> bool { loadline_api::Selector::matches(this, stream) } };
const _: () = { fn traits() where loadline_api::Selector: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + std::default::Default {} };

use loadline_api::StreamId as _;
const _: () = { fn fields<'a>(it: loadline_api::StreamId) { if let loadline_api::StreamId { pipeline: _pipeline, source: _source, target: _target, } = it { let _: std::string::String = _pipeline; let _: std::string::String = _source; let _: loadline_sdk::TableName = _target; } } };
const _: () = { fn call<'a>(this: &'a loadline_api::StreamId) -> [std::string::String; 3] { loadline_api::StreamId::key(this) } };
const _: () = { fn traits() where loadline_api::StreamId: std::marker::Send + std::marker::Sync + std::marker::Unpin + std::fmt::Debug + std::clone::Clone + serde::ser::Serialize + serde::de::Deserialize<'static> + std::cmp::PartialEq + std::fmt::Display {} };

use loadline_sdk::serde_json as _;

use loadline_sdk::Json as _;
use loadline_api::model::Json as _;

use loadline_sdk::tracing as _;
