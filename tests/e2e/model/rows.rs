//! The rows and columns of one file change, and the target must equal the file.

use proptest::prelude::*;
use proptest::sample::Index;

use super::{
    assert_alike, config, config_for_each_destination, crash, failpoint, in_each_mode, outcome,
};
use crate::project::{Project, incremental_source};

#[derive(Debug, Clone)]
enum Event {
    Change(Change),
    Reset,
    Run,
    Crash(&'static str),
}

#[derive(Debug, Clone)]
enum Change {
    Insert(Cursor),
    /// Without a key, a twin of that row's in place of an update, and nothing in place of a delete.
    Update(Index, Cursor),
    Delete(Index),
    AddColumn,
    ReorderColumns,
    /// Later values have a fraction.
    Widen,
}

#[derive(Debug, Clone, Copy)]
enum Cursor {
    Tie,
    Later,
    Null,
}

fn event() -> impl Strategy<Value = Event> {
    let cursor = || prop_oneof![Just(Cursor::Tie), Just(Cursor::Later), Just(Cursor::Null)];
    let change = prop_oneof![
        5 => cursor().prop_map(Change::Insert),
        4 => (any::<Index>(), cursor()).prop_map(|(row, cursor)| Change::Update(row, cursor)),
        2 => any::<Index>().prop_map(Change::Delete),
        2 => prop::sample::select(vec![Change::AddColumn, Change::ReorderColumns, Change::Widen]),
    ];
    prop_oneof![
        12 => change.prop_map(Event::Change),
        1 => Just(Event::Reset),
        2 => Just(Event::Run),
        2 => failpoint().prop_map(Event::Crash),
    ]
}

#[derive(Clone, Copy)]
struct Row {
    id: u32,
    value: f64,
    cursor: Option<u32>,
}

/// The source, which the target must equal.
#[derive(Default)]
struct Model {
    has_key: bool,
    /// By id. The first stays, since nothing is inferred from an empty source.
    rows: Vec<Row>,
    clock: u32,
    step: u32,
    fraction: f64,
    extra_columns: usize,
    is_reordered: bool,
}

impl Model {
    fn row(&mut self, id: u32, cursor: Cursor) -> Row {
        self.clock += u32::from(matches!(cursor, Cursor::Later));
        let cursor = (!matches!(cursor, Cursor::Null)).then_some(self.clock);
        Row { id, value: f64::from(self.step) + self.fraction, cursor }
    }

    fn apply(&mut self, change: &Change) {
        self.step += 1;
        match *change {
            Change::Insert(cursor) => {
                let row = self.row(self.step, cursor);
                self.rows.push(row);
            }
            Change::Update(which, cursor) if self.has_key => {
                *which.get_mut(&mut self.rows) = self.row(which.get(&self.rows).id, cursor);
            }
            Change::Update(which, _) => {
                let twin = *which.get(&self.rows);
                if twin.cursor.is_none_or(|cursor| cursor == self.clock) {
                    self.rows.insert(which.index(self.rows.len()), twin);
                }
            }
            Change::Delete(which) if self.has_key && self.rows.len() > 1 => {
                self.rows.remove(1 + which.index(self.rows.len() - 1));
            }
            Change::Delete(_) => {}
            Change::AddColumn => self.extra_columns += 1,
            Change::ReorderColumns => self.is_reordered = !self.is_reordered,
            Change::Widen => self.fraction = 0.5,
        }
    }

    fn fields(&self) -> impl Iterator<Item = [String; 3]> {
        let cursor = |row: &Row| row.cursor.map(|it| it.to_string()).unwrap_or_default();
        self.rows.iter().map(move |row| [row.id.to_string(), row.value.to_string(), cursor(row)])
    }

    fn csv(&self) -> String {
        let line = |mut fields: [String; 3]| {
            fields.rotate_left(self.is_reordered.into());
            let extra: String =
                (0..self.extra_columns).map(|number| format!(",x{number}")).collect();
            format!("{}{extra}\n", fields.join(","))
        };
        [["id", "v", "n"].map(String::from)].into_iter().chain(self.fields()).map(line).collect()
    }
}

/// Gives the outcome of each run.
fn play(p: Project, mode: &str, events: &[Event]) -> Vec<String> {
    let (has_key, mut outcomes) = (mode != "APPEND", Vec::new());
    let key = if has_key {
        r#""primary_key": "id", "delete_missing": "hard", "delete_scope": "table""#
    } else {
        ""
    };
    let source = incremental_source(
        "s",
        "in.csv",
        &format!(r#""cursor_field": "n", "split_size": 16, {key}"#),
    );
    p.pipeline(&format!("{source} LOAD t FROM s MODE {mode};"));
    let live = if mode == "HISTORIC" { "IsCurrent" } else { "TRUE" };
    let target =
        format!("SELECT id, replace(v::TEXT, '.0', ''), n FROM t WHERE {live} ORDER BY id");

    let first = Row { id: 0, value: 0.0, cursor: Some(0) };
    let mut model = Model { has_key, rows: vec![first], ..Model::default() };
    for event in events.iter().chain([&Event::Run]) {
        match event {
            Event::Change(change) => model.apply(change),
            Event::Reset => drop(p.ok(&["state", "reset", "--all"])),
            Event::Crash(failpoint) => crash(p.csv(&model.csv()), failpoint),
            Event::Run => {
                outcomes.push(outcome(&p, &p.csv(&model.csv()).run()));
                let expected: Vec<_> = model.fields().map(|fields| fields.join(",")).collect();
                assert_eq!(p.rows(&target), expected.join(" | "));
            }
        }
    }
    outcomes
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec(event(), 1..40)
}

proptest! {
    #![proptest_config(config_for_each_destination())]

    #[test]
    fn after_each_good_run_the_target_equals_the_source(
        histories in in_each_mode((prop::sample::select(vec!["duckdb", "sqlite:state.sqlite"]), events())),
    ) {
        for (mode, (state, events)) in histories {
            play(Project::with_state(state), mode, &events);
        }
    }
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn every_destination_has_the_same_rows_and_counts(histories in in_each_mode(events())) {
        for (mode, events) in histories {
            assert_alike(|p| play(p, mode, &events));
        }
    }
}
