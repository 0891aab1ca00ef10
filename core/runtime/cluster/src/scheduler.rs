//! What a load needs of a cluster.

use std::path::PathBuf;

use loadline_model::{Cancellation, Result};
use serde::Serialize;

/// Runs tasks, retries those that fail, and carries frames from one job's tasks to the next's.
pub trait Scheduler: Send + Sync {
    /// How many tasks can run at once.
    fn slots(&self) -> u64;

    /// How many bytes a task is to read, if the user has said.
    fn task_bytes(&self) -> Option<u64>;

    /// Gives the report of each task, in any order. If one says to stop, that alone will do.
    fn run(&self, job: &Job<'_>, cancellation: &Cancellation) -> Result<Vec<String>>;

    /// Says that no later job will read this one's frames.
    fn release(&self, job: u64);
}

/// Some tasks that do the same work.
#[derive(Serialize)]
pub struct Job<'a> {
    /// Tells it from the run's others.
    pub id: u64,
    /// What it does, for people to read. It holds no secret.
    pub description: &'a str,
    /// The plugins that a task may need.
    pub libraries: &'a [PathBuf],
    /// Given to every task. It may hold secrets.
    pub work: String,
    /// What each task is given besides. One that has nothing to do is `None`.
    pub tasks: Vec<Option<String>>,
    /// Earlier jobs. A task gets the frames that they addressed to its number, or all of them if it is
    /// the only one.
    pub inputs: Vec<u64>,
    /// How many tasks of a later job its frames are addressed to.
    pub outputs: u32,
}
