//! Shares work among threads, and keeps its results in order.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::thread;

use loadline_sdk::{Error, Result};

/// How many results a thread may have ready before it waits for its turn.
const RESULTS_AHEAD: usize = 8;

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// What `work` makes of each task. After a failure, no further task is begun.
pub(crate) fn map<T: Sync, R: Send>(
    tasks: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_tasks = || {
        let mut done = Vec::new();
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = tasks.get(place) else { return done };
            let result = work(task).inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed));
            done.push((place, result));
        }
    };
    let mut done = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads.min(tasks.len())).map(|_| scope.spawn(take_tasks)).collect();
        let mut done = take_tasks();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Gives `consume` all that `work` emits for each task, on this thread and in bounded memory.
pub(crate) fn stream<T: Sync, R: Send>(
    tasks: &[T],
    threads: usize,
    work: impl Fn(&T, &mut dyn FnMut(R) -> Result<()>) -> Result<()> + Sync,
    consume: &mut dyn FnMut(R) -> Result<()>,
) -> Result<()> {
    if let [only] = tasks {
        return work(only, consume);
    }
    let work = &work;
    thread::scope(|scope| {
        let mut started = tasks.iter().map(|task| {
            let (sender, results) = sync_channel(RESULTS_AHEAD);
            // The receiver is dropped when the consumer has failed, which ends the task.
            let mut emit = move |result| sender.send(result).map_err(|_| Error::cancelled());
            (results, scope.spawn(move || work(task, &mut emit)))
        });
        let mut running: VecDeque<_> = started.by_ref().take(threads).collect();
        while let Some((results, worker)) = running.pop_front() {
            results.into_iter().try_for_each(&mut *consume)?;
            worker.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            running.extend(started.next());
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_tasks_and_a_failure_ends_the_work() {
        let tasks: Vec<_> = (0..20).collect();
        assert_eq!(map(&tasks, 4, |task| Ok(*task)), Ok(tasks.clone()));

        let emit_100 = |task: &i32, emit: &mut dyn FnMut(i32) -> Result<()>| {
            (0..100).try_for_each(|part| emit(task * 100 + part))
        };
        let mut seen = Vec::new();
        let outcome = stream(&tasks, 4, emit_100, &mut |result| {
            seen.push(result);
            if result == 250 { Err(Error::data("enough")) } else { Ok(()) }
        });
        assert_eq!((outcome, seen), (Err(Error::data("enough")), (0..=250).collect()));
    }
}
