//! The sink: all of an export's rows appear, or none.

use super::Postgres;
use crate::project::{RUN, assert_says, stdout};

fn export<'a>(p: &'a Postgres, query: &str, if_exists: &str) -> &'a Postgres {
    let to = p.url_at("port", "postgres");
    p.pipeline(&format!(r#"EXPORT {query} TO "{to}" TYPE POSTGRES OPTIONS {{"table": "Out'put", "if_exists": "{if_exists}"}};"#));
    p
}

#[test]
fn a_table_is_made_kept_replaced_or_appended_to() {
    let p = Postgres::with("");
    let rows = || p.sql(r#"TABLE "Out'put""#);
    let report = export(
        &p,
        "SELECT 1 AS id, ['a', NULL] AS tags, 'x'::ENUM('x') AS e, 2.50 AS n, DATE '-infinity' AS \
         d",
        "fail",
    )
    .json(RUN);
    assert_eq!(
        (rows(), &report["steps"][0]["rows_inserted"]),
        ("1,{a,NULL},x,2.50,-infinity".into(), &1.into())
    );
    assert!(!report.to_string().contains("hunter2"));
    assert_says(&p.fails(RUN), &["exists", "if_exists"]);
    export(&p, "SELECT 2 AS id, 'b' AS v", "replace").ok(RUN);
    export(&p, "SELECT 'c' AS V, 3::UTINYINT AS id", "append").ok(RUN);
    assert_eq!(rows(), "2,b | 3,c");
}

#[test]
fn a_failed_export_leaves_the_table_as_it_was() {
    let p = Postgres::with(
        r#"CREATE TABLE "Out'put" (id int PRIMARY KEY, v varchar(2)); INSERT INTO "Out'put" VALUES (1, 'a')"#,
    );
    for (query, if_exists, cause) in [
        ("SELECT 5 AS id UNION ALL SELECT 1", "append", "duplicate key"),
        ("SELECT 5 AS id, 'long' AS v", "append", "too long"),
        (
            "SELECT if(range < 900000, range, error('halfway')) AS id FROM range(1000000)",
            "replace",
            "halfway",
        ),
        ("SELECT TIMESTAMP_NS '2024-01-01 00:00:00.000000001' AS fine", "replace", "`fine`"),
        ("SELECT 5.5 AS id", "append", "round"),
        ("SELECT {'a': 1} AS nested", "replace", "`nested`"),
    ] {
        assert_says(&export(&p, query, if_exists).fails(RUN), &[cause]);
        assert_eq!(p.sql(r#"TABLE "Out'put""#), "1,a");
    }
}

#[test]
fn an_append_neither_cuts_nor_rounds() {
    let p = Postgres::with(
        "CREATE DOMAIN code AS varchar(3); CREATE DOMAIN codes AS code[];
         CREATE DOMAIN price AS numeric(5, 2); CREATE DOMAIN whole AS int",
    );
    let mut accepted = Vec::new();
    // A column's type, a value that it would change, and one that it holds.
    for (column_type, changed, kept, stored) in [
        ("code", "'abcdef'", "'abc'", "abc"),
        ("code", "12345", "123", "123"),
        ("codes", "['abcdef']", "['abc', NULL]", "{abc,NULL}"),
        ("varchar(3)", "'ab    '", "'ab '", "ab "),
        ("char(3)[]", "['abcd']", "['ab']", r#"{"ab "}"#),
        ("name", "repeat('x', 64)", "'x'", "x"),
        (r#""char""#, "'xy'", "'x'", "x"),
        ("int[]", "[1.5]", "[1.0]", "{1}"),
        ("whole[]", "[1.5::DOUBLE]", "[1::DOUBLE]", "{1}"),
        ("numeric(5, 2)", "'1.239'", "'1.2'", "1.20"),
        ("price[]", "'{1.239}'", "[1.230]", "{1.23}"),
        ("money", "'$1.239'", "2", "$2.00"),
        ("real", "'16777217'", "'0.1'", "0.1"),
        ("bool", "2", "1", "t"),
        ("date", "'2024-01-02 03:00'", "'2024-01-02'", "2024-01-02"),
        ("date[]", "[TIMESTAMP '2024-01-02 03:00:00']", "[TIMESTAMP '2024-01-02']", "{2024-01-02}"),
        ("timestamp(0)", "'2024-01-02 03:00:00.5'", "'2024-01-02'", "2024-01-02 00:00:00"),
        ("timestamp", "'2024-01-02 03:00+02'", "'2024-01-02 03:00Z'", "2024-01-02 03:00:00"),
        ("time", "'03:00:00.0000001'", "'03:00:00.000001000'", "03:00:00.000001"),
        ("timetz", "'2024-01-02 03:00-05'", "'03:00-05'", "03:00:00-05"),
        ("interval day", "INTERVAL '25 hours'", "INTERVAL '1 day'", "1 day"),
    ] {
        p.sql(&format!(
            r#"DROP TABLE IF EXISTS "Out'put"; CREATE TABLE "Out'put" (v {column_type})"#
        ));
        let run =
            |value| export(&p, &format!("SELECT {value} AS v"), "append").command(RUN).output();
        let output = run(changed).unwrap();
        if output.status.success() {
            accepted.push((column_type, changed));
            continue;
        }
        assert_says(&String::from_utf8_lossy(&output.stderr), &["`v`", "cut or round"]);
        stdout(&run(kept).unwrap());
        assert_eq!(p.sql(r#"TABLE "Out'put""#), stored);
    }
    assert_eq!(accepted, []);
}
