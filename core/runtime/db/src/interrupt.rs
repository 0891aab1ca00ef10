//! Stops a running statement when the user asks.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use duckdb::InterruptHandle;
use loadline_model::Cancellation;

const POLL: Duration = Duration::from_millis(50);

/// While it lives, a cancellation interrupts its session's statements.
pub struct Interrupter(Option<(Sender<()>, JoinHandle<()>)>);

impl Interrupter {
    pub(crate) fn new(handle: Arc<InterruptHandle>, cancellation: Cancellation) -> Self {
        let (alive, dropped) = mpsc::channel();
        let watcher = thread::spawn(move || {
            while dropped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if cancellation.is_cancelled() {
                    handle.interrupt();
                }
            }
        });
        Self(Some((alive, watcher)))
    }
}

impl Drop for Interrupter {
    fn drop(&mut self) {
        if let Some((alive, watcher)) = self.0.take() {
            drop(alive);
            // Once this returns, no later statement can be hit.
            let _ = watcher.join();
        }
    }
}
