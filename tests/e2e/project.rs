//! A scratch folder in which the binary runs.
//!
//! Most tests load `in.csv` as the source `s` into the table `t`, by the pipeline `p.sf`.

use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{LazyLock, Mutex};

use serde_json::Value;
use tempfile::TempDir;

use crate::destination::{Destination, Kind};
use crate::economy;

/// `cargo test` builds neither another package's binary nor a `cdylib`, so this does.
pub(crate) static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let status =
        cargo().args(["build-for-tests", "--quiet"]).current_dir(repository()).status().unwrap();
    assert!(status.success(), "the build failed");
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
});

/// Some build scripts watch these variables, and would rerun on seeing this package's values.
pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub(crate) fn on_both_backends(test: impl Fn(&Project)) {
    // The matrix has a store beside every destination, so here one is enough for the others.
    let stores = if Kind::under_test() == Kind::DuckDb { 2 } else { 1 };
    for state in ["duckdb", "sqlite:state/loadline.sqlite"].into_iter().take(stores) {
        println!("with --state {state}");
        test(&Project::with_state(state));
    }
}

/// For a test of what only a DuckDB file has.
pub(crate) fn on_both_backends_of_a_file(test: impl Fn(&Project)) {
    for state in ["duckdb", "sqlite:state/loadline.sqlite"] {
        test(&Project::with(Kind::DuckDb, state));
    }
}

pub(crate) struct Project {
    folder: TempDir,
    state: &'static str,
    variables: Mutex<BTreeMap<String, String>>,
    pub(crate) destination: Destination,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self::with_state("duckdb")
    }

    pub(crate) fn with_state(state: &'static str) -> Self {
        Self::with(Kind::under_test(), state)
    }

    /// For a test of what only this destination has.
    pub(crate) fn on(kind: Kind) -> Self {
        Self::with(kind, "duckdb")
    }

    pub(crate) fn with(kind: Kind, state: &'static str) -> Self {
        let destination = Destination::new(kind);
        let (folder, variables) = (tempfile::tempdir().unwrap(), Mutex::new(economy::variables()));
        let project = Self { folder, state, variables, destination };
        if kind == Kind::Sqlite {
            project.with_plugin("sqlite_destination");
        }
        project
    }

    /// Sets a variable in the environment of every later command, or with no value removes it.
    pub(crate) fn set(&self, name: &str, value: &str) -> &Self {
        let mut variables = self.variables.lock().unwrap();
        variables.insert(name.to_owned(), value.to_owned());
        variables.retain(|_, value| !value.is_empty());
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes `in.csv`.
    pub(crate) fn csv(&self, content: &str) -> &Self {
        self.write("in.csv", content)
    }

    /// Adds to `in.csv`.
    pub(crate) fn add(&self, rows: &str) -> &Self {
        self.append("in.csv", rows)
    }

    pub(crate) fn append(&self, name: &str, rows: &str) -> &Self {
        let mut file = OpenOptions::new().append(true).open(self.path(name)).unwrap();
        file.write_all(rows.as_bytes()).unwrap();
        self
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> &Self {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
        self
    }

    pub(crate) fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    /// Puts `name.gz` in the file's place.
    pub(crate) fn gzip(&self, name: &str) -> &Self {
        stdout(&Command::new("gzip").arg("--force").arg(self.path(name)).output().unwrap());
        self
    }

    /// Has DuckDB write a query's rows to a Parquet file, which appears by rename.
    pub(crate) fn parquet(&self, name: &str, query: &str) -> &Self {
        self.ok(&[
            "query",
            "--db",
            ":memory:",
            &format!("COPY ({query}) TO '.new' (FORMAT parquet, ROW_GROUP_SIZE 2048)"),
        ]);
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::rename(self.path(".new"), self.path(name)).unwrap();
        self
    }

    pub(crate) fn pipeline(&self, text: &str) -> &Self {
        self.write("p.sf", text)
    }

    /// An incremental load of `in.csv` with these further parameters.
    pub(crate) fn incremental(&self, params: &str) -> &Self {
        self.pipeline(&format!("{}\nLOAD t FROM s;", incremental_source("s", "in.csv", params)))
    }

    /// Makes `p.sf` load `t` from a connector. In the parameters, `'` stands for `"`.
    pub(crate) fn load_from(&self, connector: &str, params: &str) -> &Self {
        let params = params.replace('\'', "\"");
        self.pipeline(&format!("SOURCE s TYPE {connector} PARAMS {{{params}}};\nLOAD t FROM s;"))
    }

    /// Has a connector with these parameters pass the conformance checks, and give so many rows.
    #[track_caller]
    pub(crate) fn assert_conforms(&self, connector: &str, params: &Value, rows: u64) {
        let library = BUILT.join(format!("{DLL_PREFIX}loadline_{connector}{DLL_SUFFIX}"));
        let flags = [format!("--params={params}"), format!("--rows={rows}")];
        let findings =
            self.ok(&["plugin", "check", library.to_str().unwrap(), &flags[0], &flags[1]]);
        assert_says(&findings, &["pushdown", "position", "rows"]);
        assert_eq!(findings.contains("portable"), !["mysql", "rest"].contains(&connector));
    }

    /// Lets the binary find a plugin from `tests/plugins`.
    pub(crate) fn with_plugin(&self, name: &str) -> &Self {
        let library = format!("{DLL_PREFIX}{name}{DLL_SUFFIX}");
        fs::create_dir_all(self.path("plugins")).unwrap();
        std::os::unix::fs::symlink(BUILT.join(&library), self.path("plugins").join(library))
            .unwrap();
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BUILT.join("loadline"));
        let has_own = arguments.iter().any(|it| it.starts_with("--db") || it.starts_with("--into"));
        if let Some(location) = self.destination.location().filter(|_| !has_own) {
            command.args(["--into", &location]);
        }
        command.args(["--state", self.state]).args(arguments);
        self.enclose(command)
    }

    /// Has a program run in the folder, with only the project's variables.
    pub(crate) fn enclose(&self, mut command: Command) -> Command {
        command
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name == "LLVM_PROFILE_FILE"))
            .envs(self.variables.lock().unwrap().iter())
            .env("HOME", self.folder.path())
            .env("LOADLINE_PLUGIN_PATH", self.path("plugins"));
        command
    }

    /// The stdout of a command that must succeed.
    pub(crate) fn ok(&self, arguments: &[&str]) -> String {
        stdout(&self.command(arguments).output().unwrap())
    }

    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// The stderr of a command that must exit with 1.
    pub(crate) fn fails(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{stderr}");
        stderr
    }

    /// Runs `p.sf`, and gives the report of its last load.
    pub(crate) fn run(&self) -> Load {
        self.run_with(&[])
    }

    pub(crate) fn run_with(&self, flags: &[&str]) -> Load {
        Load::last_of(&self.json(&[RUN, flags].concat()))
    }

    /// Runs `p.sf` with `--json`, and holds it at a failpoint while something is done.
    pub(crate) fn run_paused(&self, failpoint: &str, meanwhile: impl FnOnce()) -> Output {
        let mut command = self.command(RUN);
        command.arg("--json").env("LOADLINE_PAUSE", failpoint);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "paused"));
        meanwhile();
        child.wait_with_output().unwrap()
    }

    /// Runs `p.sf`, which must fail saying all of these, and change neither rows nor state.
    #[track_caller]
    pub(crate) fn refuses(&self, expected: &[&str]) {
        let before = self.snapshot();
        // An error quotes the pipeline, whose own words prove nothing.
        let error = self.fails(RUN);
        let unquoted: Vec<_> = error.lines().filter(|line| !line.starts_with("  | ")).collect();
        assert_says(&unquoted.join("\n"), expected);
        assert_eq!(self.snapshot(), before);
    }

    /// The rows of every table, and the state of every stream.
    pub(crate) fn snapshot(&self) -> (Vec<String>, Value) {
        (self.dump(), self.json(&["state", "list"]))
    }

    fn dump(&self) -> Vec<String> {
        let tables = self
            .rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1");
        let dump =
            |table| self.ok(&["query", "--format=csv", &format!("FROM {table} ORDER BY ALL")]);
        tables.split(" | ").filter(|table| !table.is_empty()).map(dump).collect()
    }

    /// A query's rows as `1,a | 2,b`.
    pub(crate) fn rows(&self, sql: &str) -> String {
        self.ok(&["query", "--format=csv", sql]).lines().skip(1).collect::<Vec<_>>().join(" | ")
    }

    /// Changes the destination behind Loadline's back, in SQL that every one of them speaks.
    pub(crate) fn tamper(&self, sql: &str) -> &Self {
        if !self.destination.execute(self.folder.path(), sql) {
            self.ok(&["query", sql]);
        }
        self
    }

    /// The rows of `t`, sorted.
    pub(crate) fn table(&self) -> String {
        self.rows("FROM t ORDER BY ALL")
    }

    /// One column of `t`, sorted.
    pub(crate) fn column(&self, name: &str) -> String {
        self.rows(&format!("SELECT {name} FROM t ORDER BY ALL"))
    }

    /// The types of `t`'s columns.
    pub(crate) fn types(&self) -> String {
        self.rows("SELECT column_type FROM (DESCRIBE t)").replace('"', "")
    }
}

