//! `loadline load`: one load, described by flags.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::Args;
use loadline_api::connector_for_path;
use loadline_api::model::storage::ObjectUrl;
use loadline_api::model::{Error, Params, Result, TableName, capability, holds_login, same_name};
use loadline_api::plan::{Load, Mode, Origin, Plan, SourceSpec, TableSet, connector_name};

use super::running::{self, RunFlags};
use crate::context::Context;
use crate::output::Outcome;
use crate::python::{Parent, PythonRows};

/// The pipeline that such loads' state is kept under.
const PIPELINE: &str = "load";

#[derive(Args)]
pub(crate) struct Arguments {
    /// A file, a folder, a glob, or a URL such as s3://…, postgres://…, mysql://… or delta:PATH; with --type, `-` for standard input or for a connector that needs none
    source: String,
    /// The table to load into: TABLE or SCHEMA.TABLE
    #[arg(value_name = "TABLE", required_unless_present = "tables")]
    target: Option<TableName>,
    /// The table to read from a database [default: one named like TABLE], or the sheet of a workbook
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Load every matching table, such as 'public.*,!tmp_*', under its own name and primary key
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["target", "table", "key", "name"])]
    tables: Option<String>,
    /// The source's name in the state and in `source_column` [default: the file's stem, or the table]
    #[arg(long)]
    name: Option<String>,
    /// Load incrementally by these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    cursor: Vec<String>,
    /// Load the changes in a database's log: every insert, update and delete
    #[arg(long, conflicts_with = "cursor")]
    cdc: bool,
    /// Merge on these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    key: Vec<String>,
    /// replace, append, merge or historic [default: replace; with --cursor, append; with --key or --cdc, merge]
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

pub(crate) fn run(mut context: Context, arguments: Arguments) -> Outcome {
    if let Some(parent) = Parent::get().filter(|_| arguments.connector.as_deref() == Some("python"))
    {
        let connector = PythonRows::new(parent, &context.loadline)?;
        context.loadline.add_connector(Arc::new(connector));
    }
    let context = &context;
    let mut params = naming(&arguments.source);
    if arguments.source == "-" {
        params = Params::default();
    }
    params.extend(arguments.params()?);
    let connector = match &arguments.connector {
        Some(named) => connector_name(named),
        None if arguments.source == "-" => {
            return Err(Error::configuration("`-` needs a --type")
                .hint("to read standard input, pass --type csv, json, parquet, excel or arrow")
                .into());
        }
        None => connector_for(&arguments.source, &params)?.to_owned(),
    };
    if arguments.source == "-" && params.get("path").is_none() {
        take_standard_input(context, &connector, &mut params, &arguments.flags)?;
    }
    let step = match (&arguments.target, &arguments.tables) {
        (Some(target), _) => arguments.one(&connector, params, target)?.into(),
        (None, patterns) => {
            let source = SourceSpec::new("tables", &connector, params, Origin::default())?;
            let patterns = patterns.as_deref().unwrap_or_default();
            TableSet::from_flag(source, patterns, arguments.mode).into()
        }
    };
    running::run_with_flags(context, &Plan::new(PIPELINE, vec![step]), arguments.flags, None)
}

/// Has a connector of files read all of standard input now. Its writer may be another Loadline, which
/// needs the database that this run is about to hold.
fn take_standard_input(
    context: &Context,
    name: &str,
    params: &mut Params,
    flags: &RunFlags,
) -> Result<()> {
    let connector = context.loadline.connector(name)?;
    if !connector.describe().can(capability::STANDARD_INPUT) {
        return Ok(());
    }
    if flags.follow {
        return Err(Error::configuration(
            "standard input is loaded once it has ended, so it cannot be followed",
        )
        .hint("write to a file, and follow that"));
    }
    params.set("path", "-");
    let params = params.clone();
    let reading = thread::spawn(move || connector.check(&params));
    // The writer may never end, and a read cannot be interrupted.
    while !reading.is_finished() {
        context.cancellation.check()?;
        thread::sleep(Duration::from_millis(5));
    }
    reading.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// The connector that a path or URL implies.
pub(crate) fn connector_for(source: &str, params: &Params) -> Result<&'static str> {
    if delta_path(source).is_some() {
        return Ok("delta");
    }
    if Path::new(source).join("_delta_log").is_dir() {
        tracing::warn!(
            "`{source}` is a Delta table, whose files may hold rows that it has replaced; to read \
             it as a table, write `delta:{source}`"
        );
    }
    database_of(source).map_or_else(|| connector_for_path(source, params), Ok)
}

/// The parameter that gives a connector this path or URL.
pub(crate) fn naming(source: &str) -> Params {
    let mut params = Params::default();
    match delta_path(source) {
        Some(path) => params.set("path", path),
        None => params.set(if database_of(source).is_some() { "url" } else { "path" }, source),
    };
    params
}

/// What follows `delta:`, unless a file has the whole name.
fn delta_path(source: &str) -> Option<&str> {
    let (name, path) = source.split_once(':')?;
    (same_name(name, "delta") && !Path::new(source).exists()).then_some(path)
}

/// The connector of a database's URL or connection string.
fn database_of(source: &str) -> Option<&'static str> {
    let scheme =
        source.split(':').find(|part| *part != "jdbc").unwrap_or_default().to_ascii_lowercase();
    let is_mysql = ["mysql", "mariadb"].iter().any(|name| scheme.starts_with(name));
    match source.split_once("://") {
        // The connector says how to write another tool's `postgresql+psycopg2://`.
        Some((scheme, _)) if scheme.contains("postgres") => Some("postgres"),
        Some(_) => is_mysql.then_some("mysql"),
        None => is_connection_string(source).then_some(if is_mysql { "mysql" } else { "postgres" }),
    }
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

impl Arguments {
    fn one(&self, connector: &str, mut params: Params, target: &TableName) -> Result<Load> {
        // Another plugin may take any URL, and its streams are named for their tables.
        let is_format =
            ["arrow", "csv", "delta", "excel", "json", "parquet-stream"].contains(&connector);
        let given = delta_path(&self.source).unwrap_or(&self.source);
        let object = ObjectUrl::parse(given).ok().flatten().filter(|_| is_format);
        let path = object.as_ref().map_or(given.to_owned(), ObjectUrl::to_string);
        let named = Path::new(&path)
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
        if object.is_none() && (self.source.contains("://") || is_connection_string(&self.source)) {
            name = self
                .table
                .clone()
                .or(params.text("table")?)
                .or(params.text("table_name")?)
                .unwrap_or_else(|| target.to_string());
            if connector != "rest" {
                params.set("table", name.as_str());
            }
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

    fn params(&self) -> Result<Params> {
        let mut params = Params::default();
        let trimmed = |columns: &[String]| {
            columns.iter().map(|column| column.trim().to_owned()).collect::<Vec<_>>()
        };
        if self.cdc {
            params.set("sync_mode", "cdc");
        } else if !self.cursor.is_empty() || self.flags.follow {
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
