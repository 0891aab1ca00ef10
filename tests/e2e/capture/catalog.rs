//! Types, and the changes to a table that its log does not tell.

use super::{Captured, LARGE, MIRROR};
use crate::project::{RUN, assert_says};
use crate::replication::verified;

/// Each column's type, and a value.
const SAMPLES: &[(&str, &str)] = &[
    ("bool", "true"),
    ("int2", "-3"),
    ("oid", "4000000000"),
    ("float4", "'NaN'"),
    ("numeric(10, 2)", "-1.5"),
    ("numeric", "1.23456"),
    ("numeric", "'NaN'"),
    ("money", "12.34"),
    ("char(4)", "'é'"),
    ("bytea", r"'\x00ff'"),
    ("date", "'0044-03-15 BC'"),
    ("timetz", "'10:00+02'"),
    ("timestamptz", "'infinity'"),
    ("interval", "'1 mon -2 days 3 s'"),
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"),
    ("json", r#"'{"a":  1}'"#),
    ("jsonb", r#"'{"a":  1}'"#),
    ("inet", "'127.0.0.1'"),
    ("tstzrange", "'[2024-01-01,2024-02-01)'"),
    ("aclitem", "'=r/postgres'"),
    ("bit(3)", "B'101'"),
    ("int[]", "'{1,NULL}'"),
    ("int[]", "'{{1},{2}}'"),
    ("interval[]", "'{1 day}'"),
    ("mood", "'sad'"),
    ("mood[]", "'{sad}'"),
    ("pair", "(1, 'a b')"),
    ("address", "'127.0.0.2'"),
];

#[test]
fn a_change_has_exactly_the_types_and_values_of_a_snapshot() {
    let columns: String =
        (SAMPLES.iter().enumerate()).map(|(at, (own, _))| format!(", c{at} {own}")).collect();
    let values: String = SAMPLES.iter().map(|(_, value)| format!(", {value}")).collect();
    let p = Captured::with(&format!(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (n int, s text);
         CREATE DOMAIN address AS inet NOT NULL DEFAULT '127.0.0.3';
         CREATE TABLE src (id int PRIMARY KEY{columns}, twice int GENERATED ALWAYS AS (id * 2) STORED)"
    ));
    let params = r#""timezone": "Asia/Tokyo", "columns": {"c1": "text"},"#;
    p.capture(params, MIRROR).drain();
    p.sql(&format!("INSERT INTO src VALUES (1{values}); INSERT INTO src (id) VALUES (2), (3); DELETE FROM src WHERE id = 3"));
    p.warnings();

    p.capture(params, "LOAD t FROM s; LOAD snapshot FROM s;").drain();
    let dump = |table: &str| {
        p.rows(&format!("SELECT typeof(COLUMNS(*)), COLUMNS(*)::VARCHAR FROM {table} ORDER BY id"))
    };
    assert_eq!(dump("t"), dump("snapshot"));
    assert_eq!(p.rows("SELECT twice, c5, c17 FROM t WHERE id = 1"), "2,1.23456,127.0.0.1");
}

#[test]
fn what_the_log_omits_means_a_new_snapshot_and_nothing_else_does() {
    let p = Captured::with(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE src (id int PRIMARY KEY, n int, m mood);
         INSERT INTO src VALUES (1, 1, 'sad'), (2, 2, 'sad')",
    );
    p.capture("", MIRROR).drain();
    for (change, reason) in [
        ("ALTER TABLE src ALTER n TYPE int USING n * 10", "may have been rewritten"),
        ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "label of an enum"),
        ("ALTER TABLE src ADD x int DEFAULT 7, ALTER n TYPE int8", "columns"),
        (
            "ALTER TABLE src ADD y int; UPDATE src SET n = n + 1; ALTER TABLE src DROP y",
            "for a while",
        ),
        (
            "CREATE TABLE new (LIKE src INCLUDING ALL); INSERT INTO new VALUES (2, 5, 'blue', 1);
             ALTER TABLE src RENAME TO old; ALTER TABLE new RENAME TO src",
            "another table",
        ),
    ] {
        p.sql(&format!(
            "UPDATE src SET n = n + 1; {change}; UPDATE src SET n = n + 1 WHERE id = 2"
        ));
        p.reads_again_because(reason).assert_mirrors("t", "id, n, m");
    }
    assert_eq!(p.column("x"), "1");
    assert_eq!(p.sql("SELECT tablename FROM pg_publication_tables"), "src");

    p.sql("ALTER TYPE mood ADD VALUE 'glad'; CREATE INDEX ON src (n)");
    p.sql("VACUUM FULL src");
    p.sql("UPDATE src SET m = 'glad'");
    p.drain().assert_mirrors("t", "id, n, m");

    p.sql("ALTER TYPE mood ADD VALUE 'tpyo'");
    p.sql("UPDATE src SET m = 'tpyo'; ALTER TYPE mood RENAME VALUE 'tpyo' TO 'typo'");
    p.reads_again_because("label of an enum").assert_mirrors("t", "id, n, m");
}

#[test]
fn rows_move_between_partitions_and_partitions_come_and_go() {
    let p = Captured::with(
        "CREATE TABLE src (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF src FOR VALUES FROM (0) TO (10);
         CREATE TABLE high (v text, id int NOT NULL);
         ALTER TABLE src ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
         INSERT INTO src VALUES (1, 'a'), (2, 'b'), (11, 'c')",
    );
    p.capture("", MIRROR).drain();
    p.sql("UPDATE src SET id = 12 WHERE id = 1; UPDATE high SET v = 'd' WHERE id = 11");
    assert_eq!(p.drain().table(), "2,b | 11,d | 12,a");
    for change in [
        "TRUNCATE low",
        "ALTER TABLE src DETACH PARTITION high; DELETE FROM high WHERE id = 11;
         ALTER TABLE src ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
    ] {
        p.sql(change);
        p.reads_again_because("a partition was").assert_mirrors("t", "id, v");
    }
}

#[test]
fn changes_are_matched_on_the_replica_identity_and_generated_columns_follow() {
    let p = Captured::with(&format!(
        "CREATE TABLE src (id int PRIMARY KEY, code text NOT NULL UNIQUE, big text,
           size int GENERATED ALWAYS AS (length(big)) STORED);
         ALTER TABLE src REPLICA IDENTITY USING INDEX src_code_key, ALTER big SET STORAGE EXTERNAL;
         INSERT INTO src VALUES (1, 'a', {LARGE}), (2, 'b', 'small'), (3, 'c', NULL)"
    ));
    p.capture("", MIRROR).drain();
    p.sql("UPDATE src SET id = id + 10; UPDATE src SET big = 'tiny' WHERE code = 'c'; DELETE FROM src WHERE code = 'b'");
    assert_eq!(p.drain().rows("SELECT id, code, size FROM t ORDER BY 1"), "11,a,3200 | 13,c,4");

    p.sql("ALTER TABLE src ADD mixed int GENERATED ALWAYS AS (length(big) + id) STORED");
    p.reads_again_because("columns");
    p.sql("UPDATE src SET id = 1 WHERE code = 'a'");
    assert_says(&p.fails(RUN), &["a large value that `mixed` needs", "REPLICA IDENTITY FULL"]);
    p.sql("ALTER TABLE src REPLICA IDENTITY FULL");
    p.reads_again_because("the key has changed");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_table_of_a_published_schema_may_have_been_unlogged() {
    let p = Captured::with(
        "CREATE TABLE src (id int PRIMARY KEY); CREATE PUBLICATION every FOR ALL TABLES",
    );
    p.capture(r#""publication": "every","#, MIRROR).drain();
    p.sql("ALTER TABLE src SET UNLOGGED; INSERT INTO src VALUES (1)");
    p.sql("ALTER TABLE src SET LOGGED");
    assert_eq!(p.reads_again_because("unlogged").table(), "1");
}
