//! Takes steps side by side, each on a connection of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use loadline_model::Result;

use crate::journal::Journal;
use crate::ports::workbench::Backend;
use crate::prepare::PreparedStep;
use crate::report::AnyReport;
use crate::step::Runner;

/// Opens further backends on a run's destination.
pub trait Workers: Sync {
    /// Opens one on the calling thread, for as long as the work lasts.
    fn with_backend(&self, work: &mut dyn FnMut(Backend<'_>)) -> Result<()>;
}

/// Takes the steps, which write different tables, and tells `finished` of each by its number. One that
/// it is not told of is left, since no worker could connect.
pub(super) fn take_steps(
    runner: &mut Runner<'_, '_>,
    steps: &[(usize, &PreparedStep, bool)],
    workers: &dyn Workers,
    jobs: usize,
    mut finished: impl FnMut(&Runner<'_, '_>, usize, AnyReport),
) {
    // Rows counted from several loads at once would make no sense of one load's progress.
    let mut options = runner.options.clone();
    options.observer = None;
    let (plan, receipts, next) =
        (runner.plan, runner.journal.receipts().to_vec(), AtomicUsize::new(0));
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..jobs.min(steps.len()) {
            let (sender, options, receipts, next) = (sender.clone(), &options, &receipts, &next);
            let mut work = move |backend: Backend<'_>| {
                let journal = &mut Journal::detached(backend.destination, receipts.clone());
                let mut runner = Runner { plan, backend, journal, options, is_following: false };
                while let Some((number, step, rebuilds)) =
                    steps.get(next.fetch_add(1, Ordering::Relaxed))
                    && !options.cancellation.is_cancelled()
                {
                    let report = runner.take_step(step, *rebuilds, None);
                    let _ = sender.send((*number, report, runner.journal.take_entries()));
                }
            };
            scope.spawn(move || {
                if let Err(error) = workers.with_backend(&mut work) {
                    tracing::warn!("fewer tables are loaded at once: {error}");
                }
            });
        }
        drop(sender);
        for (number, report, entries) in results {
            runner.journal.adopt(entries);
            finished(runner, number, report);
        }
    });
}
