//! What a load starts from: the stored state, as far as it can still be trusted.

use loadline_model::{Column, ColumnType, Discontinuity, Error, Json, Result, ScanPlan, same_name};
use loadline_plan::{Load, SchemaChange, Shape, SyncMode, WriteMode};
use loadline_state::{StreamId, StreamState, Watermark};

use crate::columns::SourceColumns;
use crate::journal::random_id;
use crate::{Journal, Target, schema_changed};

/// Begins the mark of a table that had rows of unknown origin when it was marked.
const ADOPTED: &str = "adopted-";

pub(crate) struct Start {
    pub(crate) target: Option<Target>,
    /// The target's mark after this load. A new one tells every other stream to fall back.
    pub(crate) mark: String,
    /// What the source calls its data.
    pub(crate) identity: String,
    /// The rows that the target has now are to go.
    pub(crate) replaces: bool,
    /// The stream's state as it is stored.
    pub(crate) stored: Option<StreamState>,
    /// The connector's notes on the stream.
    pub(crate) notes: Option<Json>,
    is_trusted: bool,
    /// The source was built anew, so a row that it lacks has been deleted.
    was_rebuilt: bool,
    /// The target may hold rows of this stream's.
    may_hold_own_rows: bool,
    /// Why the stored state was given up, if that needs saying.
    pub(crate) warning: Option<String>,
}

impl Start {
    /// With no `identity`, the source is taken to be the one that it was.
    pub(crate) fn find(
        load: &Load,
        stream: &StreamId,
        identity: Option<String>,
        rebuild: bool,
        journal: &Journal<'_>,
    ) -> Result<Self> {
        let target = journal.destination().target(&load.target)?;
        let latest = journal.latest(stream);
        let stored = latest.and_then(|receipt| receipt.state.clone());
        let replaces = rebuild || load.mode == WriteMode::Replace;
        let kept = target.as_ref().filter(|target| !replaces && !was_emptied(target, journal));
        let has_rows = kept.is_some_and(|target| target.has_rows);
        let mark = kept
            .and_then(|target| target.mark.clone())
            .unwrap_or_else(|| format!("{}{}", if has_rows { ADOPTED } else { "" }, random_id()));
        let was_rebuilt_by_another = !mark.starts_with(ADOPTED)
            && stored.as_ref().is_some_and(|state| state.target.id != mark)
            && journal.sharers(stream, &mark).any(|(other, _)| other.target == stream.target);

        let identity = identity
            .or_else(|| Some(stored.as_ref()?.source_identity.clone()))
            .unwrap_or_else(|| "slices".to_owned());
        let notes = latest.filter(|_| !rebuild).map(|_| {
            stored
                .as_ref()
                .and_then(|state| state.notes.clone())
                .unwrap_or(Json::Object(Default::default()))
        });
        let mut start = Self {
            notes,
            was_rebuilt: false,
            target,
            mark,
            identity,
            replaces,
            stored,
            is_trusted: load.is_incremental() && !replaces,
            may_hold_own_rows: has_rows && !was_rebuilt_by_another,
            warning: None,
        };
        let had_read_rows = latest.is_some_and(|receipt| receipt.event.counts.rows_processed > 0);
        if let Some(reason) =
            start.trusted().and_then(|state| start.doubt(state, load, had_read_rows))
        {
            start.fall_back(load, &reason)?;
        }
        if has_rows && load.is_incremental() && start.trusted().is_none() && !is_rereadable(load) {
            start.require_unloaded(stream, journal)?;
        }
        let was_incremental = start.stored.as_ref().is_some_and(StreamState::is_incremental);
        if was_incremental
            && load.mode == WriteMode::Replace
            && load.source.settings.sync_mode == SyncMode::FullRefresh
        {
            start.warning = Some(format!(
                "`{}` was loaded incrementally until now, and this load replaces all of its rows",
                load.target
            ));
        }
        Ok(start)
    }

    /// A renamed pipeline or source has a new ledger, and would load the same files again.
    fn require_unloaded(&self, stream: &StreamId, journal: &Journal<'_>) -> Result<()> {
        let mut sharers = journal.sharers(stream, &self.mark);
        match sharers.find(|(_, state)| state.source_identity == self.identity) {
            Some((other, _)) => Err(would_double(&format!(
                "the source `{}` of the pipeline `{}` has loaded {} into `{}` already",
                other.source, other.pipeline, self.identity, stream.target
            ))
            .hint("go on under those names, or rebuild the table with --full-refresh")),
            None => Ok(()),
        }
    }

    fn doubt(&self, state: &StreamState, load: &Load, had_read_rows: bool) -> Option<String> {
        let identity = &self.identity;
        let cursor = &load.source.settings.cursor;
        let names = state.watermarks.iter().map(|watermark| &watermark.column.name);
        let same_cursor =
            names.len() == cursor.len() && names.zip(cursor).all(|(old, new)| same_name(old, new));
        let table = &load.target;
        match &self.target {
            None => Some(format!("`{table}` was dropped")),
            Some(target) if state.target.id != self.mark && !target.has_rows => {
                Some(format!("`{table}` was emptied"))
            }
            Some(_) if state.target.id != self.mark => Some(format!("`{table}` was replaced")),
            Some(_) if state.source_identity != *identity => {
                Some(format!("the source has changed from {} to {identity}", state.source_identity))
            }
            Some(_) if !state.is_incremental() => (had_read_rows && !is_rereadable(load))
                .then(|| "the source was not loaded incrementally until now".to_owned()),
            Some(_) => (!same_cursor).then(|| "the cursor has changed".to_owned()),
        }
    }

