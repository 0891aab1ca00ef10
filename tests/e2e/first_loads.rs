//! First loads that keep their progress. The table `src` has four parts of a megabyte.

use std::fs;
use std::process::Stdio;

use crate::capture::Captured;
use crate::destination::{Destination, Kind};
use crate::project::{Project, RUN, assert_says, stdout};
use crate::replication::verified;
use crate::server::{connect, rows};

const KINDS: [Kind; 3] = [Kind::DuckDb, Kind::Postgres, Kind::Delta];
const BY_CURSOR: &str =
    r#""sync_mode": "incremental", "cursor_field": "at", "primary_key": ["id"]"#;
const CAPTURED: &str = r#""sync_mode": "cdc""#;
const DIGEST: &str = "count(*), count(DISTINCT id), sum(id), sum(n * id), max(price)";
/// None of these moves the cursor. They meet loaded parts and later ones, and move rows between them.
const CHANGES: &str =
    "UPDATE src SET n = n + 1 WHERE id % 500 = 1; DELETE FROM src WHERE id % 700 = n + 2;
    UPDATE src SET id = -id WHERE id % 900 = 3;
    INSERT INTO src SELECT max(id) + 1, 0, 0, 0, '' FROM src";

/// Only its last row shows the scale of `price`, and its first has the greatest cursor.
fn large_table(kind: Kind) -> Captured {
    let p = Captured::in_project(
        Project::on(kind),
        "CREATE TABLE src (id int PRIMARY KEY, at int, n int, price numeric, note text);
         INSERT INTO src SELECT id, 12000 - id, 0, CASE id WHEN 12000 THEN 1.25 ELSE 1 END, repeat('x', 250)
         FROM generate_series(1, 12000) id",
    );
    // A row is in no part until every older transaction on the server has ended.
    let id = p.sql("SELECT txid_current()");
    p.wait_for(&format!("SELECT 1 WHERE txid_snapshot_xmin(txid_current_snapshot()) > {id}"));
    p
}

fn declare(p: &Captured, params: &str, mode: &str) {
    let url = p.url_at("port", "postgres");
    p.pipeline(&format!(
        r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{url}", "table": "src", "part_mb": 1, {params}}};
           LOAD t FROM s MODE {mode};"#
    ));
}

/// Has a run die at its first commit, after which there must still be no target.
#[track_caller]
fn kill(p: &Captured, failpoint: &str) {
    let output = p.command(RUN).env("LOADLINE_FAILPOINT", failpoint).output().unwrap();
    assert_eq!(output.status.code(), None, "{output:?}");
    p.fails(&["query", "FROM t"]);
}

#[track_caller]
fn assert_equal(p: &Captured, rows: &str) {
    let expected = p.sql(&format!("SELECT {DIGEST} FROM src WHERE {rows}"));
    assert_eq!(p.rows(&format!("SELECT {DIGEST} FROM t")), expected);
}

fn has_parts(p: &Captured) -> bool {
    let names = match &p.destination {
        Destination::Postgres(database) => rows(
            &mut connect("port", database),
            "SELECT relname FROM pg_class UNION SELECT name FROM _loadline.table_notes",
        ),
        Destination::Delta => {
            format!("{:?}", Vec::from_iter(fs::read_dir(p.path("lake")).unwrap()))
        }
        _ => p.rows("SELECT table_name FROM duckdb_tables()"),
    };
    names.contains("_loadline_stage_first_")
}

