//! Tells whether a destination's name is that of a DuckDB file or of a plugin's store.

use std::path::{Path, PathBuf};

use loadline_loader::Plugins;
use loadline_model::destination::Destination;
use loadline_model::{Error, Result, capability, holds_login, same_name};
use loadline_plan::connector_name;

use crate::config::DatabaseLocation;

pub(crate) enum Place {
    Memory,
    File(PathBuf),
    Plugin(Box<dyn Destination>),
}

impl Place {
    /// The plugins are looked for only if the name may be of one.
    pub(crate) fn of<'a>(
        location: &DatabaseLocation,
        plugins: impl FnOnce() -> &'a Plugins,
    ) -> Result<Self> {
        let text = match location {
            DatabaseLocation::Memory => return Ok(Self::Memory),
            DatabaseLocation::File(path) => return Ok(Self::File(path.clone())),
            DatabaseLocation::Named(text) => text.as_str(),
        };
        let file = Self::File(text.into());
        if Path::new(text).exists() {
            return Ok(file);
        }
        let (name, rest) = text.split_once(':').unwrap_or_default();
        let is_url = rest.starts_with("//");
        let all = plugins().open().iter();
        let mut destinations = all.filter(|it| it.descriptor.can(capability::DESTINATION));
        let known: String =
            destinations.clone().map(|it| format!(", {}:…", it.descriptor.name)).collect();
        let hint = format!("give one of: the path of a DuckDB file{known}");
        match destinations.find(|it| same_name(&it.descriptor.name, &connector_name(name))) {
            Some(plugin) => {
                let url = format!("{}:{rest}", name.to_ascii_lowercase());
                plugin.connector.destination(if is_url { &url } else { rest }).map(Self::Plugin)
            }
            // A mistyped connection string must not become a file whose name shows the password.
            None if is_connection_string(text) || (holds_login(text) && !is_url) => Err(
                Error::configuration("a connection string needs its destination's name before it")
                    .hint(hint),
            ),
            None if is_url => {
                Err(Error::configuration(format!("there is no destination named `{name}`"))
                    .hint(hint))
            }
            None if name.is_empty() => Ok(file),
            None => {
                tracing::warn!(
                    "no destination is named `{name}`, so `{text}` is taken for a new DuckDB file"
                );
                Ok(file)
            }
        }
    }
}

fn is_connection_string(text: &str) -> bool {
    let keywords = text.split([' ', ':']).filter_map(|pair| Some(pair.split_once('=')?.0));
    keywords.into_iter().any(|it| ["host", "dbname", "service", "password"].contains(&it))
}
