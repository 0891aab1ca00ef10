//! How rows are to be staged: where they are bound, and what is done to them on the way.

use chrono::NaiveDateTime;
use loadline_model::{TableName, TimeZone};
use loadline_plan::{SchemaChange, Shape, SystemColumns};
use loadline_state::StreamId;
use serde::{Deserialize, Serialize};

use super::destination::Target;
use super::survey::Question;
use super::write::Write;

/// What the workbench must know before it reads a row. The cursor goes by the source's names.
#[derive(Debug)]
pub struct Staging<'a> {
    /// The target's name.
    pub table: &'a TableName,
    /// Whether the rows make the table or join it.
    pub placement: Placement<'a>,
    /// What is done to the rows.
    pub shape: &'a Shape,
    /// The columns that are added to them.
    pub added: AddedColumns<'a>,
    /// The columns that identify, order and group them.
    pub roles: ColumnRoles<'a>,
    /// Whether the target's columns may change.
    pub schema_change: SchemaChange,
    /// The zone of values that have none.
    pub timezone: TimeZone,
    /// For a merge of items, in which only the edited rows of a changed item replace stored ones.
    pub edit_tracking: Option<EditTracking<'a>>,
    /// Whether all the rows are to be added as they are, so that they may go straight to the destination.
    pub may_pass_through: bool,
    /// Set for a workbench that [is distributed](super::workbench::Workbench::is_distributed).
    pub forecast: Option<Forecast>,
}

/// What will be asked of the rows. A cluster must know that beforehand, since its tasks keep none.
#[derive(Debug, Clone)]
pub struct Forecast {
    /// In the order in which they will be asked.
    pub questions: Vec<Question>,
    /// The write, but for the deletes that may yet be inferred.
    pub write: Write,
}

/// How staged rows stand to the table that exists.
#[derive(Debug, Clone, Copy)]
pub enum Placement<'a> {
    /// They make the table anew, whatever columns it had.
    NewTable,
    /// They take this table's place, as far as `schema_change` lets their columns differ.
    Replaces(&'a Target),
    /// They join this table's rows.
    Joins(&'a Target),
}

/// The columns that a load adds for its own bookkeeping.
#[derive(Debug)]
pub struct AddedColumns<'a> {
    /// Their names.
    pub system: &'a SystemColumns,
    /// The time to fill them with, in UTC.
    pub now: NaiveDateTime,
    /// The column that names the source.
    pub label: Option<Label<'a>>,
    /// Whether the stored rows are all this source's, so that a new label is theirs too.
    pub owns_stored_rows: bool,
    /// The column that has marked deleted rows until now. A new mark starts as its copy.
    pub earlier_deleted_column: Option<&'a str>,
    /// The source's column that says when a version began, if that is not `now`.
    pub valid_from: Option<&'a str>,
    /// The place in the source's log at which a change feed's snapshot stands.
    pub snapshot_commit: i64,
}

/// Tells one source's rows from those of the target's other sources.
#[derive(Debug, Clone, Copy)]
pub struct Label<'a> {
    /// The target's column.
    pub column: &'a str,
    /// The value that this source's rows have in it.
    pub source: &'a str,
}

/// The columns that have a meaning to a write. Each list may be empty.
#[derive(Debug, Default)]
pub struct ColumnRoles<'a> {
    /// Only one staged row is kept for each value of these.
    pub key: &'a [String],
    /// Which row that is, where the cursor does not tell.
    pub on_tie: OnTie,
    /// They tell which of two rows is newer.
    pub cursor: Vec<String>,
    /// A write speaks only for the stored rows that agree in these with a staged row.
    pub partition: &'a [String],
    /// They divide the target's files, in a destination that has any.
    pub partition_by: &'a [String],
}

/// What happens when two staged rows have the same key and cursor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnTie {
    /// The later one in the source is kept.
    #[default]
    LastWins,
    /// The load fails.
    Fail,
}

/// Where the hashes of each item's rows are kept.
#[derive(Debug)]
pub struct EditTracking<'a> {
    /// Whose items they are.
    pub stream: &'a StreamId,
    /// The number of the receipt that this load will have.
    pub sequence: u64,
    /// The source's column of ids, which a rename changes and a hash therefore leaves out.
    pub item_column: Option<String>,
    /// Whether items have left the source. Their rows may be stored, and their hashes are not.
    pub has_gone_items: bool,
    /// Whether any item that is read has been loaded before, and so may have hashes.
    pub has_known_items: bool,
    /// Set if all the items are read again under a changed definition.
    pub rereading: Option<Rereading>,
}

/// Each key is to keep the row that it had, as that row now reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rereading {
    /// The items whose content is as it was, so that a row which differs has not been edited.
    pub unchanged_items: Vec<String>,
    /// The column that has named each row's item until now.
    pub earlier_item_column: Option<String>,
}

impl<'a> Staging<'a> {
    /// Leaves the rows as they are.
    pub(crate) fn plain(table: &'a TableName, placement: Placement<'a>, key: &'a [String]) -> Self {
        Self {
            table,
            placement,
            shape: const { &Shape::NONE },
            added: AddedColumns {
                system: const { &SystemColumns::NONE },
                now: NaiveDateTime::default(),
                label: None,
                owns_stored_rows: false,
                earlier_deleted_column: None,
                valid_from: None,
                snapshot_commit: 0,
            },
            roles: ColumnRoles { key, ..ColumnRoles::default() },
            schema_change: SchemaChange::Evolve,
            timezone: TimeZone::UTC,
            edit_tracking: None,
            may_pass_through: false,
            forecast: None,
        }
    }
}

impl<'a> Placement<'a> {
    /// The table whose rows stay.
    pub fn joined(self) -> Option<&'a Target> {
        match self {
            Self::Joins(target) => Some(target),
            Self::NewTable | Self::Replaces(_) => None,
        }
    }
}
