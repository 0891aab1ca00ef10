//! Which end-to-end tests are repeated on each destination, after all have run with DuckDB.
//!
//! Nearly all of a test's time is the start of its processes, so a whole run fits in 45 minutes only
//! by leaving out repeats. A destination that is asked for by name gets all but [`RUN_ONCE`].

/// These end-to-end tests run only with DuckDB. They are of how a source is read or a plugin is
/// built, which no destination changes, or they choose their destinations themselves.
const RUN_ONCE: [&str; 37] = [
    "archives::",
    "authoring::",
    "buckets::",
    "capture::care::",
    "capture::catalog::",
    "capture::setup::",
    "csv_edges::",
    "csv_forms::",
    "csv_guesses::",
    "csv_quoting::",
    "delta::",
    "disks::",
    "every_destination",
    "examples::",
    "first_loads::",
    "formats::",
    "into::",
    "json::reading::",
    "manual::",
    "mysql::connections::",
    "mysql::late_commits::",
    "mysql::reading::",
    "plugins::",
    "postgres::connections::",
    "postgres::continuity::",
    "postgres::cursors::",
    "postgres::export::",
    "postgres::late_commits::",
    "postgres::reading::",
    "postgres::row_security::",
    "postgres::settings::",
    "replication::pushdown::",
    "rest::paging::",
    "rest::requests::",
    "sizes::",
    "surroundings::",
    "workbooks::",
];

/// The engine decides what these check, and hands every destination the same rows.
const SPARED_ON_BOTH: [&str; 4] =
    ["file_identity::", "files::", "language::", "replication::rules::"];

/// Delta Lake already takes these through a plugin.
const SPARED_ON_POSTGRES: [&str; 7] = [
    "entities::",
    "outputs::",
    "pipes::",
    "replication::night::",
    "replication::secrecy::",
    "replication::verify::",
    "strict::",
];

/// PostgreSQL already takes these through a plugin.
const SPARED_ON_DELTA: [&str; 9] = [
    "bad_input::",
    "commands::",
    "cursors::",
    "definitions::",
    "follow::",
    "replication::changed_rules::",
    "replication::drift::",
    "replication::sets::",
    "streams::",
];

/// The example differs from PostgreSQL in the types that it holds, and the rest is the host's code.
const SAMPLED_ON_SQLITE: [&str; 5] =
    ["comparisons::", "keys::", "matrix::csv::", "model::connectors::", "schema::"];

/// The arguments that pick a destination's tests.
pub(super) fn filters(destination: &str, is_whole_run: bool) -> Vec<String> {
    let (sampled, spared): (&[_], &[&[_]]) = match destination {
        "duckdb" => (&[], &[]),
        _ if !is_whole_run => (&[], &[&RUN_ONCE]),
        "postgres" => (&[], &[&RUN_ONCE, &SPARED_ON_BOTH, &SPARED_ON_POSTGRES]),
        "delta" => (&[], &[&RUN_ONCE, &SPARED_ON_BOTH, &SPARED_ON_DELTA]),
        _ => (&SAMPLED_ON_SQLITE, &[&RUN_ONCE]),
    };
    let skips = spared.concat().into_iter().map(|module| format!("--skip={module}"));
    sampled.iter().map(|module| module.to_string()).chain(skips).collect()
}

/// Whether a whole run has a destination's cells of the matrix for that connector.
pub(super) fn has_cells(destination: &str, connector: &str) -> bool {
    destination != "sqlite" || SAMPLED_ON_SQLITE.contains(&&*format!("matrix::{connector}::"))
}
