//! Column rules that are added to a table which has rows.

use super::{columns, verified};
use crate::postgres::Postgres;
use crate::project::{Project, RUN, assert_says};

const BY_KEY: &str = r#""cursor_field": "n", "primary_key": "id""#;
const HASHED_KEY: &str = r#""mask": {"id": "hash"}, "mask_key": "k""#;

fn rule<'a>(p: &'a Postgres, rules: &str) -> &'a Postgres {
    p.source(&format!(r#""table": "t", "sync_mode": "incremental", {BY_KEY}{rules}"#));
    p
}

#[test]
fn rows_that_only_a_backfill_has_loaded_get_them() {
    let p = Project::new();
    p.csv("id,ssn,n\na,111,1\nb,222,2\n")
        .incremental(BY_KEY)
        .run_with(&["--from", "1", "--to", "3"]);
    p.incremental(&format!(r#"{BY_KEY}, {HASHED_KEY}, "exclude": "ssn""#)).run();
    assert_eq!(columns(&p, "t"), "id,n");
    assert_eq!(p.rows("SELECT length(id), n FROM t ORDER BY n"), "64,1 | 64,2");
}

#[test]
fn a_run_that_is_refused_drops_no_column() {
    let p = Project::new();
    p.csv("id,a,ssn,n\n1,x,111,1\n2,x,222,2\n").incremental(BY_KEY).run();
    for (params, expected) in [
        (r#""cursor_field": "n", "primary_key": "a", "exclude": "ssn""#, "the key has changed"),
        (r#""cursor_field": "n", "primary_key": "ssn", "exclude": "id""#, "`id` is their key"),
        (r#""cursor_field": "id", "primary_key": "id", "exclude": "n""#, "`n` is their cursor"),
    ] {
        p.incremental(params).refuses(&[expected]);
    }
    assert_eq!(columns(&p, "t"), "id,a,ssn,n");
}

#[test]
fn a_stored_value_of_any_type_gets_the_hash_of_a_new_one() {
    let row = "(md5('')::uuid, ARRAY['a', NULL], interval '1 month 2 days', 1.50)";
    let p = Postgres::with(&format!(
        "CREATE TABLE t (a uuid, b text[], c interval, d numeric(5, 2), id serial, n serial);
         INSERT INTO t VALUES {row}"
    ));
    rule(&p, "").run();
    p.sql(&format!("DELETE FROM t; INSERT INTO t VALUES {row}"));
    rule(&p, r#", "mask": {"a": "hash", "b": "hash", "c": "hash", "d": "hash"}, "mask_key": "k""#)
        .run();
    assert_eq!(
        p.rows("SELECT count(*), length(concat(a, b, c, d)) FROM t GROUP BY a, b, c, d"),
        "2,256"
    );
}

#[test]
fn a_column_that_has_left_the_source_is_dropped_by_its_name() {
    let p = Postgres::with(
        "CREATE TABLE t (id int, email text, ssn text, n int); INSERT INTO t VALUES (1, 'a@x', '1', 1)",
    );
    rule(&p, "").run();
    p.sql("ALTER TABLE t DROP email");
    p.run();
    rule(&p, r#", "select": ["id", "n"]"#).run().warns(&["unless `exclude` names them: `email`"]);
    rule(&p, r#", "select": ["id", "n"], "exclude": "email""#).run();
    p.run().without_warnings();
    assert_eq!(columns(&p, "t"), "id,n");
}

#[test]
fn a_hashed_key_whose_text_changes_is_refused_by_every_kind_of_run() {
    for incremental in [r#""sync_mode": "incremental", "cursor_field": "n","#, ""] {
        let p =
            Postgres::with("CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1), (2, 2)");
        p.pipeline(&format!(
            r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{}", "table": "t", {incremental} {HASHED_KEY}}};
               LOAD t FROM s MODE MERGE KEY (id);"#,
            p.url()
        ));
        p.run();
        p.sql("ALTER TABLE t ALTER id TYPE numeric(10, 1)");
        p.refuses(&["would double"]);
        assert_says(&p.fails(&[RUN, &["--repair"]].concat()), &["would double"]);
        assert_eq!(p.column("n"), "1 | 2");
    }
}

#[test]
fn an_earlier_reject_is_withheld_and_not_recorded_again() {
    for rule in [r#""exclude": "ssn""#, r#""exclude": ["ssn", "v"]"#] {
        let p = Project::new();
        let rejecting = format!(r#"{BY_KEY}, "on_bad_row": "reject""#);
        p.csv("id,v,ssn,n\n1,a,111,1\n2,b,222,2,more\n").incremental(&rejecting).run();
        p.incremental(&format!("{rejecting}, {rule}")).run_with(&["--repair"]);
        assert_eq!(p.rows("SELECT contains(raw, 'more') FROM _loadline.rejects"), "false");
        assert_eq!(verified(&p), "");
    }
}
