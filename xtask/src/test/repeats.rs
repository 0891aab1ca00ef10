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

/// No connector sees the destination, and the model test plays every connector into PostgreSQL and Delta Lake.
const SPARED_CELLS: [&str; 6] = [
    "matrix::excel::",
    "matrix::json::",
    "matrix::mysql::",
    "matrix::parquet::",
    "matrix::postgres::sqlite::",
    "matrix::rest::",
];

/// These are mainly of messages, timers and files that a run writes, which no destination changes.
const SPARED: [&str; 8] = [
    "bad_input::",
    "commands::",
    "file_identity::thousands_",
    "follow::",
    "outputs::",
    "pipes::",
    "replication::night::",
    "replication::rules::a_rule_that_cannot_work",
];

/// A statement that forgets to ask for stored rows fails only through a plugin, and any one will do.
const ON_POSTGRES: [&str; 5] = [
    "cursors::",
    "replication::changed_rules::",
    "replication::drift::",
    "replication::sets::",
    "streams::",
];
const ON_DELTA: [&str; 4] =
    ["entities::", "replication::secrecy::", "replication::verify::", "strict::"];
const ON_SQLITE: [&str; 5] =
    ["definitions::", "file_identity::", "files::", "language::", "replication::rules::"];

/// The example differs from PostgreSQL in the types that it holds, and the rest is the host's code.
const SAMPLED_ON_SQLITE: [&str; 3] = ["comparisons::", "keys::", "matrix::csv::duckdb::"];

/// A test runs if its name has no skipped part, and has a chosen one or none is chosen.
pub(super) struct Filters {
    chosen: Vec<&'static str>,
    skipped: Vec<&'static str>,
}

impl Filters {
    pub(super) fn of(destination: &str, is_whole_run: bool) -> Self {
        let spared = [&RUN_ONCE[..], &SPARED_CELLS, &SPARED, &ON_SQLITE].concat();
        let (chosen, skipped): (&[&[_]], &[&[_]]) = match (destination, is_whole_run) {
            ("duckdb", _) => (&[], &[]),
            ("postgres", true) => (&[], &[&spared, &ON_DELTA]),
            ("delta", true) => (&[], &[&spared, &ON_POSTGRES]),
            ("sqlite", true) => (&[&SAMPLED_ON_SQLITE, &ON_SQLITE], &[&RUN_ONCE, &SPARED]),
            _ => (&[], &[&RUN_ONCE]),
        };
        Self { chosen: chosen.concat(), skipped: skipped.concat() }
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = String> {
        let skips = self.skipped.iter().map(|part| format!("--skip={part}"));
        self.chosen.iter().map(|part| part.to_string()).chain(skips)
    }

    pub(super) fn admit(&self, test: &str) -> bool {
        let has_any = |parts: &[&str]| parts.iter().any(|part| test.contains(part));
        !has_any(&self.skipped) && (self.chosen.is_empty() || has_any(&self.chosen))
    }
}
