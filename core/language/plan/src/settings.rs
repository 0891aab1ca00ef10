//! The parameters that belong to the engine and work with every connector.

use std::time::Duration;

use loadline_expr::{Term, Terms};
use loadline_model::{Error, Params, Result, TimeZone, same_name};
use serde::{Deserialize, Serialize};

use crate::{Lookback, Mask, Origin, Rules, rules};

/// The pauses before this many retries add up to over 30 seconds, which outlasts a server's restart.
pub const DEFAULT_MAX_RETRIES: u64 = 7;

/// Whether a load reads everything or only what is new.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SyncMode {
    FullRefresh,
    Incremental,
}

impl SyncMode {
    /// Reads `sync_mode`, and says too whether it is `cdc`. That is one way to be incremental.
    pub fn read(params: &Params) -> Result<(Self, bool)> {
        let choices = [
            ("full_refresh", (Self::FullRefresh, false)),
            ("incremental", (Self::Incremental, false)),
            ("cdc", (Self::Incremental, true)),
        ];
        Ok(params.choice("sync_mode", &choices)?.unwrap_or(choices[0].1))
    }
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SchemaChange {
    Evolve,
    Fail,
}

/// What becomes of a row that has left the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum DeleteMissing {
    Soft,
    Hard,
}

/// Which of the target's rows are looked for in the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum DeleteScope {
    Window,
    Table,
}

/// What becomes of a row that cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum OnBadRow {
    Fail,
    Reject,
}

