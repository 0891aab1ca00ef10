//! The rules for a changed definition: which changes go on, which read again, and which are refused.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

use loadline_model::{Error, Json, TableName, is_among, same_name};
use loadline_plan::{Load, WriteMode};
use loadline_state::{Definition, RecordedMode, RecordedRules};
use serde_json::json;

use crate::definition::show;

/// All that the decision rests on.
pub(crate) struct Situation<'a> {
    pub(crate) table: &'a TableName,
    pub(crate) now: &'a Definition,
    /// What the target's rows were loaded under, unless none of them can be this stream's.
    pub(crate) earlier: Option<&'a Definition>,
    pub(crate) extent: Extent,
    /// Why the stored progress no longer says what the target holds, whatever the definition.
    pub(crate) lost_progress: Option<String>,
    pub(crate) target: TargetFacts,
}

/// How much of its source a load reads on each run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Everything,
    /// What is new. If it `is_repeatable`, a key or a cursor tells which rows are loaded already.
    Increment {
        is_repeatable: bool,
    },
    /// One of a series of files. The earlier ones cannot be read again.
    Slice,
}

/// What the target's rows show.
#[derive(Debug, Clone, Default)]
pub(crate) struct TargetFacts {
    pub(crate) may_hold_own_rows: bool,
    /// It keeps versions, and this load has not been writing to it beside the one that makes them.
    pub(crate) is_history: bool,
    pub(crate) has_zoned_column: bool,
    /// Set if it was loaded under another key.
    pub(crate) other_key: Option<OtherKey>,
}

/// How rows that were loaded under one key fit another.
#[derive(Debug, Clone, Default)]
pub(crate) struct OtherKey {
    pub(crate) columns: Vec<String>,
    /// How many values of the new key are in several rows.
    pub(crate) repeated: u64,
    /// A column of the new key that some rows were loaded without.
    pub(crate) unfilled: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    GoOn,
    /// With no `fallback`, the source and the target are what they were.
    ReadAgain {
        fallback: Option<String>,
        changes: Vec<Change>,
    },
    Refuse(Error),
}

/// A setting that differs from the one that the stored rows were loaded under.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Change {
    /// As a message names it.
    setting: String,
    /// Its earlier and its present value, unless only their fingerprints are known.
    values: Option<(Json, Json)>,
    /// What is said of it, which is most often that it has changed.
    verb: &'static str,
    /// Whether a row that is read again may no longer equal its stored copy.
    pub(crate) alters_values: bool,
}

pub(crate) fn decide(situation: &Situation<'_>) -> Verdict {
    if let Some(refusal) = refusal(situation) {
        return Verdict::Refuse(refusal);
    }
    let Situation { now, earlier, extent, .. } = *situation;
    let changes = earlier.map(|earlier| changes(earlier, situation)).unwrap_or_default();
    let has_other_cursor = now.is_incremental
        && earlier.is_some_and(|it| it.is_incremental && !same_names(&it.cursor, &now.cursor));
    let other_cursor = has_other_cursor.then(|| "the cursor has changed".to_owned());
    let fallback = situation.lost_progress.clone().or(other_cursor);
    match &fallback {
        Some(reason) if extent.cannot_be_repeated() && situation.target.may_hold_own_rows => {
            Verdict::Refuse(cannot_fall_back(reason))
        }
        None if changes.is_empty() => Verdict::GoOn,
        _ => Verdict::ReadAgain { fallback, changes },
    }
}

impl Extent {
    pub(crate) fn of(load: &Load) -> Self {
        match load.is_incremental() {
            _ if load.is_slice => Self::Slice,
            true => Self::Increment { is_repeatable: is_rereadable(load) },
            false => Self::Everything,
        }
    }

    /// Whether reading everything again, with the stored progress forgotten, would double rows.
    pub(crate) fn cannot_be_repeated(self) -> bool {
        self == Self::Increment { is_repeatable: false }
    }
}

/// Whether reading the source again from its beginning doubles no row.
pub(crate) fn is_rereadable(load: &Load) -> bool {
    load.mode != WriteMode::Append
        || load.is_captured()
        || !load.source.settings.cursor.is_empty()
        || !load.partition.is_empty()
}

