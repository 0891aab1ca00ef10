//! Inputs that are large in one direction: repeated values, many columns and long cells.

use crate::project::{Project, RUN, assert_says, stdout};

const VALIDATE: &[&str] = &["pipeline", "validate", "p.sf"];
const LIMIT: &str = "limit of 64 MiB";

fn megabyte() -> String {
    "x".repeat(1 << 20)
}

#[test]
fn a_long_value_that_is_used_too_often_is_refused_once() {
    let (p, uses) = (Project::new(), "${a}".repeat(100));
    let source = r#"SOURCE s TYPE CSV PARAMS {"path": "${a}"};"#;
    for statements in [
        format!("CREATE TABLE t AS SELECT '{uses}';"),
        "CREATE TABLE t AS SELECT '${a}';".repeat(100),
        format!(r#"SOURCE s TYPE CSV PARAMS {{"path": "{uses}"}};"#),
        format!("IF '{uses}' == '' THEN END IF;"),
        format!("SET b = '{uses}';"),
        source.to_owned() + &"LOAD t FROM s;".repeat(100),
    ] {
        let error = p.pipeline(&format!("SET a = '{}';\n{statements}", megabyte())).fails(VALIDATE);
        assert_eq!(error.matches(LIMIT).count(), 1, "{statements}");
        assert_says(&error, &["p.sf, line 2"]);
    }
}

#[test]
fn a_long_value_may_be_used_several_times() {
    let p = Project::new();
    let uses = "${a}".repeat(5);
    p.pipeline(&format!("SET a = '{}'; CREATE TABLE t AS SELECT length('{uses}');", megabyte()));
    p.ok(RUN);
    assert_eq!(p.table(), (5 << 20).to_string());
}

#[test]
fn values_that_multiply_outside_the_pipeline_are_refused() {
    let long = format!("A={}\n", megabyte());
    for (env, profile) in [
        ("A=x\n".to_owned() + &"A=${A}${A}\n".repeat(27), String::new()),
        (format!("{long}B={}\n", "${A}".repeat(100)), String::new()),
        (long, format!("variables: {{b: '{}'}}", "${A}".repeat(100))),
        (String::new(), format!("a: &a {}\nb: [{}]", megabyte(), "*a, ".repeat(100))),
    ] {
        let p = Project::new();
        p.write(".env", env).write("profiles/dev.yml", profile);
        assert_says(&p.pipeline("IF ${b} THEN END IF;").fails(VALIDATE), &[LIMIT]);
    }
}

/// One row with an `id`, a cursor `n` and a `last` column.
fn wide(columns: usize, n: u32, last: &str) -> String {
    let names: String = (0..columns).map(|index| format!("c{index},")).collect();
    format!("id,n,{names}last\n1,{n},{}{last}\n", "7,".repeat(columns))
}

fn log(command: &mut std::process::Command) -> String {
    let output = command.arg("-vv").output().unwrap();
    stdout(&output);
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_wide_row_is_merged_without_a_comparison_for_each_column() {
    for (mode, versions) in [("merge", "c"), ("historic", "a | b | c")] {
        let p = Project::new();
        let load = ["load", "in.csv", "t", "--key", "id", "--cursor", "n", "--mode", mode];
        p.csv(&wide(2000, 1, "a")).ok(&load);
        for (n, last) in [(1, "b"), (2, "c")] {
            let log = log(&mut p.csv(&wide(2000, n, last)).command(&load));
            // Either would take time in the square of the columns.
            assert!(!log.contains(r#"t."c7""#));
            assert!(log.contains("SET disabled_optimizers = 'projection_placement'"));
        }
        assert_eq!(p.column("last"), versions);
    }
}

#[test]
fn the_default_memory_limit_fits_the_memory_that_there_is() {
    let p = Project::new();
    let mut load = p.csv(&wide(3000, 1, "a")).command(&["load", "in.csv", "t"]);
    // A scheduler's allowance counts as a container's does, and takes no privilege to set.
    let log = log(load.env("SLURM_MEM_PER_NODE", "2G"));
    let limit = log.split("SET memory_limit = '").nth(1).unwrap().split("MiB").next().unwrap();
    assert!(limit.parse::<u32>().unwrap() <= 1024, "{limit}");
    assert_eq!(p.column("last"), "a");
}

#[test]
fn long_cells_that_tie_on_the_cursor_are_compared_within_the_memory_limit() {
    let cells = |rows| {
        format!(
            "SELECT range AS id, 5 AS n, repeat(md5(range::TEXT), 1000) AS v FROM range({rows})"
        )
    };
    for key in [&[][..], &["--key", "id"]] {
        let p = Project::new();
        let load = ["load", "in.parquet", "t", "--cursor", "n", "--memory-limit", "150MB"];
        p.parquet("in.parquet", &cells(2000)).ok(&[&load, key].concat());
        let report = p.parquet("in.parquet", &cells(2001)).json(&[&load, key].concat());
        assert_eq!(report["loads"][0]["rows_inserted"], 1);
        assert_eq!(report["loads"][0]["rows_updated"], 0);
    }
}
