//! Makes a load of each table that a set chooses.

use std::collections::BTreeMap;

use loadline_model::{Error, FoundTable, Json, Params, Result, TableName, is_among};
use loadline_plan::{
    ListedTable, Load, Mode, Plan, SourceSpec, Step, TablePattern, TableSet, WriteMode,
};

use super::Listings;
use super::inherit::{Inherited, Layer, MODE, Offer, TARGET};
use super::set::{PreparedSet, UnusedSetting, full_name, set_id};
use crate::ports::workbench::{Condition, Queries};

/// A plan in which each listed set has become its loads. A set that remains could not be listed.
pub(crate) struct Expanded {
    pub(crate) plan: Plan,
    /// One for each set, in order.
    pub(crate) sets: Vec<PreparedSet>,
    /// For each step, the set that it is of.
    pub(crate) set_of_step: Vec<Option<usize>>,
}

impl Expanded {
    /// With no `queries`, every table is taken to have the columns of a `where`.
    pub(crate) fn new(
        plan: &Plan,
        listings: &Listings,
        queries: Option<&dyn Queries>,
    ) -> Result<Self> {
        let mut expanded = Self { plan: plan.clone(), sets: Vec::new(), set_of_step: Vec::new() };
        let mut steps = Vec::new();
        for step in &plan.steps {
            let Step::LoadTables(set) = step else {
                steps.push(step.clone());
                expanded.set_of_step.push(None);
                continue;
            };
            let number = expanded.sets.len();
            let mut prepared = PreparedSet::new(set);
            match listings.0.get(number) {
                Some(Ok(tables)) => {
                    let loads = loads_of(set, tables, queries, &mut prepared);
                    let loads = loads.map_err(|error| error.at(set.source.origin.statement()))?;
                    steps.extend(loads.into_iter().map(Step::from));
                }
                unlisted => {
                    prepared.failure = unlisted.and_then(|it| it.as_ref().err()).cloned();
                    steps.push(step.clone());
                }
            }
            expanded.set_of_step.resize(steps.len(), Some(number));
            expanded.sets.push(prepared);
        }
        expanded.plan.steps = steps;
        refuse_shared_targets(&expanded.plan)?;
        Ok(expanded)
    }
}

/// For the source and for each pattern, a load of a table that has whatever they name. This checks
/// their parameters with no list of tables.
pub(crate) fn samples(set: &TableSet) -> Result<Vec<Load>> {
    let layers = layers(set);
    let sample = |(pattern, layer): &(Option<&TablePattern>, Layer)| {
        let name = pattern.map_or("table", |it| it.pattern.rsplit('.').next().unwrap_or_default());
        let applies = |other: Option<&TablePattern>| {
            let own = pattern.map(|it| it.pattern.split_once('.').map(|(schema, _)| schema));
            other.is_none_or(|other| own.is_some_and(|schema| other.matches(schema, name)))
        };
        let mut table = FoundTable::default();
        (table.name, table.primary_key) = ("table".to_owned(), vec!["its key".to_owned()]);
        let chain =
            layers.iter().filter(|(other, it)| applies(*other) || it.number == layer.number);
        let chain: Vec<_> = chain.map(|(_, layer)| layer).collect();
        let mut inherited = settle(set, &table, &chain)?;
        if let Some(selected) = inherited.params.texts("select").ok().filter(|it| !it.is_empty()) {
            inherited.params.set("select", [selected, table.primary_key.clone()].concat());
        }
        load_of(set, &table, &mut inherited)
    };
    // The source's parameters need not stand by themselves, since a pattern may complete them.
    layers.iter().filter(|(pattern, _)| pattern.is_some()).map(sample).collect()
}

/// The source's, and then each pattern's: shortest first, and exact names last.
fn layers(set: &TableSet) -> Vec<(Option<&TablePattern>, Layer)> {
    let mut common = set.source.given.clone();
    if let Some(mode) = set.mode.filter(|_| !set.is_from_flag) {
        common.set(MODE, format!("{mode:?}"));
    }
    let mut given: Vec<_> =
        set.patterns.iter().filter_map(|it| Some((Some(it), it.params.clone()?))).collect();
    given.sort_by_key(|(pattern, _)| pattern.map(|it| (it.is_exact(), it.pattern.len())));
    let layer = |(number, (pattern, params)): (usize, (Option<_>, Params))| {
        let is_own = pattern.is_some_and(TablePattern::is_exact) && !set.is_from_flag;
        (pattern, Layer { number, params, is_own, condition_columns: Vec::new() })
    };
    [(None, common)].into_iter().chain(given).enumerate().map(layer).collect()
}

