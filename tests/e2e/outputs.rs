//! What `query` prints, and what an export writes.

use std::fs;

use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says};

fn print(p: &Project, format: &str, sql: &str) -> String {
    p.ok(&["query", "--db", ":memory:", "--format", format, sql])
}

#[test]
fn csv_tells_an_empty_text_from_null() {
    let p = Project::new();
    let row = r#"SELECT '' AS a, NULL AS b, 'x,"y"' AS "c,d", chr(13) AS e"#;
    assert_eq!(print(&p, "csv", row), "a,b,\"c,d\",e\n\"\",,\"x,\"\"y\"\"\",\"\r\"\n");
    assert_eq!(print(&p, "csv", "FROM (VALUES (''), (NULL), ('x')) t(a)"), "a\n\"\"\n\nx\n");
    let lists =
        "SELECT []::TEXT[], [''], [NULL::TEXT], ['NULL'], {a: NULL::INT}, NULL::UNION(a INT)";
    assert!(print(&p, "csv", lists).ends_with("\n[],[''],[NULL],['NULL'],{a: NULL},\n"));
}

#[test]
fn every_format_prints_the_values_that_arrow_cannot() {
    const HUGE: &str = "340282366920938463463374607431768211455";
    let cases = [
        ("TIME '24:00:00'", "24:00:00"),
        ("'24:00:00'::TIME_NS", "24:00:00"),
        ("MAP {1: TIME '24:00:00'}", "{1: 24:00:00}"),
        ("TIMETZ '12:00:00+05:30'", "12:00:00+05:30"),
        ("[DATE 'infinity']::DATE[1]", "[infinity]"),
        ("'infinity'::TIMESTAMP_NS", "infinity"),
        ("'-infinity'::TIMESTAMP_S", "-infinity"),
        ("DATE '5877641-06-25'", "+5877641-06-25"),
        ("DATE '300001-02-28 (BC)'", "-300000-02-28"),
        ("TIMESTAMP '294246-01-01 10:00:00.5'", "+294246-01-01 10:00:00.500"),
        ("TIMESTAMPTZ '294246-01-01 10:00:00+00'", "+294246-01-01 10:00:00+00:00"),
        (&format!("{HUGE}::UHUGEINT"), HUGE),
        (&format!("'{HUGE}'::BIGNUM"), HUGE),
        ("['0101'::BIT]", "[0101]"),
        ("[1]::VARIANT", "[1]"),
    ];
    let select: Vec<_> = cases
        .iter()
        .enumerate()
        .map(|(index, (value, _))| format!("{value} AS c{index}"))
        .collect();
    let sql = format!("SELECT {};", select.join(", "));
    let expected = cases.map(|(_, text)| text);

    let p = Project::new();
    assert_eq!(print(&p, "csv", &sql).lines().nth(1).unwrap(), expected.join(","));
    assert_says(&print(&p, "table", &sql), &expected);
    let json: serde_json::Value = serde_json::from_str(&print(&p, "json", &sql)).unwrap();
    assert_eq!(json[0].as_object().unwrap().values().collect::<Vec<_>>(), expected);
}

#[test]
fn a_result_that_cannot_be_made_text_is_refused_and_nothing_runs_twice() {
    let p = Project::on(Kind::DuckDb);
    p.ok(&["query", "CREATE TABLE t (v TIMETZ)"]);
    let error = p.fails(&["query", "INSERT INTO t VALUES ('12:00:00+02'); FROM t"]);
    assert_says(&error, &["column 1", "cast it to VARCHAR"]);
    assert_eq!(p.table(), "12:00:00+02");
}

fn export(p: &Project, query: &str, options: &str) -> String {
    p.pipeline(&format!(r#"EXPORT {query} TO "out.csv" TYPE CSV OPTIONS {{{options}}};"#));
    p.ok(RUN);
    fs::read_to_string(p.path("out.csv")).unwrap()
}

#[test]
fn an_export_escapes_formulas_only_when_asked() {
    let p = Project::new();
    let query = r#"SELECT '=1+1' AS "=h", -1 AS n, '-1.5e3' AS t, '@a'::ENUM('@a') AS e"#;
    assert_eq!(export(&p, query, ""), "=h,n,t,e\n=1+1,-1,-1.5e3,@a\n");
    assert_eq!(export(&p, query, r#""escape_formulas": true"#), "'=h,n,t,e\n'=1+1,-1,-1.5e3,'@a\n");

    let texts = "['+A1', '-1+1', ' =1', chr(9) || 'x', '＝1', '=a,b', 'a=b', '', NULL]";
    let query = format!("SELECT unnest({texts})");
    assert_eq!(
        export(&p, &query, r#""escape_formulas": true, "header": false"#),
        "'+A1\n'-1+1\n' =1\n'\tx\n'＝1\n\"'=a,b\"\na=b\n\"\"\n\n"
    );
}

#[test]
fn escaping_formulas_changes_nothing_else() {
    let p = Project::new();
    let query = "SELECT range AS a, -range / 3 AS a, TIMESTAMPTZ '2024-01-01 10:00+02' AS b, TRUE,
        [1, NULL] AS c, 'x'::BLOB AS d, INTERVAL 1 DAY AS e FROM range(5000) ORDER BY 1 DESC";
    assert_eq!(export(&p, query, r#""escape_formulas": true"#), export(&p, query, ""));
}

#[test]
fn escaping_formulas_is_refused_where_it_cannot_work() {
    let p = Project::new();
    for (to, options, reason) in [
        ("PARQUET", "", "only for CSV"),
        ("JSON", "", "only for CSV"),
        ("POSTGRES", "", "only for CSV"),
        ("CSV", r#""quote_char": """#, "needs a `quote_char`"),
    ] {
        p.pipeline(&format!(
            r#"CREATE TABLE t AS SELECT 1;
            EXPORT t TO "out" TYPE {to} OPTIONS {{"escape_formulas": true, {options}}};"#
        ));
        assert_says(&p.fails(RUN), &["`escape_formulas`", reason]);
        assert!(!p.path("out").exists());
        assert_eq!(p.rows("SHOW TABLES"), "");
    }
}
