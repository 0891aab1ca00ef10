//! Tries again after an error that may pass.

use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_model::{Cancellation, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const CANCELLATION_POLL: Duration = Duration::from_millis(20);

/// Gives the first success, with a warning for each retry that it took.
pub(crate) fn with_retries<T>(
    max_retries: u64,
    cancellation: &Cancellation,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let mut warnings = Vec::new();
    loop {
        let retries = warnings.len() as u64;
        match attempt() {
            Ok(done) => return Ok((done, warnings)),
            Err(error) if error.kind != ErrorKind::Transient || max_retries == 0 => {
                return Err(error);
            }
            Err(error) if retries == max_retries => {
                return Err(error.context(format!("gave up after {} tries", retries + 1)));
            }
            Err(error) => {
                tracing::info!("will try again: {error}");
                warnings.push(format!(
                    "retry {} of {max_retries}, because: {}",
                    retries + 1,
                    error.message
                ));
                wait(backoff(retries), cancellation)?;
            }
        }
    }
}

/// Doubles each time. The jitter keeps loaders that failed together from returning together.
fn backoff(retries: u64) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
    full.mul_f64(0.5 + fastrand::f64() / 2.0)
}

fn wait(pause: Duration, cancellation: &Cancellation) -> Result<()> {
    let end = Instant::now() + pause;
    while Instant::now() < end {
        cancellation.check()?;
        sleep(CANCELLATION_POLL);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit() {
        assert!((FIRST_PAUSE / 2..=FIRST_PAUSE).contains(&backoff(0)));
        assert!((FIRST_PAUSE * 4..=FIRST_PAUSE * 8).contains(&backoff(3)));
        assert!((LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(&backoff(u64::MAX)));
    }
}
