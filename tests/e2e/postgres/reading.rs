//! Tables, views and queries, read whole while others change them.

use std::process::{Child, Command, Stdio};

use super::{Postgres, SERVERS, connect};
use crate::destination::Kind;
use crate::project::{Load, Project, RUN, assert_says, stdout};

/// Large enough to be split.
const LARGE: &str = "CREATE TABLE src AS SELECT id, 1 AS n, repeat('x', 1000) AS filler FROM \
    generate_series(1, 50000) id; ANALYZE src;";
/// Reading `gated` stops at row 40,000 while anyone holds the lock.
const GATE: &str = "CREATE FUNCTION gate(id int) RETURNS bool LANGUAGE plpgsql AS
    $$BEGIN IF id = 40000 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN true; END$$;
    ALTER TABLE src ENABLE ROW LEVEL SECURITY;
    CREATE POLICY gated ON src USING (current_query() NOT LIKE 'COPY%' OR gate(id));";
const IS_WAITING: &str = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND \
    wait_event_type = 'Lock'";

fn start(p: &Postgres) -> Child {
    let child =
        p.command(RUN).arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    p.wait_for(IS_WAITING);
    child
}

fn finish(child: Child) -> Load {
    Load::last_of(&stdout(&child.wait_with_output().unwrap()).parse().unwrap())
}

#[test]
fn a_parallel_read_sees_one_snapshot() {
    let p = Postgres::with(&format!("{LARGE} {GATE} SELECT pg_advisory_lock(1)"));
    let run = start(p.source(
        r#""table": "src", "sync_mode": "incremental", "cursor_field": "n", "primary_key": "id",
           "row_security": true"#,
    ));
    p.sql("UPDATE src SET n = 2 WHERE id % 100 = 0");
    p.sql("SELECT pg_advisory_unlock(1)");
    finish(run).without_warnings();
    assert_eq!(p.column("count(DISTINCT id), sum(n)"), "50000,50000");
    p.run();
    assert_eq!(p.column("count(*), sum(n)"), p.sql("SELECT count(*), sum(n) FROM src"));
}

#[test]
fn a_connection_that_is_ended_mid_read_is_retried() {
    let p = Postgres::with(&format!("{LARGE} {GATE} SELECT pg_advisory_lock(1)"));
    let run = start(p.source(r#""table": "src""#));
    p.sql(&format!(
        "SELECT pg_terminate_backend(pid, 10000) FROM ({IS_WAITING}) waiting; SELECT \
         pg_advisory_unlock(1)"
    ));
    finish(run).warns(&["retry 1", &p.database, "table src"]);
    assert_eq!(p.column("count(*), count(DISTINCT id)"), "50000,50000");
}

#[test]
fn a_server_that_is_restarted_mid_read_is_read_again() {
    connect("spare_port", "postgres").batch_execute(LARGE).unwrap();
    let (p, port) = (Project::new(), &SERVERS["spare_port"]);
    p.pipeline(&format!(
        r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "postgres://postgres@127.0.0.1:{port}", "table": "src",
           "sync_mode": "incremental", "cursor_field": "id"}}; LOAD t FROM s;"#
    ));
    let output = p.run_paused("MidScan", || {
        let restart: Vec<String> =
            serde_json::from_value(SERVERS["restart_spare"].clone()).unwrap();
        let mut command = Command::new(&restart[0]);
        stdout(
            &command
                .args(&restart[1..])
                .current_dir(SERVERS["folder"].as_str().unwrap())
                .output()
                .unwrap(),
        );
    });
    assert_says(&stdout(&output), &["retry 1", "table src"]);
    assert_eq!(p.column("count(*), count(DISTINCT id)"), "50000,50000");
}

#[test]
fn a_table_that_is_rewritten_as_the_read_begins_is_never_empty() {
    for what in [r#""table": "src""#, r#""query": "SELECT * FROM src""#] {
        let p = Postgres::with("CREATE TABLE src AS SELECT generate_series(1, 3) id");
        let mut alter = p.session("BEGIN; ALTER TABLE src ALTER id TYPE bigint");
        let run = start(p.source(what));
        alter.batch_execute("COMMIT").unwrap();
        assert_eq!(finish(run).counts(), [3, 3, 0]);
    }
}

