//! Reads a task's splits, and sends each row that the load wants to its share.
//!
//! The rows are sent as the source gave them, and the share stages them as one machine would. Here
//! they are staged only to learn their shares, and to answer the load's questions.

use std::sync::Arc;

use arrow_array::RecordBatch;
use loadline_engine::Feed;
use loadline_model::{Result, is_among};
use loadline_plan::Shape;
use loadline_workbench::shares::{Dealer, Dealt, Layout, Reach};

use super::bench::Bench;
use super::branches::Branches;
use super::context::Context;
use super::feeds;
use crate::frames::{Label, Portion};
use crate::messages::{DealtRows, DealtSplits, Load, Reading, Stop};

const CHUNK_ROWS: usize = 1 << 16;

pub(super) fn run(
    context: &Context<'_>,
    rows: &DealtRows,
    layout: &Layout,
    share_count: u32,
) -> Result<DealtSplits, Stop> {
    let bench = Bench::open(context, Branches::of_share(context, &[])?)?;
    let own_share = context.task.number % share_count;
    let dealer = Dealer { workbench: &bench.workbench, share_count, own_share };
    let (reading, columns) = match rows {
        DealtRows::Load(load) => (&load.reading, needed_columns(load, layout)),
        DealtRows::Keys(reading, _) => (reading.as_ref(), None),
    };
    let columns = columns.unwrap_or_else(|| (0..reading.schema.0.fields().len()).collect());
    let dealing = Dealing { context, dealer, rows, layout, reading, columns };
    let feed = feeds::of_splits(context, reading)?;
    let (portions, ending) = feeds::close(&feed, dealing.deal_all(&feed))?;
    Ok(DealtSplits { ending, portions })
}

/// The places of the source's columns that must be staged, unless any may be needed.
fn needed_columns(load: &Load, layout: &Layout) -> Option<Vec<usize>> {
    let (rules, staging) = (&load.reading.recipe.rules, load.staging.borrow());
    if rules.condition.is_some() || *staging.shape != Shape::NONE {
        return None;
    }
    let mut needed = [layout.route.columns(), &load.filter.columns()].concat();
    needed.extend(load.questions.iter().flat_map(|question| question.columns()));
    if let Reach::Range(column) = &layout.reach {
        needed.push(column.name.clone());
    }
    let kept = load.reading.schema.0.fields().iter().enumerate();
    let kept = kept.filter(|(_, field)| rules.keeps(field.name())).enumerate();
    // A table needs one column at least.
    let needed =
        kept.filter(|(rank, (_, it))| *rank == 0 || is_among(rules.new_name(it.name()), &needed));
    Some(needed.map(|(_, (place, _))| place).collect())
}

struct Dealing<'a> {
    context: &'a Context<'a>,
    dealer: Dealer<'a>,
    rows: &'a DealtRows,
    layout: &'a Layout,
    reading: &'a Reading,
    columns: Vec<usize>,
}

impl Dealing<'_> {
    fn deal_all(&self, feed: &Feed) -> Result<Vec<Dealt>> {
        let (mut all, mut portion, mut labels) = (Vec::new(), Portion::default(), Vec::new());
        while let Some(chunk) = feed.next(CHUNK_ROWS)? {
            let split = &feed.splits()[(chunk.first_ordinal >> Feed::ROW_BITS) as usize];
            labels.push(match self.rows {
                DealtRows::Load(_) => {
                    Label::Rows { item: split.item.clone(), is_new: split.is_new }
                }
                DealtRows::Keys(..) => Label::Keys,
            });
            if portion.add(chunk.batch)? {
                all.push(self.deal(&portion.take(), &std::mem::take(&mut labels))?);
            }
        }
        if !labels.is_empty() {
            all.push(self.deal(&portion.take(), &labels)?);
        }
        Ok(all)
    }

    /// There is a label for each batch.
    fn deal(&self, batches: &[RecordBatch], labels: &[Label]) -> Result<Dealt> {
        let Self { context, dealer, layout, reading, .. } = self;
        let row_count = batches.iter().map(RecordBatch::num_rows).sum();
        context.rows_read.set(context.rows_read.get() + row_count as u64);
        let schema = Arc::new(reading.schema.0.project(&self.columns)?);
        let narrow =
            batches.iter().map(|it| it.project(&self.columns)).collect::<Result<_, _>>()?;
        let feed = (feeds::of_batches(context, &schema, &reading.recipe, narrow)?, row_count);
        let mut dealt = match self.rows {
            DealtRows::Load(load) => dealer.deal_rows(
                load.staging.borrow(),
                feed,
                &load.filter,
                &load.questions,
                layout,
            )?,
            DealtRows::Keys(_, shape) => dealer.deal_keys(feed, shape, layout)?,
        };

        let all_shares = std::mem::take(&mut dealt.shares);
        let (mut batches, mut shares) = (batches, all_shares.as_slice());
        for run in labels.chunk_by(PartialEq::eq) {
            let (own_batches, own_shares);
            (own_batches, batches) = batches.split_at(run.len());
            (own_shares, shares) =
                shares.split_at(own_batches.iter().map(RecordBatch::num_rows).sum());
            context.outbox.deal(&run[0], own_batches, own_shares)?;
        }
        Ok(dealt)
    }
}
