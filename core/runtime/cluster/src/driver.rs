//! The driver's side: it lays out the jobs, sums up their reports, and holds the one transaction.

mod changes;
mod connectors;
mod jobs;
mod one_process;
mod rows;
mod shares;
mod sizing;
mod stored;
mod workbench;

pub use connectors::ClusterConnectors;
pub use jobs::Cluster;
pub use workbench::ClusterWorkbench;
