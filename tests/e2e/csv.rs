//! The csv connector: every value as it was written, however the file is cut.

use serde_json::Value;

use crate::destination::Kind;
use crate::project::{Load, Project, RUN, assert_says, incremental_source, on_both_backends};

/// Loads a text once, with these further parameters, into a new project.
pub(crate) fn load(text: &str, params: Value) -> (Project, Load) {
    let p = project(text, params);
    let load = p.run();
    (p, load)
}

/// A project whose pipeline replaces `t` with this text.
pub(crate) fn project(text: &str, mut params: Value) -> Project {
    params["path"] = "in.csv".into();
    let p = Project::new();
    p.csv(text).pipeline(&format!("SOURCE s TYPE CSV PARAMS {params}; LOAD t FROM s;"));
    p
}

/// A project that loads the folder `in` incrementally.
pub(crate) fn folder(params: &str) -> Project {
    let p = Project::new();
    p.pipeline(&format!("{} LOAD t FROM s;", incremental_source("s", "in", params)));
    p
}

/// The header and the rows of `t` in their order, as `id/s | 1/a`, with no quoting.
pub(crate) fn cells(p: &Project) -> String {
    let names = p.rows("SELECT column_name FROM (DESCRIBE t)").replace(" | ", "/");
    let sql = "SELECT concat_ws('/', *COLUMNS(*)) AS row FROM (SELECT coalesce(COLUMNS(*)::TEXT, '') \
               FROM t)";
    let rows: Vec<Value> = serde_json::from_str(&p.ok(&["query", "--format=json", sql])).unwrap();
    let rows = rows.iter().map(|row| row["row"].as_str().unwrap());
    [names.as_str()].into_iter().chain(rows).collect::<Vec<_>>().join(" | ")
}

/// Each text must load with no warning, and give those [`cells`].
#[track_caller]
pub(crate) fn check_quiet(params: &Value, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let (p, load) = load(text, params.clone());
        assert_eq!(cells(&p), *expected, "{text}");
        assert_eq!(load.0["warnings"].to_string(), "[]", "{text}");
    }
}

const WHOLE: &str =
    r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv", "split_size": 4096}; LOAD t FROM s;"#;

#[test]
fn a_late_value_widens_its_column() {
    for (last, values) in
        [("1.5", "1.0,30000 | 1.5,1"), ("007", "007,1 | 1,30000"), ("D1", "1,30000 | D1,1")]
    {
        on_both_backends(|p| {
            p.pipeline(WHOLE).csv("v\n").add(&"1\n".repeat(30_000)).add(&format!("{last}\n")).run();
            assert_eq!(p.rows("SELECT v, count(*) FROM t GROUP BY v ORDER BY v"), values);
        });
    }
}

#[test]
fn a_last_line_with_a_space_and_no_newline_is_a_timestamp() {
    on_both_backends(|p| {
        p.incremental(r#""cursor_field": "ts""#)
            .csv("id,ts\n1,2024-01-01T17:00:00Z\n2,2024-01-01T18:00:00Z ");
        assert_eq!(p.run().watermark(), "2024-01-01 18:00:00+00:00");
        assert_eq!(p.types(), "BIGINT | TIMESTAMP WITH TIME ZONE");
    });
}

#[test]
fn quoted_newlines_survive_any_split_size() {
    let rows: String = (0..200)
        .map(|id| format!("{id},\"a\n{id},\"\"b\"\"\r\n{}\"\n", "\n".repeat(id % 7)))
        .collect();
    on_both_backends(|p| {
        p.csv("id,v\n").add(&rows);
        for size in [1, 7, 64, 1 << 20] {
            p.ok(&["load", "in.csv", "t", "--param", &format!("split_size={size}")]);
            assert_eq!(p.ok(&["query", "--format=csv", "FROM t"]), format!("id,v\n{rows}"));
        }
    });
}

#[test]
fn a_byte_order_mark_in_a_row_is_kept_at_any_split_size() {
    let p = Project::new();
    p.csv("\u{feff}v,n\na,1\n\u{feff}b,2\nc,3\n");
    for size in [1, 1 << 20] {
        p.ok(&["load", "in.csv", "t", "--param", &format!("split_size={size}")]);
        assert_eq!(p.rows("SELECT hex(v) FROM t ORDER BY n"), "61 | EFBBBF62 | 63");
    }
}

#[test]
fn an_edit_in_the_middle_is_merged_and_the_rest_is_skipped() {
    let rows: String = (0..20_000).map(|id| format!("{id},old,{}\n", 100_000 + id)).collect();
    on_both_backends(|p| {
        p.incremental(r#""cursor_field": "n", "primary_key": "id", "split_size": 4096"#)
            .csv("id,v,n\n")
            .add(&rows)
            .run();
        p.csv("id,v,n\n").add(&rows.replace("\n9000,old,109000", "\n9000,new,200000"));
        let log = p.command(RUN).arg("-v").output().unwrap().stderr;
        assert_says(&String::from_utf8_lossy(&log), &["reading 2 blocks"]);
        assert_eq!(p.rows("SELECT count(*), list(id) FILTER (v = 'new') FROM t"), "20000,[9000]");
    });
}

#[test]
fn a_long_row_is_named_and_the_lines_above_are_no_title() {
    Project::new()
        .pipeline(WHOLE)
        .csv("id,v\n1,a\n2,b,c\n")
        .refuses(&["in.csv, line 3", "3 fields"]);
}

#[test]
fn long_keys_times_and_codes_are_exact() {
    let p = Project::new();
    p.csv("id,ts,code\n70000000000000000001,2024-03-01T09:30Z,12_11_3\n70000000000000000002,,\n");
    p.ok(&["load", "in.csv", "t", "--key", "id"]);
    assert_eq!(
        p.table(),
        "70000000000000000001,2024-03-01 09:30:00+00:00,12_11_3 | 70000000000000000002,,"
    );
}

#[test]
fn half_a_line_waits() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "ts", "primary_key": "id""#)
        .csv("id,v,ts\n12,ann,2024-01-01 10:00\n12");
    p.run().warns(&["unfinished"]);
    p.add("3,bob,2024-01-01 11:00\n").run();
    assert_eq!(p.column("id, v"), "12,ann | 123,bob");
}

#[test]
fn a_large_file_is_read_in_parallel_and_equals_duckdbs_own_read() {
    let p = Project::on(Kind::DuckDb);
    let orders = include_str!("../data/orders.sql");
    p.rows(&format!("SET VARIABLE row_count = 200000; {orders} COPY orders TO 'in.csv'"));
    p.incremental(r#""cursor_field": "updated_at", "primary_key": "order_id""#).run();
    assert_eq!(p.rows("SELECT count(*) FROM (FROM t INTERSECT ALL FROM orders)"), "200000");
    assert_eq!(p.column("count(*)"), "200000");
}
