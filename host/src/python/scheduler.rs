//! Hands a cluster's jobs to the Python program, which has the Spark session.

use std::sync::Arc;

use loadline_api::cluster::{Job, Scheduler};
use loadline_api::model::{Cancellation, Result};

use super::parent::{ClusterSize, Parent};

pub(crate) struct PythonScheduler {
    parent: &'static Parent,
    size: ClusterSize,
}

impl PythonScheduler {
    /// `None` unless this process is the driver of a cluster.
    pub(crate) fn find() -> Option<Arc<Self>> {
        let parent = Parent::get()?;
        Some(Arc::new(Self { parent, size: parent.greeting.cluster? }))
    }
}

impl Scheduler for PythonScheduler {
    fn slots(&self) -> u64 {
        self.size.slots
    }

    fn task_bytes(&self) -> Option<u64> {
        self.size.task_bytes
    }

    fn run(&self, job: &Job<'_>, cancellation: &Cancellation) -> Result<Vec<String>> {
        self.parent.ask("job", job, cancellation)
    }

    fn release(&self, job: u64) {
        self.parent.tell("release", &job);
    }
}
