//! Gathers the [`Facts`] from the destination and the source. It decides nothing.

use chrono::Utc;
use loadline_model::{Column, ColumnType, Comparison, Filter, Footprint, Result, Value};
use loadline_plan::{Load, SystemColumns, WriteMode};
use loadline_state::{Definition, Receipt, RecordedMode, StreamId, StreamState};

use super::changes::{OtherKey, is_subset};
use super::facts::{Facts, RowFacts, SourceFacts};
use crate::journal::random_id;
use crate::load::job::Job;
use crate::ports::destination::Target;
use crate::ports::workbench::{Backend, Workbench};
use crate::prepare::PreparedLoad;

pub(crate) fn gather_facts<'a, 'r>(
    job: &Job<'a>,
    receipts: &'r [Receipt],
) -> Result<Facts<'a, 'r>> {
    job.options.cancellation.check()?;
    let mut facts = stored_facts(&job.step.load, job.stream, job.rebuilds, job.backend, receipts)?;
    facts.planned_streams = job.planned_streams;
    facts.repairs = job.options.repair;
    facts.backfill.clone_from(&job.options.backfill);
    facts.source = Some(source_facts(job, &facts)?);
    Ok(facts)
}

/// The facts that need no source.
pub(crate) fn stored_facts<'a, 'r>(
    load: &'a Load,
    stream: &'a StreamId,
    rebuilds: bool,
    backend: Backend<'_>,
    receipts: &'r [Receipt],
) -> Result<Facts<'a, 'r>> {
    let mut facts = Facts {
        load,
        stream,
        planned_streams: &[],
        rebuilds,
        repairs: false,
        backfill: None,
        now: Utc::now(),
        receipts,
        location: backend.destination.location(),
        target: backend.destination.target(&load.target)?,
        rows: RowFacts::default(),
        source: None,
        new_mark: random_id(),
        new_salt: random_id(),
    };
    if let Some(target) = facts.target.as_ref().filter(|target| target.has_rows) {
        let survey = RowSurvey { facts: &facts, target, workbench: backend.workbench };
        let keeps_history = matches!(load.mode, WriteMode::Historic { .. });
        facts.rows = match rebuilds {
            true => RowFacts { erased_versions: survey.closed_versions()?, ..RowFacts::default() },
            false => RowFacts {
                is_history: !keeps_history && survey.is_history()?,
                other_key: survey.other_key(load.mode.key())?,
                erased_versions: 0,
            },
        };
    }
    Ok(facts)
}

fn source_facts<'a>(job: &Job<'a>, facts: &Facts<'_, '_>) -> Result<SourceFacts<'a>> {
    let PreparedLoad { load, source, connector, .. } = job.step;
    let mut found = SourceFacts {
        connector,
        identity: None,
        has_moved: false,
        moved_from: Vec::new(),
        has_items: false,
    };
    if load.is_slice {
        return Ok(found);
    }
    let identity = source.identity()?;
    let has_moved_from = |stream, state: &StreamState| {
        if state.source_identity == identity {
            return Ok(false);
        }
        let mut footprint = Footprint::default();
        footprint.identity.clone_from(&state.source_identity);
        footprint.position.clone_from(&state.position);
        footprint.items = job.backend.destination.ledger(stream)?.items;
        source.has_moved(&footprint)
    };
    match facts.stored() {
        Some(state) => found.has_moved = has_moved_from(job.stream, state)?,
        // A source that is named for its path gets a new name when it moves.
        None if load.is_incremental() && load.source.settings.detect_renames => {
            for (other, state) in facts.other_streams() {
                found.moved_from.extend(has_moved_from(other, state)?.then(|| other.clone()));
            }
        }
        None => {}
    }
    Ok(SourceFacts { identity: Some(identity), has_items: source.has_items()?, ..found })
}

/// Asks a target's rows how they were loaded.
struct RowSurvey<'a> {
    facts: &'a Facts<'a, 'a>,
    target: &'a Target,
    workbench: &'a dyn Workbench,
}

