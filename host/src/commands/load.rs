//! `loadline load`: one load, described by flags.

use std::path::Path;

use clap::Args;
use loadline_api::model::{Error, Json, Params, Result, TableName};
use loadline_api::plan::{Load, Mode, Origin, Plan, SourceSpec, Step};

use super::running::{self, RunFlags};
use crate::context::Context;
use crate::output::Outcome;

/// The pipeline that such loads' state is kept under.
const PIPELINE: &str = "load";

#[derive(Args)]
pub(crate) struct Arguments {
    /// A CSV file
    source: String,
    /// The table to load into: TABLE or SCHEMA.TABLE
    #[arg(value_name = "TABLE")]
    target: TableName,
    /// Load incrementally by these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    cursor: Vec<String>,
    /// Merge on these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    key: Vec<String>,
    /// replace, append or merge [default: replace; with --cursor, append; with --key, merge]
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
    let name = Path::new(&arguments.source).file_stem().unwrap_or_default().to_string_lossy();
    let mut params = arguments.params()?;
    params.set("path", arguments.source.as_str());
    let connector = arguments.connector.as_deref().unwrap_or("csv");
    let source = SourceSpec::new(&name, connector, params, Origin::default())?;
    let mode = arguments.mode.or((!arguments.key.is_empty()).then_some(Mode::Merge));
    let load = Load::new(source, arguments.target, mode, Vec::new())?;
    running::run(context, &Plan::new(PIPELINE, vec![Step::Load(load)]), arguments.flags)
}

impl Arguments {
    fn params(&self) -> Result<Params> {
        let mut params = Params::default();
        let trimmed = |columns: &[String]| {
            columns.iter().map(|column| column.trim().to_owned()).collect::<Vec<_>>()
        };
        if !self.cursor.is_empty() {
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
            let structured = serde_json::from_str(value)
                .ok()
                .filter(|json: &Json| json.is_array() || json.is_object());
            params.set(name.trim(), structured.unwrap_or_else(|| value.into()));
        }
        Ok(params)
    }
}
