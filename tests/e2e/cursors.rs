//! Watermarks: each row is loaded once, whatever its cursor.

use crate::project::{Load, Project, RUN, incremental_source, on_both_backends, stdout};

const BY_TIME: &str = r#""cursor_field": "ts""#;
const BY_TIME_WITH_KEY: &str = r#""cursor_field": "ts", "primary_key": "id""#;
const BY_ID: &str = r#""cursor_field": "id""#;

/// Runs a test on both backends, as an append and as a merge.
fn in_both_modes(test: impl Fn(&Project)) {
    for params in [BY_TIME, BY_TIME_WITH_KEY] {
        on_both_backends(|project| test(project.incremental(params)));
    }
}

#[test]
fn a_late_tie_is_loaded_once() {
    in_both_modes(|p| {
        p.csv("id,ts\n1,2024-01-01 10:00\n").run();
        assert_eq!(p.add("2,2024-01-01 10:00\n").run().without_warnings().counts(), [2, 1, 0]);
        assert_eq!(p.column("id"), "1 | 2");
    });
}

#[test]
fn many_rows_at_the_watermark_keep_the_state_small() {
    let rows: String = (0..500_000).map(|id| format!("{id},2024-01-01\n")).collect();
    on_both_backends(|p| {
        p.incremental(BY_TIME).csv("id,ts\n").add(&rows);
        let inserted: Vec<_> = (0..5).map(|_| p.run().counts()[1]).collect();
        assert_eq!(inserted, [500_000, 0, 0, 0, 0]);
        assert_eq!(p.column("count(*)"), "500000");
        assert_eq!(p.rows("SELECT sum(length(receipt)) < 4000 FROM _loadline.receipts"), "true");
    });
}

#[test]
fn twins_are_counted() {
    on_both_backends(|p| {
        p.incremental(BY_TIME).csv("v,ts\na,2024-01-01\na,2024-01-01\n").run();
        p.add("a,2024-01-01\n").run().without_warnings();
        assert_eq!(p.column("v"), "a | a | a");
    });
}

#[test]
fn null_cursors_are_loaded_once() {
    in_both_modes(|p| {
        p.csv("id,ts\n1,2024-01-01 10:00\n2,\n").run();
        p.add("3,\n").run();
        assert_eq!(p.run().watermark(), "2024-01-01 10:00:00");
        assert_eq!(p.column("id"), "1 | 2 | 3");
    });
}

