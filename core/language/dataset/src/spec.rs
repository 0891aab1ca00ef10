//! The ways in which a program describes a dataset. Each ends in an [`ExternalTable`].

use std::collections::BTreeMap;

use crate::{ExternalTable, ExternalTableConfig, FileFormat, TableSchemaSpec};

/// How a dataset is scanned.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataFusionScanOptions {
    /// Whether files keep arriving.
    pub unbounded: bool,
    /// Columns whose values are in the names of folders.
    pub partitioned_by: Vec<String>,
}

impl DataFusionScanOptions {
    /// For files that keep arriving.
    pub fn unbounded() -> Self {
        Self { unbounded: true, ..Self::default() }
    }
}

/// Changes to an [`ExternalTableConfig`]. What is unset stays.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ExternalTableConfigOverrides {
    pub unbounded: Option<bool>,
    pub partitioned_by: Option<Vec<String>>,
    /// Added to the configuration's own.
    pub options: BTreeMap<String, String>,
}

impl From<&DataFusionScanOptions> for ExternalTableConfigOverrides {
    fn from(scan: &DataFusionScanOptions) -> Self {
        Self {
            unbounded: Some(scan.unbounded),
            partitioned_by: Some(scan.partitioned_by.clone()),
            ..Self::default()
        }
    }
}

impl ExternalTableConfig {
    /// The configuration with these changes.
    #[must_use]
    pub fn with_overrides(mut self, overrides: ExternalTableConfigOverrides) -> Self {
        self.unbounded = overrides.unbounded.unwrap_or(self.unbounded);
        self.partitioned_by = overrides.partitioned_by.unwrap_or(self.partitioned_by);
        self.options.extend(overrides.options);
        self
    }

    fn scanned(self, scan: Option<&DataFusionScanOptions>) -> Self {
        self.with_overrides(scan.map(Into::into).unwrap_or_default())
    }
}

/// A dataset, apart from where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct DatasetSpec {
    pub table_spec: TableSchemaSpec,
    pub datafusion_scan: Option<DataFusionScanOptions>,
}

impl DatasetSpec {
    /// A bounded dataset.
    pub fn new(table_spec: TableSchemaSpec) -> Self {
        Self { table_spec, datafusion_scan: None }
    }

    /// Sets how it is scanned.
    #[must_use]
    pub fn with_scan(self, scan: DataFusionScanOptions) -> Self {
        Self { datafusion_scan: Some(scan), ..self }
    }

    /// Whether its scan is unbounded.
    pub fn is_streaming(&self) -> bool {
        self.datafusion_scan.as_ref().is_some_and(|scan| scan.unbounded)
    }

    /// The configuration for these files, which is unbounded if the dataset is streaming.
    pub fn external_table_config_with_streaming(
        &self,
        location: &str,
        file_format: FileFormat,
    ) -> ExternalTableConfig {
        ExternalTableConfig::new(location, file_format).scanned(self.datafusion_scan.as_ref())
    }

    /// Its DDL under that configuration.
    pub fn external_table_sql(&self, config: &ExternalTableConfig) -> String {
        ExternalTable { schema: self.table_spec.clone(), config: config.clone() }.to_string()
    }
}

/// Files, with as much as is known of them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct DatasetLocation {
    pub path: String,
    pub format: FileFormat,
    /// These win over the spec's own.
    pub scan_options: Option<DataFusionScanOptions>,
    pub dataset_spec: Option<DatasetSpec>,
}

impl DatasetLocation {
    /// Bounded files with no declared columns.
    pub fn new(path: &str, format: FileFormat) -> Self {
        Self { path: path.to_owned(), format, scan_options: None, dataset_spec: None }
    }

    /// Sets how they are scanned.
    #[must_use]
    pub fn with_scan_options(self, scan: DataFusionScanOptions) -> Self {
        Self { scan_options: Some(scan), ..self }
    }

    /// Sets the dataset that they hold.
    #[must_use]
    pub fn with_spec(self, spec: DatasetSpec) -> Self {
        Self { dataset_spec: Some(spec), ..self }
    }

    /// The table of that name over these files.
    pub fn external_table(&self, name: &str) -> ExternalTable {
        let spec = self.dataset_spec.as_ref();
        let scan =
            self.scan_options.as_ref().or(spec.and_then(|spec| spec.datafusion_scan.as_ref()));
        let columns = spec.map(|spec| spec.table_spec.columns.clone()).unwrap_or_default();
        ExternalTable {
            schema: TableSchemaSpec::new(name, columns),
            config: ExternalTableConfig::new(&self.path, self.format).scanned(scan),
        }
    }
}
