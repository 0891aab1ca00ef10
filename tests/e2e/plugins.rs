//! The host against a connector that is slow, pages, fails and misbehaves.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::destination::Kind;
use crate::project::{BUILT, Project, RUN, assert_says};

fn scripted<'a>(project: &'a Project, params: &str) -> &'a Project {
    project.pipeline(&format!(
        r#"SOURCE s TYPE scripted PARAMS {{"sync_mode": "incremental", {params}}}; LOAD t FROM s;"#
    ))
}

fn project() -> Project {
    let project = Project::new();
    project.with_plugin("scripted");
    project
}

#[test]
fn the_host_filters_for_a_connector_that_does_not() {
    let p = project();
    scripted(&p, r#""cursor_field": "n", "up_to": 3"#).run();
    assert_eq!(
        scripted(&p, r#""cursor_field": "n", "up_to": 5, "fault": "pending", "times": 3"#)
            .run()
            .counts(),
        [3, 2, 0]
    );
}

#[test]
fn a_position_carries_a_load_from_page_to_page() {
    let p = project();
    assert_eq!(scripted(&p, r#""page": 2, "up_to": 5"#).run().counts(), [5, 5, 0]);
    assert_eq!(scripted(&p, r#""page": 2, "up_to": 6"#).run().counts(), [1, 1, 0]);
    // A scan that finds nothing gives no position, and the stored one stays.
    for _ in 0..2 {
        assert_eq!(p.run().without_warnings().counts(), [0, 0, 0]);
    }
    assert_says(&p.rows("SELECT receipt FROM _loadline.receipts"), &["numbers://me@here"]);
    assert_says(&p.fails(&["state", "reset", "--all"]), &["double rows", "--full-refresh"]);
    p.run_with(&["--full-refresh"]);
    assert_eq!(p.table(), "1 | 2 | 3 | 4 | 5 | 6");
}

#[test]
fn transient_errors_are_retried_and_double_nothing() {
    let p = project();
    scripted(&p, r#""cursor_field": "n", "fault": "transient", "max_retries": 1"#)
        .refuses(&["2 tries", "the line dropped"]);
    scripted(&p, r#""cursor_field": "n", "fault": "transient", "times": 2"#)
        .run()
        .warns(&["retry 2 of 7"]);
    assert_eq!(p.table(), "1 | 2 | 3");
}

#[test]
fn a_plugin_that_misbehaves_is_named_and_commits_nothing() {
    for (fault, cause) in [
        ("panic", "on purpose"),
        ("retyped", "schema (n Utf8), but its plan has (n Int64)"),
        ("renamed", "schema (m Int64)"),
        ("malformed", "UTF"),
    ] {
        scripted(&project(), &format!(r#""cursor_field": "n", "fault": "{fault}""#))
            .refuses(&["the `scripted` plugin", cause]);
    }
}

#[test]
fn a_plugin_that_hangs_yields_to_an_interrupt() {
    let p = project();
    let mut run = scripted(&p, r#""cursor_field": "n", "fault": "hang""#)
        .command(RUN)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(run.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!(p.rows("SHOW TABLES"), "");
}

#[test]
fn a_file_that_is_no_plugin_is_named_and_the_others_work() {
    let p = project();
    let whole =
        std::fs::read(p.path("plugins").read_dir().unwrap().next().unwrap().unwrap().path())
            .unwrap();
    let output = p
        .write(&format!("plugins/short.{}", std::env::consts::DLL_EXTENSION), &whole[..300_000])
        .write(&format!("plugins/junk.{}", std::env::consts::DLL_EXTENSION), "junk")
        .command(&["plugin", "list"])
        .output()
        .unwrap();
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["junk", "cannot be opened", "is cut short"],
    );
    assert_says(&String::from_utf8_lossy(&output.stdout), &["csv", "scripted"]);
}

#[test]
fn a_plugin_keeps_a_parameter_whose_name_the_engine_has_since_taken() {
    let p = project();
    scripted(&p, r#""cursor_field": "n", "detect_renames": "panic""#).refuses(&["on purpose"]);
}

#[test]
fn a_commit_that_a_crash_left_unacknowledged_is_acknowledged_by_the_next_run() {
    let p = project();
    let acknowledged = || std::fs::read_to_string(p.path("log")).unwrap_or_default();
    let mut crash = scripted(&p, r#""page": 2, "up_to": 5, "log": "log""#).command(RUN);
    assert!(!crash.env("LOADLINE_FAILPOINT", "AfterCommit").output().unwrap().status.success());
    p.run_with(&["--dry-run"]);
    assert_eq!(acknowledged(), "");
    p.run();
    assert_eq!(acknowledged(), "2 4 5 ");
    assert_eq!(p.table(), "1 | 2 | 3 | 4 | 5");
}

#[test]
fn a_run_opens_only_its_own_plugin_unless_another_library_might_hide_that() {
    let p = Project::on(Kind::DuckDb);
    let library = |name: &str| format!("{DLL_PREFIX}{name}{DLL_SUFFIX}");
    let mut copy = Command::new("cp");
    assert!(copy.arg(BUILT.join("loadline")).arg(p.path("")).status().unwrap().success());
    // A byte more makes it another build of the same plugin.
    let csv = std::fs::read(BUILT.join(library("loadline_csv"))).unwrap();
    p.write(&format!("plugins/{}", library("loadline_csv")), &csv).csv("id\n1\n");
    p.write(&format!("plugins/{}", library("loadline_json")), [&csv[..], b"\0"].concat());
    let warns = || {
        let mut load = p.enclose(Command::new(p.path("loadline")));
        let output = load.args(["load", "in.csv", "t"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stderr).contains("is hidden")
    };
    assert!(!warns());
    let [from, to] = ["loadline_json", "patched"].map(|it| format!("plugins/{}", library(it)));
    p.rename(&from, &to);
    assert!(warns());
}
