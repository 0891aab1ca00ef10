//! Random histories of changes, runs and crashes, against a model that is just the source's rows.
//!
//! `PROPTEST_CASES=500 PROPTEST_RNG_SEED=7 cargo xtask test model` runs many more. A failure shrinks.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::project::{Project, RUN};

#[derive(Debug, Clone)]
enum Event {
    Insert(Cursor),
    /// Without a key, a twin of that row's in place of an update, and nothing in place of a delete.
    Update(Index, Cursor),
    Delete(Index),
    AddColumn,
    Reset,
    Run,
    Crash(&'static str),
}

#[derive(Debug, Clone, Copy)]
enum Cursor {
    Tie,
    Later,
    Null,
}

fn event() -> impl Strategy<Value = Event> {
    let cursor = || prop_oneof![Just(Cursor::Tie), Just(Cursor::Later), Just(Cursor::Null)];
    let failpoint = prop::sample::select(vec![
        "AfterPlan",
        "MidScan",
        "BeforeCommit",
        "AfterCommit",
        "DuringStateUpdate",
        "DuringRecovery",
    ]);
    prop_oneof![
        5 => cursor().prop_map(Event::Insert),
        4 => (any::<Index>(), cursor()).prop_map(|(row, cursor)| Event::Update(row, cursor)),
        2 => any::<Index>().prop_map(Event::Delete),
        1 => Just(Event::AddColumn),
        1 => Just(Event::Reset),
        2 => Just(Event::Run),
        2 => failpoint.prop_map(Event::Crash),
    ]
}

fn play(mode: &str, state: &'static str, events: &[Event]) {
    let (p, has_key) = (Project::with_state(state), mode != "APPEND");
    let key = if has_key {
        r#""primary_key": "id", "delete_missing": "hard", "delete_scope": "table""#
    } else {
        ""
    };
    p.pipeline(&format!(r#"SOURCE s TYPE CSV PARAMS {{"path": "in.csv", "sync_mode": "incremental", "cursor_field": "n", "split_size": 16, {key}}}; LOAD t FROM s MODE {mode};"#));
    // Each row is (id, value, cursor). The first stays, since nothing is inferred from an empty source.
    let (mut rows, mut clock, mut extra) = (vec![(0, 0, Some(0))], 0, 0);
    for (step, event) in (1..).zip(events.iter().chain([&Event::Run])) {
        let mut stamp = |cursor: &Cursor| {
            clock += u32::from(matches!(cursor, Cursor::Later));
            (!matches!(cursor, Cursor::Null)).then_some(clock)
        };
        match event {
            Event::Insert(cursor) => rows.push((step, 0, stamp(cursor))),
            Event::Update(row, cursor) if has_key => {
                *row.get_mut(&mut rows) = (row.get(&rows).0, step, stamp(cursor))
            }
            Event::Update(row, _) => rows.extend(
                Some(*row.get(&rows)).filter(|twin| twin.2.is_none_or(|cursor| cursor == clock)),
            ),
            Event::Delete(row) if has_key && rows.len() > 1 => {
                rows.remove(1 + row.index(rows.len() - 1));
            }
            Event::Delete(_) => {}
            Event::AddColumn => extra += 1,
            Event::Reset => drop(p.ok(&["state", "reset", "--all"])),
            Event::Run | Event::Crash(_) => {
                rows.sort_by_key(|row| row.0);
                let lines: Vec<_> = rows
                    .iter()
                    .map(|(id, value, cursor)| {
                        format!(
                            "{id},{value},{}",
                            cursor.map(|it| it.to_string()).unwrap_or_default()
                        )
                    })
                    .collect();
                let header: String = (0..extra).map(|number| format!(",extra{number}")).collect();
                p.csv(&format!("id,v,n{header}\n")).add(
                    &lines
                        .iter()
                        .map(|line| format!("{line}{}\n", ",1".repeat(extra)))
                        .collect::<String>(),
                );
                if let Event::Crash(failpoint) = event {
                    let status = p
                        .command(RUN)
                        .env("LOADLINE_FAILPOINT", failpoint)
                        .output()
                        .unwrap()
                        .status;
                    assert!(status.code().is_none_or(|code| code == 0));
                } else {
                    p.run();
                    let live = if mode == "HISTORIC" { "IsCurrent" } else { "TRUE" };
                    assert_eq!(
                        p.rows(&format!("SELECT id, v, n FROM t WHERE {live} ORDER BY id")),
                        lines.join(" | ")
                    );
                }
            }
        }
    }
}

fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { 8 };
    let rng_seed =
        if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    println!("the seed is {rng_seed}");
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..given }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn after_each_good_run_the_target_equals_the_source(
        mode in prop::sample::select(vec!["APPEND", "MERGE", "HISTORIC"]),
        state in prop::sample::select(vec!["duckdb", "sqlite:state.sqlite"]),
        events in prop::collection::vec(event(), 1..40),
    ) {
        play(mode, state, &events);
    }
}
