//! Delta tables in a bucket: commits that race, that are killed, and whose answers are lost.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::http::Fate;
use super::{Lake, key};
use crate::delta::races::race;
use crate::project::{Load, RUN, assert_says, stdout, until};
use crate::python;

const MERGED: &str = r#""cursor_field": "n", "primary_key": "id""#;

impl Lake {
    fn in_lake(&self, arguments: &[&str]) -> std::process::Command {
        self.command(&[arguments, &["--into", &format!("delta:{}", self.url("lake"))]].concat())
    }

    fn load(&self) -> Load {
        Load::last_of(&stdout(&self.in_lake(RUN).arg("--json").output().unwrap()).parse().unwrap())
    }

    fn lake_rows(&self, table: &str) -> String {
        let query = ["query", "--format=csv", &format!("FROM {table} ORDER BY ALL")];
        stdout(&self.in_lake(&query).output().unwrap())
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
            .join(" | ")
    }
}

fn is_commit(head: &str) -> bool {
    head.starts_with("PUT") && head.contains("/_delta_log/0") && head.contains(".json")
}

#[test]
fn a_table_in_a_bucket_is_written_tidied_and_read() {
    let p = Lake::new();
    p.incremental(&format!(r#"{MERGED}, "partition_by": "p""#)).csv("id,n,p\n1,1,a/b +%\n");
    p.load();
    p.add("2,2,a/b +%\n3,2,\n");
    p.load();
    p.add("3,3,c\n");
    p.load();
    p.proxy.requests();
    p.load();
    // An idle run writes only the note of it that `status` shows.
    let is_harmless = |head: &String| !head.starts_with("PUT") || head.contains("/idle_runs/");
    assert!(p.proxy.requests().iter().all(is_harmless));
    for upkeep in [&["table", "compact", "t"][..], &["table", "vacuum", "t", "--keep=0"]] {
        stdout(&p.in_lake(upkeep).output().unwrap());
    }
    assert_eq!(p.keys().matches("/part-").count() - p.keys().matches("idle_runs/part-").count(), 2);

    let [id, secret] = key("s3_key");
    let code = format!("print(sorted(read('{}')['p'].to_pylist()))", p.url("lake/t"));
    let mut python = python::peer(&p.path(""), &code);
    python.env("AWS_ENDPOINT_URL", p.proxy.url()).env("AWS_METADATA_ENDPOINT", p.proxy.url());
    python.env("AWS_ACCESS_KEY_ID", id).env("AWS_SECRET_ACCESS_KEY", secret);
    python.env("AWS_REGION", "us-east-1").env("AWS_ALLOW_HTTP", "true");
    assert_eq!(stdout(&python.output().unwrap()), "['a/b +%', 'a/b +%', 'c']\n");
    p.ok(&["load", &format!("delta:{}", p.url("lake/t")), "t"]);
    assert_eq!(p.table(), "1,1,a/b +% | 2,2,a/b +% | 3,3,c");
}

#[test]
fn a_bucket_passes_the_conformance_checks() {
    let p = Lake::new();
    p.ok(&["plugin", "check", "delta", "--destination", &p.url("")]);
    assert_says(&p.keys(), &["loadline_check/_delta_log/_last_checkpoint"]);
}

#[test]
fn eight_racing_runs_load_each_row_once() {
    let p = Lake::new();
    race(&p, &format!("delta:{}", p.url("lake")), r#""cursor_field": "n""#);
}

#[test]
fn a_run_that_is_killed_at_any_of_its_writes_loads_each_row_once() {
    let p = Lake::new();
    p.source("CSV", "in/", "");
    for write in 1.. {
        p.put(&format!("in/{write}.csv"), format!("id\n{write}\n"));
        let writes = Arc::new(AtomicUsize::new(0));
        let counted = writes.clone();
        p.proxy.decide(move |head| match head.starts_with("PUT") {
            true if counted.fetch_add(1, Ordering::SeqCst) + 1 >= write => {
                Fate::Answer(503, String::new())
            }
            _ => Fate::Pass,
        });
        let mut run = p.in_lake(RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        until(|| writes.load(Ordering::SeqCst) >= write || run.try_wait().unwrap().is_some());
        run.kill().unwrap();
        let has_ended = run.wait().unwrap().success();
        p.proxy.decide(|_| Fate::Pass);
        if has_ended || write.is_multiple_of(2) {
            p.load().without_warnings();
        }
        if has_ended {
            let all: Vec<_> = (1..=write).map(|id| id.to_string()).collect();
            assert!(write > 6);
            return assert_eq!(p.lake_rows("t"), all.join(" | "));
        }
    }
}

#[test]
fn a_commit_whose_answer_is_lost_takes_effect_once() {
    // The client tries six times by itself, and then the outcome is unknown.
    for (lost, arrives) in [(1, true), (6, true), (6, false)] {
        let p = Lake::new();
        let lose_answers = || {
            let commits = AtomicUsize::new(0);
            p.proxy.decide(move |head| {
                match is_commit(head) && commits.fetch_add(1, Ordering::SeqCst) < lost {
                    true if arrives => Fate::Unanswered,
                    true => Fate::Answer(500, String::new()),
                    false => Fate::Pass,
                }
            });
        };
        lose_answers();
        assert_eq!(
            p.put("in/a.csv", "id\n1\n").source("CSV", "in/", "").load().counts(),
            [1, 1, 0]
        );
        lose_answers();
        p.pipeline("CREATE TABLE t MODE APPEND AS SELECT 2::BIGINT AS id;");
        stdout(&p.in_lake(RUN).output().unwrap());
        assert_eq!(p.lake_rows("t"), "1 | 2");
    }
}

#[test]
fn a_store_that_ignores_a_conditional_put_is_refused() {
    let p = Lake::new();
    p.proxy.decide(|head| match head.to_lowercase().contains("if-none-match") {
        true => Fate::Answer(200, String::new()),
        false => Fate::Pass,
    });
    p.incremental(MERGED).csv("id,n\n1,1\n");
    let output = p.in_lake(RUN).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["lake/t", "ignores a conditional put"]);
    assert_eq!((output.status.code(), p.keys()), (Some(1), String::new()));
}
