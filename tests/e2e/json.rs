//! The json connector. What each field's type is, is tested beside the SDK's code.

mod reading;

use crate::project::{INCREMENTAL, Project};

/// In the text, `'` stands for `"`.
fn lines(text: &str) -> String {
    text.split(" | ").map(|line| line.replace('\'', "\"") + "\n").collect()
}

#[test]
fn nested_values_and_exact_numbers_reach_every_destination() {
    let p = Project::new();
    p.write(
        "in.jsonl",
        lines(
            "{'id': 9007199254740993, 'x': 0.1, 'o': null, 'e': {}, 'm': 1, 'l': [{'a': 1}], 'ID': 'b'} | \
             {'id': 2, 'x': 3, 'o': {'at': '2024-01-31', 'j': [1, 'a']}, 'm': {'k': 'v'}, 'l': []}",
        ),
    );
    p.load_from("JSON", "'path': 'in.jsonl'").run().warns(&["`ID` is loaded as `ID_1`"]);
    assert_eq!(
        p.types(),
        "BIGINT | DECIMAL(18,1) | STRUCT(at DATE, j JSON[]) | JSON | JSON | STRUCT(a BIGINT)[] | VARCHAR"
    );
    assert_eq!(
        p.column("id, x, o.at + 1, o.j[2] ->> '$', e, m ->> 'k', l[1].a, ID_1"),
        "2,3.0,2024-02-01,a,,v,, | 9007199254740993,0.1,,,{},,1,b"
    );
}

#[test]
fn a_table_follows_its_records_as_they_change_shape() {
    let p = Project::new();
    p.write(
        "in.jsonl",
        lines("{'id': 1, 'o': {'a': 1, 'n': null, 't': 'x'}, 'l': [], 'v': null, 'gone': 1}"),
    );
    p.load_from("JSON", &format!("'path': 'in.jsonl', {INCREMENTAL}, 'primary_key': 'id'")).run();
    p.append("in.jsonl", &lines("{'id': 2, 'o': {'a': 1.5, 'n': {'b': true}, 't': '2024-01-31', 'c': [1]}, 'l': [{'d': 1}], 'v': {'e': 1}, 'new': 'a'}"));
    assert_eq!(p.run().without_warnings().counts(), [1, 1, 0]);
    assert_eq!(
        p.column("id, o.a, o.n.b, o.t, o.c[1], len(l), l[1].d, v.e, gone, new"),
        "1,1.0,,x,,0,,,1, | 2,1.5,true,2024-01-31,1,1,1,1,,a"
    );
    // A key that a record lacks is NULL, whatever the other records of its run have.
    p.append("in.jsonl", &lines("{'id': 1}")).run();
    assert_eq!(p.column("id, gone, o.t"), "1,, | 2,,2024-01-31");
    p.append("in.jsonl", &lines("{'id': 3, 'o': {'a': 'n/a'}}"));
    p.refuses(&["in.jsonl, line 4", "column `o`", "`o.a`", r#""columns": {"o.a": "json"}"#]);
}

#[test]
fn a_cursor_and_a_key_may_be_dotted_paths() {
    for flatten in [false, true] {
        let p = Project::new();
        let record =
            |id, at| format!("{{'u': {{'id': {id}}}, 'm': {{'at': '2024-01-0{at}T10:00:00Z'}}}}");
        p.write("in.json", format!("[{}]", lines(&format!("{},{}", record(1, 1), record(2, 2)))));
        let settings = "'cursor_field': 'm.at', 'primary_key': 'u.id', 'delete_missing': 'hard', 'delete_scope': 'table'";
        p.load_from(
            "JSON",
            &format!("'path': 'in.json', {INCREMENTAL}, {settings}, 'flatten': {flatten}"),
        )
        .run();
        p.write("in.json", format!("[{}]", lines(&format!("{},{}", record(3, 3), record(1, 4)))));
        assert!(p.run().watermark().starts_with("2024-01-04"));
        assert_eq!(p.column(r#""u.id", day("m.at")"#), "1,4 | 3,3");
        p.run_with(&["--verify"]);
    }
}

#[test]
fn select_and_not_null_reach_into_objects() {
    let p = Project::new();
    p.write("in.jsonl", lines("{'id': 1, 'u': {'name': 'a'}} | {'id': 2, 'u': {}}"));
    let source = |params: &str| p.load_from("JSON", &format!("'path': 'in.jsonl', {params}"));
    for flatten in [false, true] {
        source(&format!("'select': ['id', 'u.name'], 'flatten': {flatten}")).run();
        assert_eq!(p.table(), "1,a | 2,");
        source(&format!("'not_null': ['u.name'], 'flatten': {flatten}"))
            .refuses(&["line 2", "`u.name`"]);
    }
    source("'select': ['id', 'u'], 'flatten': true").refuses(&["an object that is flattened"]);
}

#[test]
fn a_hidden_value_does_not_arrive_in_another_column() {
    let p = Project::new();
    p.write("in.jsonl", lines("{'u': {'id': 'a'}, 'email': 'b', 'Email': 'c'}"));
    let source = |params: &str| p.load_from("JSON", &format!("'path': 'in.jsonl', {params}"));
    source("'exclude': ['email']").refuses(&["loaded as `Email_1`"]);
    source(&format!("{INCREMENTAL}, 'primary_key': 'u.id', 'mask': {{'u.id': 'hash'}}, 'mask_key': 'a-key-that-is-long-enough'"))
        .refuses(&["`u` holds it too"]);
    source("'exclude': ['email', 'Email_1']").run();
    assert_eq!(p.types(), "STRUCT(id VARCHAR)");
    p.write("in.jsonl", lines("{'email': 'a', 'email_wishes': {'email': true}}"));
    source("'exclude': ['email'], 'flatten': true").run();
    assert_eq!(p.table(), "true");
}

#[test]
fn a_member_that_gains_a_zone_is_not_shifted() {
    let p = Project::new();
    p.write("in.jsonl", lines("{'o': {'at': '2024-01-31 12:00:00'}}"));
    p.load_from("JSON", &format!("'path': 'in.jsonl', {INCREMENTAL}")).run();
    p.append("in.jsonl", &lines("{'o': {'at': '2024-01-31 12:00:00+02:00'}}")).refuses(&["`o`"]);
}
