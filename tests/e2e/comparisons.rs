//! Values that SQL calls equal, though they differ.

use crate::destination::Kind;
use crate::postgres::Postgres;
use crate::project::{Project, RUN, assert_says};

/// A value, and another that is a change from it.
const PAIRS: [(&str, &str); 5] = [
    ("INTERVAL '1 month'", "INTERVAL '30 days'"),
    ("0::DOUBLE", "'-0.0'::DOUBLE"),
    ("'-0.0'::FLOAT", "0::FLOAT"),
    ("[[0::DOUBLE]]", "[['-0.0'::DOUBLE]]"),
    ("{a: 0::FLOAT}", "{a: '-0.0'::FLOAT}"),
];

/// A column for each pair. The row with the id n has the second value in column n, if it is changed.
fn rows(is_changed: bool) -> String {
    let columns = PAIRS.iter().enumerate().map(|(index, (before, after))| {
        format!("if({is_changed} AND range = {index}, {after}, {before}) AS c{index}")
    });
    let columns = columns.collect::<Vec<_>>().join(", ");
    format!("SELECT range AS id, 5 AS n, {columns} FROM range({})", PAIRS.len() + 1)
}

fn load(p: &Project, query: &str, path: &str, flags: &[&str]) -> [u64; 2] {
    let file = path.replace('*', "a");
    p.pipeline(&format!(r#"EXPORT {query} TO "{file}.parquet" TYPE PARQUET;"#)).ok(RUN);
    let report = p.json(&[&["load", &format!("{path}.parquet"), "t"], flags].concat());
    ["rows_inserted", "rows_updated"].map(|count| report["loads"][0][count].as_u64().unwrap())
}

#[test]
fn a_merge_sees_a_change_between_values_that_compare_equal() {
    for (path, flags) in [
        ("in", &["--key", "id"][..]),
        ("in", &["--key", "id", "--cursor", "n"]),
        ("in/*", &["--key", "id", "--cursor", "n", "--mode", "historic"]),
    ] {
        let p = Project::new();
        load(&p, &rows(false), path, flags);
        assert_eq!(load(&p, &rows(true), path, flags), [0, PAIRS.len() as u64], "{flags:?}");
        assert_eq!(load(&p, &(rows(true) + " ORDER BY id DESC"), path, flags), [0, 0], "{flags:?}");
    }
}

#[test]
fn a_merge_sees_a_change_in_a_nested_interval() {
    let p = Project::new();
    for value in ["[{a: SPAN}]", "MAP {1: SPAN}", "[SPAN]::INTERVAL[1]", "union_value(a := SPAN)"] {
        p.tamper("DROP TABLE IF EXISTS t");
        for span in ["1 month", "30 days", "720:00:00"] {
            let value = value.replace("SPAN", &format!("INTERVAL '{span}'"));
            p.pipeline(&format!(
                "CREATE TABLE t MODE MERGE KEY (id) AS SELECT 1 AS id, {value} v;"
            ));
            p.ok(RUN);
            assert_says(&p.column("v::VARCHAR"), &[span]);
        }
    }
}

#[test]
fn an_append_adds_the_row_that_is_new_and_not_its_equal() {
    let p = Project::new();
    load(&p, &rows(false), "in", &["--cursor", "n"]);
    let both = format!("{} WHERE id < {} UNION ALL {}", rows(true), PAIRS.len(), rows(false));
    assert_eq!(load(&p, &both, "in", &["--cursor", "n"]), [PAIRS.len() as u64, 0]);
    let as_text = |rows| p.rows(&format!("SELECT COLUMNS(*)::VARCHAR FROM {rows} ORDER BY ALL"));
    assert_eq!(as_text("t"), as_text("'in.parquet'"));
}

#[test]
fn a_negative_zero_that_was_loaded_as_a_decimal_does_not_double() {
    let p = Project::new();
    let flags = ["--cursor", "n"];
    load(&p, "SELECT 5 AS n, 0.0 AS v", "in", &flags);
    let widened = "SELECT 5 AS n, unnest(['-0.0', '1e-300'])::DOUBLE AS v";
    assert_eq!(load(&p, widened, "in", &flags), [1, 0]);
}

#[test]
fn the_sign_of_a_nan_is_no_change() {
    let p = Project::new();
    let nans = "SELECT id, v, [v] AS l, {v: v} AS s
        FROM (VALUES (1, 'nan'::DOUBLE), (2, '-nan'::DOUBLE)) t(id, v)";
    let flags = ["--key", "id", "--mode", "historic"];
    load(&p, nans, "in", &flags);
    assert_eq!(load(&p, &format!("{nans} ORDER BY id DESC"), "in", &flags), [0, 0]);
}

#[test]
fn a_collation_on_the_target_hides_no_change() {
    let p = Project::on(Kind::DuckDb);
    p.ok(&["query", "CREATE TABLE t (id BIGINT, v VARCHAR COLLATE NOCASE)"]);
    for text in ["ann", "Ann"] {
        p.csv(&format!("id,v\n1,{text}\n")).ok(&["load", "in.csv", "t", "--key", "id"]);
        assert_eq!(p.column("v"), text);
    }
}

#[test]
fn long_rows_that_differ_only_at_their_end_are_told_apart() {
    let long =
        |ends: &str| format!("SELECT 1 AS id, 5 AS n, repeat('x', 9000) || unnest({ends}) AS v");
    let p = Project::new();
    load(&p, &long("['a']"), "in", &["--key", "id"]);
    assert_eq!(load(&p, &long("['b']"), "in", &["--key", "id"]), [0, 1]);

    let p = Project::new();
    load(&p, &long("['a']"), "in", &["--cursor", "n"]);
    load(&p, &long("['b', 'a', 'a']"), "in", &["--cursor", "n"]);
    assert_eq!(p.column("right(v, 1)"), "a | a | b");
}

#[test]
fn a_parquet_export_keeps_intervals_that_compare_equal() {
    let p = Project::new();
    let spans = "SELECT if(range = 0, INTERVAL 30 DAYS, INTERVAL 1 MONTH) AS v FROM range(100)";
    p.pipeline(&format!(r#"EXPORT {spans} TO "out.parquet" TYPE PARQUET;"#)).ok(RUN);
    let counts = "SELECT v::VARCHAR, count(*) FROM 'out.parquet' GROUP BY ALL ORDER BY ALL";
    assert_eq!(p.rows(counts), "1 month,99 | 30 days,1");
}

#[test]
fn a_month_that_becomes_thirty_days_in_postgres_is_a_change() {
    let p = Postgres::with(
        "CREATE TABLE src (id int PRIMARY KEY, v interval); INSERT INTO src VALUES (1, '1 mon')",
    );
    let url = p.url();
    let load = ["load", &url, "t", "--table", "src", "--key", "id", "--mode", "historic"];
    p.ok(&load);
    p.sql("UPDATE src SET v = '30 days'");
    p.ok(&load);
    p.ok(&load);
    assert_eq!(p.column("v::VARCHAR"), "1 month | 30 days");
}
