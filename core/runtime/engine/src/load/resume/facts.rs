//! All that is known of a load before it reads a row.

use chrono::{DateTime, Utc};
use loadline_model::{Column, ColumnType, Descriptor, same_name};
use loadline_plan::{Load, WriteMode};
use loadline_state::{Receipt, StreamId, StreamState};

use super::changes::OtherKey;
use crate::options::Backfill;
use crate::ports::destination::Target;

pub(crate) struct Facts<'a, 'r> {
    pub(crate) load: &'a Load,
    pub(crate) stream: &'a StreamId,
    /// Those of every load in the same plan.
    pub(crate) planned_streams: &'a [StreamId],
    /// Whether the user has asked for a full refresh.
    pub(crate) rebuilds: bool,
    /// Whether the user has asked for a repair.
    pub(crate) repairs: bool,
    pub(crate) backfill: Option<Backfill>,
    pub(crate) now: DateTime<Utc>,
    /// Every stream's latest receipt.
    pub(crate) receipts: &'r [Receipt],
    /// Where the destination is.
    pub(crate) location: Option<String>,
    pub(crate) target: Option<Target>,
    pub(crate) rows: RowFacts,
    /// `None` if the source was not asked, and is taken to be as it was.
    pub(crate) source: Option<SourceFacts<'a>>,
    /// Random, for a target that needs a new mark.
    pub(crate) new_mark: String,
    /// Random, for a stream that has no definition yet.
    pub(crate) new_salt: String,
}

/// What the target's rows show of how they were loaded.
#[derive(Debug, Default)]
pub(crate) struct RowFacts {
    /// They are versions, and this load has not been writing beside the one that makes them.
    pub(crate) is_history: bool,
    /// Set if they were loaded under another key.
    pub(crate) other_key: Option<OtherKey>,
    /// How many closed versions a full refresh erases.
    pub(crate) erased_versions: u64,
}

/// What the source says of itself.
pub(crate) struct SourceFacts<'a> {
    pub(crate) connector: &'a Descriptor,
    /// `None` for a slice, since each slice is another file of the same data.
    pub(crate) identity: Option<String>,
    /// Whether it knows itself to be the data that was loaded, under another identity.
    pub(crate) has_moved: bool,
    /// For a new stream, the others whose data it knows itself to be, though that lay elsewhere.
    pub(crate) moved_from: Vec<StreamId>,
    /// Whether it consists of items, such as files.
    pub(crate) has_items: bool,
}

impl<'r> Facts<'_, 'r> {
    pub(super) fn latest(&self) -> Option<&'r Receipt> {
        self.receipts.iter().find(|receipt| receipt.stream() == self.stream)
    }

    pub(super) fn stored(&self) -> Option<&'r StreamState> {
        self.latest()?.state.as_ref()
    }

    /// The other streams that have loaded into the table with this mark.
    pub(super) fn streams_sharing_target(
        &self,
        mark: &str,
    ) -> impl Iterator<Item = (&'r StreamId, &'r StreamState)> {
        let all = self.receipts.iter().filter_map(|it| Some((it.stream(), it.state.as_ref()?)));
        all.filter(move |(other, state)| *other != self.stream && state.target.id == mark)
    }

    /// The other streams that have loaded this source's data into the target as it now is.
    pub(super) fn streams_of_same_data(
        &self,
        identity: &str,
    ) -> impl Iterator<Item = (&'r StreamId, &'r StreamState)> {
        let has_moved = |other| self.source.iter().any(|it| it.moved_from.contains(other));
        let others = self.other_streams();
        others.filter(move |(other, state)| state.source_identity == identity || has_moved(*other))
    }

    /// The other streams that have loaded into the target as it now is.
    pub(crate) fn other_streams(&self) -> impl Iterator<Item = (&'r StreamId, &'r StreamState)> {
        let mark = self.target.iter().flat_map(|target| &target.mark);
        mark.flat_map(|mark| self.streams_sharing_target(mark))
    }

    /// What the load costs besides the rows that it replaces.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (erased, table) = (self.rows.erased_versions, &self.load.target);
        let erasure = (erased > 0).then(|| {
            format!("closed versions of `{table}` that --full-refresh erases for good: {erased}")
        });
        // A source keeps its log for a change feed whether or not anyone reads it.
        let own = self.stored().filter(|_| !self.load.source.settings.cdc);
        let replaces = self.rebuilds || self.load.mode == WriteMode::Replace;
        let ousted = own.into_iter().chain(self.other_states().filter(|_| replaces));
        let left = ousted.filter_map(|state| state.feed.as_ref()).map(|feed| {
            format!(
                "`{table}` is no longer loaded by the change capture `{feed}`; unless another table is, \
                 the source keeps its log until you run the earlier load with --drop-slot"
            )
        });
        erasure.into_iter().chain(left).collect()
    }

    pub(super) fn other_states(&self) -> impl Iterator<Item = &'r StreamState> {
        self.other_streams().map(|(_, state)| state)
    }

    /// The target's column of that type whose name ends so, unless a source has given it.
    pub(super) fn added_column(&self, ending: &str, column_type: &ColumnType) -> Option<&Column> {
        let is_given = |name: &str| {
            let mut states = self.stored().into_iter().chain(self.other_states());
            states.any(|state| Column::find(&state.columns, name).is_some())
                || self.load.shape.columns.iter().any(|rule| same_name(&rule.new_name, name))
        };
        // Only an entity's system columns have a prefix.
        let is_named =
            |name: &str| name == ending || (self.load.id.is_some() && name.ends_with(ending));
        let mut columns = self.target.as_ref()?.columns.iter();
        columns
            .find(|it| is_named(&it.name) && it.column_type == *column_type && !is_given(&it.name))
    }
}
