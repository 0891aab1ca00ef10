//! Follow mode: each row once, soon after it arrives, with the database free in between.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says, incremental_source, until};

const EVENTS: &str = "CREATE UNBOUNDED EXTERNAL TABLE events STORED AS PARQUET LOCATION 'in' \
    OPTIONS ('poll_interval' '100 ms');";

/// A process that is killed if its test fails.
pub(crate) struct Following<'a> {
    project: &'a Project,
    child: Child,
}

impl<'a> Following<'a> {
    pub(crate) fn start(project: &'a Project, arguments: &[&str]) -> Self {
        let log = File::create(project.path("log")).unwrap();
        let child = project
            .command(arguments)
            .arg("--follow")
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        Self { project, child }
    }

    fn log(&self) -> String {
        fs::read_to_string(self.project.path("log")).unwrap()
    }

    #[track_caller]
    pub(crate) fn until_it_says(&mut self, words: &str) {
        until(|| {
            assert!(self.child.try_wait().unwrap().is_none(), "{}", self.log());
            self.log().contains(words)
        });
    }

    /// Asks from another process, which must get its turn at the database.
    #[track_caller]
    pub(crate) fn until_it_has(&self, sql: &str, rows: &str) {
        let answer =
            || self.project.command(&["query", "--format=csv", sql]).output().unwrap().stdout;
        until(|| {
            String::from_utf8(answer()).unwrap().lines().skip(1).collect::<Vec<_>>().join(" | ")
                == rows
        });
    }

