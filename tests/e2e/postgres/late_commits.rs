//! Rows that commit below the watermark, after the run that set it.

use super::{Postgres, rows, try_connect};
use crate::project::until;

const TABLE: &str = "CREATE TABLE src (id serial, ts timestamptz DEFAULT now()); CREATE VIEW seen \
    AS SELECT * FROM src;";
const INSERT: &str = "INSERT INTO src DEFAULT VALUES;";

fn by(cursor: &str, what: &str) -> String {
    format!(r#""sync_mode": "incremental", "cursor_field": {cursor}, {what}"#)
}

#[test]
fn p1_a_transaction_that_was_open_loses_no_row() {
    for cursor in [r#""id""#, r#""ts""#, r#"["ts", "id"]"#] {
        for what in
            [r#""table": "src""#, r#""table": "seen""#, r#""query": "SELECT * FROM src -- all""#]
        {
            let p = Postgres::with(TABLE);
            p.source(&by(cursor, what));
            // Once with no earlier run to fall back on, and once with.
            for round in 1..=2 {
                let mut slow = p.session(&format!("BEGIN; {INSERT}"));
                let process = rows(&mut slow, "SELECT pg_backend_pid()");
                p.sql(INSERT);
                p.run().warns(&[&format!("process {process}")]);
                slow.batch_execute("COMMIT").unwrap();
                assert_eq!(p.run().counts()[1], 1);
                assert_eq!(p.column("count(*)"), (2 * round).to_string());
            }
            assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
        }
    }
}

#[test]
fn a_transaction_counts_before_it_writes_and_after_it_is_prepared() {
    let p = Postgres::with(&format!("{TABLE} {INSERT}"));
    p.source(&by(r#""ts""#, r#""table": "seen""#)).run();
    let mut slow = p.session("BEGIN");
    p.sql(INSERT);
    p.run();
    slow.batch_execute(&format!("SAVEPOINT a; {INSERT} PREPARE TRANSACTION '{}'", p.database))
        .unwrap();
    p.run().warns(&["prepared as"]);
    p.sql(&format!("COMMIT PREPARED '{}'", p.database));
    p.run();
    assert_eq!(p.column("id"), "1 | 2 | 3");
}

#[test]
fn a_future_value_is_no_safe_bound() {
    let p = Postgres::with(&format!(
        "{TABLE} {INSERT} INSERT INTO src (ts) VALUES ('infinity'), ('9999-12-31');"
    ));
    p.source(&by(r#""ts""#, r#""table": "src""#)).run().warns(&["infinity"]);
    p.sql(INSERT);
    assert_eq!(p.run().counts(), [4, 1, 0]);
}

#[test]
fn on_a_standby_a_table_is_safe_and_a_view_says_that_it_is_not() {
    let p = Postgres::with(TABLE);
    let replicated = |count: &str| {
        let sql = "SELECT count(*) FROM src";
        until(|| {
            try_connect("standby_port", &p.database).is_ok_and(|mut client| {
                client.batch_execute(sql).is_ok() && rows(&mut client, sql) == count
            })
        });
    };
    let mut slow = p.session(&format!("BEGIN; {INSERT}"));
    p.sql(INSERT);
    replicated("1");
    p.source_at("standby_port", &by(r#""id""#, r#""table": "src""#)).run().without_warnings();
    slow.batch_execute("COMMIT").unwrap();
    replicated("2");
    p.run();
    assert_eq!(p.column("id"), "1 | 2");
    p.source_at("standby_port", &by(r#""id""#, r#""table": "seen""#))
        .run()
        .warns(&["standby", "lookback"]);
}

#[test]
fn an_index_serves_the_ordinary_run_while_a_transaction_is_open() {
    let p = Postgres::with(&format!(
        "{TABLE} INSERT INTO src (ts) SELECT now() FROM generate_series(1, 50000); CREATE INDEX ON \
         src (id); ANALYZE src"
    ));
    p.source(&by(r#""id""#, r#""table": "src""#)).run();
    // A session reports its scans when it ends.
    let scans = || {
        p.wait_for(
            "SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = \
             current_database() AND usename = 'reader')",
        );
        p.sql("SELECT pg_stat_force_next_flush()");
        p.sql("SELECT seq_tup_read FROM pg_stat_user_tables")
    };
    let (before, _open) = (scans(), p.session("BEGIN"));
    for processed in [2, 3] {
        p.sql(INSERT);
        assert_eq!(p.run().counts(), [processed, 1, 0]);
    }
    assert_eq!(scans(), before);
}

#[test]
fn an_update_that_commits_last_wins_although_its_cursor_is_older() {
    let p = Postgres::with("CREATE TABLE src AS SELECT 1 AS id, 'first' AS v, now() AS ts");
    p.source(&by(r#""ts""#, r#""table": "src", "primary_key": "id""#)).run();
    let mut slow = p.session("BEGIN");
    p.sql("UPDATE src SET v = 'second', ts = now()");
    p.run();
    slow.batch_execute("UPDATE src SET v = 'last', ts = now(); COMMIT").unwrap();
    p.run();
    assert_eq!(p.column("v"), "last");
}

#[test]
fn a_constant_term_is_never_widened() {
    let p = Postgres::with("CREATE TABLE src AS SELECT 1 AS id, 5 AS amount");
    let terms = r#"[{"column_name": "id", "expression": "${last_value}"}, {"column_name": "amount", "expression": "1000"}]"#;
    p.source(&format!(r#""table": "src", "sync_mode": "incremental", "watermark": {terms}"#)).run();
    p.sql("INSERT INTO src VALUES (2, 600), (3, 2000)");
    p.run();
    assert_eq!(p.column("id"), "1 | 3");
}
