//! Connections as users have them, and the ways in which they fail.

mod like_psql;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::{Postgres, SERVERS};
use crate::project::{RUN, assert_says, stdout, until};

const TABLE: &str =
    "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE src AS SELECT 1 AS id, 'ok'::mood AS mood;";
const SLEEPING: &str = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND \
    wait_event = 'PgSleep' AND backend_type = 'client backend'";

#[test]
fn pgbouncer_in_transaction_mode_works_again_and_again() {
    let p = Postgres::with(TABLE);
    p.source_at(
        "bouncer_port",
        r#""table": "src", "sync_mode": "incremental", "cursor_field": "id", "max_retries": 0"#,
    );
    for id in 2..5 {
        p.sql(&format!("INSERT INTO src VALUES ({id})"));
        p.run().without_warnings();
    }
    assert_eq!(p.column("id"), "1 | 2 | 3 | 4");
}

#[test]
fn each_sslmode_behaves_as_libpqs() {
    let p = Postgres::with(
        "CREATE VIEW src AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    );
    for (user, host, mode, root, expected) in [
        ("reader", "127.0.0.1", "disable", "", "false"),
        ("reader", "127.0.0.1", "allow", "", "false"),
        ("tls_only", "127.0.0.1", "allow", "", "true"),
        ("tls_only", "127.0.0.1", "disable", "", "pg_hba.conf"),
        ("reader", "127.0.0.1", "prefer", "", "true"),
        ("plain_only", "127.0.0.1", "prefer", "", "false"),
        ("reader", "127.0.0.1", "require", "", "true"),
        ("reader", "127.0.0.1", "require", "other", "UnknownIssuer"),
        ("reader", "127.0.0.1", "verify-ca", "", "sslrootcert"),
        ("reader", "127.0.0.1", "verify-ca", "root", "true"),
        ("reader", "127.0.0.1", "verify-ca", "other", "UnknownIssuer"),
        ("reader", "127.0.0.1", "verify-full", "root", "NotValidForName"),
        ("reader", "localhost", "verify-full", "root", "true"),
    ] {
        let root = if root.is_empty() {
            String::new()
        } else {
            format!("&sslrootcert={}/{root}.crt", SERVERS["folder"].as_str().unwrap())
        };
        let url =
            format!("{}?sslmode={mode}{root}", p.url_at("port", user).replace("127.0.0.1", host));
        let load = ["load", &url, "t", "--table", "src"];
        if ["true", "false"].contains(&expected) {
            p.ok(&load);
            assert_eq!(p.table(), expected, "{url}");
        } else {
            assert_says(&p.fails(&load), &[expected]);
        }
    }
}

#[test]
fn variables_and_the_password_file_fill_in_what_is_not_given() {
    let p = Postgres::with(TABLE);
    p.write(".pgpass", "*:*:*:reader:hunter2\n");
    fs::set_permissions(p.path(".pgpass"), Permissions::from_mode(0o600)).unwrap();
    let variables = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &SERVERS["port"].to_string()),
        ("PGUSER", "reader"),
        ("PGDATABASE", &p.database),
    ];
    stdout(&p.command(&["load", "postgres://", "src"]).envs(variables).output().unwrap());
    assert_eq!(p.rows("FROM src"), "1,ok");
    p.ok(&[
        "load",
        &format!(
            "host=127.0.0.1 port={} dbname={} user=reader password=hunter2",
            SERVERS["port"], p.database
        ),
        "src",
    ]);
    assert!(!p.ok(&["state", "history"]).contains("hunter2"));
}

