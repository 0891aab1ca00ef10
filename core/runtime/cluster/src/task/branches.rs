//! The destination as a task's workbench sees it: branches of the driver's transaction.
//!
//! A task either has some fragments as its own, or has been dealt stored rows from all of them. It
//! adds new rows through its branch. It sends its edits of dealt rows to whoever has their fragment.

use std::collections::BTreeSet;
use std::iter;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use loadline_model::destination::{
    Action, CommitOutcome, Deliver, Destination, Feature, Fragment, Kind, Read, Rows, Table,
    Transaction, Write,
};
use loadline_model::{Cancellation, Error, Filter, Json, Result, TableName};

use super::context::Context;
use super::scope::{Selection, is_within};
use crate::frames::{Frame, Label, Outbox, Portion};
use crate::messages::{Changes, Definition, StoredRows};

#[derive(Clone)]
pub(super) struct Branches(Arc<Mutex<State>>);

struct State {
    destination: Box<dyn Destination>,
    cancellation: Cancellation,
    outbox: Arc<Outbox>,
    branches: Vec<Branch>,
    /// Whether the destination's other tables can be read, as a shape's SQL may.
    shows_others: bool,
    others: Option<Box<dyn Transaction>>,
    edited: BTreeSet<u32>,
    lacks_stored_rows: bool,
}

struct Branch {
    transaction: Box<dyn Transaction>,
    /// `None` if the task has fragments of its own.
    dealt: Option<DealtRows>,
    changes: Changes,
}

struct DealtRows {
    frames: Vec<Frame>,
    scope: Filter,
    /// Whether any share has any.
    has_rows: bool,
}

impl Branches {
    /// Sees only one table, with only the task's fragments.
    pub(super) fn of_fragments(
        context: &Context<'_>,
        table: &TableName,
        outline: &Json,
    ) -> Result<Self> {
        let mut state = State::new(context, false)?;
        state.open(table, outline, &context.task.fragments, None)?;
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// Sees these tables with the stored rows that the task was dealt, and others as they are.
    pub(super) fn of_share(context: &Context<'_>, tables: &[StoredRows]) -> Result<Self> {
        let mut state = State::new(context, true)?;
        for (place, StoredRows { table, outline, scope, has_rows, .. }) in tables.iter().enumerate()
        {
            let frames = context.inbox.frames(|label| *label == Label::Stored { table: place });
            let dealt = DealtRows { frames, scope: scope.clone(), has_rows: *has_rows };
            state.open(table, outline, &[], Some(dealt))?;
        }
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a read has failed because it asked for rows that no share was dealt.
    pub(super) fn lacks_stored_rows(&self) -> bool {
        self.state().lacks_stored_rows
    }

    /// Also gives the tasks that edits were sent to.
    pub(super) fn finish(&self) -> Result<(Vec<Changes>, Vec<u32>)> {
        let mut state = self.state();
        let mut all = Vec::new();
        for Branch { mut transaction, mut changes, .. } in state.branches.drain(..) {
            if !changes.writes.is_empty() {
                changes.patch = Some(transaction.patch()?);
            }
            all.push(changes);
        }
        Ok((all, state.edited.iter().copied().collect()))
    }
}

impl State {
    fn new(context: &Context<'_>, shows_others: bool) -> Result<Self> {
        Ok(Self {
            destination: context.destination()?,
            cancellation: context.cancellation().clone(),
            outbox: context.outbox.clone(),
            branches: Vec::new(),
            shows_others,
            others: None,
            edited: BTreeSet::new(),
            lacks_stored_rows: false,
        })
    }

    fn open(
        &mut self,
        table: &TableName,
        outline: &Json,
        fragments: &[Fragment],
        dealt: Option<DealtRows>,
    ) -> Result<()> {
        let transaction = self.destination.branch(outline, fragments, self.cancellation.clone())?;
        let changes = Changes { table: table.clone(), writes: Vec::new(), note: None, patch: None };
        self.branches.push(Branch { transaction, dealt, changes });
        Ok(())
    }

    fn branch(&mut self, table: &TableName) -> Option<&mut Branch> {
        self.branches.iter_mut().find(|it| it.changes.table == *table)
    }

    fn written_branch(&mut self, table: &TableName) -> Result<&mut Branch> {
        self.branch(table)
            .ok_or_else(|| Error::internal(format!("the task may not write `{table}`")))
    }

    fn others(&mut self) -> Result<&mut dyn Transaction> {
        Ok(match &mut self.others {
            Some(others) => others.as_mut(),
            none => none.insert(self.destination.begin(&[], self.cancellation.clone())?).as_mut(),
        })
    }

    fn send_edits(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let label = Label::Edit(Definition::of(write));
        let (mut portion, mut addresses) = (Portion::default(), Vec::new());
        let mut rows = rows.peekable();
        while let Some(batch) = rows.next() {
            let batch = take_addresses(&batch?, &mut addresses)?;
            if portion.add(batch)? || rows.peek().is_none() {
                self.outbox.deal(&label, &portion.take(), &addresses)?;
                self.edited.extend(addresses.drain(..).flatten());
            }
        }
        Ok(())
    }
}

/// Begins each id, which is the first column, with the number of the task that has read it.
pub(super) fn add_address(batch: &RecordBatch, task: u32) -> Result<RecordBatch> {
    let ids = batch.column(0).as_string::<i32>().iter().flatten();
    with_ids(batch, StringArray::from_iter_values(ids.map(|id| format!("{task}/{id}"))))
}

fn take_addresses(batch: &RecordBatch, addresses: &mut Vec<Option<u32>>) -> Result<RecordBatch> {
    let mut ids = Vec::new();
    for id in batch.column(0).as_string::<i32>() {
        let parts = id.and_then(|id| id.split_once('/'));
        let parts = parts.and_then(|(task, id)| Some((task.parse().ok()?, id)));
        let (task, id) = parts.ok_or_else(|| Error::internal("a row's id has no address"))?;
        addresses.push(Some(task));
        ids.push(id);
    }
    with_ids(batch, StringArray::from(ids))
}

fn with_ids(batch: &RecordBatch, ids: StringArray) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    columns[0] = Arc::new(ids);
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}

impl Destination for Branches {
    fn identity(&self) -> Result<String> {
        self.state().destination.identity()
    }

