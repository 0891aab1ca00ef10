//! The one value that says what staged rows do to their target. Its filters go by the source's names.

use std::collections::BTreeMap;

use loadline_model::{Error, Filter};
use loadline_state::Counts;
use serde::{Deserialize, Serialize};

/// What to write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Write {
    /// The staged rows become the table. Every first load begins with one of these.
    Replace,
    /// They are added.
    Append {
        /// The stored rows to remove first.
        superseded: Option<Superseded>,
        /// The staged rows to leave out.
        overlap: Overlap,
    },
    /// Each takes the place of the stored row with its key, or is added.
    Merge(KeyedWrite),
    /// Each that differs closes its key's version, and opens the next.
    History(KeyedWrite),
    /// They are added to the earlier parts of a first load.
    AddPart,
    /// They end a first load in parts, whose rows go if they have a staged key or one on the stage's
    /// list. No reader has seen those rows, so they leave no version or mark behind.
    CompleteParts,
    /// They are added to a log of changes, after a `truncate` that voids all that it has so far.
    RestartLog,
    /// They are a feed's changes, in their order.
    Changes(ChangeWrite),
}

/// What a feed's changes do to their target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ChangeWrite {
    /// Each key gets its last row, or loses the one that it has.
    Merge(KeyedWrite),
    /// Each key gets a version for each transaction that has changed it.
    History(KeyedWrite),
    /// Whole rows are added, and removed one copy at a time.
    Keyless,
    /// Each change is added. An update of the `key` is a delete and an insert.
    #[allow(missing_docs)]
    Log { key: Vec<String> },
}

/// The rules of a write by key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyedWrite {
    /// The stored rows to remove first.
    pub superseded: Option<Superseded>,
    /// Which row stays where a staged and a stored one have the same key.
    pub winner: Winner,
    /// Set if a key that is read again may no longer match its stored copy.
    pub guard: Option<DoublingGuard>,
    /// The stored rows that have left the source.
    pub deletes: Option<DeletedRows>,
    /// Whether rows that leave are removed, and not only marked. A history closes them either way.
    pub deletes_hard: bool,
    /// Whether a row that fails `where` leaves its key's stored row alone, as that may be another's.
    pub spares_stored: bool,
    /// The source's columns whose change updates a history's current version, and opens no new one.
    pub amended: Vec<String>,
    /// Whether a key that has several live rows is left with one, even if they are all right.
    pub collapses_keys: bool,
    /// Whether each staged row is known to be a change, and so need not be compared with a stored one.
    pub overwrites: bool,
}

/// The stored rows that the staged ones take the place of, besides those with their keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Superseded {
    /// Those that pass this.
    Rows(Filter),
    /// Those of changed items.
    Items {
        /// The source's column of ids.
        column: String,
        /// The items.
        ids: Vec<String>,
        /// Whether to fail if an item has no stored row while some stored rows name no item.
        must_be_found: bool,
    },
    /// Those in the partitions that were staged.
    Partitions,
}

/// What an append does with staged rows that an earlier load may have added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Overlap {
    /// It adds them again.
    Ignore,
    /// It drops those that equal a stored row in these columns.
    Drop(Vec<String>),
    /// It drops them too, after each has given its stored copy the columns that the copy lacks.
    Reconcile {
        /// The source's columns that the stored rows have values in.
        shared_columns: Vec<String>,
        /// Set if a row that is read again may no longer match its stored copy.
        guard: Option<DoublingGuard>,
        /// If there are any, a stored row gives way to one that differs and has its values in these.
        key: Vec<String>,
    },
}

/// Which of two rows with one key stays.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Winner {
    /// The staged one.
    #[default]
    Staged,
    /// The stored one, if the staged one has an older cursor.
    NewerCursor {
        /// Whether the cursor's columns compare in turn. If not, a row is older only if none of
        /// them is newer.
        is_tuple: bool,
        /// Passes the rows whose cursor does not lie in the future. Other stored rows never stay.
        is_past: Filter,
        /// Whether a staged row with no cursor counts as older. Suppose that the source has both
        /// `(1, NULL)` and `(1, 5)`. The first is read on every run and the second is not, so the
        /// first must keep losing.
        null_is_oldest: bool,
    },
}

/// Stops a load that would add a row again only because it now reads differently.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DoublingGuard {
    /// The source's columns that the stored rows have values in.
    pub shared_columns: Vec<String>,
    /// Passes the rows that an earlier load has read.
    pub read_before: Filter,
    /// What to fail with. The count of stored rows that no longer match is added to its message.
    pub refusal: Error,
}

/// How deleted rows are found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum DeletedRows {
    /// They were all to be read, and were not.
    Missing(MissingRows),
    /// Their keys are on the stage's list, which a read of the source's keys has confirmed.
    Listed,
}

/// The stored rows that should have been staged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MissingRows {
    /// Those that pass this.
    InWindow(Filter),
    /// Those that pass this, and lie in a partition that was staged.
    InSlice(Filter),
}

/// What a write did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Written {
    /// The rows processed, inserted, updated and deleted.
    pub counts: Counts,
    /// Rows that an append dropped as overlap.
    pub overlap_dropped: u64,
    /// Whether several staged rows had one key.
    pub repeats_keys: bool,
    /// Whether a change needed a stored row that the target lacks. The write must then be undone.
    pub lacks_rows: bool,
    /// Whether the target has any row now.
    pub has_rows: bool,
    /// For the user to read.
    pub warnings: Vec<String>,
    /// Warnings that end in a count of rows, by the text before it, so that the counts can be added up.
    pub tallies: BTreeMap<String, u64>,
}

impl Written {
    /// Adds what the same write did to other rows.
    pub fn add(&mut self, other: Self) {
        let Self { counts, overlap_dropped, repeats_keys, lacks_rows, has_rows, warnings, tallies } =
            other;
        self.counts += counts;
        self.overlap_dropped += overlap_dropped;
        self.repeats_keys |= repeats_keys;
        self.lacks_rows |= lacks_rows;
        self.has_rows |= has_rows;
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        for (text, count) in tallies {
            *self.tallies.entry(text).or_default() += count;
        }
    }

    /// Its warnings and its tallies.
    pub(crate) fn into_warnings(self) -> Vec<String> {
        let tallies = self.tallies.into_iter().map(|(text, count)| format!("{text}: {count}"));
        self.warnings.into_iter().chain(tallies).collect()
    }
}
