//! Columns that come, go and change their type.

use crate::destination::Kind;
use crate::project::{Project, on_both_backends};

const BY_ID: &str = r#""cursor_field": "id""#;

#[test]
fn columns_are_matched_added_and_widened() {
    for params in [r#""cursor_field": "ts""#, r#""cursor_field": "ts", "primary_key": "id""#] {
        on_both_backends(|p| {
            p.incremental(params).csv("id,amount,ts\n1,5,2024-01-01\n2,6,2024-01-02\n").run();
            p.csv(
                "TS,extra,Amount,id\n2024-01-01,x,5,1\n2024-01-02,y,6.0,2\n2024-01-03,z,7.25,3\n",
            )
            .run();
            assert_eq!(p.run().counts(), [1, 0, 0]);
            assert_eq!(p.column("id, amount"), "1,5.00 | 2,6.00 | 3,7.25");
            assert_eq!(p.rows("SELECT extra FROM t WHERE id = 3"), "z");
        });
    }
}

#[test]
fn a_missing_column_is_null_in_new_rows_and_kept_in_updated_ones() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "n", "primary_key": "id""#).csv("id,n,v\n1,1,kept\n").run();
    p.csv("id,n\n1,2\n2,3\n").run();
    assert_eq!(p.table(), "1,2,kept | 2,3,");
}

#[test]
fn types_widen_without_loss() {
    let cases = [
        ("", "2024-01-01", "DATE", " | 2024-01-01"),
        ("", "text", "VARCHAR", " | text"),
        ("1", "", "BIGINT", "1 | "),
        ("0.1", "1e-7", "DOUBLE", "0.1 | 1e-7"),
        (
            "9223372036854775807",
            "9223372036854775808",
            "DECIMAL",
            "9223372036854775807 | 9223372036854775808",
        ),
        (
            "2024-01-01",
            "2024-01-01 10:00",
            "TIMESTAMP",
            "2024-01-01 00:00:00 | 2024-01-01 10:00:00",
        ),
        (
            "2024-01-01 10:00",
            "2024-01-01 10:00:00.000000001",
            "TIMESTAMP_NS",
            "2024-01-01 10:00:00 | 2024-01-01 10:00:00.000000001",
        ),
        (
            "2024-01-01 10:00+01",
            "2024-01-01 10:00:00.000000001Z",
            "TIMESTAMP_NS",
            "2024-01-01 09:00:00 | 2024-01-01 10:00:00.000000001",
        ),
    ];
    for (first, second, column_type, values) in cases {
        let p = Project::new();
        p.incremental(BY_ID).csv(&format!("id,v\n1,{first}\n")).run();
        p.add(&format!("2,{second}\n")).run();
        assert_eq!(p.run().counts(), [1, 0, 0]);
        assert!(p.types().starts_with(&format!("BIGINT | {column_type}")), "{}", p.types());
        assert_eq!(p.rows("SELECT v FROM t ORDER BY id"), values);
    }
}

#[test]
fn a_change_that_would_lose_something_is_refused() {
    for (first, second) in [
        ("1", "D1"),
        ("9007199254740993", "NaN"),
        ("true", "7"),
        ("2024-01-01 10:00", "2024-01-01 11:00Z"),
    ] {
        let p = Project::new();
        p.incremental(BY_ID).csv(&format!("id,v\n1,{first}\n")).run();
        p.add(&format!("2,{second}\n")).refuses(&["`v`", "`columns`", "--full-refresh"]);
        assert_eq!(p.run_with(&["--full-refresh"]).counts(), [2, 2, 0]);
    }
}

