//! Sets a source's columns against those that the rules name.

use loadline_model::{Column, ColumnType, Error, Json, Result, is_among};
use loadline_plan::Mask;
use loadline_state::StreamState;

use crate::load::resume::start::{Progress, Start};
use crate::source::columns::SourceColumns;
use crate::source::restart::Discovery;

/// A rule that names no column hides nothing, and the values that were meant would be loaded.
pub(crate) fn require_columns(start: &Start<'_>, columns: &SourceColumns) -> Result<()> {
    let (load, rules) = (start.load, &start.settings().rules);
    let lacking = rules.named().filter(|(_, it)| Column::find(&columns.given, it).is_none());
    for (rule, name) in lacking {
        let earlier = start.stored().filter(|_| !start.rebuilds).map(StreamState::source_columns);
        let earlier = earlier.filter(|columns| Column::find(columns, name).is_some());
        let is_optional = load.listed.iter().any(|it| is_among(name, &it.optional_columns));
        let successor = columns.given.iter().find(|it| {
            let is_new = earlier.as_ref().is_some_and(|all| Column::find(all, &it.name).is_none());
            is_new && rules.hiding(name).is_some() && rules.hiding(&it.name).is_none()
        });

        // A rule may be meant for the stored values of a column that left the source before it.
        let was_stored = start.stored_for_target().is_some_and(|state| {
            state.hides(name)
                || start.joined_target().is_some_and(|it| Column::find(&it.columns, name).is_some())
        });
        let is_for_stored = earlier.is_none() && rules.hiding(name).is_some() && was_stored;
        let hint = match successor {
            Some(new) => {
                format!("if it is now `{}`, hide that too; else remove the rule", new.name)
            }
            // One batch of files need not have every column.
            None if is_optional || is_for_stored || (start.has_items && earlier.is_some()) => {
                continue;
            }
            None => {
                let names: Vec<_> = columns.given.iter().map(|it| it.name.as_str()).collect();
                format!("the columns that it gives are: {}", names.join(", "))
            }
        };
        let source = &load.source;
        let fault = format!("`{rule}` names `{name}`, which the source `{}` lacks", source.name);
        return Err(Error::configuration(fault).at(source.origin.of(rule)).hint(hint));
    }
    Ok(())
}

/// The hidden columns for the next state. A file that lacks one does not make it unknown.
pub(crate) fn hidden_columns(start: &Start<'_>, columns: &SourceColumns) -> Vec<Column> {
    let earlier = start.stored_for_target().filter(|_| start.has_items);
    let earlier = earlier.iter().flat_map(|state| &state.hidden_columns);
    let lacking = earlier.filter(|it| Column::find(&columns.given, &it.name).is_none());
    let is_hidden = |it: &&Column| start.settings().rules.hiding(&it.name).is_some();
    columns.given.iter().chain(lacking).filter(is_hidden).cloned().collect()
}

/// Rows that another stream or tool has loaded are not this one's to change.
pub(super) fn unhidden_warning(start: &Start<'_>) -> Option<String> {
    let target = start.joined_target().filter(|it| it.has_rows && start.latest.is_none())?;
    let rules = &start.settings().rules;
    let is_stored = |name: &str| Column::find(&target.columns, rules.new_name(name)).is_some();
    let (rule, name) = rules.named().find(|(_, it)| rules.hiding(it).is_some() && is_stored(it))?;
    Some(format!(
        "`{}` has rows from elsewhere, whose `{name}` is left as it is; `{rule}` applies to the \
         rows of this load",
        start.load.target
    ))
}

/// A hash is of a value's text, so under another type the same value may have another.
pub(super) fn rehashed(start: &Start<'_>, columns: &SourceColumns) -> Option<Discovery> {
    use ColumnType::{Integer, Null};

    let is_guarded = start.changes.iter().any(|change| change.alters_values);
    let state = start.stored_for_target().filter(|_| !is_guarded && !start.replaces())?;
    let rules = &start.settings().rules;
    // A load that keeps no progress writes every other column anew.
    let matters = |name: &str| match start.progress {
        Progress::Trusted | Progress::Outdated => true,
        Progress::Unused => is_among(rules.new_name(name), start.load.mode.key()),
        Progress::SourceRebuilt(_) | Progress::Lost(_) => false,
    };
    let hashed = columns.given.iter().filter(|it| rules.mask_of(&it.name) == Some(Mask::Hash));
    hashed.filter(|it| matters(&it.name)).find_map(|Column { name, column_type }| {
        match (&Column::find(&state.hidden_columns, name)?.column_type, column_type) {
            (Null, _) | (_, Null) | (Integer { .. }, Integer { .. }) => None,
            (from, to) => (from != to).then(|| Discovery::OtherSetting {
                name: name.clone(),
                from: Json::from(from.to_string()),
                to: Json::from(to.to_string()),
            }),
        }
    })
}
