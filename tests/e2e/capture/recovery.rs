//! Each change once, whatever happens around a snapshot or a commit.

use std::fs;
use std::process::Stdio;

use super::{ALL_MODES, Captured, MIRROR, OWN_SLOTS};
use crate::destination::Kind;
use crate::follow::Following;
use crate::project::{Project, RUN, assert_says, stdout};
use crate::replication::{fields, report, verified};

const TABLE: &str = "CREATE TABLE src (id int PRIMARY KEY, n int); INSERT INTO src VALUES (1, 0)";
const LOG: &str = "LOAD l FROM s MODE APPEND;";
const LOGGED: &str = "SELECT _change, id, n FROM l ORDER BY _lsn, _sequence, id";

#[test]
fn writes_during_the_snapshot_and_a_kill_after_a_commit_are_logged_once() {
    let p = Captured::with(TABLE);
    p.capture("", LOG);
    stdout(&p.run_paused("AfterPlan", || {
        drop(p.sql("UPDATE src SET n = 1; INSERT INTO src VALUES (2, 0)"))
    }));
    assert_eq!(p.rows(LOGGED), "insert,1,0");

    let slot = || p.sql(&format!("SELECT confirmed_flush_lsn {OWN_SLOTS}"));
    let before = slot();
    assert!(
        !p.command(RUN).env("LOADLINE_FAILPOINT", "AfterCommit").output().unwrap().status.success()
    );
    assert_eq!(slot(), before);
    p.sql("DELETE FROM src WHERE id = 2");
    assert_eq!(p.drain().rows(LOGGED), "insert,1,0 | update,1,1 | insert,2,0 | delete,2,");
}

