//! `cargo xtask`: the project's chores.

mod bench;
mod bundle;
mod cargo;
mod coverage;
mod demo;
mod dist;
mod freeze;
mod fuzz;
mod install;
mod lint;
mod mysql;
mod package;
mod ports;
mod postgres;
mod python;
mod running;
mod soak;
mod stores;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Builds, tests and packages Loadline.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Load a file, add two rows, and load again
    Demo,
    /// Run every test
    Test(test::Selection),
    /// Kill the release binary at random moments, and check that no row is lost or doubled
    Soak {
        /// How many kills must land
        #[arg(long, default_value_t = 1000)]
        kills: u32,
        /// Capture the changes of pgbench, and crash its server too
        #[arg(long)]
        capture: bool,
        /// What to load from
        #[arg(long = "connector", value_parser = soak::CONNECTORS, default_values = soak::CONNECTORS, conflicts_with = "capture")]
        connectors: Vec<String>,
        /// Where to load
        #[arg(long = "place", value_parser = soak::PLACES, default_values = soak::PLACES)]
        places: Vec<String>,
        /// Load into DuckDB and Delta Lake on a disk that also loses power. It needs root
        #[arg(long, conflicts_with_all = ["capture", "places"])]
        power_cuts: bool,
        /// A binary to use in place of a new release build
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Fuzz the parsers
    Fuzz(fuzz::Fuzzing),
    /// Run the tests, and report the share of lines that they reach
    Coverage,
    /// Time the release binary against its peers
    Bench(bench::Options),
    /// Check the formatting, and run the linters with warnings denied
    Lint,
    /// Write a program that uses all of a release's Rust API, for `lint` to keep compiling
    Freeze {
        /// A checkout of the release
        checkout: PathBuf,
        /// The file to write, in tests/released/src
        file: PathBuf,
    },
    /// Make a release build in target/dist/loadline, a tarball of it, and a Python wheel
    Dist,
    /// Make a release build, and install it
    Install {
        /// Such as ~/.local or /usr/local
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test(selection) => test::run(&selection),
        Task::Soak { kills, power_cuts: true, connectors, binary, .. } => {
            soak::run(kills, &connectors, &soak::PLACES_WITH_CUTS.map(str::to_owned), binary)
        }
        Task::Soak { kills, capture: false, connectors, places, binary, .. } => {
            soak::run(kills, &connectors, &places, binary)
        }
        Task::Soak { kills, places, binary, .. } => soak::capture::run(kills, &places, binary),
        Task::Fuzz(fuzzing) => fuzz::run(&fuzzing),
        Task::Coverage => coverage::run(),
        Task::Bench(options) => bench::run(options),
        Task::Lint => lint::run(),
        Task::Freeze { checkout, file } => freeze::run(&checkout, &file),
        Task::Dist => dist::package(),
        Task::Install { prefix } => dist::install(&prefix),
    }
}
