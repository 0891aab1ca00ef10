//! Ctrl-C and SIGTERM: ask the work to stop, and end the process if it does not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use loadline_api::model::{Cancellation, Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::output;

const GRACE: Duration = Duration::from_secs(3);
const TIME_TO_PRINT: Duration = Duration::from_millis(100);

pub(crate) fn listen() -> Result<Cancellation> {
    static LISTENING: LazyLock<Result<Cancellation>> = LazyLock::new(start);
    LISTENING.clone()
}

/// Stops the work as a signal would.
pub(crate) fn raise() {
    let _ = signal_hook::low_level::raise(SIGTERM);
}

fn start() -> Result<Cancellation> {
    let asked = Arc::new(AtomicBool::new(false));
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::internal)?;
    let flag = asked.clone();
    thread::spawn(move || {
        signals.forever().next();
        flag.store(true, Ordering::Relaxed);
        thread::sleep(GRACE);
        // Printing blocks if nobody reads stderr, and that must not keep the process alive.
        thread::spawn(|| output::note("error", "interrupted"));
        thread::sleep(TIME_TO_PRINT);
        // A plugin may hang. Ending here is as safe as a crash: a load commits whole or not at all.
        signal_hook::low_level::exit(output::INTERRUPTED_EXIT_CODE.into());
    });
    Ok(Cancellation::when(move || asked.load(Ordering::Relaxed)))
}
