//! Each connector's source grows between runs, races, crashes and resets.
//!
//! The model is every row that was added.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{config, crash, failpoint, race};
use crate::project::Project;
use crate::sources::{Source, with_source};

const MODES: [&str; 3] = ["append", "merge", "historic"];

/// Some rows arrive, each by its id and whether its cursor moves on, and then something happens.
type Round = (Vec<(u32, bool)>, Event);

#[derive(Debug, Clone)]
enum Event {
    Run,
    Race,
    Crash(&'static str),
    Reset,
}

fn rounds() -> impl Strategy<Value = Vec<Round>> {
    let event = prop_oneof![
        2 => Just(Event::Run),
        3 => Just(Event::Race),
        4 => failpoint().prop_map(Event::Crash),
        1 => Just(Event::Reset),
    ];
    let rows = prop::collection::vec((0..5_u32, any::<bool>()), 0..3);
    prop::collection::vec((rows, event), 4..8)
}

fn play(source: &dyn Source, mode: &str, rounds: &[Round]) {
    let (p, mut rows, mut clock) = (source.project(), vec![(0, 0)], 0);
    source.declare(mode);
    source.add(0, 0);
    for (arrivals, event) in rounds.iter().chain([&(Vec::new(), Event::Run)]) {
        for &(id, is_later) in arrivals {
            // A file that equals an earlier one is taken for its copy.
            clock += u32::from(is_later || rows.contains(&(id, clock)));
            rows.push((id, clock));
            source.add(id, clock);
        }
        match event {
            Event::Run => drop(p.run()),
            Event::Race => race(p),
            Event::Crash(failpoint) => crash(p, failpoint),
            Event::Reset => drop(p.ok(&["state", "reset", "--all"])),
        }
        if matches!(event, Event::Run | Event::Race) {
            let live = if mode == "historic" { "IsCurrent" } else { "TRUE" };
            let stored = p.rows(&format!("SELECT id, n FROM t WHERE {live} ORDER BY ALL"));
            assert_eq!(stored, expected(rows.clone(), mode));
        }
    }
}

/// Every row, or each id's last.
fn expected(mut rows: Vec<(u32, u32)>, mode: &str) -> String {
    if mode != "append" {
        rows = BTreeMap::from_iter(rows).into_iter().collect();
    }
    rows.sort();
    Vec::from_iter(rows.iter().map(|(id, n)| format!("{id},{n}"))).join(" | ")
}

/// Plays a history for each of the connectors in turn, so that none is left to chance.
fn play_each(connectors: &[&'static str], histories: &[(&str, Vec<Round>)]) {
    for (connector, (mode, rounds)) in connectors.iter().zip(histories) {
        println!("the connector is {connector}");
        with_source(connector, Project::new(), |source| play(source, mode, rounds));
    }
}

fn histories(count: usize) -> impl Strategy<Value = Vec<(&'static str, Vec<Round>)>> {
    prop::collection::vec((prop::sample::select(&MODES), rounds()), count)
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn each_row_of_any_files_arrives_once(histories in histories(5)) {
        play_each(&["csv", "json", "parquet", "excel", "delta"], &histories);
    }

    #[test]
    fn each_row_of_any_server_arrives_once(histories in histories(3)) {
        play_each(&["rest", "postgres", "mariadb"], &histories);
    }
}
