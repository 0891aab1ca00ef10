//! A server or a load that is not fit for change capture gets the remedy, and nothing is left behind.

use std::process::{Command, Stdio};

use super::{Captured, MIRROR, OWN_SLOTS};
use crate::project::{RUN, assert_says, until};
use crate::server::SERVERS;

const TABLE: &str =
    "CREATE TABLE src (id int PRIMARY KEY, v text); INSERT INTO src VALUES (1, 'a')";

/// The statements between the backticks that follow "run".
fn remedy(error: &str) -> &str {
    error.split_once("run `").unwrap().1.split_once('`').unwrap().0
}

#[test]
fn each_remedy_can_be_run_as_it_is_printed() {
    let p = Captured::with(TABLE);
    let url = p.url_at("port", &p.role("capturer"));
    let load = ["load", &url, "t", "--table", "src", "--cdc"];
    for fault in ["may not replicate", "may not publish"] {
        let error = p.fails(&load);
        assert_says(&error, &[fault]);
        assert_eq!(p.left_on_server(), "0,0");
        p.sql(remedy(&error));
    }
    p.ok(&load);
    p.sql("DELETE FROM src; INSERT INTO src VALUES (2, 'b')");
    p.ok(&load);
    assert_eq!(p.table(), "2,b");

    // The role now owns the publication, so it can spare the table's owner.
    p.sql("ALTER TABLE src REPLICA IDENTITY NOTHING");
    p.ok(&load);
    p.sql("UPDATE src SET v = 'c'");
    p.ok(&[&load[..], &["--drop-slot"]].concat());
    assert_eq!(p.left_on_server(), "0,0");
}

#[test]
fn a_publication_of_the_owners_is_checked_and_never_changed() {
    let p = Captured::with(TABLE);
    p.capture(r#""publication": "Their's","#, MIRROR);
    for (definition, fault) in [
        ("", "lacks"),
        ("FOR TABLE src WHERE (id > 1)", "filters"),
        ("FOR TABLE src (id)", "filters"),
        ("FOR ALL TABLES WITH (publish = 'insert')", "leaves out some changes"),
    ] {
        p.sql(&format!(
            r#"DROP PUBLICATION IF EXISTS "Their's"; CREATE PUBLICATION "Their's" {definition}"#
        ));
        let error = p.fails(RUN);
        assert_says(&error, &[fault]);
        assert_eq!(p.left_on_server(), "0,1");
        p.sql(remedy(&error));
        p.ok(RUN);
        p.drop_slots();
    }
    p.sql("ALTER TABLE src REPLICA IDENTITY NOTHING");
    p.run().warns(&["its updates fail while it is published", "DROP TABLE"]);
}

#[test]
fn a_first_load_that_fails_takes_its_slot_and_publication_away() {
    let p = Captured::with(TABLE);
    assert_says(&p.capture(r#""exclude": ["misspelt"],"#, MIRROR).fails(RUN), &["misspelt"]);
    assert_eq!(p.left_on_server(), "0,0");
}

#[test]
fn a_slot_that_another_program_streams_is_left_to_it() {
    let p = Captured::with(TABLE);
    p.capture(&format!(r#""slot": "{}","#, p.database), MIRROR).drain();
    let program =
        std::path::Path::new(SERVERS["psql"].as_str().unwrap()).with_file_name("pg_recvlogical");
    let publication = p.sql("SELECT pubname FROM pg_publication");
    let mut other = Command::new(program)
        .args([
            "--start",
            "--no-loop",
            "--file=-",
            "--slot",
            &p.database,
            "--dbname",
            &p.url_at("port", "postgres"),
        ])
        .args(["-o", "proto_version=1", "-o", &format!("publication_names={publication}")])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    until(|| p.sql(&format!("SELECT active {OWN_SLOTS}")) == "t");
    let error = p.fails(RUN);
    other.kill().and_then(|()| other.wait()).unwrap();
    assert_says(&error, &["is in use by process", "pg_terminate_backend"]);
    until(|| p.sql(&format!("SELECT active {OWN_SLOTS}")) == "f");
}

#[test]
fn a_server_that_cannot_serve_says_what_to_set() {
    let p = Captured::with(TABLE);
    let fails = |url: &str| p.fails(&["load", url, "t", "--table", "src", "--cdc"]);
    let standby = crate::server::url("standby_port", "postgres", "postgres");
    assert_says(&fails(&standby), &["is a standby", "connect to the primary"]);
    let stock = crate::server::url("tls_port", "postgres", "postgres");
    assert_says(
        &fails(&stock),
        &["`wal_level` is `replica`", "ALTER SYSTEM SET wal_level = logical;"],
    );

    let mut spare = crate::server::connect("crowded_port", "postgres");
    spare.batch_execute(TABLE).unwrap();
    assert_says(
        &fails(&crate::server::url("crowded_port", "postgres", "postgres")),
        &["slots are taken", "max_replication_slots = 10;"],
    );
    assert_eq!(crate::server::rows(&mut spare, "SELECT count(*) FROM pg_publication"), "0");
}

#[test]
fn settings_that_cannot_go_with_it_are_refused() {
    let p = Captured::with(TABLE);
    for (params, loads, expected) in [
        (r#""cursor_field": "id","#, MIRROR, "remove the cursor"),
        (r#""source_column": "origin","#, MIRROR, "remove `source_column`"),
        (r#""on_bad_row": "reject","#, MIRROR, "remove `on_bad_row`"),
        (r#""primary_key": "v","#, MIRROR, "name a row by (id)"),
        (r#""exclude": ["id"],"#, MIRROR, "which is in the key"),
        (r#""slot": "No Name","#, MIRROR, "cannot be the name of a slot"),
        ("", "LOAD t FROM s; CREATE OR REPLACE TABLE t AS SELECT 1;", "another step writes it too"),
    ] {
        assert_says(&p.capture(params, loads).fails(RUN), &[expected]);
    }
    assert_says(
        &p.capture("", MIRROR).fails(&[RUN, &["--db", ":memory:"]].concat()),
        &["in memory"],
    );
    assert_says(
        &p.csv("id\n1\n").fails(&["load", "in.csv", "t", "--cdc"]),
        &["has no log of changes"],
    );
    assert_eq!(p.left_on_server(), "0,0");

    p.ok(&["load", "in.csv", "t"]);
    assert_says(&p.fails(RUN), &["change capture would remove its rows"]);
}

#[test]
fn the_feed_passes_the_conformance_checks() {
    let p = Captured::with(TABLE);
    let params = format!(
        r#"{{"url": "{}", "table": "src", "sync_mode": "cdc"}}"#,
        p.url_at("port", "postgres")
    );
    let findings = p.ok(&["plugin", "check", "postgres", "--params", &params]);
    assert_says(&findings, &["feed"]);
    assert_eq!(p.left_on_server(), "0,0");
}
