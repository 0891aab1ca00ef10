//! Tries again after an error that may pass.

use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_model::{Cancellation, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The user is told why nothing happens once a pause is this long.
const NOTICEABLE_PAUSE: Duration = Duration::from_secs(4);
const CANCELLATION_POLL: Duration = Duration::from_millis(20);

/// Gives the first success, with a warning for each retry that it took.
pub fn with_retries<T>(
    max_retries: u64,
    cancellation: &Cancellation,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let mut warnings = Vec::new();
    loop {
        let retries = warnings.len() as u64;
        match attempt() {
            Ok(done) => return Ok((done, warnings)),
            Err(error)
                if error.kind != ErrorKind::Transient || error.was_retried || max_retries == 0 =>
            {
                return Err(error);
            }
            Err(error) if retries == max_retries => {
                return Err(error.context(format!("gave up after {} tries", retries + 1)));
            }
            Err(error) => {
                let pause = backoff(retries);
                if pause < NOTICEABLE_PAUSE {
                    tracing::info!("will try again: {error}");
                } else {
                    tracing::warn!("will try again in {} s: {error}", pause.as_secs());
                }
                warnings.push(format!(
                    "retry {} of {max_retries}, because: {}",
                    retries + 1,
                    error.message
                ));
                wait(pause, cancellation)?;
            }
        }
    }
}

/// Doubles each time. The jitter keeps loaders that failed together from returning together.
fn backoff(retries: u64) -> Duration {
    let least = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
    least.mul_f64(1.0 + fastrand::f64() / 4.0)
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
        for (retries, least) in [(0, FIRST_PAUSE), (3, FIRST_PAUSE * 8), (u64::MAX, LONGEST_PAUSE)]
        {
            assert!((least..=least * 5 / 4).contains(&backoff(retries)));
        }
    }

    #[test]
    fn the_default_retries_outlast_a_restart_of_half_a_minute() {
        let total: Duration = (0..loadline_plan::DEFAULT_MAX_RETRIES).map(backoff).sum();
        assert!((30..=40).contains(&total.as_secs()), "{total:?}");
    }
}
