//! The options that every command takes.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use loadline_api::StateLocation;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// The DuckDB file, or :memory: [default: the profile's, else loadline.duckdb]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) db: Option<PathBuf>,
    /// Where state is kept: duckdb, duckdb:PATH or sqlite:PATH [default: duckdb]
    #[arg(long, global = true, value_name = "STORE")]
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
    /// Say more; twice shows the SQL
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
    /// No progress and no summary
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub(crate) quiet: bool,
}

fn seconds(text: &str) -> Result<std::time::Duration, String> {
    let number = text.trim_end_matches('s').trim().parse().ok();
    number
        .and_then(|number| std::time::Duration::try_from_secs_f64(number).ok())
        .ok_or("give a number of seconds".into())
}
