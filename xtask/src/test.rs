//! Runs the tests with their servers, and prints the matrix of connectors, state backends and write modes.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::cargo::{self, cargo};
use crate::postgres::{self, Servers};

pub(crate) const CONNECTORS: [&str; 3] = ["csv", "parquet", "postgres"];
pub(crate) const STATES: [&str; 2] = ["duckdb", "sqlite"];
pub(crate) const MODES: [&str; 4] = ["replace", "append", "merge", "historic"];

/// With any of the three flags, only those cells of the matrix are run.
#[derive(Args, Default)]
pub(crate) struct Selection {
    #[arg(long, value_parser = PossibleValuesParser::new(CONNECTORS))]
    connector: Option<String>,
    #[arg(long, value_parser = PossibleValuesParser::new(STATES))]
    state: Option<String>,
    #[arg(long, value_parser = PossibleValuesParser::new(MODES))]
    mode: Option<String>,
    /// For `cargo test`, such as a part of a test's name
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Selection {
    fn has(&self, connector: &str, state: &str, mode: &str) -> bool {
        [(&self.connector, connector), (&self.state, state), (&self.mode, mode)]
            .iter()
            .all(|(wanted, own)| wanted.as_ref().is_none_or(|it| it == own))
    }
}

pub(crate) fn run(selection: &Selection) -> Result<()> {
    let (servers, results) = (Servers::start()?, tempfile::tempdir()?);
    let rows =
        || CONNECTORS.into_iter().flat_map(|connector| STATES.map(|state| (connector, state)));
    let mut parts = selection.arguments.splitn(2, |word| word == "--").map(<[String]>::to_vec);
    let [mut for_cargo, mut for_tests] = [(); 2].map(|()| parts.next().unwrap_or_default());
    if selection.connector.is_some() || selection.state.is_some() || selection.mode.is_some() {
        let cells =
            rows().flat_map(|(connector, state)| MODES.map(|mode| (connector, state, mode)));
        let names = cells.filter(|(connector, state, mode)| selection.has(connector, state, mode));
        for_cargo.push("--test=e2e".to_owned());
        for_tests.extend(
            names.map(|(connector, state, mode)| format!("matrix::{connector}::{state}::{mode}")),
        );
    }
    let mut command = command(&servers, &for_cargo, &for_tests);
    command.env("LOADLINE_TEST_MATRIX", results.path());
    let status = command.status()?;

    if selection.arguments.is_empty() {
        println!("{:<20}{}", "", MODES.map(|mode| format!("{mode:<10}")).concat());
        for (connector, state) in rows() {
            let cell =
                |mode| match results.path().join(format!("{connector}_{state}_{mode}")).exists() {
                    true => "ok",
                    false if selection.has(connector, state, mode) => "FAILED",
                    false => "-",
                };
            println!(
                "{connector:<10}{state:<10}{}",
                MODES.map(|mode| format!("{:<10}", cell(mode))).concat()
            );
        }
    }
    ensure!(status.success(), "some tests failed");
    Ok(())
}

/// `cargo test` on the workspace, with all that the tests need.
pub(crate) fn command<T: AsRef<OsStr>>(
    servers: &Servers,
    for_cargo: &[T],
    for_tests: &[T],
) -> Command {
    let mut command = cargo(["test", "--workspace", "--locked"]);
    command
        .args(for_cargo)
        .arg("--")
        .args(for_tests)
        .env(postgres::VARIABLE, servers.description());
    let mut probe = Command::new("unshare");
    probe
        .args(["--map-root-user", "--mount", "mount", "-t", "tmpfs", "tmpfs"])
        .arg(std::env::temp_dir());
    if let Err(error) = cargo::output(&mut probe) {
        eprintln!("warning: the tests of full and read-only disks are left out. {error}");
        command.args(["--skip", "disks::"]);
    }
    command
}