fn matches(pattern: &TablePattern, table: &FoundTable) -> bool {
    pattern.matches(table.schema.as_deref().or(table.default_schema.as_deref()), &table.name)
}

fn loads_of(
    set: &TableSet,
    found: &[FoundTable],
    queries: Option<&dyn Queries>,
    prepared: &mut PreparedSet,
) -> Result<Vec<Load>> {
    prepared.found = found.iter().map(full_name).collect();
    let tables = chosen(set, found)?;
    let unmatched = set.patterns.iter().filter(|it| !found.iter().any(|table| matches(it, table)));
    // A lone pattern has found these tables, in whatever syntax its connector has.
    let unmatched: Vec<_> = unmatched.filter(|_| set.patterns.len() > 1).collect();
    for pattern in &unmatched {
        prepared.warnings.push(format!("no table matches `{}`", pattern.pattern.trim()));
    }

    let mut layers = layers(set);
    for (_, layer) in &mut layers {
        if let Some((text, queries)) = layer.params.text("where").ok().flatten().zip(queries) {
            // Some of its names may be no columns at all, such as `current_date`.
            let Condition { mut columns, required, .. } =
                queries.read_condition(&text).unwrap_or_default();
            let is_listed = |name: &str| tables.iter().any(|table| is_among(name, &table.columns));
            columns.retain(|name| required.contains(name) || is_listed(name));
            layer.condition_columns = columns;
        }
    }

    let mut offers: BTreeMap<Offer, (bool, Vec<TableName>)> = BTreeMap::new();
    let mut loads = Vec::new();
    for table in tables {
        let own = layers.iter().filter(|(it, _)| it.is_none_or(|it| matches(it, table)));
        let own: Vec<_> = own.map(|(_, layer)| layer).collect();
        let named = |error: Error| match set.is_from_flag {
            true => error,
            false => error.context(format!("the table `{}`", full_name(table))),
        };
        let mut inherited = settle(set, table, &own).map_err(named)?;
        let mut load = load_of(set, table, &mut inherited).map_err(named)?;
        let unhidden = unmatched.iter().find_map(|pattern| unhidden(pattern, table, &load));
        if let Some(listed) = &mut load.listed {
            listed.unhidden = unhidden;
            listed.is_named = set.is_from_flag || own.iter().any(|layer| layer.is_own);
        }
        for (offer, is_taken) in inherited.offers {
            let (is_ever_taken, targets) = offers.entry(offer).or_default();
            *is_ever_taken |= is_taken;
            targets.push(load.target.clone());
        }
        loads.push(load);
    }
    for (offer, (_, targets)) in offers.into_iter().filter(|(_, (is_taken, _))| !is_taken) {
        let error = untaken(set, &offer, &targets);
        if set.is_from_flag {
            return Err(error);
        }
        if offer.column.is_none() {
            prepared.warnings.push(error.message.clone());
        }
        prepared.unused.push(UnusedSetting { column: offer.column, targets, error });
    }
    prepared.unused.sort_by_key(|it| it.column.is_none());
    if set.is_from_flag {
        prepared.warnings.extend(misleading_defaults(set, &loads));
    }
    Ok(loads)
}

/// A pattern that matches nothing may be misspelt, or its table renamed.
fn unhidden(pattern: &TablePattern, table: &FoundTable, load: &Load) -> Option<(String, String)> {
    let params = pattern.params.as_ref().filter(|_| pattern.is_exact())?;
    let hidden = |params: &Params| {
        let masked =
            params.get("mask").and_then(Json::as_object).into_iter().flat_map(|it| it.keys());
        Vec::from_iter(masked.cloned().chain(params.texts("exclude").unwrap_or_default()))
    };
    let own = hidden(&load.source.given);
    let column = hidden(params)
        .into_iter()
        .find(|it| is_among(it, &table.columns) && !is_among(it, &own))?;
    Some((pattern.pattern.clone(), column))
}

fn chosen<'a>(set: &TableSet, found: &'a [FoundTable]) -> Result<Vec<&'a FoundTable>> {
    let is_chosen = |table: &&FoundTable| {
        let own = set.patterns.iter().filter(|pattern| matches(pattern, table));
        let last_word = own.max_by_key(|it| it.rank());
        last_word.is_none_or(|it| it.params.is_some())
    };
    let tables: Vec<_> = found.iter().filter(is_chosen).collect();
    match (tables.is_empty(), found.is_empty()) {
        (false, _) => Ok(tables),
        (true, true) => Err(Error::configuration("no table matches")),
        (true, false) => Err(Error::configuration("every table that matches is also left out")),
    }
}

