//! `loadline task`, which an executor of a cluster starts. It reads no profile: the driver says all.

use std::io::BufRead;
use std::thread;

use clap::Args;
use loadline_api::cluster::{Assignment, run_task};
use loadline_api::{Config, Loadline};

use crate::args::Common;
use crate::interrupt;
use crate::output::Outcome;
use crate::python::Pipes;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pipes: Pipes,
    /// How many times the task has failed before
    #[arg(long, default_value_t = 0)]
    failures: u32,
}

pub(crate) fn run(common: &Common, arguments: &Arguments) -> Outcome {
    let (mut input, output) = arguments.pipes.open()?;
    let assignment = Assignment::receive(&mut input)?;
    let cancellation = interrupt::listen()?;
    // The executor holds the pipe open for as long as it wants the result.
    thread::spawn(move || {
        let _ = input.fill_buf();
        interrupt::raise();
    });
    let mut config = Config::default();
    config.plugin_folders.clone_from(&common.plugin_dir);
    let loadline = Loadline::new(config);
    Ok(run_task(&loadline, assignment, arguments.failures, cancellation, Box::new(output))?)
}
