use loadline_model::{Filter, Item, Json};
use serde_json::json;

use crate::load::plan::PlannedScan;
use crate::load::stage::StageFacts;
use crate::load::stage::deletes::Inference;
use crate::load::test_cases::{Case, number, staged_up_to};
use crate::options::Backfill;
use crate::ports::write::{DeletedRows, KeyedWrite, Overlap, Superseded, Winner, Write};

fn by_cursor() -> KeyedWrite {
    let winner =
        Winner::NewerCursor { is_tuple: true, is_past: Filter::EVERYTHING, null_is_oldest: false };
    KeyedWrite { winner, ..KeyedWrite::default() }
}

fn append(overlap: Overlap) -> Write {
    Write::Append { superseded: None, overlap }
}

fn write_of(case: &Case, adjust: impl FnOnce(&mut PlannedScan)) -> Write {
    case.decide(&staged_up_to(Some(7)), adjust).unwrap().write.unwrap()
}

#[test]
fn each_mode_has_its_write_and_a_first_load_replaces() {
    let all_columns = vec!["id".to_owned(), "n".to_owned()];
    for (params, expected) in [
        (json!({"mode": "replace"}), Write::Replace),
        (json!({}), append(Overlap::Drop(all_columns))),
        (json!({"cursor_field": null}), append(Overlap::Ignore)),
        (json!({"mode": "append", "sync_mode": "full_refresh"}), append(Overlap::Ignore)),
        (json!({"primary_key": "id"}), Write::Merge(by_cursor())),
        (json!({"primary_key": "id", "mode": "historic"}), Write::History(by_cursor())),
    ] {
        assert_eq!(write_of(&Case::new(params.clone()), |_| {}), Write::Replace, "{params}");
        let mut case = Case::new(params.clone());
        case.has_items = params["cursor_field"] == Json::Null;
        case.commit_a_load();
        assert_eq!(write_of(&case, |_| {}), expected, "{params}");
        case.rebuilds = true;
        assert_eq!(write_of(&case, |_| {}), Write::Replace, "{params}");
    }
}

#[test]
fn a_snapshots_row_wins_only_over_a_row_from_an_earlier_snapshot() {
    type Event = fn(&mut Case);
    let cases: [(Event, bool); 4] = [
        (|_| {}, true),
        (|case| case.identity = "another", false),
        (|case| case.receipts[0].state.as_mut().unwrap().repeats_keys = true, false),
        (
            |case| {
                let mut other = case.receipts[0].clone();
                other.event.stream.source = "other".into();
                case.receipts.push(other);
            },
            false,
        ),
    ];
    for (event, staged_wins) in cases {
        let mut case = Case::loaded(json!({"primary_key": "id"}));
        event(&mut case);
        let write = write_of(&case, |planned| planned.plan.is_current = true);
        assert_eq!(write == Write::Merge(KeyedWrite::default()), staged_wins, "{write:?}");
    }
}

#[test]
fn a_changed_reading_is_guarded_against_doubling() {
    let mut case = Case::loaded(json!({}));
    case.set_params(json!({"null_values": "NA"}));
    let Write::Append { overlap: Overlap::Reconcile { guard: Some(guard), .. }, .. } =
        write_of(&case, |_| {})
    else {
        panic!("an append must reconcile");
    };
    assert_eq!(guard.read_before.to_string(), "n < 5");

    let mut case = Case::loaded(json!({"primary_key": "id"}));
    case.set_params(json!({"primary_key": "id", "null_values": "NA"}));
    let write = write_of(&case, |_| {});
    let is_guarded =
        matches!(write, Write::Merge(KeyedWrite { guard: Some(_), winner: Winner::Staged, .. }));
    assert!(is_guarded, "{write:?}");
}

#[test]
fn a_changed_items_rows_make_way_for_its_new_ones() {
    let write = write_of(&Case::loaded(json!({"primary_key": "id"})), |planned| {
        planned.plan.item_column = Some("file".into());
        planned.plan.replaced_items = vec!["a.csv".into()];
    });
    let ids = vec!["a.csv".to_owned()];
    let superseded = Some(Superseded::Items { column: "file".into(), ids, must_be_found: false });
    assert_eq!(write, Write::Merge(KeyedWrite { superseded, ..by_cursor() }));
}

#[test]
fn deletes_are_written_only_where_they_were_inferred() {
    let listed = || Inference::Deleted(DeletedRows::Listed);
    for (how, inference, deletes, warnings) in [
        ("hard", listed(), Some(DeletedRows::Listed), vec![]),
        ("soft", listed(), Some(DeletedRows::Listed), vec![]),
        ("hard", Inference::Nothing, None, vec![]),
        ("hard", Inference::Withheld("why"), None, vec!["no deletes were inferred, because why"]),
    ] {
        let case = Case::loaded(json!({"primary_key": "id", "delete_missing": how}));
        let staged = StageFacts { deletes: inference, ..staged_up_to(Some(7)) };
        let decision = case.decide(&staged, |_| {}).unwrap();
        let write = KeyedWrite { deletes, deletes_hard: how == "hard", ..by_cursor() };
        assert_eq!(decision.write, Some(Write::Merge(write)));
        assert_eq!(decision.warnings, warnings);
    }
}

#[test]
fn a_watermark_only_rises_and_a_followed_load_leaves_a_receipt_only_then() {
    for (greatest, watermark, needs_receipt) in
        [(Some(7), 7, true), (Some(5), 5, false), (Some(3), 5, false), (None, 5, false)]
    {
        let decision = Case::loaded(json!({})).decide(&staged_up_to(greatest), |_| {}).unwrap();
        assert_eq!(decision.state.unwrap().watermarks[0].value, Some(number(watermark)));
        assert_eq!(decision.needs_receipt, needs_receipt, "{greatest:?}");
    }
}

#[test]
fn a_backfill_leaves_the_state_and_the_ledger_alone() {
    let mut case = Case::loaded(json!({}));
    case.has_items = true;
    case.backfill = Some(Backfill::default());
    let mut staged = StageFacts::default();
    staged.outcome.items_consumed.push(Item::new("a.csv", "1"));
    let decision = case.decide(&staged, |_| {}).unwrap();
    assert_eq!(decision.state, case.receipts[0].state);
    assert_eq!(decision.ledger, Default::default());
}

#[test]
fn a_source_with_no_columns_cannot_replace_a_table() {
    let no_columns = |planned: &mut PlannedScan| planned.columns = None;
    let idle = Case::loaded(json!({})).decide(&StageFacts::default(), no_columns).unwrap();
    assert!(idle.write.is_none() && !idle.needs_receipt);
    let replace = Case::loaded(json!({"mode": "replace"}));
    let error = replace.decide(&StageFacts::default(), no_columns).unwrap_err();
    assert!(error.message.contains("nothing to build the table from"));
}
