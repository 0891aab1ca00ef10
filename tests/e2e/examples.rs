//! The examples in `examples/`, and those in the manual that show no output.

use std::fs;
use std::process::Command;

use crate::project::{BUILT, Project, RUN, repository, stdout};

fn with_example(name: &str) -> Project {
    let p = Project::new();
    for file in repository().join("examples").join(name).read_dir().unwrap().flatten() {
        fs::copy(file.path(), p.path(file.file_name().to_str().unwrap())).unwrap();
    }
    p
}

/// A page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_entities_example() {
    let p = with_example("entities");
    p.ok(&["entity", "run", "metadata.json"]);
    assert_eq!(
        p.ok(&["entity", "filter", "metadata.json", "1"]),
        "Modified >= '2024-02-28 00:00:00.0'\n"
    );
    assert_eq!(
        p.rows("SELECT customer_id, country_code, IsCurrent FROM customers"),
        "1,NL,true | 2,US,true"
    );
}

#[test]
fn the_stream_example() {
    let p = with_example("stream");
    for batch in ["batch=1", "batch=2"] {
        p.ok(&["pipeline", "run", "produce.sf", "--vars", batch]);
        p.ok(&["pipeline", "run", "events.sf"]);
    }
    assert_eq!(
        p.rows("FROM totals, (SELECT count(*) FROM clicks) ORDER BY ALL"),
        "click,100,100 | view,100,100"
    );
}

#[test]
fn the_change_capture_page() {
    let page = "docs/change-capture.md";
    let p = crate::capture::Captured::with(
        "CREATE TABLE customers (id int PRIMARY KEY, ssn text); INSERT INTO customers VALUES (1, 'x')",
    );
    p.set("SHOP_URL", &p.url_at("port", "postgres")).write("shop.sf", &blocks(page, "sql")[1]);
    let mut shell = p.enclose(Command::new("/bin/sh"));
    stdout(&shell.env("PATH", &*BUILT).args(["-ec", &blocks(page, "sh")[0]]).output().unwrap());
    assert_eq!(p.rows("SELECT * EXCLUDE (ValidFrom, ValidTo) FROM raw.customers"), "1,true");
    p.sql(&blocks(page, "sql")[2]);
}

#[test]
fn the_postgres_page() {
    let p = crate::postgres::Postgres::with(
        "CREATE TABLE orders (id int PRIMARY KEY, updated_at date); GRANT CREATE ON SCHEMA public \
         TO reader",
    );
    p.pipeline(&format!(
        "CREATE TABLE totals AS SELECT 7;{}",
        blocks("docs/postgres.md", "sql")[0].replace("postgres://me@db/shop", &p.url())
    ))
    .ok(RUN);
    assert_eq!(p.sql("TABLE totals"), "7");
}

#[test]
fn the_profile_and_the_watermark_pages() {
    let p = Project::new();
    p.write("profiles/dev.yml", &blocks("docs/pipelines.md", "yaml")[0])
        .csv("ModifiedDate,Status\n2024-01-01,DONE\n");
    p.incremental(&format!(r#""watermark": {}"#, blocks("docs/watermarks.md", "json")[0])).run();
    assert_eq!(p.add("2024-01-02,DONE\n2024-01-02,ACTIVE\n").run().counts(), [1, 1, 0]);
    assert!(p.path("data/prod.duckdb").exists());

    let page = fs::read_to_string(repository().join("docs/watermarks.md")).unwrap();
    let rows: Vec<Vec<_>> = page
        .lines()
        .map(|line| line.split('`').skip(1).step_by(2).collect())
        .filter(|cells: &Vec<_>| {
            cells.len() == 3 && cells[0].contains("last_value") && cells[0].contains('(')
        })
        .collect();
    assert_eq!(rows.len(), 4);
    for row in rows {
        assert_eq!(p.ok(&["expr", "eval", row[0], "--last-value", row[1]]).trim(), row[2]);
    }
}
