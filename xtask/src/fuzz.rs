//! Runs the targets of `tests/fuzz` under cargo-fuzz.

use std::fs;

use anyhow::Result;
use clap::Args;

use crate::cargo::{self, cargo, root};

const TARGETS: [&str; 8] =
    ["csv", "ddl", "expression", "json", "mysql", "pipeline", "postgres", "texts"];

#[derive(Args)]
pub(crate) struct Fuzzing {
    /// [default: all]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long each target runs
    #[arg(long, default_value_t = 300)]
    seconds: u32,
}

pub(crate) fn run(fuzzing: &Fuzzing) -> Result<()> {
    cargo::install_if_missing("fuzz")?;
    let is_chosen =
        |target: &&str| fuzzing.targets.is_empty() || fuzzing.targets.iter().any(|it| it == target);
    for target in TARGETS.into_iter().filter(is_chosen) {
        let corpus = cargo::target_folder().join("fuzz/corpus").join(target);
        fs::create_dir_all(&corpus)?;
        // The parsers have no unsafe code, and without a sanitizer stable Rust will do.
        cargo::run(
            cargo(["fuzz", "run", target, "--sanitizer=none", "--fuzz-dir=tests/fuzz"])
                .arg("--target-dir")
                .arg(cargo::target_folder().join("fuzz"))
                .args([corpus, root().join("tests/fuzz/seeds").join(target)])
                .args([
                    "--",
                    "-timeout=10",
                    "-max_len=1024",
                    "-verbosity=0",
                    "-print_final_stats=1",
                ])
                .arg(format!("-max_total_time={}", fuzzing.seconds)),
        )?;
        println!("{target} ran clean for {} s", fuzzing.seconds);
    }
    Ok(())
}
