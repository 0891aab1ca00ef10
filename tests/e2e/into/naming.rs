//! How a destination is named, and that it alone is enough.

use super::{BY_ID, Server};
use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says};

#[test]
fn the_flag_wins_over_the_profiles_destination_which_wins_over_its_path() {
    let (server, p) = (Server::with(""), Project::on(Kind::DuckDb));
    let url = server.url_at("port", "writer");
    let profile = "destination: ${URL}\nengines: {duckdb: {path: profile.duckdb}}";
    p.write("profiles/dev.yml", profile).write(".env", format!("URL={url}"));
    p.incremental(BY_ID).csv("id\n1\n").run();
    p.add("2\n").run_with(&["--into", "flag.duckdb"]);
    assert_eq!([server.table(), p.table()], ["1", "1"]);
    assert!(p.path("flag.duckdb").exists() && !p.path("profile.duckdb").exists());
}

#[test]
fn a_value_is_a_path_unless_a_destination_has_its_name() {
    let p = Project::on(Kind::Sqlite);
    p.incremental(BY_ID).csv("id\n1\n");
    for path in ["csv:a", "other:b"] {
        p.run_with(&["--into", path]);
        assert!(p.path(path).exists());
    }
    p.rename("csv:a", "sqlite:c");
    assert_eq!(p.run_with(&["--into", "sqlite:c"]).counts()[1], 0);
    assert!(!p.path("c").exists());

    let error = p.fails(&[RUN, &["--into", "postgress://me:hunter2@127.0.0.1/db"]].concat());
    assert_says(&error, &["no destination named `postgress`", "postgres:…", "sqlite:…"]);
    assert!(!error.contains("hunter2") && !p.path("postgress:").exists());

    for mistyped in
        ["host=127.0.0.1 port=1 password=hunter2", "postgres//me:hunter2@127.0.0.1:1/db"]
    {
        let error = p.fails(&[RUN, &["--into", mistyped]].concat());
        assert!(
            error.contains("postgres:…")
                && !error.contains("hunter2")
                && !p.path(mistyped).exists()
        );
    }
    let store =
        p.command(&["state", "list", "--state", "postgres://me:hunter2@127.0.0.1:1/db"]).output();
    let error = String::from_utf8(store.unwrap().stderr).unwrap();
    assert!(error.contains("not a state store") && !error.contains("hunter2"), "{error}");
    p.csv("id,_rowid_\n1,1\n").refuses(&["_rowid_"]);
}

#[test]
fn the_destination_alone_is_enough_and_a_dry_run_leaves_it_empty() {
    let server = Server::with("");
    let url = server.url_at("port", "writer");
    server.incremental(BY_ID).csv("id\n1\n").run_with(&["--dry-run"]);
    server.ok(&["state", "list"]);
    assert_eq!(server.sql("SELECT count(*) FROM pg_namespace WHERE nspname = '_loadline'"), "0");
    server.run();
    server.add("x,y\n").fails(RUN);

    let elsewhere = Project::on(Kind::DuckDb);
    assert_eq!(elsewhere.json(&["state", "list", "--into", &url])[0]["value"], "1");
    let history = elsewhere.json(&["state", "history", "--into", &url]);
    assert!(history[0]["error"].is_null() && history[1]["error"].is_string(), "{history}");
    assert_eq!(std::fs::read_dir(elsewhere.path("")).unwrap().count(), 0);
}
