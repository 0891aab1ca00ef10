//! The path of a load: six steps, each in a module of its own, and none calling an earlier one.

mod acknowledge;
mod commit;
mod decide;
pub(crate) mod job;
mod parts;
mod plan;
mod redefine;
pub(crate) mod resume;
pub(crate) mod round;
mod stage;
#[cfg(test)]
mod test_cases;
pub(crate) mod verify;

use loadline_model::destination::Feature;
use loadline_model::{Filter, Outcome, Result};
use loadline_plan::Load;
use loadline_state::{Counts, Receipt};

use self::acknowledge::{acknowledge, acknowledge_earlier_run};
use self::commit::commit;
use self::decide::{decide_write, foresee_write};
use self::job::Job;
use self::plan::plan_scan;
use self::plan::window::Window;
use self::resume::changes::Change;
use self::resume::survey::{gather_facts, stored_facts};
use self::resume::{redefinition, resume};
use self::stage::stage_rows;
use crate::journal::{Journal, random_id, stream_of};
use crate::ports::workbench::Backend;
use crate::report::LoadReport;
use crate::retry::with_retries;
use crate::source::backlog::Backlog;
use crate::source::restart::{Learnt, Stop, with_restarts};

/// What one transaction did.
#[derive(Default)]
struct Loaded {
    filter: Filter,
    counts: Counts,
    /// The source's own account.
    outcome: Outcome,
    warnings: Vec<String>,
}

/// One pass over the six steps. Any `?` undoes it, and a [`Stop::Restart`] begins the next.
fn take_steps(
    job: &Job<'_>,
    load_id: &str,
    learnt: &Learnt,
    backlog: Option<&mut Backlog>,
    journal: &mut Journal<'_>,
    report: &mut LoadReport,
) -> Result<Loaded, Stop> {
    let (destination, cancellation) = (job.backend.destination, &job.options.cancellation);
    // A load that notes when it last saw each row changes rows that no count shows.
    let spares_a_version =
        destination.has(Feature::Versions) && job.step.load.system.last_seen.is_none();
    let skips_idle = backlog.is_some() || spares_a_version;
    let early = learnt.early_transaction(destination, &job.stream.target, cancellation)?;
    let begin = || early.map_or_else(|| destination.begin(cancellation), Ok);

    // 1. Resume: go on, read again, or refuse. New column rules first get a commit of their own.
    let snapshot = journal.refresh_into(&job.stream.target)?;
    let facts = gather_facts(job, journal.receipts())?;
    drop(snapshot);
    report.warn(facts.warnings());
    if let Some(redefinition) = redefinition::of(&facts)? {
        redefine::check(job, &redefinition)?;
        report.warn(redefine::warnings(&redefinition));
        if job.options.dry_run {
            return Ok(Loaded::default());
        }
        return Err(redefine::commit(job, redefinition, begin()?, journal)?.into());
    }
    let mut start = resume(&facts, learnt.discovery.as_ref())?;
    if start.repairs && start.has_progress() {
        // Only a plan that goes on from the stored state can show that the source has changed.
        plan_scan(job, &start, learnt, None)?;
        start.read_again_for(Change::repair());
    }
    let mut warnings = Vec::from_iter(acknowledge_earlier_run(job, &start));
    // A load that has lost races holds the lock throughout, and so is one transaction with no parts.
    if !learnt.locks_first {
        parts::allow(job, &mut start)?;
    }

    // 2. Plan the scan: the items, the filter and the splits. A large first load commits its parts here.
    let whole = plan_scan(job, &start, learnt, backlog)?;
    let (planned, scan) = parts::load_if_divided(job, &mut start, whole, journal, &mut warnings)?;
    let filter = planned.window.selected.clone();
    warnings.extend(planned.warnings(&start));
    if job.options.dry_run {
        return Ok(Loaded { filter, warnings, ..Loaded::default() });
    }

    // 3. Stage the rows on the workbench. A cluster lays out its work by the write that is to come.
    let is_distributed = job.backend.workbench.is_distributed();
    let foreseen = if is_distributed { foresee_write(&start, &planned)? } else { None };
    let mut transaction = begin()?;
    let mut staged =
        stage_rows(job, &start, &planned, scan, learnt, foreseen, transaction.as_mut())?;

    // 4. Decide the write, and the stream's next state.
    let decision = decide_write(&start, &planned, &staged.facts, skips_idle)?;

    // 5. Commit them, unless someone has changed what step 1 saw.
    let committed = commit(job, load_id, &start, &mut staged, decision, transaction, journal)?;

    // 6. Acknowledge the commit to the state store and the source.
    let untold = acknowledge(job, &start, committed.receipt.as_ref(), journal);
    warnings.extend(parts::discard_unused(job, &start));

    warnings.extend(staged.facts.warnings.into_iter().chain(committed.warnings).chain(untold));
    Ok(Loaded { filter, counts: committed.counts, outcome: staged.facts.outcome, warnings })
}

/// Commits one transaction after another, for as long as the source has more. With a backlog, it
/// takes one batch of that. After a failure, the report still shows what was committed.
pub(crate) fn load_source(
    mut job: Job<'_>,
    mut backlog: Option<&mut Backlog>,
    journal: &mut Journal<'_>,
    report: &mut LoadReport,
) -> Result<()> {
    let load = &job.step.load;
    let watermarks = |journal: &Journal<'_>| {
        journal.latest(job.stream).map(Receipt::watermarks).unwrap_or_default().to_vec()
    };
    let previous = watermarks(journal);
    report.set_watermarks(&previous, &previous);
    loop {
        // Every try has the same id, so that a commit whose outcome was unknown is recognised.
        let load_id = random_id();
        let (loaded, retries) =
            with_retries(load.source.settings.max_retries, &job.options.cancellation, || {
                with_restarts(|learnt| {
                    take_steps(&job, &load_id, learnt, backlog.as_deref_mut(), journal, report)
                })
            })?;
        if let Some(backlog) = &mut backlog {
            backlog.succeeded(&loaded.outcome);
        }
        report.counts += loaded.counts;
        report.warn([retries, loaded.outcome.warnings, loaded.warnings].concat());
        report.set_watermarks(&previous, &watermarks(journal));
        report.filter = (!loaded.filter.is_everything()).then(|| loaded.filter.to_string());

        let advances = load.is_incremental() && job.options.backfill.is_none();
        if !loaded.outcome.more || !advances || backlog.is_some() {
            return Ok(());
        }
        job.rebuilds = false;
    }
}

/// The filter that a load of that pipeline would use next, if its source is still the same.
pub fn next_filter(
    pipeline: &str,
    load: &Load,
    backend: Backend<'_>,
    journal: &Journal<'_>,
) -> Result<Filter> {
    let stream = stream_of(pipeline, load);
    let start = resume(&stored_facts(load, &stream, false, backend, journal.receipts())?, None)?;
    let window = Window::from_watermarks(&start, start.watermarks());
    for failure in &window.failures {
        tracing::warn!("{failure}");
    }
    Ok(window.selected)
}
