//! Runs the tests with their servers, on each destination, and prints the matrix of destinations,
//! connectors, state backends and write modes.

use std::ffi::OsStr;
use std::panic::resume_unwind;
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::cargo::{self, cargo};
use crate::postgres::{self, Servers};
use crate::stores::{self, Stores};
use crate::{mysql, package, python};

const DESTINATIONS: [&str; 4] = ["duckdb", "postgres", "delta", "sqlite"];
const CONNECTORS: [&str; 7] = ["csv", "parquet", "postgres", "json", "excel", "rest", "mysql"];
/// No connector sees the state store, so only the first few are tried with both.
const CONNECTORS_ON_BOTH_STATES: usize = 3;
const STATES: [&str; 2] = ["duckdb", "sqlite"];
pub(crate) const MODES: [&str; 4] = ["replace", "append", "merge", "historic"];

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

/// Unless it is asked for by name, the SQLite example gets only these, which spares a whole run eight
/// minutes. It differs from PostgreSQL in the types that it holds, and the rest is the host's code.
const SAMPLED_ON_SQLITE: [&str; 5] =
    ["comparisons::", "keys::", "matrix::", "model::connectors::", "schema::"];

/// Unless it is asked for by name, Delta Lake is spared these, and a whole run five minutes. They are
/// of what the engine decides, and PostgreSQL already takes them through a plugin.
const SPARED_ON_DELTA: [&str; 7] = [
    "cursors::",
    "definitions::",
    "file_identity::",
    "files::",
    "language::",
    "replication::drift::",
    "replication::rules::",
];

/// With --connector, --state or --mode, only those cells of the matrix are run.
#[derive(Args, Default)]
pub(crate) struct Selection {
    /// Run the tests on this destination alone
    #[arg(long, value_parser = PossibleValuesParser::new(DESTINATIONS))]
    into: Option<String>,
    #[arg(long, value_parser = PossibleValuesParser::new(CONNECTORS))]
    connector: Option<String>,
    #[arg(long, value_parser = PossibleValuesParser::new(STATES))]
    state: Option<String>,
    #[arg(long, value_parser = PossibleValuesParser::new(MODES))]
    mode: Option<String>,
    /// Run only the tests of the Python package and Spark
    #[arg(long, conflicts_with_all = ["into", "connector", "state", "mode"])]
    python: bool,
    /// For `cargo test`, or with --python for pytest, such as a part of a test's name
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Selection {
    fn destinations(&self) -> impl Iterator<Item = &'static str> {
        let is_chosen =
            |it: &&str| !self.python && self.into.as_ref().is_none_or(|into| into == it);
        DESTINATIONS.into_iter().filter(is_chosen)
    }

    fn picks_cells(&self) -> bool {
        self.connector.is_some() || self.state.is_some() || self.mode.is_some()
    }

    fn is_whole_run(&self) -> bool {
        self.into.is_none() && !self.picks_cells() && self.arguments.is_empty() && !self.python
    }

    fn has(&self, connector: &str, state: &str, mode: &str) -> bool {
        [(&self.connector, connector), (&self.state, state), (&self.mode, mode)]
            .iter()
            .all(|(wanted, own)| wanted.as_ref().is_none_or(|it| it == own))
    }

    /// The arguments for cargo, and those for the tests.
    fn arguments_for(&self, destination: &str) -> [Vec<String>; 2] {
        let mut parts = self.arguments.splitn(2, |word| word == "--").map(<[String]>::to_vec);
        let [mut for_cargo, mut for_tests] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let (picks_cells, is_whole_run) = (self.picks_cells(), self.is_whole_run());
        if picks_cells {
            let cells =
                rows().flat_map(|(connector, state)| MODES.map(|mode| (connector, state, mode)));
            let cells = cells.filter(|(connector, state, mode)| self.has(connector, state, mode));
            for_tests.extend(
                cells.map(|(connector, state, mode)| {
                    format!("matrix::{connector}::{state}::{mode}")
                }),
            );
        }
        match destination {
            "sqlite" if is_whole_run => for_tests.extend(SAMPLED_ON_SQLITE.map(str::to_owned)),
            "delta" if is_whole_run => {
                for_tests.extend(SPARED_ON_DELTA.map(|module| format!("--skip={module}")))
            }
            _ => {}
        }
        if destination != DESTINATIONS[0] {
            for_tests.extend(RUN_ONCE.map(|module| format!("--skip={module}")));
        }
        if picks_cells || destination != DESTINATIONS[0] {
            for_cargo.push("--test=e2e".to_owned());
        }
        [for_cargo, for_tests]
    }
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    CONNECTORS.into_iter().enumerate().flat_map(|(index, connector)| {
        let count = if index < CONNECTORS_ON_BOTH_STATES { STATES.len() } else { 1 };
        STATES.into_iter().take(count).map(move |state| (connector, state))
    })
}

