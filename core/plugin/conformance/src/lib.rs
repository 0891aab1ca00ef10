//! The checks that every connector must pass, steered by its capabilities.
//!
//! They read the source several times and hold its rows in memory. So point them at a little data
//! that stands still, and whose rows all differ.

mod checks;
mod reading;
mod time_limit;

use std::sync::Arc;
use std::time::Duration;

use loadline_model::{Connector, Params, capability};
use serde::Serialize;

use crate::reading::Subject;
use crate::time_limit::within;

const PATIENCE: Duration = Duration::from_secs(120);

/// The result of one check.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// One word for the check.
    pub check: &'static str,
    /// Whether the connector passed it.
    pub passed: bool,
    /// What the check is of, or how it was failed.
    pub detail: String,
}

/// Runs every check that applies. `cursor_field`, if it is among the parameters, is the column to
/// filter on.
pub fn check(connector: Arc<dyn Connector>, params: &Params) -> Vec<Finding> {
    let reads = connector.describe().can(capability::SOURCE);
    let subject = Arc::new(Subject::new(connector, params));
    let applicable = checks::ALL.iter().take(if reads { checks::ALL.len() } else { 1 });
    let run = |&(check, summary, test): &checks::Check| {
        let subject = subject.clone();
        let result =
            within(PATIENCE, "the check", move || test(&subject)).and_then(|result| result);
        Finding {
            check,
            passed: result.is_ok(),
            detail: result.map_or_else(|error| error.to_string(), |()| summary.to_owned()),
        }
    };
    applicable.map(run).collect()
}

/// For `cargo test`: panics unless every check passes.
#[track_caller]
pub fn assert_conforms(connector: impl Connector + 'static, params: &Params) {
    let failed: Vec<_> =
        check(Arc::new(connector), params).into_iter().filter(|finding| !finding.passed).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}
