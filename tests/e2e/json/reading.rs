//! The forms that JSON files have, their growth, and their faults.

use serde_json::json;

use super::lines;
use crate::project::{INCREMENTAL, Project, assert_says};

#[test]
fn every_form_gives_the_same_rows() {
    let (a, b) = (r#"{"id": 1, "v": "é"}"#, r#"{"id": 2, "v": null}"#);
    let laid_out = |record: &str| format!("{:#}", record.parse::<serde_json::Value>().unwrap());
    let utf16 = |text: String| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let forms: [(_, Vec<u8>, _); 9] = [
        ("a.jsonl", format!("\u{feff}{a}\r\n\r\n  {b}").into(), ""),
        ("b.json", format!("{a}\n{b}\n").into(), ""),
        ("c.json", format!("{a}{b}").into(), ""),
        ("d.JSON", format!("[\n{},\n{}\n]\n", laid_out(a), laid_out(b)).into(), ""),
        ("e.json", format!("{}\n{}\n", laid_out(a), laid_out(b)).into(), ""),
        ("f.ndjson", format!("[{a}]\n[]\n[{b}]\n").into(), ""),
        ("g.json", utf16(format!("[{a},{b}]")), ""),
        ("h.json", format!(r#"{{"x": [{b}], "a": {{"n": 2, "b": [{a}, {b}]}}}}"#).into(), "a.b"),
        ("i.jsonl", format!("{{\"a\": [{a}]}}\n{{\"a\": null}}\n{{\"a\": {b}}}\n").into(), "a"),
    ];
    let p = Project::new();
    for (name, text, path) in forms {
        let params = [format!("--param=data_path={path}"), "--param=split_size=7".to_owned()];
        p.write(name, text).gzip(name).ok(&[
            "load",
            &format!("{name}.gz"),
            "t",
            &params[0],
            &params[1],
        ]);
        assert_eq!(p.table(), "1,é | 2,", "{name}");
    }
}

#[test]
fn a_field_that_first_comes_far_down_is_loaded_and_may_be_named() {
    let p = Project::new();
    let early: String = (1..150_000).map(|id| format!("{{\"id\":{id},\"v\":1}}\n")).collect();
    let text = early + &lines("{'id': 150000, 'v': 0.5, 'late': 'x'}");
    p.write("in.jsonl", &text);
    p.load_from("JSON", "'path': 'in.jsonl'").run().without_warnings();
    assert_eq!(p.column("count(*), sum(v), max(late)"), "150000,149999.5,x");
    p.load_from("JSON", "'path': 'in.jsonl', 'rename': {'late': 'z'}").run();
    assert_eq!(p.column("max(z)"), "x");
    // The search for deleted rows is a second scan of one load.
    let deleting = "'cursor_field': 'id', 'primary_key': 'id', 'delete_missing': 'hard'";
    p.load_from("JSON", &format!("'path': 'in.jsonl', {INCREMENTAL}, {deleting}"));
    p.run_with(&["--full-refresh"]);
    p.write("in.jsonl", text.split_once('\n').unwrap().1).run();
    assert_eq!(p.column("count(*), min(id)"), "149999,2");
}

#[test]
fn a_file_that_grows_gives_only_its_new_lines() {
    let p = Project::new();
    p.write("in/app.jsonl", lines("{'v': 1} | {'v': 1}") + r#"{"v": "#);
    p.load_from("JSON", &format!("'path': 'in', {INCREMENTAL}, 'file_column': 'f'"));
    assert_eq!(p.run().warns(&["line 3 of `in/app.jsonl` is unfinished"]).counts(), [2, 2, 0]);
    assert_eq!(p.append("in/app.jsonl", "2}").run().without_warnings().counts(), [1, 1, 0]);
    // It is rotated and packed after it has gained a line that equals an earlier one.
    p.append("in/app.jsonl", &format!("\n{}", lines("{'v': 1}")))
        .rename("in/app.jsonl", "in/app.1.jsonl");
    p.gzip("in/app.1.jsonl").write("in/app.jsonl", lines("{'v': 3}"));
    assert_eq!(p.run().without_warnings().counts(), [2, 2, 0]);
    assert_eq!(
        p.rows("SELECT f, count(*) FROM t GROUP BY f ORDER BY f"),
        "app.1.jsonl.gz,4 | app.jsonl,1"
    );
    assert_eq!(p.write("in/app.jsonl", lines("{'v': 4}")).run().counts()[1], 1);
    assert_eq!(p.column("v"), "1 | 1 | 1 | 2 | 4");
}

#[test]
fn an_array_that_is_exported_anew_is_loaded_by_its_cursor() {
    let p = Project::new();
    p.write("in.json", lines("[{'n': '8'}, {'n': '9'}]"));
    p.load_from("JSON", &format!("'path': 'in.json', {INCREMENTAL}, 'cursor_field': 'n'")).run();
    p.write("in.json", lines("[{'n': '10'}, {'n': '8'}, {'n': '9'}]")).run().without_warnings();
    p.write("in.json", lines("[{'n': '10'}, {'n': '8'}, {'n': '9'}, {'n': '10'}, {'n': '7'}]"));
    p.run().warns(&["below the watermark and were not loaded: 1"]);
    assert_eq!(p.table(), "8 | 9 | 10 | 10");
}

#[test]
fn a_cursor_of_dates_in_another_spelling_needs_their_format() {
    let p = Project::new();
    p.write("in.jsonl", lines("{'at': 'Wed Oct 10 20:19:24 +0000 2018'}"));
    let source = format!("'path': 'in.jsonl', {INCREMENTAL}, 'cursor_field': 'at'");
    p.load_from("JSON", &source).refuses(&["the cursor `at`", "`timestamp_format`"]);
    p.load_from("JSON", &format!("{source}, 'timestamp_format': '%a %b %d %T %z %Y'"));
    assert!(p.run().watermark().starts_with("2018-10-10 20:19:24"));
}

#[test]
fn broken_json_is_named_by_its_line_and_column() {
    let (p, long) = (Project::new(), format!("[{{\"v\": \"{}\"}}]", "x".repeat(33 << 20)));
    for (name, text, expected) in [
        ("in.jsonl", "{\"v\": 1}\n{\"é\": tru}\n", "in.jsonl, line 2, column 7"),
        ("in.jsonl", "{\"v\": 1}\n{\"v\": ", "in.jsonl, line 2, column 7"),
        ("in.json", "[\n {\"v\": 1},\n {\"v\": 2} {}]", "in.json, line 3, column 11"),
        ("in.json", "{\n  \"v\": 1,\n}", "in.json, line 3, column 1"),
        ("in.json", "[{\"v\": 1}", "it ends in the middle of a value"),
        ("in.json", "[1, 2]", "must be an object"),
        ("in.json", "id,v\n1,2\n", "in.json, line 1, column 1"),
        ("in.json", " \n", "is empty"),
        ("in.json", &"[".repeat(100_000), "limit of 128 levels"),
        ("in.json", &long, "limit of 32 MiB"),
    ] {
        assert_says(&p.write(name, text).fails(&["load", name, "t"]), &[expected]);
    }
    let error = p.write("in.json", r#"{"items": []}"#).fails(&[
        "load",
        "in.json",
        "t",
        "--param=data_path=data",
    ]);
    assert_says(&error, &["`data_path`, `data`", "keys: items"]);
    assert_says(&p.fails(&["query", "FROM t"]), &["does not exist"]);
}

#[test]
fn a_bad_line_can_be_rejected_once() {
    let p = Project::new();
    p.write("in.jsonl", lines("{'v': 1} | {'v': 2 | {'v': null} | {'v': 'x'} | {'v': '5'}"));
    let settings = "'on_bad_row': 'reject', 'not_null': 'v', 'columns': {'v': 'int'}";
    p.load_from("JSON", &format!("'path': 'in.jsonl', {INCREMENTAL}, {settings}")).run();
    p.append("in.jsonl", &lines("{'v': 6}")).run();
    assert_eq!(p.table(), "1 | 5 | 6");
    let rejects = p.rows("SELECT line, replace(raw, '\"', '') FROM _loadline.rejects ORDER BY 1");
    assert_eq!(rejects, "2,{v: 2 | 3,{v: null} | 4,{v: x}");
}

#[test]
fn an_empty_array_empties_a_table_and_an_envelope_is_pointed_out() {
    let p = Project::new();
    p.write("in.json", lines("{'page': {'items': [{'v': 1}]}}"));
    p.load_from("JSON", "'path': 'in.json'").run().warns(&["`page.items`", "`data_path`"]);
    p.write("in.json", "[]").run().without_warnings();
    assert_eq!(p.column("count(*)"), "0");
}

#[test]
fn a_folder_is_json_only_if_it_has_nothing_else() {
    let p = Project::new();
    p.write("in/day=1/a.json", lines("{'v': 1}")).ok(&["load", "in", "t"]);
    assert_eq!(p.table(), "1,1");
    p.write("in/day=2/b.csv", "v\n5\n").ok(&["load", "in", "t"]);
    assert_eq!(p.table(), "5,2");
}

#[test]
fn a_manifest_is_not_taken_for_a_folders_data() {
    let p = Project::new();
    p.write("a/1.jsonl", lines("{'v': 1}"));
    p.ok(&["load", "a", "t"]);
    p.write("b/manifest.json", lines("{'files': []}"))
        .command(&["load", "b", "t"])
        .output()
        .unwrap();
    assert_eq!(p.table(), "1");
}

#[test]
fn a_field_that_hides_its_folders_value_is_pointed_out() {
    let p = Project::new();
    p.write("in/day=1/a.json", lines("{'v': 1} | {'v': 2, 'day': 7}"));
    p.load_from("JSON", "'path': 'in'").run().warns(&["whatever the folder `day="]);
    assert_eq!(p.table(), "1, | 2,7");
}

#[test]
fn an_array_that_is_emptied_and_filled_again_doubles_nothing() {
    let p = Project::new();
    p.write("in.json", lines("[{'n': 1}, {'n': 2}]"));
    p.load_from("JSON", &format!("'path': 'in.json', {INCREMENTAL}, 'cursor_field': 'n'")).run();
    p.write("in.json", "[]").run();
    p.write("in.json", lines("[{'n': 1}, {'n': 2}, {'n': 3}]")).run();
    assert_eq!(p.table(), "1 | 2 | 3");
}

#[test]
fn a_stream_can_go_over_from_json_to_csv() {
    let p = Project::new();
    p.write("a.jsonl", lines("{'id': 1}")).ok(&["load", "a.jsonl", "t", "--cursor", "id"]);
    p.write("a.csv", "id\n1\n2\n").ok(&["load", "a.csv", "t", "--cursor", "id"]);
    assert_eq!(p.table(), "1 | 2");
}

#[test]
fn it_conforms() {
    let p = Project::new();
    let records = (0..50).map(|id| format!("{{'id': {id}, 'o': {{'t': 'a{id}'}}}}"));
    p.write("in/a.jsonl", lines(&records.collect::<Vec<_>>().join(" | ")))
        .write("in/b.json", lines("[{'id': 50}]"));
    p.assert_conforms("json", &json!({"path": "in", "split_size": 100, "flatten": true}), 51);
}
