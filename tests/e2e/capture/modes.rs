//! What a mirror, a history and a log make of the same changes.

use super::{ALL_MODES, Captured, LARGE, MIRROR};
use crate::project::{RUN, assert_says};
use crate::replication::{fields, report, verified};

const TWO_ROWS: &str =
    "CREATE TABLE src (id int PRIMARY KEY, v text); INSERT INTO src VALUES (1, 'a'), (2, 'b')";
const LOG: &str = "SELECT _change, id, v FROM l ORDER BY _lsn, _sequence, id";
const VERSIONS: &str = "SELECT id, v, IsCurrent FROM h ORDER BY id, ValidFrom";

fn commit_each(p: &Captured, transactions: &[&str]) {
    transactions.iter().for_each(|statements| drop(p.sql(statements)));
}

#[test]
fn every_change_reaches_each_mode_once() {
    let p = Captured::with(TWO_ROWS);
    p.capture("", ALL_MODES).drain();
    commit_each(
        &p,
        &[
            "UPDATE src SET v = 'c' WHERE id = 1",
            "UPDATE src SET v = 'x' WHERE id = 1; UPDATE src SET v = 'd' WHERE id = 1",
            "UPDATE src SET id = 3 WHERE id = 2",
            "BEGIN; INSERT INTO src VALUES (4, 'e'); SAVEPOINT s; DELETE FROM src; ROLLBACK TO s; COMMIT",
            "DELETE FROM src WHERE id = 4",
            "INSERT INTO src VALUES (4, 'f')",
        ],
    );
    assert_eq!(verified(&p), "t: 4 pending, h: 4 pending, l: 4 pending");

    let counts = ["target", "rows_inserted", "rows_updated", "rows_deleted"];
    assert_eq!(fields(&report(&p, &[]), &counts), "t 2 1 1 | h 3 2 2 | l 8 0 0");
    assert_eq!(fields(&report(&p, &[]), &counts), "t 0 0 0 | h 0 0 0 | l 0 0 0");
    assert_eq!(p.table(), "1,d | 3,b | 4,f");
    assert_eq!(
        p.rows(VERSIONS),
        "1,a,false | 1,c,false | 1,d,true | 2,b,false | 3,b,true | 4,e,false | 4,f,true"
    );
    assert_eq!(
        p.rows(LOG),
        "insert,1,a | insert,2,b | update,1,c | update,1,x | update,1,d | delete,2, | insert,3,b | \
         insert,4,e | delete,4, | insert,4,f"
    );
    let is_dated_by_commits =
        "SELECT count(*) FROM h WHERE ValidFrom::TIMESTAMPTZ IN (SELECT _committed_at FROM l)
        AND (IsCurrent OR ValidTo::TIMESTAMPTZ IN (SELECT _committed_at FROM l))";
    assert_eq!(p.rows(is_dated_by_commits), "7");

    commit_each(
        &p,
        &[
            "UPDATE src SET id = -id WHERE id < 4; UPDATE src SET id = 4 + id WHERE id < 0",
            "INSERT INTO src VALUES (5, 'g'); TRUNCATE src; INSERT INTO src VALUES (1, 'b'), (6, 'h')",
        ],
    );
    assert_eq!(p.drain().table(), "1,b | 6,h");
    assert_eq!(
        p.rows("SELECT id, v, IsCurrent FROM h WHERE id IN (1, 3, 5, 6) ORDER BY id, ValidFrom OFFSET 2"),
        "1,d,false | 1,b,true | 3,b,false | 3,d,false | 6,h,true"
    );
    assert_eq!(verified(&p), "");
}

