//! Loads on a cluster of two executors, against Spark's own copy. Spark's start is not timed.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::data::{Data, Kind};
use super::setup::Bench;
use crate::cargo::{self, root};
use crate::package;

/// Prints its own table, since all the runs share Spark's processes.
pub(super) fn compare(bench: &Bench, rows: u64) -> Result<()> {
    let bundle =
        bench.binary.parent().and_then(Path::parent).context("no folder has the binary")?;
    let python = package::environment(&package::wheel(bundle, &bench.scratch("wheel"))?)?;
    for (rows, rounds) in [(rows, bench.rounds), (rows * 10, 1)] {
        cargo::run(
            Command::new(&python)
                .arg(root().join("xtask/peers/on_spark.py"))
                .arg(Data::new(bench, Kind::Orders, rows).csv()?)
                .args([rows.to_string(), rounds.to_string()])
                .arg(bench.scratch("spark")),
        )?;
    }
    Ok(())
}
