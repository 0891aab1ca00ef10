//! `cargo xtask`: the project's chores.

mod cargo;
mod demo;
mod dist;
mod postgres;
mod soak;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::cargo::{cargo, run};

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
        /// A binary to use in place of a new release build
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Check the formatting, and run clippy with warnings denied
    Lint,
    /// Make a release build in target/dist/loadline, and a tarball of it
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
        Task::Soak { kills, binary } => soak::run(kills, binary),
        Task::Lint => {
            run(&mut cargo(["fmt", "--all", "--check"]))?;
            run(&mut cargo([
                "clippy",
                "--workspace",
                "--all-targets",
                "--locked",
                "--",
                "-D",
                "warnings",
            ]))
        }
        Task::Dist => dist::package(),
        Task::Install { prefix } => dist::install(&prefix),
    }
}
