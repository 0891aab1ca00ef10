//! No excluded or masked value is kept or shown anywhere.

use std::fs;
use std::path::Path;

use super::shop;
use crate::postgres::Postgres;
use crate::project::{Project, RUN};

const SECRET: &str = "s3cr3t";
const HIDING: &str =
    r#""exclude": "ssn", "mask": {"email": "hash", "pin": "null"}, "mask_key": "s3cr3t-key""#;

/// Every file but the sources and the pipeline, as text.
fn stored_in(folder: &Path) -> String {
    let read = |path: &Path| match path.extension().and_then(|it| it.to_str()) {
        _ if path.is_dir() => stored_in(path),
        Some("csv" | "sf") => String::new(),
        _ => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

/// Runs it in every way, and searches all that it prints and keeps.
#[track_caller]
fn assert_keeps_secrets(p: &Project) {
    let mut seen = String::new();
    let runs = [&["--dry-run"][..], &["--verify"], &[], &["--repair", "--log-format", "json"]];
    let runs = runs.map(|flags| [RUN, flags, &["-vv"]].concat());
    for arguments in runs.into_iter().chain([vec!["state", "history", "--json"], vec!["status"]]) {
        let output = p.command(&arguments).output().unwrap();
        seen += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
    }
    seen += &format!("{:?}", p.snapshot());
    for own in ["receipts", "rejects", "history"] {
        let output =
            p.command(&["query", &format!("FROM _loadline.{own}"), "--json"]).output().unwrap();
        seen += &String::from_utf8_lossy(&output.stdout);
    }
    seen += &stored_in(&p.path(""));
    assert!(seen.contains("plain"), "the search finds what is not hidden");
    if let Some(at) = seen.find(SECRET) {
        panic!("{}", String::from_utf8_lossy(&seen.as_bytes()[at.saturating_sub(200)..at + 20]));
    }
}

#[test]
fn a_database_shows_no_hidden_value_even_in_the_rows_that_differ() {
    let p = Postgres::with(
        "CREATE TABLE people (id int PRIMARY KEY, v text, email text, ssn text, pin text, updated_at int);
         INSERT INTO people SELECT n, 'plain', 's3cr3t@' || n, 's3cr3t', 's3cr3t', n FROM generate_series(1, 3) n;
         CREATE TABLE keyless AS TABLE people",
    );
    shop(&p, HIDING).run();
    p.sql("UPDATE people SET email = 's3cr3t!'; UPDATE keyless SET email = 's3cr3t!'");
    assert_keeps_secrets(&p);
}

#[test]
fn a_bad_row_shows_no_hidden_value_whether_it_fails_or_is_rejected() {
    for (bad, further) in [
        ("3,plain,s3cr3t@,s3cr3t,3,3,more\n", ""),
        ("3,plain,s3cr3t@,s3cr3t,s3cr3t,3\n", r#", "columns": {"pin": "INTEGER"}"#),
        ("3,plain,s3cr3t@,s3cr3t,3,3\n", r#", "where": "CAST(ssn AS INTEGER) > 0""#),
    ] {
        for on_bad_row in ["fail", "reject"] {
            let p = Project::new();
            p.csv("id,v,email,ssn,pin,n\n1,plain,s3cr3t@,1,1,1\n").incremental(&format!(
                r#""cursor_field": "n", "primary_key": "id", "on_bad_row": "{on_bad_row}", {HIDING}{further}"#
            ));
            p.run();
            assert_keeps_secrets(p.add(bad));
        }
    }
}
