//! A release build: as a folder, a tarball and a wheel, or installed.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, root};
use crate::{bundle, package};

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
    let wheel = package::wheel(&folder, &root().join("target/dist"))?;
    for made in [&folder, &folder.with_file_name(tarball), &wheel] {
        println!("{}", made.display());
    }
    Ok(())
}

pub(crate) fn install(folder: &Path) -> Result<()> {
    bundle::lay_out(&cargo::build_release()?, folder)
}
