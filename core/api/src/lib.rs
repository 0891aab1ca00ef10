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

#[doc(hidden)]
pub mod cluster;
mod config;
mod datasets;
mod follow;
mod formats;
mod maintenance;
mod place;
mod plugins;
mod query;
mod run;
mod s3;
mod state;
mod status;
mod strict;
mod watch;
mod workspace;

use std::sync::Arc;

pub use config::{Config, DatabaseLocation, StateLocation};
pub use formats::connector_for_path;
use loadline_engine::Connectors;
pub use loadline_engine::{
    Backfill, Example, Fault, LoadReport, Observer, Reset, Rows, RunOptions, RunReport, Status,
    StepReport, TableChoice, Verification, WatermarkChange, find_tables,
};
pub use loadline_loader::{Plugin, Plugins, Refusal};
use loadline_model::{Cancellation, Connector, Error, Result};
use loadline_plan::Plan;
pub use loadline_state::{Counts, Event, EventKind, Selector, StreamId};
pub use plugins::install_plugins;
pub use state::WatermarkRecord;
pub use status::TargetStatus;
pub use {
    arrow_array, arrow_schema, loadline_dataset as dataset, loadline_entity as entity,
    loadline_expr as expr, loadline_model as model, loadline_pipeline as pipeline,
    loadline_plan as plan,
};

use crate::place::Place;
use crate::plugins::Installed;
use crate::workspace::{Access, Workspace};

/// Runs plans against one database. It holds the database only while a call lasts.
pub struct Loadline {
    config: Config,
    connectors: Installed,
}

impl Loadline {
    /// Opens nothing yet.
    pub fn new(config: Config) -> Self {
        Self { connectors: Installed::new(&config.plugin_folders), config }
    }

    /// Adds a connector of the program's own. It hides any plugin of its name.
    pub fn add_connector(&mut self, connector: Arc<dyn Connector>) {
        self.connectors.added.push(connector);
    }

    /// The plugins that were found.
    pub fn plugins(&self) -> &Plugins {
        self.connectors.all()
    }

    /// What a source of that type is read by: a plugin's connector, or for `s3` that of its format.
    pub fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        self.connectors.connector(name)
    }

    fn place(&self) -> Result<Place> {
        Place::of(&self.config.database, &self.connectors)
    }

    fn open(&self, access: Access, cancellation: &Cancellation) -> Result<Workspace> {
        Workspace::open(self.place()?, &self.config, access, cancellation)
    }

    /// Checks a plan without touching any data, and gives all its errors and warnings.
    pub fn validate(&self, plan: &Plan) -> Result<(Vec<Error>, Vec<String>)> {
        let config = Config { strict: self.config.strict, ..Config::default() };
        let scratch =
            Workspace::open(Place::Memory, &config, Access::Create, &Cancellation::default())?;
        let (mut errors, mut warnings) =
            loadline_engine::check(plan, &self.connectors, scratch.backend())?;
        let unknown = self.strict_errors(plan);
        warnings.retain(|warning| unknown.iter().all(|error| error.message != *warning));
        errors.extend(unknown);
        Ok((errors, warnings))
    }
}
