//! What a load starts from: the stored state, as far as it can still be trusted.

use chrono::{DateTime, Utc};
use loadline_model::{Column, ColumnType, Json, ScanRequest, is_among, same_name};
use loadline_plan::{Load, Settings, Shape, SyncMode, SystemColumns, WriteMode};
use loadline_state::{Definition, PartsRecord, Receipt, StreamId, StreamState, Watermark};

use super::changes::Change;
use super::parts::Parts;
use crate::clock::Clock;
use crate::options::Backfill;
use crate::ports::destination::{TableCommit, Target};
use crate::ports::staging::{Label, Placement};
use crate::source::columns::SourceColumns;

#[derive(Clone)]
pub(crate) struct Start<'a> {
    pub(crate) load: &'a Load,
    pub(crate) stream: &'a StreamId,
    pub(crate) clock: Clock,
    pub(crate) tracking: Tracking,
    pub(crate) progress: Progress,
    /// The settings whose change this load must make right in the stored rows.
    pub(crate) changes: Vec<Change>,
    /// The receipt that the load follows.
    pub(crate) latest: Option<Receipt>,
    /// The connector's notes on the stream.
    pub(crate) notes: Option<Json>,
    /// The position that was stored with them, even if the load does not carry on from it.
    pub(crate) earlier_position: Option<Json>,
    pub(crate) definition: Definition,
    /// The load's own, and a mark of deleted rows that it has inherited.
    pub(crate) system: SystemColumns,

    /// What the source calls its data.
    pub(crate) identity: String,
    /// Whether that is the data that the stream last loaded.
    pub(crate) is_same_source: bool,
    /// For a new stream, the name of a source that has loaded that data into the target.
    pub(crate) earlier_name: Option<String>,
    pub(crate) has_items: bool,
    /// Whether the source's position alone says what is new, even beside a cursor.
    pub(crate) resumes_by_position: bool,

    /// Whether the source is a table, whose old rows have values in a column that it gains.
    pub(crate) is_database: bool,
    /// Whether the stored rows are to be made equal to the source's, whatever was done to either.
    pub(crate) repairs: bool,
    /// Where the destination is.
    pub(crate) location: Option<String>,
    /// The target as it was read.
    pub(crate) table: TableCommit,
    /// Set if it is a first load that can keep its progress.
    pub(crate) parts: Option<Parts>,
    /// The target's mark after this load. A new one tells every other stream to fall back.
    pub(crate) mark: String,
    pub(crate) rebuilds: bool,
    pub(crate) may_hold_own_rows: bool,
    /// Whether the target's rows were loaded under another key.
    pub(crate) has_other_key: bool,
    /// Whether another stream has loaded into the target too.
    pub(crate) shares_target: bool,
    /// False after a backfill or a reset, which leave rows that no ledger knows of.
    pub(crate) follows_plain_load: bool,
}

/// How a load tells which rows are new.
#[derive(Debug, Clone)]
pub(crate) enum Tracking {
    /// It does not, and reads them all.
    Nothing,
    /// The user has named a range, and the stream stays where it is.
    Backfill(Backfill),
    /// The source is the next of a series of files, and holds only what is new.
    Slice,
    /// By watermarks. The connector may keep a position beside them.
    Cursor,
    /// By the connector's position alone.
    Position,
    /// By the ledger of items, and within a new item by watermarks if there is a cursor.
    Ledger,
    /// By a change feed, which is given the position in place of the source.
    Feed(FeedPart),
}

/// What a load takes of a change feed's round.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FeedPart {
    /// If not, it takes the table's snapshot.
    pub(crate) is_changes: bool,
    /// Where the round's snapshots stand in the source's log.
    pub(crate) commit: i64,
    /// The source's clock.
    pub(crate) at: DateTime<Utc>,
}

/// What the stored watermarks, position and ledger are still good for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Progress {
    /// There are none, or the load has no use for them.
    Unused,
    /// The load carries on from them.
    Trusted,
    /// They say what is loaded, but the definition has changed, so everything is read again.
    Outdated,
    /// The source was built anew, for this reason. A row that it lacks has been deleted.
    SourceRebuilt(String),
    /// They say nothing any more, for this reason.
    Lost(String),
}

impl<'a> Start<'a> {
    /// With no `fallback`, the source and the target are what they were.
    pub(super) fn read_again(&mut self, fallback: Option<String>, changes: Vec<Change>) {
        self.changes = changes;
        match fallback {
            Some(reason) => self.progress = Progress::Lost(reason),
            None if self.progress == Progress::Trusted => self.progress = Progress::Outdated,
            None => {}
        }
    }

