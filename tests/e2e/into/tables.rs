//! What users have built on and around a target in PostgreSQL.

use std::process::Command;

use super::{BY_ID, MERGED, Server};
use crate::project::{RUN, assert_says, incremental_source, stdout};
use crate::server::SERVERS;

const REPLACE: &str = r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv"}; LOAD t FROM s;"#;
const CHILD: &str = "ALTER TABLE t ADD PRIMARY KEY (id);
    CREATE TABLE child (id bigint REFERENCES t ON DELETE CASCADE); INSERT INTO child SELECT id FROM t";

#[test]
fn views_grants_and_indexes_survive_a_replacement() {
    let server = Server::with("");
    server.pipeline(REPLACE).csv("id,price,old\n1,1.25,x\n").run();
    server.sql("CREATE VIEW v AS SELECT id, price FROM t; GRANT SELECT ON t TO reader; CREATE INDEX mine ON t (id)");
    server.csv("id,new,price\n2,y,3\n").run();
    assert_eq!(server.sql("TABLE v"), "2,3.00");
    assert_eq!(server.table(), "2,y,3");
    assert_eq!(
        server.sql("SELECT has_table_privilege('reader', 't', 'SELECT'), 'mine'::regclass"),
        "t,mine"
    );
    server.csv("id,price\n3,free\n").refuses(&["table `t`", "view v", "price"]);
    server.csv("id,price\n007,1\n").refuses(&["view v", "\"id\"", "`columns`"]);
    server.csv("id\n3\n").refuses(&["table `t`", "view v", "price"]);
}

#[test]
fn a_cascading_foreign_key_loses_no_child_of_a_row_that_stays() {
    let merged = Server::with("");
    merged.incremental(MERGED).csv("id,n\n1,1\n2,1\n").run();
    merged.sql(CHILD);
    assert_eq!(merged.add("1,2\n").run().counts()[2], 1);
    merged.add("2,2.5\n").run();
    merged.run_with(&["--full-refresh"]);
    assert_eq!([merged.table(), merged.sql("TABLE child ORDER BY 1")], ["1,2.0 | 2,2.5", "1 | 2"]);

    let replaced = Server::with("");
    replaced.pipeline(REPLACE).csv("id,v\n1,a\n2,b\n3,c\n").run();
    replaced.sql(CHILD);
    replaced.csv("id,v\n1,a\n2,new\n4,d\n").run();
    assert_eq!(
        [replaced.table(), replaced.sql("TABLE child ORDER BY 1")],
        ["1,a | 2,new | 4,d", "1 | 2"]
    );
    replaced.csv("id,v\n1,a\n1,b\n").refuses(&["several rows have one (id)"]);
}

