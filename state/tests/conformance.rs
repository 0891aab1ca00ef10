//! One suite that every state backend must pass.

#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::time::Duration;

use loadline_db::{Database, OpenOptions};
use loadline_state::{Receipt, Selector, StateStore, duckdb_store, sqlite_store};

/// Format 1, which every later version must read.
const RECEIPT: &str = include_str!("receipt-format-1.json");

type Open = fn(&Path) -> Box<dyn StateStore>;

fn receipt(source: &str, sequence: u64) -> Receipt {
    let mut receipt = Receipt::from_json(RECEIPT).unwrap();
    receipt.sequence = sequence;
    receipt.event.id = format!("{source}-{sequence}");
    receipt.event.stream.source = source.to_owned();
    receipt
}

fn history(store: &dyn StateStore, source: Option<&str>, limit: usize) -> Vec<String> {
    let mut selector = Selector::default();
    selector.source = source.map(str::to_owned);
    store.history(&selector, limit).unwrap().into_iter().map(|event| event.id).collect()
}

fn starts_empty(open: Open, path: &Path) {
    let store = open(path);
    assert_eq!(store.streams().unwrap(), []);
    assert_eq!(history(&*store, None, 10), [""; 0]);
}

fn keeps_receipts_whole_across_openings(open: Open, path: &Path) {
    let awkward = receipt("it's \"ü\"; ?", 1);
    open(path).apply(&awkward).unwrap();
    assert_eq!(open(path).streams().unwrap(), [awkward]);
}

fn keeps_the_last_applied_for_each_stream(open: Open, path: &Path) {
    let store = open(path);
    for (source, sequence) in [("b", 1), ("a", 1), ("a", 3), ("A", 2)] {
        store.apply(&receipt(source, sequence)).unwrap();
    }
    assert_eq!(store.streams().unwrap(), [receipt("A", 2), receipt("b", 1)]);
}

fn applying_twice_is_applying_once(open: Open, path: &Path) {
    let store = open(path);
    store.apply(&receipt("a", 1)).unwrap();
    store.apply(&receipt("a", 1)).unwrap();
    assert_eq!(store.streams().unwrap().len(), 1);
    assert_eq!(history(&*store, None, 10), ["a-1"]);
}

fn history_is_selected_ordered_and_limited(open: Open, path: &Path) {
    let store = open(path);
    store.apply(&receipt("a", 1)).unwrap();
    store.record(&receipt("b", 1).event).unwrap();
    store.apply(&receipt("a", 2)).unwrap();
    assert_eq!(history(&*store, None, usize::MAX), ["a-1", "b-1", "a-2"]);
    assert_eq!(history(&*store, None, 2), ["b-1", "a-2"]);
    assert_eq!(history(&*store, Some("A"), 10), ["a-1", "a-2"]);
    assert_eq!(store.streams().unwrap(), [receipt("a", 2)]);
}

fn forgetting_keeps_the_history(open: Open, path: &Path) {
    let store = open(path);
    store.apply(&receipt("a", 1)).unwrap();
    store.forget(receipt("a", 1).stream()).unwrap();
    assert_eq!(store.streams().unwrap(), []);
    assert_eq!(history(&*store, None, 10), ["a-1"]);
}

macro_rules! conformance {
    ($backend:ident, $open:expr) => {
        conformance!($backend, $open, [
            starts_empty,
            keeps_receipts_whole_across_openings,
            keeps_the_last_applied_for_each_stream,
            applying_twice_is_applying_once,
            history_is_selected_ordered_and_limited,
            forgetting_keeps_the_history,
        ]);
    };
    ($backend:ident, $open:expr, [$($check:ident,)*]) => {
        mod $backend {
            use super::*;
            $(#[test]
            fn $check() {
                super::$check($open, &tempfile::tempdir().unwrap().path().join("state"));
            })*
        }
    };
}

conformance!(duckdb, |path| duckdb_store(&Database::open(path, &OpenOptions::default()).unwrap())
    .unwrap());
conformance!(sqlite, |path| sqlite_store(path, Duration::ZERO).unwrap());

#[test]
fn a_receipt_is_written_as_format_1_has_it() {
    let json = |text: &str| text.parse::<serde_json::Value>().unwrap();
    assert_eq!(json(&Receipt::from_json(RECEIPT).unwrap().to_json().unwrap()), json(RECEIPT));
}

#[test]
fn a_receipt_from_a_newer_version_is_refused() {
    let error = Receipt::from_json(r#"{"format": 2}"#).unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("upgrade Loadline"));
}

#[test]
fn a_receipt_is_found_among_the_next_few_of_its_stream() {
    let after = |latest: &Receipt, id: &str| {
        let mut event = latest.event.clone();
        event.id = id.to_owned();
        Receipt::after(Some(latest), event, None)
    };
    let first = receipt("s", 1);
    let sent = after(&first, "sent");
    assert_eq!(sent.is_among(None), Some(false));
    assert_eq!(sent.is_among(Some(&first)), Some(false));
    for (mut latest, was_committed) in [(sent.clone(), true), (after(&first, "rival"), false)] {
        for number in 0..=16 {
            assert_eq!(sent.is_among(Some(&latest)), Some(was_committed));
            latest = after(&latest, &number.to_string());
        }
        assert_eq!(sent.is_among(Some(&latest)), None);
    }
}
