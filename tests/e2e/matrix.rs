//! Every connector, into the destination under test, on each state backend, in each write mode, through a stream's whole life and a
//! crash at each step.
//!
//! `cargo xtask test` prints a table of the cells, from the files that they leave.

use std::path::Path;

use crate::destination::Kind;
use crate::postgres::Postgres;
use crate::project::{Project, RUN};

/// A source of rows `(id, n)`, where `n` is the cursor.
trait Source {
    fn project(&self) -> &Project;
    /// What follows `TYPE`, up to the engine's parameters.
    fn definition(&self) -> String;
    fn add(&self, id: u32);
    /// Makes the next load fail, or lets it succeed again.
    fn set_broken(&self, is_broken: bool);
}

struct Csv(Project);

impl Source for Csv {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        self.0.csv("id,n\n");
        r#"CSV PARAMS {"path": "in.csv""#.to_owned()
    }

    fn add(&self, id: u32) {
        self.0.add(&format!("{id},{}\n", id / 2));
    }

    fn set_broken(&self, is_broken: bool) {
        let text = std::fs::read_to_string(self.0.path("in.csv")).unwrap();
        self.0.csv(&if is_broken { text + "0,0,0\n" } else { text.replace("0,0,0\n", "") });
    }
}

struct Parquet(Project);

impl Source for Parquet {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"PARQUET PARAMS {"path": "in""#.to_owned()
    }

    fn add(&self, id: u32) {
        self.0.parquet(
            &format!("in/{id:02}.parquet"),
            &format!("SELECT {id} AS id, {} AS n", id / 2),
        );
    }

    fn set_broken(&self, is_broken: bool) {
        self.0.write("in/broken.parquet", "junk");
        if !is_broken {
            std::fs::remove_file(self.0.path("in/broken.parquet")).unwrap();
        }
    }
}

impl Source for Postgres {
    fn project(&self) -> &Project {
        self
    }

    fn definition(&self) -> String {
        format!(r#"POSTGRES PARAMS {{"url": "{}", "table": "src""#, self.url())
    }

    fn add(&self, id: u32) {
        self.sql(&format!("INSERT INTO src VALUES ({id}, {})", id / 2));
    }

    fn set_broken(&self, is_broken: bool) {
        self.sql(if is_broken {
            "REVOKE SELECT ON src FROM PUBLIC"
        } else {
            "GRANT SELECT ON src TO PUBLIC"
        });
    }
}

fn cell(connector: &str, state: &'static str, mode: &str) {
    let project =
        Project::with_state(if state == "sqlite" { "sqlite:state.sqlite" } else { state });
    let source: Box<dyn Source> = match connector {
        "csv" => Box::new(Csv(project)),
        "parquet" => Box::new(Parquet(project)),
        _ => Box::new(Postgres::in_project(project, "CREATE TABLE src (id int, n int)")),
    };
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
    if let Some(results) = std::env::var_os("LOADLINE_TEST_MATRIX") {
        std::fs::write(
            Path::new(&results).join(format!("{}_{connector}_{state}_{mode}", destination.name())),
            "",
        )
        .unwrap();
    }
}

macro_rules! cells {
    ($($connector:ident),*) => { $(mod $connector { cells!($connector: duckdb, sqlite); })* };
    ($connector:ident: $($state:ident),*) => { $(mod $state { cells!($connector $state: replace, append, merge, historic); })* };
    ($connector:ident $state:ident: $($mode:ident),*) => {
        $(#[test] fn $mode() { crate::matrix::cell(stringify!($connector), stringify!($state), stringify!($mode)); })*
    };
}

cells!(csv, parquet, postgres);
