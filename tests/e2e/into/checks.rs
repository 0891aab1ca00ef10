//! `plugin check` on destinations and sinks.

use serde_json::json;

use super::Server;
use crate::destination::Kind;
use crate::project::{Project, assert_says, repository};

#[test]
fn each_destination_passes_the_conformance_checks() {
    let (server, sqlite) = (Server::with(""), Project::on(Kind::Sqlite));
    for (plugin, location) in [
        ("postgres", server.url_at("port", "writer")),
        ("postgres", server.url_at("bouncer_port", "postgres")),
        ("delta", "lake".to_owned()),
        ("sqlite", "sqlite:check.sqlite".to_owned()),
    ] {
        let findings = sqlite.json(&["plugin", "check", plugin, "--destination", &location]);
        assert_eq!(findings.as_array().unwrap().len(), 10);
    }
}

#[test]
fn the_checks_try_a_sink_and_notice_a_source_that_loses_rows() {
    let server = Server::with("");
    let params = json!({"url": server.url_at("port", "writer"), "table": "sunk"}).to_string();
    assert_says(
        &server.ok(&["plugin", "check", "postgres", "--sink", &params]),
        &["abort", "commit"],
    );
    server.sql("DELETE FROM sunk WHERE id > 'k10'");
    let check = |rows| {
        server
            .command(&["plugin", "check", "postgres", "--params", &params, "--rows", rows])
            .output()
            .unwrap()
    };
    assert!(check("3").status.success());
    assert_says(&String::from_utf8_lossy(&check("4").stdout), &["FAILED", "3 rows, not 4"]);
}

#[test]
fn the_sqlite_example_is_short() {
    let folder = repository().join("examples/sqlite-destination/src");
    let read = |file: std::fs::DirEntry| std::fs::read_to_string(file.path()).unwrap();
    let lines: usize =
        folder.read_dir().unwrap().flatten().map(|it| read(it).lines().count()).sum();
    assert!((100..400).contains(&lines), "{lines}");
}
