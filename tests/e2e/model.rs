//! Random histories of changes, runs and crashes, against a model that is just the source's rows.
//!
//! `PROPTEST_CASES=500 PROPTEST_RNG_SEED=7 cargo xtask test model` runs many more. A failure shrinks.

mod changes;
mod connectors;
mod rows;
mod upkeep;

use std::process::Stdio;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::destination::Kind;
use crate::project::{Load, Project, RUN};

const MODES: [&str; 3] = ["APPEND", "MERGE", "HISTORIC"];

fn config(usual_cases: u32) -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { usual_cases };
    let rng_seed =
        if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    println!("the seed is {rng_seed}");
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..given }
}

/// To save time, a destination that repeats a test plays fewer cases.
fn config_for_each_destination() -> ProptestConfig {
    config(if Kind::under_test() == Kind::DuckDb { 3 } else { 1 })
}

/// A history for each mode, since a few seeded draws could miss one on every run.
fn in_each_mode<T: Strategy>(history: T) -> impl Strategy<Value = Vec<(&'static str, T::Value)>> {
    prop::collection::vec(history, MODES.len())
        .prop_map(|histories| MODES.into_iter().zip(histories).collect())
}

fn failpoint() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "AfterPlan",
        "MidScan",
        "BeforeCommit",
        "AfterCommit",
        "DuringStateUpdate",
        "DuringRecovery",
    ])
}

/// Runs `p.sf`, which dies at the failpoint if it gets there.
fn crash(p: &Project, failpoint: &str) {
    let status = p.command(RUN).env("LOADLINE_FAILPOINT", failpoint).output().unwrap().status;
    assert!(status.code().is_none_or(|code| code == 0));
}

/// Runs `p.sf` twice at once. Both runs must succeed.
fn race(p: &Project) {
    let start = || p.command(RUN).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for run in [start(), start()] {
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// What a run has done, as far as no destination may differ in it.
fn outcome(p: &Project, load: &Load) -> String {
    let fields = load.0.as_object().unwrap().iter();
    let counts: Vec<_> = fields.filter(|(name, _)| name.starts_with("rows_")).collect();
    let rows =
        "SELECT COLUMNS(lambda name: name NOT IN ('ValidFrom', 'ValidTo')) FROM t ORDER BY ALL";
    format!("{counts:?}, {}, {}", load.watermark(), p.rows(rows))
}

/// Plays one history into each destination. The store is apart, so that the same crashes happen.
fn assert_alike(play: impl Fn(Project) -> Vec<String>) {
    let [expected, others @ ..] =
        Kind::ALL.map(|kind| play(Project::with(kind, "sqlite:state.sqlite")));
    others.iter().for_each(|outcomes| assert_eq!(*outcomes, expected));
}