#[test]
fn zoneless_values_enter_a_zoned_column_in_the_given_zone() {
    for declared in ["", r#", "columns": {"v": "timestamp"}"#] {
        let p = Project::new();
        p.incremental(BY_ID).csv("id,v\n1,2024-01-01 10:00Z\n").run();
        p.incremental(&format!(r#"{BY_ID}, "timezone": "Europe/Berlin"{declared}"#));
        p.csv("id,v\n2,2024-07-01 10:00\n").run().warns(&["Europe/Berlin"]);
        assert_eq!(p.column("v"), "2024-01-01 10:00:00+00:00 | 2024-07-01 08:00:00+00:00");
    }
}

#[test]
fn schema_change_fail_refuses_every_change() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id", "schema_change": "fail""#).csv("id,v\n1,1\n").run();
    for (content, change) in [
        ("id,v,w\n2,2,2\n", "new column `w`"),
        ("id\n2\n", "lost the column `v`"),
        ("id,v\n2,2.5\n", "from BIGINT"),
    ] {
        p.csv(content).refuses(&[change, "schema_change"]);
    }
}

#[test]
fn names_stay_names() {
    let p = Project::new();
    p.csv("\"a\"\"; DROP\",select,${x}\n1,2,3\n");
    for _ in 0..2 {
        p.ok(&[
            "load",
            "in.csv",
            "loadline.Order Items",
            "--cursor",
            "select",
            "--key",
            "a\"; DROP",
        ]);
    }
    // A DuckDB file's own name is that of the schema too.
    let catalog = if Kind::under_test() == Kind::DuckDb { "loadline." } else { "" };
    assert_eq!(p.rows(&format!("FROM {catalog}loadline.\"order items\"")), "1,2,3");
}

#[test]
fn schema_change_fail_holds_for_a_replaced_table_too() {
    let p = Project::new();
    let source = r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv", "schema_change": "fail"};"#;
    p.pipeline(&format!("{source} LOAD t FROM s;")).csv("id,v\n1,1\n").run();
    for (content, change) in [
        ("id,v,w\n2,2,2\n", "new column `w`"),
        ("id\n2\n", "lost the column `v`"),
        ("id,v\n2,x\n", "from BIGINT to VARCHAR"),
    ] {
        p.csv(content).refuses(&[change, "schema_change"]);
    }
    p.csv("id,v\n2,2\n").run();
    assert_eq!(p.table(), "2,2");
}

/// Appends each query's rows to `t`, from a Parquet file of its own.
fn append_parquet<'a>(p: &'a Project, query: &str) -> &'a Project {
    let params = r#"{"path": "in.parquet", "timezone": "Europe/Berlin"}"#;
    p.parquet("in.parquet", query)
        .pipeline(&format!("SOURCE s TYPE PARQUET PARAMS {params}; LOAD t FROM s MODE APPEND;"))
}

#[test]
fn typed_sources_meet_the_stored_type_without_loss() {
    for (first, second, column_type, values) in [
        ("DATE '2024-01-01'", "NULL::INT", "DATE", "1,2024-01-01 | 2,"),
        ("NULL::INT", "'a'", "VARCHAR", "1, | 2,a"),
        (
            "DATE '2024-01-01'",
            "TIMESTAMPTZ '2024-01-01 10:00:00Z'",
            "TIMESTAMP WITH TIME ZONE",
            "1,2023-12-31 23:00:00+00:00 | 2,2024-01-01 10:00:00+00:00",
        ),
        (
            "TIMESTAMPTZ '2024-01-01 10:00:00Z'",
            "TIMESTAMP_NS '2024-01-01 10:00:00.000000001'",
            "TIMESTAMP_NS",
            "1,2024-01-01 10:00:00 | 2,2024-01-01 09:00:00.000000001",
        ),
    ] {
        let p = Project::new();
        append_parquet(&p, &format!("SELECT 1 AS id, {first} AS v")).run();
        append_parquet(&p, &format!("SELECT 2 AS id, {second} AS v")).run();
        assert_eq!((p.types(), p.table()), (format!("INTEGER | {column_type}"), values.into()));
    }
}

#[test]
fn an_index_that_stops_a_column_from_widening_is_named() {
    let p = Project::on(Kind::DuckDb);
    p.tamper("CREATE TABLE t (id INTEGER PRIMARY KEY)");
    append_parquet(&p, "SELECT 5000000000 AS id").refuses(&["cannot widen", "index or constraint"]);
}
