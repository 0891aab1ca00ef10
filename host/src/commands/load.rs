//! `loadline load`: one load, described by flags.

use std::path::Path;

use clap::Args;
use loadline_api::find_tables;
use loadline_api::model::{Error, FoundTable, Params, Result, TableName, holds_login, same_name};
use loadline_api::plan::{Load, Mode, Origin, Plan, SourceSpec, Step, connector_name};

use super::running::{self, RunFlags};
use crate::context::Context;
use crate::output::Outcome;

/// The pipeline that such loads' state is kept under.
const PIPELINE: &str = "load";

#[derive(Args)]
pub(crate) struct Arguments {
    /// A file, a folder, a glob or a postgres:// URL; with --type, `-` for a connector that needs none
    source: String,
    /// The table to load into: TABLE or SCHEMA.TABLE
    #[arg(value_name = "TABLE", required_unless_present = "tables")]
    target: Option<TableName>,
    /// The table to read from a database [default: one named like TABLE]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Load every matching table, such as 'public.*', under its own name and primary key
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["target", "table", "key", "name"])]
    tables: Option<String>,
    /// The source's name in the state and in `source_column` [default: the file's stem, or the table]
    #[arg(long)]
    name: Option<String>,
    /// Load incrementally by these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    cursor: Vec<String>,
    /// Merge on these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    key: Vec<String>,
    /// replace, append, merge or historic [default: replace; with --cursor, append; with --key, merge]
    #[arg(long)]
    mode: Option<Mode>,
    /// The connector, if the source's name does not tell
    #[arg(long = "type", value_name = "NAME")]
    connector: Option<String>,
    /// A parameter of the source; a list or an object is written as JSON
    #[arg(long = "param", value_name = "NAME=VALUE")]
    params: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

pub(crate) fn run(context: &Context, arguments: Arguments) -> Outcome {
    let (implied, mut params) = connector_for(&arguments.source);
    if arguments.source == "-" && arguments.connector.is_some() {
        params = Params::default();
    }
    params.extend(arguments.params()?);
    let connector = connector_name(arguments.connector.as_deref().unwrap_or(implied));
    let loads = match (&arguments.target, &arguments.tables) {
        (Some(target), _) => vec![arguments.one(&connector, params, target)?],
        (None, pattern) => {
            let plugin = context.loadline.plugins().get(&connector)?;
            context.loadline.check_parameters(&plugin.descriptor, &params)?;
            let pattern = pattern.as_deref().unwrap_or_default();
            let tables = find_tables(&*plugin.connector, &params, pattern, &context.cancellation)?;
            arguments.many(&connector, &params, tables)?
        }
    };
    running::run_with_flags(
        context,
        &Plan::new(PIPELINE, loads.into_iter().map(Step::from).collect()),
        arguments.flags,
        None,
    )
}

/// The connector that a path or URL implies, and the parameter that names it.
pub(crate) fn connector_for(source: &str) -> (&'static str, Params) {
    let (connector, parameter) = match source.split_once("://") {
        // The connector says how to write another tool's `postgresql+psycopg2://`.
        Some((scheme, _)) if scheme.contains("postgres") => ("postgres", "url"),
        None if is_connection_string(source) => ("postgres", "url"),
        _ if holds_parquet(Path::new(source)) => ("parquet-stream", "path"),
        _ => ("csv", "path"),
    };
    let mut params = Params::default();
    params.set(parameter, source);
    (connector, params)
}

/// Such as `host=db password=…`, or a mistyped URL, which must not be shown as a missing file.
fn is_connection_string(source: &str) -> bool {
    let mut names =
        source.split('=').rev().skip(1).filter_map(|it| it.split_whitespace().next_back());
    let is_pattern = source.contains(['*', '?']);
    let is_keyword = |name: &str| match name {
        "host" | "dbname" | "user" | "password" => true,
        // A folder may be named `service=shop` too.
        "hostaddr" | "service" => !is_pattern,
        _ => false,
    };
    let is_url = holds_login(source) && (!is_pattern || source.starts_with("postgres"));
    (names.any(is_keyword) || is_url) && !Path::new(source).exists()
}

