//! The mysql connector, against the MySQL and the MariaDB that `cargo xtask test` starts.
//!
//! Both have a time zone, an `sql_mode`, a `sql_select_limit` and an isolation level that would spoil
//! a load which relied on them.

mod connections;
mod late_commits;
mod reading;

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::{LazyLock, PoisonError, RwLock};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};
use tokio::runtime::{Builder, Runtime};

use crate::project::{INCREMENTAL, Project};

static SERVERS: LazyLock<serde_json::Value> = LazyLock::new(|| {
    let description = std::env::var("LOADLINE_TEST_MYSQL");
    description.expect("this test needs MySQL: run it with `cargo xtask test`").parse().unwrap()
});

/// A load sees every transaction on its server, so a test that keeps one open has that to itself.
static TURNS: RwLock<()> = RwLock::new(());

/// Runs a test on each kind of server.
fn on_both(setup: &str, test: impl Fn(&Mysql)) {
    shared(|| each(setup, test));
}

fn alone_on_both(setup: &str, test: impl Fn(&Mysql)) {
    let _turn = TURNS.write().unwrap_or_else(PoisonError::into_inner);
    each(setup, test);
}

pub(crate) fn shared(test: impl FnOnce()) {
    let _turn = TURNS.read().unwrap_or_else(PoisonError::into_inner);
    test();
}

fn each(setup: &str, test: impl Fn(&Mysql)) {
    for server in ["mysql", "mariadb"] {
        println!("on {server}");
        test(&Mysql::new(Project::new(), server, setup));
    }
}

/// One of `root`'s, in UTC and with no `sql_mode`.
struct Session {
    conn: Conn,
    runtime: Runtime,
}

impl Session {
    fn open(server: &str, sql: &str) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let url = format!("mysql://root@127.0.0.1:{}?prefer_socket=false", SERVERS[server]);
        let mut session = Self { conn: runtime.block_on(Conn::from_url(url)).unwrap(), runtime };
        session.sql("SET time_zone = '+00:00', sql_mode = ''; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        session.sql(sql);
        session
    }

    /// Runs statements, and gives the last one's rows as `1,a | 2,b`.
    fn sql(&mut self, sql: &str) -> String {
        let mut rows = Vec::new();
        for statement in sql.split("; ").filter(|it| !it.trim().is_empty()) {
            rows = self.runtime.block_on(self.conn.query::<Row, _>(statement)).unwrap();
        }
        let text = |value| {
            if let Value::Bytes(bytes) = value {
                String::from_utf8(bytes).unwrap()
            } else {
                String::new()
            }
        };
        let line = |row: Row| row.unwrap().into_iter().map(text).collect::<Vec<_>>().join(",");
        rows.into_iter().map(line).collect::<Vec<_>>().join(" | ")
    }
}

/// A project with a database of its own.
pub(crate) struct Mysql {
    project: Project,
    server: &'static str,
    database: String,
    admin: RefCell<Session>,
}

impl Mysql {
    pub(crate) fn new(project: Project, server: &'static str, setup: &str) -> Self {
        let database = format!("test_{}", fastrand::u64(..));
        let admin = Session::open(
            server,
            &format!("CREATE DATABASE {database} CHARSET utf8mb4; USE {database}; {setup}"),
        );
        Self { project, server, database, admin: RefCell::new(admin) }
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        self.admin.borrow_mut().sql(sql)
    }

    /// Another session, which has run these statements.
    fn session(&self, sql: &str) -> Session {
        Session::open(self.server, &format!("USE {}; {sql}", self.database))
    }

    pub(crate) fn url(&self, user: &str) -> String {
        format!("mysql://{user}:hunter2@127.0.0.1:{}/{}", SERVERS[self.server], self.database)
    }

    /// Makes `p.sf` load `src` into `t`, with these further parameters.
    fn source(&self, params: &str) -> &Self {
        self.source_as("loader", params)
    }

    fn source_as(&self, user: &str, params: &str) -> &Self {
        self.load_from("MYSQL", &format!("'url': '{}', 'table': 'src', {params}", self.url(user)));
        self
    }
}

