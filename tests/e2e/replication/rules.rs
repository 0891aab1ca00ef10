//! `where`, `select`, `exclude`, `mask` and `rename`, on a file and on a database.

use super::{columns, verified};
use crate::postgres::Postgres;
use crate::project::Project;

const PEOPLE: &str = "id,email,ssn,n\n1,a@x,111,1\n2,,222,2\n";
const BY_KEY: &str = r#""cursor_field": "n", "primary_key": "id""#;

#[test]
fn the_rules_use_the_sources_names_and_apply_in_order() {
    let p = Project::new();
    p.csv(PEOPLE).incremental(&format!(
        r#"{BY_KEY}, "where": "ssn < 333", "exclude": "SSN", "mask": {{"email": "null"}},
           "rename": {{"email": "mail", "id": "person", "n": "seq"}}"#
    ));
    p.run().without_warnings();
    p.add("3,c@x,333,3\n1,b@x,111,4\n").run();
    assert_eq!(columns(&p, "t"), "person,mail,seq");
    assert_eq!(p.table(), "1,,4 | 2,,2");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_hash_is_the_hmac_of_the_values_text() {
    let p = Project::new();
    // The second test case of RFC 4231.
    p.csv("id,s,n\n1,what do ya want for nothing?,1\n2,,1\n");
    p.incremental(&format!(r#"{BY_KEY}, "mask": {{"s": "hash"}}, "mask_key": "Jefe""#)).run();
    assert_eq!(
        p.table(),
        "1,5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843,1 | 2,,1"
    );
}

#[test]
fn a_hashed_key_still_merges_and_deletes() {
    let p = Postgres::with(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 1)",
    );
    p.source(&format!(
        r#""table": "t", "sync_mode": "incremental", {BY_KEY}, "mask": {{"id": "hash"}},
           "mask_key": "k", "delete_missing": "hard", "delete_scope": "table""#
    ));
    p.run();
    p.sql("UPDATE t SET n = 2 WHERE id = 1; DELETE FROM t WHERE id = 2");
    p.run();
    assert_eq!(p.rows("SELECT length(id), n FROM t"), "64,2");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_new_exclusion_or_mask_applies_to_the_rows_already_loaded() {
    let p = Project::new();
    p.csv(PEOPLE).incremental(BY_KEY).run();
    let hidden = r#""exclude": "ssn", "mask": {"email": "hash"}, "mask_key": "k""#;
    p.csv("id,email,ssn,n\n2,,222,2\n3,a@x,333,3\n")
        .incremental(&format!("{BY_KEY}, {hidden}"))
        .run();
    p.run();
    assert_eq!(columns(&p, "t"), "id,email,n");
    assert_eq!(
        p.rows("SELECT count(email), count(DISTINCT email), min(length(email)) FROM t"),
        "2,1,64"
    );

    p.incremental(&format!("{BY_KEY}, {}", hidden.replace(r#""k""#, r#""other""#)));
    let earlier = p.rows("SELECT email FROM t WHERE id = 3");
    p.run().warns(&["`mask_key` has changed"]);
    assert_ne!(p.rows("SELECT email FROM t WHERE id = 3"), earlier);
}

#[test]
fn a_changed_row_that_stops_passing_leaves_a_keyed_target() {
    let p = Postgres::with(
        "CREATE TABLE t (id int PRIMARY KEY, kind text, n int);
         INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 1), (3, 'debug', 1), (4, NULL, 1)",
    );
    p.source(&format!(
        r#""table": "t", "sync_mode": "incremental", {BY_KEY}, "where": "kind <> 'debug'""#
    ));
    p.run();
    assert_eq!(p.column("id"), "1 | 2");
    p.sql("UPDATE t SET n = 2, kind = CASE id WHEN 1 THEN 'debug' ELSE 'a' END WHERE id IN (1, 3)");
    p.run();
    assert_eq!(p.column("id"), "2 | 3");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_database_is_not_asked_for_the_columns_that_are_left_out() {
    let p = Postgres::with(
        "CREATE TABLE t (id int, ssn text, n int); INSERT INTO t VALUES (1, '111', 1);
         REVOKE SELECT ON t FROM PUBLIC; GRANT SELECT (id, n) ON t TO PUBLIC",
    );
    for rule in [r#""exclude": "ssn""#, r#""select": ["id", "n"]"#] {
        p.source(&format!(r#""table": "t", {rule}"#)).run();
        assert_eq!(p.table(), "1,1");
    }
}

#[test]
fn a_rule_that_cannot_work_is_refused() {
    let p = Project::new();
    for (rule, expected) in [
        (r#""exclude": "sn""#, "`exclude` names `sn`"),
        (r#""mask": {"mail": "null"}"#, "`mask` names `mail`"),
        (r#""rename": {"x": "y"}"#, "`rename` names `x`"),
        (r#""rename": {"ssn": "email"}"#, "`email`"),
        (r#""mask": {"n": "null"}"#, "which is the cursor"),
        (r#""mask": {"id": "null"}"#, "which is in the key"),
        (r#""mask": {"ssn": "md5"}"#, "in `mask`"),
        (r#""mask": {"ssn": "hash"}"#, "needs a `mask_key`"),
        (r#""where": "knid = 1""#, "knid"),
        (r#""where": "email > 1""#, "`where` does not fit the source's columns"),
        (r#""where": "true) OR (true""#, "not one condition"),
        (r#""where": "id IN (SELECT 1)""#, "cannot have a subquery"),
    ] {
        p.csv(PEOPLE).incremental(&format!("{BY_KEY}, {rule}")).refuses(&[expected]);
    }
}

#[test]
fn each_row_says_when_it_was_last_written() {
    let p = Project::new();
    p.csv(PEOPLE).incremental(&format!(r#"{BY_KEY}, "loaded_at_column": "loaded""#)).run();
    p.add("1,b@x,111,3\n").run();
    assert_eq!(p.rows("SELECT id FROM t ORDER BY loaded, id"), "2 | 1");
    assert_eq!(p.rows("SELECT count(DISTINCT loaded) FROM t"), "2");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_hint_offers_a_name_only_if_it_is_near() {
    let p = Project::new();
    let warnings = |name: &str| {
        p.csv(PEOPLE).incremental(&format!(r#"{BY_KEY}, "{name}": 1"#)).run_with(&["--dry-run"]).0["warnings"].to_string()
    };
    assert!(warnings("exlcude").contains("the nearest is `exclude`"));
    assert!(warnings("cursor").contains("the nearest is `"));
    assert_eq!(warnings("filter"), r#"["`filter` is not a parameter of csv"]"#);
}

#[test]
fn a_files_where_reads_a_column_that_is_not_selected() {
    let p = Project::new();
    p.csv(PEOPLE).incremental(&format!(r#"{BY_KEY}, "select": ["id", "n"], "where": "ssn > 111""#));
    p.run().without_warnings();
    assert_eq!(p.table(), "2,2");
}

#[test]
fn two_conditions_that_share_a_target_keep_each_others_rows() {
    let p = Project::new();
    let path = p.path("people.csv");
    std::fs::write(&path, PEOPLE).unwrap();
    let load = |name: &str, flags: &[&str]| {
        let condition = format!("--param=where=ssn = {name}");
        let arguments =
            ["load", "people.csv", "t", "--key=id", "--cursor=n", "--name", name, &condition];
        p.ok(&[&arguments, flags].concat());
    };
    for flags in [&[][..], &["--verify"], &["--repair"]] {
        ["111", "222"].into_iter().for_each(|name| load(name, flags));
        assert_eq!(p.column("id"), "1 | 2");
    }
}

#[test]
fn a_where_reads_a_column_that_has_no_value_yet() {
    for params in [BY_KEY, r#""cursor_field": "n""#] {
        let p = Project::new();
        let condition = r#""where": "amount > 0 OR lower(s) = 'a' OR (amount IS NULL AND id = 1)""#;
        p.csv("id,amount,s,n\n").incremental(&format!("{params}, {condition}")).run();
        p.add("1,,,1\n2,,,2\n").run();
        p.add("3,-1,b,3\n4,5,b,4\n").run();
        assert_eq!(p.table(), "1,,,1 | 4,5,b,4");
    }
}
