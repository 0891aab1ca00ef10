//! What PostgreSQL refuses. Each error names its cause, and neither rows nor state change.

use super::{BY_ID, MERGED, Server};
use crate::project::{RUN, assert_says};

#[test]
fn a_constraint_that_a_row_breaks_is_named() {
    let server = Server::with(
        "CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
         CREATE TABLE t (id int, n int CHECK (n < 9), code text NOT NULL UNIQUE,
           parent int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)",
    );
    let with = |row: &str| server.csv(&format!("id,n,code,parent\n1,1,a,1\n2,2,b,1\n{row}\n"));
    server.incremental(MERGED).csv("id,n,code,parent\n1,1,a,1\n").run();
    with("3,9,c,1").refuses(&["table `t`", "t_n_check"]);
    with("3,3,,1").refuses(&["table `t`", "\"code\"", "not-null"]);
    with("3,3,a,1").refuses(&["table `t`", "(code)=(a)"]);
    with("3,3,c,7").refuses(&["\"t\"", "(parent)=(7)"]);
    assert_eq!(with("3,3,c,1").run().counts()[1], 2);
}

#[test]
fn a_value_that_does_not_fit_the_users_column_is_never_cut_or_rounded() {
    for (declared, good, bad) in [
        ("varchar(3)", "abc", "abcd"),
        ("varchar(3)", "abc", "abc  "),
        ("smallint", "1", "70000"),
        ("int", "1", "1.5"),
        ("numeric(5,2)", "1.25", "1.255"),
        ("real", "0.5", "0.1234567890123"),
        ("timestamp(0)", "2024-01-01 10:00:00", "2024-01-01 10:00:00.5"),
        ("date", "2024-01-01", "2024-01-01 10:00:00"),
        ("jsonb", "1", "{"),
        ("inet", "10.0.0.1", "nowhere"),
    ] {
        println!("{bad} as {declared}");
        let server = Server::with(&format!("CREATE TABLE t (id int, v {declared})"));
        server.incremental(BY_ID).csv(&format!("id,v\n1,{good}\n")).run();
        server.add(&format!("2,\"{bad}\"\n")).refuses(&["`t`", "`v`"]);
    }
}

#[test]
fn a_nul_in_a_text_is_a_bad_row() {
    let server = Server::with("");
    let load = |params: &str| {
        server.pipeline(&format!(
            r#"SOURCE s TYPE PARQUET PARAMS {{"path": "in.parquet"{params}}}; LOAD t FROM s;"#
        ))
    };
    server.parquet("in.parquet", "FROM (VALUES (1, 'a'), (2, 'b' || chr(0))) t(id, v)");
    load("").refuses(&["table `t`", "column `v`"]);
    load(r#", "on_bad_row": "reject""#).run().warns(&["_loadline.rejects: 1"]);
    assert_eq!(server.table(), "1,a");
    assert_eq!(server.sql("SELECT raw FROM _loadline.rejects"), r#"{"id":2,"v":"b\u0000"}"#);
    assert_eq!(server.stages(), "0");
}

#[test]
fn a_name_that_is_too_long_is_never_shortened() {
    let (server, stem) = (Server::with(""), "x".repeat(63));
    let [a, b] = ["a", "b"].map(|end| format!("{stem}{end}"));
    server.incremental(BY_ID).csv(&format!("id,{a},{b}\n1,2,3\n")).refuses(&[&a, &b, "63 bytes"]);
    server.csv(&format!("id,{stem}\n1,2\n")).run();
    server.csv(&format!("id,{stem},{a}\n1,2,\n2,3,4\n")).refuses(&[&a, "63 bytes"]);
    for target in [a.clone(), format!("{a}.t")] {
        assert_says(&server.fails(&["load", "in.csv", &target]), &["63 bytes"]);
    }
}

#[test]
fn missing_rights_and_a_wrong_password_are_named_and_the_password_is_not() {
    let server = Server::with("");
    server.incremental(BY_ID).csv("id\n1\n");
    let fails_as = |url: &str| server.fails(&[RUN, &["--into", url, "-vv"]].concat());
    let error = fails_as(&server.url_at("port", "reader"));
    assert_says(&error, &["table `t`", "permission denied", "needs CREATE"]);
    let wrong = fails_as(&server.url_at("port", "reader").replace("hunter2", "hunter3"));
    assert_says(&wrong, &["password authentication failed"]);
    assert!(![error, wrong].concat().contains("hunter"));
    assert_eq!(
        server.sql("SELECT count(*) FROM pg_tables WHERE schemaname IN ('public', '_loadline')"),
        "0"
    );

    let standby = server.url_at("standby_port", "postgres").replace(&server.database, "postgres");
    assert_says(&fails_as(&standby), &["recovery"]);
}

#[test]
fn a_policy_that_would_hide_stored_rows_stops_the_load() {
    let server = Server::with("");
    server.incremental(MERGED).csv("id,n\n1,1\n2,1\n").run();
    server.sql(
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
         CREATE POLICY some_rows ON t USING (id > 1) WITH CHECK (true)",
    );
    server.add("1,2\n").refuses(&["table `t`", "row-level security"]);
}

#[test]
fn a_write_that_the_server_would_skip_is_an_error() {
    for (event, mode) in [("INSERT", "APPEND"), ("INSERT", "REPLACE"), ("DELETE", "REPLACE")] {
        let server = Server::with(&format!(
            "CREATE TABLE t AS SELECT 1::bigint AS id;
             CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
             CREATE TRIGGER skip BEFORE {event} ON t FOR EACH ROW EXECUTE FUNCTION skip()"
        ));
        server.pipeline(&format!(
            r#"SOURCE s TYPE CSV PARAMS {{"path": "in.csv"}}; LOAD t FROM s MODE {mode};"#
        ));
        server.csv("id\n2\n").refuses(&["table `t`", "skipped rows"]);
    }
    let server =
        Server::with("CREATE TABLE t (id int, n int, own int GENERATED ALWAYS AS IDENTITY)");
    server.incremental(MERGED).csv("id,n,own\n1,1,1\n1,2,1\n").run();
    server.add("1,3,55\n").refuses(&["identity column `own`"]);
}

#[test]
fn a_full_disk_is_named_and_not_tried_again() {
    let server = Server::with("");
    server.incremental(BY_ID).csv("id\n1\n").run();
    server.sql(
        "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS
           $$BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END$$;
         CREATE TRIGGER full_disk BEFORE INSERT ON _loadline.receipts EXECUTE FUNCTION full_disk()",
    );
    server.add("2\n").refuses(&["No space left", "free some space"]);
    server.sql("DROP FUNCTION full_disk CASCADE");
    assert_eq!(server.run().counts()[1], 1);
}

#[test]
fn a_note_of_a_later_format_is_refused() {
    let server = Server::with("");
    server.incremental(BY_ID).csv("id\n1\n").run();
    server.sql(
        r#"UPDATE _loadline.table_notes SET note = replace(note, '"format":1', '"format":2')"#,
    );
    assert_says(&server.add("2\n").fails(RUN), &["newer Loadline"]);
    assert_eq!(server.sql("TABLE t"), "1");
}
