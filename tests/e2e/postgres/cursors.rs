//! Cursors whose values do not simply grow.

use super::{Postgres, by};

const TABLE: &str = r#""table": "src""#;

#[test]
fn a_cursor_whose_text_has_another_order_is_refused() {
    let p = Postgres::with(
        "CREATE TYPE stage AS ENUM ('new', 'done'); CREATE DOMAIN address AS inet;
         CREATE TABLE src (a stage, b inet, c pg_lsn, d address, e timetz, f xid8, g char(2));
         INSERT INTO src VALUES ('new', '10.0.0.9', '0/9', '10.0.0.9', '10:00+02', '9', 'x')",
    );
    for (cursor, type_name) in [
        ("a", "stage"),
        ("b", "inet"),
        ("c", "pg_lsn"),
        ("d", "inet"),
        ("e", "timetz"),
        ("f", "xid8"),
    ] {
        p.source(&by(&format!(r#"["g", "{cursor}"]"#), TABLE));
        p.refuses(&[&format!("`{cursor}`"), type_name, "cursor_field"]);
    }
    let query = r#""query": "SELECT g, c - '0/0' AS place FROM src""#;
    p.source(&by(r#"["g", "place"]"#, query)).run().without_warnings();
    p.sql("INSERT INTO src (g, c) VALUES ('x', '0/10')");
    assert_eq!(p.run().counts(), [2, 1, 0]);
}

#[test]
fn a_uuid_cursor_gets_a_warning_unless_it_grows() {
    let p = Postgres::with(
        "CREATE TABLE src AS SELECT '018f0000-0000-7000-8000-000000000009'::uuid AS id",
    );
    p.source(&by(r#""id""#, TABLE)).refuses(&["uuid", "`columns`"]);
    p.source(&by(r#""id""#, r#""table": "src", "columns": {"id": "text"}"#));
    p.run().without_warnings();
    p.sql("INSERT INTO src VALUES ('018f0000-000a-7000-8000-000000000001')");
    assert_eq!(p.run().without_warnings().counts(), [2, 1, 0]);
    p.sql("INSERT INTO src VALUES ('f0000000-0000-4000-8000-000000000000')");
    p.run().warns(&["`id`", "UUID", "grow"]);
}

#[test]
fn a_sequence_that_sessions_cache_loses_no_row() {
    for (column, cursor, what) in [
        ("id int GENERATED ALWAYS AS IDENTITY (CACHE 20)", r#""id""#, TABLE),
        ("id int DEFAULT nextval('shared')", r#""id""#, TABLE),
        ("id int DEFAULT nextval('shared')", r#""n""#, r#""query": "SELECT m AS n FROM seen""#),
    ] {
        let p = Postgres::with(&format!(
            "CREATE SEQUENCE shared CACHE 20; CREATE TABLE src ({column});
             CREATE VIEW seen AS SELECT id AS m FROM src"
        ));
        let insert = "INSERT INTO src DEFAULT VALUES";
        let mut first = p.session(insert);
        p.sql(insert);
        p.source(&by(cursor, what)).run().without_warnings();
        first.batch_execute(insert).unwrap();
        p.run().without_warnings();
        assert_eq!(p.table(), "1 | 2 | 21");
    }
}

#[test]
fn a_cached_sequence_is_named_where_its_table_cannot_be_read() {
    let p = Postgres::with(
        "CREATE TABLE src (id int GENERATED ALWAYS AS IDENTITY (CACHE 20));
         CREATE VIEW seen AS TABLE src; REVOKE ALL ON src FROM PUBLIC",
    );
    p.source(&by(r#""id""#, r#""table": "seen""#)).run().warns(&["src_id_seq", "CACHE"]);
}

#[test]
fn the_hour_that_repeats_in_autumn_loses_no_row() {
    // Berlin, New York, and Lord Howe Island, whose clocks go back by half an hour.
    for (before, after) in [
        ("2024-10-27 02:59", "2024-10-27 02:00"),
        ("2024-11-03 01:50", "2024-11-03 01:10"),
        ("2024-04-07 01:55", "2024-04-07 01:30"),
    ] {
        let p = Postgres::with(&format!(
            "CREATE TABLE src (id serial, ts timestamp);
             INSERT INTO src (ts) VALUES ('2024-01-01'), ('{before}')"
        ));
        p.source(&by(r#"["ts", "id"]"#, TABLE)).run();
        p.sql(&format!("INSERT INTO src (ts) VALUES ('{after}')"));
        assert_eq!(p.run().without_warnings().counts(), [2, 1, 0]);
    }
}

#[test]
fn a_cursor_is_traced_through_a_pooler_and_through_a_schema_that_is_closed_to_the_role() {
    let p = Postgres::with(
        "CREATE TYPE mood AS ENUM ('ok'); CREATE SCHEMA closed;
         REVOKE ALL ON SCHEMA closed FROM PUBLIC;
         CREATE TABLE closed.src (id serial, m mood DEFAULT 'ok');
         CREATE VIEW seen AS TABLE closed.src",
    );
    for port in ["port", "bouncer_port"] {
        p.source_at(port, &by(r#""id""#, r#""table": "seen""#));
        for _ in 0..2 {
            p.sql("INSERT INTO closed.src DEFAULT VALUES");
            assert_eq!(p.run().counts()[1], 1);
        }
    }
}
