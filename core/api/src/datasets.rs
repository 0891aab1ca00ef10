//! Registering external tables. The three ways record equal metadata for equal tables.

use loadline_dataset::{
    DatasetLocation, DatasetSpec, ExternalTable, FileFormat, TableProviderMetadata,
};
use loadline_model::{Cancellation, Error, Result};
use loadline_pipeline::Project;
use loadline_plan::{Origin, Plan, SourceSpec, Step};

use crate::Loadline;
use crate::workspace::Access;

impl Loadline {
    /// Registers Parquet files under a spec.
    ///
    /// ```no_run
    /// use loadline_api::dataset::{DataFusionScanOptions, DatasetSpec, TableSchemaSpec};
    /// # let loadline = loadline_api::Loadline::new(Default::default());
    /// let spec = DatasetSpec::new(TableSchemaSpec::new("events", vec![]))
    ///     .with_scan(DataFusionScanOptions::unbounded());
    /// assert!(loadline.register_dataset_ddl("events", &spec, "landing/events")?.unbounded);
    /// # Ok::<(), loadline_api::model::Error>(())
    /// ```
    pub fn register_dataset_ddl(
        &self,
        name: &str,
        spec: &DatasetSpec,
        location: &str,
    ) -> Result<TableProviderMetadata> {
        self.register_dataset_df(
            name,
            &DatasetLocation::new(location, FileFormat::Parquet).with_spec(spec.clone()),
        )
    }

    /// Registers files by their location, which has scan options or a spec.
    ///
    /// ```no_run
    /// use loadline_api::dataset::{DataFusionScanOptions, DatasetLocation, FileFormat};
    /// # let loadline = loadline_api::Loadline::new(Default::default());
    /// let location = DatasetLocation::new("landing/events", FileFormat::Parquet)
    ///     .with_scan_options(DataFusionScanOptions::unbounded());
    /// loadline.register_dataset_df("events", &location)?;
    /// # Ok::<(), loadline_api::model::Error>(())
    /// ```
    pub fn register_dataset_df(
        &self,
        name: &str,
        location: &DatasetLocation,
    ) -> Result<TableProviderMetadata> {
        self.register(&location.external_table(name))
    }

    /// Registers a table by its DDL.
    ///
    /// ```no_run
    /// # let loadline = loadline_api::Loadline::new(Default::default());
    /// loadline.register_ddl(
    ///     "CREATE UNBOUNDED EXTERNAL TABLE events STORED AS PARQUET LOCATION 'landing/events'",
    /// )?;
    /// # Ok::<(), loadline_api::model::Error>(())
    /// ```
    pub fn register_ddl(&self, ddl: &str) -> Result<TableProviderMetadata> {
        match Project::default().parse("the DDL", ddl)?.steps.as_slice() {
            [Step::Register(table)] => self.register(table),
            _ => Err(Error::configuration("expected one CREATE [UNBOUNDED] EXTERNAL TABLE")),
        }
    }

    /// The registered tables, by name.
    pub fn external_tables(&self) -> Result<Vec<TableProviderMetadata>> {
        let workspace = self.open(Access::Look, &Cancellation::default())?;
        Ok(workspace.destination.external_tables()?.iter().map(ExternalTable::metadata).collect())
    }

    fn register(&self, table: &ExternalTable) -> Result<TableProviderMetadata> {
        SourceSpec::of_table(table, Origin::default())?;
        self.check_plan_parameters(&Plan::new("register", vec![Step::Register(table.clone())]))?;
        if self.open(Access::Create, &Cancellation::default())?.destination.register(table)? {
            tracing::warn!("the definition of `{}` has changed", table.schema.name);
        }
        Ok(table.metadata())
    }
}
