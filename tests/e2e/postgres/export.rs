//! The sink: all of an export's rows appear, or none.

use super::Postgres;
use crate::project::{RUN, assert_says};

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