#[test]
fn a_killed_load_goes_on_and_ends_as_the_source_then_is() {
    let ruled =
        format!(r#"{BY_CURSOR}, "where": "n < 2", "mask": {{"note": "hash"}}, "mask_key": "k""#);
    for (kind, params, mode, rows) in [
        (Kind::DuckDb, BY_CURSOR, "MERGE", "TRUE"),
        (Kind::DuckDb, CAPTURED, "HISTORIC", "TRUE"),
        (Kind::Postgres, &ruled, "HISTORIC", "n < 2"),
        (Kind::Postgres, CAPTURED, "MERGE", "TRUE"),
        (Kind::Delta, &ruled, "MERGE", "n < 2"),
        (Kind::Delta, &format!(r#"{CAPTURED}, "where": "n < 2""#), "MERGE", "n < 2"),
    ] {
        let p = large_table(kind);
        declare(&p, params, mode);
        for _part in 1..=2 {
            kill(&p, "AfterCommit");
            p.sql(CHANGES);
            p.sql("VACUUM src");
        }
        kill(&p, "BeforeCommit");
        assert!(has_parts(&p));

        let [_, inserted, _] = p.run().warns(&["went on after part 2 of 4"]).counts();
        assert_equal(&p, rows);
        assert_eq!(inserted.to_string(), p.rows("SELECT count(*) FROM t"));
        assert!(!has_parts(&p));

        p.sql("UPDATE src SET at = 20000, n = 1 WHERE id = 5");
        let [read, _, updated] = p.run().without_warnings().counts();
        assert!(read <= 2 && updated == 1, "{kind:?} {params} {mode}: {read}, {updated}");
        assert_eq!(verified(&p), "");
    }
}

#[test]
fn parts_that_have_kept_no_row_complete_the_load() {
    let p = large_table(Kind::DuckDb);
    declare(&p, &format!(r#"{BY_CURSOR}, "where": "length(note) < 5""#), "MERGE");
    kill(&p, "AfterCommit");
    p.sql("UPDATE src SET note = 'x' WHERE id = 7");
    p.run().warns(&["went on after part 1"]);
    assert_eq!(p.column("id"), "7");
}

#[test]
fn parts_that_no_longer_hold_are_read_again_or_removed() {
    for kind in KINDS {
        let p = large_table(kind);
        let begins_again = |change: &dyn Fn()| {
            declare(&p, BY_CURSOR, "MERGE");
            kill(&p, "AfterCommit");
            change();
            p.run().warns(&["has begun again"]);
            assert_eq!(verified(&p), "");
            p.tamper("DROP TABLE t");
        };
        begins_again(&|| declare(&p, &format!(r#"{BY_CURSOR}, "mask": {{"n": "null"}}"#), "MERGE"));
        if kind == Kind::DuckDb {
            p.sql("CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE src ADD more mood DEFAULT 'sad'");
            begins_again(&|| drop(p.sql("ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'")));
            begins_again(&|| {
                drop(p.sql("ALTER TABLE src DROP more, ADD more mood DEFAULT 'glad'"))
            });
            begins_again(&|| {
                drop(p.sql("DELETE FROM src WHERE id < 99; CLUSTER src USING src_pkey"))
            });
        }

        declare(&p, BY_CURSOR, "MERGE");
        kill(&p, "AfterCommit");
        p.run_with(&["--full-refresh"]);
        assert_equal(&p, "TRUE");
        assert!(!has_parts(&p));
    }
}

#[test]
fn a_table_that_is_rewritten_between_two_parts_is_loaded_whole() {
    let p = large_table(Kind::DuckDb);
    declare(&p, BY_CURSOR, "MERGE");
    let rewrite = || drop(p.sql("DELETE FROM src WHERE id < 99; CLUSTER src USING src_pkey"));
    stdout(&p.run_paused("AfterCommit", rewrite));
    assert_equal(&p, "TRUE");
}

#[test]
fn a_value_that_needs_a_wider_type_costs_the_parts_only_if_its_row_is_loaded() {
    for (price, warning) in [(20.125, "went on after part 1"), (2.125, "has begun again")] {
        let p = large_table(Kind::DuckDb);
        declare(&p, &format!(r#"{BY_CURSOR}, "where": "price < 10""#), "MERGE");
        let widen = || drop(p.sql(&format!("UPDATE src SET price = {price} WHERE id = 1")));
        kill(&p, "AfterCommit");
        assert_says(&stdout(&p.run_paused("AfterCommit", widen)), &[warning]);
        assert_equal(&p, "price < 10");
    }
}

#[test]
fn a_row_whose_transaction_was_open_at_the_first_part_is_not_lost() {
    let p = large_table(Kind::DuckDb);
    declare(&p, BY_CURSOR, "MERGE");
    let mut writer = p.session("BEGIN; SAVEPOINT s; UPDATE src SET n = 9 WHERE id IN (1, 11999)");
    p.sql("INSERT INTO src VALUES (20000, 0, 1, 0, '')");
    kill(&p, "AfterCommit");
    writer.batch_execute("COMMIT").unwrap();
    p.run().warns(&["went on after part 1"]);
    assert_equal(&p, "TRUE");
}

#[test]
fn parts_that_subscribers_would_get_are_refused() {
    let p = large_table(Kind::Postgres);
    declare(&p, BY_CURSOR, "MERGE");
    p.tamper("RESET ROLE; CREATE PUBLICATION everything FOR ALL TABLES");
    assert_says(&p.fails(RUN), &["publication", "`part_mb` to 0"]);
}

#[test]
fn racing_runs_leave_each_row_once() {
    for kind in [Kind::Postgres, Kind::Delta] {
        let p = large_table(kind);
        declare(&p, BY_CURSOR, "MERGE");
        let start =
            || p.command(RUN).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        for run in [start(), start(), start()] {
            stdout(&run.wait_with_output().unwrap());
        }
        p.run();
        assert_equal(&p, "TRUE");
    }
}
