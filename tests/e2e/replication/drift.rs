//! Tables and columns that come and go.

use super::{fields, report, shop, verified};
use crate::postgres::Postgres;
use crate::project::assert_says;

const TWO: &str = "
    CREATE TABLE a (id int PRIMARY KEY, v text, updated_at int);
    CREATE TABLE b (id int PRIMARY KEY, v text, updated_at int);
    INSERT INTO a VALUES (1, 'x', 1), (2, 'y', 2); INSERT INTO b TABLE a;";

#[test]
fn a_new_table_is_loaded_and_one_that_has_gone_keeps_its_target() {
    let p = Postgres::with(TWO);
    shop(&p, r#""tables": "*""#).run();
    p.sql("ALTER TABLE b RENAME TO c");
    let run = report(&p, &[]);
    assert_eq!(fields(&run, &["target", "rows_inserted"]), "raw.a 0 | raw.c 2");
    assert_says(&fields(&run, &["warnings"]), &["`public.b` has gone", "`raw.b` keeps its rows"]);
    assert_eq!(p.rows("SELECT count(*) FROM raw.b"), "2");

    p.tamper("DROP TABLE raw.b");
    assert_eq!(fields(&report(&p, &[]), &["warnings"]), "[] | []");
}

#[test]
fn stored_rows_get_a_new_columns_values_and_a_lost_column_is_warned_of_once() {
    let p = Postgres::with(TWO);
    shop(&p, r#""tables": "a""#).run();
    p.sql("ALTER TABLE a ADD n int DEFAULT 5");
    p.run();
    assert_eq!(p.rows("SELECT id, n FROM raw.a ORDER BY id"), "1,5 | 2,5");

    p.sql("ALTER TABLE a RENAME v TO w");
    p.run().warns(&["`v`"]);
    assert_eq!(p.rows("SELECT w FROM raw.a ORDER BY id"), "x | y");
    p.sql("INSERT INTO a VALUES (3, 'z', 3)");
    p.run().without_warnings();
    assert_eq!(verified(&p), "");
}

#[test]
fn a_hidden_column_that_is_renamed_stops_its_own_table_alone() {
    let p = Postgres::with(TWO);
    shop(&p, r#""tables": {"*": {}, "a": {"exclude": "v"}}"#).run();
    p.sql("ALTER TABLE a RENAME v TO w");
    let run = report(&p, &[]);
    assert_eq!(fields(&run, &["status"]), "failed | success");
    assert_says(&fields(&run, &["error"]), &["`exclude` names `v`", "if it is now `w`"]);
}

#[test]
fn a_table_that_loses_its_key_or_cursor_is_not_replaced_unasked() {
    for change in ["DROP CONSTRAINT a_pkey", "DROP updated_at"] {
        let p = Postgres::with(TWO);
        shop(&p, r#""tables": "*""#).run();
        p.sql(&format!("DELETE FROM a WHERE id = 1; ALTER TABLE a {change}"));
        let run = report(&p, &[]);
        assert_eq!(fields(&run, &["status"]), "failed | success");
        assert_says(&fields(&run, &["error"]), &["would now be replaced", "--full-refresh"]);
        assert_eq!(p.rows("SELECT count(*) FROM raw.a"), "2");

        p.run_with(&["--full-refresh", "--only", "raw.a"]);
        p.run();
        assert_eq!(p.rows("SELECT id FROM raw.a"), "2");
    }
}

#[test]
fn a_sets_where_neither_begins_nor_ceases_to_apply_unasked() {
    let p = Postgres::with(&format!("{TWO} ALTER TABLE b DROP v"));
    shop(&p, r#""where": "v = 'x'""#).run();
    p.sql("ALTER TABLE a RENAME v TO w; ALTER TABLE b ADD v text");
    let errors = fields(&report(&p, &[]), &["error"]);
    assert_says(
        &errors,
        &["`public.a`: it has lost a column", "`public.b`: it has gained a column"],
    );
    let counts = "SELECT count(*), (SELECT count(*) FROM raw.b) FROM raw.a";
    assert_eq!(p.rows(counts), "1,2");

    shop(&p, r#""tables": {"a": {"where": "w = 'x'"}, "b": {"where": "true"}}"#).run();
    assert_eq!(p.rows(counts), "1,2");
}

#[test]
fn a_table_that_loses_what_a_pattern_needs_stops_no_other() {
    for (params, change) in [
        (r#"{"mode": "historic"}"#, "DROP CONSTRAINT a_pkey"),
        (r#"{"where": "v = 'x'"}"#, "DROP v"),
    ] {
        let p = Postgres::with(TWO);
        shop(&p, &format!(r#""tables": {{"*": {{}}, "a*": {params}}}"#)).run();
        p.sql(&format!("ALTER TABLE a {change}"));
        assert_eq!(fields(&report(&p, &[]), &["status"]), "failed | success");
    }
}

#[test]
fn a_table_that_is_renamed_does_not_show_what_its_rules_hid() {
    let p = Postgres::with(TWO);
    shop(&p, r#""tables": {"*": {}, "a": {"exclude": "v"}}"#).run();
    p.sql("ALTER TABLE a RENAME TO c");
    let run = report(&p, &[]);
    assert_eq!(fields(&run, &["target", "status"]), "raw.b success | raw.c failed");
    assert_says(&fields(&run, &["error"]), &["would show `v`, which is hidden for `a`"]);
}
