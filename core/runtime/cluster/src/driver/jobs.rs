//! Runs one job, and makes sure that its tasks got just the frames that were sent.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use loadline_model::{Cancellation, Descriptor, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sizing::Sizing;
use crate::messages::{Report, Sent, Setup, Stop, Task, Work};
use crate::scheduler::{Job, Scheduler};

/// A scheduler, and what its tasks must know of a run.
pub struct Cluster {
    scheduler: Arc<dyn Scheduler>,
    setup: Setup,
    libraries: Vec<PathBuf>,
    cancellation: Cancellation,
    last_job: AtomicU64,
}

/// A job to run.
pub(super) struct Order<'a> {
    pub(super) description: String,
    pub(super) work: Work,
    /// Each has the number of its place. A number that none has is skipped.
    pub(super) tasks: &'a [Task],
    pub(super) inputs: Vec<Sent>,
    pub(super) outputs: u32,
}

/// The frames that a job has sent. The scheduler keeps them for as long as this lives.
pub(super) struct Shuffle {
    scheduler: Arc<dyn Scheduler>,
    pub(super) sent: Sent,
}

impl Drop for Shuffle {
    fn drop(&mut self) {
        self.scheduler.release(self.sent.job);
    }
}

impl Cluster {
    /// The `destination` is as the user named it, and the `plugins` are the driver's.
    pub fn new<'a>(
        scheduler: Arc<dyn Scheduler>,
        destination: &str,
        plugins: impl Iterator<Item = (&'a Descriptor, PathBuf)>,
        memory_limit: Option<String>,
        is_strict: bool,
        cancellation: Cancellation,
    ) -> Self {
        let named = plugins.map(|(it, library)| ((it.name.clone(), it.version.clone()), library));
        let (connectors, libraries) = named.unzip();
        let destination = destination.to_owned();
        let setup = Setup { connectors, destination, memory_limit, is_strict };
        Self { scheduler, setup, libraries, cancellation, last_job: AtomicU64::new(0) }
    }

    pub(super) fn sizing(&self) -> Sizing {
        Sizing { slots: self.scheduler.slots().max(1), asked: self.scheduler.task_bytes() }
    }

    /// Gives the reports in the order of the tasks. `task_count` counts the skipped ones too.
    pub(super) fn run_some<T: DeserializeOwned>(
        &self,
        order: Order<'_>,
        task_count: usize,
    ) -> Result<(Vec<T>, Shuffle), Stop> {
        let Order { description, work, tasks, inputs, outputs } = order;
        let id = self.last_job.fetch_add(1, Ordering::Relaxed) + 1;
        let mut shuffle =
            Shuffle { scheduler: self.scheduler.clone(), sent: Sent { job: id, digest: 0 } };
        let mut job = Job {
            id,
            description: &description,
            libraries: &self.libraries,
            work: to_text(&(&self.setup, work))?,
            tasks: vec![None; task_count],
            inputs: inputs.iter().map(|input| input.job).collect(),
            outputs,
        };
        for task in tasks {
            job.tasks[task.number as usize] = Some(to_text(task)?);
        }
        tracing::info!("{description}; tasks: {}", tasks.len());
        let texts = self.scheduler.run(&job, &self.cancellation)?;
        drop(job);

        let parse = |text: String| serde_json::from_str(&text).map_err(Error::internal);
        let mut reports: Vec<Report<T>> = texts.into_iter().map(parse).collect::<Result<_>>()?;
        reports.sort_by_key(|report| report.task);
        let is_complete = reports.iter().map(|it| it.task).eq(tasks.iter().map(|it| it.number));
        shuffle.sent.digest = sum(reports.iter().map(|report| report.sent));
        let received = sum(reports.iter().map(|report| report.received));
        let outcomes = reports.into_iter().map(|it| it.outcome).collect::<Result<_, _>>()?;
        if !is_complete {
            return Err(Error::internal("the scheduler has not run each task once").into());
        }
        if received != sum(inputs.iter().map(|input| input.digest)) {
            let fault = "a task was run again after its executor was lost, and gave other rows";
            return Err(Error::transient(fault).into());
        }
        Ok((outcomes, shuffle))
    }

    /// The same for a job that skips no task.
    pub(super) fn run<T: DeserializeOwned>(
        &self,
        order: Order<'_>,
    ) -> Result<(Vec<T>, Shuffle), Stop> {
        let task_count = order.tasks.len();
        self.run_some(order, task_count)
    }
}

fn sum(digests: impl Iterator<Item = u64>) -> u64 {
    digests.fold(0, u64::wrapping_add)
}

fn to_text(message: &impl Serialize) -> Result<String> {
    serde_json::to_string(message).map_err(Error::internal)
}
