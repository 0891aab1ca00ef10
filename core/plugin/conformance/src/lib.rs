//! The checks that every connector must pass, steered by its capabilities.
//!
//! Those of a source read it several times and hold its rows in memory. So point them at a little data
//! that stands still, and whose rows all differ. Those of a sink or a destination write to it.

mod check;
mod destination;
mod feed;
mod portable;
mod reading;
mod samples;
mod sink;
mod source;

use std::sync::Arc;
use std::time::Duration;

use loadline_model::{Connector, Params, Result, capability};
use serde::Serialize;

use crate::check::{Check, within};
use crate::destination::Store;
pub use crate::portable::{Elsewhere, SplitRows};
use crate::reading::Subject;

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

/// What to check a connector with. Each part that is set adds its checks.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Checks {
    /// The parameters of a source. `cursor_field`, if it is among them, is the column to filter on.
    /// With `sync_mode` set to `cdc`, a change feed is set up in the source, checked and removed.
    pub source: Option<Params>,
    /// How many rows that source has. Nothing else can show that every read misses the same ones.
    pub rows: Option<u64>,
    /// The parameters of a sink that may be written. If the connector also reads, they must make a
    /// source of what is written there.
    pub sink: Option<Params>,
    /// The location of a destination, in which the table `loadline_check` is made or replaced.
    pub destination: Option<String>,
}

impl Checks {
    /// Runs every check that applies, within this process.
    pub fn run(&self, connector: Arc<dyn Connector>) -> Vec<Finding> {
        let own = connector.clone();
        self.run_with(
            connector,
            Arc::new(move |params, split, schema| {
                SplitRows::read(own.as_ref(), params, split, schema)
            }),
        )
    }

    /// The same, with another way to read a split away from its plan.
    pub fn run_with(
        &self,
        connector: Arc<dyn Connector>,
        elsewhere: Arc<Elsewhere>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(params) = &self.source {
            let reads = connector.describe().can(capability::SOURCE);
            let subject = Arc::new(Subject::new(connector.clone(), params));
            let applicable = if reads { source::ALL } else { &source::ALL[..1] };
            findings.extend(run_all(applicable, &subject));
            if reads && !connector.describe().can(capability::ONE_PROCESS) {
                let subject = subject.clone();
                let check = move || portable::check(&subject, elsewhere);
                findings.push(run("portable", "another process can read a split, twice", check));
            }
            if params
                .text("sync_mode")
                .is_ok_and(|it| it.is_some_and(|it| it.eq_ignore_ascii_case("cdc")))
            {
                findings.extend(run_all(feed::ALL, &subject));
            }
            if let Some(rows) = self.rows {
                let count = move || source::count(&subject, rows);
                findings.push(run("rows", "it gives as many rows as it has", count));
            }
        }
        if let Some(params) = &self.sink {
            findings.extend(run_all(sink::ALL, &Arc::new(Subject::new(connector.clone(), params))));
        }
        if let Some(location) = self.destination.clone() {
            findings.extend(run_all(destination::ALL, &Arc::new(Store { connector, location })));
        }
        findings
    }

    /// For `cargo test`: panics unless every check passes.
    #[track_caller]
    pub fn assert_passed_by(&self, connector: impl Connector + 'static) {
        let mut findings = self.run(Arc::new(connector));
        assert!(!findings.is_empty(), "there is nothing to check");
        findings.retain(|finding| !finding.passed);
        assert!(findings.is_empty(), "{findings:#?}");
    }
}

fn run_all<T: Send + Sync + 'static>(checks: &[Check<T>], subject: &Arc<T>) -> Vec<Finding> {
    let run_one = |&(check, summary, test): &Check<T>| {
        let subject = subject.clone();
        run(check, summary, move || test(&subject))
    };
    checks.iter().map(run_one).collect()
}

fn run(
    check: &'static str,
    summary: &str,
    test: impl FnOnce() -> Result<()> + Send + 'static,
) -> Finding {
    let result = within(PATIENCE, "the check", test).and_then(|result| result);
    let passed = result.is_ok();
    Finding {
        check,
        passed,
        detail: result.map_or_else(|it| it.to_string(), |()| summary.to_owned()),
    }
}

/// Runs the checks of a source with these parameters.
pub fn check(connector: Arc<dyn Connector>, params: &Params) -> Vec<Finding> {
    Checks { source: Some(params.clone()), ..Checks::default() }.run(connector)
}

/// For `cargo test`: panics unless a source with these parameters passes every check.
#[track_caller]
pub fn assert_conforms(connector: impl Connector + 'static, params: &Params) {
    Checks { source: Some(params.clone()), ..Checks::default() }.assert_passed_by(connector);
}
