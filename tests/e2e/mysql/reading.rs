//! What is read, in which snapshot, and what the server is asked to leave out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use super::{alone_on_both, by, on_both};
use crate::project::{INCREMENTAL, RUN, assert_says};

/// It has the ids from 0 to 9,999, each with 100 as its `n`.
const LARGE: &str = "CREATE TABLE d (v INT); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9); \
    CREATE TABLE src (id INT PRIMARY KEY, n INT) \
      SELECT a.v + 10 * b.v + 100 * c.v + 1000 * e.v AS id, 100 AS n FROM d a, d b, d c, d e; ANALYZE TABLE src";

#[test]
fn a_text_cursor_goes_by_its_bytes_whatever_the_collation() {
    let setup = "CREATE TABLE src (id INT PRIMARY KEY, v VARCHAR(9) CHARSET latin1); INSERT INTO src VALUES (1, 'A'), (2, 'Z''\\\\')";
    on_both(setup, |p| {
        p.source(&by("v")).run();
        p.sql("INSERT INTO src VALUES (3, 'a'), (4, 'é')");
        assert_eq!(p.run().without_warnings().counts(), [3, 2, 0]);
        assert_eq!(p.run().counts(), [1, 0, 0]);
    });
}

#[test]
fn a_time_cursor_neither_moves_nor_misses_a_zero_date() {
    for column_type in ["TIMESTAMP NULL", "DATETIME"] {
        let setup = format!(
            "CREATE TABLE src (id INT PRIMARY KEY, t {column_type}, KEY (t)); INSERT INTO src VALUES (0, '2024-01-01'), (1, '2024-01-31 12:00:00')"
        );
        on_both(&setup, |p| {
            assert!(p.source(&by("t")).run().watermark().starts_with("2024-01-31 12:00:00"));
            p.sql(
                "INSERT INTO src VALUES (2, '2024-01-31 12:00:01'), (3, '0000-00-00'), (4, NULL)",
            );
            assert_eq!(p.run().warns(&["0000-00-00"]).counts(), [4, 3, 0]);
        });
    }
}

#[test]
fn a_table_that_is_read_in_parallel_is_of_one_moment() {
    alone_on_both(LARGE, |p| {
        let is_done = AtomicBool::new(false);
        let mut writer = p.session("");
        thread::scope(|scope| {
            scope.spawn(|| {
                // Each transaction keeps the sum and the count, and moves a row to the other end.
                for id in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                    let moved = 10_000 + id;
                    writer.sql(&format!(
                        "BEGIN; UPDATE src SET id = {moved}, n = n + 1 WHERE id = {id}; UPDATE src SET n = n - 1 WHERE id = {id} + 1; COMMIT"
                    ));
                }
            });
            let load = |user| {
                let output = p
                    .source_as(user, "'split_size': 20000")
                    .command(&[RUN, &["-vv"]].concat())
                    .output()
                    .unwrap();
                let ranges = String::from_utf8_lossy(&output.stderr).matches("`id` >= ").count();
                (
                    ranges > 1,
                    p.command(&["query", "--format=csv", "SELECT count(*), sum(n) FROM t"])
                        .output()
                        .unwrap()
                        .stdout,
                )
            };
            let loads = ["loader", "loader", "loader", "reader"].map(load);
            is_done.store(true, Ordering::Relaxed);
            for (_, totals) in &loads {
                assert_says(&String::from_utf8_lossy(totals), &["\n10000,1000000\n"]);
            }
            // With no right to lock the table, one connection reads it.
            assert!(loads[..3].iter().any(|load| load.0) && !loads[3].0);
        });
    });
}

#[test]
fn a_table_that_begins_again_is_read_again() {
    let setup = "CREATE TABLE src (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT); INSERT INTO src (v) VALUES ('a'), ('b')";
    on_both(setup, |p| {
        p.source(&format!("{INCREMENTAL}, 'cursor_field': 'id'")).run();
        p.sql("TRUNCATE src; INSERT INTO src (v) VALUES ('c'), ('d'), ('e')");
        p.run().warns(&["truncated"]);
        assert_eq!(p.column("v"), "a | b | c | d | e");
        p.sql("CREATE INDEX by_v ON src (v(3))");
        assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
    });
}

#[test]
fn a_truncation_is_noticed_under_any_name_and_in_partitions() {
    let setup = "CREATE TABLE `é-a b` (id INT PRIMARY KEY) PARTITION BY RANGE (id) \
                 (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (10)); INSERT INTO `é-a b` VALUES (7)";
    on_both(setup, |p| {
        let url = p.url("loader");
        p.load_from("MYSQL", &format!("'url': '{url}', 'table': 'é-a b', {}", by("id"))).run();
        p.sql("TRUNCATE `é-a b`; INSERT INTO `é-a b` VALUES (1), (8)");
        p.run().warns(&["truncated"]);
        p.sql("ALTER TABLE `é-a b` ADD PARTITION (PARTITION c VALUES LESS THAN (20))");
        p.run().without_warnings();
        assert_eq!(p.table(), "1 | 7 | 8");
    });
}

