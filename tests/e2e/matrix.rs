//! Every connector, into the destination under test, on each state backend, in each write mode, through a stream's whole life and a
//! crash at each step.
//!
//! `cargo xtask test` prints a table of the cells, from the files that they leave.

use std::path::Path;

use crate::destination::Kind;
use crate::project::{Project, RUN};
use crate::sources::{Source, with_source};

fn cell(connector: &'static str, state: &'static str, mode: &str) {
    let project =
        Project::with_state(if state == "sqlite" { "sqlite:state.sqlite" } else { state });
    let is_mariadb = connector == "mysql" && ["append", "historic"].contains(&mode);
    let server = if is_mariadb { "mariadb" } else { connector };
    with_source(server, project, |source| live(source, state, mode));
    if let Some(results) = std::env::var_os("LOADLINE_TEST_MATRIX") {
        let name = format!("{}_{connector}_{state}_{mode}", Kind::under_test().name());
        std::fs::write(Path::new(&results).join(name), "").unwrap();
    }
}

fn live(source: &dyn Source, state: &str, mode: &str) {
    let (p, add) = (source.project(), |id| source.add(id, id / 2));
    source.declare(mode);
    let inserts = |new: u64, all: u64| {
        assert_eq!(p.run().counts()[1], if mode == "replace" { all } else { new })
    };

    add(1);
    add(2);
    inserts(2, 2);
    inserts(0, 2);
    add(3);
    source.set_broken(true);
    p.fails(RUN);
    source.set_broken(false);
    inserts(1, 3);
    p.ok(&["state", "reset", "--all"]);
    inserts(0, 3);

    let mut last = 3;
    let steps = ["AfterPlan", "MidScan", "BeforeCommit", "AfterCommit", "DuringRecovery"];
    // A plugin's destination that is its own store has no copy of the state to keep in step.
    let destination = Kind::under_test();
    let crashes = match destination == Kind::DuckDb || state == "sqlite" {
        true => [&steps[..], &["DuringStateUpdate"]],
        false => [&steps[..4], &steps[3..4]],
    };
    for failpoints in crashes {
        last += 1;
        add(last);
        for failpoint in failpoints {
            assert_eq!(
                p.command(RUN).env("LOADLINE_FAILPOINT", failpoint).output().unwrap().status.code(),
                None,
                "{failpoint}"
            );
        }
        inserts(0, last.into());
    }
    assert_eq!(p.column("id"), "1 | 2 | 3 | 4 | 5");
}

macro_rules! cells {
    ($($connector:ident),* on $states:tt) => { $(mod $connector { cells!($connector: $states); })* };
    ($connector:ident: [$($state:ident),*]) => { $(mod $state { cells!($connector $state: replace, append, merge, historic); })* };
    ($connector:ident $state:ident: $($mode:ident),*) => {
        $(#[test] fn $mode() { crate::matrix::cell(stringify!($connector), stringify!($state), stringify!($mode)); })*
    };
}

cells!(csv, parquet, postgres on [duckdb, sqlite]);
// No connector sees the state store, so these are tried with only one.
cells!(json, excel, rest, mysql on [duckdb]);

/// The Delta source has tests of its own for the modes, so one cell is enough for its crashes.
#[test]
fn a_delta_table_is_merged() {
    cell("delta", "duckdb", "merge");
}
