//! Finds what the target's rows were loaded under, whoever loaded them.

use loadline_model::{ColumnType, Json};
use loadline_plan::SystemColumns;
use loadline_state::{Definition, RecordedRules, StreamId, StreamState};
use serde_json::json;

use super::facts::Facts;
use super::start::Start;
use crate::definition;

/// How rows of the source were read. A receipt that is older than these records has no definition or notes.
#[derive(Clone, Copy)]
pub(super) struct EarlierRead<'r> {
    definition: Option<&'r Definition>,
    notes: Option<&'r Json>,
    pub(super) position: Option<&'r Json>,
}

impl<'r> EarlierRead<'r> {
    /// A stream with no state may still find its source's rows in the target: from its own
    /// backfills, or from the same load under another name.
    pub(super) fn find(facts: &Facts<'_, 'r>, identity: &str) -> Option<Self> {
        let Some(latest) = facts.latest() else {
            // Under a `source_column`, the other name's rows are never taken for this one's.
            let is_labelled = facts.load.source.settings.source_column.is_some();
            let (_, state) = earlier_name(facts, identity).filter(|_| !is_labelled)?;
            return Some(Self::of(state));
        };
        let backfills = latest.backfills.as_ref();
        Some(latest.state.as_ref().map(Self::of).unwrap_or(Self {
            definition: backfills.map(|it| &it.definition),
            notes: backfills.and_then(|it| it.notes.as_ref()),
            position: None,
        }))
    }

    fn of(state: &'r StreamState) -> Self {
        Self {
            definition: state.definition.as_ref(),
            notes: state.notes.as_ref(),
            position: state.position.as_ref().filter(|_| state.feed.is_none()),
        }
    }

    /// An empty object tells the connector that it has loaded rows, and left no notes.
    pub(super) fn notes(self) -> Json {
        self.notes.cloned().unwrap_or(json!({}))
    }
}

/// The stream that this one seems to have been. Another load of the same plan is none.
pub(super) fn earlier_name<'r>(
    facts: &Facts<'_, 'r>,
    identity: &str,
) -> Option<(&'r StreamId, &'r StreamState)> {
    let mut others = facts.streams_of_same_data(identity);
    others.find(|(other, _)| facts.latest().is_none() && !facts.planned_streams.contains(other))
}

/// The load's definition, with the earlier salt so that their fingerprints compare.
pub(super) fn present_definition(
    facts: &Facts<'_, '_>,
    earlier: Option<EarlierRead<'_>>,
) -> Definition {
    let recorded = earlier.and_then(|it| it.definition);
    let salt = recorded.map_or(&facts.new_salt, |it| &it.salt);
    let mut definition = definition::of(facts.load, salt.clone());
    definition.parameters = match &facts.source {
        Some(source) => {
            definition::shaping_parameters(&facts.load.source.params, source.connector, salt)
        }
        None => recorded.map(|it| it.parameters.clone()).unwrap_or_default(),
    };
    definition
}

/// What the target's rows were loaded under, unless none of them can be this stream's.
pub(super) fn earlier_definition(facts: &Facts<'_, '_>, start: &Start<'_>) -> Option<Definition> {
    if !start.may_hold_own_rows && start.stored_for_target().is_none() {
        return None;
    }
    let recorded = EarlierRead::find(facts, &start.identity)?.definition;
    match (facts.stored(), recorded) {
        (Some(_), Some(recorded)) => Some(recorded.clone()),
        (Some(stored), None) => Some(assumed_definition(facts, stored, &start.definition)),
        // Only the way in which values were read carries over.
        (None, borrowed) => borrowed.map(|borrowed| Definition {
            timezone: borrowed.timezone.clone(),
            parameters: borrowed.parameters.clone(),
            rules: RecordedRules {
                condition: start.definition.rules.condition.clone(),
                ..borrowed.rules.clone()
            },
            ..start.definition.clone()
        }),
    }
}

/// A receipt that is older than definitions is taken to have the present one, but for what it and
/// the table show.
fn assumed_definition(facts: &Facts<'_, '_>, stored: &StreamState, now: &Definition) -> Definition {
    let flag = facts.added_column(SystemColumns::DEFAULT_DELETED, &ColumnType::Boolean);
    let flag = flag.filter(|_| !now.key.is_empty() && now.system_columns.is_empty());
    Definition {
        is_incremental: stored.is_incremental(),
        cursor: stored.watermarks.iter().map(|it| it.column.name.clone()).collect(),
        deleted_column: flag.map(|it| it.name.clone()).or(now.deleted_column.clone()),
        rules: RecordedRules::default(),
        ..now.clone()
    }
}
