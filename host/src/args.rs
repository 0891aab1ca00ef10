//! The options that every command takes.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind::ValueValidation;
use clap::{Arg, ArgAction, Args, Command, ValueEnum};
use loadline_api::StateLocation;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// The destination: a DuckDB file, :memory:, postgres://…, delta:PATH or a plugin's NAME:… [default: the
    /// profile's, else loadline.duckdb]
    #[arg(long, visible_alias = "into", global = true, value_name = "DESTINATION")]
    pub(crate) db: Option<PathBuf>,
    /// Where state is kept: destination, duckdb:PATH or sqlite:PATH [default: destination]
    #[arg(long, global = true, value_name = "STORE", value_parser = Store)]
    pub(crate) state: Option<StateLocation>,
    /// The profile, from profiles/NAME.yml [default: dev, if it exists]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// Variables, as a JSON object or a=1,b=2
    // Not parsed by clap, whose errors would repeat a password.
    #[arg(long, visible_alias = "variables", global = true)]
    pub(crate) vars: Option<String>,
    /// A folder of plugins, searched before the usual ones
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) plugin_dir: Vec<PathBuf>,
    /// How long to wait for a locked database [default: 30]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) lock_timeout: Option<std::time::Duration>,
    /// DuckDB's memory limit, such as 2GB
    #[arg(long, global = true, value_name = "SIZE")]
    pub(crate) memory_limit: Option<String>,
    /// Refuse unknown parameters, and let DuckDB download no extension unasked
    #[arg(long, global = true)]
    pub(crate) strict: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// With json, each line on stderr is one object
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,
    /// Say more; twice shows the SQL
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
    /// No progress and no summary
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub(crate) quiet: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// Reads `--state`. The usual parser's error would repeat a URL with its password.
#[derive(Clone)]
struct Store;

impl TypedValueParser for Store {
    type Value = StateLocation;

    fn parse_ref(
        &self,
        _: &Command,
        _: Option<&Arg>,
        value: &OsStr,
    ) -> Result<StateLocation, clap::Error> {
        let invalid = |error| clap::Error::raw(ValueValidation, format!("--state: {error}\n"));
        value.to_string_lossy().parse().map_err(invalid)
    }
}

fn seconds(text: &str) -> Result<std::time::Duration, String> {
    let number = text.trim_end_matches('s').trim().parse().ok();
    number
        .and_then(|number| std::time::Duration::try_from_secs_f64(number).ok())
        .ok_or("give a number of seconds".into())
}
