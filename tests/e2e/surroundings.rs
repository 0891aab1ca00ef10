//! Faults of the machine: no room, no folder, no reader, and files from a newer Loadline.

use std::process::{Command, Stdio};

use crate::project::{Project, RUN, assert_says, on_both_backends};

const BY_ID: &str = r#""cursor_field": "id""#;

#[test]
fn a_write_that_finds_no_room_loses_nothing() {
    let rows: String = (2..100_000u64)
        .map(|id| format!("{id},{:x}\n", id.wrapping_mul(0x9E37_79B9_7F4A_7C15)))
        .collect();
    on_both_backends(|p| {
        p.incremental(BY_ID).csv("id,v\n1,x\n").run();
        let run = p.add(&rows).command(RUN);
        // To a program, a limit on the size of files is a full disk, and needs no privileges.
        let mut limited = Command::new("sh");
        limited
            .args(["-c", "trap '' XFSZ; ulimit -f 64; exec \"$@\"", "sh"])
            .arg(run.get_program())
            .args(run.get_args());
        let output = limited.current_dir(p.path("")).env("HOME", p.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_says(&String::from_utf8_lossy(&output.stderr), &["File too large"]);
        p.run();
        assert_eq!(p.column("count(*), count(DISTINCT id)"), "99999,99999");
    });
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\n1\n");
    for flag in ["--db=in.csv/a.duckdb", "--state=sqlite:in.csv/a.sqlite"] {
        assert_says(&p.fails(&[RUN, &[flag]].concat()), &["cannot create the folder `in.csv`"]);
    }
}

#[test]
fn a_run_whose_output_is_closed_still_does_all_its_steps() {
    let p = Project::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    p.pipeline("CREATE TABLE u AS SELECT 1; CREATE TABLE t AS FROM u;");
    assert!(p.command(RUN).stdout(writer).stderr(Stdio::null()).status().unwrap().success());
    assert_eq!(p.table(), "1");
}

#[test]
fn what_a_newer_loadline_stored_is_refused_untouched() {
    for change in [
        "UPDATE _loadline.state_format SET version = 99",
        r#"UPDATE _loadline.receipts SET receipt = replace(receipt, '"format":1', '"format":99')"#,
    ] {
        let p = Project::new();
        p.incremental(BY_ID).csv("id\n1\n").run();
        p.rows(change);
        let before = std::fs::read(p.path("loadline.duckdb")).unwrap();
        assert_says(&p.add("2\n").fails(RUN), &["format 99", "upgrade"]);
        assert!(std::fs::read(p.path("loadline.duckdb")).unwrap() == before);
    }
}
