//! Infers which of the target's rows have left the source.

use loadline_model::{Column, Comparison, Filter, Result, Value, same_name};
use loadline_plan::{DeleteMissing, DeleteScope, Load, SystemColumns};

use crate::columns::SourceColumns;
use crate::load::Attempt;
use crate::scan::{self, Planned, Restart};
use crate::start::Progress;
use crate::window::Window;
use crate::{Journal, Missing, Returns, Staged, Written};

/// What this load may conclude from a row's absence.
pub(crate) enum Inference {
    Nothing,
    /// Nothing, for this reason.
    Withheld(&'static str),
    /// The rows that pass were all to be read, so those that were not are gone.
    Certain(Missing),
    /// A row may only have left the window. A read of all keys tells.
    /// It also shows the deleted rows that have returned below the window, if those are wanted.
    ToConfirm(Missing, Option<Returns>),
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
        let rows = match settings.delete_scope {
            DeleteScope::Table => Filter::EVERYTHING,
            // Reading everything again must not cost the old rows that the source has dropped.
            DeleteScope::Window
                if start.progress == Progress::Outdated && attempt.items.is_none() =>
            {
                Window::from_watermarks(start.reached_watermarks(), settings, attempt.present)
                    .selected
            }
            DeleteScope::Window => window.selected.clone(),
        };
        Ok(match job.load.is_slice {
            _ if !window.failures.is_empty() => Self::Withheld("a watermark expression failed"),
            _ if has_rejects => Self::Withheld("rows were rejected"),
            _ if attempt
                .items
                .as_ref()
                .is_some_and(|items| items.chosen.len() < items.listed.len()) =>
            {
                Self::Withheld("files that were loaded before were not read")
            }
            _ if attempt.items.is_some() && start.progress == Progress::Outdated => Self::Nothing,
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
            false => Self::ToConfirm(Missing { rows, is_slice: false }, returns(attempt, window)),
        })
    }

    /// Call it once the staged rows are written.
    pub(crate) fn run(
        self,
        attempt: &Attempt<'_>,
        columns: &SourceColumns,
        staged: &mut dyn Staged,
        written: &mut Written,
    ) -> Result<Result<(), Restart>> {
        let job = attempt.job;
        let withheld = match self {
            Self::Nothing => return Ok(Ok(())),
            Self::Withheld(reason) => Some(reason),
            Self::Certain(missing) => match staged.find_missing(&missing)? {
                0 => return Ok(Ok(())),
                _ => None,
            },
            Self::ToConfirm(missing, returns) => {
                if staged.find_missing(&missing)? == 0 && returns.is_none() {
                    return Ok(Ok(()));
                }
                let confirm = |feed, _: &_| staged.keep_confirmed(feed, returns.as_ref());
                let read = match keys(attempt, columns, returns.is_some())?.read(job, confirm)? {
                    Ok(read) => read,
                    Err(restart) => return Ok(Err(restart)),
                };
                if let Some((returns, least)) = returns.zip(read.rows) {
                    let rows = from_cursor(returns, &least, columns);
                    return Ok(Err(Restart::reaching_back(columns.all.clone(), rows)));
                }
                match read.rejected.is_empty() {
                    true => (read.delivered == 0).then_some(IS_EMPTY),
                    false => Some("the source has bad rows"),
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

/// Soft deletes write to the source's own column if it has one of that name, which only an entity
/// is meant to.
pub(crate) fn own_flag_warning(load: &Load, columns: &SourceColumns) -> Option<String> {
    let is_chosen = load.id.is_some() || load.source.settings.deleted_column.is_some();
    let flag = load.system.deleted.as_ref().filter(|_| !is_chosen)?;
    Column::find(&columns.all, flag).map(|own| {
        format!(
            "the source has a column `{}` of its own, which `delete_missing` also sets; give the \
             mark another name with `deleted_column`",
            own.name
        )
    })
}

/// Under `delete_scope: table` a row is deleted wherever it lies, so it must be able to return there.
fn returns(attempt: &Attempt<'_>, window: &Window) -> Option<Returns> {
    let settings = &attempt.job.load.source.settings;
    let ordering = settings.ordering_columns();
    let is_sought = settings.delete_scope == DeleteScope::Table
        && !window.read.is_everything()
        && attempt.reach_back.is_none();
    // Only a comparison with a constant turns a row away for good.
    let wanted = window.selected.map_terms(&|term| match term {
        Filter::Compare { column, .. } if ordering.iter().any(|it| same_name(it, column)) => {
            Filter::EVERYTHING
        }
        _ => term.clone(),
    });
    let cursor = ordering.first().filter(|_| is_sought)?.clone();
    Some(Returns { wanted, read: window.read.clone(), cursor })
}

/// The wanted rows from the `least` cursor on.
fn from_cursor(returns: Returns, least: &str, columns: &SourceColumns) -> Filter {
    let column = Column::find(&columns.cursor, &returns.cursor);
    let least = column.and_then(|column| Value::parse(least, &column.column_type).ok());
    let from = least.map(|it| Filter::compare(&returns.cursor, Comparison::GreaterOrEqual, it));
    Filter::all(from.into_iter().chain([returns.wanted]))
}

fn keys(attempt: &Attempt<'_>, columns: &SourceColumns, seeks_returns: bool) -> Result<Planned> {
    let Attempt { job, start, .. } = attempt;
    let (load, settings) = (job.load, &job.load.source.settings);
    let mut request = scan::request(settings, &columns.all, job.options);
    request.key = load.source_key();
    request.notes.clone_from(&start.notes);
    request.keeps_rows = start.keeps_rows();
    let mut needed = request.key.clone();
    if seeks_returns {
        let flags = start.system.deleted.iter().map(|name| load.shape.source_name(name));
        let names = settings.cursor.iter().map(String::as_str).chain(flags);
        for column in names
            .chain([SystemColumns::DEFAULT_DELETED])
            .filter_map(|it| Column::find(&columns.all, it))
        {
            if !needed.iter().any(|name| same_name(name, &column.name)) {
                needed.push(column.name.clone());
            }
        }
    }
    request.projection = load.shape.is_columnwise().then_some(needed);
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
