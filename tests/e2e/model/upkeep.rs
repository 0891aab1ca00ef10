//! A load's settings are edited, and its files are renamed, compressed and rotated.
//!
//! The model is every line that was ever written. A run either makes the target equal to it under
//! the present settings, or is refused and changes nothing.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{
    MODES, assert_alike, config, config_for_each_destination, crash, failpoint, in_each_mode,
    outcome,
};
use crate::project::{Load, Project, RUN, assert_says, incremental_source};

/// The file that grows, and is rotated.
const LOG: &str = "app.csv";

#[derive(Debug, Clone)]
enum Event {
    Append(Fields),
    Arrive(Fields),
    Rename(Index),
    Compress(Index),
    Rotate,
    Edit(Edit, AfterRefusal),
    Run,
    Crash(&'static str),
}

#[derive(Debug, Clone, Copy)]
enum Edit {
    Mode(&'static str),
    Deletes(Option<&'static str>),
    ToggleRegionInKey,
    ToggleNullValues,
    ToggleFileColumn,
    ToggleCursor,
    MoreRetries,
}

/// What the user does if the edit is refused.
#[derive(Debug, Clone, Copy)]
enum AfterRefusal {
    Undo,
    FullRefresh,
}

#[derive(Debug, Clone, Copy)]
struct Fields {
    id: u32,
    region: &'static str,
    value: &'static str,
}

/// What stays the same through one history.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Scenario {
    OneFile,
    Folder,
    /// No key repeats, so no cursor is needed to say which line is the newest.
    FolderOfDistinctKeys,
}

#[derive(Debug, Clone, Copy)]
struct Settings {
    mode: &'static str,
    deletes: Option<&'static str>,
    has_region_in_key: bool,
    has_null_values: bool,
    has_file_column: bool,
    has_cursor: bool,
    retries: u32,
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        2 => select(&MODES).prop_map(Edit::Mode),
        1 => select(vec![None, Some("soft"), Some("hard")]).prop_map(Edit::Deletes),
        5 => select(vec![
            Edit::ToggleRegionInKey,
            Edit::ToggleNullValues,
            Edit::ToggleFileColumn,
            Edit::ToggleCursor,
            Edit::MoreRetries,
        ]),
    ]
}

fn event() -> impl Strategy<Value = Event> {
    let fields = || {
        (0..3_u32, select(vec!["eu", "us"]), select(vec!["a", "b", "NA"]))
            .prop_map(|(id, region, value)| Fields { id, region, value })
    };
    let after_refusal = select(vec![AfterRefusal::Undo, AfterRefusal::FullRefresh]);
    prop_oneof![
        6 => fields().prop_map(Event::Append),
        2 => fields().prop_map(Event::Arrive),
        2 => any::<Index>().prop_map(Event::Rename),
        2 => any::<Index>().prop_map(Event::Compress),
        2 => Just(Event::Rotate),
        3 => (edit(), after_refusal).prop_map(|(edit, after)| Event::Edit(edit, after)),
        4 => Just(Event::Run),
        1 => failpoint().prop_map(Event::Crash),
    ]
}

impl Settings {
    fn new(mode: &'static str) -> Self {
        Self {
            mode,
            deletes: None,
            has_region_in_key: false,
            has_null_values: false,
            has_file_column: false,
            has_cursor: true,
            retries: 0,
        }
    }

    fn edited(mut self, edit: Edit, scenario: Scenario) -> Self {
        match edit {
            Edit::Mode(mode) => self.mode = mode,
            Edit::Deletes(how) => self.deletes = how.filter(|_| scenario == Scenario::OneFile),
            Edit::ToggleRegionInKey => self.has_region_in_key ^= true,
            Edit::ToggleNullValues => self.has_null_values ^= true,
            Edit::ToggleFileColumn => self.has_file_column ^= true,
            Edit::ToggleCursor => self.has_cursor ^= scenario == Scenario::FolderOfDistinctKeys,
            Edit::MoreRetries => self.retries += 1,
        }
        self
    }

    fn has_key(self) -> bool {
        self.mode != "APPEND"
    }

