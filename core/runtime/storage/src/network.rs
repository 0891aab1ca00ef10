//! What every request of the process shares: a runtime, a limit on how many run at once, and time limits.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use loadline_model::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;

pub(crate) const USER_AGENT: &str = concat!("loadline/", env!("CARGO_PKG_VERSION"));
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A request may take any time, as long as it is never silent for this long.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// Each holds its answer in memory, so this bounds that too.
static REQUESTS: Semaphore = Semaphore::const_new(16);

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    // The other provider adds post-quantum key exchange, and minutes of C compilation.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // A program that embeds Loadline may have installed its own, which serves as well.
    let _ = provider.install_default();
    Builder::new_multi_thread().enable_all().build().map_err(Error::internal)
});

/// Runs a request, or makes a client, and waits for it.
pub(crate) fn wait<T: Send>(request: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let run = || {
        RUNTIME.as_ref().map_err(Error::clone)?.block_on(async {
            let _turn = REQUESTS.acquire().await;
            request.await
        })
    };
    // A thread of an embedding program's runtime may not enter another.
    match Handle::try_current() {
        Ok(_) => thread::scope(|it| it.spawn(run).join()).unwrap_or_else(|it| resume_unwind(it)),
        Err(_) => run(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_may_be_within_a_runtime_of_its_own() {
        let runtime = Builder::new_current_thread().build().unwrap();
        assert_eq!(runtime.block_on(async { wait(async { Ok(1) }) }), Ok(1));
    }
}