#[test]
fn partitions_and_views_give_each_row_once() {
    let p = Postgres::with(&format!(
        "{LARGE} CREATE TABLE parted (LIKE src) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10000);
         CREATE TABLE high PARTITION OF parted DEFAULT;
         INSERT INTO parted TABLE src; CREATE VIEW plain AS TABLE parted;
         CREATE MATERIALIZED VIEW kept AS TABLE parted"
    ));
    for table in ["parted", "plain", "kept"] {
        p.source(&format!(r#""table": "{table}", "columns": ["id"]"#)).run();
        assert_eq!(
            (p.column("count(*), count(DISTINCT id)"), p.types()),
            ("50000,50000".into(), "INTEGER".into())
        );
    }
}

#[test]
fn any_name_loads_and_a_clash_is_named() {
    let p = Postgres::with(
        r#"CREATE SCHEMA "a'b"; CREATE TABLE "a'b"."Order Items" ("Id" int, "select" text); INSERT INTO "a'b"."Order Items" VALUES (1, 'x')"#,
    );
    p.source(r#""table": "a'b.order items", "sync_mode": "incremental", "cursor_field": "id""#)
        .run();
    assert_eq!(p.table(), "1,x");
    p.sql(r#"ALTER TABLE "a'b"."Order Items" ADD id int"#);
    p.refuses(&["`Id` and `id`"]);
}

#[test]
fn text_compares_bytewise_under_any_collation() {
    let p = Postgres::with(
        r#"CREATE TABLE src (code text COLLATE "en-x-icu", note text); INSERT INTO src VALUES ('Z1\''', '')"#,
    );
    p.source(r#""table": "src", "sync_mode": "incremental", "cursor_field": "code""#).run();
    p.sql("INSERT INTO src VALUES ('a2', NULL)");
    assert_eq!(p.run().counts(), [2, 1, 0]);
    assert_eq!(p.column("code, note IS NULL"), r"Z1\',false | a2,true");
}

#[test]
fn a_cursor_whose_type_changed_is_not_pushed_down_as_the_old_one() {
    let p = Postgres::with("CREATE TABLE src AS SELECT DATE '2024-01-01' AS ts");
    p.source(r#""table": "src", "sync_mode": "incremental", "cursor_field": "ts""#).run();
    p.sql("ALTER TABLE src ALTER ts TYPE timestamp; INSERT INTO src VALUES ('2023-01-01 10:00')");
    assert_eq!(p.run().warns(&["from DATE to TIMESTAMP"]).counts(), [2, 1, 0]);
}

#[test]
fn watermark_groups_are_pushed_down_and_deletes_are_confirmed() {
    let p = Postgres::with(
        "CREATE TABLE src (id int, n int, status text); INSERT INTO src VALUES (1, 1, 'A'), (2, 5, \
         'A'), (3, 5, 'B'), (4, 5, 'A')",
    );
    let status = |value| {
        format!(
            r#"{{"column_name": "status", "operation": "or", "operation_group": 1, "expression": "'{value}'"}}"#
        )
    };
    let watermark = format!(
        r#"[{{"column_name": "n", "expression": "${{last_value}}"}}, {}, {}]"#,
        status("A"),
        status("B")
    );
    p.source(&format!(r#""table": "src", "sync_mode": "incremental", "primary_key": "id", "delete_missing": true, "watermark": {watermark}"#)).run();
    p.sql("DELETE FROM src WHERE id IN (1, 2); UPDATE src SET status = 'C' WHERE id = 3");
    let log = p.command(RUN).arg("-vv").output().unwrap().stderr;
    assert_says(&String::from_utf8_lossy(&log), &[r#"t."n" >= 5"#, r#"COLLATE "C" = E'B'"#]);
    assert_eq!(p.column("id, deleted"), "1,false | 2,true | 3,false | 4,false");
}

#[test]
fn a_whole_schema_loads_with_its_own_keys() {
    let p = Postgres::with(
        "CREATE TABLE keyed (a int, b int, n int, PRIMARY KEY (b, a)) PARTITION BY LIST (a);
         CREATE TABLE part PARTITION OF keyed DEFAULT;
         CREATE TABLE log AS SELECT 1 n; CREATE SCHEMA more;
         CREATE TABLE more.codes AS SELECT 'x' c; INSERT INTO keyed VALUES (1, 1, 1)",
    );
    let load = || p.json(&["load", &p.url(), "--tables", "public.*,more.c*", "--cursor", "n"]);
    load();
    p.sql("UPDATE keyed SET n = 2; INSERT INTO log VALUES (2)");
    let brief =
        |load: &serde_json::Value| format!("{} {}", load["target"], load["mode"]).replace('"', "");
    assert_eq!(
        load()["loads"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>(),
        ["more.codes replace", "keyed merge", "log append"]
    );
    assert_eq!(p.rows("FROM keyed, (SELECT count(*) FROM log)"), "1,1,2,2");
    assert_says(&p.fails(&["load", &p.url(), "--tables", "none*"]), &["no table matches"]);
}

const FAMILY: &str = "CREATE TABLE parent (id int PRIMARY KEY, n int);
    CREATE TABLE child (extra text) INHERITS (parent); CREATE TABLE youngest () INHERITS (child);
    INSERT INTO parent VALUES (1, 1); INSERT INTO child VALUES (1, 2, 'x');
    INSERT INTO youngest VALUES (1, 3, 'y')";

#[test]
fn a_family_of_tables_that_all_match_gives_each_row_to_its_own_table() {
    let p = Postgres::in_project(Project::on(Kind::DuckDb), FAMILY);
    let load = || p.json(&["load", &p.url(), "--tables", "public.*", "--cursor", "n"]);
    load();
    p.sql("UPDATE ONLY parent SET n = 4");
    let warnings = |load: &serde_json::Value| load["warnings"].as_array().unwrap().clone();
    assert_eq!(
        Vec::from_iter(load()["loads"].as_array().unwrap().iter().flat_map(warnings)),
        ["with no key, an update in the source adds a second row to `child`, `youngest`"]
    );
    assert_eq!(p.rows("FROM parent, child, youngest"), "1,4,1,2,x,1,3,y");
    p.forget_notes();
    assert_says(&load().to_string(), &["children", "--full-refresh"]);
}

#[test]
fn a_parent_that_is_read_with_its_children_has_no_key() {
    let p = Postgres::with(FAMILY);
    let run = p.json(&["load", &p.url(), "--tables", "parent,child", "--cursor", "n"]);
    assert_eq!(run["loads"].as_array().unwrap().len(), 1);
    assert_eq!(p.rows("FROM parent ORDER BY n"), "1,1 | 1,2 | 1,3");
}
