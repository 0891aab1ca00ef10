//! A release build, laid out so that it works wherever its folder is copied.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::{self, root};

pub(crate) fn build() -> Result<PathBuf> {
    let built = cargo::build("release")?;
    let folder = root().join("target/dist/loadline");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    copy(&built.binary, &folder.join("bin"))?;
    copy(&built.duckdb, &folder.join("lib"))?;
    for plugin in &built.plugins {
        copy(plugin, &folder.join("lib/loadline/plugins"))?;
    }
    for document in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        copy(&root().join(document), &folder.join("share/doc/loadline"))?;
    }
    Ok(folder)
}

fn copy(file: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let copied = fs::copy(file, folder.join(file.file_name().unwrap_or_default()));
    copied.map(drop).with_context(|| format!("cannot copy {}", file.display()))
}
