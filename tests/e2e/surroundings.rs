//! Faults of the machine: no folder, no reader, and sources that change under a read.

use std::fs;
use std::process::Stdio;

use crate::project::{Project, RUN, assert_says, stdout};

const BY_ID: &str = r#""cursor_field": "id""#;

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\n1\n");
    for flag in ["--db=in.csv/a.duckdb", "--state=sqlite:in.csv/a.sqlite"] {
        assert_says(&p.fails(&[RUN, &[flag]].concat()), &["cannot create the folder `in.csv`"]);
    }
}

#[test]
fn a_run_whose_output_is_closed_still_does_all_its_steps() {
    let p = Project::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    p.pipeline("CREATE TABLE u AS SELECT 1; CREATE TABLE t AS FROM u;");
    assert!(p.command(RUN).stdout(writer).stderr(Stdio::null()).status().unwrap().success());
    assert_eq!(p.table(), "1");
}

#[test]
fn a_file_that_shrinks_mid_read_is_read_again() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id", "split_size": 2"#).csv("id\n1\n2\n3\n4\n");
    let output = p.run_paused("MidScan", || _ = p.csv("id\n1\n5\n"));
    assert_says(&stdout(&output), &["rewritten while it was being read"]);
    assert_eq!(p.table(), "1 | 5");
}

#[test]
fn a_file_that_vanishes_mid_read_loads_nothing() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id", "split_size": 2"#).csv("id\n1\n").run();
    let output = p
        .add("2\n3\n4\n")
        .run_paused("MidScan", || fs::rename(p.path("in.csv"), p.path("away")).unwrap());
    assert_eq!(output.status.code(), Some(1));
    assert_says(&String::from_utf8_lossy(&output.stdout), &["`in.csv` does not exist"]);
    assert_eq!(p.table(), "1");
    fs::rename(p.path("away"), p.path("in.csv")).unwrap();
    assert_eq!(p.run().counts(), [4, 3, 0]);
}

#[test]
fn a_folder_whose_files_change_mid_read_gives_those_that_are_whole() {
    let p = Project::new();
    p.pipeline(r#"SOURCE s TYPE PARQUET PARAMS {"path": "in", "sync_mode": "incremental"}; LOAD t FROM s;"#);
    for id in 1..=3 {
        p.parquet(&format!("in/{id}.parquet"), &format!("SELECT {id} AS id"));
    }
    let output = p.run_paused("MidScan", || {
        fs::remove_file(p.path("in/2.parquet")).unwrap();
        p.write("in/3.parquet", "PAR1");
    });
    assert_says(&stdout(&output), &["vanished", "3.parquet` has no footer yet"]);
    assert_eq!(p.table(), "1");
    p.parquet("in/3.parquet", "SELECT 3 AS id").run();
    assert_eq!(p.table(), "1 | 3");
}
