//! Where plugins are looked for. The current directory is not among those places.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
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

fn folders(chosen: &[PathBuf]) -> Vec<PluginFolder> {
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
    dedicated.chain(beside.map(PluginFolder::shared)).collect()
}

/// The connectors that a run can use. Each is opened when it is first needed.
pub(crate) struct Installed {
    chosen: Vec<PathBuf>,
    all: OnceLock<Plugins>,
    /// Those that were opened without the others.
    alone: Mutex<Vec<Plugin>>,
    /// The program's own.
    pub(crate) added: Vec<Arc<dyn Connector>>,
}

impl Installed {
    /// The `chosen` folders come before the usual ones.
    pub(crate) fn new(chosen: &[PathBuf]) -> Self {
        let (all, alone, added) = Default::default();
        Self { chosen: chosen.to_vec(), all, alone, added }
    }

    pub(crate) fn all(&self) -> &Plugins {
        self.all.get_or_init(|| Plugins::discover(&folders(&self.chosen)))
    }

    /// The connector of that name, if it is a plugin's.
    pub(crate) fn plugin(&self, name: &str) -> Result<Arc<dyn Connector>> {
        let mut alone = self.alone.lock().unwrap_or_else(PoisonError::into_inner);
        let is_named = |plugin: &&Plugin| same_name(&plugin.descriptor.name, name);
        if self.all.get().is_none() && !alone.iter().any(|it| is_named(&it)) {
            alone.extend(Plugin::named(name, &folders(&self.chosen)));
        }
        let plugin = alone.iter().find(is_named).map_or_else(|| self.all().get(name), Ok)?;
        Ok(plugin.connector.clone())
    }
}

impl Connectors for Installed {
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        if let Some(added) = self.added.iter().find(|it| same_name(&it.describe().name, name)) {
            return Ok(added.clone());
        }
        match self.plugin(name) {
            Err(_) if same_name(name, s3::NAME) => Ok(Arc::new(S3::new(self.all()))),
            found => found,
        }
    }
}
