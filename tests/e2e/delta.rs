//! Delta Lake on disk, beside Python's `deltalake` and Polars. Each of these tests chooses its own destination.

mod faults;
mod others;
pub(crate) mod races;
mod source;
mod upkeep;
mod written;

use std::fs;
use std::ops::Deref;

use serde_json::Value;

use crate::destination::Kind;
use crate::project::{Project, stdout};
use crate::python;

const BY_ID: &str = r#""cursor_field": "id""#;
const MERGED: &str = r#""cursor_field": "n", "primary_key": "id""#;

/// A project that loads into the folder `lake`.
struct Lake(Project);

impl Lake {
    fn new() -> Self {
        Self(Project::on(Kind::Delta))
    }

    /// The actions of one kind in each version of `t`.
    fn actions(&self, kind: &str) -> Vec<Vec<Value>> {
        let entry = |version| fs::read(self.path(&format!("lake/t/_delta_log/{version:020}.json")));
        let of_kind = |entry: Vec<u8>| {
            let actions = serde_json::Deserializer::from_slice(&entry).into_iter::<Value>();
            actions.map(|action| action.unwrap()[kind].take()).filter(|it| !it.is_null()).collect()
        };
        (0..).map_while(|version| entry(version).ok()).map(of_kind).collect()
    }

    fn versions(&self) -> usize {
        self.actions("commitInfo").len()
    }

    /// How many files the last version of `t` added and removed.
    fn last_change(&self) -> [usize; 2] {
        ["add", "remove"].map(|kind| self.actions(kind).last().unwrap().len())
    }

    /// The names in a folder that end so, sorted.
    fn names(&self, folder: &str, ending: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name.ends_with(ending));
        names.sort();
        names
    }

    fn data_files(&self) -> usize {
        self.names("lake/t", ".parquet").len()
    }
}

impl Deref for Lake {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Project {
    /// Runs Python in the project's folder, and gives what it prints.
    #[track_caller]
    fn python(&self, code: &str) -> String {
        stdout(&python::peer(&self.path(""), code).output().unwrap()).trim().to_owned()
    }
}
