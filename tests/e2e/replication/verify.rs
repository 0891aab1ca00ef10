//! `--verify` and `--repair`.

use serde_json::json;

use super::{loads, report, verified};
use crate::postgres::Postgres;
use crate::project::{Project, RUN, assert_says};

fn loaded(mode: &str, params: &str) -> Postgres {
    let p = Postgres::with(
        "CREATE TABLE t (id int PRIMARY KEY, v text, n int);
         INSERT INTO t SELECT n, 'v' || n, n FROM generate_series(1, 6) n",
    );
    p.pipeline(&format!(
        r#"SOURCE s TYPE POSTGRES PARAMS {{
             "url": "{}", "table": "t", "sync_mode": "incremental", "cursor_field": "n" {params}
           }};
           LOAD t FROM s MODE {mode};"#,
        p.url()
    ));
    p.run();
    assert_eq!(verified(&p), "");
    p
}

const DELETING: &str = r#", "delete_missing": "hard", "delete_scope": "table""#;

#[test]
fn rows_changed_in_the_target_are_found_and_mended() {
    let p = loaded("MERGE KEY (id)", DELETING);
    let whole = p.table();
    p.tamper("UPDATE t SET v = NULL WHERE id = 1").tamper("DELETE FROM t WHERE id = 2");
    p.tamper("INSERT INTO t (id, v, n) VALUES (9, 'x', 1)");
    let before = p.snapshot();
    assert_eq!(verified(&p), "t: 1 missing, t: 1 different, t: 1 extra");
    let examples = loads(&report(&p, &["--verify"]))[0]["verify"]["examples"].clone();
    let different = json!({"kind": "different", "key": {"id": "1"}, "columns": ["v"]});
    assert!(examples.as_array().unwrap().contains(&different), "{examples}");
    assert_says(&p.fails(&[RUN, &["--verify"]].concat()), &["1 missing", "--repair"]);
    assert_eq!(p.snapshot(), before);

    p.run_with(&["--repair"]);
    assert_eq!(p.table(), whole);
    assert_eq!(verified(&p), "");
}

#[test]
fn rows_changed_in_the_source_behind_the_cursor_are_mended_and_kept_rows_stay() {
    let p = loaded("MERGE KEY (id)", "");
    // A later run settles these rows, which the connector would else take for late commits.
    p.sql("UPDATE t SET v = 'w' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (0, 'o', 0)");
    p.run();
    let found = verified(&p);
    assert!(found.ends_with("t: 1 kept"), "{found}");
    p.run_with(&["--repair"]);
    assert_eq!(p.column("v"), "o | v2 | v3 | v4 | v5 | v6 | w");
    assert_eq!(verified(&p), "t: 1 kept");
}

#[test]
fn what_the_next_run_will_read_is_no_alarm() {
    let p = loaded("MERGE KEY (id)", "");
    let mut open = p.session("BEGIN; UPDATE t SET v = 'late', n = 7 WHERE id = 2");
    p.sql("UPDATE t SET v = 'new', n = 8 WHERE id = 1");
    p.run();
    open.batch_execute("COMMIT; INSERT INTO t VALUES (9, 'v9', 9)").unwrap();
    assert_eq!(verified(&p), "t: 2 pending");
    p.run();
    assert_eq!(verified(&p), "");
}

#[test]
fn a_keyless_table_compares_as_a_multiset() {
    let p = Project::new();
    p.csv("v,n\na,1\na,1\nb,1\nc,2\n").incremental(r#""cursor_field": "n""#).run();
    p.tamper("DELETE FROM t WHERE v = 'a'").tamper("INSERT INTO t VALUES ('a', 1), ('b', 1)");
    assert_eq!(verified(&p), "t: 1 missing, t: 1 kept");
    p.run_with(&["--repair"]);
    assert_eq!(p.column("v"), "a | a | b | b | c");
    p.add("d,3\n");
    assert_eq!(verified(&p), "t: 1 kept, t: 1 pending");
}

#[test]
fn a_replaced_table_has_extra_rows_and_no_kept_ones() {
    let p = Project::new();
    p.csv("v\na\nb\n")
        .pipeline(r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv"}; LOAD t FROM s;"#)
        .run();
    assert_eq!(verified(&p), "");
    p.tamper("UPDATE t SET v = 'x' WHERE v = 'a'");
    assert_eq!(verified(&p), "t: 1 missing, t: 1 extra");
    p.run_with(&["--repair"]);
    assert_eq!(p.table(), "a | b");
}

#[test]
fn a_repair_keeps_a_soft_delete_soft_and_gives_a_history_a_version() {
    let p = loaded("MERGE KEY (id)", r#", "delete_missing": "soft", "delete_scope": "table""#);
    p.sql("DELETE FROM t WHERE id = 2");
    assert_eq!(verified(&p), "t: 1 extra");
    p.run_with(&["--repair"]);
    assert_eq!(p.rows("SELECT count(*) FROM t"), "6");
    assert_eq!(verified(&p), "");

    let p = loaded("HISTORIC KEY (id)", "");
    p.tamper("UPDATE t SET v = 'x' WHERE id = 1");
    assert_eq!(verified(&p), "t: 1 different");
    p.run_with(&["--repair"]);
    assert_eq!(p.rows("SELECT v, IsCurrent FROM t WHERE id = 1 ORDER BY 1"), "v1,true | x,false");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_folders_files_are_compared_and_a_new_file_is_pending() {
    let p = Project::new();
    p.write("in/1.csv", "id,v\n1,a\n2,b\n").pipeline(
        r#"SOURCE s TYPE CSV PARAMS {"path": "in", "sync_mode": "incremental"}; LOAD t FROM s;"#,
    );
    p.run();
    p.write("in/2.csv", "id,v\n3,c\n").tamper("DELETE FROM t WHERE id = 1");
    assert_eq!(verified(&p), "t: 1 missing, t: 1 pending");
    p.run_with(&["--repair"]);
    p.run();
    assert_eq!(p.table(), "1,a | 2,b | 3,c");
}

#[test]
fn before_a_first_load_every_row_is_missing() {
    let p = Project::new();
    p.csv("id,n\n1,1\n").incremental(r#""cursor_field": "n""#);
    assert_eq!(verified(&p), "t: 1 missing");
    assert!(!p.path("loadline.duckdb").exists());
}

#[test]
fn an_appended_row_that_its_key_and_cursor_tell_is_mended_in_place() {
    let p = loaded("APPEND", r#", "primary_key": "id""#);
    p.sql("UPDATE t SET v = 'late', n = 7 WHERE id = 2");
    p.run();
    p.sql("UPDATE t SET v = 'quiet' WHERE id = 1");
    assert_eq!(verified(&p), "t: 1 different, t: 1 kept");
    p.run_with(&["--repair"]);
    assert_eq!(p.rows("SELECT v FROM t WHERE id < 3 ORDER BY n"), "quiet | v2 | late");
    assert_eq!(verified(&p), "t: 1 kept");
}

#[test]
fn a_column_that_appended_rows_lack_is_named_until_a_repair_fills_it() {
    let p = loaded("APPEND", "");
    let uncompared = || loads(&report(&p, &["--verify"]))[0]["verify"]["uncompared"].clone();
    p.sql("ALTER TABLE t ADD z int DEFAULT 7");
    p.run();
    assert_eq!(uncompared(), json!(["z"]));
    p.run_with(&["--repair"]);
    assert_eq!((uncompared(), p.rows("SELECT sum(z) FROM t")), (json!([]), "42".to_owned()));
}
