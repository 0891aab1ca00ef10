//! A profile: the database, state store, variables and named connectors of one environment.

use std::collections::HashMap;
use std::path::Path;

use loadline_model::{Error, Json, Params, Place, Result};
use loadline_plan::connector_name;
use serde::Deserialize;

use crate::Variables;
use crate::expansion::Expansion;
use crate::files::read_text;

/// Its strings are expanded only when used, so an unset password stops only what needs it.
#[derive(Clone, Default)]
pub(crate) struct Profile {
    file: String,
    tree: Json,
    /// The variables as they are written, since `1.10` is not `1.1`.
    written: HashMap<String, Option<String>>,
}

#[derive(Deserialize)]
struct Written {
    variables: HashMap<String, Option<String>>,
}

/// Where a profile says that the data and the state are, and how commands are to run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Surroundings {
    /// The destination: a path, `:memory:`, or a plugin's `NAME:…`.
    pub database: Option<String>,
    /// Such as `2GB`.
    pub memory_limit: Option<String>,
    /// `duckdb`, `duckdb:PATH` or `sqlite:PATH`.
    pub state: Option<String>,
    /// Whether it has `strict: true`.
    pub strict: bool,
}

/// A connector that a profile defines.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NamedConnector {
    /// The plugin.
    pub connector: String,
    /// Its parameters.
    pub params: Params,
}

impl Profile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let file = path.to_string_lossy().into_owned();
        let text = read_text(path)?;
        Expansion::check_yaml(&text).map_err(|error| error.at(Place::file(&file)))?;
        let written =
            serde_norway::from_str::<Written>(&text).map(|it| it.variables).unwrap_or_default();
        let parsed = serde_norway::from_str::<serde_norway::Value>(&text)
            .and_then(|mut yaml| yaml.apply_merge().map(|()| yaml));
        let yaml = parsed.map_err(|error| {
            let mut place = Place::file(&file);
            (place.line, place.column) =
                error.location().map(|at| (at.line() as u64, at.column() as u64)).unzip();
            Error::configuration(format!("the profile is not valid YAML: {error}")).at(place)
        })?;
        let profile =
            Self { tree: serde_json::to_value(yaml).unwrap_or(false.into()), file, written };
        if profile.tree.is_object() || profile.tree.is_null() {
            Ok(profile)
        } else {
            Err(profile.fault("a profile must be a mapping of names"))
        }
    }

    fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::configuration(message).at(Place::file(&self.file))
    }

    pub(crate) fn variables(&self) -> HashMap<String, String> {
        let members = self.tree["variables"].as_object().into_iter().flatten();
        members
            .filter_map(|(name, value)| {
                Some((
                    name.clone(),
                    self.written.get(name).cloned().flatten().or_else(|| text(value))?,
                ))
            })
            .collect()
    }

    pub(crate) fn surroundings(&self, variables: &Variables) -> Result<Surroundings> {
        let read = |value: &Json| {
            text(value)
                .map(|text| variables.expand_profile_text(&text, &mut Expansion::default()))
                .transpose()
        };
        let (engine, state) = (&self.tree["engines"]["duckdb"], &self.tree["state"]);
        let destination = &self.tree["destination"];
        if !destination.is_null() && !destination.is_string() {
            return Err(self.fault("`destination` must be a path or a URL, as --into takes"));
        }
        let database = match read(&engine["mode"])?.map(|mode| mode.to_ascii_lowercase()).as_deref()
        {
            _ if destination.is_string() => read(destination)?,
            Some("memory") => Some(":memory:".to_owned()),
            Some("persistent") | None => read(&engine["path"])?.or(read(&engine["database_path"])?),
            Some(other) => {
                return Err(self.fault(format!(
                    "`engines.duckdb.mode` must be `memory` or `persistent`, not `{other}`"
                )));
            }
        };
        let state = match read(&state["backend"])?.or(read(&state["type"])?) {
            Some(backend) => {
                Some(format!("{backend}:{}", read(&state["path"])?.unwrap_or_default()))
            }
            None => read(state)?,
        };
        let strict = read(&self.tree["strict"])?.map_or(Ok(false), |word| {
            let parsed = word.to_ascii_lowercase().parse();
            parsed.map_err(|_| self.fault(format!("`strict` must be true or false, not `{word}`")))
        })?;
        Ok(Surroundings { database, memory_limit: read(&engine["memory_limit"])?, state, strict })
    }

    /// The names and definitions of the connectors.
    pub(crate) fn connectors(&self) -> impl Iterator<Item = (&String, &Json)> {
        ["connectors", "connections"]
            .into_iter()
            .filter_map(|key| self.tree[key].as_object())
            .flatten()
    }

    pub(crate) fn connector(&self, name: &str, variables: &Variables) -> Result<NamedConnector> {
        let Some((_, definition)) = self.connectors().find(|(defined, _)| *defined == name) else {
            let names: Vec<_> = self.connectors().map(|(name, _)| name.as_str()).collect();
            let hint = if names.is_empty() {
                "define it under `connectors` in a profile".to_owned()
            } else {
                format!("it has: {}", names.join(", "))
            };
            return Err(
                Error::configuration(format!("the profile has no connector `{name}`")).hint(hint)
            );
        };
        // Parameters may stand beside `type` as well as under `params`.
        let mut params = Params::from(
            expand(definition, variables, &mut Expansion::default())?
                .as_object()
                .cloned()
                .unwrap_or_default(),
        );
        let connector = params
            .remove("type")
            .as_ref()
            .and_then(text)
            .ok_or_else(|| self.fault(format!("the connector `{name}` has no `type`")))?;
        if let Some(Json::Object(nested)) = params.remove("params") {
            params.extend(nested.into());
        }
        Ok(NamedConnector { connector: connector_name(&connector), params })
    }
}

fn text(value: &Json) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| (!value.is_null()).then(|| value.to_string()))
}

fn expand(value: &Json, variables: &Variables, expansion: &mut Expansion) -> Result<Json> {
    match value {
        Json::String(text) => variables.expand_profile_text(text, expansion).map(Json::String),
        Json::Array(members) => {
            members.iter().map(|member| expand(member, variables, expansion)).collect()
        }
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| Ok((name.clone(), expand(member, variables, expansion)?)))
            .collect(),
        plain => Ok(plain.clone()),
    }
}
