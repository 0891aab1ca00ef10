//! Line coverage by crate, from every test: the binary and the plugins that they start count too.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo::{self, cargo, root};
use crate::test::{self, Services};

/// The crates that exactly-once rests on.
const GUARDED: [&str; 5] =
    ["core/runtime/engine", "core/runtime/workbench", "core/runtime/warehouse", "expr", "state"];
const LEAST_PERCENT: f64 = 95.0;

pub(crate) fn run() -> Result<()> {
    cargo::install_if_missing("llvm-cov")?;
    let folder = cargo::target_folder().join("coverage");
    let llvm_cov = |arguments: &[&str]| {
        let mut command = cargo(["llvm-cov"]);
        command.args(arguments).env("CARGO_TARGET_DIR", &folder);
        command
    };
    let exports = cargo::output(&mut llvm_cov(&["show-env"]))?;
    let instrumenting: Vec<_> = exports
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name, value.trim_matches('\'')))
        .collect();
    let instrumented = |arguments: &[&str]| {
        let mut command = llvm_cov(arguments);
        command.envs(instrumenting.iter().copied());
        command
    };

    cargo::run(&mut instrumented(&["clean", "--profraw-only"]))?;
    let services = Services::start()?;
    // Those that build crates outside the workspace would add minutes, and no line.
    cargo::run(
        test::command(&services, &["--tests", "--no-fail-fast"], &["--skip", "apart_"])?
            .envs(instrumenting.iter().copied())
            // Thousands of processes add to a few files, in place of one each.
            .env("LLVM_PROFILE_FILE", folder.join("%4m.profraw"))
            .env("CARGO_TARGET_DIR", &folder),
    )?;
    cargo::run(&mut instrumented(&["report", "--html"]))?;
    let summary = cargo::output(&mut instrumented(&["report", "--json", "--summary-only"]))?;
    judge(&serde_json::from_str(&summary)?)
}

fn judge(summary: &Value) -> Result<()> {
    let mut crates = BTreeMap::<&str, (f64, f64)>::new();
    for file in summary["data"][0]["files"].as_array().context("the report has no files")? {
        let path = Path::new(file["filename"].as_str().unwrap_or_default());
        let own =
            path.strip_prefix(root()).ok().and_then(|path| path.to_str()?.split_once("/src/"));
        if let Some((name, _)) = own.filter(|(name, _)| *name != "xtask") {
            let count = |key| file["summary"]["lines"][key].as_f64().unwrap_or(0.0);
            let (covered, all) = crates.entry(name).or_default();
            (*covered, *all) = (*covered + count("covered"), *all + count("count"));
        }
    }
    let percent = |(covered, all): &(f64, f64)| 100.0 * covered / all;
    for (name, lines) in &crates {
        println!("{name:<24}{:>6.1}% of {} lines", percent(lines), lines.1);
    }
    for name in GUARDED {
        let is_enough = crates.get(name).is_some_and(|lines| percent(lines) > LEAST_PERCENT);
        ensure!(is_enough, "{name} is not above {LEAST_PERCENT}%");
    }
    Ok(())
}
