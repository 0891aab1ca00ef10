//! Takes a whole scan in one task, for a source whose splits no other process can read.

use std::thread;
use std::time::Duration;

use loadline_model::{Json, Params, Result, ScanPlan, ScanRequest, Source, Step};

use super::context::Context;
use crate::frames::Label;
use crate::messages::{PortableSchema, Spooled};

const PENDING_PAUSE: Duration = Duration::from_millis(5);

pub(super) fn run(
    context: &Context<'_>,
    connector: &str,
    params: &Params,
    mut request: ScanRequest,
) -> Result<Spooled> {
    let source = context.surroundings.connectors.connector(connector)?.source(params)?;
    request.cancellation = context.cancellation().clone();
    let (plan, mut scan) = source.plan(&request)?;
    let finish = scan.finish(read(context, source.as_ref(), &plan)?)?;
    Ok(Spooled { schema: PortableSchema(plan.schema.clone()), plan, finish })
}

/// Gives the splits' reports, of which there are none after a misfit.
fn read(context: &Context<'_>, source: &dyn Source, plan: &ScanPlan) -> Result<Vec<Json>> {
    let mut reports = Vec::new();
    for (place, split) in plan.splits.iter().enumerate() {
        let label = |rejected| Label::Spooled { split: place, rejected };
        let mut reader = source.open_split(split, plan.schema.clone())?;
        loop {
            context.cancellation().check()?;
            match reader.next()? {
                Step::Batch(batch) => {
                    context.rows_read.set(context.rows_read.get() + batch.num_rows() as u64);
                    context.outbox.send(0, &label(Vec::new()), Some(&batch))?;
                }
                Step::Rejected(rows) if !rows.is_empty() => {
                    context.outbox.send(0, &label(rows), None)?
                }
                Step::End(report) => break reports.push(report),
                Step::Misfit => return Ok(Vec::new()),
                Step::Pending => thread::sleep(PENDING_PAUSE),
                _ => {}
            }
        }
    }
    Ok(reports)
}
