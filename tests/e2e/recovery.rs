//! Crashes, locks, and state that is out of step with the database.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::destination::Kind;
use crate::project::{
    Project, RUN, assert_says, on_both_backends, on_both_backends_of_a_file, stdout,
};

const BY_ID: &str = r#""cursor_field": "id""#;

#[test]
fn a_crash_at_any_step_loses_and_doubles_nothing() {
    for (failpoint, rows_after) in
        [("AfterPlan", "1"), ("MidScan", "1"), ("BeforeCommit", "1"), ("AfterCommit", "1 | 2")]
    {
        on_both_backends(|p| {
            p.incremental(BY_ID).csv("id\n1\n").run();
            let crashed =
                p.add("2\n").command(RUN).env("LOADLINE_FAILPOINT", failpoint).output().unwrap();
            assert_eq!(crashed.status.code(), None);
            assert_eq!(p.json(&["state", "list"])[0]["value"], rows_after[rows_after.len() - 1..]);
            assert_eq!(p.table(), rows_after);
            p.run();
            assert_eq!(p.table(), "1 | 2");
        });
    }
}

#[test]
fn rows_whose_receipt_cannot_be_written_are_not_committed() {
    on_both_backends_of_a_file(|p| {
        let alter = |change| p.ok(&["query", &format!("ALTER TABLE _loadline.receipts {change}")]);
        p.incremental(BY_ID).csv("id\n1\n").run();
        alter("ADD COLUMN obstacle INTEGER DEFAULT 0");
        alter("ALTER obstacle SET NOT NULL");
        alter("ALTER obstacle DROP DEFAULT");
        p.add("2\n").refuses(&["receipts"]);
        alter("DROP COLUMN obstacle");
        p.run();
        assert_eq!(p.table(), "1 | 2");
    });
}

#[test]
fn runs_that_start_together_take_turns() {
    on_both_backends(|p| {
        p.incremental(BY_ID).csv("id\n1\n2\n");
        let start =
            |_| p.command(RUN).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let runs: Vec<_> = (0..3).map(start).collect();
        let summaries: String =
            runs.into_iter().map(|run| stdout(&run.wait_with_output().unwrap())).collect();
        assert_eq!(summaries.matches("2 inserted").count(), 1, "{summaries}");
        assert_eq!(p.table(), "1 | 2");
    });
}

#[test]
fn a_locked_database_is_reported_with_its_holder() {
    let p = Project::on(Kind::DuckDb);
    // It holds the database until its rows have been read.
    let mut holder = p
        .command(&["query", "--format=csv", "FROM range(1000000)"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut rows = BufReader::new(holder.stdout.take().unwrap());
    rows.read_line(&mut String::new()).unwrap();
    assert_says(
        &p.fails(&["query", "SELECT 1", "--lock-timeout", "0.1"]),
        &[&format!("PID {}", holder.id()), "--lock-timeout"],
    );
    drop(rows);
    assert!(holder.wait().unwrap().success());
}

#[test]
fn a_restored_or_deleted_database_gets_its_rows_back() {
    on_both_backends_of_a_file(|p| {
        p.incremental(BY_ID).csv("id\n1\n").run();
        fs::copy(p.path("loadline.duckdb"), p.path("backup")).unwrap();
        p.add("2\n3\n").run();
        fs::copy(p.path("backup"), p.path("loadline.duckdb")).unwrap();
        assert_eq!(p.run().counts(), [3, 2, 0]);
        fs::remove_file(p.path("loadline.duckdb")).unwrap();
        assert_eq!(p.run().counts(), [3, 3, 0]);
    });
}

#[test]
fn a_new_store_takes_up_the_state_from_the_receipts() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\n1\n2\n").run();
    for store in ["sqlite:new.sqlite", "duckdb:new.duckdb", "duckdb:loadline.duckdb"] {
        assert_eq!(p.run_with(&["--state", store]).counts(), [1, 0, 0]);
    }
    p.write("new.sqlite", "This is no SQLite file, as its first bytes show.".repeat(20));
    assert_says(
        &p.fails(&[RUN, &["--state", "sqlite:new.sqlite"]].concat()),
        &["new.sqlite", "move it away"],
    );
}

#[test]
fn the_log_of_a_crashed_database_that_was_deleted_is_named() {
    let p = Project::on(Kind::DuckDb);
    p.incremental(BY_ID).csv("id\n1\n").run();
    p.add("2\n").command(RUN).env("LOADLINE_FAILPOINT", "AfterCommit").output().unwrap();
    fs::remove_file(p.path("loadline.duckdb")).unwrap();
    assert_says(&p.fails(RUN), &["move away the `.wal` file"]);
    fs::remove_file(p.path("loadline.duckdb.wal")).unwrap();
    assert_eq!(p.run().counts(), [2, 2, 0]);
}
