//! Records, and the columns that they give.

use arrow_cast::display::{ArrayFormatter, FormatOptions};
use loadline_model::{Json, Params, ScanRequest, TimeZone};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::layout::{Member, Node};
use super::*;
use crate::json::{from_json, to_json};

fn spell(node: &Node) -> String {
    match node {
        Node::Value(column_type, _) => column_type.to_string(),
        Node::Struct(members) => format!("({})", spell_all(members.iter().collect())),
        Node::List(element) => spell(element) + "[]",
        Node::Json | Node::Unread => "JSON".to_owned(),
    }
}

fn spell_all(members: Vec<&Member>) -> String {
    members
        .iter()
        .map(|it| format!("{} {}", it.name, spell(&it.node)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The layout, and each row or the error of a bad one.
fn read(text: &str, params: &Json, request: &ScanRequest) -> (Layout, Vec<String>) {
    let params: Params = from_json(params).unwrap();
    let typing = Typing::read(&params, params.get("flatten").is_some()).unwrap();
    let path = DataPath::read(&params, "data_path").unwrap();
    let records = || Records::new(text.into(), 0, Framing::Lines, &path);
    let mut survey = Survey::new(&typing, request, &[]).unwrap();
    survey.observe(records());
    let (layout, _) = survey.layout(request, &|_| true, &mut Vec::new()).unwrap();
    let mut reader = Reader::new(records(), layout.clone(), &typing, TimeZone::UTC);
    let (options, mut rows) = (FormatOptions::new().with_null("∅"), Vec::new());
    while let Some(parsed) = reader.next_batch(false).unwrap() {
        let shown =
            |column, row| ArrayFormatter::try_new(column, &options).unwrap().value(row).to_string();
        for row in 0..parsed.rows {
            rows.push(
                parsed
                    .columns
                    .iter()
                    .map(|it| shown(it.as_ref(), row))
                    .collect::<Vec<_>>()
                    .join(" "),
            );
        }
        rows.extend(parsed.bad.iter().map(|bad| format!("@{} {}", bad.at, bad.error.message)));
    }
    (layout, rows)
}

#[track_caller]
fn check(text: &str, params: &Json, request: &ScanRequest, columns: &str, rows: &str) -> Layout {
    let (layout, found) = read(&text.replace('\'', "\"").replace(" | ", "\n"), params, request);
    assert_eq!(
        (&*spell_all(layout.columns()), &*found.join(" | ").replace('"', "'")),
        (columns, rows)
    );
    layout
}

#[test]
fn a_field_gets_the_narrowest_type_that_changes_no_value() {
    for (values, column_type, rows) in [
        ("9007199254740993 | -1", "BIGINT", "9007199254740993 | -1"),
        ("0.1 | 2", "DECIMAL(18,1)", "0.1 | 2.0"),
        ("12E3 | NaN | -Infinity", "DOUBLE", "12000.0 | NaN | -inf"),
        ("1e400 | 1", "JSON", "1e400 | 1"),
        ("'5' | 'true'", "VARCHAR", "5 | true"),
        (r"'\u00e9\ud83d\ude00\/' | ''", "VARCHAR", "é😀/ | "),
        ("'2024-01-31' | null", "DATE", "2024-01-31 | ∅"),
        ("'2024-01-31' | ''", "VARCHAR", "2024-01-31 | "),
        ("'10:00:00'", "TIME", "10:00:00"),
        ("1 | '1' | { 'a b' : [ 1.50 ] }", "JSON", "1 | '1' | {'a b':[1.50]}"),
        ("null | {'a': 1} | {}", "(a BIGINT)", "∅ | {a: 1} | {a: ∅}"),
        ("{}", "JSON", "{}"),
        ("[] | [[1], null]", "BIGINT[][]", "[] | [[1], ∅]"),
        ("[1, 'a']", "JSON[]", "[1, 'a']"),
        ("['2024-01-31T10:00:00.123456789Z']", "VARCHAR[]", "[2024-01-31T10:00:00.123456789Z]"),
    ] {
        let text = format!("{{'v': {}}}", values.replace(" | ", "} | {'v': "));
        check(&text, &json!({}), &ScanRequest::default(), &format!("v {column_type}"), rows);
    }
}

#[test]
fn keys_that_differ_in_case_share_a_column_unless_they_share_an_object() {
    let (plain, mut request) = (json!({}), ScanRequest::default());
    let first = check("{'id': 1} | {'ID': 2}", &plain, &request, "id BIGINT", "1 | 2");
    (request.notes, request.keeps_rows) = (Some(to_json(&first).unwrap()), true);
    let both = "id BIGINT, ID_1 VARCHAR";
    let second = check("{'ID': 'a', 'id': 3} | {'ID': 'b'}", &plain, &request, both, "3 a | ∅ b");
    request.notes = Some(to_json(&second).unwrap());
    check("{'ID': 'c'}", &plain, &request, both, "∅ c");
}

#[test]
fn a_loaded_field_widens_but_keeps_its_kind() {
    let (flat, mut request) = (json!({"flatten": true}), ScanRequest::default());
    let text = "{'a': {'n': 1, 't': 'x'}, 'a.n': true}";
    let first = check(text, &flat, &request, "a.n BIGINT, a.t VARCHAR, a.n_1 BOOLEAN", "1 x true");
    (request.notes, request.keeps_rows) = (Some(to_json(&first).unwrap()), true);
    check(
        "{'a': {'n': 1.5, 't': '2024-01-31'}} | {'a': {'t': 5}} | {'a': {'n': '1'}} | {'a': []}",
        &flat,
        &request,
        "a.n DECIMAL(18,1), a.t VARCHAR, a.n_1 BOOLEAN",
        "1.5 2024-01-31 ∅ | ∅ 5 ∅ | @53 `'1'` in the column `a.n` is not a DECIMAL(18,1) | \
         @71 `[]` in the column `a` is not a struct",
    );
}

#[test]
fn a_dotted_cursor_gets_a_column_in_which_digits_are_numbers() {
    let mut request = ScanRequest::default();
    request.cursor = vec!["m.AT".into()];
    let columns = "m (at VARCHAR), m.AT BIGINT";
    let rows = "{at: 9} 9 | {at: 10} 10 | ∅ ∅";
    check("{'m': {'at': '9'}} | {'m': {'at': '10'}} | {}", &json!({}), &request, columns, rows);
}

#[test]
fn a_bad_record_is_placed_and_spoils_no_other() {
    let deep = "[".repeat(100_000);
    for (bad, said) in [
        ("{'l': [1, 2], 'v': 01}", "@31 this is not valid JSON: expected `,` or `}`"),
        ("{'l': [1, 2],}", "@24 this is not valid JSON: expected a key in double quotes"),
        ("{'l': [1, 2", "@22 this is not valid JSON: it ends in the middle of a value"),
        (
            r"{'v': '\ud83d'}",
            "@18 this is not valid JSON: an escape stands for half of a character",
        ),
        ("{'l': [1], 'l': [2]}", "@11 an object has the key `l` twice"),
        ("2024-01-31 started", "@11 a record must be an object, but this is a number"),
        (&deep, "@139 the JSON is nested past the limit of 128 levels"),
    ] {
        let text = format!("{{'l': [7]}} | {bad} | [{{'l': [8]}}]{{'l': [9]}}");
        let rows = format!("[7] | [8] | [9] | {said}");
        check(&text, &json!({}), &ScanRequest::default(), "l BIGINT[]", &rows);
    }
}

#[test]
fn the_records_lie_at_the_data_path() {
    let text = "{'a.b': [0, [{'v': 1}, {'v': 2}]]} | {'a': {'b': [0, {'v': 3}]}} | {'c': 1}";
    let rows = "1 | 2 | 3 | @63 there is nothing at the `data_path`, `a.b.1`";
    check(text, &json!({"data_path": "$.a.b.1[*]"}), &ScanRequest::default(), "v BIGINT", rows);
}

#[test]
fn notes_of_format_1_are_read() {
    let mut request = ScanRequest::default();
    (request.notes, request.keeps_rows) = (include_str!("notes-format-1.json").parse().ok(), true);
    let columns = "id BIGINT, m (at DATE, l VARCHAR[], j JSON), m.at DATE";
    check("{'ID': 1}", &json!({}), &request, columns, "1 ∅ ∅");
}

fn value() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        r#"2024-01-1[0-9]( 10:00Z?)?|[a "\\\né😀]{0,12}"#.prop_map(Json::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
            prop::collection::vec(("[aAb.\"]{0,2}", inner), 0..3).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Otherwise a good record would be rejected.
    #[test]
    fn every_record_fits_the_layout_inferred_from_it(
        values in prop::collection::vec(value(), 1..4),
        is_flat in any::<bool>(),
    ) {
        let text: Vec<_> = values.iter().map(|it| json!({"v": it}).to_string()).collect();
        let params = if is_flat { json!({"flatten": true}) } else { json!({}) };
        let (_, rows) = read(&text.join("\n"), &params, &ScanRequest::default());
        prop_assert!(rows.len() == values.len() && !rows.iter().any(|it| it.starts_with('@')), "{rows:?}");
    }

    #[test]
    fn a_text_that_is_cut_short_only_ends_early(value in value(), cut in any::<prop::sample::Index>()) {
        let text = format!("{:#}", json!([value]));
        prop_assert_eq!(syntax::compact(text.as_bytes()), json!([value]).to_string().into_bytes());
        let part = &text.as_bytes()[..cut.index(text.len())];
        prop_assert!(Parser::new(part, 0).value().is_err_and(Fault::is_early_end));
    }
}