#[test]
fn null_cursors_can_be_skipped_or_refused() {
    let p = Project::new();
    p.csv("id,ts\n1,2024-01-01\n2,\n")
        .incremental(r#""cursor_field": "ts", "null_cursor": "fail""#);
    p.refuses(&["ts IS NULL: 1", "null_cursor"]);
    assert_eq!(
        p.incremental(r#""cursor_field": "ts", "null_cursor": "skip""#).run().0["rows_skipped"],
        1
    );
    assert_eq!(p.column("id"), "1");
}

#[test]
fn a_cursor_may_begin_with_no_value() {
    in_both_modes(|p| {
        assert_eq!(p.csv("id,ts\n").run().watermark(), "none");
        assert_eq!(p.add("1,\n").run().watermark(), "none");
        assert_eq!(p.add("2,2024-01-01\n").run().watermark(), "2024-01-01");
        assert_eq!((p.table(), p.types()), ("1, | 2,2024-01-01".into(), "BIGINT | DATE".into()));
    });
}

#[test]
fn numbers_compare_as_numbers() {
    for (first, added, all) in [("8\n9\n", "10\n", "8 | 9 | 10"), ("-1\n0\n", "1\n", "-1 | 0 | 1")]
    {
        on_both_backends(|p| {
            p.incremental(BY_ID).csv("id\n").add(first).run();
            assert_eq!(p.add(added).run().counts(), [2, 1, 0]);
            assert_eq!(p.table(), all);
        });
    }
}

#[test]
fn text_compares_bytewise() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\nZ'1\n").run();
    assert_eq!(p.add("a2\n").run().watermark(), "a2");
    assert_eq!(p.table(), "Z'1 | a2");
}

#[test]
fn offsets_count() {
    in_both_modes(|p| {
        p.csv("id,ts\n1,2024-01-01T10:00+02:00\n").run();
        assert_eq!(p.add("2,2024-01-01T09:00Z\n").run().watermark(), "2024-01-01 09:00:00+00:00");
        assert_eq!(p.table(), "1,2024-01-01 08:00:00+00:00 | 2,2024-01-01 09:00:00+00:00");
    });
}

#[test]
fn a_future_value_blocks_nothing() {
    in_both_modes(|p| {
        let now = || chrono::Utc::now().naive_utc().format("%F %T");
        let yesterday = (chrono::Utc::now() - chrono::Days::new(1)).format("%F %T");
        p.csv(&format!("id,ts\n1,{yesterday}\n2,9999-12-31\n")).run();
        p.add(&format!("3,{}\n", now())).run().warns(&["9999-12-31", "timezone"]);
        assert_eq!(p.column("id"), "1 | 2 | 3");
    });
}

#[test]
fn the_present_is_judged_in_the_cursors_zone() {
    let p = Project::new();
    let ahead = (chrono::Utc::now() + chrono::TimeDelta::hours(8)).format("%F %T").to_string();
    p.csv(&format!("id,ts\n1,{ahead}\n")).incremental(BY_TIME);
    assert_eq!(p.run().warns(&["future"]).watermark(), "none");
    p.incremental(r#""cursor_field": "ts", "timezone": "Asia/Tokyo""#);
    assert_eq!(p.run().without_warnings().watermark(), ahead);
}

#[test]
fn the_machines_zone_does_not_matter() {
    for zone in ["UTC", "America/Los_Angeles"] {
        on_both_backends(|p| {
            let run = || stdout(&p.command(RUN).arg("--json").env("TZ", zone).output().unwrap());
            p.incremental(BY_TIME).csv("id,ts,zoned\n1,2024-03-10 02:30,2024-03-10 02:30Z\n");
            run();
            p.add("2,2024-03-10 03:00,2024-03-10 03:00Z\n");
            assert_eq!(Load::last_of(&run().parse().unwrap()).watermark(), "2024-03-10 03:00:00");
            assert_eq!(
                p.column("ts, epoch(zoned)::BIGINT"),
                "2024-03-10 02:30:00,1710037800 | 2024-03-10 03:00:00,1710039600"
            );
        });
    }
}

#[test]
fn a_target_that_lost_its_rows_gets_them_back() {
    let changes = [
        ("DROP TABLE t", "dropped"),
        ("DELETE FROM t", "emptied"),
        (
            "CREATE TABLE u AS SELECT * FROM t WHERE id = 2; DROP TABLE t; ALTER TABLE u RENAME TO t",
            "replaced",
        ),
    ];
    for (change, warning) in changes {
        in_both_modes(|p| {
            p.csv("id,ts\n1,2024-01-01\n2,2024-01-02\n").run();
            p.tamper(change);
            p.add("3,2024-01-03\n").run().warns(&[warning]);
            assert_eq!(p.column("id"), "1 | 2 | 3");
        });
    }
}

#[test]
fn an_emptied_target_is_refilled_by_each_of_its_sources() {
    let p = Project::new();
    let sources =
        incremental_source("a", "a.csv", BY_ID) + &incremental_source("b", "b.csv", BY_ID);
    p.write("a.csv", "id\n1\n2\n")
        .write("b.csv", "id\n3\n4\n")
        .pipeline(&(sources + "LOAD t FROM a; LOAD t FROM b;"))
        .run();
    p.tamper("DELETE FROM t");
    p.run();
    assert_eq!(p.table(), "1 | 2 | 3 | 4");
}

#[test]
fn nothing_new_changes_nothing() {
    in_both_modes(|p| {
        p.csv("id,ts\n1,2024-01-01\n2,2024-01-02\n").run();
        let before = (p.table(), p.json(&["state", "list"]));
        assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
        assert_eq!((p.table(), p.json(&["state", "list"])), before);
    });
}

#[test]
fn two_loads_of_one_source_each_get_every_row() {
    on_both_backends(|p| {
        p.pipeline(
            &(incremental_source("s", "in.csv", BY_ID) + "LOAD t FROM s; LOAD raw.u FROM s;"),
        );
        p.csv("id\n1\n").run();
        p.add("2\n").run();
        assert_eq!([p.table(), p.rows("FROM raw.u")], ["1 | 2", "1 | 2"]);
    });
}

#[test]
fn nanoseconds_are_kept() {
    for zone in ["", "Z"] {
        in_both_modes(|p| {
            p.csv(&format!("id,ts\n1,2024-01-01 10:00:00.000000100{zone}\n")).run();
            p.add(&format!("2,2024-01-01 10:00:00.000000200{zone}\n")).run();
            assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
            assert_eq!(p.column("id, epoch_ns(ts) % 1000"), "1,100 | 2,200");
        });
    }
}

#[test]
fn another_source_starts_afresh() {
    on_both_backends(|p| {
        let source = |path| incremental_source("s", path, BY_ID) + "LOAD t FROM s;";
        p.write("old.csv", "id,v\n999,old\n1000,old\n").pipeline(&source("old.csv")).run();
        p.csv("id,v\n1,new\n2,new\n3,new\n")
            .pipeline(&source("in.csv"))
            .run()
            .warns(&["source has changed"]);
        assert_eq!(p.add("4,new\n").run().watermark(), "4");
        assert_eq!(p.column("id"), "1 | 2 | 3 | 4 | 999 | 1000");
    });
}

#[test]
fn a_cursor_that_changes_is_read_again_and_doubles_nothing() {
    let p = Project::new();
    p.incremental(BY_TIME).csv("id,ts\n1,2024-01-01\n2,2024-01-02\n").run();
    p.add("3,2024-01-02 10:00\n").run().warns(&["from DATE to TIMESTAMP"]);
    assert_eq!(p.incremental(BY_ID).run().warns(&["cursor has changed"]).counts(), [3, 0, 0]);
    assert_eq!(p.column("id"), "1 | 2 | 3");
}

#[test]
fn a_tuple_has_one_watermark() {
    on_both_backends(|p| {
        p.incremental(r#""cursor_field": ["day", "n"]"#)
            .csv("day,n\n2024-01-01,900\n2024-01-02,5\n2024-01-03,\n");
        assert_eq!(p.run().watermark(), "(2024-01-02, 5)");
        assert_eq!(p.add("2024-01-02,6\n").run().counts(), [3, 1, 0]);
        let reset_to = |value| ["state", "reset", "--source", "s", "--to", value];
        assert!(p.fails(&reset_to("2024-01-01")).contains("has 2 columns"));
        p.ok(&reset_to("(2024-01-01, 900)"));
        assert_eq!(p.run().counts(), [4, 0, 0]);
    });
}

#[test]
fn changes_are_merged_again_over_a_replaced_base() {
    on_both_backends(|p| {
        let changes = incremental_source("changes", "in.csv", BY_TIME_WITH_KEY);
        p.pipeline(&(changes + r#"SOURCE base TYPE CSV PARAMS {"path": "base.csv"}; LOAD t FROM base; LOAD t FROM changes MODE MERGE;"#));
        p.write("base.csv", "id,v,ts\n1,a,2024-01-01\n2,b,2024-01-01\n")
            .csv("id,v,ts\n1,A,2024-01-02\n3,c,2024-01-03\n");
        for _ in 0..2 {
            p.run();
            assert_eq!(p.column("id, v"), "1,A | 2,b | 3,c");
        }
    });
}

#[test]
fn a_lookback_catches_late_rows_and_a_warning_counts_later_ones() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "ts", "lookback": "3 days""#)
        .csv("id,ts\n1,2024-01-09\n2,2024-01-10\n")
        .run();
    p.add("3,2024-01-07\n4,2024-01-06\n")
        .run()
        .warns(&["below the watermark and were not loaded: 1"]);
    assert_eq!(p.column("id"), "1 | 2 | 3");
}

#[test]
fn a_backfill_loads_its_range_and_leaves_the_state() {
    in_both_modes(|p| {
        p.csv("id,ts\n2,2024-01-02\n9,2024-01-09\n").run();
        let state = p.json(&["state", "list"]);
        p.add("1,2024-01-01\n3,2024-01-03\n4,2024-01-04\n");
        assert_eq!(p.run_with(&["--from", "2024-01-02", "--to", "2024-01-04"]).counts(), [2, 1, 0]);
        assert_eq!((p.column("id"), p.json(&["state", "list"])), ("2 | 3 | 9".into(), state));
    });
}

#[test]
fn equal_rows_of_two_sources_are_told_apart_or_warned_of() {
    for (params, rows) in
        [(r#""cursor_field": "id", "source_column": "origin""#, "1,a | 1,b"), (BY_ID, "1")]
    {
        let p = Project::new();
        let sources =
            incremental_source("a", "in.csv", params) + &incremental_source("b", "in.csv", params);
        let load = p.csv("id\n1\n").pipeline(&(sources + "LOAD t FROM a; LOAD t FROM b;")).run();
        if params == BY_ID {
            load.warns(&["twins", "source_column"])
        } else {
            load.without_warnings()
        };
        p.run();
        assert_eq!(p.table(), rows);
    }
}

#[test]
fn rows_dropped_on_fewer_columns_than_before_are_warned_of() {
    let p = Project::new();
    p.incremental(BY_TIME).csv("id,ts\n1,5\n").run();
    p.csv("order_id,ts\n3,5\n4,6\n").run().warns(&["twins", "left the source"]);
}

#[test]
fn a_text_watermark_that_would_block_later_rows_is_warned_of() {
    for (rows, remedy) in [("09\n99\n", "`columns`"), ("00998\nN/A\n", "`null_values`")] {
        Project::new().incremental(BY_ID).csv("id\n").add(rows).run().warns(&["bytewise", remedy]);
    }
}

#[test]
fn a_backfill_passes_over_a_load_with_no_cursor() {
    let p = Project::new();
    let whole =
        r#"LOAD t FROM s; SOURCE whole TYPE CSV PARAMS {"path": "in.csv"}; LOAD u FROM whole;"#;
    p.csv("id\n1\n2\n").pipeline(&(incremental_source("s", "in.csv", BY_ID) + whole));
    p.run_with(&["--from", "2"]).warns(&["`u`", "no range to backfill"]);
    assert_eq!([p.rows("SHOW TABLES"), p.table()], ["t", "2"]);
}

#[test]
fn a_cursor_left_on_a_full_source_is_warned_of() {
    let p = Project::new();
    p.incremental(BY_ID).csv("id\n1\n").run();
    p.pipeline(
        r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv", "cursor_field": "id"}; LOAD t FROM s;"#,
    );
    p.csv("id\n2\n").run().warns(&["a cursor does nothing", "incrementally until now"]);
    assert_eq!(p.table(), "2");
}

#[test]
fn an_infinite_float_blocks_nothing() {
    let p = Project::new();
    let load = p.incremental(BY_ID).csv("id\n1e-3\ninf\n").run().warns(&["infinite"]);
    assert_eq!(load.watermark(), "0.001");
    p.add("2e-3\n").run();
    assert_eq!(p.table(), "0.001 | 0.002 | inf");
}

#[test]
fn equal_rows_are_warned_of_where_they_may_be_new() {
    let p = Project::new();
    p.tamper("CREATE TABLE t AS SELECT CAST(1 AS BIGINT) AS id, 'a' AS v");
    p.incremental(BY_ID).csv("id,v\n1,a\n2,b\n").run().warns(&["twins", "first load"]);
    p.csv("id,v\n2,b\n").run().warns(&["twins", "has shrunk"]);
    assert_eq!(p.table(), "1,a | 2,b");
}

#[test]
fn a_labelled_source_drops_only_its_own_overlap() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id", "source_column": "origin""#).csv("id\n1\n").run();
    p.tamper("INSERT INTO t VALUES (2, 'other')");
    assert_eq!(p.add("2\n").run().counts(), [2, 1, 0]);
    assert_eq!(p.table(), "1,s | 2,other | 2,s");
}
