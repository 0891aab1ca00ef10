//! Asks a connector which tables it has.

use loadline_model::{Cancellation, Connector, FoundTable, Params, Result};
use loadline_plan::DEFAULT_MAX_RETRIES;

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
