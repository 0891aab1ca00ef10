//! What Loadline writes, as the log shows it and as other tools read it.

use serde_json::json;

use super::{BY_ID, Lake, MERGED};
use crate::destination::Kind;
use crate::entities;
use crate::project::{Project, RUN, assert_says, incremental_source};

/// Does the same in DuckDB and in a lake. Other tools must then find DuckDB's rows in the lake,
/// under each of the conditions too.
fn compare(conditions: &[&str], load: impl Fn(&Project)) -> Lake {
    let (lake, duckdb) = (Lake::new(), Project::on(Kind::DuckDb));
    load(&lake);
    load(&duckdb);
    let (expected, timeless) = (
        lake.path("expected.parquet"),
        "COLUMNS(lambda name: name NOT IN ('ValidFrom', 'lastSeen', 'ValidTo'))",
    );
    duckdb.ok(&["query", &format!("COPY (SELECT {timeless} FROM t) TO '{}'", expected.display())]);
    lake.python(&format!("assert_same('lake/t', 'expected.parquet', *{})", json!(conditions)));
    lake
}

#[test]
fn other_tools_read_what_each_mode_wrote() {
    for mode in ["replace", "append", "merge", "historic"] {
        let params = match mode {
            "replace" | "append" => r#""cursor_field": "n""#.to_owned(),
            _ => format!(r#"{MERGED}, "delete_missing": "hard", "delete_scope": "table""#),
        };
        compare(&["id = 2", "n >= 2", "v = 'c'"], |p| {
            let source = incremental_source("s", "in.csv", &params);
            p.pipeline(&format!("{source} LOAD t FROM s MODE {mode};"));
            p.csv("id,n,v\n1,1,a\n2,1,b\n3,1,c\n").run();
            p.csv("id,n,v,more\n2,2,B,2024-01-01 10:00:00\n3,1,c,\n4,2,,\n").run();
            p.add("5.5,3,e,2024-01-02 10:00:00.5\n").run();
        });
    }
}

#[test]
fn other_tools_get_each_type_and_no_statistic_hides_a_row() {
    let conditions = [
        r#""a b" = 1"#,
        "real > 1",
        "text > 'yy'",
        "wide > 1234567890123456789",
        "cents = 0.25",
        "day = DATE '2024-01-02'",
        "seen > TIMESTAMP '2024-01-01 10:00:00.000400'",
        "flag",
        "never IS NULL",
    ];
    let lake = compare(&conditions, |p| {
        p.pipeline(
            r#"CREATE TABLE t AS SELECT n AS "a b", [0.5, 2.0, NULL][n]::DOUBLE AS real,
                 [1.0, 'nan'::DOUBLE, 1.0][n] AS odd, repeat(['a', 'é', 'z'][n], 200) AS text,
                 1234567890123456789.5 * n AS wide, 0.25 * n::INT AS cents, DATE '2024-01-01' + n::INT AS day,
                 TIMESTAMP '2024-01-01 10:00:00' + to_microseconds(n * 200) AS seen,
                 TIMESTAMPTZ '2024-01-01 10:00:00+02' AS zoned, n = 1 AS flag, NULL::INT AS never,
                 'ab'::BLOB AS bytes, [n, NULL] AS list, {'x y': n, 'deep': [{'d': DATE '2024-01-01'}]} AS nested
               FROM range(1, 4) r(n);"#,
        );
        p.ok(RUN);
    });
    let stats: serde_json::Value =
        lake.actions("add")[0][0]["stats"].as_str().unwrap().parse().unwrap();
    let greatest = &stats["maxValues"];
    assert_eq!([&stats["numRecords"], &greatest["a b"], &stats["nullCount"]["never"]], [3, 3, 3]);
    assert_eq!(
        [&greatest["seen"], &greatest["odd"]],
        [&json!("2024-01-01T10:00:00.001"), &json!(null)]
    );
}

#[test]
fn partition_values_of_any_spelling_reach_other_tools() {
    let conditions =
        ["p = 'a/b'", "p = 'a b'", "p = '100%'", "p IS NULL", "day = DATE '2024-01-02'"];
    let long = "é".repeat(200);
    let lake = compare(&conditions, |p| {
        p.incremental(&format!(r#"{MERGED}, "partition_by": ["P", "day"]"#));
        p.csv("id,n,p,day\n1,1,a/b,2024-01-01\n2,1,a b,2024-01-01\n3,1,100%,2024-01-01\n4,1,,\n");
        p.add(&format!("5,1,a/b,2024-01-01\n6,1,..,2024-01-01\n7,1,{long},2024-01-01\n")).run();
        p.add("1,2,x=y:z,2024-01-02\n").run();
    });
    assert_eq!(lake.actions("metaData")[0][0]["partitionColumns"], json!(["p", "day"]));
    assert_eq!([lake.actions("add")[0].len(), lake.last_change()[1]], [6, 1]);
    assert_eq!(lake.names("lake/t/p=a%2Fb", ""), ["day=2024-01-01"]);
    assert_eq!(lake.rows("SELECT p FROM t WHERE id < 3 ORDER BY id"), "x=y:z | a b");

    lake.pipeline(
        r#"SOURCE s TYPE PARQUET PARAMS {"path": "in", "partition_by": "p"}; LOAD u FROM s;"#,
    );
    lake.parquet("in/a.parquet", "SELECT 1 AS id, '' AS p")
        .refuses(&["`p` has an empty text", "NULL"]);
    lake.parquet("in/a.parquet", "SELECT 1 AS id, 0.5::DOUBLE AS p").refuses(&["`p` is a double"]);
    lake.parquet("in/a.parquet", "SELECT 'a' AS p").refuses(&["all its columns"]);
    lake.parquet("in/a.parquet", "SELECT 1 AS id").refuses(&["no column `p`"]);
}

#[test]
fn a_table_keeps_its_partitions_until_it_is_rebuilt_with_others() {
    let lake = Lake::new();
    let by = |columns: &str| lake.incremental(&format!(r#"{BY_ID}, "partition_by": {columns}"#));
    by(r#""a""#).csv("id,a,b\n1,x,y\n").run();
    by(r#""b""#).add("2,x,z\n").refuses(&["partitioned by `a`", "asks for `b`", "--full-refresh"]);
    by("[]").run();
    assert_eq!(lake.names("lake/t/a=x", ".parquet").len(), 2);
    by(r#""b""#).run_with(&["--full-refresh"]);
    assert_eq!(lake.last_change(), [2, 2]);
    assert_eq!(lake.table(), "1,x,y | 2,x,z");
}

#[test]
fn an_entitys_partitions_are_deltas_and_a_full_load_replaces_only_those_it_has() {
    let lake = compare(&["region = 'us'"], |p| {
        let columns = json!([{"name": "id", "fieldroles": ["businesskey"]}, {"name": "region", "fieldroles": ["partition"]}]);
        entities::entity(p, json!({"processtype": "full", "columns": columns}));
        entities::run(p.csv("id,region\n1,eu\n2,us\n3,eu\n"), &[]);
        entities::run(p.csv("id,region\n4,eu\n"), &[]);
        assert_eq!(p.column("id"), "2 | 4");
    });
    assert_eq!(lake.actions("remove")[1][0]["partitionValues"], json!({"region": "eu"}));
    assert_eq!(lake.last_change(), [1, 1]);
}

#[test]
fn an_entity_notes_that_it_has_seen_a_row_that_is_unchanged() {
    let lake = Lake::new();
    let watermark = [entities::term("id", "and", 0, "'${last_value}'")];
    entities::entity(&lake, json!({"watermark": watermark})).csv("id\n1\n");
    for day in ["2024-01-01 00:00:00", "2024-01-02 00:00:00"] {
        entities::run(&lake, &["--processing-time", day]);
        assert_eq!(lake.column("lastSeen"), day);
    }
}

#[test]
fn a_load_is_one_version_and_a_merge_rewrites_only_the_files_that_hold_its_keys() {
    let lake = Lake::new();
    lake.incremental(MERGED).csv("id,n\n");
    for rows in ["1,1\n9,1\n", "2,2\n8,2\n", "20,3\n21,3\n"] {
        lake.add(rows).run();
    }
    lake.run();
    lake.run_with(&["--dry-run"]);
    assert_eq!((lake.versions(), lake.last_change()), (3, [1, 0]));

    // The first file's range has the key too, and the third is not even opened.
    let third = lake.path("lake/t").join(lake.actions("add")[2][0]["path"].as_str().unwrap());
    lake.add("20,4\n").run();
    std::fs::remove_file(third).unwrap();
    assert_eq!(lake.add("8,5\n").run().counts()[2], 1);
    assert_eq!(lake.actions("remove")[4].len(), 1);
    assert_eq!(lake.actions("remove")[4][0]["path"], lake.actions("add")[1][0]["path"]);
    assert_eq!(lake.table(), "1,1 | 2,2 | 8,5 | 9,1 | 20,4 | 21,3");
}

#[test]
fn the_protocol_is_the_oldest_that_the_types_allow() {
    let lake = Lake::new();
    lake.incremental(BY_ID).csv("id,at\n1,2024-01-01 10:00:00Z\n").run();
    lake.csv("id,at,local\n2,2024-01-01 10:00:00Z,2024-01-01 10:00:00\n").run();
    let protocols = lake.actions("protocol").concat();
    assert_eq!(protocols[0], json!({"minReaderVersion": 1, "minWriterVersion": 2}));
    assert_eq!(protocols[1]["readerFeatures"], json!(["timestampNtz"]));
    assert_eq!(lake.python("print(len(read('lake/t', 'local IS NULL')))"), "1");
}

#[test]
fn tables_lie_in_folders_of_their_names_and_the_lake_alone_is_enough() {
    let lake = Lake::new();
    let load = |p: &Project, table| {
        p.json(&["load", "in.csv", table, "--cursor", "id"])["loads"][0].take()
    };
    lake.csv("id\n1\n").ok(&["load", "in.csv", "t", "--dry-run"]);
    assert!(!lake.path("lake").exists());
    for table in ["Raw.My Table", "t"] {
        load(&lake, table);
    }
    assert_eq!(load(lake.add("2\n"), "raw.MY TABLE")["rows_inserted"], 1);
    assert_eq!(
        [lake.names("lake", ""), lake.names("lake/Raw", "")],
        [vec!["Raw", "t"], vec!["My Table"]]
    );

    lake.rename("lake", "moved");
    let state = lake.ok(&["state", "list", "--into", "delta:moved/"]);
    assert_says(&state, &["raw.MY TABLE", " t "]);
    lake.ok(&["state", "reset", "--all", "--into", "delta:moved"]);
    assert_eq!(lake.json(&["state", "list", "--into", "delta:moved"]), json!([]));
}
