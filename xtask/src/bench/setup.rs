//! What every benchmark needs: Loadline's binary, the peers' programs and a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{cargo, dist, python};

const PACKAGES: [&str; 6] = [
    "adbc-driver-postgresql==1.13.0",
    "apitap==0.63.0",
    "connectorx==0.4.6",
    "dlt[duckdb,sql-database,parquet]==1.31.0",
    "psycopg[binary]==3.3.11",
    "tpchgen-cli==4.0.0",
];

pub(super) struct Bench {
    pub(super) binary: PathBuf,
    /// The folder of the peers' programs.
    pub(super) python: PathBuf,
    pub(super) rounds: u32,
    scratch: TempDir,
}

impl Bench {
    pub(super) fn new(binary: Option<PathBuf>, rounds: u32) -> Result<Self> {
        let folder = cargo::target_folder().join("bench");
        fs::create_dir_all(&folder)?;
        Ok(Self {
            binary: dist::binary(binary)?,
            python: python::environment("peers", &[&PACKAGES[..], &python::DELTA_TOOLS].concat())?,
            rounds,
            scratch: tempfile::tempdir_in(folder)?,
        })
    }

    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(super) fn loadline(&self, database: impl AsRef<Path>) -> Command {
        let mut command = Command::new(&self.binary);
        command.arg("--db").arg(database.as_ref()).current_dir(&self.scratch);
        command
    }

    pub(super) fn query(&self, database: impl AsRef<Path>, sql: &str) -> Result<String> {
        cargo::output(self.loadline(database).args(["query", "--format=csv", sql]))
    }
}