    /// Falls back if a watermark can no longer be compared with its column, and says whether it did.
    pub(crate) fn check_cursor(&mut self, load: &Load, cursor: &[Column]) -> Result<bool> {
        let changed = self.watermarks().iter().zip(cursor).find(|(watermark, now)| {
            let is_comparable = watermark.column.column_type.same_kind(&now.column_type);
            watermark.value.is_some() && now.column_type != ColumnType::Null && !is_comparable
        });
        let Some((Watermark { column: old, .. }, new)) = changed else { return Ok(false) };
        self.fall_back(
            load,
            &format!(
                "the cursor `{}` has changed from {} to {}",
                new.name, old.column_type, new.column_type
            ),
        )
        .map(|()| true)
    }

    /// Falls back if the source cannot carry on, and says whether it did.
    pub(crate) fn check_continuity(&mut self, load: &Load, plan: &ScanPlan) -> Result<bool> {
        let reason = match &plan.discontinuity {
            Some(Discontinuity::Rebuilt(reason) | Discontinuity::OtherData(reason))
                if self.trusted().is_some() =>
            {
                reason
            }
            _ => return Ok(false),
        };
        self.was_rebuilt = matches!(plan.discontinuity, Some(Discontinuity::Rebuilt(_)));
        self.fall_back(load, reason).map(|()| true)
    }

    pub(crate) fn keeps_rows(&self) -> bool {
        self.may_hold_own_rows && self.notes.is_some()
    }

    /// Under `schema_change: fail`, the source must still have the columns that it always had.
    pub(crate) fn check_columns(&self, load: &Load, columns: &SourceColumns) -> Result<()> {
        let is_strict = load.source.settings.schema_change == SchemaChange::Fail;
        let earlier = self.stored_for_target().into_iter().filter(|_| is_strict);
        let mut names = earlier.flat_map(|state| &state.constant_columns);
        match names.find(|name| Column::find(&columns.all, name).is_none()) {
            Some(name) => Err(schema_changed(&format!("the source has lost the column `{name}`"))),
            None => Ok(()),
        }
    }

    fn fall_back(&mut self, load: &Load, reason: &str) -> Result<()> {
        if !is_rereadable(load) && self.may_hold_own_rows {
            return Err(would_double(reason).hint(
                "rebuild the table with --full-refresh from what the source still has, or move the \
                 loaded files away and give the source a new name",
            ));
        }
        self.is_trusted = false;
        self.warning = Some(format!("{reason}, so everything is read again"));
        Ok(())
    }

    pub(crate) fn trusted(&self) -> Option<&StreamState> {
        self.stored.as_ref().filter(|_| self.is_trusted)
    }

    pub(crate) fn watermarks(&self) -> &[Watermark] {
        self.trusted().map_or(&[], |state| &state.watermarks)
    }

    pub(crate) fn position(&self) -> Option<Json> {
        self.trusted()?.position.clone()
    }

    /// The table that the rows join, unless they replace it.
    fn kept_target(&self) -> Option<&Target> {
        self.target.as_ref().filter(|_| !self.replaces)
    }

    fn stored_for_target(&self) -> Option<&StreamState> {
        self.stored.as_ref().filter(|state| state.target.id == self.mark)
    }

    pub(crate) fn repeats_keys(&self) -> bool {
        self.stored_for_target().is_some_and(|state| state.repeats_keys)
    }

    /// Whether rows are compared on fewer columns than before, or on nothing but the cursor.
    pub(crate) fn has_lost_columns(&self, columns: &SourceColumns) -> bool {
        let compared = self.constant_columns(columns).len();
        self.stored_for_target().is_some_and(|state| compared < state.constant_columns.len())
            || (compared <= columns.cursor.len() && compared < columns.all.len())
    }

    /// Types that a source which infers them must start from.
    pub(crate) fn known_columns(&self, load: &Load) -> Vec<Column> {
        if load.shape == Shape::NONE {
            return self.kept_target().map(|target| target.columns.clone()).unwrap_or_default();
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
    pub(crate) fn is_first(&self) -> bool {
        self.replaces
            || (self.warning.is_some() && !self.was_rebuilt)
            || self.stored_for_target().is_none_or(|state| state.source_identity != self.identity)
    }

    /// The source's columns in which every row that this stream has loaded has its value.
    pub(crate) fn constant_columns(&self, columns: &SourceColumns) -> Vec<String> {
        let filled = self.kept_target().filter(|target| target.has_rows);
        let earlier = filled.and(self.stored_for_target());
        let is_constant = |name: &&String| {
            filled.is_none_or(|target| Column::find(&target.columns, name).is_some())
                && earlier.is_none_or(|state| {
                    state.constant_columns.iter().any(|old| same_name(old, name))
                })
        };
        columns.names().filter(is_constant).cloned().collect()
    }
}

/// Whether reading the source again from its beginning doubles no row.
pub(crate) fn is_rereadable(load: &Load) -> bool {
    load.mode != WriteMode::Append
        || !load.source.settings.cursor.is_empty()
        || !load.partition.is_empty()
}

fn would_double(reason: &str) -> Error {
    Error::configuration(format!(
        "{reason}, and with neither a key nor a cursor, reading again would double rows"
    ))
}

fn was_emptied(target: &Target, journal: &Journal<'_>) -> bool {
    let mut marks =
        journal.receipts().iter().filter_map(|receipt| Some(&receipt.state.as_ref()?.target));
    !target.has_rows && marks.any(|mark| mark.had_rows && target.mark.as_ref() == Some(&mark.id))
}