/// The parameter, for [`Project::load_from`].
pub(crate) const INCREMENTAL: &str = "'sync_mode': 'incremental'";
pub(crate) const RUN: &[&str] = &["pipeline", "run", "p.sf"];

pub(crate) fn incremental_source(name: &str, path: &str, params: &str) -> String {
    format!(
        r#"SOURCE {name} TYPE CSV PARAMS {{"path": "{path}", "sync_mode": "incremental", {params}}};"#
    )
}

#[track_caller]
pub(crate) fn stdout(output: &Output) -> String {
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout.clone()).unwrap()
}

#[track_caller]
pub(crate) fn assert_says(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// The report of one load.
pub(crate) struct Load(pub(crate) Value);

impl Load {
    pub(crate) fn last_of(run: &Value) -> Self {
        Self(run["loads"].as_array().unwrap().last().unwrap().clone())
    }

    /// Rows processed, inserted and updated.
    pub(crate) fn counts(&self) -> [u64; 3] {
        ["rows_processed", "rows_inserted", "rows_updated"].map(|key| self.0[key].as_u64().unwrap())
    }

    pub(crate) fn watermark(&self) -> &str {
        self.0["new_watermark"].as_str().unwrap_or("none")
    }

    #[track_caller]
    pub(crate) fn warns(self, expected: &[&str]) -> Self {
        assert_says(&self.0["warnings"].to_string(), expected);
        self
    }

    #[track_caller]
    pub(crate) fn without_warnings(self) -> Self {
        assert_eq!(self.0["warnings"].to_string(), "[]");
        self
    }
}

/// Polls for something that another process is to do. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn until(mut has_happened: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !has_happened() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