#[test]
fn an_error_names_host_database_and_table_and_never_the_password() {
    let p = Postgres::with(&format!(
        "{TABLE} CREATE TABLE secret (id int); REVOKE ALL ON secret FROM PUBLIC"
    ));
    p.source(r#""table": "src""#).run();
    for (params, cause, is_retried) in [
        (r#""table": "src", "password": "hunter3""#, "password authentication failed", false),
        (r#""table": "none""#, "no such table", false),
        (r#""table": "secret""#, "permission denied", false),
        (
            r#""table": "src", "host": "/no/such/socket", "max_retries": 1"#,
            "error connecting",
            true,
        ),
    ] {
        p.source(params).refuses(&[
            cause,
            &format!(":{}, database {}, table ", SERVERS["port"], p.database),
            "help:",
        ]);
        let history = p.ok(&["state", "history", "--limit", "1"]);
        assert_eq!(history.contains("gave up"), is_retried);
        assert!(!history.contains("hunter"));
    }
}

#[test]
fn connect_test_tries_a_profiles_connectors() {
    let p = Postgres::with(TABLE);
    let profile = format!(
        "connectors:\n  good: {{type: postgres, url: '{0}'}}\n  bad: {{type: postgres, params: \
         {{url: '{0}', password: '${{PW|x}}'}}}}",
        p.url()
    );
    p.write("profiles/dev.yml", profile);
    assert_eq!(p.json(&["connect", "test", "good"])[0]["status"], "success");
    assert_eq!(p.json(&["connect", "test", &p.url()])[0]["status"], "success");
    assert_says(&p.fails(&["connect", "test"]), &["password authentication failed"]);
    p.ok(&["connect", "test", "--vars", "PW=hunter2"]);
    assert!(!p.ok(&["connect", "list", "--json"]).contains("hunter2"));
}

#[test]
fn a_signal_cancels_a_slow_query_on_the_server_even_if_stderr_is_closed() {
    let p = Postgres::with(
        "CREATE VIEW silent AS SELECT 1 AS id FROM pg_sleep(600);
         CREATE VIEW stalling AS SELECT id, pg_sleep(id / 50000 * 600)::text AS pause
         FROM generate_series(1, 50000) id;
         CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN PERFORM pg_sleep(600); RETURN new; END';
         CREATE TABLE dst (id int);
         CREATE TRIGGER slow BEFORE INSERT ON dst FOR EACH ROW EXECUTE FUNCTION slow()",
    );
    p.pipeline(&format!(
        r#"EXPORT SELECT 1 AS id TO "{}" TYPE POSTGRES
           OPTIONS {{"table": "dst", "if_exists": "append"}};"#,
        p.url_at("port", "postgres")
    ));
    for arguments in [
        &["load", &p.url(), "silent"],
        &["load", &p.url(), "stalling", "-vv"][..],
        &["load", &p.url_at("bouncer_port", "reader"), "silent"],
        &["load", &format!("{}?host={}", p.url(), SERVERS["folder"].as_str().unwrap()), "silent"],
        RUN,
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut run = p.command(arguments).stdout(Stdio::null()).stderr(closed).spawn().unwrap();
        until(|| !p.sql(SLEEPING).is_empty() || run.try_wait().unwrap().is_some());
        Command::new("kill").args(["-TERM", &run.id().to_string()]).status().unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(130), "{arguments:?}");
        until(|| p.sql(SLEEPING).is_empty());
    }
    assert_eq!(p.sql("SELECT count(*) FROM dst"), "0");
    // PgBouncer has survived the request to cancel.
    p.ok(&["connect", "test", &p.url_at("bouncer_port", "reader")]);
}

#[test]
fn a_log_that_cannot_be_printed_does_not_stop_a_load() {
    let p = Postgres::with(TABLE);
    let (_, closed) = std::io::pipe().unwrap();
    stdout(&p.command(&["load", &p.url(), "src", "-vv"]).stderr(closed).output().unwrap());
    assert_eq!(p.rows("FROM src"), "1,ok");
}

#[test]
fn a_secret_in_a_mistyped_url_or_under_another_name_is_not_printed() {
    let p = Postgres::with(TABLE);
    let folder = SERVERS["folder"].as_str().unwrap();
    let printed = |arguments: &[&str]| {
        let mut command = p.command(arguments);
        let output = command.env("PGHOST", folder).env("PGPORT", SERVERS["port"].to_string());
        let output = output.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let mut shown = Vec::new();
    let mut run_pipeline = |text: String| {
        p.pipeline(&text);
        shown.push(printed(RUN));
        shown.push(printed(&["pipeline", "compile", "p.sf", "--json"]));
    };
    let urls = ["postgres:/me:hunter9@db", "postgres:me:hunter9@db", "postgres//me:hunter9@db"];
    for url in urls {
        run_pipeline(format!(
            r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{url}", "table": "src"}}; LOAD t FROM s;"#
        ));
        run_pipeline(format!(r#"EXPORT SELECT 1 AS id TO "{url}" TYPE POSTGRES;"#));
    }
    run_pipeline(format!(r#"SOURCE s TYPE CSV PARAMS {{"path": "{}"}}; LOAD t FROM s;"#, urls[0]));
    for name in ["pwd", "DB_PASS", "x-api-key"] {
        run_pipeline(format!(
            r#"SOURCE s TYPE CSV PARAMS {{"path": "in.csv", "{name}": "hunter9"}}; LOAD t FROM s;"#
        ));
    }
    for url in urls {
        shown.push(printed(&["load", url, "t"]));
        shown.push(printed(&["connect", "test", url]));
    }
    shown.push(printed(&["state", "history", "--json"]));
    shown.retain(|text| text.is_empty() || text.contains("hunter9"));
    assert!(shown.is_empty(), "{}", shown.join("\n"));
}

#[test]
fn a_signal_cancels_every_query_of_a_parallel_read() {
    let p = Postgres::with(
        "CREATE TABLE src AS SELECT id, repeat('x', 900) AS filler FROM generate_series(1, 50000) id;
         ANALYZE src; ALTER TABLE src ENABLE ROW LEVEL SECURITY;
         CREATE POLICY slow ON src USING (current_query() NOT LIKE 'COPY%' OR pg_sleep(600) IS NULL)",
    );
    p.source(r#""table": "src", "row_security": true"#);
    let mut run = p.command(RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let readers = std::thread::available_parallelism().unwrap().get().min(2);
    until(|| p.sql(SLEEPING).matches('1').count() >= readers || run.try_wait().unwrap().is_some());
    Command::new("kill").args(["-TERM", &run.id().to_string()]).status().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    until(|| p.sql(SLEEPING).is_empty());
}

#[test]
fn an_export_is_retried_as_often_as_it_asks() {
    let p = Postgres::with("");
    p.pipeline(&format!(
        r#"EXPORT SELECT 1 AS id TO "{}" TYPE POSTGRES
           OPTIONS {{"table": "dst", "host": "{}", "max_retries": 1}};"#,
        p.url(),
        p.path("no-socket").display()
    ));
    let error = p.fails(RUN);
    assert_says(&error, &["gave up after 2 tries"]);
    assert!(!error.contains("warning"), "{error}");
}

#[test]
fn the_listing_of_tables_is_retried() {
    let p = Postgres::with("");
    let url = format!("{}?host={}", p.url(), p.path("no-socket").display());
    let error = p.fails(&["load", &url, "--tables", "public.*", "--param", "max_retries=1"]);
    assert_says(&error, &["gave up after 2 tries"]);
}
