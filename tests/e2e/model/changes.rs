//! Change capture: random transactions, runs, races, crashes and changes that the log omits.
//!
//! The model is the source's table after each transaction, which also gives every version.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{config, crash, failpoint, race};
use crate::capture::{Captured, LARGE};
use crate::project::RUN;

#[derive(Debug, Clone)]
enum Move {
    Commit(Vec<String>),
    /// A new snapshot makes one version of all that it has missed, so a run comes before and after.
    Unlogged(&'static str),
    LoseSlot(String),
    Run,
    Race,
    Crash(&'static str),
}

fn statement() -> impl Strategy<Value = String> {
    let id = || 1..5;
    let upsert = |id, n| {
        format!(
            "INSERT INTO src VALUES ({id}, {n}, {LARGE}) ON CONFLICT (id) DO UPDATE SET n = excluded.n"
        )
    };
    let swap = |a, b| {
        format!(
            "UPDATE src SET id = -id WHERE id IN ({a}, {b}); UPDATE src SET id = {a} + {b} + id WHERE id < 0"
        )
    };
    prop_oneof![
        5 => (id(), 0..3).prop_map(move |(id, n)| upsert(id, n)),
        2 => id().prop_map(|id| format!("DELETE FROM src WHERE id = {id}")),
        3 => (id(), id()).prop_map(move |(a, b)| swap(a, b)),
        1 => id().prop_map(|id| format!("UPDATE src SET big = {LARGE} WHERE id = {id}")),
        2 => Just("UPDATE src SET n = (n + 1) % 3".to_owned()),
        1 => Just("SAVEPOINT s; DELETE FROM src; ROLLBACK TO s".to_owned()),
        1 => Just("TRUNCATE src".to_owned()),
    ]
}

fn any_move() -> impl Strategy<Value = Move> {
    let unlogged = vec![
        "ALTER TABLE src ALTER n TYPE int USING n + 1",
        "ALTER TABLE src ADD x int; UPDATE src SET n = n + 1; ALTER TABLE src DROP x",
        "CREATE TABLE new (LIKE src INCLUDING ALL); INSERT INTO new SELECT * FROM src WHERE id <> 2;
         DROP TABLE src; ALTER TABLE new RENAME TO src",
    ];
    prop_oneof![
        20 => prop::collection::vec(statement(), 1..4).prop_map(Move::Commit),
        1 => prop::sample::select(unlogged).prop_map(Move::Unlogged),
        1 => statement().prop_map(Move::LoseSlot),
        2 => Just(Move::Run),
        2 => Just(Move::Race),
        3 => failpoint().prop_map(Move::Crash),
    ]
}

/// Each key's rows in turn, and those that are current.
#[derive(Default)]
struct Model {
    versions: BTreeMap<String, Vec<String>>,
    current: Vec<String>,
}

impl Model {
    fn commit(&mut self, p: &Captured, statements: &str) {
        p.sql(&format!("BEGIN; {statements}; COMMIT"));
        let rows = p.sql("SELECT id, n, md5(big) FROM src ORDER BY id");
        let rows: Vec<_> = rows.split_terminator(" | ").map(str::to_owned).collect();
        for row in rows.iter().filter(|row| !self.current.contains(row)) {
            self.versions.entry(row[..1].to_owned()).or_default().push(row.clone());
        }
        self.current = rows;
    }

    fn run_and_check(&self, p: &Captured) {
        p.ok(RUN);
        let all =
            |rows: &str| format!("(SELECT string_agg(concat_ws(',', id, n, md5(big)), ' ' {rows})");
        let found = p.json(&["query", &format!(
            "SELECT {} AS mirror, {} AS versions, {} AS current,
               (SELECT count(*) FROM h a JOIN h b ON a.id = b.id AND a.ValidFrom < b.ValidFrom AND a.ValidTo > b.ValidFrom) AS overlaps",
            all("ORDER BY id) FROM t"),
            all("ORDER BY id, ValidFrom) FROM h"),
            all("ORDER BY id) FROM h WHERE IsCurrent"),
        )]);
        let text = |name: &str| found[0][name].as_str().unwrap_or_default();
        assert_eq!([text("mirror"), text("current")], [&self.current.join(" "); 2]);
        assert_eq!(
            text("versions"),
            Vec::from_iter(self.versions.values().map(|it| it.join(" "))).join(" ")
        );
        assert_eq!(found[0]["overlaps"], 0);
    }
}

fn play(moves: &[Move]) {
    let p = Captured::with(
        "CREATE TABLE src (id int PRIMARY KEY, n int, big text); ALTER TABLE src ALTER big SET STORAGE EXTERNAL",
    );
    let table = r#""table": "src", "max_changes_per_batch": 40"#;
    p.pipeline(&format!(
        "{} LOAD t FROM s; LOAD h FROM s MODE HISTORIC; {} LOAD l FROM small MODE APPEND;",
        p.declare("s", table),
        p.declare("small", &format!(r#"{table}, "select": ["id", "n"]"#))
    ));
    let mut model = Model::default();
    model.commit(&p, &format!("INSERT INTO src VALUES (1, 0, {LARGE}), (2, 0, {LARGE})"));
    p.ok(RUN);
    for step in moves {
        match step {
            Move::Commit(statements) => model.commit(&p, &statements.join("; ")),
            Move::Unlogged(statements) => {
                p.ok(RUN);
                model.commit(&p, statements);
                model.run_and_check(&p);
            }
            Move::LoseSlot(statement) => {
                p.ok(RUN);
                p.drop_slots();
                model.commit(&p, statement);
                model.run_and_check(&p);
            }
            Move::Run => model.run_and_check(&p),
            Move::Race => race(&p),
            Move::Crash(failpoint) => crash(&p, failpoint),
        }
    }
    model.run_and_check(&p);
    let verified = p.ok(&[RUN, &["--verify", "--only", "l"]].concat());
    assert!(!verified.contains("pending for"), "{verified}");
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn captured_changes_give_the_sources_rows_and_versions(moves in prop::collection::vec(any_move(), 10..25)) {
        play(&moves);
    }
}