    pub(crate) fn stop(mut self, signal: &str) -> String {
        Command::new("kill").args([signal, &self.child.id().to_string()]).status().unwrap();
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
        self.log()
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn a_file_written_in_steps_is_loaded_once_and_a_bad_one_holds_up_no_other() {
    let p = Project::new();
    let bytes =
        fs::read(p.parquet("whole.parquet", "SELECT 1 AS id").path("whole.parquet")).unwrap();
    p.write("in/slow.parquet", &bytes[..2]).pipeline(&format!(
        "{EVENTS} LOAD t FROM events; CREATE TABLE total AS SELECT sum(id) FROM t;"
    ));
    let mut following = Following::start(&p, RUN);
    following.until_it_says("deferred");
    p.write("in/slow.parquet", &bytes[..40])
        .write("in/bad.parquet", "junk")
        .parquet("in/good.parquet", "SELECT 10 AS id");
    following.until_it_has("FROM total", "10");
    following.until_it_says("`bad.parquet` is set aside");
    p.write("in/slow.parquet", &bytes).parquet("in/bad.parquet", "SELECT 100 AS id");
    following.until_it_has("FROM total", "111");
    following.stop("-TERM");
    assert_eq!((p.run().counts(), p.table()), ([0, 0, 0], "1 | 10 | 100".into()));
}

#[test]
fn a_source_that_keeps_failing_is_paused_while_others_go_on() {
    let p = Project::new();
    let source = |name, path| {
        incremental_source(name, path, r#""cursor_field": "id", "poll_interval": 0.05"#)
    };
    p.csv("id\n1\n").pipeline(
        &(source("gone", "gone.csv") + &source("s", "in.csv") + "LOAD u FROM gone; LOAD t FROM s;"),
    );
    let mut following = Following::start(&p, RUN);
    following.until_it_says("is paused");
    p.add("2\n");
    following.until_it_has("FROM t", "1 | 2");
    following.stop("-INT");
    assert_eq!(p.json(&["state", "history", "--source", "s"]).as_array().unwrap().len(), 2);
}

#[test]
fn a_stop_in_the_middle_of_a_batch_is_no_failure() {
    let p = Project::new();
    let source = |params: &str| {
        p.pipeline(&format!(
            r#"SOURCE s TYPE scripted PARAMS {{"sync_mode": "incremental", "cursor_field": "n", {params}}};
               LOAD t FROM s;"#
        ))
    };
    p.with_plugin("scripted");
    source(r#""up_to": 3"#).run();
    source(r#""up_to": 5, "fault": "pending", "times": 2000000000"#);
    let mut following = Following::start(p.set("LOADLINE_PAUSE", "AfterPlan"), RUN);
    following.until_it_says("paused");
    assert_eq!(following.stop("-TERM"), "paused\n");
    p.ok(&["status"]);
    assert_eq!(p.json(&["state", "history"]).as_array().unwrap().len(), 1);
    assert_eq!(p.table(), "1 | 2 | 3");
}

#[test]
fn a_query_streams_each_batch_once() {
    let p = Project::new();
    p.parquet("in/a.parquet", "FROM range(3)").ok(&["query", EVENTS]);
    let mut following = Following::start(
        &p,
        &["query", "--format=csv", "SELECT range * 2 AS n FROM events WHERE range > 1"],
    );
    following.until_it_says("4");
    p.parquet("in/b.parquet", "FROM range(5, 6)");
    following.until_it_says("10");
    assert_eq!(following.stop("-INT"), "n\n4\n10\n");
}

#[test]
fn a_step_that_would_append_the_same_rows_again_is_refused() {
    let p = Project::new();
    p.pipeline(&format!(
        "{EVENTS} LOAD t FROM events; CREATE TABLE u AS FROM t;\nCREATE TABLE v MODE APPEND AS \
         FROM u;"
    ));
    assert_says(&p.fails(&[RUN, &["--follow"]].concat()), &["same rows again", "line 2"]);
}

#[test]
fn merging_the_same_keys_again_and_again_levels_off() {
    let p = Project::on(Kind::DuckDb);
    let rounds = 300;
    let merge = |round| {
        format!(
            "CREATE TABLE t MODE MERGE KEY id AS SELECT range AS id, {round} AS round, md5((range \
             * {round})::TEXT) AS v FROM range(1500);"
        )
    };
    let size_after = |count: u32| {
        p.pipeline(&(0..count).map(merge).collect::<String>()).ok(RUN);
        fs::metadata(p.path("loadline.duckdb")).unwrap().len()
    };
    let (early, late) = (size_after(rounds / 6), size_after(rounds));
    assert!(late <= 3 * early, "it grew from {early} to {late} bytes");
    assert_eq!(p.column("count(*), min(round)"), format!("1500,{}", rounds - 1));
}

#[test]
fn a_bad_file_does_not_raise_the_watermark_over_good_ones() {
    let p = Project::new();
    for file in 1..5 {
        p.write(&format!("in/{file}.csv"), format!("id\n{}\n", 10 - file));
    }
    let following = Following::start(
        p.write("in/5.csv", "id,v\n20,a,extra\n"),
        &["load", "in", "t", "--cursor", "id"],
    );
    following.until_it_has("FROM t ORDER BY id", "6 | 7 | 8 | 9");
}

#[test]
fn following_needs_an_incremental_source() {
    let p = Project::new();
    p.pipeline("CREATE TABLE t AS SELECT 1;");
    assert_says(&p.fails(&[RUN, &["--follow"]].concat()), &["nothing to follow"]);
}

#[test]
fn a_file_that_breaks_the_query_is_found_by_halving_and_exports_keep_up() {
    let p = Project::new();
    for (file, value) in ["1", "2", "x", "4"].iter().enumerate() {
        p.parquet(&format!("in/{file}.parquet"), &format!("SELECT '{value}' AS v"));
    }
    p.pipeline(&format!(
        "{EVENTS} CREATE TABLE t MODE APPEND AS SELECT v::INT AS n FROM events;
         EXPORT SELECT sum(n) AS n FROM t TO 'sum.csv' TYPE CSV;"
    ));
    let mut following = Following::start(&p, RUN);
    following.until_it_says("`2.parquet` is set aside");
    until(|| fs::read_to_string(p.path("sum.csv")).is_ok_and(|text| text == "n\n7\n"));
    following.stop("-TERM");
    assert_eq!(p.table(), "1 | 2 | 4");
}

#[test]
fn a_streamed_query_passes_over_a_bad_file() {
    let p = Project::new();
    p.write("in/a.parquet", "junk").parquet("in/b.parquet", "SELECT 4711 AS id");
    p.ok(&["query", EVENTS]);
    let mut following = Following::start(&p, &["query", "--format=csv", "FROM events"]);
    following.until_it_says("id\n4711");
    assert_says(&following.stop("-INT"), &["`a.parquet` is set aside"]);
}
