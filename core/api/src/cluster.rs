//! Runs a plan on a cluster, and one task of such a run.
//!
//! This is for the `loadline` binary. It is no part of the public API, and may change in any release.

use std::io::Write;
use std::sync::Arc;

pub use loadline_cluster::{Assignment, Job, Scheduler};
use loadline_cluster::{Cluster, ClusterConnectors, ClusterWorkbench, Surroundings};
use loadline_engine::{Backend, RunOptions, RunReport, prepare, run_plan};
use loadline_model::destination::{Destination, Feature};
use loadline_model::{Cancellation, Error, Result};
use loadline_plan::{Plan, SourceSpec, Step};
use loadline_sdk::files::STANDARD_INPUT;

use crate::place::Place;
use crate::{DatabaseLocation, Loadline};

/// As [`Loadline::run`], with the scheduler's tasks reading and writing the rows of every load.
pub fn run(
    loadline: &Loadline,
    plan: &Plan,
    options: &RunOptions,
    scheduler: Arc<dyn Scheduler>,
) -> Result<RunReport> {
    let config = &loadline.config;
    let DatabaseLocation::Named(location) = &config.database else { return Err(needs_delta()) };
    open_destination(loadline, location)?;
    refuse_what_needs_one_machine(plan, options)?;
    if options.dry_run {
        return loadline.run(plan, options);
    }
    let plugins = loadline.plugins().open().iter().map(|it| (&it.descriptor, it.path.clone()));
    let (memory_limit, cancellation) = (config.memory_limit.clone(), options.cancellation.clone());
    let cluster = Arc::new(Cluster::new(
        scheduler,
        location,
        plugins,
        memory_limit,
        config.strict,
        cancellation,
    ));

    loadline.run_with(plan, options, &|workspace, listings, options| {
        let link = workspace.link.as_ref().ok_or_else(needs_delta)?;
        let workbench = ClusterWorkbench::new(&cluster, link, &workspace.workbench);
        let backend = Backend { workbench: &workbench, ..workspace.backend() };
        let connectors =
            ClusterConnectors { installed: &loadline.connectors, cluster: cluster.clone() };
        let prepared = prepare(plan, listings, &connectors, Some(backend))?;
        run_plan(&prepared, backend, &mut workspace.journal()?, None, options)
    })
}

/// Runs a task that has failed so many times before. See [`Assignment::run`].
pub fn run_task(
    loadline: &Loadline,
    assignment: Assignment,
    failures: u32,
    cancellation: Cancellation,
    output: Box<dyn Write + Send>,
) -> Result<()> {
    let destination = &|location: &str| open_destination(loadline, location);
    let connectors = &loadline.connectors;
    assignment.run(&Surroundings { connectors, destination, failures, cancellation }, output)
}

fn open_destination(loadline: &Loadline, location: &str) -> Result<Box<dyn Destination>> {
    match Place::of(&DatabaseLocation::Named(location.to_owned()), &loadline.connectors)? {
        Place::Plugin(it) if it.features()?.contains(&Feature::Branches) => Ok(it),
        _ => Err(needs_delta()),
    }
}

fn needs_delta() -> Error {
    Error::configuration("a cluster can write only Delta Lake, and this destination is none").hint(
        "give one such as delta:/shared/lake or delta:s3://bucket/lake, or run it on one machine",
    )
}

fn refuse_what_needs_one_machine(plan: &Plan, options: &RunOptions) -> Result<()> {
    let sources = plan.steps.iter().filter_map(|step| match step {
        Step::Load(load) => Some(&load.source),
        Step::LoadTables(set) => Some(&set.source),
        _ => None,
    });
    let of_source = |source: &SourceSpec| {
        if source.settings.cdc {
            Some("change capture reads one log in order")
        } else if source.params.get("path").is_some_and(|path| path == STANDARD_INPUT) {
            Some("no executor can read standard input")
        } else {
            None
        }
    };
    let of_options = options.verify.then_some("a comparison holds both sides in one DuckDB");
    match sources.filter_map(of_source).chain(of_options).next() {
        Some(reason) => {
            Err(Error::configuration(format!("this cannot run on a cluster, since {reason}"))
                .hint("run it on one machine, into the same lake"))
        }
        None => Ok(()),
    }
}
