//! Runs the statements that change rows, and makes sure that each has changed all that it should.

use loadline_sdk::destination::Action;
use loadline_sdk::{Error, Result};

use crate::connection::Connection;

/// With any other plan, the time of a change by id would follow the table and not the change.
const PLANS: [&str; 3] = ["enable_hashjoin", "enable_mergejoin", "enable_seqscan"];

pub(super) struct Change {
    pub(super) statement: String,
    pub(super) action: Action,
    /// How many rows it must change, if that is known.
    pub(super) rows: Option<u64>,
}

/// Runs them in order. They make one statement, so foreign keys act only on what all of them leave.
pub(super) fn run(connection: &Connection, changes: &[Change]) -> Result<()> {
    let is_by_id = changes.iter().any(|it| it.rows.is_some() && it.action != Action::Insert);
    let set_plans = |to: &str| match is_by_id {
        true => connection.run(&PLANS.map(|plan| format!("SET LOCAL {plan} TO {to};")).concat()),
        false => Ok(()),
    };
    set_plans("off")?;
    let counts = match changes {
        [] => Vec::new(),
        [only] => vec![connection.execute(&only.statement)?],
        _ => run_together(connection, changes)?,
    };
    for (change, count) in changes.iter().zip(counts) {
        match change.action {
            _ if change.rows.is_none_or(|rows| rows == count) => {}
            Action::Insert => return Err(skipped()),
            _ => {
                return Err(Error::transient(
                    "someone changed a row after it was read, or a trigger skipped it",
                ));
            }
        }
    }
    set_plans("DEFAULT")
}

/// The server runs a `WITH` when its rows are first asked for.
fn run_together(connection: &Connection, changes: &[Change]) -> Result<Vec<u64>> {
    let parts = changes.iter().enumerate().map(|(place, change)| {
        (
            format!("c{place} AS ({} RETURNING 1)", change.statement),
            format!("(SELECT count(*) FROM c{place})"),
        )
    });
    let (parts, counts): (Vec<_>, Vec<_>) = parts.unzip();
    let counts =
        connection.rows(&format!("WITH {} SELECT {}", parts.join(", "), counts.join(", ")))?;
    counts.iter().flatten().flatten().map(|count| count.parse().map_err(Error::internal)).collect()
}

pub(super) fn skipped() -> Error {
    Error::configuration("a trigger, a rule or a policy has skipped rows")
        .hint("load into a table without it")
}