/// How the engine loads a source. Each field is the parameter that it serialises as.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub sync_mode: SyncMode,
    /// Whether `sync_mode` is `cdc`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cdc: bool,
    /// With a `watermark`, its columns.
    #[serde(rename = "cursor_field")]
    pub cursor: Vec<String>,
    pub primary_key: Vec<String>,
    pub lookback: Option<Lookback>,
    pub timezone: TimeZone,
    pub null_cursor: NullCursor,
    pub source_column: Option<String>,
    pub schema_change: SchemaChange,
    pub max_retries: u64,
    pub watermark: Option<Terms>,
    pub delete_missing: Option<DeleteMissing>,
    pub delete_scope: DeleteScope,
    pub on_bad_row: OnBadRow,
    pub max_rejects: u64,
    pub unbounded: bool,
    pub max_files_per_batch: usize,
    #[serde(serialize_with = "as_seconds")]
    pub poll_interval: Duration,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub deleted_column: Option<String>,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub detect_renames: bool,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub partition_by: Vec<String>,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub rules: Rules,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub loaded_at_column: Option<String>,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub history_ignore: Vec<String>,
    /// See [`Settings::YIELDING_PARAMETERS`].
    #[serde(skip)]
    pub valid_from: Option<String>,
}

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
        "max_rejects",
        "watermark",
        "delete_missing",
        "delete_scope",
        "unbounded",
        "max_files_per_batch",
        "poll_interval",
    ];
    /// The engine's parameters that a compiled plugin may already have a use for. They stay among
    /// the connector's until [`Load::bind`](crate::Load::bind) knows whether it declares them.
    pub const YIELDING_PARAMETERS: &[&str] = &[
        "deleted_column",
        "detect_renames",
        "partition_by",
        "where",
        "select",
        "exclude",
        "mask",
        "mask_key",
        "rename",
        "loaded_at_column",
        "history_ignore",
        "valid_from",
        "tables",
    ];
    /// Rejected rows are held in memory until the commit.
    pub const DEFAULT_MAX_REJECTS: u64 = 100_000;

    pub(crate) fn read(params: &Params, origin: &Origin) -> Result<Self> {
        use DeleteMissing::{Hard, Soft};
        let reader = Reader { params, origin };
        let (cursor, watermark) =
            (reader.read("cursor_field", columns)?, reader.read("watermark", terms)?);
        let unbounded = reader.read("unbounded", Params::flag)?.unwrap_or(false);
        let (sync_mode, cdc) = reader.read("sync_mode", |params, _| SyncMode::read(params))?;
        let mut null_cursors = [
            ("include", NullCursor::Include),
            ("skip", NullCursor::Skip),
            ("fail", NullCursor::Fail),
        ];
        null_cursors.swap(0, usize::from(watermark.is_some()));
        let lookback = reader.read("lookback", |params, name| {
            params.text(name)?.map(|text| text.parse()).transpose()
        })?;
        if lookback.is_some() && cursor.is_empty() {
            return Err(
                Error::configuration("`lookback` needs a `cursor_field`").at(origin.of("lookback"))
            );
        }
        if watermark.is_some() && !cursor.is_empty() {
            return Err(Error::configuration("`watermark` stands in place of `cursor_field`")
                .at(origin.of("watermark"))
                .hint("give one of them"));
        }
        Ok(Self {
            sync_mode: if unbounded { SyncMode::Incremental } else { sync_mode },
            cdc,
            cursor: watermark.as_ref().map_or(cursor, |terms| terms.columns(|_| true)),
            primary_key: reader.read("primary_key", columns)?,
            lookback,
            timezone: reader.read("timezone", timezone)?,
            null_cursor: reader.choice("null_cursor", &null_cursors)?,
            source_column: reader.read("source_column", columns)?.into_iter().next(),
            schema_change: reader.choice(
                "schema_change",
                &[("evolve", SchemaChange::Evolve), ("fail", SchemaChange::Fail)],
            )?,
            max_retries: reader.read("max_retries", Params::count)?.unwrap_or(DEFAULT_MAX_RETRIES),
            watermark,
            delete_missing: reader.choice(
                "delete_missing",
                &[
                    ("false", None),
                    ("true", Some(Soft)),
                    ("soft", Some(Soft)),
                    ("hard", Some(Hard)),
                ],
            )?,
            delete_scope: reader.choice(
                "delete_scope",
                &[("window", DeleteScope::Window), ("table", DeleteScope::Table)],
            )?,
            on_bad_row: reader
                .choice("on_bad_row", &[("fail", OnBadRow::Fail), ("reject", OnBadRow::Reject)])?,
            max_rejects: reader
                .read("max_rejects", Params::count)?
                .unwrap_or(Self::DEFAULT_MAX_REJECTS),
            unbounded,
            max_files_per_batch: reader
                .read("max_files_per_batch", Params::count)?
                .unwrap_or(1000)
                .max(1) as usize,
            poll_interval: reader
                .read("poll_interval", duration)?
                .unwrap_or(Duration::from_millis(if cdc { 100 } else { 1000 })),
            deleted_column: None,
            detect_renames: true,
            partition_by: Vec::new(),
            rules: Rules::NONE,
            loaded_at_column: None,
            history_ignore: Vec::new(),
            valid_from: None,
        })
    }

    /// Reads the [`Settings::YIELDING_PARAMETERS`].
    pub(crate) fn read_yielding(&mut self, params: &Params, origin: &Origin) -> Result<()> {
        let reader = Reader { params, origin };
        self.deleted_column = reader.read("deleted_column", columns)?.into_iter().next();
        self.detect_renames = reader.read("detect_renames", Params::flag)?.unwrap_or(true);
        self.partition_by = reader.read("partition_by", columns)?;
        self.loaded_at_column = reader.read("loaded_at_column", columns)?.into_iter().next();
        self.history_ignore = reader.read("history_ignore", columns)?;
        self.valid_from = reader.read("valid_from", columns)?.into_iter().next();
        self.rules = Rules {
            is_narrowed: false,
            condition: reader.read("where", Params::text)?,
            select: reader.read("select", columns)?,
            exclude: reader.read("exclude", columns)?,
            mask: reader.read("mask", rules::masks)?,
            mask_key: reader.read("mask_key", rules::mask_key)?,
            rename: reader.read("rename", rules::renames)?,
        };
        let hashed = self.rules.mask.iter().find(|(_, mask)| *mask == Mask::Hash);
        match hashed.filter(|_| self.rules.mask_key.reveal().is_empty()) {
            Some((column, _)) => Err(Error::configuration(format!(
                "to hash `{column}`, the source needs a `mask_key`"
            ))
            .at(origin.of("mask"))
            .hint("set it to a long secret, and keep it: another key gives other hashes")),
            None => Ok(()),
        }
    }

    /// The cursor's columns that tell which of two rows is newer. One compared with a constant does not.
    pub fn ordering_columns(&self) -> Vec<String> {
        self.watermark
            .as_ref()
            .map_or_else(|| self.cursor.clone(), |terms| terms.columns(|term| !term.is_constant()))
    }

    /// Drops the cursor, for rows that will not reach the target as they are.
    pub fn read_by_ledger_alone(&mut self) {
        (self.cursor, self.watermark, self.lookback) = (Vec::new(), None, None);
    }
}

fn terms(params: &Params, name: &str) -> Result<Option<Terms>> {
    let members = params
        .read(name, "an array", |value| value.as_array().cloned())?
        .filter(|members| !members.is_empty());
    members
        .map(|members| Terms::new(members.iter().map(Term::read).collect::<Result<_>>()?))
        .transpose()
}

fn duration(params: &Params, name: &str) -> Result<Option<Duration>> {
    params.read(name, "seconds, or a time such as \"200 ms\"", |value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
        let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let seconds = match unit {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "" | "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(count.trim().parse::<f64>().ok()? * seconds).ok()
    })
}

fn as_seconds<S: serde::Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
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
