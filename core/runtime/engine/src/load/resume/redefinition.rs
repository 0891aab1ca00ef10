//! Works out what new column rules do to the stored rows, and to the state that describes them.
//!
//! Hiding and renaming need no value from the source, so they reach rows that it no longer has.

use loadline_model::{Column, ColumnType, Error, Result, is_among, same_name};
use loadline_plan::{Mask, WriteMode};
use loadline_state::{Definition, RecordedRules, StreamState, Treatment};

use super::changes::{self, Verdict};
use super::earlier::earlier_definition;
use super::facts::Facts;
use super::start::Start;
use super::{as_stored, reason_to_fall_back, situation};
use crate::ports::alteration::AlteredColumn;

/// What is to be committed before the load itself.
pub(crate) struct Redefinition<'a> {
    /// The load's start, as if nothing had changed.
    pub(crate) start: Start<'a>,
    pub(crate) columns: Vec<AlteredColumn>,
    pub(crate) definition: Definition,
    /// `None` for a stream that has only been backfilled.
    pub(crate) state: Option<StreamState>,
}

/// The rules that the stored rows obey now, and those that they are to obey.
struct Tightening<'a> {
    start: &'a Start<'a>,
    earlier: &'a Definition,
    after: &'a RecordedRules,
}

/// `None` if the stored rows already obey the rules, or are about to go.
pub(crate) fn of<'a>(facts: &Facts<'a, '_>) -> Result<Option<Redefinition<'a>>> {
    if facts.rebuilds || facts.load.mode == WriteMode::Replace {
        return Ok(None);
    }
    let start = as_stored(facts);
    let is_own_table = facts.stored().is_none_or(|it| it.target.id == start.mark);
    let earlier = facts.latest().filter(|_| is_own_table && facts.target.is_some());
    let Some(earlier) = earlier.and_then(|_| earlier_definition(facts, &start)) else {
        return Ok(None);
    };
    let after = earlier.rules.tightened_by(&start.definition.rules);
    if after == earlier.rules {
        return Ok(None);
    }

    let tightening = Tightening { start: &start, earlier: &earlier, after: &after };
    let columns = tightening.altered_columns()?;
    let mut definition = Definition { rules: after.clone(), ..earlier.clone() };
    // A receipt that is older than definitions is taken to have the present key.
    let is_recorded = facts.stored().is_none_or(|state| state.definition.is_some());
    let key = definition.key.iter_mut().filter(|_| is_recorded);
    for column in key.chain(&mut definition.cursor) {
        *column = tightening.new_name(column);
    }

    // What is dropped cannot be brought back, so a load that will be refused must drop nothing.
    let mut situation = situation(facts, &start, Some(&definition));
    situation.lost_progress = reason_to_fall_back(facts, &start);
    if definition.key != earlier.key {
        situation.target.other_key = None;
    }
    if let Verdict::Refuse(error) = changes::decide(&situation) {
        return Err(error);
    }
    let state = facts.stored().map(|state| tightening.state(state, &definition));
    Ok(Some(Redefinition { start, columns, definition, state }))
}