    fn pipeline(self, scenario: Scenario) -> String {
        let key = if self.has_region_in_key { r#"["id", "region"]"# } else { r#""id""# };
        let deletes = self.deletes.unwrap_or_default();
        let params = [
            (true, format!(r#""max_retries": {}"#, self.retries)),
            (self.has_key(), format!(r#""primary_key": {key}"#)),
            (self.has_key() && !deletes.is_empty(), format!(r#""delete_missing": "{deletes}""#)),
            (self.has_null_values, r#""null_values": "NA""#.to_owned()),
            (self.has_file_column, r#""file_column": "file""#.to_owned()),
            (self.has_cursor, r#""cursor_field": "n""#.to_owned()),
        ];
        let given: Vec<_> = params.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        let path = if scenario == Scenario::OneFile { "in/app.csv" } else { "in" };
        let source = incremental_source("s", path, &given.join(", "));
        format!("{source} LOAD t FROM s MODE {};", self.mode)
    }
}

/// A project, and what has been done to it.
struct World {
    p: Project,
    scenario: Scenario,
    settings: Settings,
    /// Each line's cursor is its place here, and its file is given by its present name.
    lines: Vec<(Fields, String)>,
    /// The rotated logs, from the newest. An entry is stale once that file has been renamed.
    rotated: Vec<String>,
    names_used: u32,
    /// Whether anything has happened, since the last run, that is worth a warning besides repeated keys.
    may_warn: bool,
    outcomes: Vec<String>,
}

impl World {
    fn write(&mut self, file: &str, mut fields: Fields) {
        let (path, cursor) = (format!("in/{file}"), self.lines.len());
        if self.scenario == Scenario::FolderOfDistinctKeys {
            fields.id = cursor.try_into().unwrap();
        }
        if !self.p.path(&path).exists() {
            self.p.write(&path, "id,region,v,n\n");
        }
        self.p
            .append(&path, &format!("{},{},{},{cursor}\n", fields.id, fields.region, fields.value));
        self.lines.push((fields, file.to_owned()));
    }

    fn new_name(&mut self) -> String {
        self.names_used += 1;
        format!("part-{}.csv", self.names_used)
    }

    /// One of the files that no longer grow.
    fn closed_file(&self, which: Index) -> Option<String> {
        let files: Vec<_> =
            self.lines.iter().map(|(_, file)| file).filter(|it| *it != LOG).collect();
        (!files.is_empty()).then(|| which.get(&files).to_string())
    }

    fn note_rename(&mut self, from: &str, to: &str) {
        for (_, file) in self.lines.iter_mut().filter(|(_, file)| file == from) {
            to.clone_into(file);
        }
    }

    /// Gives the new name, which ends in `.gz` if the old one did.
    fn rename(&mut self, from: &str, to: &str) -> String {
        let to = if from.ends_with(".gz") { format!("{to}.gz") } else { to.to_owned() };
        self.p.rename(&format!("in/{from}"), &format!("in/{to}"));
        self.note_rename(from, &to);
        to
    }

    /// Shifts each log to the next number, and begins a new one.
    fn rotate(&mut self) {
        let mut logs = vec![LOG.to_owned()];
        logs.extend(self.rotated.drain(..).filter(|it| self.p.path(&format!("in/{it}")).exists()));
        for (number, from) in logs.iter().enumerate().rev() {
            let to = self.rename(from, &format!("app.{}.csv", number + 1));
            self.rotated.insert(0, to);
        }
        self.write(LOG, Fields { id: 0, region: "eu", value: "a" });
    }

    fn apply(&mut self, event: &Event) {
        match *event {
            Event::Append(fields) => self.write(LOG, fields),
            Event::Edit(edit, after_refusal) => self.edit(edit, after_refusal),
            Event::Run => self.check(self.p.run()),
            Event::Crash(failpoint) => crash(&self.p, failpoint),
            _ if self.scenario == Scenario::OneFile => {}
            Event::Arrive(fields) => {
                let name = self.new_name();
                self.write(&name, fields);
            }
            Event::Rename(which) => {
                if let Some(file) = self.closed_file(which) {
                    let name = self.new_name();
                    self.rename(&file, &name);
                    self.may_warn = true;
                }
            }
            Event::Compress(which) => {
                if let Some(file) = self.closed_file(which).filter(|it| !it.ends_with(".gz")) {
                    let compressed = format!("{file}.gz");
                    self.p.gzip(&format!("in/{file}"));
                    self.note_rename(&file, &compressed);
                    for log in self.rotated.iter_mut().filter(|log| **log == file) {
                        log.clone_from(&compressed);
                    }
                    self.may_warn = true;
                }
            }
            Event::Rotate => {
                // A compressed log that moves up leaves its name unused, as a renamed file does.
                self.may_warn |= self.rotated.iter().any(|log| log.ends_with(".gz"));
                self.rotate();
            }
        }
    }

    fn edit(&mut self, edit: Edit, after_refusal: AfterRefusal) {
        let (earlier, before) = (self.settings, self.p.snapshot());
        self.configure(earlier.edited(edit, self.scenario));
        let output = self.p.command(RUN).arg("--json").output().unwrap();
        if output.status.success() {
            assert!(earlier.mode != "HISTORIC" || self.settings.mode == "HISTORIC");
            self.may_warn |= !matches!(edit, Edit::MoreRetries);
            return self.check(Load::last_of(&serde_json::from_slice(&output.stdout).unwrap()));
        }
        assert_says(&String::from_utf8_lossy(&output.stderr), &["has changed", "--full-refresh"]);
        assert_eq!(self.p.snapshot(), before);
        match after_refusal {
            AfterRefusal::Undo => self.configure(earlier),
            AfterRefusal::FullRefresh => {
                self.may_warn = true;
                self.check(self.p.run_with(&["--full-refresh"]));
            }
        }
    }

    fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.p.pipeline(&settings.pipeline(self.scenario));
    }

    /// The newest line of each key, or every line if there is no key.
    fn expected(&self) -> String {
        let settings = self.settings;
        let mut newest = BTreeMap::new();
        for (cursor, (Fields { id, region, value }, file)) in self.lines.iter().enumerate() {
            let key = match (settings.has_key(), settings.has_region_in_key) {
                (false, _) => cursor.to_string(),
                (true, false) => id.to_string(),
                (true, true) => format!("{id},{region}"),
            };
            let value = if settings.has_null_values && *value == "NA" { "" } else { value };
            let file = if settings.has_file_column { file } else { "-" };
            newest.insert(key, (cursor, format!("{cursor},{id},{region},{value},{file}")));
        }
        let in_order: BTreeMap<_, _> = newest.into_values().collect();
        in_order.into_values().collect::<Vec<_>>().join(" | ")
    }

    fn check(&mut self, load: Load) {
        self.outcomes.push(outcome(&self.p, &load));
        let warnings = &load.0["warnings"];
        if !std::mem::take(&mut self.may_warn) {
            for warning in warnings.as_array().unwrap() {
                assert_says(warning.as_str().unwrap(), &["duplicate keys"]);
            }
        }
        let live = if self.settings.mode == "HISTORIC" { "IsCurrent" } else { "TRUE" };
        let file = if self.settings.has_file_column { "file" } else { "'-'" };
        let query = format!("SELECT n, id, region, v, {file} FROM t WHERE {live} ORDER BY n");
        assert_eq!(self.p.rows(&query), self.expected(), "{:?} {warnings}", self.settings);
    }
}

/// Gives the outcome of each run.
fn play(p: Project, scenario: Scenario, mode: &'static str, events: &[Event]) -> Vec<String> {
    let settings = Settings::new(mode);
    let mut world = World {
        p,
        scenario,
        settings,
        lines: Vec::new(),
        rotated: Vec::new(),
        names_used: 0,
        may_warn: false,
        outcomes: Vec::new(),
    };
    world.configure(settings);
    world.write(LOG, Fields { id: 0, region: "eu", value: "a" });
    for event in [&Event::Run].into_iter().chain(events).chain([&Event::Run]) {
        world.apply(event);
    }
    world.outcomes
}

fn history(most_events: usize) -> impl Strategy<Value = (Scenario, Vec<Event>)> {
    let scenarios = vec![Scenario::OneFile, Scenario::Folder, Scenario::FolderOfDistinctKeys];
    (select(scenarios), prop::collection::vec(event(), 1..=most_events))
}

proptest! {
    #![proptest_config(config_for_each_destination())]

    #[test]
    fn through_edits_and_renames_the_target_equals_the_source(histories in in_each_mode(history(29))) {
        for (mode, (scenario, events)) in histories {
            play(Project::new(), scenario, mode, &events);
        }
    }
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn every_destination_has_the_same_rows_and_counts(histories in in_each_mode(history(19))) {
        for (mode, (scenario, events)) in histories {
            assert_alike(|p| play(p, scenario, mode, &events));
        }
    }
}
