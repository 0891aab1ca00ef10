use loadline_model::{Descriptor, Params};
use loadline_plan::{Load, Mode, Origin, Settings, SourceSpec, SystemColumns};

use super::*;
use crate::definition;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Expect {
    GoOn,
    ReadAgain,
    Refuse,
}

use Expect::{GoOn, ReadAgain, Refuse};

/// An incremental load by the cursor `at`, with these further parameters.
fn load(mode: Option<Mode>, more: Json) -> Load {
    let mut params = Params::default();
    params.set("sync_mode", "incremental");
    params.set("cursor_field", "at");
    params.extend(serde_json::from_value(more).unwrap());
    let source = SourceSpec::new("s", "any", params, Origin::default()).unwrap();
    let mut load = Load::new(source, "t".parse().unwrap(), mode, Vec::new()).unwrap();
    load.bind(&connector()).unwrap();
    load
}

fn keyed(more: Json) -> Load {
    let mut params = json!({"primary_key": "id"});
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    load(None, params)
}

fn connector() -> Descriptor {
    let names = ["delimiter", "mask_secret", "split_size"];
    let plain = Descriptor::new("any", "1", "");
    names.iter().fold(plain, |all, name| all.parameter(name, "")).shaping_values(&names[..2])
}

fn define(load: &Load) -> Definition {
    let mut definition = definition::of(load, "salt".to_owned());
    definition.parameters =
        definition::shaping_parameters(&load.source.params, &connector(), "salt");
    definition
}

fn decide_on(target: TargetFacts, earlier: &Load, now: &Load) -> Verdict {
    decide(&Situation {
        table: &now.target,
        now: &define(now),
        earlier: Some(&define(earlier)),
        extent: Extent::of(now),
        lost_progress: None,
        target: TargetFacts { may_hold_own_rows: true, ..target },
    })
}

#[track_caller]
fn check(earlier: &Load, now: &Load, expected: Expect) -> String {
    let is_history = define(earlier).mode == RecordedMode::Historic;
    let target = TargetFacts { is_history, has_zoned_column: true, ..TargetFacts::default() };
    let (found, text) = match decide_on(target, earlier, now) {
        Verdict::GoOn => (GoOn, String::new()),
        Verdict::ReadAgain { fallback, changes } => {
            (ReadAgain, changes.iter().map(Change::to_string).chain(fallback).collect())
        }
        Verdict::Refuse(error) => (Refuse, error.to_string()),
    };
    assert_eq!(found, expected, "{text}\nfrom {:?}\nto {:?}", define(earlier), define(now));
    text
}

