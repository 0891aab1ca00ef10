//! Compares a change feed's table with a snapshot, and excuses the changes that lie between them.

use loadline_model::Result;
use loadline_model::changes::News;

use super::Rounds;
use super::table::Table;
use crate::journal::Journal;
use crate::load::resume::start::{FeedPart, Tracking};
use crate::load::resume::survey::gather_facts;
use crate::load::verify::{compare_rows, resume_unchanged};
use crate::source::restart::{Learnt, Restart, Stop};
use crate::verification::Verification;

impl<'a> Rounds<'a> {
    /// Each table has a round of its own, so that a run which follows the feed is hardly ever between
    /// the look at the target and the read of the log.
    pub(crate) fn verify(
        &self,
        table: &'a Table<'a>,
        learnt: &Learnt,
        journal: &mut Journal<'_>,
    ) -> Result<Verification, Stop> {
        let destination = self.backend.destination;
        let _undone = destination.begin(&self.options.cancellation)?;
        let snapshot = journal.refresh_into(&table.stream.target)?;
        let record = destination.feed_record(self.name)?;
        let start =
            resume_unchanged(&gather_facts(&self.job(table, &table.step), journal.receipts())?)?;
        let mut resumed = [(table, start)];
        let (plan, round) = self.read(&resumed, record.as_ref(), true)?;

        let (start, news) = (&mut resumed[0].1, &plan.tables[0].news);
        let gap = if let News::Snapshot { reason } = news { reason.as_ref() } else { None };
        if gap.is_some() {
            // Only a later look can show that another run has had the source forget.
            drop(snapshot);
            if destination.feed_record(self.name)? != record {
                return Err(Restart::Conflict.into());
            }
        }
        start.tracking = Tracking::Feed(FeedPart { is_changes: true, ..FeedPart::default() });
        let whole = table.step.reading(round.snapshot(0)?.into());
        let changes = (*news == News::Changes).then(|| round.changes(0)).transpose()?;
        let changes = changes.map(|source| table.step.reading(source.into()));
        let next_run = changes.as_ref().map(|step| self.job(table, step));
        let mut found =
            compare_rows(&self.job(table, &whole), start, learnt, next_run.as_ref(), false)?;

        if let Some(reason) = gap {
            table.warn([format!("{reason}, so the next run reads everything again")]);
            let pending = found.pending + found.missing + found.different + found.extra;
            found = Verification { pending, ..Verification::default() };
        }
        Ok(found)
    }
}
