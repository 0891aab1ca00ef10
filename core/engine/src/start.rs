//! What a load starts from: the stored state, as far as it can still be trusted.

use loadline_model::{
    Column, ColumnType, Descriptor, Discontinuity, Json, Result, ScanPlan, same_name,
};
use loadline_plan::{Load, SchemaChange, Shape, SyncMode, SystemColumns, WriteMode};
use loadline_state::{Definition, Receipt, StreamId, StreamState, Watermark};
use serde_json::json;

use crate::columns::SourceColumns;
use crate::journal::random_id;
use crate::resume::{self, Change, Decision, Reading, Situation, TargetFacts};
use crate::survey::Survey;
use crate::{Journal, Target, definition, schema_changed};

/// Begins the mark of a table that had rows of unknown origin when it was marked.
const ADOPTED: &str = "adopted-";

/// What a load has learnt of its source before it reads.
pub(crate) struct SourceFacts<'a> {
    pub(crate) connector: &'a Descriptor,
    /// `None` if it is taken to be the data that it was.
    pub(crate) identity: Option<String>,
    /// Whether it is the data that was loaded, under another identity.
    pub(crate) has_moved: bool,
}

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
    pub(crate) definition: Definition,
    /// The load's own, and a mark of deleted rows that it has inherited.
    pub(crate) system: SystemColumns,
    /// The settings whose change this load must make right in the stored rows.
    pub(crate) changes: Vec<Change>,
    pub(crate) progress: Progress,
    facts: TargetFacts,
    is_same_source: bool,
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

impl Start {
    /// With no `source`, it is taken to be as it was.
    pub(crate) fn find(
        load: &Load,
        stream: &StreamId,
        source: Option<SourceFacts<'_>>,
        rebuild: bool,
        journal: &Journal<'_>,
    ) -> Result<Self> {
        let mut start = Self::as_stored(load, stream, source.as_ref(), rebuild, journal)?;
        let mut earlier = None;
        if let Some(target) = start.target.as_ref().filter(|_| !rebuild) {
            let survey = Survey { load, stream, stored: start.stored.as_ref(), target, journal };
            if target.has_rows {
                start.facts = survey.facts(&start.definition, start.facts.may_hold_own_rows)?;
            }
            let applies = start.facts.may_hold_own_rows || start.stored_for_target().is_some();
            earlier = survey.earlier_definition(&start.definition).filter(|_| applies);
        }
        if let Some(earlier) = &earlier {
            start.inherit_deleted_column(earlier);
        }
        let decision = resume::decide(&Situation {
            table: &load.target,
            now: &start.definition,
            earlier: earlier.as_ref(),
            reading: reading_of(load),
            lost_progress: start.reason_to_fall_back(load, journal.latest(stream)),
            target: start.facts.clone(),
        });
        match decision {
            Decision::GoOn => {}
            Decision::ReadAgain { fallback: Some(reason), changes } => {
                start.progress = Progress::Lost(reason);
                start.changes = changes;
            }
            Decision::ReadAgain { fallback: None, changes } => start.reconcile(changes),
            Decision::Refuse(error) => return Err(error),
        }
        if !start.has_progress() && !is_rereadable(load) && load.is_incremental() {
            start.require_unloaded(stream, journal)?;
        }
        Ok(start)
    }

    /// The start of a load that nothing stands in the way of.
    fn as_stored(
        load: &Load,
        stream: &StreamId,
        source: Option<&SourceFacts<'_>>,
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
            && journal.streams_sharing(stream, &mark).any(|(it, _)| it.target == stream.target);

        let stored_identity = stored.as_ref().map(|state| state.source_identity.clone());
        let identity = source.and_then(|source| source.identity.clone());
        let identity = identity.or(stored_identity.clone()).unwrap_or_else(|| "slices".to_owned());
        let recorded = stored.as_ref().and_then(|state| state.definition.as_ref());
        let mut definition =
            definition::of(load, recorded.map_or_else(random_id, |it| it.salt.clone()));
        definition.parameters = match source {
            Some(source) => definition::shaping_parameters(
                &load.source.params,
                source.connector,
                &definition.salt,
            ),
            None => recorded.map(|it| it.parameters.clone()).unwrap_or_default(),
        };
        let notes = stored.as_ref().and_then(|state| state.notes.clone()).unwrap_or(json!({}));
        let is_carried_on = load.is_incremental() && !replaces && stored.is_some();
        Ok(Self {
            is_same_source: stored_identity.as_ref() == Some(&identity)
                || source.is_some_and(|source| source.has_moved),
            target,
            mark,
            identity,
            replaces,
            stored,
            notes: (latest.is_some() && !rebuild).then_some(notes),
            definition,
            system: load.system.clone(),
            changes: Vec::new(),
            progress: if is_carried_on { Progress::Trusted } else { Progress::Unused },
            facts: TargetFacts {
                may_hold_own_rows: has_rows && !was_rebuilt_by_another,
                ..TargetFacts::default()
            },
        })
    }

