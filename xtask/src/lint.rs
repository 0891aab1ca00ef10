//! Checks formatting and lints, in the workspace and in the crates that stand apart from it.

mod circles;

use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, cargo, root};
use crate::python;

const CRATES: [&str; 4] = [".", "examples/http-plugin", "tests/apart", "tests/fuzz"];

pub(crate) fn run() -> Result<()> {
    circles::check()?;
    for folder in CRATES.map(|folder| root().join(folder)) {
        cargo::run(cargo(["fmt", "--all", "--check"]).current_dir(&folder))?;
        // The fuzz crate compiles plugins' sources, whose tests belong to the workspace.
        let targets = if folder.ends_with("fuzz") { "--bins" } else { "--all-targets" };
        cargo::run(
            cargo(["clippy", "--workspace", "--locked", targets, "--target-dir"])
                .arg(cargo::target_folder())
                .args(["--", "-D", "warnings"])
                .current_dir(&folder),
        )?;
    }
    let bin = python::environment("linters", &["ruff==0.17.8", "mypy==2.5.0", python::PYTEST])?;
    for (linter, arguments) in [
        ("ruff", "format --check --no-cache"),
        ("ruff", "check --no-cache"),
        ("mypy", "--cache-dir=/dev/null"),
    ] {
        let mut command = Command::new(bin.join(linter));
        cargo::run(command.args(arguments.split(' ')).current_dir(root()))?;
    }
    Ok(())
}
