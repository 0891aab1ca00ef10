//! Asks a change feed which of its tables it can serve, and gives each the load that suits it.

use std::cell::RefCell;

use loadline_model::changes::{Described, TableList};
use loadline_model::{Error, Result};
use loadline_plan::{DeleteMissing, SystemColumns, WriteMode};
use loadline_state::{RecordedMode, StreamId, StreamState};

use crate::journal::stream_of;
use crate::load::round::Rounds;
use crate::load::round::table::{Table, Tally};
use crate::prepare::{Action, PreparedLoad, PreparedStep};
use crate::report::AnyReport;
use crate::step::Runner;
use crate::tables::drift;

#[derive(Default)]
pub(super) struct Tables<'a> {
    pub(super) served: Vec<Table<'a>>,
    /// Their streams, and those of the tables that it would serve had they not failed.
    pub(super) held: Vec<StreamId>,
    /// The others by their numbers, each with a load that replaces its target.
    pub(super) unserved: Vec<(usize, PreparedLoad)>,
}

impl<'a> Tables<'a> {
    pub(super) fn of(
        steps: &[&PreparedStep],
        rebuilds: &[bool],
        tallies: &'a [RefCell<Tally>],
        rounds: &Rounds<'_>,
        runner: &Runner<'_, '_>,
    ) -> Result<Self> {
        rounds.culprit.set(None);
        let loads: Vec<_> = steps.iter().filter_map(|step| step.load()).collect();
        let mut list = TableList::default();
        list.tables = loads.iter().map(|load| load.source.params.clone()).collect();
        list.only_looks = rounds.options.writes_nothing();
        list.cancellation = rounds.options.cancellation.clone();

        let mut tables = Self::default();
        for (number, described) in rounds.feed.describe(&list)?.iter().enumerate() {
            let (tally, is_served) = (&tallies[number], described.obstacle.is_none());
            if is_served {
                tables.held.push(stream_of(&runner.plan.pipeline, loads[number]));
            }
            let outcome = match &steps[number].action {
                Action::Load(step) => {
                    let rebuilds = rebuilds[number] && !tally.borrow().has_committed;
                    tables.add(number, step, described, rebuilds, tally, runner)
                }
                Action::Refuse(_, error) => Err(error.clone()),
                _ => Ok(()),
            };
            // A table that the feed does not serve is no part of its commits, and so stops no other.
            match outcome {
                Ok(()) => {}
                Err(error) if !is_served || rounds.commits_apart() => {
                    tally.borrow_mut().failure = Some(error);
                }
                Err(error) => {
                    rounds.culprit.set(Some(number));
                    return Err(error);
                }
            }
        }
        Ok(tables)
    }

    fn add(
        &mut self,
        number: usize,
        given: &PreparedLoad,
        described: &Described,
        rebuilds: bool,
        tally: &'a RefCell<Tally>,
        runner: &Runner<'_, '_>,
    ) -> Result<()> {
        let stream = stream_of(&runner.plan.pipeline, &given.load);
        let latest = runner.journal.latest(&stream);
        drift::refuse(&given.load, latest, rebuilds)?;
        let stored = latest.and_then(|it| it.state.as_ref()).filter(|_| !rebuilds);
        let mut step = given.reading(given.source.clone());

        if let Some(obstacle) = &described.obstacle {
            let replaced = format!("so `{}` is replaced on each run", stream.target);
            step.warnings.push(format!("its changes cannot be read, {replaced}: {obstacle}"));
            make_plain_mirror(
                &mut step,
                stored,
                &format!("its changes cannot be read: {obstacle}"),
            )?;
            step.load.mode = WriteMode::Replace;
            self.unserved.push((number, step));
            return Ok(());
        }
        if described.key.is_empty() && step.load.mode != WriteMode::Append && keeps_past(&step) {
            make_plain_mirror(&mut step, stored, "it has no key")?;
            step.warnings.push(format!("it has no key, so `{}` is a plain mirror", stream.target));
        }
        step.load.take_captured_key(&described.key)?;
        tally.borrow_mut().warnings.extend(step.warnings.clone());
        self.served.push(Table { number, step, stream, rebuilds, tally });
        Ok(())
    }

    /// Gives the reports the modes and keys that the feed has settled.
    pub(super) fn describe_in(&self, reports: &mut [AnyReport]) {
        for Table { number, step, .. } in &self.served {
            if let AnyReport::Load(report) = &mut reports[*number] {
                report.mode = step.load.mode.to_string();
                report.choice.iter_mut().for_each(|it| it.key = step.load.mode.key().to_vec());
            }
        }
    }
}

/// Whether the target is to have rows that the source no longer has.
fn keeps_past(step: &PreparedLoad) -> bool {
    !matches!(step.load.mode, WriteMode::Merge { .. })
        || step.load.source.settings.delete_missing == Some(DeleteMissing::Soft)
}

/// Makes the load a plain mirror. That is refused if the user has asked more of this very table, or
/// if its target has rows that would be lost.
fn make_plain_mirror(
    step: &mut PreparedLoad,
    stored: Option<&StreamState>,
    reason: &str,
) -> Result<()> {
    let earlier = stored.and_then(|state| state.definition.as_ref());
    let has_past = earlier.is_some_and(|it| {
        it.soft_deletes || matches!(it.mode, RecordedMode::Append | RecordedMode::Historic)
    });
    let is_asked = keeps_past(step) && step.load.listed.as_ref().is_none_or(|it| it.is_named);
    if has_past || is_asked {
        let target = &step.load.target;
        return Err(Error::configuration(format!(
            "`{target}` keeps the table's past, which cannot be done, since {reason}"
        ))
        .hint("mend the table, or load a plain mirror with --full-refresh"));
    }
    let load = &mut step.load;
    load.mode = WriteMode::Merge { key: Vec::new() };
    load.system = SystemColumns::NONE;
    load.system.loaded_at.clone_from(&load.source.settings.loaded_at_column);
    load.source.settings.delete_missing = None;
    load.source.settings.history_ignore.clear();
    Ok(())
}
