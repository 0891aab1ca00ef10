//! The two tasks on some of a table's fragments: one sends their rows to the shares, and the other
//! makes the edits that come back.

use loadline_bridge::StoredTable;
use loadline_model::destination::Action;
use loadline_model::{Error, Json, Result};
use loadline_workbench::shares::Dealer;

use super::bench::Bench;
use super::branches::{Branches, add_address};
use super::context::Context;
use crate::frames::{Label, Portion};
use crate::messages::{Definition, StoredRows};

pub(super) fn gather(context: &Context<'_>, tables: &[StoredRows], share_count: u32) -> Result<()> {
    let (task, outbox) = (&context.task, &context.outbox);
    let StoredRows { table, outline, scope, route, .. } = &tables[task.table];
    let bench = Bench::open(context, Branches::of_fragments(context, table, outline)?)?;
    let _snapshot = bench.link.snapshot()?;
    let stored = StoredTable::describe(&bench.link, table)?;
    let stored = stored.ok_or_else(|| Error::internal("the fragments are of no table"))?;
    let own_share = task.number % share_count;
    let dealer = Dealer { workbench: &bench.workbench, share_count, own_share };

    let deal = |portion: &mut Portion| {
        let batches = portion.take();
        let shares = dealer.deal_stored(&stored, &batches, route)?;
        outbox.deal(&Label::Stored { table: task.table }, &batches, &shares)
    };
    let (read, mut portion) = (stored.read_whole_rows(scope), Portion::default());
    bench.link.tell(|branch| {
        branch.read(&read, &mut |batch| match portion.add(add_address(&batch, task.number)?)? {
            true => deal(&mut portion),
            false => Ok(()),
        })
    })?;
    deal(&mut portion)
}

/// Gives the patch.
pub(super) fn rewrite(context: &Context<'_>, tables: &[StoredRows]) -> Result<Json> {
    let StoredRows { table, outline, .. } = &tables[context.task.table];
    let cancellation = context.cancellation().clone();
    let mut branch =
        context.destination()?.branch(outline, &context.task.fragments, cancellation)?;

    let mut definitions: Vec<Definition> = Vec::new();
    for frame in context.inbox.frames(|_| true) {
        if let Label::Edit(definition) = frame.label
            && !definitions.contains(&definition)
        {
            definitions.push(definition);
        }
    }
    // Each share sent its deletes first, before a column could change its type.
    definitions.sort_by_key(|definition| definition.action != Action::Delete);
    for definition in definitions {
        let write = definition.for_table(table);
        let label = Label::Edit(definition);
        let frames = context.inbox.frames(|own| *own == label);
        branch.write(&write, &mut frames.into_iter().map(|frame| frame.rows()))?;
    }
    branch.patch()
}
