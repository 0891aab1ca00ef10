//! Follow mode's loop: wait for news, open the database, take a batch, and close it again.

use std::time::Duration;

use loadline_engine::{
    Follower, Queries, QueryInputs, Rows, RunOptions, RunReport, Tail, with_retries,
};
use loadline_model::{Cancellation, Error, ErrorKind, Result};
use loadline_plan::Plan;

use crate::watch::Watcher;
use crate::workspace::{Access, Workspace};
use crate::{DatabaseLocation, Loadline};

const LOCK_WARNING: Duration = Duration::from_secs(30);

impl Loadline {
    /// Runs a plan, and goes on loading what arrives until it is cancelled. Gives the sum of all batches.
    pub fn follow(&self, plan: &Plan, options: &RunOptions) -> Result<RunReport> {
        if self.config.database == DatabaseLocation::Memory {
            return Err(
                Error::configuration("--follow needs a database file").hint("give one with --db")
            );
        }
        let (connectors, cancellation) = (&self.connectors, &options.cancellation);
        let listings = self.check_and_list(plan, cancellation)?;
        let workspace = self.open_patiently(cancellation)?;
        let prepared =
            loadline_engine::prepare(plan, &listings, connectors, Some(workspace.backend()))?;
        let mut follower = Follower::new(&prepared, &workspace.workbench, options)?;
        let watcher = Watcher::new(follower.sources(), &self.config.database);
        let mut journal = workspace.journal()?;
        prepared.check_against(&journal)?;
        follower.round(workspace.backend(), &mut journal);
        drop(journal);
        drop(workspace);
        while watcher.wait(follower.has_more(), cancellation) {
            if follower.has_work() {
                let round = |workspace: Workspace| {
                    follower.round(workspace.backend(), &mut workspace.journal()?);
                    Ok(())
                };
                match self.open_patiently(cancellation).and_then(round) {
                    Ok(()) => {}
                    Err(error) if error.kind == ErrorKind::Transient => tracing::warn!("{error}"),
                    Err(error) if error.kind == ErrorKind::Cancelled => break,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(follower.into_report())
    }

    /// Runs a query on each batch of the unbounded table that it reads, until it is cancelled.
    pub fn follow_query(
        &self,
        sql: &str,
        cancellation: &Cancellation,
        mut read: impl FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        let inputs =
            QueryInputs::find(sql, self.open_patiently(cancellation)?.backend(), &self.connectors)?;
        let source = inputs.followed().ok_or_else(|| {
            Error::configuration(
                "the query reads no unbounded table, so there is nothing to follow",
            )
            .hint("`loadline table list` shows them")
        })?;
        let (watcher, mut tail) =
            (Watcher::new([source], &self.config.database), Tail::new(&source.settings));
        let mut options = RunOptions::default();
        options.cancellation = cancellation.clone();
        let mut batch = |tail: &mut Tail| {
            let workspace = self.open_patiently(cancellation)?;
            match inputs.bring_new(tail, &workspace.workbench, &options)? {
                true => workspace.workbench.read(sql, cancellation, &mut read),
                false => Ok(()),
            }
        };
        loop {
            match if inputs.has_news(&tail) { batch(&mut tail) } else { Ok(()) } {
                Err(error) if error.kind == ErrorKind::Transient => tracing::warn!("{error}"),
                Err(error) if error.kind != ErrorKind::Cancelled => return Err(error),
                Ok(()) if watcher.wait(tail.has_more(), cancellation) => {}
                _ => return Ok(()),
            }
        }
    }

    /// Waits for a lock or a server without end, with a warning now and then.
    fn open_patiently(&self, cancellation: &Cancellation) -> Result<Workspace> {
        let mut config = self.config.clone();
        config.lock_timeout = LOCK_WARNING;
        let open = || Workspace::open(self.place()?, &config, Access::Create, cancellation);
        with_retries(u64::MAX, cancellation, open).map(|(workspace, _)| workspace)
    }
}
