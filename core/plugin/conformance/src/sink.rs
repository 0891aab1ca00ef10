//! The checks of a sink. Only a connector that also reads can show what it has kept.

use std::ops::Range;

use loadline_model::{Cancellation, Filter, Result, SinkWriter, capability};

use crate::check::{Check, require};
use crate::reading::Subject;
use crate::samples::{lines, numbered};

pub(crate) const ALL: &[Check<Subject>] = &[
    ("abort", "a write that is aborted or dropped leaves no trace", abort),
    ("commit", "a commit shows every row once, and none shows before", commit),
];

/// Enough for several of a sink's buffers.
const BATCHES: [Range<i64>; 3] = [0..5000, 5000..5000, 5000..10_001];

fn write(subject: &Subject) -> Result<Box<dyn SinkWriter>> {
    let sink = subject.connector.sink(&subject.params)?;
    sink.check()?;
    let mut writer = sink.open(numbered(0..0, "a")?.schema(), Cancellation::default())?;
    BATCHES.into_iter().try_for_each(|ids| writer.write(numbered(ids, "a")?))?;
    Ok(writer)
}

/// A source that does not exist yet has no rows.
fn stored(subject: &Subject) -> Vec<String> {
    let reading = subject.read(subject.request());
    let rows = reading.iter().flat_map(|it| it.passing(&Filter::EVERYTHING));
    rows.flat_map(|(row, copies)| vec![row.to_owned(); copies]).collect()
}

fn abort(subject: &Subject) -> Result<()> {
    let before = stored(subject);
    write(subject)?.abort()?;
    require(stored(subject) == before, "an aborted write has changed the rows")?;
    drop(write(subject)?);
    require(stored(subject) == before, "a dropped write has changed the rows")
}

fn commit(subject: &Subject) -> Result<()> {
    require(stored(subject).is_empty(), "it has rows already; give parameters of a new place")?;
    let writer = write(subject)?;
    require(stored(subject).is_empty(), "rows can be read before the commit")?;
    writer.commit()?;
    if !subject.connector.describe().can(capability::SOURCE) {
        return Ok(());
    }
    subject.read(subject.request())?;
    let (found, written) = (stored(subject), lines(&[numbered(0..BATCHES[2].end, "a")?])?);
    let fault =
        format!("{} rows were written, and {} that differ were read", written.len(), found.len());
    require(found == written, fault)
}
