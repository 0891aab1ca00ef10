//! Loads from standard input.

use std::fs;
use std::io::Write;
use std::process::{Output, Stdio};

use serde_json::json;

use crate::project::{Project, assert_says, stdout};
use crate::writers::make;

fn pipe(p: &Project, format: &str, flags: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = p.command(&[&["load", "-", "t", "--type", format], flags].concat());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A load that is refused does not read.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, expected: &[&str]) {
    assert_eq!(output.status.code(), Some(1));
    assert_says(&String::from_utf8_lossy(&output.stderr), expected);
}

#[test]
fn each_format_is_loaded_by_its_cursor() {
    let p = Project::new();
    for format in ["csv", "json", "parquet"] {
        for last in [2, 3, 3] {
            p.ok(&[
                "query",
                "--db=:memory:",
                &format!(
                    "COPY (SELECT range AS n FROM range({last})) TO 'input' (FORMAT {format})"
                ),
            ]);
            stdout(&pipe(
                &p,
                format,
                &["--cursor=n", "--name=s"],
                fs::read(p.path("input")).unwrap(),
            ));
        }
        assert_eq!(p.table(), "0 | 1 | 2", "{format}");
        p.tamper("DROP TABLE t");
    }
}

#[test]
fn a_load_can_start_again_on_what_was_piped() {
    let p = Project::new();
    stdout(&pipe(&p, "csv", &[], format!("v\n{}0.5", "1234567890123\n".repeat(200_000))));
    assert_eq!(p.column("count(*), min(v)"), "200001,0.5");
    assert_refused(
        &pipe(&p, "json", &["--cursor=v"], "{\"v\": 1}\n{\"v\":"),
        &["standard input, line 2"],
    );
    assert_refused(&pipe(&p, "csv", &[], ""), &["`standard input` is empty"]);
    assert_refused(&pipe(&p, "csv", &["--follow"], ""), &["cannot be followed"]);
    assert_says(&p.fails(&["load", "-", "t"]), &["--type"]);
}

#[test]
fn one_loadline_can_feed_another_on_the_same_database() {
    let p = Project::new();
    p.csv("v\n1\n").ok(&["load", "in.csv", "u"]);
    let mut load =
        p.command(&["load", "-", "t", "--type=csv"]).stdin(Stdio::piped()).spawn().unwrap();
    let query = p
        .command(&["query", "--format=csv", "SELECT v + 1 AS v FROM u"])
        .stdout(load.stdin.take().unwrap())
        .status();
    assert!(query.unwrap().success() && load.wait().unwrap().success());
    assert_eq!(p.table(), "2");
}

#[test]
fn an_arrow_stream_is_loaded_only_if_it_is_whole() {
    let p = Project::new();
    let stream = make(
        &p,
        r#"import sys, polars, pyarrow, pyarrow.feather
           frame = polars.DataFrame({"id": [1, 2], "v": ["a", None], "l": [["x"], []], "at": [datetime(2024, 1, 31), None]})
           frame = frame.with_columns(polars.col("v").cast(polars.Categorical), polars.col("at").cast(polars.Datetime("ns", "UTC")))
           pyarrow.feather.write_feather(frame.to_arrow(), "a.feather"); frame.write_ipc_stream(sys.stdout.buffer)"#,
    );
    let rows = || (p.types(), p.column(r#"id, v, l[1], day("at")"#));
    let expected = (
        "BIGINT | VARCHAR | VARCHAR[] | TIMESTAMP WITH TIME ZONE".to_owned(),
        "1,a,x,31 | 2,,,".to_owned(),
    );
    stdout(&pipe(&p, "arrow", &[], &stream));
    assert_eq!(rows(), expected);
    assert_refused(&pipe(&p, "arrow", &[], &stream[..stream.len() - 8]), &["ends a stream"]);
    assert_refused(&pipe(&p, "arrow", &[], stream.repeat(2)), &["another stream follows"]);
    assert_refused(&pipe(&p, "arrow", &[], "id,v\n1,2\n"), &["not in Arrow's IPC format"]);
    p.ok(&["load", "a.feather", "t"]);
    assert_eq!(rows(), expected);
    p.assert_conforms("arrow", &json!({"path": "a.feather"}), 2);
}
