//! Spreads a load over the tasks of a [`Scheduler`], such as Spark.
//!
//! This crate is internal, and may change in any release.
//!
//! The engine runs on the `driver` as it does anywhere, with a workbench that has no rows. That
//! turns each request into jobs, whose `task`s use the ordinary workbench on some of the rows:
//!
//! ```text
//!  splits ──► Deal ────┐  by a hash of the key          by file
//!                      ├───────────────────────► Write ─────────► Rewrite
//!  files ───► Gather ──┘                           │ new files       │ files that lost rows
//!                                                  ▼                 ▼
//!                                           the driver's one transaction
//! ```
//!
//! A load that compares no rows is one job, in which `Write` reads the splits itself. The scheduler
//! retries tasks and moves their `frames`, and understands neither those nor their `messages`.

mod driver;
mod frames;
mod messages;
mod scheduler;
mod task;

pub use driver::{Cluster, ClusterConnectors, ClusterWorkbench};
pub use scheduler::{Job, Scheduler};
pub use task::{Assignment, Surroundings};
