//! Loadline as a library: the engine, wired to DuckDB, the state stores and the plugins.
//!
//! ```no_run
//! use std::path::Path;
//!
//! use loadline_api::{Config, Loadline, RunOptions, pipeline};
//!
//! let plan = pipeline::Project::default().read(Path::new("daily.sf"))?;
//! let report = Loadline::new(Config::default()).run(&plan, &RunOptions::default())?;
//! for load in &report.loads {
//!     println!("{}: {} new rows", load.target, load.counts.rows_inserted);
//! }
//! # Ok::<(), loadline_api::model::Error>(())
//! ```

mod config;
mod datasets;
mod follow;
mod plugins;
mod query;
mod state;
mod strict;
mod watch;
mod workspace;

use std::sync::OnceLock;

pub use config::{Config, DatabaseLocation, StateLocation};
pub use loadline_engine::{
    Backfill, LoadReport, Observer, Reset, Rows, RunOptions, RunReport, Status, StepReport,
    WatermarkChange, find_tables,
};
pub use loadline_loader::{Plugin, Plugins, Refusal};
use loadline_model::{Cancellation, Error, Result};
use loadline_plan::Plan;
pub use loadline_state::{Counts, Event, EventKind, Selector, StreamId};
pub use plugins::install_plugins;
pub use state::WatermarkRecord;
pub use {
    arrow_array, arrow_schema, loadline_dataset as dataset, loadline_entity as entity,
    loadline_expr as expr, loadline_model as model, loadline_pipeline as pipeline,
    loadline_plan as plan,
};

use crate::plugins::Installed;
use crate::workspace::{Access, Workspace};

/// Runs plans against one database. It holds the database only while a call lasts.
pub struct Loadline {
    config: Config,
    plugins: OnceLock<Plugins>,
}

impl Loadline {
    /// Opens nothing yet.
    pub fn new(config: Config) -> Self {
        Self { config, plugins: OnceLock::new() }
    }

    /// The plugins that were found.
    pub fn plugins(&self) -> &Plugins {
        self.plugins.get_or_init(|| plugins::discover(&self.config.plugin_folders))
    }

    /// Checks a plan without touching any data, and gives all its errors and warnings.
    pub fn validate(&self, plan: &Plan) -> Result<(Vec<Error>, Vec<String>)> {
        let config = Config {
            database: DatabaseLocation::Memory,
            strict: self.config.strict,
            ..Config::default()
        };
        let scratch = Workspace::open(&config, Access::Create, &Cancellation::default())?;
        let (mut errors, mut warnings) =
            loadline_engine::check(plan, &Installed(self.plugins()), scratch.backend())?;
        let unknown = self.strict_errors(plan);
        warnings.retain(|warning| unknown.iter().all(|error| error.message != *warning));
        errors.extend(unknown);
        Ok((errors, warnings))
    }

    /// Runs a plan. A step that fails is in the report; an `Err` means that none began.
    pub fn run(&self, plan: &Plan, options: &RunOptions) -> Result<RunReport> {
        // A plan that is wrong in itself should not create the database, or wait for it.
        self.check_plan_parameters(plan)?;
        let connectors = Installed(self.plugins());
        loadline_engine::prepare(plan, &connectors, None)?;
        let access = if options.dry_run { Access::Look } else { Access::Create };
        let workspace = Workspace::open(&self.config, access, &options.cancellation)?;
        let prepared = loadline_engine::prepare(plan, &connectors, Some(workspace.backend()))?;
        loadline_engine::run_plan(
            &prepared,
            workspace.backend(),
            &mut workspace.journal()?,
            options,
        )
    }
}
