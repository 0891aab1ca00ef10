//! Merges: one row for each key, and always the newest.

use crate::destination::Kind;
use crate::project::{Project, RUN, incremental_source, on_both_backends};

const MERGE: &str = r#""cursor_field": "ts", "primary_key": "id", "split_size": 8"#;

#[test]
fn the_greatest_cursor_wins_and_then_the_last() {
    on_both_backends(|p| {
        p.incremental(MERGE).csv("id,v,ts\n1,new,2024-01-01 11:00\n1,old,2024-01-01 10:00\n");
        p.run().warns(&["duplicate keys"]);
        assert_eq!(p.column("v"), "new");
        assert_eq!(p.add("1,newer,2024-01-01 11:00\n").run().counts(), [2, 0, 1]);
        assert_eq!(p.column("v"), "newer");
    });
}

#[test]
fn null_matches_null_in_any_order_of_columns() {
    on_both_backends(|p| {
        for (round, key) in ["a, b", "b, a", "a, b"].into_iter().enumerate() {
            p.csv(&format!("a,b,v\n1,,{round}\n"));
            p.pipeline(&format!(r#"SOURCE s TYPE CSV PARAMS {{"path": "in.csv"}}; LOAD t FROM s MODE MERGE KEY ({key});"#)).run();
            assert_eq!(p.table(), format!("1,,{round}"));
        }
    });
}

#[test]
fn keys_and_values_are_not_run_together() {
    let p = Project::new();
    let load =
        || p.json(&["load", "in.csv", "t", "--key", "a,b"])["loads"][0]["rows_updated"].clone();
    p.csv("a,b,x,y\n1,23,,v\n12,3,u,u\n");
    load();
    p.csv("a,b,x,y\n1,23,v,\n12,3,u,u\n");
    assert_eq!(load(), 1);
    assert_eq!(p.table(), "1,23,v, | 12,3,u,u");
}

#[test]
fn a_change_is_merged_whether_or_not_its_cursor_has_moved() {
    let p = Project::new();
    p.incremental(MERGE).csv("id,v,ts\n1,same,5\n2,old,5\n3,same,5\n").run();
    assert_eq!(p.csv("id,v,ts\n1,same,5\n2,newer,5\n3,same,6\n4,x,5\n").run().counts(), [4, 1, 2]);
    assert_eq!(p.table(), "1,same,5 | 2,newer,5 | 3,same,6 | 4,x,5");
}

#[test]
fn an_older_row_replaces_only_one_from_the_future() {
    let p = Project::new();
    p.incremental(MERGE).csv("id,v,ts\n1,kept,2024-01-05\n2,wrong,9999-01-01\n").run();
    p.ok(&["state", "reset", "--all"]);
    assert_eq!(
        p.csv("id,v,ts\n1,stale,2024-01-04\n2,mended,2024-01-04\n").run().counts(),
        [2, 0, 1]
    );
    assert_eq!(p.column("id, v"), "1,kept | 2,mended");
}

#[test]
fn a_null_cursor_loses_in_a_log_of_changes_but_updates_a_unique_key() {
    let p = Project::new();
    p.incremental(MERGE).csv("id,v,ts\n1,old,\n1,new,5\n2,x,9\n").run();
    assert_eq!(p.run().counts(), [2, 0, 0]);
    p.csv("id,v,ts\n1,set,5\n").run_with(&["--full-refresh"]);
    p.csv("id,v,ts\n1,unset,\n").run();
    assert_eq!(p.table(), "1,unset,");
}

#[test]
fn a_merge_leaves_one_row_of_a_key_that_was_appended_twice() {
    let p = Project::new();
    let source = incremental_source("s", "in.csv", r#""cursor_field": "ts""#);
    p.csv("id,rowid,ts\n1,a,2024-01-01\n1,b,2024-01-02\n")
        .pipeline(&format!("{source} LOAD t FROM s;"))
        .run();
    p.add("1,c,2024-01-03\n")
        .pipeline(&format!("{source} LOAD t FROM s MODE MERGE KEY (id);"))
        .run();
    assert_eq!(p.table(), "1,c,2024-01-03");
}

#[test]
fn a_table_of_the_users_own_keeps_its_definition() {
    let p = Project::on(Kind::DuckDb);
    p.rows(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, ts TIMESTAMP, twice AS (id * 2), note TEXT \
         DEFAULT 'none'); COMMENT ON TABLE t IS 'Mine'",
    );
    p.incremental(MERGE).csv("ID,ts\n1,2024-01-01\n").run();
    p.tamper("UPDATE t SET note = 'seen'");
    p.add("1,2024-01-02\n2,2024-01-02\n").run();
    assert_eq!(p.column("id, twice, note, day(ts)"), "1,2,seen,2 | 2,4,none,2");
    assert_eq!(p.types(), "INTEGER | TIMESTAMP | INTEGER | VARCHAR");
    assert!(
        p.rows("SELECT comment FROM duckdb_tables() WHERE table_name = 't'").starts_with("Mine [")
    );
}

#[test]
fn one_duplicate_among_many_rows_is_found() {
    let rows = "SELECT range // 7 - 9000 AS a, (range % 7)::TINYINT AS b FROM range(120000)";
    for (more, count) in [
        ("(-9001, 6)", "120001"),
        ("(-9000, 6)", "120000"),
        ("(NULL, 0), (NULL, 0)", "120001"),
        ("(9e18::BIGINT, 0)", "120001"),
    ] {
        let p = Project::new();
        p.pipeline(&format!(
            "CREATE TABLE t MODE MERGE KEY (a, b) AS {rows} UNION ALL VALUES {more};"
        ))
        .ok(RUN);
        assert_eq!(p.column("count(*)"), count, "{more}");
    }
}
