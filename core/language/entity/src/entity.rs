//! One entity, and the load that it describes.

use std::collections::BTreeMap;
use std::path::Path;

use chrono::{DateTime, Utc};
use loadline_expr::{Term, Terms};
use loadline_model::storage::{self, ObjectUrl};
use loadline_model::{Error, Json, Params, Place, Result, TableName, TimeZone};
use loadline_plan::{Load, Mode, Origin, Settings, SourceSpec, SystemColumns};

use crate::columns::Columns;
use crate::node::Node;

/// Settings that say where files are in a data lake, and mean nothing to a connector.
const OWN_SETTINGS: &[&str] =
    &["type", "silver_table", "bronze_path", "silver_path", "raw_path", "root_folder"];

#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub(crate) timezone: Option<TimeZone>,
    pub(crate) settings: Params,
}

pub(crate) struct Connection {
    pub(crate) name: String,
    pub(crate) is_enabled: bool,
    pub(crate) settings: Params,
}

pub(crate) struct Entity {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) is_enabled: bool,
    connection: String,
    destination: String,
    mode: Mode,
    /// The connection's, overridden by the entity's own.
    settings: Params,
    watermark: Vec<Json>,
    columns: Columns,
    pub(crate) place: Place,
}

impl Entity {
    /// `None` after a fault.
    pub(crate) fn read(node: &Node<'_>, connections: &[Connection]) -> Option<Self> {
        let (id, name) = (node.get("id").required_text(), node.get("name").required_text());
        let connection = node.get("connection").required_text().and_then(|wanted| {
            let found =
                connections.iter().find(|connection| connection.name.eq_ignore_ascii_case(&wanted));
            found.or_else(|| {
                node.get("connection").fault(format!("there is no connection `{wanted}`"))
            })
        });
        let process = node.get("processtype");
        let mode =
            process.required_text().and_then(|word| match word.to_ascii_lowercase().as_str() {
                "full" => Some(Mode::Replace),
                "merge" | "delta" => Some(Mode::Merge),
                "historic" => Some(Mode::Historic),
                _ => {
                    process.fault(format!("`{word}` is not `full`, `merge`, `delta` or `historic`"))
                }
            });
        let columns = Columns::read(node);
        let mode = mode.and_then(|mode| match mode != Mode::Replace && columns.key.is_empty() {
            true => node
                .get("columns")
                .fault("this process type needs a column with the role `businesskey`"),
            false => Some(mode),
        });
        let members = node.get("watermark").members();
        let terms: Vec<_> =
            members.iter().map(|member| member.check(Term::read(member.value))).collect();
        let terms = terms
            .into_iter()
            .collect::<Option<_>>()
            .and_then(|terms| node.get("watermark").check(Terms::new(terms)));
        let (own_settings, is_enabled) = (node.get("settings").params(), node.is_enabled());

        let (connection, name) = (connection?, name?);
        let mut settings = connection.settings.clone();
        settings.extend(own_settings);
        Some(Self {
            id: id?,
            is_enabled: is_enabled && connection.is_enabled,
            connection: connection.name.clone(),
            destination: node.get("destination").text().unwrap_or_else(|| name.clone()),
            name,
            mode: mode?,
            settings,
            watermark: terms
                .map(|_| members.iter().map(|member| member.value.clone()).collect())?,
            columns,
            place: node.place(),
        })
    }

    /// Whether it can be run without a slice.
    pub(crate) fn has_connector(&self) -> bool {
        self.settings.get("type").is_some()
    }

