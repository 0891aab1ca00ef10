//! What a check is, and how it fails.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use loadline_model::{Error, Result};

/// A name, a summary and a test of a `T`.
pub(crate) type Check<T> = (&'static str, &'static str, fn(&T) -> Result<()>);

pub(crate) fn require(holds: bool, fault: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::internal(fault)) }
}

/// Puts a time limit on a call to a connector. Work that hangs is left behind on its thread.
pub(crate) fn within<T: Send + 'static>(
    limit: Duration,
    what: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(work()));
    result.recv_timeout(limit).map_err(|_| {
        Error::internal(format!("{what} panicked, or took more than {} s", limit.as_secs()))
    })
}
