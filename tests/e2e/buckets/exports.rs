//! Exports to a bucket, and `partition_by` there and on disk.

use super::Lake;
use super::http::Fate;
use crate::project::{RUN, assert_says};

#[test]
fn a_large_export_appears_whole_or_leaves_the_earlier_one() {
    let p = Lake::new();
    let export = |query: &str| {
        p.pipeline(&format!("EXPORT {query} TO '{}' TYPE CSV;", p.url("out/a b+.csv")))
    };
    export("SELECT 1 AS id").ok(RUN);
    assert_eq!(p.text("out/a b+.csv"), "id\n1\n");

    p.proxy.decide(|head| match head.contains("partNumber=2") {
        true => Fate::Answer(403, "<Error><Code>AccessDenied</Code></Error>".to_owned()),
        false => Fate::Pass,
    });
    let error = export("SELECT range AS id, repeat('x', 90) AS text FROM range(200000)").fails(RUN);
    assert_says(&error, &["cannot write `s3://", "a b+.csv`", "403 AccessDenied"]);
    assert_eq!(p.text("out/a b+.csv"), "id\n1\n");
    assert!(
        p.proxy.requests().iter().any(|it| it.starts_with("DELETE") && it.contains("uploadId"))
    );

    p.proxy.decide(|_| Fate::Pass);
    p.ok(RUN);
    p.ok(&["load", &p.url("out/"), "t"]);
    assert_eq!(p.rows("SELECT count(*), sum(id) FROM t"), "200000,19999900000");
}

#[test]
fn partitions_replace_their_earlier_files_and_come_back_as_columns() {
    let p = Lake::new();
    for folder in [p.url("out"), "out".to_owned()] {
        let export = |rows: &str, format: &str| {
            p.pipeline(&format!(
                r#"EXPORT SELECT * FROM (VALUES {rows}) v(id, "a b", _day) TO '{folder}' TYPE {format}
                   OPTIONS {{"partition_by": ["a b", "_day"]}};"#
            ))
            .ok(RUN);
        };
        export("(0, 'a/b', 1)", "CSV");
        export(
            "(1, 'a/b', 1), (2, '100% +', 1), (3, NULL, 1), (4, 'NULL', 2), (5, '..', 2)",
            "PARQUET",
        );
        export("(6, '..', 2), (7, '..', 3)", "PARQUET");
        p.pipeline(&format!(
            r#"EXPORT SELECT 1 AS id, 'x' AS "a b" TO '{folder}' TYPE CSV OPTIONS {{"partition_by": "a b"}};"#
        ));
        assert_says(&p.fails(RUN), &["is partitioned by other columns"]);
        p.ok(&["load", &folder, "t"]);
        assert_eq!(
            p.rows(r#"SELECT id, coalesce("a b", 'none'), _day FROM t ORDER BY 1"#),
            "1,a/b,1 | 2,100% +,1 | 3,none,1 | 4,NULL,2 | 6,..,2 | 7,..,3"
        );
    }
    assert!(!p.keys().contains("csv") && !p.path("out/a%20b=a%2Fb/%5Fday=1/data_0.csv").exists());
    assert!(p.path("out/a%20b=a%2Fb/%5Fday=1/data_0.parquet").exists());
}

#[test]
fn an_export_that_cannot_work_is_refused_and_writes_nothing() {
    let p = Lake::new();
    p.write("file.csv", "kept");
    for (to, options, expected) in [
        (p.url("out/"), "", "is a folder"),
        (format!("{}/a.csv?sig=hunter2", p.proxy.url()), "", "can only be read"),
        (p.url("out"), r#""partition_by": "absent""#, "absent"),
        (p.url("out"), r#""partition_by": {"a": 1}"#, "`partition_by` must be"),
        ("file.csv".to_owned(), r#""partition_by": "a""#, "needs a folder"),
    ] {
        p.pipeline(&format!(
            "EXPORT SELECT 1 AS a, 2 AS b TO '{to}' TYPE CSV OPTIONS {{{options}}};"
        ));
        let error = p.fails(RUN);
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
    assert_eq!(p.keys(), "");
}

#[test]
fn a_killed_export_is_cleared_by_the_next_and_a_running_one_is_not() {
    let p = Lake::new();
    p.write("tmp/kept", "").set("TMPDIR", p.path("tmp").to_str().unwrap());
    p.pipeline(&format!("EXPORT SELECT 1 AS id TO '{}' TYPE CSV;", p.url("a.csv")));
    let entries = || p.path("tmp").read_dir().unwrap().count();
    p.command(RUN).env("LOADLINE_FAILPOINT", "BeforeExportRename").output().unwrap();
    assert_eq!((entries(), p.keys()), (2, String::new()));
    let other = || drop(p.ok(&[RUN, &["--db", ":memory:"]].concat()));
    assert!(p.run_paused("BeforeExportRename", other).status.success());
    assert_eq!((entries(), p.text("a.csv")), (1, "id\n1\n".to_owned()));
}
