//! Takes a task's rows through the workbench, as one machine takes all of a load's.

use loadline_engine::{Ending, Input, Workbench};
use loadline_workbench::DuckDbWorkbench;
use loadline_workbench::shares::Survey;

use super::bench::Bench;
use super::branches::Branches;
use super::context::Context;
use super::feeds;
use crate::messages::{Applied, Confirmation, Stop, Worked, Writing};

pub(super) fn run(context: &Context<'_>, writing: Writing) -> Result<Applied, Stop> {
    let bench = Bench::open(context, Branches::of_share(context, &writing.tables)?)?;
    bench.apply(context, writing.assumptions.clone(), |workbench| {
        write(context, workbench, &writing)
    })
}

fn write(
    context: &Context<'_>,
    workbench: &DuckDbWorkbench,
    writing: &Writing,
) -> Result<Worked, Stop> {
    let Writing { load, is_dealt, reread_items, confirmation, write, .. } = writing;
    let feed = match is_dealt {
        true => feeds::of_share(context, &load.reading, reread_items)?,
        false => feeds::of_splits(context, &load.reading)?,
    };
    let staged = workbench.stage(load.staging.borrow(), Input::Feed(feed.clone()), &load.filter);
    let (mut rows, ending) = feeds::close(&feed, staged)?;
    let mut worked =
        Worked { survey: Survey::take(rows.as_mut(), &load.questions)?, ..Worked::default() };
    if let Ending::Complete { delivered, .. } = ending
        && !is_dealt
    {
        context.rows_read.set(delivered);
        worked.ending = Some(ending);
    }

    let mut rows = rows.shape(&mut worked.written.warnings)?;
    if let Some(Confirmation { missing, keys, returned }) = confirmation {
        rows.list_missing_keys(missing)?;
        let keys = feeds::of_keys(context, keys)?;
        let least = rows.unlist_present_keys(keys.clone(), returned.as_ref());
        worked.least_returned = feeds::close(&keys, least)?.0;
    }
    if let Some(write) = write {
        worked.written.add(rows.write(write)?);
    }
    Ok(worked)
}
