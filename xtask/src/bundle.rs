//! A build, laid out so that it works wherever its folder is copied.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::cargo::{Built, root};

pub(crate) const PLUGINS: &str = "lib/loadline/plugins";

/// DuckDB's library goes in a folder of Loadline's own, so as not to replace the system's.
pub(crate) fn lay_out(built: &Built, folder: &Path) -> Result<()> {
    copy(&built.binary, &folder.join("bin"))?;
    copy(&built.duckdb, &folder.join("lib/loadline"))?;
    for plugin in &built.plugins {
        copy(plugin, &folder.join(PLUGINS))?;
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