    /// A row that was marked as deleted must be live again when it returns, whatever the settings.
    fn inherit_deleted_column(&mut self, earlier: &Definition) {
        let is_in_target = |name: &String| {
            self.target.iter().any(|target| Column::find(&target.columns, name).is_some())
        };
        if self.system.deleted.is_none() && !self.definition.key.is_empty() {
            self.system.deleted = earlier.deleted_column.clone().filter(is_in_target);
            self.definition.deleted_column.clone_from(&self.system.deleted);
        }
    }

    /// A renamed pipeline or source has a new ledger, and would load the same files again.
    fn require_unloaded(&self, stream: &StreamId, journal: &Journal<'_>) -> Result<()> {
        let has_rows = self.kept_target().is_some_and(|target| target.has_rows);
        let mut others = journal.streams_sharing(stream, &self.mark);
        match others.find(|(_, state)| has_rows && state.source_identity == self.identity) {
            Some((other, _)) => Err(resume::cannot_fall_back(&format!(
                "the source `{}` of the pipeline `{}` has loaded {} into `{}` already",
                other.source, other.pipeline, self.identity, stream.target
            ))
            .hint("go on under those names, or rebuild the table with --full-refresh")),
            None => Ok(()),
        }
    }

    fn reason_to_fall_back(&self, load: &Load, latest: Option<&Receipt>) -> Option<String> {
        let (state, table) = (self.trusted()?, &load.target);
        let had_read_rows = latest.is_some_and(|receipt| receipt.event.counts.rows_processed > 0);
        match &self.target {
            None => Some(format!("`{table}` was dropped")),
            Some(target) if state.target.id != self.mark && !target.has_rows => {
                Some(format!("`{table}` was emptied"))
            }
            Some(_) if state.target.id != self.mark => Some(format!("`{table}` was replaced")),
            Some(_) if !self.is_same_source => Some(format!(
                "the source has changed from {} to {}",
                state.source_identity, self.identity
            )),
            Some(_) => (!state.is_incremental() && had_read_rows && !is_rereadable(load))
                .then(|| "the source was not loaded incrementally until now".to_owned()),
        }
    }

    /// Takes in what only the source's plan can show, and says whether to plan again for all rows.
    pub(crate) fn check_plan(
        &mut self,
        load: &Load,
        plan: &ScanPlan,
        columns: &SourceColumns,
    ) -> Result<bool> {
        self.check_columns(load, columns)?;
        let Some(state) = self.trusted() else { return Ok(false) };
        let new_item_column = plan.item_column.as_ref().filter(|name| {
            self.facts.may_hold_own_rows && Column::find(&state.columns, name).is_none()
        });
        let (progress, reason): (fn(String) -> Progress, _) = match &plan.discontinuity {
            Some(Discontinuity::Rebuilt(reason)) => (Progress::SourceRebuilt, Some(reason.clone())),
            Some(Discontinuity::OtherData(reason)) => (Progress::Lost, Some(reason.clone())),
            _ => (Progress::Lost, retyped_cursor(&state.watermarks, &columns.cursor)),
        };
        match (reason, new_item_column) {
            (Some(reason), _) if resume::would_double(reading_of(load), &self.facts) => {
                return Err(resume::cannot_fall_back(&reason));
            }
            (Some(reason), _) => self.progress = progress(reason),
            // Neither an older receipt nor an older plugin tells of this parameter.
            (None, Some(name)) => {
                self.reconcile(vec![
                    Change::of("`file_column`", Json::Null, &**name).altering_values(),
                ]);
            }
            (None, None) => return Ok(false),
        }
        Ok(true)
    }

    fn reconcile(&mut self, changes: Vec<Change>) {
        self.changes = changes;
        if self.progress == Progress::Trusted {
            self.progress = Progress::Outdated;
        }
    }

