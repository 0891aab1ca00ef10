//! Runs a plan once.

use std::path::Path;

use loadline_db::Database;
use loadline_engine::{
    Backend, Listings, RunOptions, RunReport, Workers, prepare, run_plan, with_retries,
};
use loadline_model::{Cancellation, Result};
use loadline_plan::{DEFAULT_MAX_RETRIES, Plan, Step};

use crate::place::Place;
use crate::workspace::{Access, Connection, Workspace};
use crate::{DatabaseLocation, Loadline};

impl Loadline {
    /// Runs a plan. A step that fails is in the report; an `Err` means that none began.
    pub fn run(&self, plan: &Plan, options: &RunOptions) -> Result<RunReport> {
        self.run_with(plan, options, &|workspace, listings, options| {
            let prepared = prepare(plan, listings, &self.connectors, Some(workspace.backend()))?;
            let workers = Siblings {
                loadline: self,
                database: &workspace.database,
                is_linked: workspace.link.is_some(),
                cancellation: &options.cancellation,
            };
            let journal = &mut workspace.journal()?;
            run_plan(&prepared, workspace.backend(), journal, Some(&workers), options)
        })
    }

    /// Checks a plan and opens its destination, for `take_steps` to do the rest.
    pub(crate) fn run_with(
        &self,
        plan: &Plan,
        options: &RunOptions,
        take_steps: &dyn Fn(&Workspace, &Listings, &RunOptions) -> Result<RunReport>,
    ) -> Result<RunReport> {
        options.check()?;
        let cancellation = &options.cancellation;
        let listings = self.check_and_list(plan, cancellation)?;
        if let Some(failure) = listings.sole_failure(plan).filter(|_| !options.drop_slot) {
            // The run is made only so that `status` shows its tables as failed.
            let mut unwatched = options.clone();
            unwatched.observer = None;
            if !options.writes_nothing() && !cancellation.is_cancelled() {
                let workspace = self.open(Access::Update, cancellation);
                let _ = workspace.and_then(|it| take_steps(&it, &listings, &unwatched));
            }
            return Err(failure.clone());
        }
        let access = if options.writes_nothing() { Access::Look } else { Access::Create };
        // A server is waited for as a source would be. A file's lock has its own time limit.
        let may_be_server =
            matches!(&self.config.database, DatabaseLocation::Named(it) if !Path::new(it).exists());
        let retries = if may_be_server { max_retries(plan) } else { 0 };
        let (workspace, _) =
            with_retries(retries, cancellation, || self.open(access, cancellation))?;
        take_steps(&workspace, &listings, options)
    }

    /// A plan that is wrong in itself should not create the database, or wait for it.
    pub(crate) fn check_and_list(
        &self,
        plan: &Plan,
        cancellation: &Cancellation,
    ) -> Result<Listings> {
        self.check_plan_parameters(plan)?;
        let connectors = &self.connectors;
        prepare(plan, &Listings::default(), connectors, None)?;
        let listings = Listings::of(plan, connectors, cancellation);
        if plan.steps.iter().any(|step| matches!(step, Step::LoadTables(_))) {
            prepare(plan, &listings, connectors, None)?;
        }
        Ok(listings)
    }
}

/// Further connections to a workspace's destination. They share its DuckDB, and so its memory limit.
struct Siblings<'a> {
    loadline: &'a Loadline,
    database: &'a Database,
    is_linked: bool,
    cancellation: &'a Cancellation,
}

impl Workers for Siblings<'_> {
    fn with_backend(&self, work: &mut dyn FnMut(Backend<'_>)) -> Result<()> {
        let connection = match self.is_linked.then(|| self.loadline.place()).transpose()? {
            Some(Place::Plugin(plugin)) => {
                // Its copies of the receipts and ledgers have the same names as any other's.
                Connection::linked(&self.database.annex()?, plugin, self.cancellation)?.0
            }
            _ => Connection::in_database(self.database)?,
        };
        work(connection.backend());
        Ok(())
    }
}

/// The most that any of a plan's loads allows.
fn max_retries(plan: &Plan) -> u64 {
    let of_load = |step: &Step| match step {
        Step::Load(load) => Some(load.source.settings.max_retries),
        Step::LoadTables(set) => Some(set.source.settings.max_retries),
        _ => None,
    };
    plan.steps.iter().filter_map(of_load).max().unwrap_or(DEFAULT_MAX_RETRIES)
}
