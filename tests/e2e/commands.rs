//! The commands, their flags and their JSON.

use std::fs;

use serde_json::{Value, json};

use crate::project::{
    Project, RUN, assert_says, incremental_source, on_both_backends, on_both_backends_of_a_file,
    repository,
};

const BY_ID: &str = r#""cursor_field": "id""#;

#[test]
fn the_example_reports_its_second_run_in_full() {
    let (p, example) = (Project::new(), repository().join("examples/incremental"));
    let read = |name| fs::read_to_string(example.join(name)).unwrap();
    let run = || p.json(&["pipeline", "run", "orders", "--vars", "data_dir=data"]);
    p.write("pipelines/orders.sf", read("orders.sf")).write("data/orders.csv", read("orders.csv"));
    run();
    p.write("data/orders.csv", read("orders.csv") + &read("later.txt"));
    let mut report = run();
    report["loads"][0]["duration_ms"] = 0.into();
    let (previous, new) = ("2024-01-15 12:00:00", "2024-01-16 11:00:00");
    let load = json!({
        "status": "success", "source_name": "orders", "target": "orders_table",
        "sync_mode": "incremental", "mode": "merge", "incremental": true,
        "filter": "updated_at >= 2024-01-15 12:00:00 OR updated_at IS NULL",
        "previous_watermark": previous, "new_watermark": new,
        "watermarks": [{"column": "updated_at", "previous": previous, "new": new}],
        "rows_processed": 3, "rows_inserted": 2, "rows_updated": 0, "rows_deleted": 0,
        "rows_rejected": 0, "rows_skipped": 0, "duration_ms": 0, "warnings": [],
    });
    assert_eq!((&report["status"], &report["loads"]), (&json!("success"), &json!([load])));
}

#[test]
fn a_full_source_replaces_or_appends_and_keeps_its_order() {
    let p = Project::new();
    p.csv("v\nc\na\nb\n");
    for mode in ["replace", "replace", "append"] {
        p.ok(&["load", "in.csv", "t", "--mode", mode]);
    }
    assert_eq!(p.rows("FROM t"), "c | a | b | c | a | b");
}

#[test]
fn a_dry_run_shows_the_filter_and_writes_nothing() {
    on_both_backends_of_a_file(|p| {
        p.incremental(BY_ID).csv("id\n1\n").run_with(&["--dry-run"]);
        assert!(!p.path("loadline.duckdb").exists() && !p.path("state").exists());
        p.run();
        let before = fs::read(p.path("loadline.duckdb")).unwrap();
        assert_says(&p.add("2\n").ok(&[RUN, &["--dry-run"]].concat()), &["id >= 1"]);
        assert!(fs::read(p.path("loadline.duckdb")).unwrap() == before);
    });
}

#[test]
fn a_full_refresh_rebuilds_a_shared_target_once_or_not_at_all() {
    let p = Project::new();
    let sources =
        incremental_source("a", "in.csv", BY_ID) + &incremental_source("b", "b.csv", BY_ID);
    p.csv("id\n1\n5\n")
        .write("b.csv", "id\n7\n")
        .pipeline(&(sources + "LOAD t FROM a; LOAD t FROM b;"))
        .run();
    p.csv("id\n2\n3,x\n").fails(&[RUN, &["--full-refresh"]].concat());
    assert_eq!(p.table(), "1 | 5 | 7");
    p.csv("id\n2\n").run_with(&["--full-refresh"]);
    assert_eq!((p.table(), &p.json(&["state", "list"])[0]["value"]), ("2 | 7".into(), &json!("2")));
}

#[test]
fn a_failure_stops_the_run_unless_told_to_keep_going() {
    let p = Project::new();
    let sources =
        incremental_source("good", "in.csv", BY_ID) + &incremental_source("bad", "none.csv", BY_ID);
    p.csv("id\n1\n").pipeline(
        &(sources + "LOAD a FROM good; LOAD b FROM bad; LOAD b FROM good; LOAD c FROM good;"),
    );
    let statuses = |flags: &[&str], code| {
        let output = p.command(RUN).arg("--json").args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        report["loads"]
            .as_array()
            .unwrap()
            .iter()
            .map(|load| load["status"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(statuses(&[], 1), "success failed skipped skipped");
    assert_eq!(statuses(&["--keep-going"], 1), "success failed skipped success");
    assert_eq!(statuses(&["--only", "C"], 0), "success");
    assert_says(&p.fails(&[RUN, &["--only", "d"]].concat()), &["no step writes `d`"]);
}

#[test]
fn a_reset_reads_again_and_is_in_the_history() {
    on_both_backends(|p| {
        p.incremental(BY_ID).csv("id\n1\n2\n3\n").run();
        assert_says(&p.fails(&["state", "reset", "--source", "other"]), &["no watermark"]);
        assert_says(
            &p.fails(&["state", "reset", "--all", "--to", "soon"]),
            &["`soon` is not a BIGINT"],
        );
        p.ok(&["state", "reset", "--pipeline", "p", "--target", "T", "--to", "2"]);
        assert_eq!(p.run().counts(), [2, 0, 0]);
        p.ok(&["state", "reset", "--cursor-field", "id"]);
        assert_eq!(p.run().without_warnings().counts(), [3, 0, 0]);
        p.add("x\n").fails(RUN);

        let history = p.json(&["state", "history"]);
        let brief =
            |event: &Value| format!("{} {}", event["kind"], event["status"]).replace('"', "");
        let events: Vec<_> = history.as_array().unwrap().iter().map(brief).collect();
        assert_eq!(
            events,
            [
                "load success",
                "reset success",
                "load success",
                "reset success",
                "load success",
                "load failed"
            ]
        );
    });
}

#[test]
fn validate_and_compile_touch_no_data_and_show_no_password() {
    let p = Project::new();
    p.write(
        "pipelines/a.sf",
        r#"SOURCE s TYPE CSV PARAMS {"path": "none.csv", "password": "hunter2"}; LOAD t FROM s;"#,
    );
    assert_eq!(p.json(&["pipeline", "validate"])[0]["valid"], true);
    assert_eq!(
        p.json(&["pipeline", "compile", "a"])["steps"][0]["source"]["params"]["password"],
        "***"
    );
    assert_says(
        &p.write("pipelines/b.sf", "LOAD t FROM s;").fails(&["pipeline", "validate"]),
        &["b.sf, line 1"],
    );
    assert_eq!(p.json(&["state", "list"]), json!([]));
    assert!(!p.path("loadline.duckdb").exists());
}

#[test]
fn query_prints_json_with_exact_values() {
    let sql = "SELECT 12345678901234567890.12 AS n, 'NaN'::DOUBLE AS f, NULL AS z, true AS b, ['a',
                 NULL] AS l,
               {'d': DATE 'infinity'} AS s, TIMESTAMPTZ '2024-01-01 10:00+02' AS t";
    let row = r#"{"n": 12345678901234567890.12, "f": "NaN", "z": null, "b": true, "l": ["a", null], "s": {"d": "infinity"}, "t": "2024-01-01 08:00:00+00:00"}"#;
    assert_eq!(Project::new().ok(&["query", sql, "--format", "json"]), format!("[\n  {row}\n]\n"));
}

#[test]
fn an_incremental_load_into_memory_is_warned_of() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\n1\n").run_with(&["--db", ":memory:"]).warns(&["in memory"]);
}
