//! What the reader of a block is told, and what it reports.

use std::ops::Range;

use loadline_sdk::files::Block;
use loadline_sdk::{Bounds, Filter, TimeZone};
use serde::{Deserialize, Serialize};

use crate::rules::Rules;
use crate::syntax::dialect::Dialect;
use crate::types::Spellings;

/// The data of a split.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) file: String,
    pub(crate) block: Block,
    pub(crate) dialect: Dialect,
    /// For each of the file's columns, its place in the schema, if it has one.
    pub(crate) slots: Vec<Option<usize>>,
    /// The header's first two names, by which it is known if it stands among the rows.
    pub(crate) header_start: Option<[String; 2]>,
    /// A row with fewer fields is short.
    pub(crate) least_fields: usize,
    /// A row with more fields is bad.
    pub(crate) most_fields: usize,
    pub(crate) rules: Rules,
    /// Where in the file its rows lie.
    pub(crate) rows: Range<u64>,
    /// Rows before this offset were in the file at the last run.
    pub(crate) new_from: u64,
    pub(crate) spellings: Spellings,
    /// The cursor's columns, by their place in the schema.
    pub(crate) cursor: Vec<usize>,
    /// Rows before this offset have been loaded.
    pub(crate) from: u64,
    pub(crate) timezone: TimeZone,
    pub(crate) growth: Option<Growth>,
}

/// These allow for a block of its own between a CR and its LF.
impl Task {
    pub(crate) fn starts_table(&self) -> bool {
        self.block.offset <= self.rows.start + 1
    }

    pub(crate) fn ends_table(&self) -> bool {
        self.block.range().end + 1 >= self.rows.end
    }
}

/// For a file that has only grown: where its new rows start, and what they must pass to be loaded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Growth {
    pub(crate) offset: u64,
    pub(crate) filter: Filter,
}

/// The report of a split.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) bounds: Vec<Bounds>,
    pub(crate) short_rows: u64,
    pub(crate) total_rows: u64,
    pub(crate) repeated_headers: u64,
    /// Fields whose quote follows a space, and so is a part of them.
    pub(crate) spaced_quotes: u64,
    /// Whether the block holds a quote, and so may read otherwise in another way of quoting.
    pub(crate) has_quotes: bool,
    /// Where the first new record starts that may be several rows between stray quotes.
    pub(crate) swallowed_rows: Option<u64>,
    /// New rows that the filter turns away.
    pub(crate) late_rows: u64,
    /// Zoned columns that took a value with no zone.
    pub(crate) assumed_zone: Vec<String>,
}
