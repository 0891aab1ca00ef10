//! Commits that conflict or whose outcome is unknown, with the real CSV plugin and a real database.
//!
//! A DuckDB file's lock keeps processes apart, so here the rival is another session of one process.

#![allow(clippy::unwrap_used)]

use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use loadline_dataset::ExternalTable;
use loadline_db::{Database, OpenOptions};
use loadline_engine::{
    Backend, Commit, CommitOutcome, Connectors, Destination, Journal, Ledger, RunOptions,
    RunReport, Target, Transaction,
};
use loadline_loader::{PluginFolder, Plugins};
use loadline_model::{Cancellation, Connector, Error, RejectedRow, Result, TableName};
use loadline_pipeline::Project;
use loadline_state::{FeedRecord, Receipt, StreamId, duckdb_store};
use loadline_warehouse::Warehouse;
use loadline_workbench::DuckDbWorkbench;
use tempfile::TempDir;

/// `cargo test` builds no `cdylib`, so this does.
static PLUGIN_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    // Some build scripts watch these variables, and would rerun on seeing this package's values.
    for (name, _) in env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.args(["build-for-tests", "--quiet"]);
    assert!(cargo.status().unwrap().success());
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
});

struct Built(Plugins);

impl Connectors for Built {
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        Ok(self.0.get(name)?.connector.clone())
    }
}

/// What goes wrong with one commit.
enum Mishap<'a> {
    /// This is done between the write and its commit.
    Before(Box<dyn FnOnce() + 'a>),
    /// The commit takes effect, this is done, and the answer is lost.
    AnswerLost(Box<dyn FnOnce() + 'a>),
    /// The commit never arrives.
    RequestLost,
}

/// The warehouse, behind a line that fails once.
struct Unreliable<'a> {
    warehouse: Warehouse,
    mishap: RefCell<Option<Mishap<'a>>>,
    /// How each commit has ended.
    outcomes: RefCell<Vec<&'static str>>,
}

struct UnreliableTransaction<'a, 'm> {
    destination: &'a Unreliable<'m>,
    transaction: Box<dyn Transaction + 'a>,
}

impl Destination for Unreliable<'_> {
    fn location(&self) -> Option<String> {
        self.warehouse.location()
    }

    fn target(&self, table: &TableName) -> Result<Option<Target>> {
        self.warehouse.target(table)
    }

    fn receipts(&self) -> Result<Vec<Receipt>> {
        self.warehouse.receipts()
    }

    fn receipts_into(&self, table: &TableName) -> Result<Vec<Receipt>> {
        self.warehouse.receipts_into(table)
    }

    fn ledger(&self, stream: &StreamId) -> Result<Ledger> {
        self.warehouse.ledger(stream)
    }

    fn external_tables(&self) -> Result<Vec<ExternalTable>> {
        self.warehouse.external_tables()
    }

    fn feed_record(&self, name: &str) -> Result<Option<FeedRecord>> {
        self.warehouse.feed_record(name)
    }

    fn swap_feed_record(&self, earlier: Option<&FeedRecord>, next: &FeedRecord) -> Result<bool> {
        self.warehouse.swap_feed_record(earlier, next)
    }

    fn register(&self, table: &ExternalTable) -> Result<bool> {
        self.warehouse.register(table)
    }

    fn begin(&self, cancellation: &Cancellation) -> Result<Box<dyn Transaction + '_>> {
        let transaction = self.warehouse.begin(cancellation)?;
        Ok(Box::new(UnreliableTransaction { destination: self, transaction }))
    }
}

impl Transaction for UnreliableTransaction<'_, '_> {
    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
        self.transaction.reject(stream, rows)
    }

    fn withhold_rejects(&mut self, stream: &StreamId, text: &str) -> Result<()> {
        self.transaction.withhold_rejects(stream, text)
    }

    fn commit(self: Box<Self>, commit: &Commit) -> Result<CommitOutcome> {
        let unknown = CommitOutcome::Unknown(Error::transient("the connection was cut"));
        let outcome = match self.destination.mishap.take() {
            None => self.transaction.commit(commit)?,
            Some(Mishap::Before(action)) => {
                action();
                self.transaction.commit(commit)?
            }
            Some(Mishap::AnswerLost(action)) => {
                assert!(matches!(self.transaction.commit(commit)?, CommitOutcome::Done));
                action();
                unknown
            }
            Some(Mishap::RequestLost) => unknown,
        };
        self.destination.outcomes.borrow_mut().push(match outcome {
            CommitOutcome::Done => "done",
            CommitOutcome::Conflict => "conflict",
            CommitOutcome::Unknown(_) => "unknown",
        });
        Ok(outcome)
    }
}

/// A database whose table `t` has the row 1, and a folder with the rows 1 and 2.
struct World {
    folder: TempDir,
    database: Database,
}

const BY_LEDGER: &str = r#""sync_mode": "incremental""#;
const BY_KEY: &str = r#""sync_mode": "incremental", "primary_key": "id""#;
const WHOLE: &str = r#""sync_mode": "full_refresh""#;

