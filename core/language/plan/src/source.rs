//! A named source: its connector, that connector's parameters, and the engine's settings.

use loadline_model::{Params, Result};
use serde::{Serialize, Serializer};

use crate::{Origin, Settings};

/// A source as a plan describes it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SourceSpec {
    /// The user's name for it.
    pub name: String,
    /// The plugin that reads it.
    pub connector: String,
    /// What is left for the connector once the engine has taken its own. Serialises with secrets masked.
    #[serde(serialize_with = "redacted")]
    pub params: Params,
    /// The parameters that work with every connector.
    #[serde(flatten)]
    pub settings: Settings,
    /// Where it was written.
    #[serde(skip)]
    pub origin: Origin,
    /// All its parameters, as they were written.
    #[serde(skip)]
    pub given: Params,
}

impl SourceSpec {
    /// Checks the engine's parameters, and leaves the rest for the connector.
    pub fn new(name: &str, connector: &str, mut params: Params, origin: Origin) -> Result<Self> {
        let settings = Settings::read(&params, &origin)?;
        let given = params.clone();
        for name in Settings::PARAMETERS {
            params.remove(name);
        }
        Ok(Self {
            name: name.to_owned(),
            connector: connector_name(connector),
            params,
            settings,
            origin,
            given,
        })
    }
}

/// The plugin's name for what follows `TYPE`.
pub fn connector_name(written: &str) -> String {
    match written.to_ascii_lowercase().as_str() {
        "postgresql" => "postgres",
        "mariadb" => "mysql",
        "jsonl" | "ndjson" => "json",
        "xlsx" => "excel",
        "parquet" | "parquet_stream" => "parquet-stream",
        name => name,
    }
    .to_owned()
}

pub(crate) fn redacted<S: Serializer>(params: &Params, serializer: S) -> Result<S::Ok, S::Error> {
    params.redacted().serialize(serializer)
}
