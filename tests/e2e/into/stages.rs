//! Loads whose rows go straight to the server.

use super::{BY_ID, MERGED, Server};
use crate::project::{RUN, incremental_source, stdout};

#[test]
fn a_first_load_whose_keys_repeat_is_read_again_through_the_workbench() {
    let server = Server::with("");
    server.incremental(MERGED).csv("id,n\n1,2\n1,1\n").run().warns(&["duplicate keys"]);
    assert_eq!([server.table(), server.stages()], ["1,2", "0"]);
}

#[test]
fn large_loads_that_only_add_rows_go_through_a_stage() {
    let server = Server::with("");
    let source = incremental_source("s", "in", r#""file_column": "file", "split_size": 4000000"#);
    server.pipeline(&format!("{source} LOAD t FROM s;"));
    let load = |file: &str, letter: &str| {
        let rows: String =
            (0..18_000).map(|id| format!("{id},{}\n", letter.repeat(1000))).collect();
        let log =
            server.write(file, format!("id,v\n{rows}")).command(RUN).arg("-vv").output().unwrap();
        stdout(&log);
        String::from_utf8_lossy(&log.stderr).matches("COPY \"public\".\"_loadline_stage").count()
    };
    let parts = [load("in/a.csv", "a"), load("in/b.csv", "b"), load("in/a.csv", "c")];
    let stages_appends = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(parts.map(|parts| parts > 1), [true, stages_appends, stages_appends]);
    let counts = "SELECT left(v, 1), count(*), count(DISTINCT id) FROM t GROUP BY 1 ORDER BY 1";
    assert_eq!([server.sql(counts), server.stages()], ["b,18000,18000 | c,18000,18000", "0"]);
}

#[test]
fn the_stage_of_a_run_that_died_is_swept_by_the_next() {
    let server = Server::with("");
    server.incremental(BY_ID).csv("id\n1\n");
    server.command(RUN).env("LOADLINE_FAILPOINT", "MidScan").output().unwrap();
    assert_eq!([server.stages(), server.sql("SELECT to_regclass('t')")], ["1", ""]);
    server.run();
    assert_eq!([server.stages(), server.table()], ["0", "1"]);
}
