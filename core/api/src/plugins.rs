//! Where plugins are looked for. The current directory is not among those places.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loadline_engine::Connectors;
use loadline_loader::{PluginFolder, Plugins};
use loadline_model::{Connector, Result};

pub(crate) fn discover(chosen: &[PathBuf]) -> Plugins {
    let listed = env::var_os("LOADLINE_PLUGIN_PATH").unwrap_or_default();
    // An empty entry would mean the current directory.
    let listed = env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let users = dirs::data_local_dir().map(|data| data.join("loadline/plugins"));
    let binary = env::current_exe().and_then(|binary| binary.canonicalize()).ok();
    let beside = binary.as_deref().and_then(Path::parent);
    let installed = beside.and_then(Path::parent).map(|prefix| prefix.join("lib/loadline/plugins"));

    let dedicated = chosen
        .iter()
        .cloned()
        .chain(listed)
        .chain(users)
        .chain(installed)
        .map(PluginFolder::dedicated);
    Plugins::discover(&dedicated.chain(beside.map(PluginFolder::shared)).collect::<Vec<_>>())
}

pub(crate) struct Installed<'a>(pub(crate) &'a Plugins);

impl Connectors for Installed<'_> {
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        Ok(self.0.get(name)?.connector.clone())
    }
}