impl Tightening<'_> {
    fn new_name(&self, column: &str) -> String {
        self.after.new_name(self.earlier.rules.source_name(column)).to_owned()
    }

    /// What is newly done to a column's values. The name is one that the earlier rules gave.
    fn treatment(&self, column: &str) -> Treatment {
        let source_name = self.earlier.rules.source_name(column);
        let is_label = is_among(column, self.start.settings().source_column.as_slice());
        // `select` leaves a stored column that the source no longer gives, until a rule names it.
        let fate = |rules: &RecordedRules| {
            (rules.treatment(source_name), rules.hides_by_name(source_name))
        };
        match fate(self.after) {
            now if is_label || now == fate(&self.earlier.rules) => Treatment::Kept,
            (now, _) => now,
        }
    }

    fn altered_columns(&self) -> Result<Vec<AlteredColumn>> {
        let stored = self.start.table.as_read.as_ref().map_or(&[][..], |it| &it.columns);
        let mut altered: Vec<_> = stored.iter().filter_map(|it| self.altered(it)).collect();
        for column in &mut altered {
            if self.start.shares_target && column.new_name.is_none() {
                (column.new_name, column.mask) = (Some(column.name.clone()), Some(Mask::Null));
            }
        }
        let stays = |name: &str| altered.iter().all(|it| !same_name(&it.name, name));
        let obstacle = altered.iter().find_map(|column| {
            let new_name = column.new_name.as_deref().unwrap_or_default();
            match Column::find(stored, new_name).filter(|it| stays(&it.name)) {
                Some(taken) => Some(format!("it has a column `{}` already", taken.name)),
                None => self.obstacle(column, Column::find(stored, &column.name)?),
            }
        });
        let leaves_nothing = self.after.select.as_ref().is_some_and(|it| it.is_empty());
        match obstacle.or(leaves_nothing.then(|| "it would keep no column".to_owned())) {
            Some(obstacle) => Err(Error::configuration(format!(
                "the new column rules cannot be applied to the rows of `{}`, since {obstacle}",
                self.start.load.target
            ))
            .hint("restore the rules, or rebuild the table with --full-refresh")),
            None => Ok(altered),
        }
    }

    fn altered(&self, stored: &Column) -> Option<AlteredColumn> {
        let load = self.start.load;
        let name = load.shape.source_name(&stored.name);
        let loaded = self.start.stored().and_then(|state| Column::find(&state.columns, name));
        // A column that the user has added to the table is not this source's to drop.
        let is_named = (load.source.settings.rules.named())
            .any(|(_, column)| same_name(column, self.earlier.rules.source_name(name)));
        loaded.map(drop).or(is_named.then_some(()))?;

        let renamed = Some(self.new_name(name)).filter(|new_name| !same_name(new_name, name));
        let new_name = Some(renamed.clone().unwrap_or_else(|| stored.name.clone()));
        let (new_name, mask) = match self.treatment(name) {
            Treatment::Kept => (Some(renamed?), None),
            Treatment::Hashed => (new_name, Some(Mask::Hash)),
            Treatment::Nulled => (new_name, Some(Mask::Null)),
            Treatment::Dropped => (None, None),
        };
        let source_type = loaded.unwrap_or(stored).column_type.clone();
        Some(AlteredColumn { name: stored.name.clone(), new_name, mask, source_type })
    }

    fn obstacle(&self, column: &AlteredColumn, stored: &Column) -> Option<String> {
        let (load, name) = (self.start.load, &column.name);
        let is_hashed = column.mask == Some(Mask::Hash);
        let is_cast =
            load.shape.columns.iter().any(|it| same_name(&it.new_name, name) && it.cast.is_some());
        let changes_column = column.new_name.as_ref() != Some(name)
            || (is_hashed && stored.column_type != ColumnType::Text);
        let is_erased = column.new_name.is_none() || column.mask == Some(Mask::Null);
        if is_erased && is_among(name, &self.earlier.key) {
            Some(format!("`{name}` is their key until a run has changed that"))
        } else if (is_erased || is_hashed) && is_among(name, &self.earlier.cursor) {
            Some(format!("`{name}` is their cursor until a run has changed that"))
        } else if !load.shape.is_columnwise() || (is_hashed && is_cast) {
            Some(format!("they have been calculated from `{name}`"))
        } else if is_hashed && load.system.key_hash.is_some() && is_among(name, load.mode.key()) {
            Some(format!("their key hashes are of `{name}`"))
        } else if self.start.shares_target
            && (changes_column || self.start.stored_label().is_none())
        {
            Some(format!("other sources load `{name}` too"))
        } else {
            None
        }
    }

    fn state(&self, stored: &StreamState, definition: &Definition) -> StreamState {
        let mut state = StreamState { definition: Some(definition.clone()), ..stored.clone() };
        state.columns.clear();
        for Column { name, column_type } in &stored.columns {
            let (treatment, source_name) =
                (self.treatment(name), self.earlier.rules.source_name(name));
            let is_known = Column::find(&stored.hidden_columns, source_name).is_some();
            if treatment != Treatment::Kept && !is_known {
                state.hidden_columns.push(Column::new(source_name, column_type.clone()));
            }
            let column_type = match treatment {
                Treatment::Dropped => continue,
                Treatment::Hashed => ColumnType::Text,
                Treatment::Kept | Treatment::Nulled => column_type.clone(),
            };
            state.columns.push(Column::new(self.new_name(name), column_type));
        }
        state.constant_columns.retain(|name| self.treatment(name) != Treatment::Dropped);
        let cursor = state.watermarks.iter_mut().map(|it| &mut it.column.name);
        for name in state.constant_columns.iter_mut().chain(cursor) {
            *name = self.new_name(name);
        }
        if let Some(listing) = &mut state.listing {
            listing.version = None;
        }
        state
    }
}
