//! `status` and the JSON log, by which a scheduler watches the runs.

use serde_json::Value;

use super::shop;
use crate::postgres::Postgres;
use crate::project::{Project, RUN, assert_says, on_both_backends};

fn status(p: &Project) -> Vec<Value> {
    let output = p.command(&["status", "--json"]).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn status_fails_after_a_failed_run_or_when_a_target_is_stale() {
    on_both_backends(|p| {
        assert_says(&p.fails(&["status", "--max-age", "2h"]), &["nothing has been loaded"]);
        p.csv("id,n\n1,1\n2,5\n").incremental(r#""cursor_field": "n""#).run();
        p.ok(&["load", "in.csv", "copy"]);
        let first = status(p);
        let shown = |it: &Value| {
            format!("{} {} {} {}", it["target"], it["last_status"], it["rows"], it["watermark"])
        };
        assert_eq!(
            Vec::from_iter(first.iter().map(shown)),
            [r#""copy" "success" 2 null"#, r#""t" "success" 2 "5""#]
        );
        p.ok(&["status", "--max-age", "2h"]);
        assert_says(&p.fails(&["status", "--max-age", "0s"]), &["`t` has not been loaded since"]);

        p.run();
        let idle = status(p);
        assert!(idle[1]["last_success"].as_str() > first[1]["last_success"].as_str());

        p.add("3,6,extra\n").fails(RUN);
        assert_says(&p.fails(&["status"]), &["the last load of `t` failed"]);
        assert_eq!(status(p)[1]["last_success"], idle[1]["last_success"]);
        p.csv("id,n\n1,1\n2,5\n").run();
        p.ok(&["status"]);
    });
}

#[test]
fn status_fails_on_a_name_that_matches_no_stream() {
    let p = Project::new();
    p.csv("id,n\n1,1\n").incremental(r#""cursor_field": "n""#).run();
    p.ok(&["status", "--target", "T"]);
    for flag in ["--target", "--source", "--pipeline", "--entity"] {
        assert_says(&p.fails(&["status", flag, "misspelt"]), &["no stream matches"]);
    }
}

#[test]
fn a_sets_idle_run_counts_and_so_does_a_source_that_cannot_be_listed() {
    let p = Postgres::with(
        "CREATE TABLE a (id int PRIMARY KEY, updated_at int); INSERT INTO a VALUES (1, 1)",
    );
    shop(&p, r#""tables": "*""#).run();
    let first = status(&p);
    p.run();
    assert!(status(&p)[0]["last_success"].as_str() > first[0]["last_success"].as_str());

    p.sql("DROP TABLE a");
    p.fails(RUN);
    assert_says(&p.fails(&["status"]), &["`raw.a` failed", "no table matches"]);
}

#[test]
fn each_line_of_the_json_log_is_one_object() {
    let p = Project::new();
    p.csv("id,n\n1,1\n").incremental(r#""cursor_field": "n", "colour": 1"#);
    let log = || {
        let output = p.command(&[RUN, &["--log-format", "json", "-vv"]].concat()).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let has = |log: &[Value], level: &str, field: &str| {
        log.iter().any(|it| it["level"] == level && it["target"] == "t" && !it[field].is_null())
    };
    let first = log();
    assert!(has(&first, "warning", "time") && has(&first, "info", "rows_inserted"), "{first:?}");
    p.add("1,2,3\n");
    assert!(has(&log(), "error", "place"));
}
