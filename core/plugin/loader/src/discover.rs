//! Which plugins there are, and why a library is not one of them.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loadline_model::{Connector, Descriptor, Error, Result, same_name};

use crate::library;
use crate::proxy::ConnectorProxy;

/// A folder to look for plugins in.
#[derive(Debug, Clone)]
pub struct PluginFolder {
    path: PathBuf,
    prefix: String,
}

impl PluginFolder {
    /// A folder in which every dynamic library is meant as a plugin.
    pub fn dedicated(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), prefix: String::new() }
    }

    /// A folder that holds other things too. Opening a library runs its code, so only those
    /// named like `libloadline_csv.so` are opened.
    pub fn shared(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), prefix: file_prefix() }
    }

    fn libraries(&self) -> Vec<PathBuf> {
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix))
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == DLL_EXTENSION))
            .map(|path| path.canonicalize().unwrap_or(path))
            .collect();
        paths.sort();
        paths
    }
}

/// An open plugin.
#[non_exhaustive]
pub struct Plugin {
    /// What it says of itself.
    pub descriptor: Descriptor,
    /// Its library.
    pub path: PathBuf,
    /// Its connector.
    pub connector: Arc<dyn Connector>,
}

impl Plugin {
    /// Opens one library.
    pub fn open(path: &Path) -> Result<Self> {
        let blame = |error: Error| error.context(format!("cannot use `{}`", path.display()));
        Self::open_at(&path.canonicalize().map_err(Error::configuration).map_err(blame)?)
            .map_err(blame)
    }

    /// Opens only the library that is named for a plugin, which spares a short run a tenth of its
    /// time. `None` if that is not the plugin, or another library might hide it: one in another
    /// folder, or one whose name does not say which plugin it is.
    pub fn named(name: &str, folders: &[PluginFolder]) -> Option<Self> {
        let libraries: Vec<_> = folders.iter().flat_map(PluginFolder::libraries).collect();
        let is_sibling = |path: &PathBuf| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            path.parent() == libraries[0].parent() && file.starts_with(&file_prefix())
        };
        if !libraries.iter().all(is_sibling) {
            return None;
        }
        let wanted = file_name(name);
        let is_wanted = |file: &OsStr| file.to_string_lossy().replace('-', "_") == wanted;
        let path = libraries.iter().find(|path| path.file_name().is_some_and(is_wanted))?;
        Self::open_at(path).ok().filter(|plugin| same_name(&plugin.descriptor.name, name))
    }

    /// A path with no folder in it would be looked up among the system's libraries.
    fn open_at(absolute: &Path) -> Result<Self> {
        let connector = ConnectorProxy::new(library::open(absolute)?)?;
        Ok(Self {
            descriptor: connector.describe(),
            path: absolute.to_owned(),
            connector: Arc::new(connector),
        })
    }
}

/// A library that is not used.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Refusal {
    /// The library.
    pub path: PathBuf,
    /// Why not.
    pub reason: String,
    /// Whether it is a sound plugin whose name an earlier one has.
    pub is_hidden: bool,
}

/// The plugins in some folders.
#[derive(Default)]
pub struct Plugins {
    open: Vec<Plugin>,
    refused: Vec<Refusal>,
    searched: Vec<PathBuf>,
}

impl Plugins {
    /// Opens every plugin. Of two with one name, the one in the earlier folder wins, and a warning
    /// is logged unless they are copies of each other.
    pub fn discover(folders: &[PluginFolder]) -> Self {
        let searched = folders.iter().map(|folder| folder.path.clone()).collect();
        let mut plugins = Self { searched, ..Self::default() };
        let mut seen: Vec<PathBuf> = Vec::new();
        for path in folders.iter().flat_map(PluginFolder::libraries) {
            if !seen.iter().any(|earlier| have_same_content(earlier, &path)) {
                seen.push(path.clone());
                plugins.add(path);
            }
        }
        plugins
    }

    fn add(&mut self, path: PathBuf) {
        let plugin = match Plugin::open_at(&path) {
            Ok(plugin) => plugin,
            Err(error) => {
                return self.refused.push(Refusal {
                    path,
                    reason: error.message,
                    is_hidden: false,
                });
            }
        };
        let name = &plugin.descriptor.name;
        let Ok(first) = self.get(name) else { return self.open.push(plugin) };
        let reason = format!("the name `{name}` is taken by {}", first.path.display());
        tracing::warn!("{} is hidden: {reason}; remove the one that is not meant", path.display());
        self.refused.push(Refusal { path, reason, is_hidden: true });
    }

    /// The plugins that opened.
    pub fn open(&self) -> &[Plugin] {
        &self.open
    }

    /// The libraries that did not.
    pub fn refused(&self) -> &[Refusal] {
        &self.refused
    }

    /// The plugin of that name, in any case.
    pub fn get(&self, name: &str) -> Result<&Plugin> {
        let found = self.open.iter().find(|plugin| same_name(&plugin.descriptor.name, name));
        found.ok_or_else(|| self.missing(&name.to_ascii_lowercase()))
    }

    fn missing(&self, name: &str) -> Error {
        let names: Vec<_> =
            self.open.iter().map(|plugin| plugin.descriptor.name.as_str()).collect();
        let installed = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        if ["google_sheets", "shopify"].contains(&name) {
            return Error::configuration(format!(
                "the cloud connector `{name}` is not supported (installed: {installed})"
            ))
            .hint("describe its API with TYPE REST, or install a plugin of that name");
        }
        if ["gcs", "azure"].contains(&name) {
            return Error::configuration(format!("no plugin is named `{name}`"))
                .hint("write the files' format as the type, and a gs:// or az:// URL as `path`");
        }
        let mut hint = format!(
            "`loadline plugin install --git URL` builds a repository's plugins, as it does \
             Loadline's own. Pass --plugin-dir with the folder that holds {}, or put it in one of:",
            file_name(name)
        );
        for folder in &self.searched {
            let _ = write!(hint, "\n  {}", folder.display());
        }
        for Refusal { path, reason, .. } in &self.refused {
            let _ = write!(hint, "\n{} was refused: {reason}", path.display());
        }
        Error::configuration(format!("no plugin is named `{name}` (installed: {installed})"))
            .hint(hint)
    }
}

/// The name that Cargo gives a plugin's library.
fn file_name(plugin: &str) -> String {
    file_prefix() + &plugin.to_ascii_lowercase().replace('-', "_") + DLL_SUFFIX
}

fn file_prefix() -> String {
    format!("{DLL_PREFIX}loadline_")
}

fn have_same_content(one: &Path, other: &Path) -> bool {
    let size = |path| fs::metadata(path).map(|metadata| metadata.len()).ok();
    let is_copy = || matches!((fs::read(one), fs::read(other)), (Ok(a), Ok(b)) if a == b);
    one == other || (size(one) == size(other) && is_copy())
}
