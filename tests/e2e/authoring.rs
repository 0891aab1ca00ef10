//! What a plugin's author does: scaffold, check, install. These run Cargo.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use crate::postgres::Postgres;
use crate::project::{BUILT, Project, assert_says, cargo, repository, stdout};

/// Runs Cargo on a crate outside the workspace, and gives the folder of what it built.
fn build_apart(folder: &Path, command: &str, profile: &str) -> PathBuf {
    let target = BUILT.with_file_name("apart");
    stdout(
        &cargo()
            .args([command, "--quiet", "--profile", profile, "--target-dir"])
            .arg(&target)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .current_dir(folder)
            .output()
            .unwrap(),
    );
    target.join(profile.replace("dev", "debug"))
}

fn library(folder: &Path, name: &str) -> String {
    folder.join(format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")).display().to_string()
}

#[test]
fn apart_a_scaffolded_plugin_builds_conforms_and_loads_incrementally() {
    let p = Project::new();
    p.ok(&["plugin", "new", "my-squares", "--sdk", repository().to_str().unwrap()]);
    assert!(
        std::fs::read_to_string(p.path("my-squares/src/lib.rs")).unwrap().lines().count() < 100
    );
    build_apart(&p.path("my-squares"), "test", "dev");
    let built = library(&build_apart(&p.path("my-squares"), "build", "dev"), "loadline_my_squares");
    p.ok(&["plugin", "check", &built]);
    p.ok(&["plugin", "install", &built]);
    for (up_to, counts) in [(3, [3, 3, 0]), (5, [3, 2, 0])] {
        p.pipeline(&format!(r#"SOURCE s TYPE my-squares PARAMS {{"up_to": {up_to}, "sync_mode": "incremental", "cursor_field": "id"}}; LOAD t FROM s;"#));
        assert_eq!(p.run().counts(), counts);
    }
}

#[test]
fn apart_the_http_example_passes_its_own_tests() {
    build_apart(&repository().join("examples/http-plugin"), "test", "dev");
}

#[test]
fn apart_a_plugin_with_an_older_arrow_and_no_sdk_loads() {
    let p = Project::new();
    p.ok(&[
        "plugin",
        "install",
        &library(
            &build_apart(&repository().join("tests/apart"), "build", "apart"),
            "loadline_apart",
        ),
    ]);
    p.pipeline("SOURCE s TYPE apart; LOAD t FROM s;").run();
    assert_eq!(p.table(), "1 | 2 | 3");
}

#[test]
fn the_three_connectors_conform() {
    let p = Postgres::with(
        "CREATE TABLE src AS SELECT id, DATE '2024-01-01' + nullif(id, 2) AS day, 'v' || id AS v \
         FROM generate_series(1, 9) id",
    );
    p.ok(&["load", &p.url(), "src"]);
    p.rows(
        "COPY src TO 'a.csv'; COPY src TO 'many' (FORMAT csv, PARTITION_BY id); COPY src TO \
         'a.parquet'",
    );
    for (plugin, params) in [
        ("csv", r#"{"path": "a.csv", "split_size": 20, "cursor_field": "day"}"#),
        ("csv", r#"{"path": "many"}"#),
        ("parquet_stream", r#"{"path": "a.parquet"}"#),
        ("postgres", &format!(r#"{{"url": "{}", "table": "src", "cursor_field": "id"}}"#, p.url())),
    ] {
        let output = p
            .command(&[
                "plugin",
                "check",
                &library(&BUILT, &format!("loadline_{plugin}")),
                "--params",
                params,
            ])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn a_faulty_plugin_fails_each_check() {
    let p = Project::new();
    for (fault, check) in [
        ("retyped", "schema"),
        ("overlap", "splits"),
        ("strict", "pushdown"),
        ("forgetful", "position"),
        ("rewinding", "position"),
        ("deaf", "cancellation"),
        ("homebound", "portable"),
    ] {
        let params = format!(r#"{{"page": 2, "fault": "{fault}"}}"#);
        let output = p
            .command(&[
                "plugin",
                "check",
                &library(&BUILT, "scripted"),
                "--json",
                "--params",
                &params,
            ])
            .output()
            .unwrap();
        let findings: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
        let first_failed = findings
            .iter()
            .find(|finding| finding["passed"] == false)
            .map(|finding| &finding["check"]);
        assert_eq!(
            (output.status.code(), first_failed),
            (Some(1), Some(&check.into())),
            "{findings:?}"
        );
    }
}

#[test]
fn each_library_that_is_refused_is_named_with_its_reason() {
    let p = Project::new();
    p.with_plugin("empty").with_plugin("foreign");
    let output = p.command(&["plugin", "list"]).output().unwrap();
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["empty", "not a Loadline plugin", "foreign", "ABI 2.0.0"],
    );
    p.csv("id\n1\n").ok(&["load", "in.csv", "t"]);
    assert_says(&p.fails(&["plugin", "install", &library(&BUILT, "foreign")]), &["ABI 2.0.0"]);
}

#[test]
fn a_plugin_that_hides_another_is_warned_of_unless_it_is_a_copy() {
    let p = Project::new();
    let mut plugin = std::fs::read(library(&BUILT, "loadline_csv")).unwrap();
    let second = library(Path::new("plugins"), "second_csv");
    let stderr = |arguments: &[&str]| {
        let output = p.command(arguments).output().unwrap();
        stdout(&output);
        String::from_utf8(output.stderr).unwrap()
    };
    let commands: [&[&str]; 2] = [&["load", "-q", "in.csv", "t"], &["plugin", "list"]];
    p.csv("id\n1\n").write(&second, &plugin);
    assert_eq!(commands.map(stderr), ["", ""]);

    plugin.push(0);
    p.write(&second, plugin);
    for said in commands.map(stderr) {
        assert_says(&said, &["loadline_csv", "is hidden", "the name `csv` is taken", &second]);
        assert_eq!(said.lines().count(), 1, "{said}");
    }
}