#[test]
fn rows_may_refer_to_others_of_the_same_load() {
    let merged = r#""primary_key": "id", "delete_missing": "hard""#;
    for params in ["", merged] {
        let server = Server::with(
            "CREATE TABLE t (id int PRIMARY KEY, boss int REFERENCES t ON DELETE CASCADE, mail text UNIQUE);
             CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)",
        );
        server.pipeline(&REPLACE.replace(r#"csv""#, &format!(r#"csv", {params}"#)));
        server.csv("id,boss,mail\n1,,a\n2,1,b\n").run();
        server.sql("INSERT INTO child VALUES (2)");
        server.csv("id,boss,mail\n3,,a\n2,3,b\n").run();
        assert_eq!([server.table(), server.sql("TABLE child")], ["2,3,b | 3,,a", "2"]);
        server.sql("CREATE TABLE letters (mail text REFERENCES t (mail))");
        server.pipeline(REPLACE).refuses(&["foreign keys refer to different columns"]);
    }
}

#[test]
fn a_changed_file_updates_the_rows_that_it_still_has() {
    let server = Server::with("");
    let params = r#""primary_key": "id", "file_column": "file""#;
    server.pipeline(&format!("{} LOAD t FROM s;", incremental_source("s", "in", params)));
    server.write("in/a.csv", "id,v\n1,a\n2,b\n").run();
    server.sql(CHILD);
    server.write("in/a.csv", "id,v\n1,edited\n").run();
    assert_eq!([server.column("v"), server.sql("TABLE child")], ["edited", "1"]);
}

#[test]
fn a_merge_updates_only_changed_rows_and_a_key_gets_one_index() {
    let server = Server::with("");
    server.incremental(MERGED).csv("id,n\n1,1\n2,1\n").run();
    server.sql(
        "CREATE TABLE audit (action text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
           'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
         CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()",
    );
    server.add("1,2\n3,2\n").run();
    server.run();
    assert_eq!(server.sql("TABLE audit"), "UPDATE | INSERT");
    assert_eq!(server.sql("SELECT indexname FROM pg_indexes WHERE tablename = 't'"), "t_id_idx");
}

#[test]
fn the_users_own_table_keeps_its_types_defaults_and_extra_columns() {
    let server = Server::with(
        "CREATE TABLE t (own int GENERATED ALWAYS AS IDENTITY, id int PRIMARY KEY, n smallint, code varchar(3),
           amount numeric, seen text DEFAULT 'no', twice int GENERATED ALWAYS AS (id * 2) STORED)",
    );
    let types = server.declared("t");
    server.incremental(MERGED).csv("id,n,code,amount\n1,1,007,1.5\n").run();
    server.sql("UPDATE t SET seen = 'yes'");
    assert_eq!(server.add("1,2,abc,2.125\n2,2,x,\n").run().counts(), [3, 1, 1]);
    assert_eq!(server.sql("TABLE t ORDER BY id"), "1,1,2,abc,2.125,yes,2 | 2,2,2,x,,no,4");
    assert_eq!(server.table(), "1,1,2,abc,2.125,yes,2 | 2,2,2,x,,no,4");
    let versions = server.sql("SELECT xmin FROM t ORDER BY id");
    assert_eq!(server.add("3,2,x,0.00001\n").run().counts(), [3, 1, 0]);
    assert_eq!(server.sql("SELECT xmin FROM t WHERE id < 3 ORDER BY id"), versions);
    server.csv("id,n,code\n5,1,new\n").pipeline(REPLACE).run();
    assert_eq!(server.sql("SELECT id, code, seen FROM t"), "5,new,no");
    assert_eq!(server.declared("t"), types);
}

