//! Runs the tests with their servers, on each destination, and prints the matrix of destinations,
//! connectors, state backends and write modes.

mod repeats;

use std::ffi::OsStr;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use self::repeats::Filters;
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
const THREADS_VARIABLE: &str = "RUST_TEST_THREADS";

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
        DESTINATIONS.into_iter().filter(|it| self.into.as_ref().is_none_or(|into| into == it))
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
        let picks_cells = self.picks_cells();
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
        for_tests.extend(Filters::of(destination, self.is_whole_run()).arguments());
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
    // The servers mostly wait, on downloads and on their own start.
    let (services, built) = side_by_side(Services::start, cargo::build_for_tests);
    let (services, built, results) = (services?, built?, tempfile::tempdir()?);
    // Gives the destinations with which a test has failed.
    let run_passes = |destinations: &[&'static str]| -> Result<Vec<&str>> {
        let mut failed = Vec::new();
        for &destination in destinations {
            eprintln!("The destination is {destination}");
            let [for_cargo, for_tests] = selection.arguments_for(destination);
            let mut command = command(&services, &for_cargo, &for_tests)?;
            command
                .env("LOADLINE_TEST_INTO", destination)
                .env("LOADLINE_TEST_MATRIX", results.path());
            if !command.status()?.success() {
                failed.push(destination);
            }
        }
        Ok(failed)
    };
    let run_python = || -> Result<()> {
        let mut command = package::tests(&built, results.path())?;
        cargo::run(command.args(&selection.arguments).envs(services.variables()))
    };

    if selection.python {
        return run_python();
    }
    let failed = if selection.is_whole_run() {
        // The first pass has the tests that wait on timers, which a busier machine could upset.
        let mut failed = run_passes(&DESTINATIONS[..1])?;
        let (python, repeats) = side_by_side(run_python, || run_passes(&DESTINATIONS[1..]));
        failed.extend(repeats?);
        if let Err(error) = python {
            eprintln!("{error:#}");
            failed.push("Python");
        }
        failed
    } else {
        run_passes(&Vec::from_iter(selection.destinations()))?
    };
    if selection.arguments.is_empty() {
        print_matrix(selection, results.path());
    }
    ensure!(failed.is_empty(), "some tests failed with {}", failed.join(" and "));
    Ok(())
}

fn side_by_side<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| resume_unwind(panic)), second)
    })
}

/// Each cell that has passed has left a file.
fn print_matrix(selection: &Selection, results: &Path) {
    let print = |cells: &[&str]| {
        println!("{}", cells.iter().map(|it| format!("{it:<10}")).collect::<String>())
    };
    print(&[&["into", "from", "state"], &MODES[..]].concat());
    for destination in selection.destinations() {
        let filters = Filters::of(destination, selection.is_whole_run());
        for (connector, state) in rows() {
            let is_run = filters.admit(&format!("matrix::{connector}::{state}::"));
            let cell = |mode| match results
                .join(format!("{destination}_{connector}_{state}_{mode}"))
                .exists()
            {
                true => "ok",
                false if is_run && selection.has(connector, state, mode) => "FAILED",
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
        let folder = postgres.folder();
        let (stores, mysql) =
            side_by_side(|| Stores::start(folder), || mysql::Servers::start(folder));
        Ok(Self { stores: stores?, mysql: mysql?, postgres })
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
    if std::env::var_os(THREADS_VARIABLE).is_none() {
        // A test often waits, for a server, a disk or a timer, and then the extra one has its core.
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        command.env(THREADS_VARIABLE, (cores + 1).to_string());
    }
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
