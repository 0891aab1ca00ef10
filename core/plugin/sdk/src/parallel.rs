//! Shares out work among the cores.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::thread;

use loadline_model::Result;

/// Cuts the items into a share for each core, and gives what `work` makes of each, in order.
pub fn on_every_core<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&[T]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if items.len() < 2 {
        return Ok(vec![work(items)?]);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        threads.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it))).collect()
    })
}
