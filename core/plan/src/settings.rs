//! The parameters that belong to the engine and work with every connector.

use loadline_model::{Error, Params, Result, TimeZone, same_name};
use serde::Serialize;

use crate::{Lookback, Origin};

/// Whether a load reads everything or only what is new.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SyncMode {
    FullRefresh,
    Incremental,
}

/// What becomes of a row whose cursor is NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum NullCursor {
    Include,
    Skip,
    Fail,
}

/// What happens when the source's columns differ from the target's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SchemaChange {
    Evolve,
    Fail,
}

/// How the engine loads a source. Each field is the parameter that it serialises as.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub sync_mode: SyncMode,
    #[serde(rename = "cursor_field")]
    pub cursor: Vec<String>,
    pub primary_key: Vec<String>,
    pub lookback: Option<Lookback>,
    pub timezone: TimeZone,
    pub null_cursor: NullCursor,
    pub source_column: Option<String>,
    pub schema_change: SchemaChange,
    pub max_retries: u64,
}

/// Ignoring one of these would load other rows than the user asked for.
const UNSUPPORTED: &[&str] = &["watermark", "delete_missing", "delete_scope", "max_rejects"];

impl Settings {
    /// Every parameter that the engine keeps from the connector.
    pub const PARAMETERS: &[&str] = &[
        "sync_mode",
        "cursor_field",
        "primary_key",
        "lookback",
        "timezone",
        "null_cursor",
        "source_column",
        "schema_change",
        "max_retries",
        "on_bad_row",
        "watermark",
        "delete_missing",
        "delete_scope",
        "max_rejects",
    ];

    pub(crate) fn read(params: &Params, origin: &Origin) -> Result<Self> {
        let reader = Reader { params, origin };
        let is_set = |name: &str| params.get(name).is_some_and(|value| value != false);
        if let Some(name) = UNSUPPORTED.iter().find(|name| is_set(name)) {
            return Err(Error::configuration(format!("the parameter `{name}` is not supported"))
                .at(origin.of(name)));
        }
        reader.choice("on_bad_row", &[("fail", ())])?;
        let settings = Self {
            sync_mode: reader.choice(
                "sync_mode",
                &[("full_refresh", SyncMode::FullRefresh), ("incremental", SyncMode::Incremental)],
            )?,
            cursor: reader.read("cursor_field", columns)?,
            primary_key: reader.read("primary_key", columns)?,
            lookback: reader.read("lookback", |params, name| {
                params.text(name)?.map(|text| text.parse()).transpose()
            })?,
            timezone: reader.read("timezone", timezone)?,
            null_cursor: reader.choice(
                "null_cursor",
                &[
                    ("include", NullCursor::Include),
                    ("skip", NullCursor::Skip),
                    ("fail", NullCursor::Fail),
                ],
            )?,
            source_column: reader.read("source_column", columns)?.into_iter().next(),
            schema_change: reader.choice(
                "schema_change",
                &[("evolve", SchemaChange::Evolve), ("fail", SchemaChange::Fail)],
            )?,
            max_retries: reader.read("max_retries", Params::count)?.unwrap_or(3),
        };
        if settings.lookback.is_some() && settings.cursor.is_empty() {
            return Err(
                Error::configuration("`lookback` needs a `cursor_field`").at(origin.of("lookback"))
            );
        }
        Ok(settings)
    }
}

/// Reads parameters, and points each error at the one that caused it.
struct Reader<'a> {
    params: &'a Params,
    origin: &'a Origin,
}

impl Reader<'_> {
    fn read<T>(&self, name: &str, read: impl FnOnce(&Params, &str) -> Result<T>) -> Result<T> {
        read(self.params, name).map_err(|error| error.at(self.origin.of(name)))
    }

    /// The first choice is the default.
    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        Ok(self.read(name, |params, name| params.choice(name, choices))?.unwrap_or(choices[0].1))
    }
}

fn columns(params: &Params, name: &str) -> Result<Vec<String>> {
    distinct_columns(params.texts(name)?).map_err(|error| error.context(format!("in `{name}`")))
}

pub(crate) fn distinct_columns(columns: Vec<String>) -> Result<Vec<String>> {
    for (index, column) in columns.iter().enumerate() {
        if column.is_empty() {
            return Err(Error::configuration("a column's name cannot be empty"));
        }
        if columns[..index].iter().any(|earlier| same_name(earlier, column)) {
            return Err(Error::configuration(format!("the column `{column}` is named twice")));
        }
    }
    Ok(columns)
}

fn timezone(params: &Params, name: &str) -> Result<TimeZone> {
    let zone = params
        .read(name, "a zone such as UTC or Europe/Berlin", |value| value.as_str()?.parse().ok());
    Ok(zone?.unwrap_or(TimeZone::UTC))
}
