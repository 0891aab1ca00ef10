//! Parquet's nested types, its rarer ones, and files that are damaged or too large.
//!
//! `tests/data/make_parquet.py` makes the samples that DuckDB cannot write.

use std::process::{Command, Output};

use crate::project::{BUILT, Project, assert_says};

fn folder<'a>(p: &'a Project, params: &str) -> &'a Project {
    let params = format!(r#"{{"path": "in", {params}"sync_mode": "incremental"}}"#);
    p.pipeline(&format!("SOURCE s TYPE PARQUET PARAMS {params}; LOAD t FROM s;"))
}

/// Loads two files with one value each, together and then in turn, and expects one type of both.
#[track_caller]
fn check_drift(first: &str, second: &str, column_type: &str) {
    for is_one_load in [true, false] {
        let p = Project::new();
        folder(&p, "").parquet("in/a.parquet", &format!("SELECT 1 AS id, {first} AS v"));
        if !is_one_load {
            p.run();
        }
        p.parquet("in/b.parquet", &format!("SELECT 2 AS id, {second} AS v"));
        p.run().without_warnings();
        assert_eq!(p.types(), format!("INTEGER | {column_type}"), "{first}, then {second}");
        let expected =
            format!("VALUES (1, ({first})::{column_type}), (2, ({second})::{column_type})");
        assert_eq!(p.table(), p.rows(&expected));
    }
}

#[test]
fn a_member_with_no_type_takes_that_of_its_first_values() {
    check_drift("[]", "[1, 2]", "INTEGER[]");
    check_drift("[1, 2]", "[NULL]", "INTEGER[]");
    check_drift("[]", "[{'a': [1]}]", "STRUCT(a INTEGER[])[]");
    check_drift("{'a': NULL, 'b': [1]}", "{'a': true, 'b': []}", "STRUCT(a BOOLEAN, b INTEGER[])");
    check_drift("MAP {}", "MAP {1: 2.5}", "MAP(INTEGER, DECIMAL(2,1))");
}

#[test]
fn a_structs_fields_match_by_name_at_any_depth() {
    check_drift("{'a': 1, 'b': 2}", "{'B': 3, 'a': 4}", "STRUCT(a INTEGER, b INTEGER)");
    check_drift("{'a': 1}", "{'b': 'x'}", "STRUCT(a INTEGER, b VARCHAR)");
    check_drift(
        "[MAP {'k': {'a': 1, 'b': 2}}, NULL]",
        "[MAP {'k': {'c': 'x', 'a': 5000000000}, 'l': NULL}]",
        "MAP(VARCHAR, STRUCT(a BIGINT, b INTEGER, c VARCHAR))[]",
    );
}

#[test]
fn a_row_at_the_watermark_is_not_doubled_when_its_struct_gains_a_field() {
    let p = Project::new();
    folder(&p, r#""cursor_field": "n", "#);
    p.parquet("in/a.parquet", "SELECT 1 AS n, {'a': 1} AS v").run();
    let rewritten = "FROM (VALUES (1, {'b': NULL, 'a': 1}), (2, {'b': 'x', 'a': 2})) AS _(n, v)";
    p.parquet("in/a.parquet", rewritten).run();
    assert_eq!(p.rows("SELECT n, v.a, v.b IS NULL FROM t ORDER BY n"), "1,1,true | 2,2,false");
}

#[test]
fn a_list_of_numbers_does_not_turn_into_text() {
    let p = Project::new();
    folder(&p, "").parquet("in/a.parquet", "SELECT [1] AS v").run();
    p.parquet("in/b.parquet", "SELECT ['x'] AS v").refuses(&["`v`", "INTEGER[]"]);
}

#[test]
fn a_page_that_does_not_match_its_checksum_is_refused() {
    let p = Project::new();
    let sound = include_bytes!("../data/checksum.parquet");
    let mut flipped = sound.to_vec();
    flipped[sound.windows(7).position(|bytes| bytes == b"checked").unwrap()] ^= 1;
    folder(&p, "").write("in/a.parquet", sound).run();
    assert_eq!(p.table(), "checked");
    p.write("in/b.parquet", flipped).refuses(&["in/b.parquet", "checksum"]);
}

#[test]
fn a_variant_is_refused_unless_it_is_left_out() {
    let p = Project::new();
    p.parquet("in/a.parquet", "SELECT 1 AS id, {'a': 1}::VARIANT AS v");
    assert_says(&p.fails(&["load", "in", "t"]), &["`v`", "VARIANT", "`select`"]);
    folder(&p, r#""select": ["id"], "#).run();
    assert_eq!(p.table(), "1");
}

#[test]
fn a_zoned_time_is_in_utc_and_a_wide_decimal_keeps_every_digit() {
    let p = Project::new();
    p.parquet("a.parquet", "SELECT TIMETZ '12:00:00+02' AS v").ok(&["load", "a.parquet", "t"]);
    assert_eq!([p.types(), p.table()], ["TIME", "10:00:00"]);
    p.write("a.parquet", include_bytes!("../data/wide_decimal.parquet"));
    p.ok(&["load", "a.parquet", "t"]);
    assert_eq!([p.types(), p.table()], ["VARCHAR", "1234567890123456789012345678901234567890.12"]);
}

/// The sample is a map with two keys of 1 GiB, and the process may have only half of one.
#[test]
fn a_huge_row_is_refused_before_it_is_unpacked() {
    let p = Project::new();
    p.write("a.parquet", include_bytes!("../data/large_map.parquet"));
    let output = load_within(&p, 512);
    assert_says(&String::from_utf8_lossy(&output.stderr), &["`m`", "1025 MiB", "`max_row_mib`"]);
    assert_eq!(output.status.code(), Some(1));
}

/// Loads `a.parquet` in a process that may allocate only so much.
fn load_within(p: &Project, mib: u64) -> Output {
    let script = format!(r#"ulimit -d {} && exec "$0" load a.parquet t"#, mib << 10);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(BUILT.join("loadline"));
    shell.current_dir(p.path("")).env("HOME", p.path("")).output().unwrap()
}

#[test]
fn the_limit_is_on_one_row_and_can_be_raised() {
    let p = Project::new();
    let one_long = "SELECT repeat('x', if(range = 7, 3000000, 1)) || range AS v FROM range(2000)";
    p.parquet("in/a.parquet", one_long);
    folder(&p, r#""max_row_mib": 2, "#).refuses(&["`v`", "3 MiB", "in/a.parquet"]);
    folder(&p, r#""max_row_mib": 3, "#).run();
    assert_eq!(p.rows("SELECT count(*), max(length(v)) FROM t"), "2000,3000001");

    let large_page = "SELECT repeat('x', 10000) || range AS v FROM range(2000)";
    p.parquet("in/b.parquet", large_page).run();
    assert_eq!(p.rows("SELECT count(*) FROM t"), "4000");
}

#[test]
fn a_long_value_counts_as_often_as_a_row_repeats_it() {
    let p = Project::new();
    let repeats = "SELECT list(repeat('x', 50000)) AS v FROM range(1000)";
    p.parquet("in/a.parquet", repeats);
    folder(&p, r#""max_row_mib": 10, "#).refuses(&["`v`", "48 MiB"]);
}
