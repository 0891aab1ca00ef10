//! Folders with neither a key nor a cursor, where only the ledger keeps rows from doubling.

use crate::files::folder;
use crate::project::{Project, assert_says, incremental_source};

#[test]
fn with_neither_key_nor_cursor_files_are_never_read_twice() {
    let p = Project::new();
    folder(p.write("in/a.csv", "id\n1\n"), "csv", "").run();
    assert_says(&p.fails(&["state", "reset", "--source", "s"]), &["would double rows"]);
    p.tamper("DROP TABLE t; CREATE TABLE t AS SELECT CAST(1 AS BIGINT) AS id");
    p.refuses(&["`t` was replaced", "would double rows", "--full-refresh"]);
    assert_eq!(p.run_with(&["--full-refresh"]).counts(), [1, 1, 0]);
}

#[test]
fn a_file_that_is_seen_half_rewritten_gives_only_its_new_rows() {
    let p = Project::new();
    folder(p.write("in/a.csv", "id\n1\n2\n"), "csv", "").run();
    p.write("in/a.csv", "id\n1\n").run().warns(&["has changed"]);
    p.write("in/a.csv", "id\n1\n2\n3\n").run().without_warnings();
    assert_eq!(p.table(), "1 | 2 | 3");
}

#[test]
fn a_folder_that_was_loaded_whole_or_under_another_name_is_not_loaded_again() {
    let p = Project::new();
    let incremental = ["load", "in", "t", "--param", "sync_mode=incremental"];
    p.write("in/a.csv", "id\n1\n").ok(&incremental[..3]);
    assert_says(&p.fails(&incremental), &["not loaded incrementally", "would double rows"]);
    p.ok(&[&incremental[..], &["--full-refresh"]].concat());
    folder(&p, "csv", "").refuses(&["`in` of the pipeline `load`", "would double rows"]);
    assert_eq!(p.table(), "1");
}

#[test]
fn a_table_that_one_source_rebuilds_is_refilled_by_the_other() {
    let p = Project::new();
    let load = |name| format!("{} LOAD t FROM {name};", incremental_source(name, name, ""));
    p.write("a/1.csv", "id\n1\n").write("b/1.csv", "id\n2\n").pipeline(&(load("a") + &load("b")));
    p.run();
    p.run_with(&["--full-refresh"]);
    assert_eq!(p.table(), "1 | 2");
    p.tamper("DELETE FROM t");
    p.run();
    assert_eq!(p.table(), "1 | 2");
}

#[test]
fn a_copy_of_the_table_that_another_source_adopts_is_not_refilled() {
    let p = Project::new();
    folder(p.write("in/a.csv", "id\n1\n"), "csv", "").run();
    p.tamper("CREATE TABLE u AS SELECT * FROM t; DROP TABLE t; ALTER TABLE u RENAME TO t");
    p.csv("id\n2\n").ok(&["load", "in.csv", "t", "--cursor", "id"]);
    p.refuses(&["would double rows"]);
}
