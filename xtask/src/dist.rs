//! A release build, laid out so that it works wherever its folder is copied.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, Built, root};
use crate::python;

/// Gives the folder.
fn build() -> Result<PathBuf> {
    let folder = root().join("target/dist/loadline");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    install(&folder).map(|()| folder)
}

/// The given binary, or else a new release build's.
pub(crate) fn binary(given: Option<PathBuf>) -> Result<PathBuf> {
    Ok(given
        .map_or_else(|| build().map(|folder| folder.join("bin/loadline")), Ok)?
        .canonicalize()?)
}

pub(crate) fn package() -> Result<()> {
    let tarball = format!("loadline-{}-{ARCH}-{OS}.tar.gz", env!("CARGO_PKG_VERSION"));
    let folder = build()?;
    cargo::run(
        Command::new("tar")
            .args(["czf", &tarball, "loadline"])
            .current_dir(root().join("target/dist")),
    )?;
    let wheel = wheel(&folder, &root().join("target/dist"))?;
    for made in [&folder, &folder.with_file_name(tarball), &wheel] {
        println!("{}", made.display());
    }
    Ok(())
}

/// Builds the Python package around a folder that is laid out, and gives the wheel.
pub(crate) fn wheel(bundle: &Path, into: &Path) -> Result<PathBuf> {
    let printed = cargo::output(
        Command::new(python::environment("wheel", &["hatchling==1.33.0"])?.join("python"))
            .args(["-B", "-m", "hatchling", "build", "--target=wheel", "--directory"])
            .arg(into)
            .env("LOADLINE_BUNDLE", bundle)
            .current_dir(root().join(python::PACKAGE)),
    )?;
    Ok(root().join(python::PACKAGE).join(printed.trim()))
}

pub(crate) fn install(folder: &Path) -> Result<()> {
    lay_out(&cargo::build("release")?, folder)
}

/// DuckDB's library goes in a folder of Loadline's own, so as not to replace the system's.
pub(crate) fn lay_out(built: &Built, folder: &Path) -> Result<()> {
    copy(&built.binary, &folder.join("bin"))?;
    copy(&built.duckdb, &folder.join("lib/loadline"))?;
    for plugin in &built.plugins {
        copy(plugin, &folder.join("lib/loadline/plugins"))?;
    }
    for document in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        copy(&root().join(document), &folder.join("share/doc/loadline"))?;
    }
    Ok(())
}

fn copy(file: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let destination = folder.join(file.file_name().unwrap_or_default());
    // Writing over a program or a library would crash a process that has it open.
    let _ = fs::remove_file(&destination);
    let copied = fs::copy(file, destination);
    copied.map(drop).with_context(|| format!("cannot copy {}", file.display()))
}
