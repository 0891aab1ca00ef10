//! Transforms, exports, includes, profiles and projects.

use std::fs;

use serde_json::{Value, json};

use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says, stdout};

#[test]
fn a_transform_replaces_appends_or_merges() {
    let p = Project::new();
    for (mode, rows, expected) in [
        ("", "(1, 'a'), (2, 'b')", "1,a | 2,b"),
        ("MODE APPEND", "(3, 'c')", "1,a | 2,b | 3,c"),
        ("MODE UPSERT KEY id", "(2, 'old'), (2, 'B'), (4, 'd')", "1,a | 2,B | 3,c | 4,d"),
        ("MODE REPLACE", "(9, (SELECT max(v) FROM t))", "9,d"),
    ] {
        p.pipeline(&format!("CREATE TABLE t {mode} AS FROM (VALUES {rows}) v (id, v) -- rows\n;"))
            .ok(RUN);
        assert_eq!(p.table(), expected);
    }
}

#[test]
fn an_incremental_transform_replaces_its_window() {
    for condition in [
        "TRUE",
        "day > @start_date AND day <= @end_date OR day IS NULL OR day > @end_dt",
        "day > @start_dt OR day IS NULL",
    ] {
        let p = Project::new();
        p.pipeline(
            "CREATE TABLE raw AS FROM (VALUES (DATE '2024-01-01', 1), ('2024-01-08', 1), \
             ('2024-01-10', 1), (NULL, 1), ('9999-01-01', 1)) v (day, n);",
        )
        .ok(RUN);
        p.pipeline(&format!(
            "CREATE TABLE t MODE INCREMENTAL BY day LOOKBACK 2 DAYS AS FROM raw WHERE {condition};"
        ))
        .ok(RUN);
        p.tamper(
            "UPDATE raw SET n = 2; INSERT INTO raw VALUES ('2024-01-07', 2), ('2024-01-11', 2)",
        );
        p.ok(RUN);
        assert_eq!(
            p.table(),
            "2024-01-01,1 | 2024-01-08,2 | 2024-01-10,2 | 2024-01-11,2 | 9999-01-01,2 | ,2"
        );
    }
}

#[test]
fn an_incremental_transform_without_its_column_is_rebuilt() {
    let p = Project::new();
    p.pipeline(
        "CREATE TABLE t MODE INCREMENTAL BY day AS SELECT 1 AS n WHERE DATE '1066-10-14' > \
         @start_date;",
    )
    .ok(RUN);
    assert_says(&p.json(RUN)["steps"][0]["warnings"].to_string(), &["no column `day`"]);
    assert_eq!(p.table(), "1");
}