#[test]
fn every_parameter_of_the_engine_has_a_decision() {
    let terms = |value| json!({"cursor_field": null, "watermark": [{"column_name": "at", "operation": "and", "operation_group": 0, "expression": value}]});
    let soft = json!({"delete_missing": "soft"});
    let hashed = |column: &str, key| json!({"mask": {column: "hash"}, "mask_key": key});
    let cases = [
        ("sync_mode", json!({}), json!({"sync_mode": "full_refresh"}), GoOn),
        ("cursor_field", json!({}), json!({"cursor_field": "AT"}), GoOn),
        ("cursor_field", json!({}), json!({"cursor_field": "id"}), ReadAgain),
        ("cursor_field", json!({}), json!({"cursor_field": ["at", "id"]}), ReadAgain),
        ("primary_key", json!({}), json!({"primary_key": "ID"}), GoOn),
        ("primary_key", json!({}), json!({"primary_key": ["id", "region"]}), ReadAgain),
        ("primary_key", json!({}), json!({"primary_key": "code"}), ReadAgain),
        ("primary_key", json!({"primary_key": ["id", "region"]}), json!({}), GoOn),
        ("primary_key", json!({}), json!({"primary_key": null}), Refuse),
        ("primary_key", json!({"primary_key": null}), json!({}), ReadAgain),
        ("lookback", json!({}), json!({"lookback": "3 days"}), GoOn),
        ("timezone", json!({}), json!({"timezone": "Asia/Tokyo"}), ReadAgain),
        ("null_cursor", json!({}), json!({"null_cursor": "skip"}), GoOn),
        ("null_cursor", json!({"null_cursor": "skip"}), json!({}), ReadAgain),
        ("source_column", json!({}), json!({"source_column": "origin"}), ReadAgain),
        ("source_column", json!({"source_column": "origin"}), json!({}), GoOn),
        ("schema_change", json!({}), json!({"schema_change": "fail"}), GoOn),
        ("max_retries", json!({}), json!({"max_retries": 0}), GoOn),
        ("on_bad_row", json!({}), json!({"on_bad_row": "reject"}), GoOn),
        ("max_rejects", json!({}), json!({"max_rejects": 1}), GoOn),
        ("watermark", terms("'${last_value}'"), terms("${last_value} - 1"), GoOn),
        ("watermark", terms("'${last_value}'"), terms("5"), GoOn),
        ("watermark", terms("5"), terms("3"), ReadAgain),
        ("delete_missing", json!({}), soft.clone(), GoOn),
        ("delete_missing", json!({"delete_missing": "hard"}), json!({}), GoOn),
        ("delete_missing", soft.clone(), json!({}), ReadAgain),
        (
            "delete_scope",
            soft.clone(),
            json!({"delete_missing": true, "delete_scope": "table"}),
            GoOn,
        ),
        (
            "deleted_column",
            soft,
            json!({"delete_missing": true, "deleted_column": "gone"}),
            ReadAgain,
        ),
        ("unbounded", json!({}), json!({"unbounded": true}), GoOn),
        ("max_files_per_batch", json!({}), json!({"max_files_per_batch": 1}), GoOn),
        ("poll_interval", json!({}), json!({"poll_interval": 9}), GoOn),
        ("detect_renames", json!({}), json!({"detect_renames": false}), GoOn),
        ("partition_by", json!({}), json!({"partition_by": "day"}), GoOn),
        ("where", json!({"where": "a > 1"}), json!({"where": " a > 1 "}), GoOn),
        ("where", json!({"where": "a > 1"}), json!({}), ReadAgain),
        ("select", json!({"select": ["id", "at"]}), json!({}), ReadAgain),
        ("exclude", json!({"exclude": "a"}), json!({}), ReadAgain),
        ("mask", json!({"mask": {"a": "null"}}), json!({}), ReadAgain),
        ("mask_key", hashed("a", "old"), hashed("a", "new"), ReadAgain),
        ("mask_key", hashed("id", "old"), hashed("id", "new"), Refuse),
        ("rename", json!({"rename": {"a": "b"}}), json!({"rename": {"A": "b"}}), GoOn),
        ("loaded_at_column", json!({}), json!({"loaded_at_column": "seen"}), GoOn),
        ("history_ignore", json!({}), json!({"history_ignore": []}), GoOn),
        ("valid_from", json!({}), json!({"valid_from": null}), GoOn),
        ("tables", json!({}), json!({"tables": null}), GoOn),
    ];
    for name in Settings::PARAMETERS.iter().chain(Settings::YIELDING_PARAMETERS) {
        assert!(cases.iter().any(|case| case.0 == *name), "decide what a change of `{name}` does");
    }
    for (_, earlier, now, expected) in cases {
        check(&keyed(earlier), &keyed(now), expected);
    }
}