pub(crate) fn cannot_fall_back(reason: &str) -> Error {
    Error::configuration(format!(
        "{reason}, and with neither a key nor a cursor, reading again would double rows"
    ))
    .hint(
        "rebuild the table with --full-refresh from what the source still has, or move the loaded \
         files away and give the source a new name",
    )
}

/// The changes that no reading can make right.
fn refusal(situation: &Situation<'_>) -> Option<Error> {
    let Situation { table, now, earlier, extent, target, .. } = situation;
    let refuse = |change: Change, harm: String, remedy: &str| {
        let hint = format!("{remedy}, or rebuild the table with --full-refresh");
        Some(Error::configuration(format!("{change}, {harm}")).hint(hint))
    };
    let mode_from = |mode: RecordedMode| Change::of("the mode", mode.name(), now.mode.name());
    if target.is_history && now.mode != RecordedMode::Historic {
        let harm = format!("which would destroy the history in `{table}`");
        return refuse(mode_from(RecordedMode::Historic), harm, "set the mode to `historic`");
    }
    if let Some(other) = &target.other_key {
        let from = (!other.columns.is_empty()).then(|| other.columns.join(", "));
        let change = Change::of("the key", from, now.key.join(", "));
        if other.repeated > 0 {
            let harm = format!(
                "and rows of `{table}` would be lost; values of the new key that it repeats: {}",
                other.repeated
            );
            return refuse(change, harm, "restore the key");
        }
        if let Some(column) = &other.unfilled {
            let harm =
                format!("and rows of `{table}` that were loaded without `{column}` would double");
            let remedy = format!(
                "check the name; load `{column}` under the earlier key first, after a `state reset`"
            );
            return refuse(change, harm, &remedy);
        }
    }
    let earlier = earlier.filter(|earlier| !earlier.key.is_empty() && target.may_hold_own_rows)?;
    if now.mode == RecordedMode::Append && *extent != Extent::Everything {
        let harm = format!("so an updated row would stand in `{table}` twice");
        let remedy = format!("restore the mode and its key ({})", earlier.key.join(", "));
        return refuse(mode_from(earlier.mode), harm, &remedy);
    }
    if now.key.is_empty() {
        return None;
    }
    let is_remasked = |it: &&String| earlier.rules.differ_on(&now.rules, now.rules.source_name(it));
    if let Some(column) = earlier.key.iter().find(is_remasked).filter(|it| is_among(it, &now.key)) {
        let harm = format!("so no row would be found in `{table}` by its key");
        let change = Change::unshown(&format!("the mask of `{column}`, or its `mask_key`,"));
        return refuse(change, harm, "restore it");
    }
    let columns =
        |it: &Definition| [it.system_columns.clone(), it.history_columns.clone()].concat();
    if !is_subset(&columns(earlier), &columns(now)) {
        let [from, to] = [earlier, now].map(|it| columns(it).join(", "));
        let harm = format!("so `{table}` would keep columns that are no longer kept up to date");
        let change = Change::of("the list of system columns", from, to);
        return refuse(change, harm, "restore their names");
    }
    if !now.system_columns.is_empty() && !same_names(&earlier.key, &now.key) {
        let change = Change::of("the key", earlier.key.join(", "), now.key.join(", "));
        let harm = format!("so the key hashes in `{table}` would be wrong");
        return refuse(change, harm, "restore the key");
    }
    None
}

/// The changes that reading again makes right.
fn changes(earlier: &Definition, situation: &Situation<'_>) -> Vec<Change> {
    let Situation { now, extent, target, .. } = situation;
    let only_adds_rows = *extent == Extent::Everything && now.key.is_empty();
    if only_adds_rows || *extent == Extent::Slice {
        return Vec::new();
    }
    let mut changes = match earlier.mode {
        RecordedMode::Replace => Vec::new(),
        _ => changes_of_writing(earlier, now),
    };
    changes.extend(changes_of_reading(earlier, now, target));
    changes
}

