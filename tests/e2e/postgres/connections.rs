//! Connections as users have them, and the ways in which they fail.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{Postgres, SERVERS};
use crate::project::{assert_says, stdout};

const TABLE: &str =
    "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE src AS SELECT 1 AS id, 'ok'::mood AS mood;";

#[test]
fn p9_pgbouncer_in_transaction_mode_works_again_and_again() {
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
fn p11_each_sslmode_behaves_as_libpqs() {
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