#[test]
fn exports_make_their_folders_and_keep_text_as_text() {
    let p = Project::new();
    p.pipeline(
        r#"CREATE TABLE t AS SELECT 1 AS id, ${v} AS "${v}";
           EXPORT t TO "out/${v}.csv" TYPE CSV; EXPORT t TO 'out/a.tsv' TYPE CSV OPTIONS {"header": false, "delimiter": "\t"};
           EXPORT FROM t TO "out/a.parquet" TYPE PARQUET; EXPORT SELECT id FROM t TO "out/a.json" TYPE JSON;"#,
    );
    p.ok(&[RUN, &["--vars", r#"{"v": "x'; ${y}"}"#]].concat());
    let read = |name| fs::read_to_string(p.path("out").join(name)).unwrap();
    assert_eq!(
        [read("x'; ${y}.csv"), read("a.tsv")],
        ["id,x'; ${y}\n1,x'; ${y}\n", "1\tx'; ${y}\n"]
    );
    assert_eq!(read("a.json").parse::<Value>().unwrap(), json!([{"id": 1}]));
    assert_eq!(
        (p.rows("FROM 'out/a.parquet'"), p.path("out").read_dir().unwrap().count()),
        (p.table(), 4)
    );
}

#[test]
fn an_export_that_fails_or_crashes_leaves_the_old_file() {
    let p = Project::new();
    p.write("out.csv", "old")
        .pipeline("EXPORT SELECT error('no') TO 'out.csv' TYPE CSV;")
        .fails(RUN);
    let crashed = p
        .pipeline("EXPORT SELECT 1 TO 'out.csv' TYPE CSV;")
        .command(RUN)
        .env("LOADLINE_FAILPOINT", "BeforeExportRename")
        .output()
        .unwrap();
    assert_eq!(
        (crashed.status.code(), fs::read_to_string(p.path("out.csv")).unwrap().as_str()),
        (None, "old")
    );
    p.ok(RUN);
    let mut names = fs::read_dir(p.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().starts_with(".loadline-")));
}

#[test]
fn keep_going_skips_what_reads_a_failed_table() {
    let p = Project::new();
    p.pipeline(
        "CREATE TABLE a AS SELECT error('no'); CREATE TABLE b AS FROM A; EXPORT b TO 'b.csv' TYPE \
         CSV; CREATE TABLE c AS SELECT 1;",
    );
    let output = p.command(RUN).args(["--keep-going", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let statuses: Vec<_> =
        report["steps"].as_array().unwrap().iter().map(|step| &step["status"]).collect();
    assert_eq!(statuses, ["failed", "skipped", "skipped", "success"]);
}

#[test]
fn variables_have_their_order_of_strength() {
    let p = Project::on(Kind::DuckDb);
    let sql =
        "CREATE TABLE t AS SELECT '${a}', '${b}', '${c}', '${d}', '${e}', '${f}', '${g|default}';";
    p.write("work/pipelines/p.sf", format!("SET a = set; SET b = set; SET c = set;\n{sql}"));
    p.write(
        "work/profiles/prod.yml",
        "variables: {a: profile, f: 1.10, b: 'pro${file}', unused: '${nobody}'}\nengines: {duckdb: \
         {path: db/prod.duckdb}}",
    );
    p.write("work/.env", "c=dotenv\nd=dotenv\nfile=file\n");
    let environment = ["a", "b", "c", "d", "e"].map(|name| (name, "environment"));
    stdout(
        &p.command(&["pipeline", "run", "work/pipelines/p.sf", "-p", "prod", "--vars", "a=given"])
            .envs(environment)
            .output()
            .unwrap(),
    );
    assert_says(
        &p.ok(&["query", "--db", "db/prod.duckdb", "--format=csv", "FROM t"]),
        &["\ngiven,profile,set,dotenv,environment,1.10,default"],
    );
    assert_says(
        &p.fails(&["pipeline", "run", "work/pipelines/p.sf", "-p", "none"]),
        &["no profile `none`"],
    );
}

#[test]
fn includes_share_their_definitions_and_a_cycle_is_shown() {
    let p = Project::new();
    p.write("lib/a.sf", "INCLUDE 'b.sf' AS b; SET n = ${n}2;").write("lib/b.sf", "SET n = 1;");
    p.pipeline(r#"INCLUDE "lib/a.sf"; CREATE TABLE t AS SELECT ${n};"#).ok(RUN);
    assert_eq!(p.table(), "12");
    p.write("lib/b.sf", "INCLUDE 'a.sf';").refuses(&["a.sf → b.sf → a.sf"]);
}

#[test]
fn validate_reports_every_fault_at_once() {
    let p = Project::new();
    p.pipeline(
        "SOURCE a TYPE SHOPIFY;\nLOAD t FROM a;\nLOAD u FORM a;\nCREATE TABLE v AS FROM \
         PYTHON_FUNC('m.f', t);\nDROP TABLE t;\nEXPORT t TO 'ftp://b/k' TYPE CSV;",
    );
    let errors = p.fails(&["pipeline", "validate", "p.sf"]);
    assert_says(
        &errors,
        &[
            "line 1,",
            "cloud connector",
            "| LOAD u FORM a;",
            "Python functions are not supported",
            "line 5,",
            "line 6,",
        ],
    );
    assert_eq!(errors.matches("error:").count(), 5);
}

#[test]
fn input_past_a_limit_is_refused() {
    let p = Project::new();
    let doubling = format!("SET a = x;{}", "SET a = ${a}${a};".repeat(40));
    for text in [
        "IF true THEN ".repeat(100),
        format!("IF {}", "(".repeat(100)),
        " ".repeat(5 << 20),
        doubling,
    ] {
        assert_says(&p.pipeline(&text).fails(RUN), &["limit"]);
    }
}

#[test]
fn a_new_project_runs_as_it_is_and_as_windows_saves_it() {
    let p = Project::new();
    p.ok(&["init", "."]);
    assert_says(&p.fails(&["init", "."]), &["exists"]);
    assert_eq!(p.json(&["pipeline", "list"])[0]["name"], "example");
    assert_eq!(p.json(&["connect", "test"])[0]["status"], "success");
    for _ in 0..2 {
        p.ok(&["pipeline", "run", "example"]);
        assert_eq!(p.rows("FROM 'output/revenue.csv'"), "pending,42.5 | shipped,24.9");
        for file in ["pipelines/example.sf", "profiles/dev.yml", "data/orders.csv"] {
            p.write(
                file,
                format!(
                    "\u{feff}{}",
                    fs::read_to_string(p.path(file)).unwrap().replace('\n', "\r\n")
                ),
            );
        }
    }
    assert_says(&p.ok(&["completions", "bash"]), &["--full-refresh"]);
}

#[test]
fn an_incremental_transform_by_time_starts_at_its_latest_moment() {
    let p = Project::new();
    p.pipeline(
        "CREATE TABLE raw AS FROM (VALUES (TIMESTAMP '2024-01-01 09:00', 1), ('2024-01-01 10:00', \
         1)) v (ts, n);",
    )
    .ok(RUN);
    p.pipeline("CREATE TABLE t MODE INCREMENTAL BY ts AS FROM raw WHERE ts > @start_dt;").ok(RUN);
    p.tamper("UPDATE raw SET n = 2");
    p.ok(RUN);
    assert_eq!(p.table(), "2024-01-01 09:00:00,1 | 2024-01-01 10:00:00,2");
}
