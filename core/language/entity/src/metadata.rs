//! A metadata file, or a folder of them merged.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use loadline_model::{Error, Json, Place, Result, same_name};
use loadline_plan::{Load, Plan};

use crate::PIPELINE;
use crate::entity::{Connection, Entity, Environment};
use crate::node::Node;

/// An environment, its connections and their entities.
pub struct Metadata {
    environment: Environment,
    entities: Vec<Entity>,
}

impl Metadata {
    /// Reads a file, or every `.json` file under a folder.
    /// The `Err` holds all the faults, and at least one.
    pub fn read(path: &Path) -> Result<Self, Vec<Error>> {
        let faults = RefCell::new(Vec::new());
        let parsed = files(path)
            .into_iter()
            .filter_map(|file| parse(&file).map_err(|error| faults.borrow_mut().push(error)).ok());
        let documents: Vec<_> = parsed.collect();
        let roots: Vec<_> =
            documents.iter().map(|(file, json)| Node::root(file, json, &faults)).collect();
        let all = |key: &'static str| roots.iter().flat_map(move |root| root.get(key).members());

        let mut environment = Environment::default();
        for node in roots.iter().map(|root| root.get("environment")) {
            environment.settings.extend(node.params());
            let zone = node.get("timezone");
            let parsed = zone.text().and_then(|name| {
                name.parse().ok().or_else(|| zone.fault(format!("`{name}` is not a time zone")))
            });
            environment.timezone = parsed.or(environment.timezone);
        }
        let connection = |node: Node<'_>| {
            let (is_enabled, settings) = (node.is_enabled(), node.get("settings").params());
            Some(Connection { name: node.get("name").required_text()?, is_enabled, settings })
        };
        let connections: Vec<_> = all("connections").filter_map(connection).collect();
        let (mut ids, mut entities) = (Vec::new(), Vec::new());
        for node in all("entities") {
            let id = node.get("id");
            if !id.value.is_null() && ids.contains(&id.value.to_string().replace('"', "")) {
                id.fault::<()>(format!("another entity has the id {}", id.value));
            }
            ids.push(id.value.to_string().replace('"', ""));
            let entity = Entity::read(&node, &connections);
            entities.extend(entity.filter(|entity| {
                node.check(any_load(entity, &environment, DateTime::UNIX_EPOCH)).is_some()
            }));
        }
        match faults.take() {
            faults if !faults.is_empty() => Err(faults),
            _ if entities.is_empty() => {
                Err(vec![Error::configuration(format!("`{}` defines no entities", path.display()))])
            }
            _ => Ok(Self { environment, entities }),
        }
    }

    /// A plan of the entities with these ids or names, or of all that are enabled. `now` gives `${today}`.
    pub fn plan(
        &self,
        wanted: &[String],
        slice: Option<&Path>,
        now: DateTime<Utc>,
    ) -> Result<Plan> {
        let entities = match wanted {
            [] => self.entities.iter().filter(|entity| entity.is_enabled).collect(),
            _ => wanted.iter().map(|wanted| self.find(wanted)).collect::<Result<Vec<_>>>()?,
        };
        if let Some(disabled) = entities.iter().find(|entity| !entity.is_enabled) {
            return Err(Error::configuration(format!(
                "the entity `{}` or its connection is disabled",
                disabled.name
            ))
            .at(disabled.place.clone()));
        }
        if slice.is_some() && entities.len() != 1 {
            return Err(
                Error::configuration("a slice belongs to one entity").hint("give that entity's id")
            );
        }
        let step = |entity: &Entity| {
            Ok(entity
                .load(&self.environment, slice, now)
                .map_err(|error| error.at(entity.place.clone()))?
                .into())
        };
        Ok(Plan::new(PIPELINE, entities.into_iter().map(step).collect::<Result<_>>()?))
    }

    /// Every entity's load, to be checked or asked about. One with no connector is taken to get slices.
    pub fn outline(&self, now: DateTime<Utc>) -> Result<Plan> {
        let steps = self
            .entities
            .iter()
            .map(|entity| any_load(entity, &self.environment, now).map(Into::into));
        Ok(Plan::new(PIPELINE, steps.collect::<Result<_>>()?))
    }

    /// The load of one entity, as in [`Self::outline`].
    pub fn load(&self, wanted: &str, now: DateTime<Utc>) -> Result<Load> {
        any_load(self.find(wanted)?, &self.environment, now)
    }

    fn find(&self, wanted: &str) -> Result<&Entity> {
        let named: Vec<_> =
            self.entities.iter().filter(|entity| same_name(&entity.name, wanted)).collect();
        match (self.entities.iter().find(|entity| entity.id == wanted), named.as_slice()) {
            (Some(entity), _) | (None, &[entity]) => Ok(entity),
            (None, []) => Err(Error::configuration(format!("there is no entity `{wanted}`"))
                .hint("give an id or a name")),
            (None, _) => {
                Err(Error::configuration(format!("several entities are named `{wanted}`"))
                    .hint("give its id"))
            }
        }
    }
}

fn any_load(entity: &Entity, environment: &Environment, now: DateTime<Utc>) -> Result<Load> {
    entity.load(environment, (!entity.has_connector()).then_some(Path::new("slice.parquet")), now)
}

fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(folder) = path.read_dir() else { return vec![path.to_owned()] };
    let mut entries: Vec<_> = folder
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .collect();
    entries.retain(|entry| {
        entry.file_type().is_ok_and(|it| it.is_dir())
            || entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
    });
    entries.sort_by_key(fs::DirEntry::path);
    entries.iter().flat_map(|entry| files(&entry.path())).collect()
}

fn parse(path: &Path) -> Result<(String, Json)> {
    let file = path.to_string_lossy().into_owned();
    let text = fs::read_to_string(path)
        .map_err(|error| Error::configuration(format!("cannot read `{file}`: {error}")))?;
    let json: Json =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::configuration(format!("this is not valid JSON: {error}"))
                .at(Place::line(&file, error.line() as u64))
        })?;
    if json.is_object() {
        Ok((file, json))
    } else {
        Err(Error::configuration("metadata must be a JSON object").at(Place::file(file)))
    }
}
