//! Steps 2 to 5 of a round, for the tables that have news.

use loadline_model::changes::{Round, RoundPlan};
use loadline_model::{Error, ErrorKind, Result};

use super::due::Due;
use super::{Rounds, further_hint};
use crate::journal::{Journal, Settled, random_id};
use crate::load::commit::{self, Pending};
use crate::load::decide::decide_write;
use crate::load::parts;
use crate::load::plan::plan_scan;
use crate::load::stage::{locked_tables, stage_rows};
use crate::ports::destination::{Commit, Transaction};
use crate::source::restart::{Discovery, Restart, Stop};

impl<'a> Rounds<'a> {
    /// Commits the parts of a large first load, which cannot wait for the round's own transaction.
    pub(super) fn load_parts(
        &self,
        Due { table, start, index }: &mut Due<'a>,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        let mut warnings = Vec::new();
        if let Some(possible) = &start.parts {
            let step = table.step.reading(round.snapshot(*index)?.into());
            let job = self.job(table, &step);
            if parts::would_be_divided(&job, start, possible)? {
                self.options.observer.iter().for_each(|observer| observer.started(&step.load));
                let whole = plan_scan(&job, start, &table.learnt(), None)?;
                parts::load_if_divided(&job, start, whole, journal, &mut warnings)?;
            }
        }
        warnings.extend(parts::discard_unused(&self.job(table, &table.step), start));
        table.warn(warnings);
        Ok(())
    }

    pub(super) fn load(
        &self,
        due: Vec<Due<'a>>,
        plan: &RoundPlan,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        if !self.commits_apart() {
            return self.commit(&due, plan, round, journal);
        }
        for one in due.chunks(1) {
            self.blame(one[0].table, self.commit(one, plan, round, journal))?;
        }
        Ok(())
    }

    /// Writes the tables in one transaction.
    fn commit(
        &self,
        due: &[Due<'a>],
        plan: &RoundPlan,
        round: &dyn Round,
        journal: &mut Journal<'_>,
    ) -> Result<(), Stop> {
        let Some(first) = due.first() else { return Ok(()) };
        let cancellation = &self.options.cancellation;
        let mut transaction = self.backend.destination.begin(cancellation)?;
        // A lone table is locked once it has been read, so that its rows may go straight to a stage.
        if due.len() > 1 {
            let locked =
                |it: &Due<'a>| locked_tables(&self.job(it.table, &it.table.step), &it.start);
            transaction.lock(&Vec::from_iter(due.iter().flat_map(locked)))?;
        }
        let mut commit = Commit { id: random_id(), ..Commit::default() };
        let mut written = Vec::new();
        for it in due {
            let pending = self.write(it, plan, round, transaction.as_mut());
            let pending = pending.map_err(|stop| self.past_bad_change(it, stop));
            let Some(Pending { commit: parts, counts, warnings }) =
                self.blame(it.table, pending)?
            else {
                return Ok(());
            };
            let (table, stream) = parts.unzip();
            commit.tables.extend(table);
            commit.streams.extend(stream);
            written.push((it.table, counts, warnings));
        }

        let max_retries = first.start.settings().max_retries;
        let Settled::Done(receipts) =
            journal.commit(transaction, commit, max_retries, cancellation)?
        else {
            return Err(Restart::Conflict.into());
        };
        receipts.iter().for_each(|receipt| journal.copy_to_store(receipt));
        for (table, counts, warnings) in written {
            table.has_committed(counts);
            table.warn(warnings);
        }
        Ok(())
    }

    /// A change stays in the log even after the source has corrected it, and only a snapshot gets past.
    fn past_bad_change(&self, Due { table, start, .. }: &Due<'_>, stop: Stop) -> Stop {
        match stop {
            Stop::Failed(error) if start.takes_changes() && error.kind == ErrorKind::Data => {
                if self.options.repair && self.options.names(&table.stream.target) {
                    let reason = format!("a change cannot be loaded ({})", error.message);
                    return Restart::Discovery(Discovery::Rebuilt(reason)).into();
                }
                further_hint(error, "if the source has corrected that since, pass --repair").into()
            }
            stop => stop,
        }
    }

    /// Steps 2 to 4, and the write of step 5.
    fn write(
        &self,
        Due { table, start, index }: &Due<'a>,
        plan: &RoundPlan,
        round: &dyn Round,
        transaction: &mut dyn Transaction,
    ) -> Result<Pending, Stop> {
        let source =
            if start.takes_changes() { round.changes(*index)? } else { round.snapshot(*index)? };
        let step = table.step.reading(source.into());
        let (job, learnt) = (self.job(table, &step), table.learnt());
        if let Some(observer) = &self.options.observer {
            observer.started(&step.load);
        }

        let (planned, scan) = plan_scan(&job, start, &learnt, None)?;
        let mut staged = stage_rows(&job, start, &planned, scan, &learnt, None, transaction)?;
        let mut decision = decide_write(start, &planned, &staged.facts, false)?;
        let state = decision.state.as_mut().filter(|_| decision.write.is_some());
        let state = state.ok_or_else(|| Error::internal("a change feed gave no columns"))?;
        state.position = Some(plan.tables[*index].position.clone());
        state.feed = Some(self.name.to_owned());

        // A history keeps an id once, so the tables of one commit cannot share it.
        let mut pending =
            commit::write(&job, &random_id(), start, &mut staged, decision, transaction)?;
        let earlier =
            [planned.warnings(start), staged.facts.outcome.warnings, staged.facts.warnings];
        pending.warnings.splice(0..0, earlier.concat());
        Ok(pending)
    }
}
