//! What a release has stored opens in every later one, and what a later one stored is refused.
//!
//! A fixture is never made again. A new format gets a new folder, by the same steps: copy the
//! sources, run `p.sf` once with the state in the database and once with it in SQLite, and pack.

use std::fs;
use std::process::Command;

use crate::project::{Project, RUN, assert_says, repository, stdout};

#[test]
fn format_1_opens_and_its_loads_go_on() {
    for state in ["duckdb", "sqlite:state.sqlite"] {
        let p = Project::with_state(state);
        let mut tar = Command::new("tar");
        tar.arg("xzf").arg(repository().join("tests/data/format-1.tar.gz")).current_dir(p.path(""));
        stdout(&tar.output().unwrap());
        // A source is known by its path, and these have moved.
        let here = fs::canonicalize(p.path("")).unwrap();
        p.rows(&format!(
            "UPDATE _loadline.receipts SET receipt = replace(receipt, '/srv/fixture', '{}')",
            here.display()
        ));
        assert!(p.json(&["state", "history"]).as_array().unwrap().len() >= 3);
        assert_eq!(p.json(&["table", "list"])[0]["table_name"], "events");

        p.add("3,c,,2024-01-03\n").write("days/2.csv", "n\n2\n");
        p.parquet("events/2.parquet", "SELECT 2 AS id");
        let run = p.json(RUN);
        let loads = run["loads"].as_array().unwrap();
        let inserted: Vec<_> = loads.iter().map(|load| &load["rows_inserted"]).collect();
        assert_eq!(inserted, [1, 1, 1], "{run}");
        assert_eq!(loads[0]["previous_watermark"], "2024-01-02");
        assert_eq!(p.rows("SELECT id FROM t WHERE IsCurrent ORDER BY 1"), "1 | 2 | 3");
        assert_eq!(p.rows("FROM days UNION ALL FROM seen ORDER BY 1"), "1 | 1 | 2 | 2");
        assert_eq!(p.rows("SELECT raw FROM _loadline.rejects"), "\"9,z,,soon\"");
    }
}

#[test]
fn what_a_newer_loadline_stored_is_refused_untouched() {
    for change in [
        "UPDATE _loadline.state_format SET version = 99",
        r#"UPDATE _loadline.receipts SET receipt = replace(receipt, '"format":1', '"format":99')"#,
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
