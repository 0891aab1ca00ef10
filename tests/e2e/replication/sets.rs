//! Which tables a set loads, into what, and how.

use super::{columns, fields, report, shop};
use crate::postgres::Postgres;
use crate::project::{RUN, assert_says};

const SHOP: &str = "
    CREATE TABLE customers (id int PRIMARY KEY, email text, ssn text, updated_at int);
    CREATE TABLE events (id int, kind text);
    CREATE TABLE log (line text, updated_at int);
    CREATE TABLE tags (id int PRIMARY KEY, tag text);
    CREATE TABLE tmp_1 (id int);
    CREATE VIEW names AS SELECT id, email FROM customers;
    CREATE SCHEMA sales;
    CREATE TABLE sales.orders (id int PRIMARY KEY, email text, updated_at int);
    INSERT INTO customers VALUES (1, 'a@x', '111', 1), (2, NULL, '222', 1);
    INSERT INTO events VALUES (1, 'debug'), (2, 'sale');
    INSERT INTO log VALUES ('up', 1);
    INSERT INTO tags VALUES (1, 'new');
    INSERT INTO sales.orders VALUES (7, 'a@x', 1);";

#[test]
fn each_table_takes_the_defaults_then_its_patterns_then_its_own_settings() {
    let p = Postgres::with(SHOP);
    shop(
        &p,
        r#""mask": {"email": "null"}, "tables": {
          "public.*": {}, "sales.*": {}, "public.tmp_*": false,
          "public.customers": {"exclude": ["ssn"]},
          "public.events": {"cursor_field": "id", "mode": "append", "where": "kind <> 'debug'", "target": "happenings"}
        }"#,
    );
    assert_eq!(
        fields(
            &report(&p, &["--dry-run"]),
            &["table", "target", "mode", "key", "cursor", "reason"]
        ),
        r#"public.customers raw.customers merge ["id"] ["updated_at"] it has a key and the cursor | public.events raw.happenings append [] ["id"] its mode is given | public.log raw.log replace [] [] it has no key, so an update would double its row | public.tags raw.tags replace [] [] it lacks `updated_at` | sales.orders raw.sales_orders merge ["id"] ["updated_at"] it has a key and the cursor"#
    );
    assert_says(&p.ok(&[RUN, &["--dry-run"]].concat()), &["why", "it lacks `updated_at`"]);

    assert_says(&p.ok(RUN), &["all 5", "0 failed"]);
    assert_eq!(p.rows("FROM raw.customers ORDER BY id"), "1,,1 | 2,,1");
    assert_eq!(p.rows("FROM raw.sales_orders"), "7,,1");
    assert_eq!(p.rows("FROM raw.happenings"), "2,sale");

    p.sql("UPDATE log SET line = 'down', updated_at = 2; INSERT INTO events VALUES (3, 'sale')");
    p.ok(&[RUN, &["--jobs", "3"]].concat());
    assert_eq!(p.rows("FROM raw.log"), "down,2");
    assert_eq!(p.rows("FROM raw.happenings ORDER BY id"), "2,sale | 3,sale");
}

