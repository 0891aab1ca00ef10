//! What a stream remembers of its guesses, so that it goes on reading its values as it did.

use std::collections::BTreeMap;

use loadline_sdk::values::{Formats, Spelling};
use loadline_sdk::{Error, Json, Result, ScanRequest, from_json};
use serde::{Deserialize, Serialize};

use crate::rules::Rules;
use crate::syntax::dialect::Dialect;
use crate::types::Spellings;

const FORMAT_VERSION: u32 = 1;
/// Every receipt holds the notes, so they must stay small.
const MAX_FILES: usize = 100;

/// How one file was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// The hash of the parameters under which it was guessed. It does not hold under others.
    pub(crate) parameters: u64,
    /// The hash of the header's line.
    pub(crate) header_line: u64,
    pub(crate) dialect: Dialect,
    /// How many of the header's fields were taken for columns.
    pub(crate) width: usize,
    /// Whether another way of quoting could have given other values for the loaded rows.
    pub(crate) relies_on_quoting: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Notes {
    version: u32,
    pub(crate) rules: Rules,
    /// By item, for a scan that has no ledger. With one, each file's index holds its reading.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, Reading>,
    /// The position has them too, but a backfill leaves none, and a changed setting may drop it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) spellings: Spellings,
    /// Those of a load that is not incremental. They hold only for as long as its values fit them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    last_spellings: Spellings,
}

impl Notes {
    pub(crate) fn of(request: &ScanRequest) -> Result<Self> {
        let blank = |rules| Self {
            version: FORMAT_VERSION,
            rules,
            files: BTreeMap::new(),
            spellings: Spellings::new(),
            last_spellings: Spellings::new(),
        };
        let Some(notes) = request.notes.as_ref().filter(|_| request.keeps_rows) else {
            return Ok(blank(Rules::LATEST));
        };
        match notes.get("version").and_then(Json::as_u64) {
            None => Ok(blank(Rules::First)),
            // The notes of another connector have no rules.
            Some(_) if notes.get("rules").is_none() => Ok(blank(Rules::LATEST)),
            Some(version) if version <= FORMAT_VERSION.into() => from_json(notes),
            Some(version) => Err(Error::configuration(format!(
                "a newer csv connector has loaded this stream, and left notes in format {version}"
            ))
            .hint("upgrade Loadline, or rebuild the table with --full-refresh")),
        }
    }

    /// The spellings that loaded rows have settled, less those that a parameter now overrules.
    pub(crate) fn settled_spellings(&self, formats: &Formats) -> Spellings {
        let mut settled = self.last_spellings.clone();
        settled.extend(self.spellings.clone());
        settled.retain(|_, spelling| match spelling {
            Spelling::DecimalPoint | Spelling::DecimalComma => formats.numbers.is_none(),
            Spelling::DayFirst | Spelling::MonthFirst => !formats.has_dates(),
            Spelling::Plain | Spelling::Unambiguous => false,
        });
        settled
    }

    /// Whether a column's values may yet show another spelling than the one that is noted.
    pub(crate) fn may_respell(&self, column: &str) -> bool {
        let column = column.to_ascii_lowercase();
        self.last_spellings.contains_key(&column) && !self.spellings.contains_key(&column)
    }

    pub(crate) fn set_spellings(&mut self, spellings: Spellings, is_incremental: bool) {
        if is_incremental {
            (self.spellings, self.last_spellings) = (spellings, Spellings::new());
        } else {
            self.last_spellings = spellings;
        }
    }

    pub(crate) fn reading_of(&self, id: &str) -> Option<Reading> {
        self.files.get(id).copied()
    }

    /// Replaces the files' readings. Of too many, the last are kept, as the likeliest to grow.
    pub(crate) fn set_readings(&mut self, readings: Vec<(String, Reading)>) {
        self.files = readings.into_iter().rev().take(MAX_FILES).collect();
    }
}
