//! Step 6, acknowledge: tells the state store and the source what is committed.
//!
//! The load is done by now, so a failure here only warns. The next run tells them again.

use std::sync::PoisonError;

use loadline_model::{Error, Json};
use loadline_state::Receipt;

use super::job::Job;
use super::resume::start::Start;
use crate::journal::Journal;

/// Gives a warning if the source could not be told.
pub(super) fn acknowledge(
    job: &Job<'_>,
    start: &Start<'_>,
    receipt: Option<&Receipt>,
    journal: &Journal<'_>,
) -> Option<String> {
    let receipt = receipt?;
    journal.copy_to_store(receipt);
    let position = receipt.state.as_ref()?.position.as_ref();
    tell_source(job, position.filter(|_| start.resumes_source())?)
}

/// The run that committed the stored position may have died before it could tell the source.
pub(super) fn acknowledge_earlier_run(job: &Job<'_>, start: &Start<'_>) -> Option<String> {
    let position = start.position().filter(|_| start.resumes_source() && !job.options.dry_run)?;
    tell_source(job, &position)
}

fn tell_source(job: &Job<'_>, position: &Json) -> Option<String> {
    let mut acknowledged = job.step.acknowledged.lock().unwrap_or_else(PoisonError::into_inner);
    if acknowledged.as_ref() == Some(position) {
        return None;
    }
    match job.step.source.committed(position) {
        Ok(()) => {
            *acknowledged = Some(position.clone());
            None
        }
        Err(error) => Some(untold_warning(&error)),
    }
}

pub(super) fn untold_warning(error: &Error) -> String {
    format!("the rows are committed, but the source could not be told so: {error}")
}