#[test]
fn every_part_of_a_load_has_a_decision() {
    let entity = |prefix, key: &str| {
        let mut load = keyed(json!({"primary_key": key}));
        load.system = SystemColumns::of_entity(prefix, Some("PK".to_owned()), "in.csv", &load.mode);
        load
    };
    let edited = |edit: fn(&mut Load)| {
        let mut load = entity("", "id");
        edit(&mut load);
        load
    };
    let cases = [
        ("shape", edited(|load| load.shape.transformations.push("*, 1 AS n".into())), ReadAgain),
        ("system", entity("sys_", "id"), Refuse),
        ("key", entity("", "code"), Refuse),
        ("business_key", edited(|load| load.business_key.push("id".into())), GoOn),
        ("partition", edited(|load| load.partition.push("day".into())), GoOn),
        ("is_slice", edited(|load| load.is_slice = true), GoOn),
    ];
    // The first two name the stream, and the others have tests of their own.
    let elsewhere = ["target", "id", "mode", "source"];
    for name in json!(entity("", "id")).as_object().unwrap().keys().map(String::as_str) {
        let is_decided = elsewhere.contains(&name) || cases.iter().any(|case| case.0 == name);
        assert!(is_decided, "decide what a change of `{name}` does");
    }
    for (_, now, expected) in cases {
        check(&entity("", "id"), &now, expected);
    }
}

#[test]
fn every_change_of_mode_has_a_decision() {
    let modes = [Mode::Replace, Mode::Append, Mode::Merge, Mode::Historic];
    let expected = [
        [GoOn, GoOn, GoOn, GoOn],
        [GoOn, GoOn, ReadAgain, ReadAgain],
        [GoOn, Refuse, GoOn, ReadAgain],
        [Refuse, Refuse, Refuse, GoOn],
    ];
    let with = |mode| load(Some(mode), json!({"primary_key": "id"}));
    for (earlier, row) in modes.into_iter().zip(expected) {
        for (now, expected) in modes.into_iter().zip(row) {
            check(&with(earlier), &with(now), expected);
        }
    }
}

#[test]
fn only_a_parameter_that_shapes_values_is_compared() {
    let earlier = keyed(json!({"delimiter": 1}));
    check(&earlier, &keyed(json!({"delimiter": ["1"], "split_size": 9, "unknown": 1})), GoOn);
    let text = check(&earlier, &keyed(json!({})), ReadAgain);
    assert_eq!(text, "`delimiter` has changed from `1` to nothing");
}

#[test]
fn a_secret_is_compared_but_neither_stored_nor_shown() {
    let with = |secret| keyed(json!({"mask_secret": secret}));
    check(&with("hunter2"), &with("hunter2"), GoOn);
    let text = check(&with("hunter2"), &with("hunter3"), ReadAgain);
    assert_eq!(text, "`mask_secret` has changed from a secret to a secret");
    assert!(!json!(define(&with("hunter2"))).to_string().contains("hunter"));
    let salted =
        |salt| definition::shaping_parameters(&with("x").source.params, &connector(), salt);
    assert_ne!(salted("one"), salted("two"));
}

#[test]
fn a_zone_matters_only_to_a_table_with_zoned_values() {
    let now = keyed(json!({"timezone": "Asia/Tokyo"}));
    assert_eq!(decide_on(TargetFacts::default(), &keyed(json!({})), &now), Verdict::GoOn);
}

#[test]
fn a_key_that_the_stored_rows_do_not_fit_is_refused() {
    let columns = vec!["id".to_owned(), "region".to_owned()];
    for (other, expected) in [
        (OtherKey { columns: columns.clone(), repeated: 3, unfilled: None }, "repeats: 3"),
        (OtherKey { columns, repeated: 0, unfilled: Some("code".into()) }, "without `code`"),
    ] {
        let target = TargetFacts { other_key: Some(other), ..TargetFacts::default() };
        let decision = decide_on(target, &keyed(json!({})), &keyed(json!({})));
        assert!(matches!(decision, Verdict::Refuse(error) if error.message.contains(expected)));
    }
}

#[test]
fn with_neither_key_nor_cursor_a_fallback_is_refused() {
    let text = check(&load(None, json!({})), &load(None, json!({"cursor_field": null})), Refuse);
    assert!(text.contains("would double rows"), "{text}");
}
