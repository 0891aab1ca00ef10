//! Where plugins are looked for. The current directory is not among those places.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use loadline_engine::Connectors;
use loadline_loader::{Plugin, PluginFolder, Plugins};
use loadline_model::{Connector, Error, Result, same_name};
use loadline_plan::s3;

use crate::s3::S3;

fn users_folder() -> Option<PathBuf> {
    dirs::data_local_dir().map(|data| data.join("loadline/plugins"))
}

/// Copies libraries to the user's plugin folder, in place of any of the same names, if all of them open.
pub fn install_plugins(libraries: &[PathBuf]) -> Result<Vec<Plugin>> {
    let folder = users_folder()
        .ok_or_else(|| Error::configuration("there is no home folder to install into"))?;
    let mut plugins =
        libraries.iter().map(|library| Plugin::open(library)).collect::<Result<Vec<_>>>()?;
    for plugin in &mut plugins {
        let name = plugin
            .descriptor
            .name
            .to_ascii_lowercase()
            .replace(|character: char| !character.is_alphanumeric() && character != '-', "_");
        let installed = folder.join(format!("{DLL_PREFIX}loadline_{name}{DLL_SUFFIX}"));
        // Writing over a library would crash a process that has it open.
        let copied = fs::create_dir_all(&folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
            .and_then(|copy| {
                fs::copy(&plugin.path, &copy)?;
                Ok(copy.persist(&installed)?)
            });
        copied.map_err(|error| {
            Error::configuration(format!("cannot write `{}`: {error}", installed.display()))
        })?;
        plugin.path = installed;
    }
    Ok(plugins)
}

pub(crate) fn discover(chosen: &[PathBuf]) -> Plugins {
    let listed = env::var_os("LOADLINE_PLUGIN_PATH").unwrap_or_default();
    // An empty entry would mean the current directory.
    let listed = env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let users = users_folder();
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

pub(crate) struct Installed<'a> {
    pub(crate) plugins: &'a Plugins,
    /// The program's own.
    pub(crate) added: &'a [Arc<dyn Connector>],
}

impl Connectors for Installed<'_> {
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        if let Some(added) = self.added.iter().find(|it| same_name(&it.describe().name, name)) {
            return Ok(added.clone());
        }
        match self.plugins.get(name) {
            Err(_) if same_name(name, s3::NAME) => Ok(Arc::new(S3::new(self.plugins))),
            plugin => Ok(plugin?.connector.clone()),
        }
    }
}
