//! Column rules as a receipt holds them. This is a stored format: see `docs/architecture.md` before
//! changing it.

use std::collections::{BTreeMap, BTreeSet};

use loadline_model::same_name;
use serde::{Deserialize, Serialize};

/// The rules that a target's rows obey. The source's names are in lower case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedRules {
    /// A fingerprint of `where`.
    pub condition: Option<String>,
    /// The only columns that were kept, unless all were.
    pub select: Option<BTreeSet<String>>,
    /// The columns that were left out.
    pub exclude: BTreeSet<String>,
    /// The columns that were made NULL.
    pub nulled: BTreeSet<String>,
    /// The columns that were hashed, each with a fingerprint of the key.
    pub hashed: BTreeMap<String, String>,
    /// The target's name for each column that has another there.
    pub rename: BTreeMap<String, String>,
}

/// What the rules do to a column's values. A later one leaves less of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Treatment {
    Kept,
    Hashed,
    Nulled,
    Dropped,
}

impl RecordedRules {
    /// Whether there were no rules.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether they hide something that the `earlier` rules left.
    pub fn hides_more_than(&self, earlier: &Self) -> bool {
        Self { rename: earlier.rename.clone(), ..earlier.tightened_by(self) } != *earlier
    }

    /// Whether `exclude` or `mask` names a column.
    pub fn hides_by_name(&self, column: &str) -> bool {
        let column = column.to_ascii_lowercase();
        self.exclude.contains(&column)
            || self.nulled.contains(&column)
            || self.hashed.contains_key(&column)
    }

    /// What became of one of the source's columns.
    pub fn treatment(&self, column: &str) -> Treatment {
        let column = column.to_ascii_lowercase();
        let is_selected = self.select.as_ref().is_none_or(|select| select.contains(&column));
        if !is_selected || self.exclude.contains(&column) {
            Treatment::Dropped
        } else if self.nulled.contains(&column) {
            Treatment::Nulled
        } else if self.hashed.contains_key(&column) {
            Treatment::Hashed
        } else {
            Treatment::Kept
        }
    }

    /// Whether a column's stored values may differ from those that the `other` rules give.
    pub fn differ_on(&self, other: &Self, column: &str) -> bool {
        let lower = column.to_ascii_lowercase();
        let treatment = self.treatment(column);
        treatment != other.treatment(column)
            || (treatment == Treatment::Hashed && self.hashed[&lower] != other.hashed[&lower])
    }

    /// What one of the source's columns was called in the target.
    pub fn new_name<'a>(&'a self, column: &'a str) -> &'a str {
        self.rename.get(&column.to_ascii_lowercase()).map_or(column, String::as_str)
    }

    /// What one of the target's columns was called in the source.
    pub fn source_name<'a>(&'a self, column: &'a str) -> &'a str {
        self.rename.iter().find(|(_, new)| same_name(new, column)).map_or(column, |(old, _)| old)
    }

    /// What the stored rows obey once they have the `newer` rules' names, and all that those hide
    /// is hidden. This needs no value from the source.
    #[must_use]
    pub fn tightened_by(&self, newer: &Self) -> Self {
        let select = match (&self.select, &newer.select) {
            (Some(own), Some(other)) => Some(own & other),
            (own, other) => own.clone().or_else(|| other.clone()),
        };
        let mut rules = Self {
            condition: self.condition.clone(),
            select,
            exclude: &self.exclude | &newer.exclude,
            nulled: &self.nulled | &newer.nulled,
            hashed: newer.hashed.clone().into_iter().chain(self.hashed.clone()).collect(),
            rename: newer.rename.clone(),
        }
        .normalised();
        if rules.select.is_some() {
            rules.exclude.clone_from(&newer.exclude);
        }
        rules
    }

    /// Without the rules that another one overrides, so that rules of equal effect are equal.
    #[must_use]
    pub fn normalised(self) -> Self {
        let is = |column: &String, treatment| self.treatment(column) == treatment;
        let mut rules = self.clone();
        rules.nulled.retain(|column| is(column, Treatment::Nulled));
        rules.hashed.retain(|column, _| is(column, Treatment::Hashed));
        rules.rename.retain(|column, _| !is(column, Treatment::Dropped));
        if let Some(select) = &mut rules.select {
            select.retain(|column| !is(column, Treatment::Dropped));
        }
        rules
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rules(json: Value) -> RecordedRules {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn tightening_hides_what_either_hides_and_reveals_nothing() {
        for (stored, newer, expected) in [
            (json!({"exclude": ["a"]}), json!({"exclude": ["b"]}), json!({"exclude": ["a", "b"]})),
            (json!({"exclude": ["a"]}), json!({"select": ["a", "b"]}), json!({"select": ["b"]})),
            (json!({"select": ["a"]}), json!({"select": ["b"]}), json!({"select": []})),
            (json!({"nulled": ["a"]}), json!({"hashed": {"a": "1"}}), json!({"nulled": ["a"]})),
            (json!({"hashed": {"a": "1"}}), json!({"nulled": ["a"]}), json!({"nulled": ["a"]})),
            (
                json!({"hashed": {"a": "1"}}),
                json!({"hashed": {"a": "2"}}),
                json!({"hashed": {"a": "1"}}),
            ),
            (json!({"rename": {"a": "b"}}), json!({"condition": "1"}), json!({})),
        ] {
            assert_eq!(rules(stored).tightened_by(&rules(newer)), rules(expected));
        }
    }
}
