//! What tasks have written: settled among them, and then taken into the driver's transaction.

use std::iter;

use loadline_bridge::{Assumptions, Consensus, Link};
use loadline_model::{Error, Json, Result, TableName};

use super::jobs::{Cluster, Order, Shuffle};
use crate::messages::{Applied, Changes, Definition, Stop, Worked};

/// Each round settles one question at least, and most often all of them.
const MAX_ROUNDS: usize = 50;

/// The work of tasks that all went by the same answers.
pub(super) struct Settled<'a> {
    pub(super) tasks: Vec<Worked>,
    pub(super) changes: Unapplied<'a>,
    /// Their edits of stored rows.
    pub(super) edits: Shuffle,
}

/// Runs a job until its tasks agree. `None` if they need stored rows that were not gathered.
pub(super) fn settle<'a, 't>(
    cluster: &Cluster,
    link: &'a Link,
    order: impl Fn(Assumptions) -> Order<'t>,
) -> Result<Option<Settled<'a>>, Stop> {
    let mut assumptions = Assumptions::new();
    for _ in 0..MAX_ROUNDS {
        let (mut tasks, edits) = cluster.run::<Applied>(order(assumptions))?;
        let all = tasks.iter_mut().flat_map(|task| std::mem::take(&mut task.changes)).collect();
        let changes = Unapplied { link, all };
        if tasks.iter().any(|task| task.lacks_stored_rows) {
            return Ok(None);
        }
        if let Some(corrected) = Consensus::correct(tasks.iter().map(|task| &task.consensus)) {
            tracing::info!("running it again, since a decision concerns the rows of all its tasks");
            assumptions = corrected;
            continue;
        }
        // A task that failed has no part in the later answers, so only the earliest error is certain.
        let failures = tasks
            .iter()
            .filter_map(|it| Some((it.consensus.question_count(), it.result.as_ref().err()?)));
        if let Some((_, error)) = failures.min_by_key(|(questions, _)| *questions) {
            return Err(error.clone().into());
        }
        let tasks = tasks.into_iter().flat_map(|task| task.result).collect();
        return Ok(Some(Settled { tasks, changes, edits }));
    }
    Err(Error::transient("the source gave other rows each time that it was read").into())
}

/// Dropping it removes what was written for it.
pub(super) struct Unapplied<'a> {
    link: &'a Link,
    all: Vec<Changes>,
}

impl Unapplied<'_> {
    /// Adds a patch that needs no writes but those of the others.
    pub(super) fn add_patch(&mut self, table: &TableName, patch: Json) {
        let table = table.clone();
        self.all.push(Changes { table, writes: Vec::new(), note: None, patch: Some(patch) });
    }

    pub(super) fn apply(mut self) -> Result<()> {
        while let Some(table) = self.all.first().map(|changes| changes.table.clone()) {
            self.apply_to(&table)?;
            // From here on, the transaction removes them unless it commits.
            self.all.retain(|changes| changes.table != table);
        }
        Ok(())
    }

    fn apply_to(&self, table: &TableName) -> Result<()> {
        let own = || self.all.iter().filter(|changes| changes.table == *table);
        let mut sequences: Vec<&[Definition]> = Vec::new();
        for Changes { writes, .. } in own() {
            if !sequences.contains(&writes.as_slice()) {
                sequences.push(writes);
            }
        }
        let patches: Vec<_> = own().filter_map(|changes| changes.patch.clone()).collect();
        let notes: Vec<_> = own().filter_map(|changes| changes.note.as_ref()).collect();
        if notes.windows(2).any(|pair| pair[0].0 != pair[1].0) {
            return Err(Error::internal(format!(
                "the tasks have given `{table}` different columns"
            )));
        }
        self.link.tell(|transaction| {
            for write in sequences.concat() {
                transaction.write(&write.for_table(table), &mut iter::empty())?;
            }
            if !patches.is_empty() {
                transaction.apply(table, &patches)?;
            }
            notes.first().map_or(Ok(()), |(note, key)| transaction.annotate(table, note, key))
        })
    }
}

impl Drop for Unapplied<'_> {
    fn drop(&mut self) {
        let patches: Vec<_> = self.all.drain(..).filter_map(|changes| changes.patch).collect();
        if !patches.is_empty() {
            // A vacuum removes what stays.
            let _ = self.link.destination().discard(&patches);
        }
    }
}
