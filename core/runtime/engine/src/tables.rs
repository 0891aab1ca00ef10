//! Sets of tables: asks a connector which it has, and makes a load of each.

pub(crate) mod drift;
pub(crate) mod expand;
mod inherit;
pub(crate) mod set;

use loadline_model::{Cancellation, Connector, Error, FoundTable, Params, Result};
use loadline_plan::{DEFAULT_MAX_RETRIES, Plan, Step, TableSet};

use crate::connectors::Connectors;
use crate::retry::with_retries;

/// The tables that match a pattern. A transient error is retried, as it would be in their loads.
pub fn find_tables(
    connector: &dyn Connector,
    params: &Params,
    pattern: &str,
    cancellation: &Cancellation,
) -> Result<Vec<FoundTable>> {
    let max_retries = params.count("max_retries")?.unwrap_or(DEFAULT_MAX_RETRIES);
    let attempt = || connector.find_tables(params, pattern);
    with_retries(max_retries, cancellation, attempt).map(|(tables, _)| tables)
}

/// What the source of each of a plan's sets has answered, in the plan's order.
#[derive(Default)]
pub struct Listings(Vec<Result<Vec<FoundTable>>>);

impl Listings {
    /// Asks each source once. One that fails is a failed step of the run.
    pub fn of(plan: &Plan, connectors: &dyn Connectors, cancellation: &Cancellation) -> Self {
        let list = |set: &TableSet| {
            let wanted = set.patterns.iter().filter(|it| it.params.is_some());
            let patterns: Vec<_> = wanted.map(|it| it.pattern.as_str()).collect();
            let connector = connectors.connector(&set.source.connector)?;
            let attempt = || connector.find_tables(&set.source.params, &patterns.join(","));
            let (tables, _) = with_retries(set.source.settings.max_retries, cancellation, attempt)?;
            Ok(tables)
        };
        let of_step = |step: &Step| match step {
            Step::LoadTables(set) => Some(list(set)),
            _ => None,
        };
        Self(plan.steps.iter().filter_map(of_step).collect())
    }

    /// The error, if the plan is just one set and that could not be listed.
    pub fn sole_failure(&self, plan: &Plan) -> Option<&Error> {
        self.0.first().filter(|_| plan.steps.len() == 1)?.as_ref().err()
    }
}