/// Goes by the ending of a file or a pattern, or of any file in a folder.
/// An empty folder is taken to await Parquet.
fn holds_parquet(path: &Path) -> bool {
    fn first_ending(path: &Path) -> Option<String> {
        let Ok(entries) = path.read_dir() else {
            let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
            let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
            return [".parquet", ".parq", ".pq", ".csv", ".tsv"]
                .into_iter()
                .find(|ending| name.ends_with(ending))
                .map(str::to_owned);
        };
        entries
            .flatten()
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']))
            .find_map(|entry| first_ending(&entry.path()))
    }
    first_ending(path).map_or(path.is_dir(), |ending| ending.starts_with(".p"))
}

impl Arguments {
    fn one(&self, connector: &str, mut params: Params, target: &TableName) -> Result<Load> {
        let named = Path::new(&self.source)
            .ancestors()
            .find(|path| !path.to_string_lossy().contains(['*', '?']))
            .filter(|path| path.file_stem().is_some());
        let mut name = named
            .unwrap_or(Path::new("files"))
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if self.source == "-" {
            name = connector.to_owned();
        }
        // A URL may hold a password, so it names nothing.
        if self.source.contains("://") || is_connection_string(&self.source) {
            name = self
                .table
                .clone()
                .or(params.text("table")?)
                .or(params.text("table_name")?)
                .unwrap_or_else(|| target.to_string());
            params.set("table", name.as_str());
        } else if let Some(table) = &self.table {
            params.set("table", table.as_str());
        }
        let source = SourceSpec::new(
            self.name.as_ref().unwrap_or(&name),
            connector,
            params,
            Origin::default(),
        )?;
        let mode = self.mode.or((!source.settings.primary_key.is_empty()).then_some(Mode::Merge));
        Load::new(source, target.clone(), mode, Vec::new())
    }

    /// A table that lacks the cursor is replaced.
    fn many(&self, connector: &str, common: &Params, tables: Vec<FoundTable>) -> Result<Vec<Load>> {
        let cursor = common.texts("cursor_field")?;
        let has_cursor = |table: &FoundTable| {
            cursor.iter().all(|name| table.columns.iter().any(|column| same_name(column, name)))
        };
        if !tables.iter().any(has_cursor) {
            return Err(Error::configuration(format!(
                "no matching table has the cursor `{}`",
                cursor.join(", ")
            )));
        }
        let mut loads: Vec<Load> = Vec::new();
        for table in tables {
            let (target, mut params) =
                (TableName::new(table.schema.as_deref(), &table.name)?, common.clone());
            if let Some(other) = loads.iter().find(|load| load.target == target) {
                return Err(Error::configuration(format!(
                    "the tables `{}` and `{target}` clash, since names in DuckDB ignore case",
                    other.target
                ))
                .hint("load one of them by itself, into a table of another name"));
            }
            if !has_cursor(&table) {
                ["sync_mode", "cursor_field", "lookback"]
                    .into_iter()
                    .for_each(|name| drop(params.remove(name)));
            }
            params.set("primary_key", table.primary_key);
            params.extend(table.params);
            let source =
                SourceSpec::new(&target.to_string(), connector, params, Origin::default())?;
            loads.push(Load::new(source, target, self.mode, Vec::new())?);
        }
        Ok(loads)
    }

    fn params(&self) -> Result<Params> {
        let mut params = Params::default();
        let trimmed = |columns: &[String]| {
            columns.iter().map(|column| column.trim().to_owned()).collect::<Vec<_>>()
        };
        if !self.cursor.is_empty() || self.flags.follow {
            params.set("sync_mode", "incremental");
            params.set("cursor_field", trimmed(&self.cursor));
        }
        if !self.key.is_empty() {
            params.set("primary_key", trimmed(&self.key));
        }
        for pair in &self.params {
            let (name, value) = pair
                .split_once('=')
                .ok_or_else(|| Error::configuration("--param takes NAME=VALUE"))?;
            params.set_from_text(name.trim(), value);
        }
        Ok(params)
    }
}
