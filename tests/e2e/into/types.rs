//! Every type has an exact home in every destination.

use super::Server;
use crate::destination::Kind;
use crate::postgres::Postgres;
use crate::project::{Load, Project, RUN, assert_says};

/// A value, and the type of its column in PostgreSQL.
const VALUES: &[(&str, &str)] = &[
    ("TRUE", "boolean"),
    ("(-128)::TINYINT", "smallint"),
    ("4294967295::UINTEGER", "bigint"),
    ("18446744073709551615::UBIGINT", "numeric(20,0)"),
    ("170141183460469231731687303715884105727::HUGEINT", "numeric"),
    ("'-0.0'::DOUBLE", "double precision"),
    ("'nan'::FLOAT", "real"),
    ("-1234567890123456789012345678.0123456789", "numeric(38,10)"),
    (r"'\x00\xFF'::BLOB", "bytea"),
    ("'0044-03-15 (BC)'::DATE", "date"),
    ("'infinity'::TIMESTAMP", "timestamp without time zone"),
    ("'2024-01-01 10:00:00'::TIMESTAMP_S", "timestamp without time zone"),
    ("'2024-01-01 10:00:00.123456'::TIMESTAMP_NS", "timestamp without time zone"),
    ("'2024-01-01 10:00:00.123456789'::TIMESTAMP_NS", "text"),
    ("'2024-01-01 10:00:00+02'::TIMESTAMPTZ", "timestamp with time zone"),
    ("'24:00:00'::TIME", "time without time zone"),
    ("'12:00:00+02'::TIMETZ", "text"),
    ("INTERVAL '1 month 2 days 3 microseconds'", "interval"),
    ("to_hours(3000000)", "text"),
    ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID", "uuid"),
    ("'b'::ENUM('a', 'b')", "text"),
    (r#"'{"b":1,  "a":2}'::JSON"#, "json"),
    ("[1, NULL]::TINYINT[]", "smallint[]"),
    ("['a,b', 'NULL', NULL, '']", "text[]"),
    ("['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID, NULL]", "uuid[]"),
    ("['2024-01-01 10:00:00+02'::TIMESTAMPTZ]", "timestamp with time zone[]"),
    ("[[1], [], NULL, [2, 3]]", "jsonb"),
    ("{'z': 'NaN', 'a': {'day': DATE '2024-01-01', 'n': 0.1::DOUBLE, 'd': 1.50}}", "jsonb"),
    ("{'n': 'inf'::DOUBLE}", "text"),
    ("MAP {'zz': 1, 'a': 2}", "json"),
    ("[{'id': 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID, 'order': 1::TINYINT}, NULL]", "jsonb"),
    ("MAP {DATE '2024-01-01': ['2024-01-01 10:00:00+02'::TIMESTAMPTZ]}", "json"),
    ("NULL::VARCHAR", "text"),
];

#[test]
fn each_value_comes_back_as_it_was_and_equals_its_copy() {
    let columns =
        VALUES.iter().enumerate().map(|(place, (value, _))| format!("{value} AS c{place}"));
    let query = format!("SELECT 1 AS id, {}", columns.collect::<Vec<_>>().join(", "));
    let load = |p: &Project| {
        p.pipeline(&format!("CREATE TABLE t MODE MERGE KEY id AS {query};"));
        let counts = [(); 2].map(|()| p.json(RUN)["steps"][0].clone());
        assert_eq!([&counts[0]["rows_inserted"], &counts[1]["rows_updated"]], [1, 0]);
        (p.types(), p.rows("SELECT COLUMNS(*)::VARCHAR FROM t"))
    };
    let (expected, server) = (load(&Project::on(Kind::DuckDb)), Server::with(""));
    assert_eq!(load(&server), expected);
    assert_eq!(load(&Project::on(Kind::Delta)), expected);
    assert_eq!(load(&Project::on(Kind::Sqlite)), expected);
    let homes: Vec<_> = VALUES.iter().map(|(_, home)| *home).collect();
    assert_eq!(server.declared("t"), format!("integer | {}", homes.join(" | ")));
}

#[test]
fn a_column_moves_to_a_wider_home_when_a_value_needs_one() {
    let server = Server::with("");
    let append = |at: &str| {
        server
            .pipeline(&format!("CREATE TABLE t MODE APPEND AS SELECT '{at}'::TIMESTAMP_NS AS v;"));
        server.ok(RUN);
        server.declared("t")
    };
    assert_eq!(append("2024-01-01 10:00:00.5"), "timestamp without time zone");
    assert_eq!(append("2024-01-01 10:00:00.500000001"), "text");
    assert_eq!(append("2024-01-02 00:00:00"), "text");
    assert_eq!(
        server.rows("SELECT v::TEXT FROM t ORDER BY v"),
        "2024-01-01 10:00:00.5 | 2024-01-01 10:00:00.500000001 | 2024-01-02 00:00:00"
    );
}

const SHARED_TYPES: &str = "CREATE TYPE size AS ENUM ('s', 'm'); CREATE DOMAIN code AS varchar(4)";
/// A type, a value, and its type in a database that lacks the source's own types.
const OWN_TYPES: &[(&str, &str, Option<&str>)] = &[
    ("smallint", "1", None),
    ("oid", "4294967295", None),
    ("numeric", "1.25", None),
    ("numeric(50,2)", "123456789012345678901234567890123456789012345.67", None),
    ("money", "12.34", None),
    ("character varying(5)", "abc", None),
    ("character(4)", "ab", None),
    ("timestamp(3) with time zone", "2024-01-01 10:00:00.123+00", None),
    ("time with time zone", "10:00:00+02", None),
    ("interval", "1 mon", None),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None),
    ("json", r#"{"b":1,  "a":2}"#, None),
    ("jsonb", r#"{"a": 1.50}"#, None),
    ("xml", "<a/>", None),
    ("inet", "10.0.0.1/8", None),
    ("bit(3)", "101", None),
    ("point", "(1.5,2)", None),
    ("int4range", "[1,5)", None),
    ("tsvector", "a b", None),
    ("integer[]", "{{1,2},{3,4}}", None),
    ("character varying(3)[]", "{a,NULL}", None),
    ("interval[]", "{1 day,NULL}", None),
    ("size", "m", None),
    ("code", "abcd", None),
    ("mood", "glad", Some("text")),
    ("mood[]", "{glad}", Some("text[]")),
    ("short", "ab", Some("character varying(2)")),
];

#[test]
fn between_two_servers_a_column_keeps_its_type() {
    let list = |item: &dyn Fn(usize, &str, &str) -> String| {
        let items =
            OWN_TYPES.iter().enumerate().map(|(place, (own, value, _))| item(place, own, value));
        items.collect::<Vec<_>>().join(", ")
    };
    let source = Postgres::in_project(Project::on(Kind::DuckDb), &format!(
        "{SHARED_TYPES}; CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN short AS varchar(2);
         CREATE TABLE src (id int, n int, {}); INSERT INTO src VALUES (1, 1, {}); SET TimeZone = 'UTC'",
        list(&|place, own, _| format!("c{place} {own}")),
        list(&|_, _, value| format!("'{value}'")),
    ));
    let server = Server::with(SHARED_TYPES);
    let homes: Vec<_> = OWN_TYPES.iter().map(|(own, _, other)| other.unwrap_or(own)).collect();
    let url = source.url();
    let load = |target: &str, flags: &[&str]| {
        let report = server
            .json(&[&["load", &url, target, "--table", "src", "--cursor", "n"], flags].concat());
        let copy = server.sql(&format!("TABLE {target} ORDER BY id"));
        assert_eq!(copy, source.sql("TABLE src ORDER BY id"));
        assert_eq!(server.declared(target), format!("integer | integer | {}", homes.join(" | ")));
        Load::last_of(&report).counts()
    };
    // The first goes through a stage on the server. The second cannot, since its schema is new.
    for (target, flags) in [("t", &["--key", "id"][..]), ("raw.t", &[])] {
        assert_eq!([load(target, flags), load(target, flags)], [[1, 1, 0], [1, 0, 0]]);
    }
    source.sql("UPDATE src SET n = 2; INSERT INTO src (id, n) VALUES (2, 2)");
    assert_eq!(load("t", &["--key", "id"]), [2, 1, 1]);
    assert_eq!(load("t", &["--key", "id", "--full-refresh"]), [2, 2, 0]);

    source.sql("ALTER TABLE src ALTER c5 TYPE varchar(9); UPDATE src SET n = 3, c5 = 'abcdefghi' WHERE id = 2");
    server.ok(&["load", &url, "t", "--table", "src", "--cursor", "n", "--key", "id"]);
    assert_eq!(server.sql("SELECT c5 FROM t ORDER BY id"), "abc | abcdefghi");
    assert!(server.declared("t").contains("character varying(9)"));
}

#[test]
fn a_new_type_at_the_source_changes_no_stored_value() {
    for (old, new, value) in [
        ("text", "jsonb", r#"{"b":1,"a":2}"#),
        ("char(2)", "char(4)", "ab"),
        ("text", "varchar(2)", "abc"),
        ("timestamp", "timestamp(0)", "2024-01-01 10:00:00.4"),
    ] {
        let setup =
            format!("CREATE TABLE t (id int, v {old}); INSERT INTO t VALUES (1, '{value}')");
        let (source, server) =
            (Postgres::in_project(Project::on(Kind::DuckDb), &setup), Server::with(""));
        let load = || server.ok(&["load", &source.url(), "t", "--key", "id", "--mode", "historic"]);
        load();
        source.sql(&format!("ALTER TABLE t ALTER v TYPE {new} USING v::{new}"));
        load();
        load();
        let versions = server.sql(r#"SELECT v FROM t ORDER BY "IsCurrent""#);
        assert_eq!(versions, format!("{value} | {}", source.sql("SELECT v FROM t")));
    }
}

#[test]
fn a_domain_of_the_same_name_rounds_nothing() {
    let setup = "CREATE DOMAIN price AS numeric(10,4); CREATE TABLE t AS SELECT 1.2345::price AS v";
    let source = Postgres::in_project(Project::on(Kind::DuckDb), setup);
    let server = Server::with("CREATE DOMAIN price AS numeric(10,2); CREATE TABLE own (v price)");
    server.ok(&["load", &source.url(), "t"]);
    assert_eq!([server.sql("TABLE t"), server.declared("t")], ["1.2345", "numeric(10,4)"]);
    let error = server.fails(&["load", &source.url(), "own", "--table", "t"]);
    assert_says(&error, &["`v`", "cut or round"]);
}

#[test]
fn a_key_that_is_kept_as_text_is_found_after_it_has_widened() {
    let p = Project::on(Kind::Sqlite);
    for key in ["0.0::DECIMAL(5,1)", "2.25::DECIMAL(6,2)", "0.00::DECIMAL(6,2)"] {
        p.pipeline(&format!("CREATE TABLE t MODE MERGE KEY k AS SELECT {key} AS k;")).ok(RUN);
    }
    assert_eq!(p.table(), "0.00 | 2.25");
    p.tamper("CREATE TABLE own (z NUMERIC)").csv("z\n007\n");
    assert_says(&p.fails(&["load", "in.csv", "own"]), &["`z` is NUMERIC"]);
}
