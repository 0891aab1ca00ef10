//! One task, in a process of its own: it is given its work and its frames, and gives frames and a report.

mod amend;
mod bench;
mod branches;
mod context;
mod deal;
mod feeds;
mod scope;
mod spool;
mod stored;
mod write;

use std::cell::Cell;
use std::io::{Read, Write};
use std::sync::Arc;

use loadline_model::{Error, Json, Result};
use serde::Serialize;

use self::context::Context;
pub use self::context::Surroundings;
use crate::frames::{Inbox, Outbox};
use crate::messages::{Report, Setup, Stop, Task, Work, may_pass};

/// All that a task is given.
pub struct Assignment {
    setup: Setup,
    work: Work,
    task: Task,
    inbox: Inbox,
}

impl Assignment {
    /// Reads parts in any order, each a letter, its length in four bytes, and its content: `w` for
    /// the job's work, `t` for the task's own part, and `f` for each frame. An empty `e` ends them.
    pub fn receive(input: &mut dyn Read) -> Result<Self> {
        let (mut work, mut task, mut inbox) = (Vec::new(), Vec::new(), Inbox::new()?);
        loop {
            let mut prefix = [0; 5];
            input.read_exact(&mut prefix).map_err(Error::internal)?;
            let [kind, length @ ..] = prefix;
            let mut content = vec![0; u32::from_le_bytes(length) as usize];
            input.read_exact(&mut content).map_err(Error::internal)?;
            match kind {
                b'w' => work = content,
                b't' => task = content,
                b'f' => inbox.add(&content)?,
                _ => break,
            }
        }
        // The parser's own message could quote a secret.
        let malformed = |_| Error::internal("a task cannot read its work");
        let (setup, work) = serde_json::from_slice(&work).map_err(malformed)?;
        Ok(Self { setup, work, task: serde_json::from_slice(&task).map_err(malformed)?, inbox })
    }

    /// Writes frames and then the report, each after its address and its length, in four bytes each.
    /// The report's address is -1. An `Err` means that there is none.
    pub fn run(self, surroundings: &Surroundings<'_>, output: Box<dyn Write + Send>) -> Result<()> {
        let Self { setup, work, task, inbox } = self;
        let outbox = Arc::new(Outbox::new(task.number, output));
        let inbox = Arc::new(inbox);
        let context = Context { surroundings, setup, task, inbox, outbox, rows_read: Cell::new(0) };
        let outcome =
            context.check_versions().map_err(Stop::from).and_then(|()| perform(&context, work));
        let retry = outcome.as_ref().err().and_then(Stop::error).filter(|it| may_pass(it)).cloned();
        context.outbox.report(&Report {
            task: context.task.number,
            rows: context.rows_read.get(),
            stops: outcome.is_err(),
            retry,
            sent: context.outbox.digest(),
            received: context.inbox.digest(),
            outcome,
        })
    }
}

fn perform(context: &Context<'_>, work: Work) -> Result<Json, Stop> {
    match work {
        Work::Spool { connector, params, request } => {
            to_json(spool::run(context, &connector, &params, *request)?)
        }
        Work::Deal { rows, layout, share_count } => {
            to_json(deal::run(context, &rows, &layout, share_count)?)
        }
        Work::Gather { tables, share_count } => {
            stored::gather(context, &tables, share_count)?;
            Ok(Json::Null)
        }
        Work::Write(writing) => to_json(write::run(context, *writing)?),
        Work::Rewrite { tables } => Ok(stored::rewrite(context, &tables)?),
        Work::Amend { table, outline, amendment, assumptions } => {
            to_json(amend::run(context, &table, &outline, &amendment, assumptions)?)
        }
    }
}

fn to_json(report: impl Serialize) -> Result<Json, Stop> {
    Ok(serde_json::to_value(report).map_err(Error::internal)?)
}