    /// Adds a change that reading again makes right.
    pub(crate) fn read_again_for(&mut self, change: Change) {
        let changes = self.changes.iter().cloned().chain([change]).collect();
        self.read_again(None, changes);
    }

    pub(crate) fn settings(&self) -> &'a Settings {
        &self.load.source.settings
    }

    pub(crate) fn has_key(&self) -> bool {
        !self.load.mode.key().is_empty()
    }

    pub(crate) fn is_backfill(&self) -> bool {
        matches!(self.tracking, Tracking::Backfill(_))
    }

    pub(crate) fn feed_part(&self) -> Option<FeedPart> {
        if let Tracking::Feed(part) = self.tracking { Some(part) } else { None }
    }

    /// Whether its rows are a feed's changes, and no snapshot.
    pub(crate) fn takes_changes(&self) -> bool {
        self.feed_part().is_some_and(|part| part.is_changes)
    }

    /// Whether every stored row that the source still has is given all of the source's columns.
    pub(crate) fn reconciles(&self) -> bool {
        !self.changes.is_empty() || self.feed_part().is_some_and(|part| !part.is_changes)
    }

    /// Whether the next load starts where this one ends.
    pub(crate) fn advances(&self) -> bool {
        self.load.is_incremental() && !self.is_backfill()
    }

    /// Whether the source is given its position, and has the next one stored.
    pub(crate) fn resumes_source(&self) -> bool {
        matches!(self.tracking, Tracking::Cursor | Tracking::Position | Tracking::Ledger)
    }

    pub(crate) fn label(&self) -> Option<Label<'a>> {
        let column = self.settings().source_column.as_deref()?;
        Some(Label { column, source: &self.load.source.name })
    }

    /// The label, unless this load is the first to add it, so that no stored row has it.
    pub(crate) fn stored_label(&self) -> Option<Label<'a>> {
        let columns = &self.joined_target()?.columns;
        self.label().filter(|label| Column::find(columns, label.column).is_some())
    }

    /// Whether no other source's rows can be mistaken for this one's.
    pub(crate) fn can_tell_own_rows(&self) -> bool {
        self.label().is_some() || !self.shares_target
    }

    /// Whether a stored row with the key of one of the source's is known to be this stream's.
    pub(crate) fn owns_stored_keys(&self) -> bool {
        self.can_tell_own_rows() && self.latest.is_some()
    }

    /// The columns by which a database's appended row is known, even once its values differ.
    pub(crate) fn appended_key(&self) -> Vec<String> {
        let Settings { primary_key, cursor, rules, .. } = self.settings();
        let is_known = (self.is_database || self.load.is_captured())
            && self.load.mode == WriteMode::Append
            && self.load.shape == Shape::NONE
            && self.load.is_incremental()
            && self.owns_stored_keys();
        let mut key: Vec<_> = primary_key.iter().map(|it| rules.new_name(it).to_owned()).collect();
        if !is_known || key.is_empty() || !primary_key.iter().all(|it| rules.keeps(it)) {
            return Vec::new();
        }
        // A row whose cursor has moved is a new row, and its earlier one is kept.
        key.retain(|column| !is_among(column, cursor));
        [key, cursor.clone()].concat()
    }

    /// Whether each stored row of this source's can be found.
    pub(crate) fn can_find_own_rows(&self) -> bool {
        self.stored_label().is_some() || !self.shares_target
    }

    /// Whether the rows that the target has now are to go.
    pub(crate) fn replaces(&self) -> bool {
        self.rebuilds || self.load.mode == WriteMode::Replace
    }

    pub(crate) fn is_part(&self) -> bool {
        matches!(self.parts, Some(Parts::Next(_)))
    }

    /// The parts that this load completes, and their table.
    pub(crate) fn loaded_parts(&self) -> Option<(&TableCommit, &PartsRecord)> {
        if let Some(Parts::Loaded(table, record)) = &self.parts {
            Some((table, record))
        } else {
            None
        }
    }

    pub(crate) fn placement(&self) -> Placement<'_> {
        match &self.loaded_parts().map_or(&self.table, |(table, _)| table).as_read {
            Some(target) if !self.replaces() => Placement::Joins(target),
            Some(target) if !self.rebuilds => Placement::Replaces(target),
            _ => Placement::NewTable,
        }
    }

    /// The table that the rows join, unless they make it anew.
    pub(crate) fn joined_target(&self) -> Option<&Target> {
        self.placement().joined()
    }

    /// The stream's state as it is stored.
    pub(crate) fn stored(&self) -> Option<&StreamState> {
        self.latest.as_ref()?.state.as_ref()
    }

    /// The stored state, if it is about this very table.
    pub(crate) fn stored_for_target(&self) -> Option<&StreamState> {
        self.stored().filter(|state| state.target.id == self.mark)
    }

    /// The state that the load carries on from.
    pub(crate) fn trusted(&self) -> Option<&StreamState> {
        self.stored().filter(|_| self.progress == Progress::Trusted)
    }

    /// The number of the receipt that this load will have.
    pub(crate) fn next_sequence(&self) -> u64 {
        self.latest.as_ref().map_or(1, |receipt| receipt.sequence + 1)
    }

    /// Whether the stored watermarks and ledger say which rows the target holds.
    pub(crate) fn has_progress(&self) -> bool {
        matches!(self.progress, Progress::Trusted | Progress::Outdated)
    }

    /// The watermarks that the load carries on from.
    pub(crate) fn watermarks(&self) -> &[Watermark] {
        self.trusted().map_or(&[], |state| &state.watermarks)
    }

    /// The watermarks that the target's rows reach to, even if everything is read again.
    pub(crate) fn reached_watermarks(&self) -> &[Watermark] {
        self.stored().filter(|_| self.has_progress()).map_or(&[], |it| &it.watermarks)
    }

    pub(crate) fn position(&self) -> Option<Json> {
        self.trusted().filter(|state| state.feed.is_none())?.position.clone()
    }

    /// The position that the stream's receipt has in a change feed.
    pub(crate) fn feed_position(&self) -> Option<&Json> {
        self.trusted().filter(|state| state.feed.is_some())?.position.as_ref()
    }

    /// Whether a source that has not changed can give only rows that the target has. A lookback may
    /// have grown since, an expression may follow the clock, and deletes are inferred from a read.
    pub(crate) fn is_caught_up(&self) -> bool {
        let settings = self.settings();
        matches!(self.tracking, Tracking::Cursor)
            && self.trusted().is_some()
            && self.follows_plain_load
            && !self.replaces()
            && settings.lookback.is_none()
            && settings.watermark.is_none()
            && settings.delete_missing.is_none()
    }

    /// The notes as a receipt holds them, which is not at all if the connector has left none.
    pub(crate) fn stored_notes(&self) -> Option<Json> {
        self.stored().filter(|_| !self.rebuilds)?.notes.clone()
    }

    /// Gives a request what its source needs to read values as it did.
    /// Call this after the request's position is set.
    pub(crate) fn recall_guesses(&self, request: &mut ScanRequest) {
        request.notes.clone_from(&self.notes);
        request.keeps_rows = self.keeps_rows();
        if request.keeps_rows && request.position.is_none() {
            request.unused_position.clone_from(&self.earlier_position);
        }
    }

    /// Whether rows that the stream has loaded stay in the target.
    fn keeps_rows(&self) -> bool {
        self.may_hold_own_rows && self.notes.is_some()
    }

    /// Whether the source has been seen to give several rows for one value of the present key.
    pub(crate) fn repeats_keys(&self) -> bool {
        !self.has_other_key && self.stored_for_target().is_some_and(|state| state.repeats_keys)
    }

    /// Whether rows are compared on fewer columns than before, or on nothing but the cursor.
    pub(crate) fn has_lost_columns(&self, columns: &SourceColumns) -> bool {
        let compared = self.constant_columns(columns).len();
        self.stored_for_target().is_some_and(|state| compared < state.constant_columns.len())
            || (compared <= columns.cursor.len() && compared < columns.all.len())
    }

    /// Whether the rules may hide a value that the stream's earlier rejects show.
    pub(crate) fn hides_more(&self) -> bool {
        let Some(latest) = &self.latest else { return false };
        let backfilled = latest.backfills.as_ref().map(|it| &it.definition);
        let earlier = self.stored().map_or(backfilled, |state| state.definition.as_ref());
        self.definition
            .rules
            .hides_more_than(&earlier.map(|it| it.rules.clone()).unwrap_or_default())
    }

    /// Whether a column's stored values were masked otherwise than they now are.
    pub(crate) fn is_remasked(&self, column: &str) -> bool {
        let (now, earlier) = (&self.definition.rules, self.stored_for_target());
        let earlier = earlier.and_then(|state| state.definition.as_ref());
        earlier.is_some_and(|it| it.rules.differ_on(now, now.source_name(column)))
    }

    /// Types that a source which infers them must start from, by its own names.
    pub(crate) fn known_columns(&self) -> Vec<Column> {
        let rules = &self.settings().rules;
        let hidden = self.stored_for_target().map_or(&[][..], |state| &state.hidden_columns);
        let unruled = |column: Column| {
            let name = rules.source_name(&column.name);
            let is_own = same_name(rules.new_name(name), &column.name);
            let is_plain = rules.hiding(name).is_none() && Column::find(hidden, name).is_none();
            (is_own && is_plain).then(|| Column::new(name, column.column_type))
        };
        self.loaded_columns().into_iter().filter_map(unruled).chain(hidden.to_vec()).collect()
    }

    fn loaded_columns(&self) -> Vec<Column> {
        let load = self.load;
        if load.shape == Shape::NONE {
            return self.joined_target().map(|target| target.columns.clone()).unwrap_or_default();
        }
        // What is to be cast to text should be read as it is written.
        let texts = load
            .shape
            .columns
            .iter()
            .filter(|rule| rule.cast == Some(ColumnType::Text) && rule.expression.is_none());
        let texts = texts.filter(|rule| {
            !load.source.settings.cursor.iter().any(|name| same_name(name, &rule.name))
        });
        let earlier = self.stored_for_target().into_iter().flat_map(|state| state.columns.clone());
        texts.map(|rule| Column::new(&rule.name, ColumnType::Text)).chain(earlier).collect()
    }

    /// Whether the target's rows, if it has any, are not known to be this source's.
    pub(crate) fn is_first_into_target(&self) -> bool {
        self.replaces()
            || matches!(self.progress, Progress::Lost(_))
            || self.stored_for_target().is_none()
            || !self.is_same_source
    }

    /// The source's columns in which every row that this stream has loaded has its value.
    pub(crate) fn constant_columns(&self, columns: &SourceColumns) -> Vec<String> {
        let filled = self.joined_target().filter(|target| target.has_rows);
        let earlier = filled.and(self.stored_for_target());
        let is_constant = |name: &&String| {
            filled.is_none_or(|target| Column::find(&target.columns, name).is_some())
                && earlier.is_none_or(|state| {
                    state.constant_columns.iter().any(|old| same_name(old, name))
                })
                && !self.is_remasked(name)
        };
        columns.names().filter(is_constant).cloned().collect()
    }

    /// The changes, less a repair that the user has asked for.
    pub(crate) fn changed_settings(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| **change != Change::repair())
    }

    /// The changed settings as one clause.
    pub(crate) fn describe_changes(&self) -> String {
        self.changes.iter().map(Change::to_string).collect::<Vec<_>>().join(", and ")
    }

    /// Tells the user why the load does not simply carry on.
    pub(crate) fn warning(&self) -> Option<String> {
        let load = self.load;
        let mut reasons = Vec::new();
        if let Progress::Lost(reason) | Progress::SourceRebuilt(reason) = &self.progress {
            reasons.push(reason.clone());
        }
        reasons.extend(self.changed_settings().map(Change::to_string));
        if !reasons.is_empty() {
            let is_unguarded = self.changes.is_empty()
                && self.may_hold_own_rows
                && !self.has_key()
                && !load.is_captured();
            let risk = match is_unguarded && load.partition.is_empty() {
                true => "; with no key, a row that now has other values is added beside its copy",
                false => "",
            };
            return Some(format!("{}, so everything is read again{risk}", reasons.join(", and ")));
        }
        let is_relabelled = |name: &&String| {
            self.label().is_some_and(|label| label.source != *name) && load.is_incremental()
        };
        if let Some(name) = self.earlier_name.as_ref().filter(is_relabelled) {
            return Some(format!(
                "the source `{name}` has loaded the same data, and its rows stay under that name; \
                 if this is that source, give it its name again and use --full-refresh"
            ));
        }
        let was_incremental = self.stored().is_some_and(StreamState::is_incremental);
        let is_full = load.source.settings.sync_mode == SyncMode::FullRefresh;
        (was_incremental && is_full && load.mode == WriteMode::Replace).then(|| {
            format!(
                "`{}` was loaded incrementally until now, and this load replaces all of its rows",
                load.target
            )
        })
    }
}
