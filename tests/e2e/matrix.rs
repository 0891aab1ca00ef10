//! Every connector, into the destination under test, on each state backend, in each write mode, through a stream's whole life and a
//! crash at each step.
//!
//! `cargo xtask test` prints a table of the cells, from the files that they leave.

mod sources;

use std::cell::RefCell;
use std::path::Path;

use self::sources::{Csv, Excel, Json, Parquet, Rest, Source};
use crate::destination::Kind;
use crate::mysql::{Mysql, shared};
use crate::postgres::Postgres;
use crate::project::{Project, RUN};

fn cell(connector: &str, state: &'static str, mode: &str) {
    let project =
        Project::with_state(if state == "sqlite" { "sqlite:state.sqlite" } else { state });
    let table = "CREATE TABLE src (id int, n int)";
    let live = |source: &dyn Source| live(source, state, mode);
    match connector {
        "csv" => live(&Csv(project)),
        "parquet" => live(&Parquet(project)),
        "json" => live(&Json(project)),
        "excel" => live(&Excel(project, RefCell::default())),
        "rest" => live(&Rest::new(project)),
        "mysql" => {
            let server = if ["replace", "merge"].contains(&mode) { "mysql" } else { "mariadb" };
            shared(|| live(&Mysql::new(project, server, table)));
        }
        _ => live(&Postgres::in_project(project, table)),
    }
    if let Some(results) = std::env::var_os("LOADLINE_TEST_MATRIX") {
        let name = format!("{}_{connector}_{state}_{mode}", Kind::under_test().name());
        std::fs::write(Path::new(&results).join(name), "").unwrap();
    }
}

fn live(source: &dyn Source, state: &str, mode: &str) {
    let (p, key) = (source.project(), if mode == "append" { "" } else { r#""primary_key": "id""# });
    p.pipeline(&format!(r#"SOURCE s TYPE {}, "sync_mode": "incremental", "cursor_field": "n", {key}}}; LOAD t FROM s MODE {mode};"#, source.definition()));
    let inserts = |new: u64, all: u64| {
        assert_eq!(p.run().counts()[1], if mode == "replace" { all } else { new })
    };

    source.add(1);
    source.add(2);
    inserts(2, 2);
    inserts(0, 2);
    source.add(3);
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
        source.add(last);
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
