//! Runs one load with each tool, measures it, and compares the tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::cost::{Cost, measure};
use super::data::Data;
use super::setup::Bench;
use crate::cargo::root;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    Loadline,
    LoadlineWithKey,
    /// It checks the table that `LoadlineWithKey` made.
    Verify,
    /// Loadline's next run, which finds nothing new.
    Idle,
    /// One of Loadline's last runs in a long series.
    Late,
    /// Loadline, on a larger data set.
    TenTimes,
    DuckDb,
    ConnectorX,
    Adbc,
    Dlt,
    /// It goes on with the table that `Dlt` made, since its first load is fastest with no key.
    DltWithKey,
    Apitap,
    /// DuckDB stores its rows.
    ApitapRead,
    /// Loadline, by change capture into PostgreSQL.
    Capture,
    CaptureIntoDuckDb,
    /// Its `log_based` mode.
    ApitapFromLog,
    Polars,
    /// DuckDB reads the source for it.
    Deltalake,
    /// It goes on with the table that `Deltalake` made.
    DeltalakeWithKey,
}

impl Tool {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Loadline => "Loadline",
            Self::LoadlineWithKey => "Loadline with a key",
            Self::Verify => "`--verify`",
            Self::Idle => "An idle run",
            Self::Late => "The last runs",
            Self::TenTimes => "Ten times the rows",
            Self::DuckDb => "DuckDB",
            Self::ConnectorX => "ConnectorX",
            Self::Adbc => "ADBC",
            Self::Dlt | Self::DltWithKey => "dlt",
            Self::Apitap => "apitap",
            Self::ApitapRead => "apitap's `read`",
            Self::Capture => "Loadline into PostgreSQL",
            Self::CaptureIntoDuckDb => "Loadline into DuckDB",
            Self::ApitapFromLog => "apitap from the log",
            Self::Polars => "Polars",
            Self::Deltalake | Self::DeltalakeWithKey => "deltalake",
        }
    }
}

pub(super) struct Source<'a> {
    data: &'a Data<'a>,
    location: String,
    is_table: bool,
    /// For Loadline alone.
    flag: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub(super) fn file(data: &'a Data<'a>, path: &Path) -> Self {
        Self { data, location: path.to_string_lossy().into_owned(), is_table: false, flag: None }
    }

    pub(super) fn table(data: &'a Data<'a>, url: &str) -> Self {
        Self { data, location: url.to_owned(), is_table: true, flag: None }
    }

    pub(super) fn with_flag(self, flag: &'a str) -> Self {
        Self { flag: Some(flag), ..self }
    }
}

impl Bench {
    /// As [`Self::loads`], into new databases.
    pub(super) fn first_loads(
        &self,
        tools: &[Tool],
        source: &Source<'_>,
    ) -> Result<Vec<(Tool, Cost)>> {
        self.empty_folders(tools)?;
        self.loads(tools, source)
    }

    pub(super) fn empty_folders(&self, tools: &[Tool]) -> Result<()> {
        for folder in tools.iter().map(|tool| self.scratch(tool.name())) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder)?;
        }
        Ok(())
    }

    /// As [`Self::loads_into`], each tool into a DuckDB file of its own.
    pub(super) fn loads(&self, tools: &[Tool], source: &Source<'_>) -> Result<Vec<(Tool, Cost)>> {
        self.loads_into(tools, source, |tool| {
            let owner = if tool == Tool::Verify { Tool::LoadlineWithKey } else { tool };
            Ok(self.scratch(owner.name()).join("target.duckdb"))
        })
    }

    /// Has each tool load the source. They must end with the same rows, whatever types they chose.
    pub(super) fn loads_into(
        &self,
        tools: &[Tool],
        source: &Source<'_>,
        prepare_destination: impl Fn(Tool) -> Result<PathBuf>,
    ) -> Result<Vec<(Tool, Cost)>> {
        let digest = format!(
            "SELECT count(*), sum(hash({})) FROM bench.t",
            source.data.columns()?.join(", ")
        );
        let (mut costs, mut expected) = (Vec::new(), None);
        for &tool in tools {
            let database = prepare_destination(tool)?;
            let cost = measure(&mut self.command(tool, source, &database))?;
            eprintln!("{}, {}: {cost}", source.data, tool.name());
            let rows = self.query(&database, &digest)?;
            let expected = expected.get_or_insert_with(|| rows.clone());
            ensure!(rows == *expected, "{} loaded other rows:\n{rows}{expected}", tool.name());
            costs.push((tool, cost));
        }
        Ok(costs)
    }

    pub(super) fn command(&self, tool: Tool, source: &Source<'_>, database: &Path) -> Command {
        let key = ["--key", source.data.key()];
        let mut command;
        if matches!(tool, Tool::Capture | Tool::CaptureIntoDuckDb) {
            command = self.loadline(database);
            command.args(["load", &source.location, "bench.t", "--cdc"]);
        } else if matches!(tool, Tool::Loadline | Tool::LoadlineWithKey | Tool::Verify) {
            command = self.loadline(database);
            command.args(["load", &source.location, "bench.t", "--cursor", "updated_at"]);
            command.args(key.iter().filter(|_| tool != Tool::Loadline));
            command.args((tool == Tool::Verify).then_some("--verify")).args(source.flag);
        } else {
            command = Command::new(self.python.join("python"));
            command.arg(root().join("xtask/peers/peers.py")).args([tool.name(), &source.location]);
            let merges = matches!(tool, Tool::DltWithKey | Tool::DeltalakeWithKey);
            command.arg(database).args(key).args(merges.then_some("--merge"));
        }
        command.args(source.is_table.then_some("--table=source"));
        command
    }
}
