//! The driver's side: it lays out the jobs, sums up their reports, and holds the one transaction.

mod changes;
mod jobs;
mod one_process;
mod rows;
mod shares;
mod sizing;
mod stored;
mod workbench;

pub use jobs::Cluster;
pub use one_process::ClusterConnectors;
pub use workbench::ClusterWorkbench;