    fn holds(&self) -> Result<Vec<Kind>> {
        self.state().destination.holds()
    }

    fn features(&self) -> Result<Vec<Feature>> {
        self.state().destination.features()
    }

    fn begin(&self, _tables: &[TableName], _cancel: Cancellation) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(self.clone()))
    }
}

impl Transaction for Branches {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        self.state().others()?.tables()
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        let mut state = self.state();
        let shows_others = state.shows_others;
        match state.branch(table) {
            Some(Branch { transaction, dealt, .. }) => {
                let mut found = transaction.describe(table)?;
                if let Some((found, dealt)) = found.as_mut().zip(dealt.as_ref()) {
                    found.has_rows |= dealt.has_rows;
                }
                Ok(found)
            }
            None if shows_others => state.others()?.describe(table),
            None => Ok(None),
        }
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        let mut state = self.state();
        match state.branch(&read.table) {
            None => state.others()?.read(read, deliver),
            Some(Branch { transaction, dealt: None, .. }) => transaction.read(read, deliver),
            Some(Branch { changes, .. }) if !changes.writes.is_empty() => {
                Err(Error::internal("a share cannot read what it has written"))
            }
            Some(Branch { dealt: Some(dealt), .. }) if is_within(read, &dealt.scope) => {
                let selection = Selection::of(read)?;
                dealt.frames.iter().try_for_each(|frame| deliver(selection.apply(&frame.rows()?)?))
            }
            Some(_) => {
                state.lacks_stored_rows = true;
                Err(Error::internal("a share needs stored rows that were not gathered"))
            }
        }
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let mut state = self.state();
        let Branch { transaction, dealt, changes } = state.written_branch(&write.table)?;
        changes.writes.push(Definition::of(write));
        if dealt.is_none() || matches!(write.action, Action::Insert | Action::Replace) {
            return transaction.write(write, rows);
        }
        // The share's new rows must get the columns that the edit gives the table.
        transaction.write(write, &mut iter::empty())?;
        state.send_edits(write, rows)
    }

    fn annotate(&mut self, table: &TableName, note: &str, key: &[String]) -> Result<()> {
        let mut state = self.state();
        let Branch { transaction, changes, .. } = state.written_branch(table)?;
        changes.note = Some((note.to_owned(), key.to_vec()));
        transaction.annotate(table, note, key)
    }

    fn respell(&mut self, table: &TableName, values: RecordBatch) -> Result<RecordBatch> {
        self.state().written_branch(table)?.transaction.respell(table, values)
    }

    fn commit(self: Box<Self>) -> Result<CommitOutcome> {
        Err(Error::internal("only the driver commits"))
    }
}
