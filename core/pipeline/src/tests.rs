//! The language, from text to plan or error.

use loadline_model::{Error, Json};
use serde_json::json;

use super::*;

const SOURCE: &str = r#"SOURCE s TYPE CSV PARAMS {"path": "a.csv"};"#;

fn steps(text: &str, variables: &str) -> Result<Json> {
    let plan = parse("p.sf", text, &variables.parse().unwrap())?;
    Ok(serde_json::to_value(plan.steps).unwrap())
}

fn error(text: &str) -> Error {
    steps(text, "spaced=a b").unwrap_err()
}

#[test]
fn every_spelling_of_a_merge_is_the_same() {
    let expected =
        steps(&format!("{SOURCE} LOAD raw.t FROM s MODE MERGE KEY (a, b);"), "").unwrap();
    assert_eq!(
        (&expected[0]["target"], &expected[0]["key"]),
        (&json!("raw.t"), &json!(["a", "b"]))
    );
    for load in [
        "load raw.t from S mode upsert key a, b",
        "LOAD \"raw\" . t /* here */ FROM s -- and here\r\n MODE Merge MERGE_KEYS (\"a\", b);;",
        "LOAD r${x|aw}.${table} FROM s MODE ${mode|'merge'} KEY (a, b);",
    ] {
        assert_eq!(
            steps(&format!("\u{feff}{SOURCE}\n{load}"), "table=t").unwrap(),
            expected,
            "{load}"
        );
    }
}

#[test]
fn the_default_mode_follows_the_source() {
    for (params, mode) in [
        (r#""primary_key": "id""#, "replace"),
        (r#""sync_mode": "incremental", "cursor_field": "at""#, "append"),
        (r#""sync_mode": "incremental", "cursor_field": "at", "primary_key": ["id",],"#, "merge"),
    ] {
        let text = format!("SOURCE s TYPE CSV PARAMS {{{params}}}; LOAD t FROM s;");
        assert_eq!(steps(&text, "").unwrap()[0]["mode"], mode);
    }
}

#[test]
fn a_value_stays_a_value() {
    let text = r#"SOURCE s TYPE X PARAMS {"a": "${v}/\u00e9\ud83d\ude00\"", "b": ${v}, "c": ${n}, "d": ${m|1.50}};
        LOAD t FROM s;"#;
    let params =
        &steps(text, r#"{"v": "\", \"x\": ${n}; --", "n": 7}"#).unwrap()[0]["source"]["params"];
    let value = r#"", "x": ${n}; --"#;
    assert_eq!(params, &json!({"a": format!("{value}/é😀\""), "b": value, "c": 7, "d": "1.50"}));
}

#[test]
fn errors_point_at_their_line_and_column() {
    for (second_line, column, words) in [
        ("LOAD t FORM s;", 8, "expected FROM, but found `FORM`"),
        ("LOAD t FROM nobody;", 13, "no source `nobody`"),
        ("LOAD t FROM s MODE SIDEWAYS;", 20, "`SIDEWAYS`"),
        ("LOAD t FROM s MODE MERGE;", 1, "needs a key"),
        ("LOAD t FROM s LOAD u FROM s;", 15, "expected `;`"),
        ("LOAD ${spaced} FROM s;", 6, "does not make a table's name"),
        ("LOAD ${unset} FROM s;", 6, "`unset` is not set"),
        ("LOAD _loadline.t FROM s;", 6, "Loadline's own"),
        ("LOAD t FROM\n\n", 12, "the file ends"),
        ("DROP TABLE t;", 1, "expected SOURCE or LOAD"),
        ("/* é", 1, "never closed"),
        ("SOURCE S TYPE CSV;", 8, "defined twice"),
        (r#"SOURCE é TYPE X PARAMS {"a": 1 "b": 2};"#, 32, "expected `,` or `}`"),
        (r#"SOURCE x TYPE X PARAMS {"a": 1, "a": 2};"#, 33, "given twice"),
        (r#"SOURCE x TYPE X PARAMS {"a": "C:\dé"};"#, 33, "not a JSON escape"),
        (r#"SOURCE x TYPE X PARAMS {"a": 1, "sync_mode": "some"};"#, 33, "`incremental`"),
    ] {
        let error = error(&format!("{SOURCE}\n{second_line}"));
        let place = error.place.as_ref().unwrap();
        assert_eq!((place.line, place.column), (Some(2), Some(column)), "{second_line}: {error}");
        assert!(error.message.contains(words), "{second_line}: {error}");
    }
}

#[test]
fn an_error_never_shows_a_password() {
    for params in
        [r#""password": "a"hunter2""#, "\"password\":\n hunter2", r#""url": "x://u:hunter2@h" 1"#]
    {
        let error = error(&format!("SOURCE s TYPE X PARAMS {{{params}}};"));
        assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    assert!(
        error(&format!("SOURCE s TYPE X PARAMS {{\"a\": {}", "[".repeat(100_000)))
            .message
            .contains("limit")
    );
}