impl Deref for Mysql {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// The parameters of an incremental load that merges on `id`.
fn by(cursor: &str) -> String {
    format!("{INCREMENTAL}, 'cursor_field': '{cursor}', 'primary_key': 'id'")
}

#[test]
fn every_type_arrives_exactly() {
    let columns = [
        ("TINYINT(1)", "2", "TINYINT", "2"),
        ("MEDIUMINT UNSIGNED ZEROFILL", "7", "UINTEGER", "7"),
        ("BIGINT UNSIGNED", "18446744073709551615", "UBIGINT", "18446744073709551615"),
        ("BIGINT", "-9223372036854775808", "BIGINT", "-9223372036854775808"),
        ("DECIMAL(5,2) UNSIGNED", "999.99", "DECIMAL(5,2)", "999.99"),
        ("DECIMAL(65,30)", "-1.5", "DECIMAL(38,30)", "-1.500000000000000000000000000000"),
        ("DECIMAL(65,2)", "1e50", "VARCHAR", "100000000000000000000000000000000000000000000000000"),
        ("FLOAT", "1234567.125", "FLOAT", "1234567.1"),
        ("DOUBLE", "0.30000000000000004", "DOUBLE", "0.30000000000000004"),
        ("BIT(1)", "1", "BOOLEAN", "true"),
        ("BIT(64)", "18446744073709551615", "UBIGINT", "18446744073709551615"),
        ("YEAR", "2155", "SMALLINT", "2155"),
        ("DATE", "'0000-00-00'", "DATE", ""),
        ("DATE", "'9999-12-31'", "DATE", "9999-12-31"),
        ("DATETIME(6)", "'2024-03-31 02:30:00.000001'", "TIMESTAMP", "2024-03-31 02:30:00.000001"),
        (
            "TIMESTAMP NULL",
            "'2024-01-31 12:00:00'",
            "TIMESTAMP WITH TIME ZONE",
            "2024-01-31 12:00:00+00",
        ),
        ("TIME", "'838:59:59'", "INTERVAL", "838:59:59"),
        ("TIME(3)", "'-00:00:01.5'", "INTERVAL", "-00:00:01.5"),
        ("CHAR(5) CHARSET latin1", "'é'", "VARCHAR", "é"),
        ("TEXT COLLATE utf8mb4_bin", "'😀 '", "VARCHAR", "😀 "),
        ("ENUM('b', 'a')", "'a'", "VARCHAR", "a"),
        ("SET('b', 'a')", "'a,b'", "VARCHAR", "\"b,a\""),
        ("JSON", "'[1]'", "VARCHAR", "[1]"),
        ("BINARY(3)", "X'FF00'", "BLOB", r"\xFF\x00\x00"),
        ("INT INVISIBLE", "5", "INTEGER", "5"),
    ];
    let list = |part: &dyn Fn(usize) -> String, joiner| {
        (0..columns.len()).map(part).collect::<Vec<_>>().join(joiner)
    };
    let setup = format!(
        "CREATE TABLE src (id INT, {}); INSERT INTO src (id, {}) VALUES (1, {}); INSERT INTO src (id) VALUES (2)",
        list(&|index| format!("c{index} {}", columns[index].0), ", "),
        list(&|index| format!("c{index}"), ", "),
        list(&|index| columns[index].1.to_owned(), ", "),
    );
    on_both(&setup, |p| {
        p.source("").run().warns(&["dates in `c12`", "NULL: 1"]);
        assert_eq!(
            p.types(),
            format!("INTEGER | {}", list(&|index| columns[index].2.to_owned(), " | "))
        );
        let (values, nulls) =
            (list(&|index| columns[index].3.to_owned(), ","), ",".repeat(columns.len()));
        assert_eq!(p.column("COLUMNS(*)::VARCHAR"), format!("1,{values} | 2{nulls}"));
    });
}

#[test]
fn a_whole_database_is_copied_under_rules_and_verified() {
    let setup = "CREATE TABLE users (id INT PRIMARY KEY, n INT, email TEXT, ssn TEXT); \
                 INSERT INTO users VALUES (1, 1, 'a@b', 'x'), (2, 2, 'c@d', 'y'), (3, 2, NULL, NULL); \
                 CREATE TABLE `odd ``name` (v INT); INSERT INTO `odd ``name` VALUES (1); \
                 CREATE TABLE tmp_a (v INT); CREATE VIEW seen AS SELECT 1 AS v";
    on_both(setup, |p| {
        p.pipeline(&format!(
            r#"SOURCE s TYPE MARIADB PARAMS {{"url": "{}", "sync_mode": "incremental", "cursor_field": "n",
                 "delete_missing": "hard", "tables": {{"*": {{}}, "tmp_*": false,
                 "users": {{"exclude": ["ssn"], "mask": {{"email": "null"}}, "where": "id <> 3"}}}}}};
               LOAD * FROM s;"#,
            p.url("loader")
        ));
        p.run();
        p.sql("DELETE FROM users WHERE id = 1; ALTER TABLE users ADD city VARCHAR(9) DEFAULT 'Rome'; INSERT INTO users (id, n) VALUES (4, 3)");
        p.run();
        assert_eq!(p.rows("FROM users ORDER BY id"), "2,2,,Rome | 4,3,,Rome");
        assert_eq!(p.rows("FROM \"odd `name\""), "1");
        p.run_with(&["--verify"]);
        p.sql("UPDATE users SET city = 'Oslo' WHERE id = 2");
        assert_ne!(
            p.command(&["pipeline", "run", "p.sf", "--verify"]).output().unwrap().status.code(),
            Some(0)
        );
    });
}