#[test]
fn a_list_leaves_tables_out_and_only_its_exact_name_loads_a_view() {
    let p = Postgres::with(SHOP);
    let source = |tables: &str| {
        p.pipeline(&format!(
            r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{}", "tables": {tables}}}; LOAD * FROM s;"#,
            p.url()
        ));
        report(&p, &["--dry-run"])
    };
    assert_eq!(fields(&source(r#"["*.*", "!t*", "!*.*s"]"#), &["target"]), "log");
    assert_eq!(fields(&source(r#"["names", "sales.*"]"#), &["target"]), "names | sales.orders");
    assert_eq!(fields(&source(r#"["!t*", "tags", "t*"]"#), &["target"]), "tags");
    assert_says(&source(r#"["log", "lag*"]"#).to_string(), &["no table matches `lag*`"]);
    assert_says(&source(r#"["lag*"]"#)["error"].to_string(), &["no table matches `lag*`"]);

    let by_flag = p.json(&["load", &p.url(), "--tables", "t*,!tmp_*"]);
    assert_eq!(fields(&by_flag, &["target"]), "tags");
}

#[test]
fn the_flag_keeps_its_defaults_and_says_once_where_they_mislead() {
    let p = Postgres::with(SHOP);
    let url = p.url();
    let load = ["load", &url, "--cursor", "updated_at", "--tables"];
    let run = p.json(&[&load[..], &["public.*"]].concat());
    assert_eq!(fields(&run, &["mode"]), "merge | replace | append | replace | replace");
    assert_eq!(run.to_string().matches("adds a second row to `log`").count(), 1);

    let run =
        p.json(&[&load[..], &["customers,sales.*", "--param", "delete_missing=hard"]].concat());
    assert_eq!(run.to_string().matches("delete_scope=table").count(), 1);
}

#[test]
fn a_fault_in_the_file_stops_the_run_before_any_row_moves() {
    let p = Postgres::with(SHOP);
    for (params, expected) in [
        (r#""tables": {"*": {}, "tags": {"exclude": "tga"}}"#, "`exclude` names `tga`"),
        (r#""mask": {"e_mail": "null"}"#, "`e_mail`, which no matching table has"),
        (r#""tables": {"*": {}, "tags": {"mask": {"tag": "hash"}}}"#, "needs a `mask_key`"),
        (r#""tables": {"*": {}, "tags": {"target": "Log"}}"#, "both would load into"),
        (r#""tables": {"*": {}, "tags": {"where": "1); DROP TABLE t; --"}}"#, "not one condition"),
        (r#""tables": {"*": {}, "customers": {"exclude": "id"}}"#, "which is in the key"),
        (r#""tables": {"*": {}, "log": {"mode": "merge"}}"#, "needs a key"),
        (r#""tables": {"*": {"history_ignore": "email"}}"#, "needs the mode HISTORIC"),
        (r#""tables": {"*": 1}"#, "`tables` cannot have this `*`"),
        (r#""tables": ["tags", "events"]"#, "no matching table has the cursor `updated_at`"),
    ] {
        assert_says(&shop(&p, params).fails(RUN), &[expected]);
        assert_eq!(p.json(&["status"]).to_string(), "[]", "{params}");
    }
}

#[test]
fn a_broken_table_is_named_and_stops_no_other() {
    let p = Postgres::with(SHOP);
    p.sql("REVOKE SELECT ON events FROM PUBLIC; CREATE TABLE mail (email text PRIMARY KEY, updated_at int)");
    let run = report(shop(&p, r#""exclude": "email", "tables": ["*", "!tmp*"]"#), &[]);
    assert_eq!(
        fields(&run, &["target", "status"]),
        "raw.customers success | raw.events failed | raw.log success | raw.mail failed | raw.tags success"
    );
    assert_says(&fields(&run, &["error"]), &["`public.events`", "`public.mail`", "in the key"]);
    assert_eq!(columns(&p, "raw.customers"), "id,ssn,updated_at");
}

#[test]
fn an_inherited_condition_applies_to_the_tables_that_have_its_columns() {
    let p = Postgres::with(SHOP);
    shop(&p, r#""where": "email IS NOT NULL AND current_date > '2000-01-01'""#).run();
    assert_eq!(p.rows("SELECT id FROM raw.customers"), "1");
    assert_eq!(p.rows("SELECT count(*) FROM raw.events"), "2");
}

#[test]
fn an_unchanged_table_is_not_read_until_its_target_its_state_or_its_settings_change() {
    let p = Postgres::with(SHOP);
    let read = || fields(&report(&p, &[]), &["rows_processed"]);
    shop(&p, r#""tables": ["customers"]"#);
    assert_eq!(read(), "2");
    assert_eq!(read(), "0");

    p.sql("INSERT INTO customers VALUES (3, NULL, NULL, 1)");
    read();
    assert_eq!(p.rows("SELECT count(*) FROM raw.customers"), "3");
    p.ok(&["state", "reset", "--all"]);
    assert_eq!(read(), "3");
    p.tamper("DELETE FROM raw.customers");
    assert_eq!(read(), "3");
    shop(&p, r#""tables": ["customers"], "exclude": "ssn""#).run();
    assert_eq!(columns(&p, "raw.customers"), "id,email,updated_at");
}

#[test]
fn tables_that_load_side_by_side_do_not_get_in_each_others_way() {
    let create = |n| {
        format!(
            "CREATE TABLE t{n} (id int PRIMARY KEY, v int, updated_at int); INSERT INTO t{n} VALUES (1, 1, {n});"
        )
    };
    let p = Postgres::with(&(0..9).map(create).collect::<String>());
    for (rules, warnings) in [(r#""tables": "*""#, 0), (r#""select": ["id", "updated_at"]"#, 1)] {
        let run = report(shop(&p, rules), &["--jobs", "4"]);
        assert_eq!(fields(&run, &["status"]), ["success"; 9].join(" | "), "{run}");
        assert!(
            super::loads(&run)
                .iter()
                .all(|it| it["warnings"].as_array().unwrap().len() == warnings),
            "{run}"
        );
    }
    assert_eq!(p.rows("FROM raw.t8"), "1,8");
}

#[test]
fn a_misspelt_rule_stops_the_run_before_any_row_moves() {
    let p = Postgres::with(SHOP);
    for (params, expected) in [
        (r#""tables": {"*": {}, "log": {"exlude": "what"}}"#, "the nearest is `exclude`"),
        (r#""where": "idd > 0 AND updated_at > 0""#, "`where` names `idd`"),
    ] {
        let run = report(shop(&p, params), &[]);
        assert_says(&run["error"].to_string(), &[expected]);
        assert_eq!(fields(&run, &["target"]), "");
    }
}
