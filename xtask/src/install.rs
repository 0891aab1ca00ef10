//! Finds the programs that the tests need, and installs those that are missing.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo;

pub(crate) fn find(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .chain(["/usr/sbin".into(), "/sbin".into()])
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

/// It may not be able to, so the caller looks for the programs again.
pub(crate) fn from_debian(packages: &[&str]) {
    let is_root = cargo::output(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0");
    let as_root: &[&str] = if is_root { &["env"] } else { &["sudo", "-n", "env"] };
    let apt = |arguments: &[&str]| {
        Command::new(as_root[0])
            .args(&as_root[1..])
            .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y"])
            .args(arguments)
            .status()
    };
    if find("apt-get").is_some() {
        let _ = apt(&["update"])
            .and_then(|_| apt(&[&["install", "--no-install-recommends"], packages].concat()));
    }
}

/// The path of a program in a package such as `seaweedfs=4.18`.
pub(crate) fn from_conda_forge(package: &str, program: &str) -> Result<PathBuf> {
    let folder = cargo::target_folder().join(package.replace('=', "-"));
    let path = folder.join("bin").join(program);
    if !path.exists() {
        let mut install = Command::new("micromamba");
        install
            .args(["create", "--quiet", "--yes", "-c", "conda-forge", package, "-p"])
            .arg(folder);
        cargo::run(&mut install)
            .with_context(|| format!("the tests need `{program}`, which `micromamba` installs"))?;
    }
    Ok(path)
}
