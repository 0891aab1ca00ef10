//! A file is known by its content, whatever becomes of its name and its folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::destination::Kind;
use crate::files::{folder, for_both_formats};
use crate::project::{Load, Project, RUN, assert_says, incremental_source, stdout};

/// Every way in which a folder's rows can be told apart.
const SETTINGS: [&str; 5] = [
    "",
    r#""cursor_field": "id""#,
    r#""primary_key": "id""#,
    r#""file_column": "file""#,
    r#""file_column": "file", "cursor_field": "id""#,
];

#[test]
fn a_file_that_is_renamed_and_compressed_is_loaded_once() {
    for params in SETTINGS {
        let p = Project::new();
        folder(p.write("in/a.csv", "id\n1\n2\n"), "csv", params).run();
        p.rename("in/a.csv", "in/old/b.csv").run().warns(&["`old/b.csv` holds what `a.csv` held"]);
        p.gzip("in/old/b.csv").run().warns(&["`old/b.csv.gz` holds what `old/b.csv` held"]);
        assert_eq!(p.run().without_warnings().counts(), [0, 0, 0]);
        assert_eq!(p.column("id"), "1 | 2");
    }
}

#[test]
fn a_renamed_files_rows_take_its_new_name() {
    for_both_formats(|p, connector, write| {
        let name = write("a", &[(1, "x")]);
        folder(p, connector, r#""file_column": "file""#).run();
        p.rename(&name, &format!("in/b.{connector}")).run().warns(&["renamed"]);
        assert_eq!(p.table(), format!("1,x,b.{connector}"));
        write("b", &[(2, "y")]);
        p.run();
        assert_eq!(p.column("id"), "2");
    });
}

#[test]
fn a_file_is_new_unless_it_takes_the_place_of_one_that_has_just_vanished() {
    for_both_formats(|p, connector, write| {
        let row = [(1, "x")];
        let first = write("day=1/p", &row);
        folder(p, connector, "").run();
        p.remove(&first);
        let second = write("day=2/p", &row);
        assert_eq!(p.run().without_warnings().counts()[1], 1, "another partition");
        let copy = write("day=2/copy", &row);
        assert_eq!(p.run().without_warnings().counts()[1], 1, "a copy beside its original");
        p.remove(&second).run();
        write("day=2/later", &row);
        assert_eq!(p.run().without_warnings().counts()[1], 1, "the other left a run earlier");
        p.rename(&copy, &format!("in/day=2/renamed.{connector}"));
        let load = folder(p, connector, r#""detect_renames": false"#).run();
        assert_eq!(load.without_warnings().counts()[1], 1, "renames are not looked for");
    });
}

#[test]
fn a_rotated_log_gives_each_row_once() {
    for params in SETTINGS {
        let p = Project::new();
        folder(p.write("in/app.csv", "id\n1\n"), "csv", params).run();
        p.append("in/app.csv", "2\n").rename("in/app.csv", "in/app.1.csv");
        p.write("in/app.csv", "id\n3\n").run().without_warnings();
        p.append("in/app.csv", "4\n").run().without_warnings();
        for id in 5..8 {
            p.rename("in/app.1.csv", "in/app.2.csv").gzip("in/app.2.csv");
            p.rename("in/app.csv", "in/app.1.csv").write("in/app.csv", format!("id\n{id}\n"));
            p.run().without_warnings();
        }
        assert_eq!(p.column("id"), "1 | 2 | 3 | 4 | 5 | 6 | 7", "{params}");
    }
}

#[test]
fn a_project_that_is_moved_goes_on() {
    let cursor = r#""cursor_field": "id""#;
    for (path, params) in [("in", ""), ("in/*.csv", ""), ("in", cursor), ("in/a.csv", cursor)] {
        let p = Project::new();
        let pipeline = incremental_source("s", path, params) + "LOAD t FROM s;";
        let run_in = |project| {
            let output =
                p.command(RUN).arg("--json").current_dir(p.path(project)).output().unwrap();
            Load::last_of(&stdout(&output).parse().unwrap())
        };
        p.write("old/p.sf", pipeline).write("old/in/a.csv", "id\n1\n2\n");
        run_in("old");
        p.rename("old", "new");
        assert_eq!(run_in("new").without_warnings().counts()[1], 0);
        p.rename("new", "newer").append("newer/in/a.csv", "3\n");
        assert_eq!(run_in("newer").without_warnings().counts()[1], 1);
    }
}

#[test]
fn a_folder_that_is_moved_goes_on_but_another_does_not() {
    let p = Project::new();
    let from = |path| p.pipeline(&(incremental_source("s", path, "") + "LOAD t FROM s;"));
    from("in").write("in/a.csv", "id\n1\n").run();
    from("data").rename("in", "data").write("data/b.csv", "id\n2\n").run().without_warnings();
    assert_eq!(p.table(), "1 | 2");
    from("other")
        .rename("data", "other")
        .write("other/a.csv", "id\n7\n")
        .refuses(&["source has changed"]);
}

#[test]
fn a_twin_that_is_appended_to_another_file_is_loaded() {
    let p = Project::new();
    p.write("in/a.csv", "v,n\nx,5\n").write("in/b.csv", "v,n\ny,4\n");
    folder(&p, "csv", r#""cursor_field": "n""#).run();
    p.append("in/b.csv", "x,5\n").run().without_warnings();
    p.append("in/b.csv", "z,1\n").run().warns(&["below the watermark and were not loaded: 1"]);
    assert_eq!(p.table(), "x,5 | x,5 | y,4");
}

#[test]
fn appended_rows_that_a_backfill_has_loaded_are_not_loaded_again() {
    let p = Project::new();
    folder(p.write("in/a.csv", "n\n1\n"), "csv", r#""cursor_field": "n""#).run();
    p.append("in/a.csv", "2\n").run_with(&["--from", "2"]);
    p.run();
    assert_eq!(p.table(), "1 | 2");
}

#[test]
fn only_the_edited_rows_of_a_changed_file_win_over_a_later_files() {
    for (more, mode) in [
        ("", "MERGE"),
        (r#""file_column": "file""#, "MERGE"),
        (r#""file_column": "file""#, "HISTORIC"),
    ] {
        for_both_formats(|p, connector, write| {
            p.pipeline(&format!(
                r#"SOURCE s TYPE {connector} PARAMS {{"path": "in", "sync_mode": "incremental", {more}}};
                   LOAD t FROM s MODE {mode} KEY id;"#
            ));
            let live = if mode == "HISTORIC" { "IsCurrent" } else { "TRUE" };
            let after = |stem, rows: &[(u8, &str)]| {
                write(stem, rows);
                p.run();
                p.rows(&format!("SELECT id, v FROM t WHERE {live} ORDER BY id"))
            };
            write("a", &[(1, "a"), (2, "a")]);
            assert_eq!(after("b", &[(1, "b"), (3, "b")]), "1,b | 2,a | 3,b");
            assert_eq!(after("a", &[(1, "a"), (2, "edited")]), "1,b | 2,edited | 3,b");
            assert_eq!(after("a", &[(2, "edited")]), "1,b | 2,edited | 3,b");
            assert_eq!(after("a", &[(1, "edited"), (2, "a")]), "1,edited | 2,a | 3,b");
            write("a", &[(1, "edited"), (2, "again")]);
            assert_eq!(after("b", &[(1, "b"), (3, "again")]), "1,edited | 2,again | 3,again");
        });
    }
}

#[test]
fn a_row_is_unedited_though_its_file_is_renamed_and_its_columns_widen() {
    let p = Project::new();
    p.write("in/a.csv", "id,v,day\n1,10,2024-01-01\n2,20,2024-01-01\n");
    folder(p.write("in/b.csv", "id,v,day\n1,11,2024-01-01\n"), "csv", r#""primary_key": "id""#)
        .run();
    p.rename("in/a.csv", "in/c.csv").run();
    p.write("in/c.csv", "v,id,day,note\n10,1,2024-01-01,\n20.5,2,2024-01-01 10:00,x\n").run();
    assert_eq!(p.column("id, v"), "1,11.0 | 2,20.5");
}

#[test]
fn a_query_on_a_stream_takes_only_the_edited_rows_too() {
    let p = Project::new();
    p.pipeline(
        "CREATE UNBOUNDED EXTERNAL TABLE e STORED AS CSV LOCATION 'in';
         CREATE TABLE t MODE MERGE KEY (id) AS SELECT id, upper(v) AS v FROM e;",
    );
    p.write("in/a.csv", "id,v\n1,a\n2,a\n").write("in/b.csv", "id,v\n1,b\n").run();
    p.write("in/a.csv", "id,v\n1,a\n2,edited\n").run();
    assert_eq!(p.table(), "1,B | 2,EDITED");
}

#[test]
fn a_name_that_is_not_utf8_is_no_obstacle() {
    for_both_formats(|p, connector, write| {
        for (id, byte) in [(1, 0xE9), (2, 0xE8)] {
            let name = [b"caf", &[byte][..], b".", connector.as_bytes()].concat();
            fs::rename(
                p.path(&write("a", &[(id, "x")])),
                p.path("in").join(OsStr::from_bytes(&name)),
            )
            .unwrap();
        }
        folder(p, connector, r#""file_column": "file""#).run().without_warnings();
        assert_eq!(p.table(), format!(r"1,x,caf\xE9.{connector} | 2,x,caf\xE8.{connector}"));
        assert_eq!(p.run().counts(), [0, 0, 0]);
    });
}

#[test]
fn data_files_that_are_skipped_are_counted_once() {
    for sync_mode in ["incremental", "full_refresh"] {
        let p = Project::new();
        p.pipeline(&format!(r#"SOURCE s TYPE CSV PARAMS {{"path": "in", "sync_mode": "{sync_mode}"}}; LOAD t FROM s;"#));
        p.write("in/a.csv", "id\n1\n").write("in/README.md", "Orders").run().without_warnings();
        p.write("in/b.zip", "")
            .write("in/c.XLSX", "")
            .run()
            .warns(&["skipped for their ending", ": 2;"]);
        p.run().without_warnings();
        p.write("in/a.csv.1", "").run().warns(&[": 3;"]);
    }
}

#[test]
fn thousands_of_rewritten_files_are_found_by_one_list() {
    let p = Project::new();
    let write_all = |v| {
        for id in 0..1000 {
            p.write(&format!("in/{id}.csv"), format!("id,v\n{id},{v}\n"));
        }
    };
    write_all("old");
    folder(&p, "csv", r#""file_column": "file", "cursor_field": "id""#).run();
    write_all("new");
    let log = p.command(RUN).args(["-vv", "--memory-limit", "200MB"]).output().unwrap().stderr;
    // DuckDB plans a chain of ORs in quadratic time.
    assert!(String::from_utf8_lossy(&log).matches(" OR ").count() < 100);
    assert_eq!(p.rows("SELECT v, count(*) FROM t GROUP BY v"), "new,1000");
}

/// DuckDB does not promise that its hashes last. If they change, stored rows all count as edited.
#[test]
fn the_stored_hashes_of_rows_stay_the_same() {
    let p = Project::new();
    p.write("in/a.csv", "id,v,day,price,flag\n1,a,2024-01-01,1.5,true\n");
    folder(&p, "csv", r#""primary_key": "id""#).run();
    assert_eq!(
        p.rows("SELECT stream, item, key_hash, row_hash FROM _loadline.row_hashes"),
        "5213724550532088716,14530905072834390983,8108074591018803969,11056884833455564045"
    );
}

#[test]
fn other_data_under_a_similar_path_is_no_move() {
    let p = Project::new();
    let load = |path| ["load", path, "t", "--name=p", "--param=sync_mode=incremental"];
    p.write("old/d/a.csv", "id\n1\n").ok(&load("old/d"));
    fs::remove_dir_all(p.path("old")).unwrap();
    assert_says(&p.write("d/a.csv", "id\n3\n").fails(&load("d")), &["source has changed"]);
}

#[test]
fn a_moved_project_goes_on_though_its_files_have_all_changed() {
    let p = Project::on(Kind::DuckDb);
    let run_in = |project| {
        let output = p.command(RUN).arg("--json").current_dir(p.path(project)).output().unwrap();
        Load::last_of(&stdout(&output).parse().unwrap()).without_warnings().counts()[1]
    };
    p.write("old/p.sf", incremental_source("s", "in", "") + "LOAD t FROM s;");
    p.write("old/in/a.csv", "id\n1\n");
    run_in("old");
    p.rename("old", "new").remove("new/in/a.csv").write("new/in/b.csv", "id\n2\n");
    assert_eq!(run_in("new"), 1);
}

#[test]
fn an_edit_is_loaded_after_a_backfill_or_a_columns_absence() {
    let p = Project::new();
    let file = |content| p.write("in/a.csv", content);
    folder(file("id,v,n\n1,a,1\n2,a,1\n"), "csv", r#""primary_key": "id", "cursor_field": "n""#);
    p.write("in/0.csv", "id,v,n\n1,0,1\n").run();
    file("id,v,n\n1,B,1\n2,a,1\n").run_with(&["--from", "0"]);
    file("id,v,n\n1,a,1\n2,z,1\n").run();
    assert_eq!(p.column("id, v"), "1,a | 2,z");
    file("id,n\n2,1\n").run();
    file("id,v,n\n2,,1\n").run();
    assert_eq!(p.column("id, v"), "1,a | 2,");
}

#[test]
fn a_file_that_is_renamed_after_a_reset_is_loaded_once() {
    let p = Project::new();
    folder(p.write("in/a.csv", "id\n1\n"), "csv", SETTINGS[4]).run();
    p.ok(&["state", "reset", "--all"]);
    p.rename("in/a.csv", "in/b.csv").run();
    assert_eq!(p.column("id"), "1");
}

#[test]
fn a_run_in_the_middle_of_a_rotation_loses_no_row() {
    let p = Project::new();
    folder(p.write("in/app.csv", "id\n1\n"), "csv", SETTINGS[1]).run();
    p.rename("in/app.csv", "in/app.1.csv").run();
    p.write("in/app.csv", "id\n1\n").run().without_warnings();
    assert_eq!(p.table(), "1 | 1");
}

#[test]
fn a_log_that_is_rotated_to_a_skipped_name_keeps_its_rows() {
    let p = Project::new();
    folder(p.write("in/app.csv", "id\n1\n"), "csv", SETTINGS[3]).run();
    for id in 2..4 {
        p.rename("in/app.csv", "in/app.csv.1").write("in/app.csv", format!("id\n{id}\n"));
        p.run().warns(&["`app.csv.1` holds what `app.csv` held", "rows that it has gained"]);
    }
    assert_eq!(p.column("id"), "1 | 2 | 3");
}

#[test]
fn a_file_that_is_renamed_beside_another_source_doubles_no_row() {
    let p = Project::new();
    let load = |from| p.ok(&["load", from, "t", "--cursor", "n", "--param", "file_column=file"]);
    p.write("a/1.csv", "v,n\nx,1\n").write("b/9.csv", "v,n\ny,1\n");
    load("a");
    load("b");
    p.rename("a/1.csv", "a/2.csv");
    load("a");
    p.append("a/2.csv", "z,2\n");
    load("a");
    assert_eq!(p.column("v"), "x | y | z");
}

#[test]
fn a_file_is_known_though_a_setting_changes_along_with_its_name() {
    let cases = SETTINGS.map(|params| (params, "in/z.csv"));
    for (params, to) in cases.into_iter().chain([(SETTINGS[3], "in/a.csv.1")]) {
        let p = Project::new();
        folder(p.write("in/a.csv", "id\n1\n2\n"), "csv", params).run();
        p.rename("in/a.csv", to).write("in/a.csv", "id\n3\n");
        folder(&p, "csv", &format!(r#""null_values": "NA", {params}"#)).run();
        assert_eq!(p.column("id"), "1 | 2 | 3", "{params} {to}");
    }
}

#[test]
fn a_rotated_log_that_gets_a_listed_name_gives_the_rows_that_it_had_gained() {
    let p = Project::new();
    folder(p.write("in/app.csv", "id\n1\n"), "csv", "").run();
    p.append("in/app.csv", "2\n").rename("in/app.csv", "in/app.csv.1");
    p.write("in/app.csv", "id\n3\n").run();
    p.run().without_warnings();
    p.rename("in/app.csv.1", "in/app.1.csv").run();
    assert_eq!(p.column("id"), "1 | 2 | 3");
}

#[test]
fn a_folder_that_moves_and_so_gets_another_source_name_is_not_loaded_again() {
    let p = Project::new();
    let load = |from| ["load", from, "t", "--param", "sync_mode=incremental"];
    p.write("old/a.csv", "id\n1\n").ok(&load("old"));
    assert_says(&p.rename("old", "new").fails(&load("new")), &["source `old`", "--name"]);
    p.ok(&[&load("new")[..], &["--name", "old"]].concat());
    assert_eq!(p.table(), "1");
}

#[test]
fn a_labelled_source_that_gets_another_name_is_warned_of() {
    let p = Project::new();
    let load = |from| {
        Load::last_of(&p.json(&["load", from, "t", "--cursor", "id", "--param", "source_column=s"]))
    };
    p.write("a.csv", "id\n1\n");
    load("a.csv");
    p.gzip("a.csv");
    load("a.csv.gz").warns(&["the source `a` has loaded the same data"]);
}
