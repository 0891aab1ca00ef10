use serde_json::json;

use super::start::{Progress, Tracking};
use crate::load::test_cases::Case;
use crate::options::Backfill;
use crate::ports::destination::Target;
use crate::source::restart::Discovery;

/// What happens between two runs.
type Event = fn(&mut Case);

/// The decision in words.
fn outcome(case: &Case) -> String {
    match case.resume() {
        Err(error) => format!("refuses: {}", error.message),
        Ok(start) => match (&start.progress, start.warning()) {
            (Progress::Trusted, None) => "goes on".to_owned(),
            (Progress::Unused, None) => "reads all".to_owned(),
            (Progress::SourceRebuilt(_), Some(warning)) => format!("rebuilt: {warning}"),
            (Progress::Lost(_), Some(warning)) => format!("falls back: {warning}"),
            (_, warning) => format!("reconciles: {}", warning.unwrap_or_default()),
        },
    }
}

#[track_caller]
fn check(loaded: fn() -> Case, cases: &[(Event, &str)]) {
    for (event, expected) in cases {
        let mut case = loaded();
        event(&mut case);
        let found = outcome(&case);
        assert!(found.starts_with(expected), "expected `{expected}`, and found `{found}`");
    }
}

fn target(case: &mut Case) -> &mut Target {
    case.target.as_mut().unwrap()
}

#[test]
fn a_stream_with_a_cursor_goes_on_until_its_source_or_target_is_another() {
    check(
        || Case::loaded(json!({})),
        &[
            (|_| {}, "goes on"),
            (|case| case.rebuilds = true, "reads all"),
            (|case| case.target = None, "falls back: `t` was dropped"),
            (|case| target(case).has_rows = false, "falls back: `t` was emptied"),
            (|case| target(case).mark = None, "falls back: `t` was replaced"),
            (|case| case.identity = "/project/other", "falls back: the source has changed"),
            (|case| case.set_params(json!({"cursor_field": "id"})), "falls back: the cursor"),
            (|case| case.discovery = Some(Discovery::OtherData("why".into())), "falls back: why"),
            (|case| case.discovery = Some(Discovery::Rebuilt("why".into())), "rebuilt: why"),
        ],
    );
}

#[test]
fn a_source_that_moves_together_with_its_destination_is_the_same_source() {
    fn moved(case: &mut Case, location: &'static str, identity: &'static str) {
        case.location = location;
        case.identity = identity;
    }
    check(
        || Case::loaded(json!({})),
        &[
            (|case| moved(case, "/srv/new/data.duckdb", "/srv/new/in"), "goes on"),
            (|case| moved(case, "/srv/new/data.duckdb", "/project/in"), "goes on"),
            (|case| moved(case, "/project/data.duckdb", "/srv/new/in"), "falls back"),
            (|case| moved(case, "/srv/new/data.duckdb", "/srv/new/out"), "falls back"),
            (|case| moved(case, "/srv/new/other.duckdb", "/srv/new/in"), "falls back"),
        ],
    );
}

#[test]
fn a_folder_with_neither_key_nor_cursor_is_never_read_twice() {
    let loaded = || {
        let mut case = Case::new(json!({"cursor_field": null}));
        case.has_items = true;
        case.commit_a_load();
        case
    };
    check(
        loaded,
        &[
            (|_| {}, "goes on"),
            (|case| case.target = None, "falls back: `t` was dropped"),
            (|case| case.identity = "/project/other", "refuses: the source has changed"),
            (|case| case.stream.pipeline = "renamed".into(), "refuses: the source `s` of"),
            (|case| case.discovery = Some(Discovery::OtherData("why".into())), "refuses: why"),
            (
                |case| {
                    case.discovery = Some(Discovery::OtherSetting {
                        name: "file_column".into(),
                        from: json!(null),
                        to: json!("file"),
                    })
                },
                "reconciles: `file_column` has changed",
            ),
        ],
    );
}

#[test]
fn a_changed_reading_is_noticed_whoever_loaded_the_rows() {
    const CHANGED: &str = "reconciles: `null_values` has changed from nothing to `NA`";
    let edited = || {
        let mut case = Case::loaded(json!({}));
        case.set_params(json!({"null_values": "NA"}));
        case
    };
    check(
        edited,
        &[
            (|_| {}, CHANGED),
            (|case| case.stream.pipeline = "renamed".into(), CHANGED),
            (|case| case.stream.source = "renamed".into(), CHANGED),
            (
                |case| {
                    case.planned_streams.push(case.stream.clone());
                    case.stream.source = "second".into();
                },
                "reads all",
            ),
            (
                |case| {
                    let receipt = &mut case.receipts[0];
                    let definition = receipt.state.take().unwrap().definition.unwrap();
                    receipt.backfills = Some(loadline_state::Backfills { definition, notes: None });
                },
                CHANGED,
            ),
            (|case| case.backfill = Some(Backfill::default()), "refuses: `null_values`"),
            (|case| case.receipts[0].state.as_mut().unwrap().definition = None, "goes on"),
            (|case| case.rebuilds = true, "reads all"),
        ],
    );
}

#[test]
fn each_load_has_one_way_to_tell_what_is_new() {
    type IsExpected = fn(&Tracking) -> bool;
    let cases: [(Event, IsExpected); 6] = [
        (|_| {}, |it| matches!(it, Tracking::Cursor)),
        (|case| case.has_items = true, |it| matches!(it, Tracking::Ledger)),
        (|case| case.load.is_slice = true, |it| matches!(it, Tracking::Slice)),
        (
            |case| case.backfill = Some(Backfill::default()),
            |it| matches!(it, Tracking::Backfill(_)),
        ),
        (|case| case.set_params(json!({"mode": "replace"})), |it| matches!(it, Tracking::Nothing)),
        (
            |case| case.set_params(json!({"cursor_field": null})),
            |it| matches!(it, Tracking::Position),
        ),
    ];
    for (event, is_expected) in cases {
        let mut case = Case::new(json!({}));
        event(&mut case);
        let tracking = case.resume().unwrap().tracking;
        assert!(is_expected(&tracking), "{tracking:?}");
    }
}
