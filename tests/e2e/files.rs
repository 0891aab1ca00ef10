//! Folders of files, the ledger, and the Parquet connector.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::project::{Project, RUN, assert_says, incremental_source, on_both_backends};

pub(crate) fn folder<'a>(p: &'a Project, connector: &str, params: &str) -> &'a Project {
    p.pipeline(&format!(r#"SOURCE s TYPE {connector} PARAMS {{"path": "in", "sync_mode": "incremental", {params}}}; LOAD t FROM s;"#))
}

/// Runs a test for both connectors, with a function that writes a file of rows `(id, v)`.
pub(crate) fn for_both_formats(
    test: impl Fn(&Project, &str, &dyn Fn(&str, &[(u8, &str)]) -> String),
) {
    for connector in ["csv", "parquet"] {
        let p = Project::new();
        test(&p, connector, &|stem, rows| {
            let name = format!("in/{stem}.{connector}");
            let spelled = |row: fn(&(u8, &str)) -> String, joiner| {
                rows.iter().map(row).collect::<Vec<_>>().join(joiner)
            };
            match connector {
                "csv" => p.write(
                    &name,
                    format!("id,v\n{}\n", spelled(|(id, v)| format!("{id},{v}"), "\n")),
                ),
                _ => p.parquet(
                    &name,
                    &format!(
                        "FROM (VALUES {}) v (id, v)",
                        spelled(|(id, v)| format!("({id}, '{v}')"), ", ")
                    ),
                ),
            };
            name
        });
    }
}

#[test]
fn only_new_files_load_whatever_their_times() {
    for_both_formats(|p, connector, write| {
        folder(p, connector, "").run().warns(&["no file matches"]);
        let first = write("b", &[(1, "x")]);
        for hidden in [
            "_SUCCESS",
            ".b.parquet.crc",
            "_temporary/0/c.parquet",
            "_temporary/0/c.csv",
            "c.parquet.tmp",
            "notes.txt",
        ] {
            p.write(&format!("in/{hidden}"), "junk");
        }
        p.run().without_warnings();
        let last_month = SystemTime::now() - Duration::from_secs(30 * 86_400);
        for name in [write("a", &[(1, "x")]), first] {
            File::open(p.path(&name)).unwrap().set_modified(last_month).unwrap();
        }
        assert_eq!(p.run().without_warnings().counts(), [1, 1, 0]);
        fs::remove_file(p.path(&format!("in/a.{connector}"))).unwrap();
        assert_eq!((p.run().counts(), p.table()), ([0, 0, 0], "1,x | 1,x".into()));
        assert_says(&p.fails(&["state", "reset", "--all"]), &["--full-refresh"]);
    });
}

#[test]
fn after_many_files_only_the_new_one_is_read() {
    let p = Project::new();
    let bytes =
        fs::read(p.parquet("in/first.parquet", "SELECT 1 AS id").path("in/first.parquet")).unwrap();
    (1..3000)
        .for_each(|number| fs::write(p.path(&format!("in/{number}.parquet")), &bytes).unwrap());
    folder(&p, "parquet", "").run();
    let log = p
        .write("in/new.parquet", &bytes)
        .write("in/7.parquet", &bytes)
        .command(RUN)
        .arg("-v")
        .output()
        .unwrap()
        .stderr;
    assert_says(&String::from_utf8_lossy(&log), &["1 row groups of 1 files"]);
    assert_eq!(p.column("count(*)"), "3001");
}

#[test]
fn partition_folders_become_columns() {
    for_both_formats(|p, connector, write| {
        write("y=2024/r=a%3Db/zip=007/a", &[(1, "x")]);
        write("y=__HIVE_DEFAULT_PARTITION__/r=c/zip=1/a", &[(2, "x")]);
        folder(p, connector, "").run();
        write("y=2025/r=d/zip=2/a", &[(3, "x")]);
        p.run();
        assert_eq!(p.column("id, y + 0, r, zip"), "1,2024,a=b,007 | 2,,c,1 | 3,2025,d,2");
    });
}

#[test]
fn a_changed_file_replaces_its_rows_is_merged_or_is_warned_of() {
    for (params, expected) in [
        (r#""file_column": "file""#, "1,B | 9,z"),
        (r#""file_column": "file", "cursor_field": "id""#, "1,B | 9,z"),
        (r#""primary_key": "id""#, "1,B | 2,a | 9,z"),
        ("", "1,a | 2,a | 9,z"),
    ] {
        for_both_formats(|p, connector, write| {
            write("day1", &[(1, "a"), (2, "a")]);
            write("day2", &[(9, "z")]);
            folder(p, connector, params).run();
            write("day1", &[(1, "B")]);
            if params.is_empty() {
                p.run().warns(&["day1", "has changed"])
            } else {
                p.run().without_warnings()
            };
            assert_eq!(
                (p.run().without_warnings().counts(), p.column("id, v")),
                ([0, 0, 0], expected.into())
            );
        });
    }
}

#[test]
fn a_key_lets_later_names_win_and_a_lone_cursor_filters() {
    for_both_formats(|p, connector, write| {
        write("b", &[(5, "b")]);
        write("a", &[(5, "a")]);
        folder(p, connector, r#""primary_key": "id""#).run();
        assert_eq!(p.table(), "5,b");
        folder(p, connector, r#""cursor_field": "id""#).run_with(&["--full-refresh"]);
        write("c", &[(1, "late"), (5, "b"), (6, "c")]);
        write("d", &[(2, "late")]);
        p.run().warns(&["below the watermark and were not loaded: "]);
        assert_eq!(p.table(), "5,a | 5,b | 6,c");
    });
}

#[test]
fn a_csv_file_that_grows_gives_its_new_rows() {
    on_both_backends(|p| {
        folder(
            p.write("in/a.csv", "n\n").write("in/b.csv", "n\n1\n2\n").write("in/c.csv", ""),
            "csv",
            r#""split_size": 2"#,
        )
        .run()
        .warns(&["no header"]);
        assert_eq!((p.table(), p.types()), ("1 | 2".into(), "BIGINT".into()));
        p.write("in/a.csv", "n\n1\n")
            .write("in/b.csv", "n\n1\n2\n2\n")
            .write("in/c.csv", "m;N\nx;3\n")
            .run()
            .without_warnings();
        assert_eq!(p.table(), "1, | 1, | 2, | 2, | 3,x");
    });
}

#[test]
fn parquet_types_equal_duckdbs_own_read() {
    let p = Project::new();
    let values = "range AS id, 1.5::DECIMAL(4, 1) AS small, 1e20::DECIMAL(38, 3) AS large,
          200::UTINYINT AS u, 'é' AS s, 'ab'::BLOB AS b, 0.1::FLOAT AS f,
        TIME '10:00' AS clock, DATE '1066-10-14' AS d, TIMESTAMP_MS '2024-01-01 10:00:00.001' AS ms,
          TIMESTAMP_NS '2024-01-01 00:00:00.000000001' AS ns,
        TIMESTAMPTZ '2024-01-01 10:00+02' AS z, if(range = 1, NULL,
          INTERVAL '14 months 2 days 3 seconds') AS span, md5(range::TEXT)::UUID AS uid,
        [range, NULL] AS list, {'a': [{'b': range}], 'c': NULL::TEXT} AS nested,
          MAP {'k': range} AS map, 'x'::ENUM('x') AS e";
    p.parquet("a.parquet", &format!("SELECT {values} FROM range(5000)")).ok(&[
        "load",
        "a.parquet",
        "t",
    ]);
    assert_eq!(p.rows("SELECT count(*) FROM (FROM t INTERSECT ALL FROM 'a.parquet')"), "5000");
    assert_eq!(
        p.rows("SELECT column_type FROM (DESCRIBE t)"),
        p.rows("SELECT column_type FROM (DESCRIBE FROM 'a.parquet')")
    );
}

/// pyarrow wrote the file, with `use_deprecated_int96_timestamps`.
#[test]
fn int96_timestamps_are_exact() {
    let p = Project::new();
    p.write("a.parquet", include_bytes!("../data/int96.parquet")).ok(&["load", "a.parquet", "t"]);
    assert_eq!(p.table(), "1000-01-01 00:00:00 | 9999-12-31 23:59:59.999999");
}

#[test]
fn parquet_schemas_may_drift_but_not_change_their_meaning() {
    let p = Project::new();
    p.parquet("in/a.parquet", "SELECT 1::INT AS id, DATE '2024-01-01' AS d").parquet(
        "in/b.parquet",
        "SELECT 'x' AS more, 2.5 AS ID, TIMESTAMP '2024-01-01 10:00' AS d",
    );
    folder(&p, "parquet", "").run();
    assert_eq!(p.table(), "1.0,2024-01-01 00:00:00, | 2.5,2024-01-01 10:00:00,x");
    p.parquet("in/c.parquet", "SELECT 3 AS id")
        .parquet("in/d.parquet", "SELECT 'four' AS id")
        .refuses(&["in/d.parquet", "`id`"]);
}

#[test]
fn statistics_rule_out_row_groups() {
    let p = Project::new();
    folder(p.parquet("in/a.parquet", "SELECT 9000 AS n"), "parquet", r#""cursor_field": "n""#)
        .run();
    let log = p
        .parquet("in/b.parquet", "SELECT range AS n FROM range(10000)")
        .command(RUN)
        .arg("-v")
        .output()
        .unwrap()
        .stderr;
    assert_says(&String::from_utf8_lossy(&log), &["reading 1 row groups", "not loaded: 9000"]);
    assert_eq!(p.column("count(*)"), "1000");
}

#[test]
fn a_half_written_file_waits_and_a_corrupt_one_is_named() {
    let p = Project::new();
    let bytes = fs::read(p.parquet("in/a.parquet", "SELECT 1 AS id").path("in/a.parquet")).unwrap();
    folder(p.write("in/b.parquet", &bytes[..30]), "parquet", "")
        .run()
        .warns(&["b.parquet", "deferred"]);
    for damaged in [b"not parquet".to_vec(), [&bytes[..30], b"PAR1"].concat()] {
        p.write("in/b.parquet", damaged).refuses(&["in/b.parquet"]);
    }
    assert_eq!(p.write("in/b.parquet", &bytes).run().counts(), [1, 1, 0]);
}

#[test]
fn a_changed_file_never_takes_another_sources_rows() {
    let p = Project::new();
    let source = |name| crate::project::incremental_source(name, name, r#""file_column": "file""#);
    p.write("x/1.csv", "id\n1\n")
        .write("y/1.csv", "id\n2\n")
        .pipeline(&(source("x") + &source("y") + "LOAD t FROM x; LOAD t FROM y;"))
        .run();
    p.write("x/1.csv", "id\n7\n").refuses(&["`1.csv` has changed", "source_column"]);
}

#[test]
fn one_files_decimal_commas_do_not_change_anothers_points() {
    let p = Project::new();
    folder(p.write("in/1.csv", "id;v\n1;1.234,5\n"), "csv", "").run();
    p.write("in/2.csv", "id,v\n2,1.234\n").run();
    assert_eq!(p.table(), "1,1234.500 | 2,1.234");
}

#[test]
fn texts_and_decimals_of_every_size_arrive_whole() {
    let p = Project::new();
    let rows = "SELECT range AS id, CASE WHEN range % 67 > 0
          THEN left(repeat('é' || range, 9), range % 29) END AS v,
        CASE WHEN range > 4990 THEN 'x' ELSE '' END AS short, nullif(range - 99, 5)::DECIMAL(18,
          2) AS d FROM range(5001)";
    p.parquet("in.parquet", rows).ok(&["load", "in.parquet", "t"]);
    assert_eq!(p.rows(&format!("SELECT count(*) FROM (FROM t INTERSECT ALL {rows})")), "5001");
    p.rows("COPY t TO 'in.csv'");
    p.ok(&["load", "in.csv", "u"]);
    assert_eq!(
        p.rows(
            "SELECT count(*) FROM (SELECT id, nullif(v, ''), d FROM t INTERSECT ALL SELECT id, v, \
             d FROM u)"
        ),
        "5001"
    );
}

#[test]
fn a_time_never_loses_its_nanoseconds() {
    let p = Project::new();
    p.pipeline(r#"SOURCE s TYPE PARQUET PARAMS {"path": "in.parquet"}; LOAD t FROM s;"#);
    p.parquet("in.parquet", "SELECT '10:00:00.000001'::TIME_NS AS at").run();
    assert_eq!(p.table(), "10:00:00.000001");
    for column in ["'10:00:00.000000001'::TIME_NS", "['10:00:00.000000001'::TIME_NS]"] {
        p.parquet("in.parquet", &format!("SELECT {column} AS at")).refuses(&["the column `at`"]);
    }
}

#[test]
fn an_empty_folder_waits_for_files_and_replaces_no_table() {
    let p = Project::new();
    folder(p.write("in/a.csv", "id\n1\n"), "csv", "").run();
    fs::remove_file(p.path("in/a.csv")).unwrap();
    p.run().warns(&["no file matches"]);
    assert_says(&p.fails(&[RUN, &["--full-refresh"]].concat()), &["nothing to build the table"]);
    assert_eq!(p.write("in/empty.csv", "").run().counts(), [0, 0, 0]);
    assert_eq!(p.table(), "1");
}

#[test]
fn a_half_written_file_fails_a_whole_read_and_loses_no_row() {
    let p = Project::new();
    p.parquet("in/a.parquet", "SELECT 1 AS id").parquet("in/b.parquet", "SELECT 2 AS id");
    let load = |more| format!(r#"SOURCE s TYPE PARQUET PARAMS {{"path": "in"{more}; "#);
    let deleting = load(r#", "delete_missing": "hard"}"#) + "LOAD t FROM s MODE MERGE KEY id;";
    p.pipeline(&deleting).run();
    p.write("in/b.parquet", "PAR1").refuses(&["b.parquet", "no footer"]);
    p.pipeline(&(load("}") + "LOAD t FROM s;")).refuses(&["b.parquet", "no footer"]);
    p.ok(&["query", "CREATE UNBOUNDED EXTERNAL TABLE e STORED AS PARQUET LOCATION 'in'"]);
    assert_eq!(p.rows("FROM e"), "1");
}

#[test]
fn history_outlives_a_change_to_its_file() {
    let p = Project::new();
    let source = incremental_source("s", "in", r#""file_column": "file""#);
    p.pipeline(&format!("{source} LOAD t FROM s MODE HISTORIC KEY id;"));
    p.write("in/a.csv", "id,v\n1,a\n2,b\n3,c\n").write("in/b.csv", "id,v\n4,d\n").run();
    p.write("in/a.csv", "id,v\n1,A\n2,b\n").run();
    assert_eq!(
        p.column("id, v, IsCurrent"),
        "1,A,true | 1,a,false | 2,b,true | 3,c,false | 4,d,true"
    );
}

#[test]
fn a_twin_in_a_new_file_is_told_apart_or_warned_of() {
    for (params, rows) in [(r#""file_column": "file""#, "1 | 1"), ("", "1")] {
        let p = Project::new();
        folder(
            p.write("in/a.csv", "id\n1\n"),
            "csv",
            &format!(r#""cursor_field": "id", {params}"#),
        );
        p.run();
        let load = p.write("in/b.csv", "id\n1\n").run();
        if params.is_empty() {
            load.warns(&["twins", "file_column"])
        } else {
            load.without_warnings()
        };
        assert_eq!(p.column("id"), rows);
    }
}

#[test]
fn a_file_named_after_another_format_goes_by_its_ending() {
    let p = Project::new();
    p.write("sales.pq1.csv", "id\n1\n").ok(&["load", "sales.pq1.csv", "t"]);
    assert_eq!(p.table(), "1");
}