pub(crate) fn run(selection: &Selection) -> Result<()> {
    let (services, results, mut failed) = (Services::start()?, tempfile::tempdir()?, Vec::new());
    for destination in selection.destinations() {
        eprintln!("The destination is {destination}");
        let [for_cargo, for_tests] = selection.arguments_for(destination);
        let mut command = command(&services, &for_cargo, &for_tests)?;
        command.env("LOADLINE_TEST_INTO", destination).env("LOADLINE_TEST_MATRIX", results.path());
        if !command.status()?.success() {
            failed.push(destination);
        }
    }
    if selection.python || selection.is_whole_run() {
        let mut command = package::tests(results.path())?;
        if !command.args(&selection.arguments).envs(services.variables()).status()?.success() {
            failed.push("Python");
        }
    }
    if selection.arguments.is_empty() && !selection.python {
        print_matrix(selection, results.path());
    }
    ensure!(failed.is_empty(), "some tests failed with {}", failed.join(" and "));
    Ok(())
}

/// Each cell that has passed has left a file.
fn print_matrix(selection: &Selection, results: &Path) {
    let print = |cells: &[&str]| {
        println!("{}", cells.iter().map(|it| format!("{it:<10}")).collect::<String>())
    };
    print(&[&["into", "from", "state"], &MODES[..]].concat());
    for destination in selection.destinations() {
        for (connector, state) in rows() {
            let cell = |mode| match results
                .join(format!("{destination}_{connector}_{state}_{mode}"))
                .exists()
            {
                true => "ok",
                false if selection.has(connector, state, mode) => "FAILED",
                false => "-",
            };
            print(&[&[destination, connector, state], &MODES.map(cell)[..]].concat());
        }
    }
}

/// The servers that the tests need. They stop when this is dropped.
pub(crate) struct Services {
    stores: Stores,
    mysql: mysql::Servers,
    /// Its folder has the others' certificates, so it goes last.
    postgres: Servers,
}

impl Services {
    /// They tell a test where each is.
    fn variables(&self) -> [(&'static str, String); 3] {
        [
            (postgres::VARIABLE, self.postgres.description()),
            (mysql::VARIABLE, self.mysql.description()),
            (stores::VARIABLE, self.stores.description()),
        ]
    }

    pub(crate) fn start() -> Result<Self> {
        let postgres = Servers::start()?;
        // Each spends most of its start waiting.
        let (stores, mysql) = thread::scope(|scope| {
            let stores = scope.spawn(|| Stores::start(postgres.folder()));
            let mysql = mysql::Servers::start(postgres.folder());
            (stores.join(), mysql)
        });
        Ok(Self {
            stores: stores.unwrap_or_else(|panic| resume_unwind(panic))?,
            mysql: mysql?,
            postgres,
        })
    }
}

/// `cargo test` on the workspace, with all that the tests need.
pub(crate) fn command<T: AsRef<OsStr>>(
    services: &Services,
    for_cargo: &[T],
    for_tests: &[T],
) -> Result<Command> {
    let packages = [&python::DELTA_TOOLS[..], &python::WORKBOOK_WRITERS].concat();
    let mut command = cargo(["test", "--workspace", "--locked"]);
    command
        .args(for_cargo)
        .arg("--")
        .args(for_tests)
        .envs(services.variables())
        .env("LOADLINE_TEST_PYTHON", python::environment("delta", &packages)?.join("python"));
    let mut probe = Command::new("unshare");
    probe
        .args(["--map-root-user", "--mount", "mount", "-t", "tmpfs", "tmpfs"])
        .arg(std::env::temp_dir());
    if let Err(error) = cargo::output(&mut probe) {
        eprintln!("warning: the tests of full and read-only disks are left out. {error}");
        command.args(["--skip", "disks::"]);
    }
    Ok(command)
}