impl RowSurvey<'_> {
    /// The streams whose way of loading this load must fit: itself, or the others if it is new.
    fn predecessors(&self) -> impl Iterator<Item = &StreamState> {
        let stored = self.facts.stored();
        stored.into_iter().chain(self.facts.other_states().filter(move |_| stored.is_none()))
    }

    fn has_column(&self, name: &str) -> bool {
        Column::find(&self.target.columns, name).is_some()
    }

    fn is_history(&self) -> Result<bool> {
        let facts = self.facts;
        let has_versions = |state: &StreamState| {
            let mut columns = state.definition.iter().flat_map(|it| &it.history_columns);
            columns.any(|name| self.has_column(name))
        };
        if facts.stored().is_some_and(has_versions) {
            return Ok(true);
        }
        if self.writes_beside_history() || self.target.mark.is_none() {
            return Ok(false);
        }
        if facts.other_states().any(has_versions) {
            return Ok(true);
        }
        // An older receipt does not record the mode, so the table must show it.
        let [_, to, current] = SystemColumns::VALIDITY;
        let to = facts.added_column(to, &ColumnType::TIMESTAMP);
        let Some((to, _)) = to.zip(facts.added_column(current, &ColumnType::Boolean)) else {
            return Ok(false);
        };
        let open_end = Value::parse(SystemColumns::END_OF_TIME, &ColumnType::TIMESTAMP)?;
        let is_open = Filter::compare(&to.name, Comparison::Equal, open_end);
        Ok(self.workbench.count(&facts.load.target, &is_open)? > 0)
    }

    fn closed_versions(&self) -> Result<u64> {
        let load = self.facts.load;
        let recorded = self.predecessors().flat_map(|state| &state.definition);
        let recorded = recorded.filter_map(|it| it.history_columns.last());
        let mut flags = recorded.chain(load.system.validity.iter().map(|[_, _, current]| current));
        let Some(flag) = flags.find(|name| self.has_column(name)) else { return Ok(0) };
        let is_closed = Filter::compare(flag, Comparison::Equal, Value::Boolean(false));
        self.workbench.count(&load.target, &is_closed)
    }

    /// Whether the load has been sharing the table, in a way that leaves the others' rows alone.
    fn writes_beside_history(&self) -> bool {
        let load = self.facts.load;
        let label = load.source.settings.source_column.as_slice();
        let touches_only_own_rows = match load.mode.key() {
            [] => load.mode == WriteMode::Append && load.partition.is_empty(),
            key => !label.is_empty() && is_subset(label, key),
        };
        touches_only_own_rows
            && self.facts.stored().is_some()
            && self.facts.other_states().next().is_some()
    }

    fn other_key(&self, key: &[String]) -> Result<Option<OtherKey>> {
        let backfills = self.facts.latest().and_then(|receipt| receipt.backfills.as_ref());
        let recorded = self.predecessors().flat_map(|state| &state.definition);
        let earlier = backfills.map(|it| &it.definition).into_iter().chain(recorded).find(|it| {
            let is_same = is_subset(&it.key, key) && is_subset(key, &it.key);
            !is_same && it.mode != RecordedMode::Replace
        });
        let Some(earlier) = earlier.filter(|_| !key.is_empty()) else { return Ok(None) };
        let mut other = OtherKey { columns: earlier.key.clone(), ..OtherKey::default() };
        for name in key.iter().filter(|name| !is_subset(&[name.to_string()], &earlier.key)) {
            if let Some(state) = self.facts.stored()
                && !self.is_filled(name, state)?
            {
                other.unfilled = Some(name.clone());
            }
        }
        // Rows that were appended with no key are versions of it, and the newest is to stay.
        if !earlier.key.is_empty()
            && key.iter().all(|name| self.has_column(name))
            && !is_subset(&earlier.key, key)
        {
            let table = &self.facts.load.target;
            other.repeated = self.workbench.count_repeated(table, key, &self.current(earlier))?;
        }
        Ok(Some(other))
    }

    /// Whether every stored row was loaded with this column.
    fn is_filled(&self, name: &str, state: &StreamState) -> Result<bool> {
        let Load { shape, target, .. } = self.facts.load;
        Ok(is_subset(&[shape.source_name(name).to_owned()], &state.constant_columns)
            || (self.has_column(name)
                && self.workbench.count(target, &Filter::IsNull(name.to_owned()))? == 0))
    }

    /// Passes the rows that no later version has replaced.
    fn current(&self, earlier: &Definition) -> Filter {
        let flag = earlier.history_columns.last().filter(|name| self.has_column(name));
        Filter::all(flag.map(|column| {
            let is_true = Filter::compare(column, Comparison::Equal, Value::Boolean(true));
            Filter::any([is_true, Filter::IsNull(column.clone())])
        }))
    }
}
