//! `table compact` and `table vacuum`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Lake, MERGED};
use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says, stdout};

const COMPACT: &[&str] = &["table", "compact", "t"];
const VACUUM_ALL: &[&str] = &["table", "vacuum", "t", "--keep", "0"];

fn three_files() -> Lake {
    let lake = Lake::new();
    lake.incremental(MERGED).csv("id,n\n");
    for id in 1..4 {
        lake.add(&format!("{id},{id}\n")).run();
    }
    lake
}

#[test]
fn compaction_joins_files_and_a_vacuum_removes_those_that_are_old_enough() {
    let lake = three_files();
    assert_eq!(lake.ok(COMPACT), "t: 3 files joined into 1\n");
    assert_eq!(
        lake.json(COMPACT),
        json!({"files_removed": 0, "files_added": 0, "bytes_removed": 0})
    );
    assert_eq!(lake.actions("add")[3][0]["dataChange"], false);
    assert_eq!(lake.json(&["table", "vacuum", "t"])["files_removed"], 0);
    assert_eq!(
        lake.python("print(len(pyarrow.table(DeltaTable('lake/t', version=1).scan())))"),
        "2"
    );

    lake.ok(VACUUM_ALL);
    assert_eq!([lake.data_files(), lake.names("lake/t/_loadline", ".json").len()], [1, 1]);
    assert_eq!(lake.add("1,4\n").run().without_warnings().counts()[1..], [0, 1]);
    assert_eq!(lake.table(), "1,4 | 2,2 | 3,3");
    assert_eq!(lake.json(&["state", "history"]).as_array().unwrap().len(), 4);
}

#[test]
fn a_running_load_loses_nothing_to_either() {
    for upkeep in [&[VACUUM_ALL][..], &[COMPACT, VACUUM_ALL]] {
        let lake = three_files();
        let meanwhile = || upkeep.iter().for_each(|command| drop(lake.ok(command)));
        stdout(&lake.add("1,4\n4,4\n").run_paused("BeforeCommit", meanwhile));
        assert_eq!(lake.table(), "1,4 | 2,2 | 3,3 | 4,4");
    }
}

#[test]
fn the_files_of_a_killed_run_go_after_a_week() {
    let lake = three_files();
    let committed = lake.names("lake/t", ".parquet");
    lake.add("4,4\n").command(RUN).env("LOADLINE_FAILPOINT", "BeforeCommit").output().unwrap();
    lake.write("lake/t/notes.txt", "").ok(VACUUM_ALL);
    assert_eq!(lake.data_files(), 4);
    for name in lake.names("lake/t", "") {
        let long_ago = SystemTime::now() - Duration::from_secs(8 * 24 * 3600);
        File::open(lake.path("lake/t").join(name)).unwrap().set_modified(long_ago).unwrap();
    }
    assert_eq!(lake.json(&["table", "vacuum", "t", "--keep=9d"])["files_removed"], 0);
    assert_eq!(lake.json(&["table", "vacuum", "t"])["files_removed"], 1);
    assert_eq!(lake.names("lake/t", ".parquet"), committed);
}

#[test]
fn the_small_files_of_the_history_are_joined_as_they_gather() {
    let lake = Lake::new();
    lake.csv("id\n1\n");
    let load =
        r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv"};"#.to_owned() + &"LOAD t FROM s;".repeat(18);
    lake.pipeline(&load).ok(RUN);
    lake.ok(VACUUM_ALL);
    // There are two of the history, and one of the receipt.
    assert_eq!(lake.names("lake/t/_loadline", ".parquet").len(), 3);
    assert_eq!(lake.rows("SELECT count(*) FROM _loadline.history"), "18");
}

#[test]
fn upkeep_needs_a_lake_a_table_and_a_unit() {
    assert_says(&Project::on(Kind::DuckDb).fails(COMPACT), &["no files to compact", "delta:"]);
    assert_says(&Lake::new().fails(VACUUM_ALL), &["has no table `t`"]);
    let output = Lake::new().command(&["table", "vacuum", "t", "--keep=7"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["its unit"]);
}

#[test]
fn a_load_that_leaves_too_many_small_files_joins_them_unless_the_table_says_not_to() {
    let lake = Lake::new();
    let follow =
        ["load", "delta:lake/t", "copy", "--param=sync_mode=incremental", "--db=copy.duckdb"];
    let allow = |value: &str| {
        lake.python(&format!(
            "DeltaTable('lake/t').alter.set_table_properties(\
             {{'delta.autoOptimize.autoCompact': '{value}'}}, raise_if_not_exists=False)"
        ))
    };
    lake.incremental(super::BY_ID).csv("id\n1\n").run();
    lake.python("for n in range(126): write('lake/t', 'SELECT 0::BIGINT AS id')");
    lake.ok(&follow);
    lake.add("2\n").run();
    assert_eq!(lake.last_change(), [1, 0]);
    allow("false");
    lake.add("3\n").run();
    assert_eq!(lake.last_change(), [1, 0]);

    allow("true");
    assert_eq!(lake.add("4\n").run().without_warnings().counts()[1], 1);
    assert_eq!(lake.last_change(), [1, 130]);
    assert_eq!(lake.add("5\n").run().without_warnings().counts()[1], 1);
    assert_eq!(lake.python("print(read('lake/t').num_rows)"), "131");
    lake.ok(&follow);
    let copied = ["query", "--db=copy.duckdb", "SELECT count(*) AS n FROM copy"];
    assert_eq!(lake.json(&copied)[0]["n"], 131);
}
