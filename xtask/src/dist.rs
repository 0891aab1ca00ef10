//! A release build, laid out so that it works wherever its folder is copied.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, root};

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
    println!("{}\n{}", folder.display(), folder.with_file_name(tarball).display());
    Ok(())
}

/// DuckDB's library goes in a folder of Loadline's own, so as not to replace the system's.
pub(crate) fn install(folder: &Path) -> Result<()> {
    let built = cargo::build("release")?;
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
