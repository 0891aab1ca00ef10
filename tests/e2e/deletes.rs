//! Delete inference: only rows that have really left the source.

use serde_json::json;

use crate::entities::{entity, run, term};
use crate::project::{Project, incremental_source};

fn deleting<'a>(p: &'a Project, params: &str, mode: &str) -> &'a Project {
    let source = incremental_source(
        "s",
        "in.csv",
        &format!(r#""cursor_field": "n", "primary_key": "id", {params}"#),
    );
    p.pipeline(&format!("{source} LOAD t FROM s {mode};"))
}

#[test]
fn a_slice_speaks_only_for_its_window() {
    let p = Project::new();
    entity(
        &p,
        json!({
            "watermark": [term("n", "and", 0, "'${last_value}'")],
            "settings": {"delete_missing": true},
        }),
    );
    p.parquet(
        "bronze/files/orders/a.parquet",
        "FROM (VALUES (1, 50), (2, 100), (3, 100)) v (id, n)",
    );
    p.parquet("b.parquet", "FROM (VALUES (2, 200), (4, 500)) v (id, n)");
    run(&p, &["--slice", "a.parquet"]);
    run(&p, &["--slice", "b.parquet"]).without_warnings();
    assert_eq!(
        p.column("id, deleted, source_filename"),
        "1,false,a.parquet | 2,false,b.parquet | 3,true,a.parquet | 4,false,b.parquet"
    );
}

#[test]
fn only_a_confirmed_absence_in_the_scope_is_a_delete() {
    for (params, mode, columns, expected) in [
        (r#""delete_missing": true"#, "", "id, deleted", "1,false | 2,true | 3,false | 4,false"),
        (r#""delete_missing": "hard""#, "", "id", "1 | 3 | 4"),
        (r#""delete_missing": "hard", "delete_scope": "table""#, "", "id", "3 | 4"),
        (
            r#""delete_missing": "hard""#,
            "MODE HISTORIC",
            "id, IsCurrent",
            "1,true | 2,false | 3,true | 4,true",
        ),
    ] {
        let p = Project::new();
        deleting(p.csv("id,n\n1,1\n2,5\n3,5\n4,5\n"), params, mode).run();
        // Row 1 goes from below the window, and row 3 only leaves the window.
        p.csv("id,n\n3,2\n4,5\n").run();
        assert_eq!(p.column(columns), expected);
    }
}

#[test]
fn nothing_is_inferred_where_absence_proves_nothing() {
    for (rows, reason) in [("", "source is empty"), ("2,5\n1,5,bad\n", "rejected")] {
        let p = Project::new();
        deleting(
            p.csv("id,n\n1,5\n2,5\n"),
            r#""delete_missing": "hard", "on_bad_row": "reject""#,
            "",
        )
        .run();
        p.csv("id,n\n").add(rows).run().warns(&["no deletes", reason]);
        assert_eq!(p.column("id"), "1 | 2");
    }
}

#[test]
fn several_sources_need_a_label_and_delete_only_their_own_rows() {
    let p = Project::new();
    let pipeline = |label: &str| {
        let source = |name| {
            format!(
                r#"SOURCE {name} TYPE CSV PARAMS {{"path": "{name}.csv", "delete_missing": "hard", {label}}}; LOAD t FROM {name} MODE MERGE KEY id;"#
            )
        };
        source("a") + &source("b")
    };
    p.write("a.csv", "id\n1\n2\n")
        .write("b.csv", "id\n3\n")
        .pipeline(&pipeline(""))
        .refuses(&["source_column"]);
    p.pipeline(&pipeline(r#""source_column": "origin""#)).run();
    p.write("a.csv", "id\n2\n").run();
    assert_eq!(p.table(), "2,a | 3,b");
}

#[test]
fn a_slice_deletes_nothing_by_a_cursor_that_shaping_has_changed() {
    let p = Project::new();
    let watermark = [term("n", "and", 0, "${last_value}")];
    entity(
        &p,
        json!({
            "watermark": watermark,
            "transformations": ["id, n + 2 AS n"],
            "settings": {"delete_missing": "hard"},
        }),
    );
    run(
        p.parquet("a.parquet", "FROM (VALUES (1, 9), (2, 10)) v (id, n)"),
        &["--slice", "a.parquet"],
    );
    p.parquet("a.parquet", "FROM (VALUES (2, 10), (3, 15)) v (id, n)").fails(&[
        "entity",
        "run",
        "m.json",
        "--slice",
        "a.parquet",
    ]);
    assert_eq!(p.column("id"), "1 | 2");
}

#[test]
fn a_source_that_shares_its_table_unlabelled_deletes_nothing() {
    let p = Project::new();
    deleting(p.csv("id,n\n1,5\n"), r#""delete_missing": "hard""#, "").run();
    p.write("other.csv", "id,n\n2,5\n");
    p.ok(&["load", "other.csv", "t", "--cursor", "n", "--key", "id"]);
    p.run().warns(&["no deletes", "other sources"]);
    assert_eq!(p.column("id"), "1 | 2");
}

#[test]
fn files_that_are_not_read_again_lose_no_rows() {
    let p = Project::new();
    let source = incremental_source("s", "in", r#""primary_key": "id", "delete_missing": "hard""#);
    p.pipeline(&format!("{source} LOAD t FROM s;")).write("in/a.csv", "id\n1\n").run();
    p.write("in/b.csv", "id\n2\n").run().warns(&["no deletes", "were not read"]);
    assert_eq!(p.table(), "1 | 2");
}