impl World {
    fn new(load: impl Fn(&Self) -> String) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("a.duckdb"), &OpenOptions::default());
        let world = Self { folder, database: database.unwrap() };
        world.add_row(1);
        world.run(&load(&world));
        world.add_row(2);
        world
    }

    fn add_row(&self, id: u32) {
        fs::write(self.folder.path().join(format!("{id}.csv")), format!("id\n{id}\n")).unwrap();
    }

    fn load(&self, source: &str, params: &str) -> String {
        let path = self.folder.path().display();
        let mode = if params == BY_KEY { "MERGE" } else { "APPEND" };
        format!(
            r#"SOURCE {source} TYPE CSV PARAMS {{"path": "{path}/*.csv", {params}}};
               LOAD t FROM {source} MODE {mode};"#
        )
    }

    fn run(&self, pipeline: &str) {
        let (report, _) = self.run_with(pipeline, None);
        assert_eq!(report.errors().next(), None);
    }

    /// Also gives how each commit ended.
    fn run_with(&self, pipeline: &str, mishap: Option<Mishap<'_>>) -> (RunReport, String) {
        let session = Rc::new(self.database.session().unwrap());
        let workbench = DuckDbWorkbench::new(session.clone()).unwrap();
        let destination = Unreliable {
            warehouse: Warehouse::new(session),
            mishap: RefCell::new(mishap),
            outcomes: RefCell::default(),
        };
        let backend = Backend { workbench: &workbench, destination: &destination };
        let store = duckdb_store(&Database::in_memory(&OpenOptions::default()).unwrap()).unwrap();
        let plugins = Built(Plugins::discover(&[PluginFolder::shared(&*PLUGIN_FOLDER)]));
        let plan = Project::default().parse("p", pipeline).unwrap();
        let prepared =
            loadline_engine::prepare(&plan, &Default::default(), &plugins, Some(backend)).unwrap();
        let mut journal = Journal::recover(&destination, store.as_ref()).unwrap();
        let options = RunOptions::default();
        let report =
            loadline_engine::run_plan(&prepared, backend, &mut journal, None, &options).unwrap();
        let outcomes = destination.outcomes.borrow().join(", ");
        (report, outcomes)
    }

    fn ids(&self) -> String {
        let sql = "SELECT string_agg(id::TEXT, ' ' ORDER BY id) FROM t";
        self.database.session().unwrap().text(sql).unwrap().unwrap()
    }
}

fn inserted(report: &RunReport) -> u64 {
    assert_eq!(report.errors().next(), None);
    report.loads[0].counts.rows_inserted
}

#[test]
fn a_run_that_loses_a_race_for_its_stream_loads_only_what_the_winner_did_not() {
    for params in [BY_LEDGER, BY_KEY] {
        let world = World::new(|world| world.load("s", params));
        let pipeline = world.load("s", params);
        let rival = || {
            world.run(&pipeline);
            world.add_row(3);
        };
        let (report, outcomes) = world.run_with(&pipeline, Some(Mishap::Before(Box::new(rival))));
        assert_eq!(outcomes, "conflict, done");
        assert_eq!(inserted(&report), 1);
        assert_eq!(world.ids(), "1 2 3");
    }
}

#[test]
fn two_streams_that_merge_the_same_new_key_at_once_leave_one_row() {
    let world = World::new(|world| world.load("a", BY_KEY) + &world.load("b", BY_KEY));
    let rival = Mishap::Before(Box::new(|| world.run(&world.load("b", BY_KEY))));
    let (report, outcomes) = world.run_with(&world.load("a", BY_KEY), Some(rival));
    assert_eq!(outcomes, "conflict, done");
    assert_eq!(inserted(&report), 0);
    assert_eq!(world.ids(), "1 2");
}

#[test]
fn a_commit_whose_answer_is_lost_is_found_by_its_id() {
    // An append of a whole source would double its rows if it were tried again.
    for (params, rows, ids) in [(BY_LEDGER, 1, "1 2"), (WHOLE, 2, "1 1 2")] {
        let world = World::new(|world| world.load("s", params));
        let mishap = Mishap::AnswerLost(Box::new(|| {}));
        let (report, outcomes) = world.run_with(&world.load("s", params), Some(mishap));
        assert_eq!(outcomes, "unknown");
        assert_eq!(inserted(&report), rows);
        assert_eq!(world.ids(), ids);
    }
}

#[test]
fn it_is_found_even_if_another_run_has_committed_since() {
    let world = World::new(|world| world.load("s", WHOLE));
    let pipeline = world.load("s", WHOLE);
    let mishap = Mishap::AnswerLost(Box::new(|| world.run(&pipeline)));
    let (report, outcomes) = world.run_with(&pipeline, Some(mishap));
    assert_eq!(outcomes, "unknown");
    assert_eq!(inserted(&report), 2);
    assert_eq!(world.ids(), "1 1 1 2 2");
}

#[test]
fn a_commit_that_never_arrived_is_tried_again() {
    for (params, ids) in [(BY_LEDGER, "1 2"), (WHOLE, "1 1 2")] {
        let world = World::new(|world| world.load("s", params));
        let (report, outcomes) =
            world.run_with(&world.load("s", params), Some(Mishap::RequestLost));
        assert_eq!(outcomes, "unknown, done");
        assert!(report.loads[0].warnings[0].contains("the connection was cut"));
        assert_eq!(world.ids(), ids);
    }
}

#[test]
fn a_querys_append_has_no_receipt_and_so_is_not_tried_again() {
    let world = World::new(|world| world.load("s", BY_LEDGER));
    let append = "CREATE TABLE t MODE APPEND AS SELECT 9 AS id;";
    let (report, outcomes) = world.run_with(append, Some(Mishap::AnswerLost(Box::new(|| {}))));
    assert_eq!(outcomes, "unknown");
    assert!(report.errors().next().unwrap().message.contains("not known whether"));
    assert_eq!(world.ids(), "1 9");
}
