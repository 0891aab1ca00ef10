//! Logins, TLS, and connections that fail.

use std::process::Stdio;

use super::{SERVERS, on_both};
use crate::project::{RUN, assert_says, until};
use crate::server;

const TABLE: &str = "CREATE TABLE src (v INT); INSERT INTO src VALUES (1)";

#[test]
fn a_wrong_login_or_name_is_said_at_once_and_shows_no_password() {
    on_both(TABLE, |p| {
        let url = p.url("reader");
        for (url, table, expected) in [
            (url.replace("hunter2", "hunter22"), "src", "Access denied"),
            (url.replace("test_", "none_"), "src", "Unknown database"),
            (url.clone(), "scr", "no table `scr`"),
            (url.replace("hunter2", "hunter2/"), "src", "percent-encoded"),
            (url.replace("mysql:", "oracle:"), "src", "mysql://"),
            (url.clone() + "?tls=on", "src", "`ssl_mode`"),
        ] {
            let error = p.fails(&["load", &url, table]);
            assert!(
                error.contains(expected) && !error.contains("hunter2") && !error.contains("tries"),
                "{error}"
            );
        }
        p.set("MYSQL_PWD", "hunter2").ok(&["connect", "test", &url.replace(":hunter2", "")]);
    });
}

#[test]
fn tls_is_used_and_checked_as_the_mode_says() {
    on_both(TABLE, |p| {
        let file = |name: &str| format!("{}/{name}", server::SERVERS["folder"].as_str().unwrap());
        if p.server == "mariadb" {
            p.source("'ssl_mode': 'required'").refuses(&["TLS"]);
            p.source(&format!("'socket': {}", SERVERS["mariadb_socket"])).run();
            return assert_eq!(p.table(), "1");
        }
        let user = &p.database;
        p.sql(&format!(
            "CREATE USER {user} IDENTIFIED BY 'hunter2' REQUIRE SSL; GRANT SELECT ON src TO {user}"
        ));
        let trusting = |name: &str| format!("'ssl_ca': '{}'", file(name));
        let by_chain = format!("{}, 'host': 'localhost'", trusting("root.crt"));
        let by_name = format!("{by_chain}, 'ssl_mode': 'verify_identity'");
        for works in [
            "",
            "'ssl_mode': 'REQUIRED'",
            &by_chain,
            &format!("{by_name}, 'ssl_host': '127.0.0.1'"),
            &format!("{}, 'ssl_mode': 'verify_identity'", trusting("root.crt")),
        ] {
            assert_eq!(p.source_as(user, works).run().counts()[0], 1);
        }
        p.source_as(user, "'ssl_mode': 'disabled'").refuses(&["Access denied"]);
        p.source_as(user, &trusting("other.crt")).refuses(&["TLS failed"]);
        p.source_as(user, &by_name).refuses(&["TLS failed", "`ssl_host`"]);
    });
}

#[test]
fn a_first_login_works_with_or_without_tls_and_an_unknown_kind_is_named() {
    on_both(TABLE, |p| {
        // MySQL asks for the password itself only until it has cached its hash.
        for mode in ["disabled", "preferred"] {
            let user = format!("{}{}", &mode[..1], p.database);
            p.sql(&format!(
                "CREATE USER {user} IDENTIFIED BY 'hunter2'; GRANT SELECT ON src TO {user}"
            ));
            for _ in 0..2 {
                assert_eq!(
                    p.source_as(&user, &format!("'ssl_mode': '{mode}'")).run().counts()[0],
                    1
                );
            }
        }
        if p.server == "mysql" {
            let user = &p.database;
            p.sql(&format!("CREATE USER {user} IDENTIFIED WITH sha256_password BY 'hunter2'"));
            p.source_as(user, "").refuses(&["`sha256_password`, which is not supported"]);
        }
    });
}

#[test]
fn a_row_that_takes_several_packets_arrives_whole() {
    // With its header, the second row fills one packet exactly.
    let setup = "CREATE TABLE src (a LONGTEXT, b LONGTEXT); \
                 INSERT INTO src VALUES (REPEAT('a', 9000000), REPEAT('b', 9000000)), (REPEAT('c', 16777209), NULL), ('d', '')";
    on_both(setup, |p| {
        p.source("").run();
        assert_eq!(
            p.column("a[-1], length(a), ascii(b), length(b)"),
            "a,9000000,98,9000000 | c,16777209,, | d,1,0,0"
        );
    });
}

#[test]
fn a_connection_that_is_killed_is_made_again_and_a_stopped_load_stops_its_query() {
    on_both(TABLE, |p| {
        let lock = &p.database;
        p.sql(&format!("SELECT GET_LOCK('{lock}', 0)"));
        p.pipeline(&format!(
            r#"SOURCE s TYPE MYSQL PARAMS {{"url": "{}", "query": "SELECT v, GET_LOCK('{lock}', 100) AS had FROM src"}}; LOAD t FROM s;"#,
            p.url("reader")
        ));
        let waiting = || {
            p.sql(&format!("SELECT ID FROM information_schema.PROCESSLIST WHERE DB = '{lock}' AND STATE = 'User lock'"))
        };
        let start = || {
            let child = p.command(RUN).stderr(Stdio::piped()).spawn().unwrap();
            until(|| !waiting().is_empty());
            child
        };
        let stopped = start();
        std::process::Command::new("sh")
            .args(["-c", "kill -INT $0", &stopped.id().to_string()])
            .status()
            .unwrap();
        assert_eq!(stopped.wait_with_output().unwrap().status.code(), Some(130));
        until(|| waiting().is_empty());

        let killed = start();
        p.sql(&format!("KILL {}", waiting()));
        until(|| !waiting().is_empty());
        p.sql(&format!("SELECT RELEASE_LOCK('{lock}')"));
        assert_says(
            &String::from_utf8_lossy(&killed.wait_with_output().unwrap().stderr),
            &["retry 1 of"],
        );
        assert_eq!(p.table(), "1,1");
    });
}
