//! Runs that race, commits that are cut off, and readers that look meanwhile.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::proxy::{Cut, Proxy};
use super::{BY_ID, MERGED, Server};
use crate::destination::Kind;
use crate::project::{Load, Project, RUN, incremental_source, stdout};
use crate::server::rows;

const BATCH: usize = 3000;
const COUNTS: &str = "SELECT count(*), count(DISTINCT id) FROM t";

fn batch(number: usize) -> String {
    (number * BATCH..(number + 1) * BATCH).map(|id| format!("{id},{number}\n")).collect()
}

fn start(p: &Project, flags: &[&str]) -> Child {
    let mut command = p.command(&[RUN, &["--json"], flags].concat());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn inserted(run: Child) -> u64 {
    Load::last_of(&stdout(&run.wait_with_output().unwrap()).parse().unwrap()).counts()[1]
}

/// Eight runs start together from folders of their own, for a first batch and for a second.
fn race(server: &Server, params: &str, url: &str) {
    server.csv("id,n\n");
    let source = incremental_source("s", server.path("in.csv").to_str().unwrap(), params);
    let racers = [(); 8].map(|()| Project::on(Kind::DuckDb));
    for number in 0..2 {
        server.add(&batch(number));
        let start =
            |p: &Project| start(p.pipeline(&format!("{source} LOAD t FROM s;")), &["--into", url]);
        let total: u64 = racers.each_ref().map(start).map(inserted).iter().sum();
        assert_eq!(total, BATCH as u64);
        assert_eq!(server.sql(COUNTS), format!("{0},{0}", (number + 1) * BATCH));
    }
    assert!(racers.iter().all(|p| std::fs::read_dir(p.path("")).unwrap().count() == 1));
    assert_eq!(server.stages(), "0");
}

/// The counts of `t`'s rows that a reader sees while something is done.
fn seen_during(server: &Server, work: impl FnOnce()) -> BTreeSet<usize> {
    let (mut reader, is_done) = (server.admin(), AtomicBool::new(false));
    thread::scope(|scope| {
        let polling = scope.spawn(|| {
            let mut seen = BTreeSet::new();
            while !is_done.load(Ordering::SeqCst) {
                if let Ok(row) = reader.query_one("SELECT count(*) FROM t", &[]) {
                    seen.insert(row.get::<_, i64>(0) as usize);
                }
                thread::sleep(std::time::Duration::from_millis(2));
            }
            seen
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::SeqCst);
        outcome.map(|()| polling.join().unwrap()).unwrap()
    })
}

#[test]
fn eight_racing_runs_load_each_row_once_and_a_reader_sees_only_whole_loads() {
    for params in [r#""cursor_field": "n""#, MERGED] {
        let server = Server::with("");
        let seen = seen_during(&server, || race(&server, params, &server.url_at("port", "writer")));
        assert!(
            seen.len() >= 2 && seen.iter().all(|rows| *rows > 0 && rows % BATCH == 0),
            "{seen:?}"
        );
    }
}

#[test]
fn runs_race_through_a_pooler() {
    let server = Server::with("");
    server
        .admin()
        .batch_execute("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO writer")
        .unwrap();
    race(&server, MERGED, &server.url_at("bouncer_port", "postgres"));
}

#[test]
fn a_reader_never_sees_a_replacement_half_done() {
    let server = Server::with("");
    server.csv(&format!("id,n\n{}", batch(0)));
    server.pipeline(r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv"}; LOAD t FROM s;"#).run();
    let mut old = server.admin();
    old.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
    let seen = seen_during(&server, || (1..4).for_each(|it| drop(server.add(&batch(it)).run())));
    assert!(!seen.is_empty() && seen.iter().all(|rows| *rows > 0 && rows % BATCH == 0), "{seen:?}");
    assert_eq!(rows(&mut old, "SELECT count(*) FROM t"), BATCH.to_string());
}

#[test]
fn two_streams_that_merge_one_new_key_at_once_leave_one_row() {
    for kind in [Kind::Postgres, Kind::Delta, Kind::Sqlite] {
        let p = Project::on(kind);
        p.incremental(MERGED).csv("id,n\n0,0\n").run();
        let other = format!("{} LOAD t FROM other;", incremental_source("other", "b.csv", MERGED));
        p.add("1,1\n").write("b.csv", "id,n\n1,2\n").write("other.sf", other);
        let paused = p.run_paused("MidScan", || drop(p.ok(&["pipeline", "run", "other.sf"])));
        stdout(&paused);
        assert_eq!(p.table(), "0,0 | 1,2");
    }
}

#[test]
fn racing_transforms_act_as_if_they_ran_in_turn() {
    let server = Server::with("CREATE TABLE t AS SELECT 0 AS id");
    server.pipeline("CREATE TABLE t MODE APPEND AS SELECT max(id) + 1 AS id FROM t;");
    for run in [(); 6].map(|()| start(&server, &[])) {
        stdout(&run.wait_with_output().unwrap());
    }
    assert_eq!(server.table(), "0 | 1 | 2 | 3 | 4 | 5 | 6");
}

fn run_through(server: &Server, proxy: Proxy) -> serde_json::Value {
    let Proxy { port, has_cut } = proxy;
    let url =
        format!("postgres://writer:hunter2@127.0.0.1:{port}/{}?sslmode=disable", server.database);
    let report = server.json(&[RUN, &["--into", &url]].concat());
    assert!(has_cut.load(Ordering::SeqCst));
    report
}

#[test]
fn a_connection_that_is_cut_at_the_commit_leaves_each_row_once() {
    for cut in [Cut::Before, Cut::BeforeUnnoticed, Cut::After] {
        let server = Server::with("");
        let proxy = || Proxy::start("INSERT INTO _loadline.table_notes", "COMMIT", cut);
        server.incremental(BY_ID).csv("id,n\n");
        for number in 0..2 {
            server.add(&batch(number));
            let report = run_through(&server, proxy());
            assert_eq!(Load::last_of(&report).counts()[1], BATCH as u64, "{cut:?}");
            assert_eq!(server.sql(COUNTS), format!("{0},{0}", (number + 1) * BATCH), "{cut:?}");
        }
        server.pipeline("CREATE TABLE log MODE APPEND AS SELECT 1 AS n;");
        for expected in ["1", "1 | 1"] {
            run_through(&server, proxy());
            assert_eq!(server.sql("TABLE log"), expected, "{cut:?}");
        }
        assert_eq!(server.stages(), "0");
    }
}

#[test]
fn a_connection_that_is_cut_in_the_middle_of_a_merge_is_tried_again() {
    for cut in [Cut::Before, Cut::BeforeUnnoticed, Cut::After] {
        let server = Server::with("");
        server.incremental(MERGED).csv("id,n\n1,1\n").run();
        server.add("1,2\n2,2\n");
        let report = run_through(&server, Proxy::start("advisory", "UPDATE \"public\".\"t\"", cut));
        Load::last_of(&report).warns(&["retry 1"]);
        assert_eq!(server.table(), "1,2 | 2,2");
    }
}

#[test]
fn readers_and_writers_go_on_while_a_load_reads_its_source() {
    let server = Server::with("SET lock_timeout = '1s'");
    server.incremental(MERGED).csv("id,n\n1,1\n").run();
    let meanwhile = || assert_eq!(server.sql("UPDATE t SET n = 0; TABLE t"), "1,0");
    stdout(&server.add("1,2\n").run_paused("MidScan", meanwhile));
    let meanwhile = || assert_eq!(server.sql("TABLE t"), "1,2");
    stdout(&server.add("1,3\n").run_paused("BeforeCommit", meanwhile));
    assert_eq!(server.table(), "1,3");
}