#[test]
fn a_joining_table_waits_for_what_was_written_before_it_was_published() {
    let p = Captured::with(&format!("{TABLE}; CREATE TABLE late (id int PRIMARY KEY)"));
    p.capture_set(r#"["src"]"#).drain();
    let mut writer = p.session("BEGIN; INSERT INTO late VALUES (1); INSERT INTO src VALUES (2, 0)");
    let run =
        p.capture_set(r#"["src", "late"]"#).command(RUN).stdout(Stdio::piped()).spawn().unwrap();
    p.wait_for("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^SELECT transactionid'");
    writer.batch_execute("INSERT INTO late VALUES (2); COMMIT").unwrap();
    stdout(&run.wait_with_output().unwrap());
    p.sql("INSERT INTO late VALUES (3)");
    assert_eq!(
        p.drain().rows("SELECT id FROM late UNION ALL SELECT -id FROM src ORDER BY 1"),
        "-2 | -1 | 1 | 2 | 3"
    );
}

#[test]
fn a_restored_destination_gets_a_new_snapshot_and_a_copy_its_own_slot() {
    let p = Captured::in_project(Project::on(Kind::DuckDb), TABLE);
    p.capture("", MIRROR).drain();
    fs::copy(p.path("loadline.duckdb"), p.path("backup.duckdb")).unwrap();
    p.sql("INSERT INTO src VALUES (2, 0); DELETE FROM src WHERE id = 1");
    assert_says(&report(&p, &["--db", "backup.duckdb", "--dry-run"]).to_string(), &["skipped"]);
    p.drain();
    fs::copy(p.path("backup.duckdb"), p.path("loadline.duckdb")).unwrap();
    assert_eq!(verified(&p), "t: 2 pending");
    assert_eq!(p.reads_again_because("is ahead of the target").table(), "2,0");

    assert_says(
        &report(&p, &["--db", "backup.duckdb"]).to_string(),
        &["the slot is no longer", "pg_drop_replication_slot"],
    );
    assert_eq!(p.drain().left_on_server(), "2,2");
}

#[test]
fn each_table_of_one_commit_has_its_load_in_the_history() {
    let p = Captured::with(&format!("{TABLE}; CREATE TABLE other (id int PRIMARY KEY)"));
    p.capture_set(r#"["src", "other"]"#).drain();
    assert_eq!(p.json(&["state", "history"]).as_array().unwrap().len(), 2);
    assert_says(&p.ok(&["status", "--max-age", "1h"]), &["src", "other"]);
}

#[test]
fn a_publication_that_was_dropped_is_made_again() {
    let p = Captured::with(TABLE);
    p.capture("", MIRROR).drain();
    p.sql(&format!("DROP PUBLICATION {}", p.sql("SELECT pubname FROM pg_publication")));
    p.sql("UPDATE src SET n = 1");
    p.reads_again_because("publication");
    p.sql("UPDATE src SET n = 2");
    assert_eq!(p.drain().table(), "1,2");
}

#[test]
fn tables_commit_together_in_whole_transactions_unless_each_has_its_own_log() {
    let p = Captured::with(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, n numeric(5, 2))",
    );
    let set = |b: &str| {
        p.pipeline(
            &(p.declare(
                "s",
                &format!(r#""max_changes_per_batch": 2, "tables": {{"a": {{}}, "b": {b}}}"#),
            ) + "LOAD * FROM s;"),
        )
    };
    set("{}");
    p.drain();
    p.sql("INSERT INTO a VALUES (1), (2), (3); INSERT INTO b VALUES (1, 1)");
    p.sql("INSERT INTO a VALUES (4); INSERT INTO b VALUES (2, 'NaN')");

    let failed = report(&p, &[]);
    let (counts, statuses) =
        (p.rows("SELECT (SELECT count(*) FROM a), count(*) FROM b"), fields(&failed, &["status"]));
    if Kind::under_test() == Kind::Delta {
        assert_eq!((counts.as_str(), statuses.as_str()), ("4,1", "success | failed"));
    } else {
        assert_eq!((counts.as_str(), statuses.as_str()), ("3,1", "skipped | failed"));
        assert_says(&failed.to_string(), &["the table `public.b`", "to leave it out"]);
    }
    set(r#"{"exclude": ["n"]}"#);
    assert_eq!(fields(&report(&p, &[]), &["status"]), "success | success");
    assert_eq!(p.rows("SELECT (SELECT count(*) FROM a), count(*) FROM b"), "4,2");
}

#[test]
fn runs_that_race_log_each_change_once() {
    let p = Captured::with(TABLE);
    p.capture("", LOG).drain();
    let start = |n: u32| {
        p.sql(&format!("UPDATE src SET n = {n}"));
        p.command(RUN).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for run in [1, 2, 3, 4].map(start) {
        stdout(&run.wait_with_output().unwrap());
    }
    assert_eq!(p.rows(LOGGED), "insert,1,0 | update,1,1 | update,1,2 | update,1,3 | update,1,4");
}

#[test]
fn following_goes_on_after_its_connection_is_cut() {
    let p = Captured::with(TABLE);
    p.capture(
        "",
        &format!("{ALL_MODES} CREATE OR REPLACE TABLE total AS SELECT sum(n)::INT AS n FROM t;"),
    );
    let following = Following::start(&p, RUN);
    following.until_it_has("FROM total", "0");
    p.sql("UPDATE src SET n = 1");
    following.until_it_has("FROM total", "1");
    p.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
    p.sql("INSERT INTO src VALUES (2, 5)");
    following.until_it_has("FROM total", "6");
    following.stop("-TERM");
    assert_eq!(p.rows(LOGGED), "insert,1,0 | update,1,1 | insert,2,5");
}

#[test]
fn a_run_that_is_refused_costs_a_history_no_version() {
    let p = Captured::with(&format!("{TABLE}; CREATE TABLE other (id int PRIMARY KEY, n int)"));
    let url = p.url_at("port", "postgres");
    let load = |tables| ["load", &url, "--tables", tables, "--cdc", "--mode", "historic"];
    p.ok(&load("src,other"));
    p.sql("UPDATE src SET n = 1");
    p.sql("UPDATE src SET n = 2");
    assert_says(&p.fails(&load("other")), &["no pattern matches `public.src`", "`!public.src`"]);
    p.fails(&[&load("src,other")[..6], &["merge", "--only", "other"]].concat());
    assert_eq!(fields(&p.json(&load("src,other")), &["warnings"]), "[] | []");
    assert_eq!(p.rows("SELECT n FROM src ORDER BY ValidFrom"), "0 | 1 | 2");

    assert_says(
        &p.json(&load("other,!src")).to_string(),
        &["the changes for `src` are no longer kept"],
    );
    p.sql("DROP TABLE other");
    p.ok(&[&load("other,!src")[..], &["--drop-slot"]].concat());
    assert_eq!(p.left_on_server(), "0,0");
}

#[test]
fn a_repair_gets_past_a_bad_value_that_the_source_has_corrected() {
    let p = Captured::with("CREATE TABLE src (id int PRIMARY KEY, n numeric(5, 2))");
    p.capture("", MIRROR).drain();
    p.sql("INSERT INTO src VALUES (1, 'NaN'); UPDATE src SET n = 2");
    assert_says(&p.fails(RUN), &["NaN", "pass --repair"]);
    p.run_with(&["--repair"]).warns(&["a change cannot be loaded"]);
    assert_eq!(p.drain().table(), "1,2.00");
}