    pub(crate) fn load(
        &self,
        environment: &Environment,
        slice: Option<&Path>,
        now: DateTime<Utc>,
    ) -> Result<Load> {
        let today = now
            .with_timezone(&environment.timezone.unwrap_or(TimeZone::UTC))
            .format("%Y%m%d")
            .to_string();
        let expand = |text: &str| self.expand(text, &today);
        let setting = |name: &str| {
            Ok::<_, Error>(self.settings.text(name)?.or(environment.settings.text(name)?))
        };
        let mut params = self.params(environment, slice.is_some(), &expand)?;
        let connector = match slice {
            Some(slice) => {
                let bronze = Path::new(&setting("root_folder")?.unwrap_or_default()).join("bronze");
                let folder = bronze.join(
                    expand(
                        &setting("bronze_path")?
                            .unwrap_or_else(|| "${connection}/${entity}".to_owned()),
                    )?
                    .trim_start_matches('/'),
                );
                let filed = Some(folder.join(slice)).filter(|filed| {
                    let is_remote = filed.to_string_lossy().contains("://");
                    slice.components().count() == 1
                        && (is_remote || filed.exists() || !slice.exists())
                });
                params.set("path", filed.as_deref().unwrap_or(slice).to_string_lossy());
                "parquet".to_owned()
            }
            None => self.settings.text("type")?.ok_or_else(|| {
                Error::configuration(format!("the entity `{}` has no connector", self.name))
                    .hint("set `type` in its or its connection's settings, or pass --slice")
            })?,
        };
        let origin =
            params.text("path")?.or(params.text("table")?).unwrap_or_else(|| self.name.clone());
        // A signature must not reach the column that holds the file's name.
        let url = ObjectUrl::parse(&origin).ok().flatten();
        let origin = url.map_or(origin, |url| url.to_string());
        let source = SourceSpec::new(
            &self.name,
            &connector,
            params,
            Origin::new(self.place.clone(), BTreeMap::new()),
        )?;
        let target: TableName = expand(
            &self.settings.text("silver_table")?.unwrap_or_else(|| self.destination.clone()),
        )?
        .parse()?;

        let Columns { shape, key, partition } = self.columns.clone();
        let mode = if self.mode == Mode::Replace && !partition.is_empty() {
            Mode::Append
        } else {
            self.mode
        };
        let mut load = Load::new(source, target, Some(mode), key.clone())?;
        let (prefix, file) = (
            setting("systemfield_prefix")?.unwrap_or_default(),
            Path::new(&origin).file_name().unwrap_or_default().to_string_lossy(),
        );
        let key_hash = (!key.is_empty())
            .then(|| expand(&self.destination).map(|destination| format!("PK_{destination}")))
            .transpose()?;
        load.system = SystemColumns::of_entity(&prefix, key_hash, &file, &load.mode);
        (load.id, load.shape, load.business_key, load.partition, load.is_slice) =
            (Some(self.id.clone()), shape, key, partition, slice.is_some());
        load.check()?;
        Ok(load)
    }

    /// The source's parameters. A slice takes only those of the engine and of its store.
    fn params(
        &self,
        environment: &Environment,
        is_slice: bool,
        expand: &impl Fn(&str) -> Result<String>,
    ) -> Result<Params> {
        let mut params = Params::default();
        params.set("timezone", environment.timezone.map(|zone| zone.name()));
        let is_wanted = |name: &&str| {
            !OWN_SETTINGS.contains(name)
                && (!is_slice
                    || Settings::PARAMETERS.contains(name)
                    || storage::PARAMETERS.iter().any(|(own, _)| own == name)
                    || Settings::YIELDING_PARAMETERS.contains(name))
        };
        for (name, value) in self
            .settings
            .names()
            .filter(is_wanted)
            .filter_map(|name| Some((name, self.settings.get(name)?)))
        {
            let place = value
                .as_str()
                .filter(|_| ["path", "table", "table_name", "schema"].contains(&name));
            params.set(
                name,
                place.map(expand).transpose()?.map_or_else(|| value.clone(), Json::String),
            );
        }
        if !self.watermark.is_empty() {
            // A watermark filters the source, so it goes by the source's name for a renamed column.
            let mut watermark = self.watermark.clone();
            for name in watermark.iter_mut().map(|term| &mut term["column_name"]) {
                *name = self.columns.shape.source_name(name.as_str().unwrap_or_default()).into();
            }
            params.set("watermark", watermark);
        }
        let has_cursor = params.get("watermark").or(params.get("cursor_field")).is_some();
        if self.mode == Mode::Replace {
            params.set("sync_mode", "full_refresh");
            params.remove("delete_missing");
        } else if has_cursor && params.get("sync_mode").is_none() {
            params.set("sync_mode", "incremental");
        }
        Ok(params)
    }

    fn expand(&self, mut text: &str, today: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, (name, after))) =
            text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let value = match name {
                "connection" => Some(self.connection.clone()),
                "entity" => Some(self.name.clone()),
                "destination" => Some(self.destination.clone()),
                "today" => Some(today.to_owned()),
                _ => name
                    .strip_prefix("settings_")
                    .map(|key| self.settings.text(key))
                    .transpose()?
                    .flatten(),
            };
            let unknown = || {
                Error::configuration(format!("`${{{name}}}` has no value"))
                    .hint("use connection, entity, destination, today or settings_KEY")
            };
            expanded.extend([before, &value.ok_or_else(unknown)?]);
            text = after;
        }
        Ok(expanded + text)
    }
}