#[test]
fn a_date_that_is_partly_zero_is_null_for_where_and_no_key() {
    let setup = "CREATE TABLE src (d DATE PRIMARY KEY, v INT); INSERT INTO src VALUES ('2024-01-00', 1), ('2024-02-00', 2), ('2024-03-01', 3)";
    on_both(setup, |p| {
        p.source("'where': 'd IS NULL'").run();
        assert_eq!(p.column("v"), "1 | 2");
        p.source(&format!("{INCREMENTAL}, 'cursor_field': 'v', 'primary_key': 'd'"))
            .refuses(&["the key `d`"]);
    });
}

#[test]
fn a_time_that_is_declared_zoned_is_in_the_timezone() {
    let setup = "CREATE TABLE src (a DATETIME, b TEXT); INSERT INTO src VALUES ('2024-01-31 12:00', '2024-01-31 12:00:00')";
    on_both(setup, |p| {
        p.source("'columns': {'a': 'timestamptz', 'b': 'timestamp'}, 'timezone': 'Europe/Berlin'")
            .run();
        assert_eq!(p.column("epoch(a)::BIGINT, b"), "1706698800,2024-01-31 12:00:00");
    });
}

#[test]
fn a_computed_result_is_whole_or_refused() {
    on_both("CREATE TABLE src (b BIT(8)); INSERT INTO src VALUES (5)", |p| {
        let query = |sql: &str| p.source(&format!("'query': '{sql}'"));
        for bits in ["MAX(b)", "COALESCE(b, b)", "IF(b > 0, b, b)"] {
            query(&format!("SELECT {bits} AS b FROM src")).run();
            assert_eq!(p.table(), "5", "{bits}");
        }
        query("SELECT GROUP_CONCAT(REPEAT(b + 0, 5000)) AS v FROM src").run();
        assert_eq!(p.column("octet_length(v::BLOB)"), "5000");
        query("SELECT REPEAT(b + 0, 1000000000) AS v FROM src").refuses(&["cut the result short"]);
        query("WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 5000) SELECT n FROM r").refuses(&[if p.server == "mysql" { "1001 iterations" } else { "cut the result short" }]);
    });
}

#[test]
fn a_query_a_view_and_declared_types_are_read() {
    let setup = "CREATE TABLE Src (id INT, ok TINYINT(1), kind ENUM('b', 'a')); INSERT INTO Src VALUES (1, 1, 'a'), (2, 0, 'b'); \
                 CREATE VIEW seen AS SELECT id FROM Src";
    on_both(setup, |p| {
        p.source("'columns': {'ok': 'boolean'}").run();
        assert_eq!(p.table(), "1,true,a | 2,false,b");
        p.source(&format!(
            "'query': 'WITH w AS (SELECT id, id * 1.5 AS x FROM Src) SELECT * FROM w -- all', {}",
            by("id")
        ));
        p.run_with(&["--full-refresh"]);
        p.sql("INSERT INTO Src VALUES (3, 2, 'a')");
        assert_eq!((p.run().counts(), p.table().as_str()), ([2, 1, 0], "1,1.5 | 2,3.0 | 3,4.5"));
        p.source("'columns': {'ok': 'boolean'}")
            .refuses(&["`ok` has values that a BOOLEAN would change"]);
        p.source(&by("kind")).refuses(&["`kind` cannot be a cursor"]);
        p.source("'query': 'SELEC 1'").refuses(&["error 1064"]);
        p.source("'sync_mode': 'cdc'").refuses(&["`mysql`", "change"]);
        p.ok(&["load", &p.url("reader").replace("mysql:", "mariadb:"), "seen"]);
        assert_eq!(p.rows("SELECT count(*) FROM seen"), "3");
    });
}

#[test]
fn the_server_filters_by_where_and_is_not_asked_for_what_is_excluded() {
    on_both(LARGE, |p| {
        p.source("'where': 'id >= 8000', 'exclude': ['n']");
        let output = p.command(&[RUN, &["-vv"]].concat()).output().unwrap();
        assert_says(
            &String::from_utf8_lossy(&output.stderr),
            &["SELECT `id` FROM", "`id` >= 8000"],
        );
        assert_eq!(p.column("count(*)"), "2000");
    });
}

#[test]
fn it_conforms() {
    let setup = "CREATE TABLE src (id INT PRIMARY KEY, v VARCHAR(9), y YEAR, t TIMESTAMP(3) NULL); INSERT INTO src VALUES \
                 (1, 'a', 1999, '2024-01-31'), (2, 'B ', 0, '2024-01-31 00:00:00.001'), (3, 'B', 2000, NULL), (4, NULL, NULL, 0), (5, 'b', 1901, '1970-01-02')";
    on_both(setup, |p| {
        p.assert_conforms(
            "mysql",
            &json!({"url": p.url("loader"), "table": "src", "split_size": 4096}),
            5,
        );
    });
}
