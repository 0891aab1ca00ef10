//! `cargo xtask`: the project's chores.

mod cargo;
mod demo;
mod dist;
mod postgres;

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
    Test {
        /// For `cargo test`, such as a part of a test's name
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the formatting, and run clippy with warnings denied
    Lint,
    /// Make a release build in target/dist/loadline
    Dist,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test { arguments } => {
            let servers = postgres::Servers::start()?;
            run(cargo(["test", "--workspace", "--locked"])
                .args(arguments)
                .env(postgres::VARIABLE, servers.description()))
        }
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
        Task::Dist => dist::build().map(|folder| println!("{}", folder.display())),
    }
}