fn settle(set: &TableSet, table: &FoundTable, layers: &[&Layer]) -> Result<Inherited> {
    let mut inherited = Inherited::of(table, layers, !set.is_from_flag)?;
    match set.is_from_flag {
        true => inherited.choose_as_flag(table, set.mode)?,
        false => inherited.choose_mode()?,
    }
    Ok(inherited)
}

fn load_of(set: &TableSet, table: &FoundTable, inherited: &mut Inherited) -> Result<Load> {
    let schema = set.schema.as_deref();
    let target = match (&inherited.target, &table.schema) {
        (Some(given), _) if given.contains('.') || schema.is_none() => given.parse()?,
        (Some(given), _) => TableName::new(schema, given)?,
        (None, Some(own)) if schema.is_some() => {
            TableName::new(schema, &format!("{own}_{}", table.name))?
        }
        (None, own) => TableName::new(schema.or(own.as_deref()), &table.name)?,
    };
    let mut params = std::mem::take(&mut inherited.params);
    if !set.is_from_flag {
        [MODE, TARGET].into_iter().for_each(|name| drop(params.remove(name)));
    }
    params.extend(table.params.clone());
    let SourceSpec { name, connector, origin, .. } = &set.source;
    let name = if set.is_from_flag { target.to_string() } else { name.clone() };
    let source = SourceSpec::new(&name, connector, params, origin.clone())?;
    let mut load = Load::new(source, target, inherited.mode, Vec::new())?;

    let mut listed = ListedTable::default();
    (listed.name, listed.set) = (full_name(table), set_id(set));
    (listed.version, listed.falls_back) = (table.version.clone(), inherited.falls_back);
    listed.reason.clone_from(&inherited.reason);
    if !inherited.unmet_conditions.is_empty() {
        listed.reason += ", and lacks a column of `where`";
    }
    listed.unmet_conditions.clone_from(&inherited.unmet_conditions);
    listed.inherits_condition = inherited.inherits("where");
    listed.optional_columns.clone_from(&inherited.optional_columns);
    load.listed = Some(listed);
    Ok(load)
}

fn untaken(set: &TableSet, offer: &Offer, targets: &[TableName]) -> Error {
    let setting = offer.setting.as_str();
    let message = match (&offer.column, targets) {
        (Some(cursor), _) if setting == "cursor_field" => {
            format!("no matching table has the cursor `{cursor}`")
        }
        (Some(column), [target]) => {
            format!("`{setting}` names `{column}`, which the table for `{target}` lacks")
        }
        (Some(column), _) => format!("`{setting}` names `{column}`, which no matching table has"),
        (None, _) => {
            let need = match setting {
                "where" => "all the columns that it reads",
                "delete_missing" => "the mode MERGE or HISTORIC",
                MODE => "a key to merge, or the cursor to append",
                _ => "the mode HISTORIC",
            };
            format!("no matching table can take `{setting}`, which needs {need}")
        }
    };
    Error::configuration(message).at(set.source.origin.of(setting))
}

fn misleading_defaults(set: &TableSet, loads: &[Load]) -> Vec<String> {
    let appends = |load: &&Load| load.mode == WriteMode::Append && set.mode != Some(Mode::Append);
    let keyless: Vec<_> =
        loads.iter().filter(appends).map(|it| format!("`{}`", it.target)).collect();
    let doubles = (!keyless.is_empty()).then(|| {
        format!("with no key, an update in the source adds a second row to {}", keyless.join(", "))
    });
    let source = &set.source;
    let is_unscoped =
        source.settings.delete_missing.is_some() && source.given.get("delete_scope").is_none();
    let misses = (is_unscoped && loads.iter().any(Load::is_incremental)).then(|| {
        "`delete_missing` sees only the rows that a run reads; to find every delete, pass --param \
         delete_scope=table"
            .to_owned()
    });
    doubles.into_iter().chain(misses).collect()
}

/// Tables of different sources may share a target, as their loads could one by one.
fn refuse_shared_targets(plan: &Plan) -> Result<()> {
    let mut earlier: Vec<(&Load, &ListedTable)> = Vec::new();
    for step in &plan.steps {
        let Step::Load(load) = step else { continue };
        let Some(listed) = &load.listed else { continue };
        let clashes = |(other, its): &&(&Load, &ListedTable)| {
            let replaces = [&other.mode, &load.mode].contains(&&WriteMode::Replace);
            other.target == load.target && (its.set == listed.set || replaces)
        };
        if let Some((_, other)) = earlier.iter().find(clashes) {
            return Err(Error::configuration(format!(
                "the tables `{}` and `{}` clash, since both would load into `{}`",
                other.name, listed.name, load.target
            ))
            .at(load.source.origin.statement())
            .hint("names ignore case here; give one a `target`, or load it by itself"));
        }
        earlier.push((load, listed));
    }
    Ok(())
}
