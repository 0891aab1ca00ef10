//! Says when the next request may be sent.

use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_sdk::{Cancellation, Error, Params, Result, tracing};

use crate::http::CANCELLATION_POLL;

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A load that is asked to wait longer fails, so that it does not seem to hang.
const LONGEST_WAIT: Duration = Duration::from_secs(3700);
/// The user is told why nothing happens once a pause is this long.
const NOTICEABLE_PAUSE: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub(super) struct Pace {
    between_requests: Duration,
    first_backoff: Duration,
    not_before: Instant,
}

impl Pace {
    pub(super) fn read(params: &Params) -> Result<Self> {
        let rate = params.amount("rate_limit")?;
        if rate.is_some_and(|rate| rate < 1.0 / 3600.0) {
            return Err(Error::configuration(
                "`rate_limit` must allow at least one request an hour",
            ));
        }
        Ok(Self {
            between_requests: Duration::from_secs_f64(rate.map_or(0.0, f64::recip)),
            first_backoff: Duration::from_secs_f64(
                params.amount("retry_delay")?.unwrap_or(1.0).min(3600.0),
            ),
            not_before: Instant::now(),
        })
    }

    /// Waits until a request may be sent.
    pub(super) fn take_turn(&mut self, cancellation: &Cancellation) -> Result<()> {
        if self.left() > LONGEST_WAIT {
            let message =
                format!("the server asks for a pause of {} minutes", self.left().as_secs() / 60);
            return Err(Error::transient(message).hint("run the load again after that").retried());
        }
        while !self.left().is_zero() {
            cancellation.check()?;
            sleep(self.left().min(CANCELLATION_POLL));
        }
        self.pause(self.between_requests);
        Ok(())
    }

    pub(super) fn pause(&mut self, length: Duration) {
        self.not_before = self.not_before.max(Instant::now() + length.min(LONGEST_WAIT * 1000));
    }

    /// The pause doubles each time. Its jitter keeps loaders that failed together from returning together.
    pub(super) fn back_off(&mut self, retries: u64, error: &Error) {
        let least = self.first_backoff.saturating_mul(1 << retries.min(16));
        let least = least.min(LONGEST_BACKOFF.max(self.first_backoff));
        self.pause(least.mul_f64(1.0 + fastrand::f64() / 4.0).min(LONGEST_WAIT));
        if (NOTICEABLE_PAUSE..=LONGEST_WAIT).contains(&self.left()) {
            tracing::warn!("will try again in {} s: {error}", self.left().as_secs());
        } else {
            tracing::info!("will try again: {error}");
        }
    }

    fn left(&self) -> Duration {
        self.not_before.saturating_duration_since(Instant::now())
    }
}
