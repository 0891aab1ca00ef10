//! The Python package: its wheel, and its tests.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, Built, root};
use crate::{bundle, install, python};

const FOLDER: &str = "host/python";
const TEST_TOOLS: [&str; 4] =
    [python::PYSPARK, python::PYTEST, "ipykernel==7.4.0", "pandas==3.1.2"];

/// Builds it around a [`bundle`], and gives its path.
pub(crate) fn wheel(bundle: &Path, into: &Path) -> Result<PathBuf> {
    fs::create_dir_all(into)?;
    let folder = tempfile::tempdir_in(into)?;
    cargo::run(
        Command::new(python::environment("wheel", &["hatchling==1.33.0"])?.join("python"))
            .args(["-B", "-m", "hatchling", "build", "--target=wheel", "--directory"])
            .arg(folder.path())
            .env("LOADLINE_BUNDLE", bundle)
            .current_dir(root().join(FOLDER)),
    )?;
    let built = fs::read_dir(&folder)?.next().context("no wheel was built")??;
    let wheel = into.join(built.file_name());
    fs::rename(built.path(), &wheel)?;
    Ok(wheel)
}

/// The `python` of an environment that has the wheel, Spark and the tests' tools.
pub(crate) fn environment(wheel: &Path) -> Result<PathBuf> {
    if install::find("java").is_none() {
        install::from_debian(&["default-jre-headless"]);
    }
    let bin = python::environment("package", &[&TEST_TOOLS[..], &python::DELTA_TOOLS].concat())?;
    let mut pip = Command::new(bin.join("pip"));
    cargo::run(pip.args(["install", "--quiet", "--force-reinstall", "--no-deps"]).arg(wheel))?;
    Ok(bin.join("python"))
}

/// pytest on a wheel of the tests' own build. The wheel is made in `scratch`.
pub(crate) fn tests(built: &Built, scratch: &Path) -> Result<Command> {
    let folder = scratch.join("bundle");
    bundle::lay_out(built, &folder)?;
    // Debugging information is most of their size, and would take a minute to compress.
    let plugins = fs::read_dir(folder.join(bundle::PLUGINS))?.flatten().map(|it| it.path());
    cargo::run(Command::new("strip").arg("-S").args(plugins).arg(folder.join("bin/loadline")))?;
    let wheel = wheel(&folder, scratch)?;
    let mut command = Command::new(environment(&wheel)?);
    command
        .args(["-B", "-m", "pytest", "-p", "no:cacheprovider"])
        .env("LOADLINE_TEST_WHEEL", wheel)
        .env(
            "LOADLINE_TEST_PLUGIN",
            built.binary.with_file_name(format!("{DLL_PREFIX}scripted{DLL_SUFFIX}")),
        )
        .current_dir(root().join(FOLDER));
    Ok(command)
}
