//! Runs that race for a table's next version.

use std::process::Stdio;

use super::{Lake, MERGED};
use crate::project::{Load, Project, RUN, stdout};

/// Eight runs start together, for each of two batches.
pub(crate) fn race(p: &Project, into: &str, params: &str) {
    p.incremental(params).csv("id,n\n");
    let run = [RUN, &["--json", "--into", into]].concat();
    for batch in 0..2 {
        p.add(&(0..1000).map(|id| format!("{},{batch}\n", batch * 1000 + id)).collect::<String>());
        let runs =
            [(); 8].map(|()| p.command(&run).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn());
        let reports = runs.map(|run| stdout(&run.unwrap().wait_with_output().unwrap()));
        let inserted = reports.map(|report| Load::last_of(&report.parse().unwrap()).counts()[1]);
        assert_eq!(inserted.iter().sum::<u64>(), 1000);
    }
    let counts = "SELECT count(*) AS a, count(DISTINCT id) AS b FROM t";
    assert_eq!(p.ok(&["query", "--format=csv", "--into", into, counts]), "a,b\n2000,2000\n");
}

#[test]
fn eight_racing_runs_load_each_row_once_and_the_losers_leave_no_files() {
    for params in [r#""cursor_field": "n""#, MERGED] {
        let lake = Lake::new();
        race(&lake, "delta:lake", params);
        let manifests = lake.names("lake/t/_loadline", ".json").len();
        assert_eq!([lake.versions(), lake.data_files(), manifests], [2, 2, 2]);
    }
}

#[test]
fn a_load_that_loses_its_version_to_another_tool_starts_again() {
    let lake = Lake::new();
    lake.incremental(MERGED).csv("id,n\n1,1\n").run();
    let meanwhile =
        || drop(lake.python("write('lake/t', 'SELECT 2::BIGINT AS id, 0::BIGINT AS n')"));
    stdout(&lake.add("2,2\n").run_paused("BeforeCommit", meanwhile));
    assert_eq!(lake.table(), "1,1 | 2,2");
}

#[test]
fn racing_transforms_act_as_if_they_ran_in_turn() {
    let lake = Lake::new();
    lake.pipeline("CREATE TABLE t AS SELECT 0 AS id;").ok(RUN);
    lake.pipeline("CREATE TABLE t MODE APPEND AS SELECT max(id) + 1 AS id FROM t;");
    for run in
        [(); 6].map(|()| lake.command(RUN).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn())
    {
        stdout(&run.unwrap().wait_with_output().unwrap());
    }
    assert_eq!(lake.table(), "0 | 1 | 2 | 3 | 4 | 5 | 6");
}
