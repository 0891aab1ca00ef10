//! What the ledger keeps of a file: how many rows were loaded, and their hash.
//!
//! Each save changes a workbook's bytes, so only its rows can show that it is the same, or has grown.

use std::collections::HashMap;

use loadline_sdk::files::{Held, Recogniser};
use loadline_sdk::{Item, Json, Result, from_json, to_json};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::grid::Cell;
use crate::table::{Table, Tables};

/// A file whose position has any other version counts as changed.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Position {
    version: u32,
    pub(crate) rows: usize,
    hash: u64,
}

impl Position {
    /// That of a sheet with no rows, which is the beginning of any other.
    pub(crate) const EMPTY: Self = Self { version: FORMAT_VERSION, rows: 0, hash: 0 };

    pub(crate) fn read(position: &Json) -> Option<Self> {
        from_json(position).ok()
    }

    /// As the ledger keeps it, with the name of the sheet.
    pub(crate) fn stored(self, table: Option<&Table>) -> Result<Json> {
        let mut json = to_json(&self)?;
        json["sheet"] = table.map(|it| it.sheet.as_str()).into();
        Ok(json)
    }

    /// Those of a table's first row, its first two, and so on. A value is hashed with its column's
    /// name, so a column that is added or moved changes only the rows that fill it.
    fn along(table: &Table) -> impl Iterator<Item = Self> {
        let mut hasher = Xxh3::new();
        table.rows().iter().zip(1..).map(move |(row, rows)| {
            let named = |(slot, cell): (usize, Cell<'_>)| {
                let name = table.names[slot].to_ascii_lowercase();
                xxh3_64([&name, "\0", cell.text].concat().as_bytes())
            };
            let filled = table.cells(row).filter(|(_, cell)| !cell.text.is_empty());
            hasher.update(&filled.map(named).fold(0, u64::wrapping_add).to_le_bytes());
            Self { version: FORMAT_VERSION, rows, hash: hasher.digest() }
        })
    }

    pub(crate) fn of(table: &Table) -> Self {
        Self::along(table).last().unwrap_or(Self::EMPTY)
    }

    pub(crate) fn is_beginning_of(self, table: Option<&Table>) -> bool {
        self == Self::EMPTY
            || table.is_some_and(|it| Self::along(it).take(self.rows).last() == Some(self))
    }
}

/// A warning if the sheet that was loaded is still there, but another has come before it.
pub(crate) fn other_sheet_warning(stored: &Json, table: &Table) -> Option<String> {
    let earlier = stored["sheet"].as_str().filter(|name| *name != table.sheet)?;
    table.sheets.iter().any(|name| name == earlier).then(|| {
        format!(
            "{} is now the first, and is read in place of `{earlier}`; set `sheet` to choose",
            table.title()
        )
    })
}

pub(crate) struct LoadedTables<'a> {
    tables: &'a Tables,
    contents: HashMap<Position, usize>,
}

impl<'a> LoadedTables<'a> {
    pub(crate) fn new(tables: &'a Tables) -> Self {
        Self { tables, contents: HashMap::new() }
    }
}

impl Recogniser for LoadedTables<'_> {
    fn learn(&mut self, content: usize, item: &Item) {
        self.contents
            .extend(item.position.as_ref().and_then(Position::read).map(|it| (it, content)));
    }

    fn find_in(&self, path: &str) -> Result<Vec<Held>> {
        let table = self.tables.at(path)?;
        let held = |position: Position| {
            Some(Held::new(*self.contents.get(&position)?, position.rows as u64))
        };
        Ok(table.iter().flat_map(|table| Position::along(table)).filter_map(held).collect())
    }
}
