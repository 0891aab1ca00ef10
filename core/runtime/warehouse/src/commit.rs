//! Commits a transaction's rows with their bookkeeping, unless someone else has committed first.

use loadline_db::sql::list;
use loadline_db::{Session, catalog};
use loadline_engine::{Commit, CommitOutcome, TableCommit, Transaction};
use loadline_model::{Cancellation, RejectedRow, Result, TableName};
use loadline_state::StreamId;

use crate::books::Books;
use crate::{ledger, receipts, rejects, targets};

pub(crate) struct OpenTransaction<'a> {
    session: &'a Session,
    transaction: loadline_db::Transaction<'a>,
}

impl<'a> OpenTransaction<'a> {
    pub(crate) fn begin(session: &'a Session, cancellation: &Cancellation) -> Result<Self> {
        Ok(Self { session, transaction: loadline_db::Transaction::begin(session, cancellation)? })
    }
}

impl Transaction for OpenTransaction<'_> {
    fn rename(&mut self, from: &TableName, to: &TableName, _key: &[String]) -> Result<()> {
        let (from, to) = (self.session.table(from), list(&[to.table()]));
        self.session.run(&format!("ALTER TABLE {from} RENAME TO {to}")).map(drop)
    }

    fn remove(&mut self, table: &TableName) -> Result<()> {
        self.session.run(&format!("DROP TABLE {}", self.session.table(table))).map(drop)
    }

    fn reject(&mut self, stream: &StreamId, rows: &[RejectedRow]) -> Result<u64> {
        rejects::write(Books::of(self.session), stream, rows)
    }

    fn withhold_rejects(&mut self, stream: &StreamId, text: &str) -> Result<()> {
        rejects::withhold(Books::of(self.session), stream, text)
    }

    fn commit(self: Box<Self>, commit: &Commit) -> Result<CommitOutcome> {
        let Self { session, mut transaction } = *self;
        let _turn = session.database().lock_commits();
        // This transaction sees its own writes and no later commit, so another session must look.
        let outside = session.database().session()?;
        if has_conflict(&outside, commit)? {
            return Ok(CommitOutcome::Conflict);
        }

        for table in &commit.tables {
            write_mark(session, &outside, table)?;
        }
        for stream in &commit.streams {
            ledger::apply(Books::of(session), stream.receipt.stream(), &stream.ledger)?;
            receipts::write(Books::of(session), &stream.receipt)?;
        }
        drop(outside);
        transaction.pass_last_cancellation()?;
        Ok(match transaction.commit() {
            Ok(()) => CommitOutcome::Done,
            Err(error) => CommitOutcome::Unknown(error),
        })
    }
}

fn has_conflict(outside: &Session, commit: &Commit) -> Result<bool> {
    let stored = match commit.tables.as_slice() {
        [table] => receipts::read_into_table(Books::of(outside), &table.name)?,
        _ => receipts::read_all(Books::of(outside))?,
    };
    for table in &commit.tables {
        if table.has_changed(targets::describe(outside, &table.name)?.as_ref(), &stored) {
            return Ok(true);
        }
    }
    Ok(commit.has_stream_moved(&stored))
}

fn write_mark(session: &Session, outside: &Session, table: &TableCommit) -> Result<()> {
    let earlier_mark = table.as_read.as_ref().and_then(|target| target.mark.as_ref());
    let Some(mark) = table.mark.as_ref().filter(|mark| earlier_mark != Some(mark)) else {
        return Ok(());
    };
    // A table that was built anew has lost its comment, which only the committed one still has.
    let earlier_comment = catalog::comment(outside, &table.name)?.unwrap_or_default();
    targets::set_mark(session, &table.name, &earlier_comment, mark)
}
