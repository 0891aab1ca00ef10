//! What the last run learnt of each block of a file.

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::values::Spelling;
use loadline_sdk::{Bounds, Column, Filter, Json, Result, TimeZone, Value, from_json, same_name};
use serde::{Deserialize, Serialize};

use crate::notes::Reading;

/// An index of any other version is ignored, which costs one full read and nothing else.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Index {
    version: u32,
    pub(crate) basis: Basis,
    pub(crate) entries: Vec<Entry>,
    #[serde(default)]
    pub(crate) reading: Option<Reading>,
}

/// All that the bounds depend on, besides the blocks' own bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) header: u64,
    pub(crate) cursor: Vec<Column>,
    pub(crate) spellings: Vec<Spelling>,
    pub(crate) timezone: TimeZone,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub(crate) block: Block,
    /// One for each column of the cursor.
    pub(crate) bounds: Vec<Bounds>,
}

impl Index {
    pub(crate) fn new(basis: Basis, entries: Vec<Entry>, reading: Reading) -> Self {
        Self { version: FORMAT_VERSION, basis, entries, reading: Some(reading) }
    }

    pub(crate) fn from_position(position: &Json) -> Option<Self> {
        from_json::<Self>(position).ok().filter(|index| index.version == FORMAT_VERSION)
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        self.entries.iter().map(|entry| entry.block).collect()
    }

    /// Where the indexed rows end.
    pub(crate) fn end(&self) -> u64 {
        self.entries.last().map_or(0, |entry| entry.block.range().end)
    }

    /// The block's entry, if the block is unchanged.
    pub(crate) fn entry(&self, block: Block) -> Option<&Entry> {
        let found =
            self.entries.binary_search_by_key(&block.offset, |entry| entry.block.offset).ok()?;
        Some(&self.entries[found]).filter(|entry| entry.block == block)
    }

    /// Whether any of an entry's rows can pass the filter.
    pub(crate) fn may_match(&self, entry: &Entry, filter: &Filter) -> bool {
        filter.may_match(&|name| {
            entry
                .bounds
                .get(self.basis.cursor.iter().position(|column| same_name(&column.name, name))?)
        })
    }

    /// Whether every indexed byte is still there, given the blocks that the file has now.
    pub(crate) fn is_prefix_of(&self, file: &TextFile, now: &[Block]) -> Result<bool> {
        match self.blocks().split_last() {
            Some((last, complete)) => {
                Ok(now.starts_with(complete) && last.is_in(file, &mut Vec::new())?)
            }
            None => Ok(true),
        }
    }

    /// Whether the file has since got shorter, or lost its oldest rows.
    pub(crate) fn lost_rows_by(&self, later: &Self) -> bool {
        later.end() < self.end()
            || self.least().zip(later.least()).is_some_and(|(old, new)| old < new)
    }

    fn least(&self) -> Option<&Value> {
        let leasts = self.entries.iter().filter_map(|entry| entry.bounds.first()?.least.as_ref());
        leasts.reduce(|least, next| if next < least { next } else { least })
    }
}
