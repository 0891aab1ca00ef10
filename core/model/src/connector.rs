//! A connector: what it says of itself, and how it becomes a source, a sink or a destination.

use serde::{Deserialize, Serialize};

use crate::changes::ChangeFeed;
use crate::destination::Destination;
use crate::source::is_false;
use crate::{Error, Params, Result, Sink, Source};

/// The words in [`Descriptor::capabilities`]. A host ignores those it does not know.
pub mod capability {
    /// It reads.
    pub const SOURCE: &str = "source";
    /// It writes.
    pub const SINK: &str = "sink";
    /// It stores targets and their state.
    pub const DESTINATION: &str = "destination";
    /// It uses the filter to read less.
    pub const FILTER: &str = "filter";
    /// It lists items, such as files, for the host to keep track of.
    pub const ITEMS: &str = "items";
    /// It can find the tables that a pattern matches.
    pub const TABLES: &str = "tables";
    /// Its position alone says what is new, so an incremental load needs no cursor.
    pub const RESUMES: &str = "resumes";
    /// Its parameter `path` may be `-`, for standard input.
    pub const STANDARD_INPUT: &str = "standard_input";
    /// It reads a log of changes, for `sync_mode: cdc`.
    pub const CHANGES: &str = "changes";
    /// Only the process that planned a scan can read its splits, so a cluster runs it as one task.
    pub const ONE_PROCESS: &str = "one_process";
}

/// The entry point of a plugin.
pub trait Connector: Send + Sync {
    /// Its name, version, parameters and capabilities.
    fn describe(&self) -> Descriptor;

    /// Checks the parameters and makes a source of them. Touches no data and opens no connection.
    fn source(&self, _params: &Params) -> Result<Box<dyn Source>> {
        Err(Error::configuration(format!("the `{}` connector cannot read", self.describe().name)))
    }

    /// Tests the parameters that say where to connect, which need not name any data.
    fn check(&self, params: &Params) -> Result<()> {
        self.source(params)?.check()
    }

    /// The tables whose names match a pattern, for a connector with [`capability::TABLES`]. It is names
    /// between commas, each `table` or `schema.table`, with `*` and `?` as wildcards.
    fn find_tables(&self, _params: &Params, _pattern: &str) -> Result<Vec<FoundTable>> {
        Err(Error::configuration(format!("the `{}` connector has no tables", self.describe().name)))
    }

    /// Makes the feed of a source's changes, for a connector with [`capability::CHANGES`]. The `name`
    /// is of letters, digits and `_`, and the same on every run of one source into one destination.
    /// Touches no data and opens no connection.
    fn change_feed(&self, _params: &Params, _name: &str) -> Result<Box<dyn ChangeFeed>> {
        let name = self.describe().name;
        Err(Error::configuration(format!("the `{name}` connector cannot capture changes")))
    }

    /// Checks the parameters and makes a sink of them. Touches no data and opens no connection.
    fn sink(&self, _params: &Params) -> Result<Box<dyn Sink>> {
        Err(Error::configuration(format!("the `{}` connector cannot write", self.describe().name)))
    }

    /// Makes a destination of what follows `NAME:` in `--into`, or of the whole of `NAME://…`.
    /// Touches no data and opens no connection.
    fn destination(&self, _location: &str) -> Result<Box<dyn Destination>> {
        let name = self.describe().name;
        Err(Error::configuration(format!("the `{name}` connector is no destination")))
    }
}

/// A table that [`Connector::find_tables`] found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FoundTable {
    /// `None` for the default schema.
    pub schema: Option<String>,
    /// Its own name.
    pub name: String,
    /// Its columns' names.
    pub columns: Vec<String>,
    /// Empty if it has none.
    pub primary_key: Vec<String>,
    /// With these added, the connector's parameters make a source of it.
    pub params: Params,
    /// The default schema's own name, by which a pattern may mean it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_schema: Option<String>,
    /// Differs whenever any row or column has changed, if that is cheap to tell. An incremental load
    /// whose last scan had this version reads nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// What a connector says of itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Descriptor {
    /// What follows `TYPE` in a pipeline, in any case.
    pub name: String,
    /// The connector's own version.
    pub version: String,
    /// One line on what it connects to.
    pub summary: String,
    /// Every parameter that it reads. Any other gets a warning.
    pub parameters: Vec<Parameter>,
    /// Words from [`capability`].
    pub capabilities: Vec<String>,
}

impl Descriptor {
    /// A connector with no parameters or capabilities yet.
    pub fn new(name: &str, version: &str, summary: &str) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            summary: summary.into(),
            ..Self::default()
        }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn parameter(mut self, name: &str, summary: &str) -> Self {
        let (name, summary) = (name.into(), summary.into());
        self.parameters.push(Parameter { name, summary, shapes_values: false });
        self
    }

    /// Adds parameters, each with its summary.
    #[must_use]
    pub fn parameters(self, parameters: &[(&str, &str)]) -> Self {
        parameters.iter().fold(self, |all, (name, summary)| all.parameter(name, summary))
    }

    /// Adds parameters that [shape values](Parameter::shapes_values), each with its summary.
    #[must_use]
    pub fn shaping_parameters(self, parameters: &[(&str, &str)]) -> Self {
        let names: Vec<_> = parameters.iter().map(|(name, _)| *name).collect();
        self.parameters(parameters).shaping_values(&names)
    }

    /// Sets [`Parameter::shapes_values`] for these parameters, which must have been added.
    #[must_use]
    pub fn shaping_values(mut self, names: &[&str]) -> Self {
        for parameter in &mut self.parameters {
            parameter.shapes_values |= names.contains(&parameter.name.as_str());
        }
        self
    }

    /// Adds a word from [`capability`].
    #[must_use]
    pub fn capability(mut self, capability: &str) -> Self {
        self.capabilities.push(capability.into());
        self
    }

    /// Whether it has that capability.
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|listed| listed == capability)
    }
}

/// One parameter of a connector.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Parameter {
    /// Its key in `PARAMS`.
    pub name: String,
    /// One line on what it does.
    pub summary: String,
    /// Whether the same data gives other rows when it changes, as with a delimiter. The host then
    /// reads the source again.
    #[serde(skip_serializing_if = "is_false")]
    pub shapes_values: bool,
}