    /// Under `schema_change: fail`, the source must still have the columns that it always had.
    fn check_columns(&self, load: &Load, columns: &SourceColumns) -> Result<()> {
        let is_strict = load.source.settings.schema_change == SchemaChange::Fail;
        let earlier = self.stored_for_target().into_iter().filter(|_| is_strict);
        let mut names = earlier.flat_map(|state| &state.constant_columns);
        match names.find(|name| Column::find(&columns.all, name).is_none()) {
            Some(name) => Err(schema_changed(&format!("the source has lost the column `{name}`"))),
            None => Ok(()),
        }
    }

    /// The changed settings as one clause.
    pub(crate) fn describe_changes(&self) -> String {
        self.changes.iter().map(Change::to_string).collect::<Vec<_>>().join(", and ")
    }

    /// Tells the user why the load does not simply carry on.
    pub(crate) fn warning(&self, load: &Load) -> Option<String> {
        let mut reasons = Vec::new();
        if let Progress::Lost(reason) | Progress::SourceRebuilt(reason) = &self.progress {
            reasons.push(reason.clone());
        }
        reasons.extend(self.changes.iter().map(Change::to_string));
        if !reasons.is_empty() {
            return Some(format!("{}, so everything is read again", reasons.join(", and ")));
        }
        let was_incremental = self.stored.as_ref().is_some_and(StreamState::is_incremental);
        let is_full = load.source.settings.sync_mode == SyncMode::FullRefresh;
        (was_incremental && is_full && load.mode == WriteMode::Replace).then(|| {
            format!(
                "`{}` was loaded incrementally until now, and this load replaces all of its rows",
                load.target
            )
        })
    }

    /// The state that the load carries on from.
    pub(crate) fn trusted(&self) -> Option<&StreamState> {
        self.stored.as_ref().filter(|_| self.progress == Progress::Trusted)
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
        self.stored.as_ref().filter(|_| self.has_progress()).map_or(&[], |it| &it.watermarks)
    }

    pub(crate) fn position(&self) -> Option<Json> {
        self.trusted()?.position.clone()
    }

    /// Whether rows that the stream has loaded stay in the target.
    pub(crate) fn keeps_rows(&self) -> bool {
        self.facts.may_hold_own_rows && self.notes.is_some()
    }

    /// The table that the rows join, unless they replace it.
    pub(crate) fn kept_target(&self) -> Option<&Target> {
        self.target.as_ref().filter(|_| !self.replaces)
    }

    pub(crate) fn stored_for_target(&self) -> Option<&StreamState> {
        self.stored.as_ref().filter(|state| state.target.id == self.mark)
    }

    /// Whether the source has been seen to give several rows for one value of the present key.
    pub(crate) fn repeats_keys(&self) -> bool {
        self.facts.other_key.is_none()
            && self.stored_for_target().is_some_and(|state| state.repeats_keys)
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

    /// Whether the source is the data that the stream last loaded.
    pub(crate) fn is_same_source(&self) -> bool {
        self.is_same_source
    }

    /// Whether the target's rows, if it has any, are not known to be this source's.
    pub(crate) fn is_first(&self) -> bool {
        self.replaces
            || matches!(self.progress, Progress::Lost(_))
            || self.stored_for_target().is_none()
            || !self.is_same_source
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

pub(crate) fn reading_of(load: &Load) -> Reading {
    match load.is_incremental() {
        _ if load.is_slice => Reading::Slice,
        true => Reading::Increment { is_repeatable: is_rereadable(load) },
        false => Reading::Everything,
    }
}

/// Says which watermark can no longer be compared with its column.
fn retyped_cursor(watermarks: &[Watermark], cursor: &[Column]) -> Option<String> {
    let (Watermark { column: old, .. }, new) =
        watermarks.iter().zip(cursor).find(|(watermark, now)| {
            let is_comparable = watermark.column.column_type.same_kind(&now.column_type);
            watermark.value.is_some() && now.column_type != ColumnType::Null && !is_comparable
        })?;
    Some(format!(
        "the cursor `{}` has changed from {} to {}",
        new.name, old.column_type, new.column_type
    ))
}

fn was_emptied(target: &Target, journal: &Journal<'_>) -> bool {
    let mut marks =
        journal.receipts().iter().filter_map(|receipt| Some(&receipt.state.as_ref()?.target));
    !target.has_rows && marks.any(|mark| mark.had_rows && target.mark.as_ref() == Some(&mark.id))
}