/// The changes to which rows are kept, and to the columns that are added.
fn changes_of_writing(earlier: &Definition, now: &Definition) -> Vec<Change> {
    let has_key = !now.key.is_empty();
    let mut changes = Vec::new();
    // Stored rows get a history's columns only when a load writes, which an idle one does not.
    let begins_history = now.mode == RecordedMode::Historic && earlier.mode != now.mode;
    if (has_key && earlier.key.is_empty()) || (begins_history && now.is_incremental) {
        changes.push(Change::of("the mode", earlier.mode.name(), now.mode.name()));
    }
    if !earlier.key.is_empty() && !is_subset(&now.key, &earlier.key) {
        changes.push(Change::of("the key", earlier.key.join(", "), now.key.join(", ")));
    }
    if earlier.skips_null_cursor
        && !now.skips_null_cursor
        && now.is_incremental
        && !now.cursor.is_empty()
    {
        changes.push(Change::of("`null_cursor`", "skip", "include"));
    }
    if earlier.constant_terms.is_some() && earlier.constant_terms != now.constant_terms {
        changes.push(Change::unshown("a constant in `watermark`"));
    }
    if now.source_column.is_some() && differ(&earlier.source_column, &now.source_column) {
        let [from, to] = [earlier, now].map(|it| it.source_column.clone());
        changes.push(Change::of("`source_column`", from, to));
    }
    if has_key && earlier.soft_deletes && !now.soft_deletes {
        changes.push(Change::unshown("`delete_missing`, which was `soft`,"));
    }
    if has_key
        && earlier.deleted_column.is_some()
        && differ(&earlier.deleted_column, &now.deleted_column)
    {
        let [from, to] = [earlier, now].map(|it| it.deleted_column.clone());
        changes.push(Change::of("`deleted_column`", from, to));
    }
    changes
}

/// The changes after which the same data may give other values.
fn changes_of_reading(earlier: &Definition, now: &Definition, target: &TargetFacts) -> Vec<Change> {
    let mut changes = Vec::new();
    if earlier.timezone != now.timezone && target.has_zoned_column {
        changes
            .push(Change::of("`timezone`", &*earlier.timezone, &*now.timezone).altering_values());
    }
    if earlier.shape != now.shape {
        changes.push(Change::unshown("the query or a column's rule").altering_values());
    }
    if earlier.rules.condition != now.rules.condition {
        changes.push(Change::unshown("`where`"));
    }
    // What the new rules hide has been hidden by now, so these reveal something.
    if earlier.rules
        != (RecordedRules { condition: earlier.rules.condition.clone(), ..now.rules.clone() })
    {
        changes.push(Change::unshown("`select`, `exclude`, `mask` or `mask_key`"));
    }
    let names: BTreeSet<_> = earlier.parameters.keys().chain(now.parameters.keys()).collect();
    for name in names {
        let [from, to] = [earlier, now].map(|it| json!(it.parameters.get(name)));
        if from != to {
            changes.push(Change::of(&format!("`{name}`"), from, to).altering_values());
        }
    }
    changes
}

impl Change {
    pub(crate) fn of(setting: &str, from: impl Into<Json>, to: impl Into<Json>) -> Self {
        Self { values: Some((from.into(), to.into())), ..Self::unshown(setting) }
    }

    fn unshown(setting: &str) -> Self {
        Self {
            setting: setting.to_owned(),
            values: None,
            verb: "has changed",
            alters_values: false,
        }
    }

    pub(crate) fn new_columns(names: &[String]) -> Self {
        let verb = if names.len() == 1 { "is a new column" } else { "are new columns" };
        Self { verb, ..Self::unshown(&format!("`{}`", names.join("`, `"))) }
    }

    /// A repair is loaded as if a setting had changed, and no stored row were known to be right.
    pub(crate) fn repair() -> Self {
        Self { verb: "is given", ..Self::unshown("--repair") }
    }

    pub(crate) fn is_of(&self, parameter: &str) -> bool {
        self.setting.trim_matches('`') == parameter
    }

    pub(crate) fn altering_values(self) -> Self {
        Self { alters_values: true, ..self }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.setting, self.verb)?;
        match &self.values {
            Some((from, to)) => write!(f, " from {} to {}", show(from), show(to)),
            None => Ok(()),
        }
    }
}

fn same_names(a: &[String], b: &[String]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_name(a, b))
}

pub(crate) fn is_subset(some: &[String], all: &[String]) -> bool {
    some.iter().all(|name| all.iter().any(|other| same_name(name, other)))
}

fn differ(a: &Option<String>, b: &Option<String>) -> bool {
    !same_names(a.as_slice(), b.as_slice())
}
