//! Each fault gets one error with its place and remedy, and changes neither rows nor state.

use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says, on_both_backends};

const BY_TIME: &str = r#""cursor_field": "ts""#;

fn after_a_load(test: impl Fn(&Project)) {
    on_both_backends(|p| {
        p.incremental(BY_TIME).csv("id,ts\n1,2024-01-01\n").run();
        test(p.add("2,2024-01-02\n"));
    });
}

#[test]
fn a_missing_file() {
    after_a_load(|p| {
        std::fs::remove_file(p.path("in.csv")).unwrap();
        p.refuses(&["`in.csv` does not exist", "p.sf, line 1", "help:"]);
    });
}

#[test]
fn an_unknown_cursor_column() {
    after_a_load(|p| {
        p.incremental(r#""cursor_field": "tz""#).refuses(&[
            "no column `tz`",
            "line 1, column 73",
            "id, ts",
        ])
    });
}

#[test]
fn incremental_with_no_cursor() {
    after_a_load(|p| {
        p.incremental("").refuses(&["no `cursor_field`", "line 1, column 45", "help:"])
    });
}

#[test]
fn a_bad_row() {
    after_a_load(|p| p.add("3,soon\n").refuses(&["`soon`", "in.csv, line 4", "help:"]));
}

#[test]
fn a_syntax_error() {
    after_a_load(|p| p.pipeline("\nLOAD t FORM s;").refuses(&["FROM", "p.sf, line 2, column 8"]));
}

#[test]
fn a_missing_plugin() {
    after_a_load(|p| {
        p.pipeline("SOURCE s TYPE ftp; LOAD t FROM s;").refuses(&[
            "`ftp`",
            "line 1",
            "--plugin-dir",
        ])
    });
}

#[test]
fn a_lookback_that_does_not_suit_its_cursor() {
    after_a_load(|p| {
        p.incremental(r#""cursor_field": "ts", "lookback": 3"#).refuses(&["lookback", "3 days"])
    });
}

#[test]
fn columns_that_clash() {
    after_a_load(|p| p.csv("id,ID,ts\n").refuses(&["`id` and `ID`", "in.csv, line 1"]));
}

#[test]
fn a_misspelled_parameter_is_warned_of() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id", "delimeter": ",", "batch_size": 5"#).csv("id\n1\n");
    let load = p.run().warns(&["`delimeter`", "`delimiter`"]);
    assert_eq!(load.0["warnings"].as_array().unwrap().len(), 1);
}

#[test]
fn wrong_usage_exits_with_2() {
    for arguments in
        [&["pipeline"][..], &["state", "reset"], &["load", "a.csv", "t", "--mode", "sideways"]]
    {
        let output = Project::new().command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_says(&String::from_utf8_lossy(&output.stderr), &["--help"]);
    }
}

#[test]
fn parameters_that_do_not_suit_the_columns() {
    let p = Project::new();
    p.csv("id,ts\n1,2024-01-01\n");
    p.incremental(r#""cursor_field": "ts, id""#).refuses(&["`ts, id`", "as a list"]);
    p.incremental(r#""cursor_field": "ts", "source_column": "ID""#)
        .refuses(&["a column `ID` of its own", "another name"]);
    p.incremental(BY_TIME).csv("_loadline_n,ts\n").refuses(&["cannot be named `_loadline_n`"]);
    p.parquet("in.parquet", "SELECT [1] AS tags");
    assert_says(
        &p.fails(&["load", "in.parquet", "t", "--cursor", "tags"]),
        &["`tags`", "cannot be a cursor"],
    );
}

#[test]
fn a_backfill_with_no_range() {
    after_a_load(|p| {
        for (flags, cause) in [
            (&["--from", "2024-01-02", "--to", "2024-01-02"][..], "is empty"),
            (&["--from", "soon"], "--from does not suit the cursor `ts`"),
        ] {
            assert_says(&p.fails(&[RUN, flags].concat()), &[cause]);
        }
        p.pipeline("CREATE TABLE t AS SELECT 2 AS id;");
        assert_says(&p.fails(&[RUN, &["--from", "1"]].concat()), &["nothing to backfill"]);
        assert_eq!(p.column("id"), "1");
    });
}

#[test]
fn a_reset_to_a_value_that_cannot_be() {
    after_a_load(|p| {
        let state = p.json(&["state", "list"]);
        for (to, cause) in [("2999-01-01", "in the future"), ("soon", "`soon`")] {
            assert_says(&p.fails(&["state", "reset", "--source", "s", "--to", to]), &[cause]);
        }
        assert_eq!(p.json(&["state", "list"]), state);
    });
}

#[test]
fn a_target_that_is_a_view() {
    // A lake has no views.
    let p =
        if Kind::under_test() == Kind::Delta { Project::on(Kind::DuckDb) } else { Project::new() };
    p.tamper("CREATE VIEW t AS SELECT 1 AS id");
    p.incremental(BY_TIME).csv("id,ts\n").refuses(&["`t` is a view"]);
}

#[test]
fn a_query_that_lacks_its_key() {
    Project::new()
        .pipeline("CREATE TABLE t MODE MERGE KEY id AS SELECT 1 AS n;")
        .refuses(&["no column `id`", "columns are: n"]);
}

#[test]
fn an_export_onto_the_database() {
    let p = Project::on(Kind::DuckDb);
    p.pipeline("CREATE TABLE t AS SELECT 1;").ok(RUN);
    p.pipeline("EXPORT t TO 'loadline.duckdb' TYPE CSV;").refuses(&["it is the database"]);
}
