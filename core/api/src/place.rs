//! Tells whether a destination's name is that of a DuckDB file or of a plugin's store.

use std::path::{Path, PathBuf};

use loadline_model::destination::Destination;
use loadline_model::{Error, Result, capability, holds_login};
use loadline_plan::connector_name;

use crate::config::DatabaseLocation;
use crate::plugins::Installed;

pub(crate) enum Place {
    Memory,
    File(PathBuf),
    Plugin(Box<dyn Destination>),
}

impl Place {
    pub(crate) fn of(location: &DatabaseLocation, installed: &Installed) -> Result<Self> {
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
        let hint = || {
            let all = installed.all().open().iter().map(|it| &it.descriptor);
            let destinations = all.filter(|it| it.can(capability::DESTINATION));
            let known: String = destinations.map(|it| format!(", {}:…", it.name)).collect();
            format!("give one of: the path of a DuckDB file{known}")
        };
        let found = (!name.is_empty()).then(|| installed.plugin(&connector_name(name)).ok());
        match found.flatten().filter(|it| it.describe().can(capability::DESTINATION)) {
            Some(connector) => {
                let url = format!("{}:{rest}", name.to_ascii_lowercase());
                connector.destination(if is_url { &url } else { rest }).map(Self::Plugin)
            }
            // A mistyped connection string must not become a file whose name shows the password.
            None if is_connection_string(text) || (holds_login(text) && !is_url) => Err(
                Error::configuration("a connection string needs its destination's name before it")
                    .hint(hint()),
            ),
            None if is_url => {
                Err(Error::configuration(format!("there is no destination named `{name}`"))
                    .hint(hint()))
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
