//! What the commands that run a plan have in common.

use std::num::NonZero;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use clap::Args;
use loadline_api::model::TableName;
use loadline_api::plan::Plan;
use loadline_api::{Backfill, RunOptions, cluster};

use crate::context::Context;
use crate::output::following::Following;
use crate::output::progress::Progress;
use crate::output::{self, Failure, Outcome};
use crate::python::PythonScheduler;

#[derive(Args)]
#[command(next_help_heading = "Run options")]
pub(crate) struct RunFlags {
    /// Go on loading what arrives, until interrupted
    #[arg(long, conflicts_with_all = ["dry_run", "from", "to"])]
    pub(super) follow: bool,
    /// Show each step and its filter, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Rebuild the targets and their state
    #[arg(long, conflicts_with_all = ["from", "to"])]
    full_refresh: bool,
    /// Compare each target with its source, and write nothing
    #[arg(long, conflicts_with_all = ["follow", "dry_run", "full_refresh", "from", "to", "repair"])]
    verify: bool,
    /// Load, and also mend the rows that --verify would find
    #[arg(long, conflicts_with_all = ["follow", "full_refresh", "from", "to"])]
    repair: bool,
    /// Remove the slot and the publication that change capture made, and load nothing
    #[arg(long, conflicts_with_all = ["follow", "dry_run", "full_refresh", "verify", "repair", "from", "to"])]
    drop_slot: bool,
    /// How many tables of a set to load at once [default: the cores, up to 4; with --tables, 1]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Run only the steps that write this table
    #[arg(long, value_name = "TARGET")]
    only: Vec<TableName>,
    /// After a failure, skip only the steps that depend on it
    #[arg(long)]
    keep_going: bool,
    /// Backfill from this cursor value, leaving the state alone
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    from: Option<String>,
    /// Backfill up to this cursor value, which is excluded
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    to: Option<String>,
}

pub(crate) fn run_with_flags(
    context: &Context,
    plan: &Plan,
    flags: RunFlags,
    processing_time: Option<DateTime<Utc>>,
) -> Outcome {
    let RunFlags {
        follow,
        dry_run,
        full_refresh,
        verify,
        repair,
        drop_slot,
        jobs,
        only,
        keep_going,
        from,
        to,
    } = flags;
    let mut options = RunOptions::default();
    (options.dry_run, options.full_refresh, options.only, options.keep_going) =
        (dry_run, full_refresh, only, keep_going);
    (options.verify, options.repair, options.jobs) = (verify, repair, jobs);
    options.drop_slot = drop_slot;
    options.backfill = (from.is_some() || to.is_some()).then_some(Backfill { from, to });
    options.cancellation = context.cancellation.clone();
    options.processing_time = processing_time;
    if follow {
        options.observer = Some(Arc::new(Following::new(context.style)));
        let report = context.loadline.follow(plan, &options)?;
        return if context.style.json { output::json(&report) } else { Ok(()) };
    }
    options.observer = Some(Arc::new(Progress::new(context.style, dry_run)));

    let report = match PythonScheduler::find() {
        Some(scheduler) => cluster::run(&context.loadline, plan, &options, scheduler)?,
        None => context.loadline.run(plan, &options)?,
    };
    if context.style.json {
        output::json(&report)?;
    } else if dry_run || !context.style.quiet {
        // The outcome is the run's, whether or not anyone reads this.
        let _ = output::overview(&report, &options);
    }
    report.errors().last().map_or(Ok(()), |error| Err(Failure::Reported(error.kind)))
}
