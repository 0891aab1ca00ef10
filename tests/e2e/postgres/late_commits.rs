//! Rows that commit below the watermark, after the run that set it.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{Postgres, SERVERS, by, rows, try_connect};
use crate::project::until;

const TABLE: &str = "CREATE TABLE src (id serial, ts timestamptz DEFAULT now()); CREATE VIEW seen \
    AS SELECT * FROM src;";
const INSERT: &str = "INSERT INTO src DEFAULT VALUES;";

#[test]
fn a_transaction_that_was_open_loses_no_row() {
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
fn a_client_that_is_logging_in_holds_nothing_back() {
    let p = Postgres::with(&format!("{TABLE} {INSERT}"));
    // It sends a start-up message of protocol 3, and never answers the request for a password.
    let mut client = TcpStream::connect(format!("127.0.0.1:{}", SERVERS["port"])).unwrap();
    let message = b"\0\x03\0\0user\0reader\0database\0postgres\0\0";
    client.write_all(&[&(message.len() as u32 + 4).to_be_bytes(), &message[..]].concat()).unwrap();
    client.read_exact(&mut [0]).unwrap();
    p.source(&by(r#""id""#, r#""table": "src""#)).run().without_warnings();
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
        p.sql("SELECT seq_tup_read FROM pg_stat_user_tables").parse::<u64>().unwrap()
    };
    let (before, _open) = (scans(), p.session("BEGIN"));
    for processed in [2, 3] {
        p.sql(INSERT);
        assert_eq!(p.run().counts(), [processed, 1, 0]);
    }
    // Each run looks at one old row, to know that the table was not filled anew.
    assert!(scans() <= before + 2);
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

#[test]
fn a_late_commit_that_reaches_a_logical_subscriber_is_loaded() {
    let publisher = Postgres::with(&format!("{TABLE} CREATE PUBLICATION everything FOR TABLE src"));
    let name = &publisher.database;
    // A subscription cannot make its own slot on the server that it runs on.
    publisher.sql(&format!("SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')"));
    let p = Postgres::with(TABLE);
    p.sql(&format!(
        "CREATE SUBSCRIPTION {name} CONNECTION 'host=127.0.0.1 port={} user=postgres \
         dbname={name}' PUBLICATION everything WITH (create_slot = false, copy_data = false)",
        SERVERS["port"]
    ));
    let mut count = 0;
    for (cursor, what) in [(r#""id""#, r#""table": "src""#), (r#""ts""#, r#""table": "seen""#)] {
        let mut slow = publisher.session(&format!("BEGIN; {INSERT}"));
        publisher.sql(INSERT);
        p.wait_for(&format!("SELECT 1 FROM src HAVING count(*) = {count} + 1"));
        p.source(&by(cursor, what)).run_with(&["--full-refresh"]).without_warnings();
        p.run().without_warnings();
        slow.batch_execute("COMMIT").unwrap();
        count += 2;
        p.wait_for(&format!("SELECT 1 FROM src HAVING count(*) = {count}"));
        p.run().without_warnings();
        assert_eq!(p.column("id"), p.sql("SELECT id FROM src ORDER BY id"));
    }
    p.source(&by(r#""id""#, r#""query": "SELECT id + 0 AS id FROM src""#))
        .run_with(&["--full-refresh"])
        .warns(&["subscription", "lookback"]);
    p.sql(&format!("DROP SUBSCRIPTION {name}"));
}

#[test]
fn the_second_transaction_of_a_message_loses_no_row() {
    // Only the second role may see when another's transaction began.
    for role in ["reader", "postgres"] {
        let p = Postgres::with(&format!(
            "{TABLE} {INSERT} SELECT pg_advisory_lock(1), pg_advisory_lock(2)"
        ));
        p.source_as(role, &by(r#""ts""#, r#""table": "src""#)).run();
        let waits_for = |lock: u8| {
            p.wait_for(&format!(
                "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database
                 WHERE datname = current_database() AND objid = {lock} AND NOT granted"
            ));
        };
        let mut slow = p.session("");
        let message = std::thread::spawn(move || {
            slow.batch_execute(&format!(
                "BEGIN; SELECT pg_advisory_xact_lock(1); COMMIT;
                 BEGIN; {INSERT} SELECT pg_advisory_xact_lock(2); COMMIT"
            ))
        });
        for lock in [1, 2] {
            waits_for(lock);
            p.sql(INSERT);
            p.run();
            p.run();
            p.sql(&format!("SELECT pg_advisory_unlock({lock})"));
        }
        message.join().unwrap().unwrap();
        p.run();
        assert_eq!(p.column("id"), "1 | 2 | 3 | 4");
        assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
    }
}
