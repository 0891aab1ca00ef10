//! A task's workbench, whose destination is its branches.

use std::rc::Rc;

use loadline_bridge::{Assumptions, Consensus, Link};
use loadline_db::{Database, Session, Transaction};
use loadline_model::Result;
use loadline_workbench::DuckDbWorkbench;

use super::branches::Branches;
use super::context::Context;
use crate::messages::{Applied, Stop, Worked, may_pass};

pub(super) struct Bench {
    pub(super) workbench: DuckDbWorkbench,
    pub(super) link: Rc<Link>,
    session: Rc<Session>,
    branches: Branches,
}

impl Bench {
    pub(super) fn open(context: &Context<'_>, branches: Branches) -> Result<Self> {
        let session = Rc::new(Database::scratch(&context.database_options())?.session()?);
        // The scheduler runs a task on each core. One thread also gives the same frames on each try.
        session.run("SET threads = 1")?;
        let cancellation = context.cancellation().clone();
        let link = Rc::new(Link::new(session.clone(), Box::new(branches.clone()), cancellation)?);
        let workbench = DuckDbWorkbench::linked(session.clone(), link.clone())?;
        Ok(Self { workbench, link, session, branches })
    }

    /// Does work that writes, and whose decisions may concern the other tasks' rows too.
    pub(super) fn apply(
        self,
        context: &Context<'_>,
        assumptions: Assumptions,
        work: impl FnOnce(&DuckDbWorkbench) -> Result<Worked, Stop>,
    ) -> Result<Applied, Stop> {
        let _undone = Transaction::begin(&self.session, context.cancellation())?;
        self.link.lock(&[])?;
        self.link.share(Some(Consensus::assuming(assumptions)));
        let result = work(&self.workbench);
        let consensus = self.link.share(None).unwrap_or_default();
        let lacks_stored_rows = self.branches.lacks_stored_rows();
        let (result, changes) = match result {
            Ok(worked) => {
                let (changes, edited) = self.branches.finish()?;
                (Ok(Worked { edited, ..worked }), changes)
            }
            Err(Stop::Failed(error)) if lacks_stored_rows || !may_pass(&error) => {
                (Err(error), Vec::new())
            }
            Err(stop) => return Err(stop),
        };
        Ok(Applied { consensus, lacks_stored_rows, result, changes })
    }
}
