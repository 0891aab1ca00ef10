//! The connectors as the driver uses them, to plan what tasks will read.

use std::sync::Arc;

use loadline_engine::Connectors;
use loadline_model::{Connector, Descriptor, FoundTable, Params, Result, Sink, Source, capability};

use super::jobs::Cluster;
use super::one_process::SpoolingSource;

const SPLIT_SIZE: &str = "split_size";

/// The driver's connectors. Those with [`capability::ONE_PROCESS`] are planned by a task.
pub struct ClusterConnectors<'a> {
    /// As they are installed.
    pub installed: &'a dyn Connectors,
    /// Where that task runs.
    pub cluster: Arc<Cluster>,
}

impl Connectors for ClusterConnectors<'_> {
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        let local = self.installed.connector(name)?;
        Ok(Arc::new(OnCluster { local, cluster: self.cluster.clone() }))
    }
}

struct OnCluster {
    local: Arc<dyn Connector>,
    cluster: Arc<Cluster>,
}

impl Connector for OnCluster {
    fn describe(&self) -> Descriptor {
        self.local.describe()
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        let (descriptor, mut params) = (self.describe(), params.clone());
        if descriptor.can(capability::ONE_PROCESS) {
            return Ok(Box::new(SpoolingSource {
                local: self.local.source(&params)?,
                connector: descriptor.name,
                params,
                cluster: self.cluster.clone(),
            }));
        }
        let takes_size = descriptor.parameters.iter().any(|it| it.name == SPLIT_SIZE);
        if takes_size && params.get(SPLIT_SIZE).is_none() {
            params.set(SPLIT_SIZE, self.cluster.sizing().split_bytes());
        }
        self.local.source(&params)
    }

    fn find_tables(&self, params: &Params, pattern: &str) -> Result<Vec<FoundTable>> {
        self.local.find_tables(params, pattern)
    }

    fn sink(&self, params: &Params) -> Result<Box<dyn Sink>> {
        self.local.sink(params)
    }
}
