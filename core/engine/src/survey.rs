//! Asks the target what its columns and rows show of how it was loaded.

use loadline_model::{Column, ColumnType, Comparison, Filter, Result, Value, same_name};
use loadline_plan::{Load, SystemColumns};
use loadline_state::{Definition, RecordedMode, StreamId, StreamState};

use crate::resume::{OtherKey, TargetFacts, is_subset};
use crate::{Journal, Target};

/// A target, and the stream that is about to write to it.
pub(crate) struct Survey<'a> {
    pub(crate) load: &'a Load,
    pub(crate) stream: &'a StreamId,
    pub(crate) stored: Option<&'a StreamState>,
    pub(crate) target: &'a Target,
    pub(crate) journal: &'a Journal<'a>,
}

impl Survey<'_> {
    /// What the stream's rows were loaded under. If its receipt is older than definitions, that is
    /// taken to be the present one, but for what the table shows.
    pub(crate) fn earlier_definition(&self, now: &Definition) -> Option<Definition> {
        let stored = self.stored?;
        stored.definition.clone().or_else(|| {
            let flag = self.added_column(SystemColumns::DEFAULT_DELETED, &ColumnType::Boolean);
            let flag = flag.filter(|_| !now.key.is_empty() && now.system_columns.is_empty());
            Some(Definition {
                is_incremental: stored.is_incremental(),
                cursor: stored.watermarks.iter().map(|it| it.column.name.clone()).collect(),
                deleted_column: flag.map(|it| it.name.clone()).or(now.deleted_column.clone()),
                ..now.clone()
            })
        })
    }

    pub(crate) fn facts(&self, now: &Definition, may_hold_own_rows: bool) -> Result<TargetFacts> {
        let is_zoned = |column: &Column| matches!(column.column_type, ColumnType::Instant(_));
        Ok(TargetFacts {
            may_hold_own_rows,
            is_history: now.mode != RecordedMode::Historic && self.is_history()?,
            has_zoned_column: self.target.columns.iter().any(is_zoned),
            other_key: self.other_key(now)?,
        })
    }

    /// The other streams that have loaded into this very table.
    fn others(&self) -> impl Iterator<Item = &StreamState> {
        let marks = self.target.mark.iter();
        marks.flat_map(|mark| self.journal.streams_sharing(self.stream, mark)).map(|(_, it)| it)
    }

    /// The streams whose way of loading this load must fit: itself, or the others if it is new.
    fn predecessors(&self) -> impl Iterator<Item = &StreamState> {
        self.stored.into_iter().chain(self.others().filter(|_| self.stored.is_none()))
    }

    fn is_history(&self) -> Result<bool> {
        let mut recorded = self.predecessors().filter_map(|state| state.definition.as_ref());
        let keeps_versions = |definition: &Definition| {
            definition
                .history_columns
                .iter()
                .any(|it| Column::find(&self.target.columns, it).is_some())
        };
        if recorded.any(keeps_versions) {
            return Ok(true);
        }
        // Neither a backfill nor an older receipt records the mode, so the table must show it.
        let has_written_beside_others = self.stored.is_some() && self.others().next().is_some();
        let [_, to, current] = SystemColumns::VALIDITY;
        let columns = self
            .added_column(to, &ColumnType::TIMESTAMP)
            .zip(self.added_column(current, &ColumnType::Boolean));
        let Some((to, _)) =
            columns.filter(|_| !has_written_beside_others && self.target.mark.is_some())
        else {
            return Ok(false);
        };
        let open_end = Value::parse(SystemColumns::END_OF_TIME, &ColumnType::TIMESTAMP)?;
        let is_open = Filter::compare(&to.name, Comparison::Equal, open_end);
        Ok(self.journal.destination().count(&self.load.target, &is_open)? > 0)
    }

    /// The column of that type whose name ends so, unless a source has given it.
    fn added_column(&self, ending: &str, column_type: &ColumnType) -> Option<&Column> {
        let is_given = |name: &str| {
            let mut states = self.stored.into_iter().chain(self.others());
            states.any(|state| Column::find(&state.columns, name).is_some())
                || self.load.shape.columns.iter().any(|rule| same_name(&rule.new_name, name))
        };
        // Only an entity's system columns have a prefix.
        let is_named =
            |name: &str| name == ending || (self.load.id.is_some() && name.ends_with(ending));
        let mut columns = self.target.columns.iter();
        columns
            .find(|it| is_named(&it.name) && it.column_type == *column_type && !is_given(&it.name))
    }

    fn other_key(&self, now: &Definition) -> Result<Option<OtherKey>> {
        let keyed = self.predecessors().find_map(|state| {
            let earlier = state.definition.as_ref()?;
            let is_same = is_subset(&earlier.key, &now.key) && is_subset(&now.key, &earlier.key);
            (!is_same && earlier.mode != RecordedMode::Replace).then_some((state, earlier))
        });
        let Some((state, earlier)) = keyed.filter(|_| !now.key.is_empty()) else { return Ok(None) };
        let (destination, table) = (self.journal.destination(), &self.load.target);
        let has_column = |name: &String| Column::find(&self.target.columns, name).is_some();
        let mut other = OtherKey { columns: earlier.key.clone(), ..OtherKey::default() };

        for name in now.key.iter().filter(|name| !is_subset(&[name.to_string()], &earlier.key)) {
            let source_name = self.load.shape.source_name(name).to_owned();
            let is_filled = is_subset(&[source_name], &state.constant_columns)
                || (has_column(name)
                    && destination.count(table, &Filter::IsNull(name.clone()))? == 0);
            if !is_filled && self.stored.is_some() {
                other.unfilled = Some(name.clone());
            }
        }
        // Rows that were appended with no key are versions of it, and the newest is to stay.
        if !earlier.key.is_empty()
            && now.key.iter().all(has_column)
            && !is_subset(&earlier.key, &now.key)
        {
            let is_current =
                earlier.history_columns.last().filter(|it| has_column(it)).map(|column| {
                    let is_true = Filter::compare(column, Comparison::Equal, Value::Boolean(true));
                    Filter::any([is_true, Filter::IsNull(column.clone())])
                });
            other.repeated =
                destination.count_repeated(table, &now.key, &Filter::all(is_current))?;
        }
        Ok(Some(other))
    }
}
