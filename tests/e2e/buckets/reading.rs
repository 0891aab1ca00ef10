//! Sources in a bucket: each row once, and no byte fetched that is not needed.

use std::fs;

use serde_json::json;

use super::{Lake, long_csv};
use crate::entities::{entity, run};
use crate::follow::Following;
use crate::project::{RUN, assert_says};

#[test]
fn a_folder_gives_each_row_once_and_a_run_with_nothing_new_only_lists() {
    let p = Lake::new();
    for id in 0..1010 {
        p.put(&format!("in/day={}/{id}.csv", id % 2), format!("id\n{id}\n"));
    }
    p.put("in/a b+c%20é&.csv", "id\n2000\n")
        .put("in/", "")
        .put("in/empty/", "")
        .put("in/day=0/", "");
    p.put("in/_temporary/x.csv", "id\n-1\n")
        .put("in/notes.txt", "no")
        .put("inner/x.csv", "id\n-2\n");
    p.source("CSV", "in", r#""file_column": "file""#);
    assert_eq!(p.run().without_warnings().counts(), [1011, 1011, 0]);
    assert_eq!(p.rows("SELECT count(DISTINCT id), sum(day) FROM t"), "1011,505");
    assert_eq!(p.rows("SELECT file FROM t WHERE id = 2000"), "a b+c%20é&.csv");

    p.proxy.requests();
    assert_eq!(p.run().without_warnings().counts(), [0, 0, 0]);
    let requests = p.proxy.requests();
    assert!(
        requests.len() == 2 && requests.iter().all(|it| it.contains("list-type=")),
        "{requests:?}"
    );

    // One object grows, one is rewritten, and one is new. The path is spelled another way.
    p.put("in/day=0/0.csv", "id\n0\n3000\n")
        .put("in/day=1/1.csv", "id\n3001\n")
        .put("in/z.csv", "id\n3002\n");
    p.source("CSV", "in/", r#""file_column": "file""#).run().without_warnings();
    assert_eq!(p.proxy.fetched(), 26);
    assert_eq!(
        p.rows("SELECT id FROM t WHERE id < 2 OR id > 2000 ORDER BY 1"),
        "0 | 3000 | 3001 | 3002"
    );
}

#[test]
fn a_glob_lists_only_from_its_first_wildcard_on() {
    let p = Lake::new();
    for (key, id) in [("in/a1.txt", 1), ("in/a2.txt", 2), ("in/b.txt", 3), ("in/a/4.txt", 4)] {
        p.put(key, format!("id\n{id}\n"));
    }
    p.ok(&["load", &p.url("in/a?.txt"), "t"]);
    assert_eq!(p.table(), "1 | 2");
    assert_says(&p.proxy.requests().concat(), &["prefix=in%2Fa ", "delimiter=%2F"]);
    p.ok(&["load", &p.url("**/*.txt"), "t"]);
    assert_eq!(p.table(), "1 | 2 | 3 | 4");
}

#[test]
fn one_object_is_fetched_only_when_it_has_changed_or_more_of_it_is_wanted() {
    let p = Lake::new();
    let gzipped =
        |text: &str| fs::read(p.write("a.csv", text).gzip("a.csv").path("a.csv.gz")).unwrap();
    p.put("a.csv.gz", gzipped("at,v\n1,a\n5,b"));
    assert_eq!(p.source("CSV", "a.csv.gz", r#""cursor_field": "at""#).run().counts(), [2, 2, 0]);
    p.proxy.requests();
    assert_eq!(p.run().without_warnings().watermark(), "5");
    assert_eq!(p.proxy.fetched(), 0);

    p.put("a.csv.gz", gzipped("at,v\n1,a\n5,b\n3,late\n4,late\n5,b\n"))
        .run()
        .warns(&["below the watermark"]);
    assert_eq!(p.table(), "1,a | 5,b | 5,b");
    p.run_with(&["--from", "4", "--to", "5"]);
    p.run();
    p.source("CSV", "a.csv.gz", r#""cursor_field": "at", "lookback": 2"#).run();
    assert_eq!(p.table(), "1,a | 3,late | 4,late | 5,b | 5,b");
    p.tamper("DROP TABLE t");
    assert_eq!(p.source("CSV", "a.csv.gz", r#""cursor_field": "at""#).run().counts(), [5, 5, 0]);
}

#[test]
fn a_large_csv_is_fetched_once_and_in_ranges() {
    let p = Lake::new();
    // Its last id is no number, so the load starts again with other types.
    let text = long_csv(120_000, "a") + "last,b\n";
    p.put("big.csv", &text).ok(&["load", &p.url("big.csv"), "t"]);
    assert_eq!(p.proxy.fetched(), text.len());
    assert_eq!(p.rows("SELECT count(DISTINCT id), max(id) FROM t"), "120001,last");
}

#[test]
fn parquet_fetches_only_the_row_groups_and_columns_that_it_needs() {
    let p = Lake::new();
    let rows = |from| {
        format!(
            "SELECT range AS at, md5(range::TEXT) AS a, sha256(range::TEXT) AS b FROM range({from}, 40960)"
        )
    };
    p.put_parquet("in/1.parquet", &rows(0))
        .put("in/out.parquet/", "")
        .put("in/out.parquet/_SUCCESS", "");
    let size = fs::metadata(p.path("upload")).unwrap().len() as usize;
    p.ok(&["load", &p.url("in"), "narrow", "--param", r#"select=["at"]"#]);
    assert!(p.proxy.fetched() < size / 8);
    assert_eq!(p.rows("SELECT count(*), sum(\"at\") FROM narrow"), "40960,838840320");

    p.source("PARQUET", "in", r#""cursor_field": "at""#).run().without_warnings();
    assert!((size * 9 / 10..size * 11 / 10).contains(&p.proxy.fetched()));
    p.put_parquet(
        "in/2.parquet",
        &format!("{} UNION ALL SELECT 50000, 'a', 'b' ORDER BY 1", rows(1)),
    );
    assert_eq!(p.run().counts()[1], 1);
    assert!(p.proxy.fetched() < size / 8);
    assert_eq!(p.rows("SELECT count(*) FROM t WHERE b = sha256(\"at\"::TEXT)"), "40960");
}

#[test]
fn a_renamed_object_is_not_loaded_again_and_an_edited_one_is() {
    let p = Lake::new();
    let large = |word: &str| {
        format!(
            "SELECT range AS id, md5(if(range = 7, '{word}', range::TEXT)) AS v FROM range(9000)"
        )
    };
    p.put_parquet("in/large", &large("a"))
        .put_parquet("in/small.parquet", "SELECT -1 AS id, 'x' AS v");
    p.source("PARQUET", "in/", r#""file_column": "file""#).run().without_warnings();
    for (from, to) in [("in/large", "in/done/large"), ("in/small.parquet", "in/done/small.parquet")]
    {
        p.put(to, p.request("GET", from, b"")).delete(from);
    }
    assert_eq!(p.run().warns(&["taken to be renamed"]).counts(), [0, 0, 0]);
    p.put_parquet("in/done/large", &large("b")).run();
    assert_eq!(p.rows("SELECT count(*), count(*) FILTER (v = md5('b')) FROM t"), "9001,1");
}

#[test]
fn a_parquet_file_that_was_passed_over_is_new_under_another_name() {
    let p = Lake::new();
    p.put_parquet("in/a.parquet", "SELECT 1 AS id").source("PARQUET", "in/", "").run();
    p.put_parquet("in/a.parquet", "SELECT 7 AS id").run().warns(&["has changed"]);
    p.put_parquet("in/b.parquet", "SELECT 7 AS id").delete("in/a.parquet").run().without_warnings();
    assert_eq!(p.table(), "1 | 7");
}

#[test]
fn a_follower_that_awaits_parquet_warns_of_other_files() {
    let p = Lake::new();
    let mut following = Following::start(&p, &["load", &p.url("in/"), "t"]);
    following.until_it_says("no file matches");
    p.put("in/a.csv", "id\n1\n");
    following.until_it_says("skipped for their ending, such as `a.csv`");
}

#[test]
fn a_name_that_may_be_a_folder_or_an_object_says_how_to_write_it() {
    let p = Lake::new();
    p.put("out.csv/part-0.csv", "id\n1\n").put("plain", "id\n2\n");
    let load = |key: &str| p.fails(&["load", &p.url(key), "t", "--type=csv"]);
    assert_says(&load("out.csv"), &["is a folder", "end the path with `/`"]);
    assert_says(&load("plain"), &["is an object", "end the path with `*`"]);
    assert_says(&load("absent.csv"), &["absent.csv` does not exist"]);
    assert_says(&load("absent/"), &["no file matches"]);
    p.ok(&["load", &p.url("out.csv/"), "t"]);
    p.ok(&["load", &p.url("plain*"), "t", "--type=csv", "--mode=append"]);
    assert_eq!(p.table(), "1 | 2");
}

#[test]
fn an_unbounded_table_is_followed_and_holds_no_key() {
    let p = Lake::new();
    let table = |options: &str| {
        format!(
            "CREATE UNBOUNDED EXTERNAL TABLE events STORED AS PARQUET LOCATION '{}'
               OPTIONS ('poll_interval' '100 ms'{options});
             CREATE TABLE t MODE APPEND AS SELECT id * 2 AS id FROM events;",
            p.url("in")
        )
    };
    for option in [", 'secret_key' 'hunter2'", ", 'endpoint_url' 'http://me:hunter2@127.0.0.1'"] {
        let refusal = p.pipeline(&table(option)).fails(RUN);
        assert!(refusal.contains("is stored") && !refusal.contains("hunter2"), "{refusal}");
    }

    p.put_parquet("in/1.parquet", "SELECT 1 AS id").pipeline(&table(""));
    let following = Following::start(&p, RUN);
    following.until_it_has("FROM t", "2");
    p.put("in/2.parquet", "broken").put_parquet("in/3.parquet", "SELECT 3 AS id");
    following.until_it_has("FROM t ORDER BY 1", "2 | 6");
    assert_says(&following.stop("-TERM"), &["2.parquet", "not a Parquet file"]);
    assert_eq!(p.delete("in/2.parquet").rows("SELECT id FROM events WHERE id > 1"), "3");
}

#[test]
fn an_entity_takes_its_slices_from_a_bucket() {
    let p = Lake::new();
    p.put_parquet("lake/bronze/files/orders/1.parquet", "SELECT 1 AS id, 'a' AS v");
    p.put_parquet("2.parquet", "SELECT 1 AS id, 'b' AS v").write("1.parquet", "not the slice");
    entity(&p, json!({"settings": {"root_folder": p.url("lake"), "region": "eu-west-1"}}));
    assert_eq!(run(&p, &["--slice", "1.parquet"]).without_warnings().counts(), [1, 1, 0]);
    assert_says(&p.proxy.requests().concat(), &["/eu-west-1/s3/"]);
    assert_eq!(run(&p, &["--slice", &p.url("2.parquet")]).counts(), [1, 0, 1]);
    assert_eq!(p.column("v"), "b");
}