#[test]
fn a_row_that_the_users_types_spell_otherwise_is_not_added_again() {
    let server = Server::with("CREATE TABLE t (id int, doc jsonb, code char(4), address inet)");
    let rows = |first: u32| format!("{first},\"{{\"\"b\"\":1,\"\"a\"\":2}}\",x,10.0.0.1/32\n");
    server.incremental(BY_ID).csv(&format!("id,doc,code,address\n{}", rows(1))).run();
    server.ok(&["state", "reset", "--all"]);
    assert_eq!(server.add(&rows(2)).run().counts(), [2, 1, 0]);
    assert_eq!(server.sql("TABLE t LIMIT 1"), r#"1,{"a": 2, "b": 1},x   ,10.0.0.1"#);
}

#[test]
fn the_users_column_takes_the_same_file_on_every_run() {
    for (declared, given, stored) in [
        ("boolean", "t", "t"),
        ("int", "007", "7"),
        ("real", "0.1", "0.1"),
        ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ] {
        let server = Server::with(&format!("CREATE TABLE t (id int, v {declared})"));
        server.incremental(BY_ID).csv(&format!("ID,V\n1,{given}\n"));
        for flags in [&[][..], &[], &["--full-refresh"], &[]] {
            server.run_with(flags);
            assert_eq!(server.sql("SELECT v FROM t"), stored);
        }
    }
    let server = Server::with("CREATE TABLE t (n text, doc jsonb)");
    server.pipeline("CREATE TABLE t MODE APPEND AS SELECT 1.50 AS n, {'a': [1]} AS doc;").ok(RUN);
    server.ok(RUN);
    assert_eq!(server.sql("TABLE t"), r#"1.50,{"a": [1]} | 1.50,{"a": [1]}"#);
}

#[test]
fn a_trigger_may_not_change_rows_that_are_known_by_their_values() {
    let server = Server::with(
        "CREATE TABLE t (id bigint, v text, stamp text);
         CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS
           $$BEGIN NEW.v = upper(NEW.v); NEW.stamp = 'seen'; RETURN NEW; END$$;
         CREATE TRIGGER tidy BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION tidy()",
    );
    server.incremental(BY_ID).csv("id,v\n1,A\n").run();
    server.add("2,b\n").refuses(&["a trigger changes the rows", "key"]);
    server.incremental(r#""cursor_field": "id", "primary_key": "id""#).run();
    assert_eq!(server.table(), "1,A,seen | 2,B,seen");
}

#[test]
fn rows_of_a_partitioned_table_are_told_apart() {
    let server = Server::with(
        "CREATE TABLE t (id bigint, n bigint) PARTITION BY RANGE (n);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
         CREATE TABLE high PARTITION OF t DEFAULT",
    );
    server.incremental(MERGED).csv("id,n\n1,1\n2,10\n").run();
    assert_eq!(server.add("1,11\n").run().counts()[2], 1);
    assert_eq!(server.sql("TABLE high ORDER BY id"), "1,11 | 2,10");
}

#[test]
fn a_table_of_another_role_needs_only_the_rights_to_change_rows() {
    let server = Server::with("");
    let setup =
        "CREATE TABLE t (id bigint, n bigint); GRANT SELECT, INSERT, UPDATE, DELETE ON t TO writer";
    server.admin().batch_execute(setup).unwrap();
    server.incremental(MERGED).csv("id,n\n1,1\n").run();
    assert_eq!(server.csv("id,n\n1,2\n").run().without_warnings().counts(), [1, 0, 1]);
}

#[test]
fn a_restored_dump_goes_on_from_its_own_receipt() {
    let server = Server::with("");
    let tool = |name: &str, arguments: &[&str]| {
        let program = SERVERS["psql"].as_str().unwrap().replace("psql", name);
        let mut command = Command::new(program);
        command.arg("-d").arg(server.url_at("port", "postgres")).args(arguments);
        stdout(&command.current_dir(server.path("")).output().unwrap());
    };
    server.incremental(BY_ID).csv("id\n1\n2\n").run();
    tool("pg_dump", &["-Fc", "-f", "dump"]);
    server.add("3\n").run();
    tool("pg_restore", &["--clean", "dump"]);
    assert_eq!(server.run().without_warnings().counts(), [2, 1, 0]);

    // The receipt stays ahead of a table that is restored alone.
    tool("pg_restore", &["--clean", "--table=t", "dump"]);
    server.run().warns(&["replaced"]);
    assert_eq!(server.table(), "1 | 2 | 3");
}

#[test]
fn queries_see_tables_and_views_in_every_schema_and_cannot_write() {
    let server = Server::with(
        r#"CREATE SCHEMA "Raw"; CREATE TABLE "Raw"."A b" AS SELECT 1.25::numeric AS n, '{1,2}'::int[] AS list;
           CREATE VIEW v AS SELECT n FROM "Raw"."A b""#,
    );
    assert_eq!(server.rows(r#"SELECT list[2], v.n FROM raw."a b", public.v"#), "2,1.25");
    assert_eq!(server.rows("FROM query_table('v')"), "1.25");
    let listed = "SELECT table_name FROM information_schema.tables ORDER BY 1";
    assert_eq!(server.rows(listed), "A b | v");
    for write in ["DELETE FROM v", "CREATE TABLE x AS SELECT 1", "COMMIT; DROP TABLE v"] {
        assert_says(&server.fails(&["query", write]), &["can only read"]);
    }
    server.pipeline("CREATE TABLE v AS SELECT 1;");
    assert_says(&server.fails(RUN), &["`v` is a view"]);
}
