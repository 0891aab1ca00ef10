//! The language, from text to plan or error.

use loadline_model::{Error, Json, Result};
use serde_json::json;

use super::*;

const SOURCE: &str = r#"SOURCE s TYPE CSV PARAMS {"path": "a.csv"};"#;

fn steps(text: &str, variables: &str) -> Result<Json> {
    let plan = Project::with_variables(variables.parse().unwrap()).parse("p.sf", text)?;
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
        ("DROP TABLE t;", 1, "expected a statement"),
        ("/* é", 1, "never closed"),
        ("SET a = '${v|x\ry}';", 10, "never closed"),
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
fn a_list_is_of_a_known_type() {
    let ddl =
        |written| format!("CREATE EXTERNAL TABLE t (a {written}) STORED AS CSV LOCATION 'a';");
    for known in ["VARCHAR[]", "INT[3][]", "DECIMAL(9, 2)[]", "STRUCT<a INT[]>[]", "BLOB[]"] {
        assert!(steps(&ddl(known), "").is_ok(), "{known}");
    }
    for unknown in ["'it'z]", "VARCHR[]", "INT["] {
        assert!(error(&ddl(unknown)).message.contains("not a column type"), "{unknown}");
    }
}

#[test]
fn a_bare_value_ends_at_any_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        let error = error(&format!("SET v = 1{end}CREATE TABLE t AS SELECT 1;"));
        assert_eq!(error.message, "expected `;`, but found `CREATE`");
    }
}

#[test]
fn a_nul_is_refused() {
    for text in [
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'a\0';",
        "CREATE TABLE t AS SELECT 1\0 + 1;",
    ] {
        assert!(error(text).message.contains("NUL"), "{text}");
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

fn query(sql: &str, variables: &str) -> Json {
    steps(&format!("CREATE TABLE t AS {sql};"), variables).unwrap()[0]["query"].clone()
}

#[test]
fn a_value_stays_a_value_in_sql() {
    let variables = r#"{"v": "a'\"\\; ${n}", "n": -1, "name": "x_1"}"#;
    for (written, sent) in [
        (
            r#"SELECT ${v}, '${v};', "${v}""#,
            r#"SELECT 'a''"\; ${n}', 'a''"\; ${n};', "a'""\; ${n}""#,
        ),
        (r"SELECT E'\'${v}', $$;${name}$$", r#"SELECT E'\'a''"\\; ${n}', $$;x_1$$"#),
        (
            "SELECT 5-${n}, t_${name}, ${day|2024-01-31} /* ${unset}; */",
            "SELECT 5-(-1), t_x_1, '2024-01-31'",
        ),
        (
            "SELECT @start_dt, '@end_date', @x",
            "SELECT getvariable('loadline_start_dt'), getvariable('loadline_end_dt'), @x",
        ),
    ] {
        assert_eq!(query(written, variables), sent);
    }
}

#[test]
fn an_export_ends_its_query_at_to() {
    let export =
        |what| steps(&format!("EXPORT {what} TO 'o''k.csv' TYPE csv;"), "").unwrap()[0].clone();
    assert_eq!(export("raw.t")["query"], r#"SELECT * FROM "raw"."t""#);
    let sql = "SELECT 'to' FROM t WHERE a SIMILAR TO 'x'";
    assert_eq!(
        (&export(sql)["query"], &export(sql)["to"]["path"]),
        (&json!(sql), &json!("o'k.csv"))
    );
}

#[test]
fn conditions() {
    for (condition, holds) in [
        ("${env} == 'prod'", true),
        ("${region} = us-east AND NOT (${n} < 9 OR ${unset})", true),
        ("${n} >= 9.5 and '${env}' != \"dev\"", true),
        ("${flag} == 'true' and True == ${flag}", true),
        ("${unset} == null and ${unset} != ''", true),
        ("${unset} < 1 or ${unset|false}", false),
        ("${tricky} == x", false),
    ] {
        let text = format!("IF {condition} THEN CREATE TABLE t AS SELECT 1; END IF;");
        let found =
            steps(&text, "env=prod,region=us-east,n=10,flag=true,tricky=x or true").unwrap();
        assert_eq!(found != json!([]), holds, "{condition}");
    }
}

#[test]
fn only_one_branch_is_taken_and_only_its_variables_are_needed() {
    let text = r#"SET a = ${x}0;
        IF ${a} == 10 THEN SOURCE s TYPE X PARAMS {"a": "\";${unset}"}; IF true THEN SET b = 1; ENDIF;
        ELSE IF ${a} == 20 THEN IF false THEN SET b = 2; ELSE SET b = 'two'; END IF;
        ELSEIF true THEN SET b = 3; ELSE SET b = 4; END IF;
        CREATE OR REPLACE TABLE t AS SELECT '${b}';"#;
    for (variables, value) in [("x=2", "two"), ("x=3", "3"), ("x=3,b=given", "given")] {
        assert_eq!(steps(text, variables).unwrap()[0]["query"], format!("SELECT '{value}'"));
    }
}

#[test]
fn a_lookback_has_two_spellings() {
    for lookback in ["7 DAYS", "'7 days'", "1 week"] {
        let found = steps(
            &format!("CREATE TABLE t MODE INCREMENTAL BY c LOOKBACK {lookback} AS FROM u;"),
            "",
        )
        .unwrap();
        assert_eq!(found[0]["incremental_by"], json!({"column": "c", "lookback": "1 week"}));
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 3000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_text_makes_the_parser_panic(
        text in r#"((SOURCE s TYPE x PARAMS|LOAD t FROM s|CREATE (EXTERNAL )?TABLE t|MODE|MERGE|INCREMENTAL BY c|LOOKBACK|AS|EXPORT|TO|SET a =|IF|THEN|ELSE|END IF|not|==|\$\{|\$\$|--|/\*|\*/|E'|\\u|[-;{}()\[\]'"\\:,.@|é😀a1\n]) ?){0,14}"#,
    ) {
        if let Err(error) = steps(&text, "a=1") {
            assert!(error.place.is_some(), "{error}");
        }
    }
}
