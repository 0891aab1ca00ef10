//! A source that keeps its name while its rows become others.

use super::{Postgres, by};

const CREATE: &str = "CREATE TABLE src (id serial PRIMARY KEY, v text);";
const FILL: &str = "INSERT INTO src (v) VALUES ('a'), ('b'), ('c'), ('d');";
const KEYED: &str = r#""primary_key": "id", "delete_missing": "hard""#;

fn loaded(setup: &str, what: &str) -> Postgres {
    let p = Postgres::with(&format!("{CREATE} {FILL} {setup}"));
    p.source(&by(r#""id""#, &format!("{what}, {KEYED}"))).run().without_warnings();
    p
}

fn refill(count: u8) -> String {
    format!("INSERT INTO src (v) SELECT 'new' FROM generate_series(1, {count})")
}

#[track_caller]
fn assert_is_copy(p: &Postgres) {
    assert_eq!(p.table(), p.sql("SELECT * FROM src ORDER BY id"));
}

#[test]
fn a_table_whose_serial_restarts_is_read_whole_and_its_deletes_are_inferred() {
    for (restart, count) in [
        (&*format!("DROP TABLE src; {CREATE}"), 2),
        (&format!("ALTER TABLE src RENAME TO old; {CREATE}"), 6),
        ("TRUNCATE src RESTART IDENTITY;", 2),
        ("TRUNCATE src RESTART IDENTITY;", 6),
        ("DELETE FROM src; SELECT setval('src_id_seq', 1, false);", 6),
        ("DELETE FROM src WHERE id > 1; SELECT setval('src_id_seq', 1);", 1),
        ("DELETE FROM src WHERE id > 1; ALTER SEQUENCE src_id_seq RESTART 2;", 6),
    ] {
        for what in [r#""table": "src""#, r#""query": "SELECT * FROM src""#] {
            println!("{restart} {what}");
            let p = loaded("", what);
            p.sql(&format!("{restart} {}", refill(count)));
            p.run().warns(&["src", "everything is read again"]);
            assert_is_copy(&p);
            p.sql(&refill(1));
            p.run().without_warnings();
            assert_is_copy(&p);
        }
    }
}

#[test]
fn a_restart_is_noticed_although_a_run_comes_before_the_new_rows() {
    for (setup, restart, rows) in [
        ("", "TRUNCATE src RESTART IDENTITY", &*refill(6)),
        ("", "DELETE FROM src WHERE id > 1; SELECT setval('src_id_seq', 1)", &refill(6)),
        ("DROP SEQUENCE src_id_seq CASCADE", "TRUNCATE src", "INSERT INTO src VALUES (1, 'new')"),
    ] {
        let p = loaded(setup, r#""table": "src""#);
        p.sql(restart);
        p.run();
        p.sql(rows);
        p.run();
        assert_is_copy(&p);
    }
}

#[test]
fn a_sequence_that_is_set_back_into_a_gap_loses_no_row() {
    let p = loaded(
        "GRANT SELECT ON src_id_seq TO PUBLIC; INSERT INTO src VALUES (setval('src_id_seq', 100))",
        r#""table": "src""#,
    );
    p.sql("SELECT setval('src_id_seq', 10)");
    for _ in 0..2 {
        p.sql(&refill(1));
        p.run().warns(&["src_id_seq"]);
        assert_is_copy(&p);
    }
}

#[test]
fn upkeep_of_a_table_is_no_reason_to_read_it_again() {
    let view = "CREATE VIEW seen AS SELECT src.* FROM src, other;";
    let other = "CREATE TABLE other (id serial); INSERT INTO other DEFAULT VALUES;";
    let p = loaded(&format!("{other} {view}"), r#""table": "seen""#);
    for upkeep in [
        "VACUUM FULL src",
        "CLUSTER src USING src_pkey",
        "ALTER SEQUENCE src_id_seq MAXVALUE 1000",
        &format!("DROP VIEW seen; ALTER TABLE src ALTER id TYPE bigint; {view}"),
        &format!("DROP TABLE other CASCADE; {other} {view}"),
        "UPDATE src SET v = v WHERE id > 1",
        "DELETE FROM src WHERE id = (SELECT max(id) FROM src)",
        "CREATE SCHEMA moved; ALTER TABLE src SET SCHEMA moved; SET search_path = moved",
        "TRUNCATE src",
    ] {
        println!("{upkeep}");
        p.sql(upkeep);
        p.sql(&refill(1));
        assert_eq!(p.run().without_warnings().counts()[1], 1);
    }
}

#[test]
fn a_query_that_changes_only_inside_a_literal_falls_back() {
    let p = Postgres::with(&format!("{CREATE} INSERT INTO src (v) VALUES ('a  b'), ('a b')"));
    let run =
        |query: &str| p.source(&by(r#""id""#, &format!(r#""query": "{query}", {KEYED}"#))).run();
    run("SELECT * FROM src WHERE v = 'a b'");
    run(r"SELECT *\n  FROM src\n  WHERE v = 'a b'").without_warnings();
    run("SELECT * FROM src WHERE v = 'a  b'").warns(&["query has changed", "read again"]);
    assert_eq!(p.column("id"), "1 | 2");
}

#[test]
fn a_search_path_that_finds_another_table_falls_back_and_a_new_role_does_not() {
    for what in [r#""table": "src""#, r#""query": "SELECT * FROM src""#] {
        let p = loaded("CREATE SCHEMA eu; CREATE TABLE eu.src AS SELECT 0 AS id, 'eu' AS v", what);
        let role = p.role("other");
        p.source_as(&role, &by(r#""id""#, &format!("{what}, {KEYED}"))).run().without_warnings();
        p.sql(&format!("ALTER ROLE {role} SET search_path = eu"));
        p.run().warns(&["eu.src", "public.src", "read again"]);
        assert_eq!(p.column("id"), "0 | 1 | 2 | 3 | 4");
    }
}

#[test]
fn a_stream_with_no_notes_goes_on_quietly_and_loses_no_row_to_a_restart() {
    let p = loaded("", r#""table": "src""#);
    p.forget_notes();
    p.sql(&refill(1));
    assert_eq!(p.run().without_warnings().counts(), [2, 1, 0]);

    p.forget_notes();
    p.sql(&format!("DROP TABLE src; {CREATE}"));
    for _ in 0..2 {
        p.sql(&refill(2));
        p.run();
    }
    assert_eq!(p.rows("SELECT DISTINCT v FROM t WHERE id < 5"), "new");
}

#[test]
fn a_policy_that_a_view_passes_by_does_not_make_its_table_look_new() {
    let p = loaded(
        "CREATE VIEW seen AS TABLE src; ALTER TABLE src ENABLE ROW LEVEL SECURITY;
         CREATE POLICY few ON src USING (id = 1)",
        r#""table": "seen""#,
    );
    p.sql("UPDATE src SET v = v WHERE id = 1");
    p.run().without_warnings();
}

#[test]
fn a_view_that_now_passes_more_rows_is_read_again() {
    let p = loaded("CREATE VIEW seen AS SELECT * FROM src WHERE id > 2", r#""table": "seen""#);
    p.sql("CREATE OR REPLACE VIEW seen AS SELECT * FROM src");
    p.run().warns(&["the view seen has changed"]);
    assert_is_copy(&p);
}