#[test]
fn a_large_value_that_an_update_leaves_out_is_kept_and_masked_once() {
    let p = Captured::with(&format!(
        "CREATE TABLE src (id int PRIMARY KEY, n int, big text, secret text);
         ALTER TABLE src ALTER big SET STORAGE EXTERNAL, ALTER secret SET STORAGE EXTERNAL;
         INSERT INTO src SELECT id, 0, {LARGE}, {LARGE} FROM generate_series(1, 3) id"
    ));
    let rules = r#""mask": {"secret": "hash"}, "mask_key": "k", "rename": {"id": "key"},"#;
    p.capture(rules, "LOAD t FROM s; LOAD h FROM s MODE HISTORIC;").drain();
    commit_each(
        &p,
        &[
            "UPDATE src SET n = 1 WHERE id = 1",
            &format!(
                "INSERT INTO src VALUES (4, 0, {LARGE}, {LARGE}); UPDATE src SET n = 1 WHERE id = 4"
            ),
            "UPDATE src SET id = -id WHERE id IN (2, 3); UPDATE src SET id = 5 + id WHERE id < 0",
            &format!("UPDATE src SET big = {LARGE} WHERE id = 2"),
            "UPDATE src SET n = 2, id = id + 10",
        ],
    );
    assert_eq!(p.drain().rows("SELECT count(*), count(big), count(secret) FROM h"), "12,12,12");
    assert_eq!(verified(&p), "");

    // The value cannot be had from a row that someone has deleted.
    p.tamper("DELETE FROM t WHERE key = 11");
    p.sql("UPDATE src SET n = 3");
    p.reads_again_because("lacks a row");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_table_with_no_key_loses_one_of_its_equal_rows() {
    let p = Captured::with(
        "CREATE TABLE src (v text, f float8, rowid int); ALTER TABLE src REPLICA IDENTITY FULL;
         INSERT INTO src VALUES ('a', 1), ('a', 1), ('a', 1), ('b', NULL), ('z', 0), ('z', '-0')",
    );
    p.capture("", "LOAD t FROM s; LOAD l FROM s MODE APPEND;").drain();
    p.sql(
        "DELETE FROM src WHERE ctid = (SELECT min(ctid) FROM src WHERE v = 'a');
         UPDATE src SET v = 'c' WHERE v = 'b'; DELETE FROM src WHERE f::text = '0';
         INSERT INTO src VALUES ('d', 2), ('d', 2); DELETE FROM src WHERE ctid = (SELECT max(ctid) FROM src WHERE v = 'd')",
    );
    assert_eq!(
        p.drain().rows("SELECT v, signbit(f) FROM t ORDER BY v"),
        "a,false | a,false | c, | d,false | z,true"
    );
    assert_eq!(verified(&p), "");

    p.capture("", "LOAD t FROM s; LOAD l FROM s MODE APPEND; LOAD h FROM s MODE HISTORIC;");
    assert_says(&p.fails(RUN), &["keeps the table's past", "it has no key"]);
}

#[test]
fn a_row_enters_and_leaves_with_its_where() {
    let p = Captured::with(TWO_ROWS);
    p.capture(r#""where": "v <> 'b'","#, ALL_MODES);
    assert_says(
        &p.fails(RUN),
        &["whole old rows", r#"ALTER TABLE "public"."src" REPLICA IDENTITY FULL;"#],
    );
    assert_eq!(p.left_on_server(), "0,0");

    p.sql("ALTER TABLE src REPLICA IDENTITY FULL");
    p.drain();
    commit_each(
        &p,
        &[
            "UPDATE src SET v = 'c' WHERE id = 1",
            "UPDATE src SET v = CASE v WHEN 'b' THEN 'd' ELSE 'b' END",
            "DELETE FROM src WHERE id = 1",
        ],
    );
    assert_eq!(p.drain().table(), "2,d");
    assert_eq!(p.rows(VERSIONS), "1,a,false | 1,c,false | 2,d,true");
    assert_eq!(p.rows(LOG), "insert,1,a | update,1,c | insert,2,d | delete,1,c");
}

#[test]
fn soft_deletes_mark_and_ignored_columns_open_no_version() {
    let p = Captured::with(
        "CREATE TABLE src (id int PRIMARY KEY, v text, seen int); INSERT INTO src VALUES (1, 'a', 0), (2, 'b', 0)",
    );
    let soft = r#""table": "src", "delete_missing": "soft""#;
    let history = p.declare("past", &format!(r#"{soft}, "history_ignore": ["seen"]"#));
    p.pipeline(&format!(
        "{} {history} {MIRROR} LOAD h FROM past MODE HISTORIC;",
        p.declare("s", soft)
    ));
    p.drain();
    commit_each(
        &p,
        &[
            "UPDATE src SET seen = 1",
            "UPDATE src SET v = 'c' WHERE id = 1",
            "UPDATE src SET seen = 2",
            "DELETE FROM src WHERE id = 2",
        ],
    );
    assert_eq!(p.drain().table(), "1,c,2,false | 2,b,2,true");
    assert_eq!(
        p.rows("SELECT id, v, seen, deleted, IsCurrent FROM h ORDER BY id, ValidFrom"),
        "1,a,1,false,false | 1,c,2,false,true | 2,b,2,true,false"
    );
    p.sql("INSERT INTO src VALUES (3, 'd', 0); TRUNCATE src; INSERT INTO src VALUES (2, 'b', 2)");
    assert_eq!(p.drain().table(), "1,c,2,true | 2,b,2,false | 3,d,0,true");
}

#[test]
fn a_repair_first_takes_the_changes_and_a_log_is_never_overwritten() {
    let p = Captured::with(TWO_ROWS);
    p.capture("", ALL_MODES).drain();
    p.tamper("UPDATE t SET v = 'wrong' WHERE id = 1");
    commit_each(
        &p,
        &["UPDATE src SET v = 'c' WHERE id = 2", "UPDATE src SET v = 'd' WHERE id = 2"],
    );
    assert_eq!(verified(&p), "t: 1 different, t: 1 pending, h: 1 pending, l: 1 pending");
    assert_says(&report(&p, &["--repair"]).to_string(), &["--repair leaves as it is"]);
    assert_eq!(p.table(), "1,a | 2,d");
    assert_eq!(p.rows(VERSIONS), "1,a,true | 2,b,false | 2,c,false | 2,d,true");

    p.drop_slots();
    p.sql("DELETE FROM src WHERE id = 1");
    p.reads_again_because("has gone from the server");
    assert_eq!(p.rows(&format!("{LOG} OFFSET 4")), "truncate,, | insert,2,d");
    assert_eq!(verified(&p), "");

    assert_says(&p.capture("", "LOAD l FROM s;").fails(RUN), &["is a log of changes"]);
    let replace = ["load", &p.url(), "l", "--table", "src"];
    assert_says(&p.fails(&replace), &["is a log of changes"]);
}
