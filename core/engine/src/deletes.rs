//! Infers which of the target's rows have left the source.

use loadline_model::{Comparison, Filter, Result};
use loadline_plan::{DeleteMissing, DeleteScope};

use crate::columns::SourceColumns;
use crate::load::{Attempt, Job};
use crate::scan::{self, Planned, Restart};
use crate::window::Window;
use crate::{Journal, Missing, Staged, Written};

/// What this load may conclude from a row's absence.
pub(crate) enum Inference {
    Nothing,
    /// Nothing, for this reason.
    Withheld(&'static str),
    /// The rows that pass were all to be read, so those that were not are gone.
    Certain(Missing),
    /// A row may only have left the window. A read of all keys tells.
    ToConfirm(Missing),
}

impl Inference {
    pub(crate) fn of(
        attempt: &Attempt<'_>,
        window: &Window,
        columns: &SourceColumns,
        staged: &dyn Staged,
        skipped: u64,
        has_rejects: bool,
        journal: &Journal<'_>,
    ) -> Result<Self> {
        let Attempt { job, start, .. } = attempt;
        let settings = &job.load.source.settings;
        if settings.delete_missing.is_none() || start.is_first() || job.options.backfill.is_some() {
            return Ok(Self::Nothing);
        }
        let is_whole = window.read.is_everything()
            && skipped == 0
            && attempt.items.is_none()
            && start.position().is_none();
        let rows = if settings.delete_scope == DeleteScope::Table {
            Filter::EVERYTHING
        } else {
            window.selected.clone()
        };
        Ok(match job.load.is_slice {
            _ if !window.failures.is_empty() => Self::Withheld("a watermark expression failed"),
            _ if has_rejects => Self::Withheld("rows were rejected"),
            _ if attempt.items.as_ref().is_some_and(|items| items.chosen.len() < items.listed) => {
                Self::Withheld("files that were loaded before were not read")
            }
            _ if settings.source_column.is_none() && journal.is_shared(job.stream, &start.mark) => {
                Self::Withheld(
                    "other sources load into the table too, and there is no `source_column`",
                )
            }
            is_slice if (is_slice || is_whole) && staged.count(&Filter::EVERYTHING)? == 0 => {
                Self::Withheld(IS_EMPTY)
            }
            true if skipped > 0 || rows.is_everything() => {
                Self::Withheld("the slice's window is not known")
            }
            true => Self::Certain(Missing {
                rows: Filter::all([rows, slice_end(attempt, columns, staged)?]),
                is_slice: true,
            }),
            false if is_whole => Self::Certain(Missing { rows, is_slice: false }),
            false => Self::ToConfirm(Missing { rows, is_slice: false }),
        })
    }

    /// Call it once the staged rows are written.
    pub(crate) fn run(
        self,
        job: Job<'_>,
        columns: &SourceColumns,
        staged: &mut dyn Staged,
        written: &mut Written,
    ) -> Result<Result<(), Restart>> {
        let withheld = match self {
            Self::Nothing => return Ok(Ok(())),
            Self::Withheld(reason) => Some(reason),
            Self::Certain(missing) | Self::ToConfirm(missing)
                if staged.find_missing(&missing)? == 0 =>
            {
                return Ok(Ok(()));
            }
            Self::Certain(_) => None,
            Self::ToConfirm(_) => {
                match keys(job, columns)?.read(job, |feed, _| staged.spare(feed))? {
                    Ok(read) if !read.rejected.is_empty() => Some("the source has bad rows"),
                    Ok(read) => (read.delivered == 0).then_some(IS_EMPTY),
                    Err(restart) => return Ok(Err(restart)),
                }
            }
        };
        match withheld {
            Some(reason) => {
                written.warnings.push(format!("no deletes were inferred, because {reason}"))
            }
            None => staged.delete_missing(
                job.load.source.settings.delete_missing == Some(DeleteMissing::Hard),
                written,
            )?,
        }
        Ok(Ok(()))
    }
}

const IS_EMPTY: &str = "the source is empty";

fn keys(job: Job<'_>, columns: &SourceColumns) -> Result<Planned> {
    let (load, settings) = (job.load, &job.load.source.settings);
    let mut request = scan::request(settings, &columns.all, job.options);
    request.key = load.source_key();
    request.projection = load.shape.is_columnwise().then(|| request.key.clone());
    Planned::of(job.source.as_ref(), request)
}

/// A slice says nothing of rows past its own greatest values.
fn slice_end(
    attempt: &Attempt<'_>,
    columns: &SourceColumns,
    staged: &dyn Staged,
) -> Result<Filter> {
    let mut ends = Vec::new();
    for column in columns.cursor.chunks(1) {
        let greatest = attempt
            .present
            .advance(&[], column, staged)?
            .pop()
            .and_then(|watermark| watermark.value);
        ends.push(greatest.map_or(Filter::any([]), |value| {
            Filter::compare(&column[0].name, Comparison::LessOrEqual, value)
        }));
    }
    Ok(Filter::all(ends))
}
