//! Virtual environments for the benchmark's peers and for the linters of its one script.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cargo;

/// The `bin` folder of an environment that has these packages.
pub(crate) fn environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = cargo::target_folder().join(format!("python-{name}"));
    let bin = folder.join("bin");
    if !bin.join("pip").exists() {
        cargo::run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    }
    cargo::run(Command::new(bin.join("pip")).args(["install", "--quiet"]).args(packages))?;
    Ok(bin)
}
