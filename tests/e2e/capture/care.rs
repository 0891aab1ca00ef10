//! The source is never harmed: its updates go on, and its log is let go.

use super::{Captured, MIRROR, OWN_SLOTS};
use crate::project::{RUN, assert_says};
use crate::replication::{fields, report};

const PUBLISHED: &str = "SELECT tablename FROM pg_publication_tables ORDER BY 1";

#[test]
fn only_tables_with_an_identity_are_published_and_the_others_are_replaced() {
    let p = Captured::with(
        "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY, n int);
         CREATE TABLE child () INHERITS (b); CREATE TABLE keyless (id int, n int);
         CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, n int);
         CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY, n int);
         INSERT INTO a VALUES (1, 0); INSERT INTO keyless VALUES (1, 0); INSERT INTO child VALUES (1, 0)",
    );
    let load = ["load", &p.url_at("port", "postgres"), "--tables", "public.*", "--cdc"];
    let first = p.json(&load);
    assert_eq!(
        fields(&first, &["target", "mode"]),
        "a merge | b merge | child replace | deferred replace | keyless replace | scratch replace"
    );
    assert_says(&first.to_string(), &["replaced on each run", "REPLICA IDENTITY FULL", "unlogged"]);
    assert_eq!(p.sql(PUBLISHED), "a | b");
    p.sql("UPDATE keyless SET n = 1; UPDATE deferred SET n = 1; UPDATE b SET n = 1");

    p.sql("ALTER TABLE a DROP CONSTRAINT a_pkey; ALTER TABLE keyless ADD PRIMARY KEY (id)");
    p.ok(&load);
    assert_eq!(p.sql(PUBLISHED), "b | keyless");
    p.sql("UPDATE a SET n = 2; UPDATE keyless SET n = 2");
    p.ok(&load);
    assert_eq!(p.rows("FROM a UNION ALL FROM keyless"), "1,2 | 1,2");

    assert_says(
        &p.ok(&[&load[..], &["--drop-slot"]].concat()),
        &["the slot loadline_", "the publication"],
    );
    assert_eq!(p.left_on_server(), "0,0");
}

#[test]
fn a_history_whose_table_loses_its_identity_is_kept_and_the_table_unpublished() {
    let p = Captured::with(
        "CREATE TABLE src (id int PRIMARY KEY, n int); INSERT INTO src VALUES (1, 0)",
    );
    p.capture_set(r#"{"public.*": {"mode": "historic"}}"#).drain();
    p.sql("ALTER TABLE src REPLICA IDENTITY NOTHING");
    assert_says(&p.fails(RUN), &["keeps the table's past", "no replica identity"]);
    p.sql("UPDATE src SET n = 1");
    assert_eq!(p.rows("SELECT id, n, IsCurrent FROM src"), "1,0,true");
}

#[test]
fn the_slot_advances_while_only_other_tables_change() {
    let p = Captured::with("CREATE TABLE src (id int PRIMARY KEY); CREATE TABLE other (id int)");
    p.capture("", MIRROR).drain();
    for _ in 0..2 {
        p.sql("INSERT INTO other SELECT generate_series(1, 1000)");
        let end = p.sql("SELECT pg_current_wal_insert_lsn()");
        p.drain();
        assert_eq!(p.sql(&format!("SELECT confirmed_flush_lsn >= '{end}' {OWN_SLOTS}")), "t");
    }
    let status = &p.json(&["status"])[0];
    assert_eq!(status["slot"], p.sql(&format!("SELECT slot_name {OWN_SLOTS}")));
    assert!(status["retained_log_bytes"].as_u64().unwrap() > 0);

    p.sql("SET synchronous_commit = off; INSERT INTO src VALUES (1)");
    assert_eq!(p.drain().table(), "1");

    p.capture("", "LOAD t FROM s MODE REPLACE;")
        .run()
        .warns(&["no longer loaded by the change capture", "--drop-slot"]);
}

#[test]
fn a_table_joins_by_its_own_snapshot_and_only_takes_the_others_along() {
    let p = Captured::with("CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1), (2)");
    p.capture_set(r#"["public.*"]"#).drain();
    p.sql("CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1), (2); INSERT INTO a VALUES (3)");
    let read =
        |flags: &[&str]| fields(&report(&p, flags), &["target", "rows_processed", "warnings"]);
    assert_eq!(read(&["--dry-run"]), "a 0 [] | b 0 []");
    assert_eq!(p.sql(PUBLISHED), "a");
    assert_eq!(read(&[]), "a 1 [] | b 2 []");

    p.sql("INSERT INTO a VALUES (4); INSERT INTO b VALUES (3)");
    assert_eq!(read(&["--only", "b", "--full-refresh"]), "a 1 [] | b 3 []");
    assert_eq!(read(&[]), "a 0 [] | b 0 []");
}

#[test]
fn two_commands_on_one_table_have_a_slot_each() {
    let p = Captured::with("CREATE TABLE src (id int PRIMARY KEY)");
    let url = p.url_at("port", "postgres");
    for row in 1..=2 {
        p.sql(&format!("INSERT INTO src VALUES ({row})"));
        for target in ["a", "b"] {
            let report = p.json(&["load", &url, target, "--table", "src", "--cdc"]);
            assert_eq!(fields(&report, &["rows_processed", "warnings"]), "1 []");
        }
    }
    assert_eq!(p.left_on_server(), "2,2");
}
