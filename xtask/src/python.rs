//! Virtual environments for the peers of the benchmark and the tests, and for Python's linters.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cargo;

pub(crate) const PYSPARK: &str = "pyspark==4.3.0";
pub(crate) const PYTEST: &str = "pytest==9.2.0";

/// They read and write Delta tables beside Loadline.
pub(crate) const DELTA_TOOLS: [&str; 4] =
    ["deltalake==1.7.0", "duckdb==2.0.1", "polars==2.2.0", "pyarrow==27.0.0"];

/// They write the workbooks that the tests read.
pub(crate) const WORKBOOK_WRITERS: [&str; 4] =
    ["odfpy==1.4.1", "openpyxl==3.1.5", "xlsxwriter==3.2.9", "xlwt==1.3.0"];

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
