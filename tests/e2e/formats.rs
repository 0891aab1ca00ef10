//! What a release has stored opens in every later one, and what a later one stored is refused.
//!
//! A fixture is never made again. A new format gets a new folder, by the same steps: copy the
//! sources, run `p.sf` once with the state in the database and once with it in SQLite, and pack.

use std::fs;
use std::process::Command;

use crate::project::{Load, Project, RUN, assert_says, repository, stdout};

/// Each fixture was made in `/srv/fixture`, so unpacking it also moves its project.
fn unpack(p: &Project, fixture: &str) {
    let archive = repository().join(format!("tests/data/{fixture}.tar.gz"));
    stdout(&Command::new("tar").arg("xzf").arg(archive).current_dir(p.path("")).output().unwrap());
}

/// Makes the receipts say that the project has always been where it now is.
fn hide_the_move(p: &Project) {
    let here = fs::canonicalize(p.path("")).unwrap();
    p.rows(&format!(
        "UPDATE _loadline.receipts SET receipt = replace(receipt, '/srv/fixture', '{}')",
        here.display()
    ));
}

/// A history, soft deletes, NULL texts and three folders, as format 1 stored them.
fn with_settings_of_format_1() -> Project {
    let p = Project::new();
    unpack(&p, "format-1-settings");
    hide_the_move(&p);
    p
}

fn edit_pipeline(p: &Project, from: &str, to: &str) {
    let text = fs::read_to_string(p.path("p.sf")).unwrap();
    assert_says(&text, &[from]);
    p.pipeline(&text.replace(from, to));
}

/// Runs `p.sf`, and gives each load's report.
fn run_all(p: &Project) -> Vec<Load> {
    p.json(RUN)["loads"].as_array().unwrap().iter().cloned().map(Load).collect()
}

#[test]
fn format_1_opens_and_its_loads_go_on() {
    for (state, is_moved) in [("duckdb", false), ("duckdb", true), ("sqlite:state.sqlite", true)] {
        let p = Project::with_state(state);
        unpack(&p, "format-1");
        if !is_moved {
            hide_the_move(&p);
        }
        assert!(p.json(&["state", "history"]).as_array().unwrap().len() >= 3);
        assert_eq!(p.json(&["table", "list"])[0]["table_name"], "events");

        p.add("3,c,,2024-01-03\n").write("days/2.csv", "n\n2\n");
        p.parquet("events/2.parquet", "SELECT 2 AS id");
        let run = p.json(RUN);
        let loads = run["loads"].as_array().unwrap();
        let inserted: Vec<_> = loads.iter().map(|load| &load["rows_inserted"]).collect();
        assert_eq!(inserted, [1, 1, 1], "{run}");
        assert!(loads.iter().all(|load| load["warnings"] == serde_json::json!([])), "{run}");
        assert_eq!(loads[0]["previous_watermark"], "2024-01-02");
        assert_eq!(p.rows("SELECT id FROM t WHERE IsCurrent ORDER BY 1"), "1 | 2 | 3");
        assert_eq!(p.rows("FROM days UNION ALL FROM seen ORDER BY 1"), "1 | 1 | 2 | 2");
        assert_eq!(p.rows("SELECT raw FROM _loadline.rejects"), "\"9,z,,soon\"");
    }
}

#[test]
fn streams_with_no_stored_definition_go_on_quietly() {
    let p = with_settings_of_format_1();
    let inserted = || -> Vec<_> {
        run_all(&p).into_iter().map(|load| load.without_warnings().counts()[1]).collect()
    };
    assert_eq!(inserted(), [0; 6]);
    p.append("history.csv", "2,3\n").append("marked.csv", "3,7\n").append("nulls.csv", "2,NA,1\n");
    p.append("log/app.csv", "x\n").append("keyed/a.csv", "3,a\n");
    p.parquet("events/2.parquet", "SELECT 1 AS id");
    assert_eq!(inserted(), [1; 6]);
    assert_eq!(p.rows("FROM nulls ORDER BY id"), "1,,1 | 2,,1");
    assert_eq!(p.rows("SELECT id, v FROM keyed ORDER BY id"), "1,b | 2,a | 3,a");
}

#[test]
fn a_history_with_no_stored_definition_is_known_by_its_columns() {
    let p = with_settings_of_format_1();
    edit_pipeline(&p, " MODE HISTORIC", "");
    p.append("history.csv", "1,3\n").refuses(&["from `historic` to `merge`"]);
}

#[test]
fn soft_deletes_with_no_stored_definition_are_known_by_their_column() {
    let p = with_settings_of_format_1();
    edit_pipeline(&p, r#", "delete_missing": "soft""#, "");
    run_all(p.append("marked.csv", "1,7\n"));
    assert_eq!(p.rows("FROM marked ORDER BY id"), "1,7,false | 2,6,false");
}

#[test]
fn files_that_format_1_recorded_are_known_by_their_content() {
    let p = with_settings_of_format_1();
    p.rename("log/app.csv", "log/app.1.csv").write("log/app.csv", "v\ny\n");
    p.rename("log/old.csv.gz", "log/older.csv.gz").gzip("keyed/a.csv");
    p.rename("events/1.parquet", "events/one.parquet");
    run_all(&p);
    assert_eq!(p.rows("FROM log ORDER BY v"), "old | x | x | y");
    assert_eq!(p.rows("FROM keyed ORDER BY id"), "1,b,b.csv | 2,a,a.csv.gz");
    assert_eq!(p.rows("FROM events"), "1");
}

#[test]
fn a_file_column_that_comes_with_the_upgrade_is_filled_in() {
    let p = with_settings_of_format_1();
    edit_pipeline(&p, r#""path": "log""#, r#""path": "log", "file_column": "file""#);
    run_all(&p);
    run_all(p.write("log/app.csv", "v\nz\n"));
    assert_eq!(p.rows("FROM log ORDER BY v"), "old,old.csv.gz | z,app.csv");
}

#[test]
fn what_a_newer_loadline_stored_is_refused_untouched() {
    for change in [
        "UPDATE _loadline.state_format SET version = 99",
        r#"UPDATE _loadline.receipts SET receipt = replace(receipt, '"format":1', '"format":99')"#,
        r#"UPDATE _loadline.receipts SET receipt = replace(receipt, ':1,"mode"', ':99,"mode"')"#,
    ] {
        let p = Project::new();
        p.incremental(r#""cursor_field": "id""#).csv("id\n1\n").run();
        p.rows(change);
        let before = fs::read(p.path("loadline.duckdb")).unwrap();
        assert_says(&p.add("2\n").fails(RUN), &["format 99", "upgrade"]);
        assert!(fs::read(p.path("loadline.duckdb")).unwrap() == before);
    }
}

#[test]
fn external_tables_of_a_newer_loadline_are_refused() {
    let p = Project::new();
    p.pipeline("CREATE EXTERNAL TABLE e STORED AS CSV LOCATION 'in.csv';").ok(RUN);
    p.rows("UPDATE _loadline.external_tables SET format = 99");
    assert_says(&p.fails(RUN), &["newer Loadline", "upgrade"]);
}
