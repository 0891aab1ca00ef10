//! Writes a query's rows to a table, in one transaction.

use chrono::{NaiveTime, SubsecRound, TimeDelta, Utc};
use loadline_model::{Column, Comparison, Filter, Result, TimeZone, Value};
use loadline_plan::{DEFAULT_MAX_RETRIES, TimeVariable, Transform, Window, WriteMode};

use crate::clock::Clock;
use crate::journal::{Journal, Settled, random_id};
use crate::options::RunOptions;
use crate::ports::destination::{Commit, TableCommit, Target};
use crate::ports::staging::{Placement, Staging};
use crate::ports::workbench::{Backend, Input, Workbench};
use crate::ports::write::{KeyedWrite, Overlap, Superseded, Write, Written};
use crate::retry::with_retries;
use crate::source::restart::{Learnt, Restart, Stop, with_restarts};

pub(crate) fn transform(
    step: &Transform,
    rebuilds: bool,
    backend: Backend<'_>,
    journal: &mut Journal<'_>,
    options: &RunOptions,
) -> Result<Written> {
    let (mut written, retries) = with_retries(DEFAULT_MAX_RETRIES, &options.cancellation, || {
        with_restarts(|learnt| write_and_commit(step, rebuilds, learnt, backend, journal, options))
    })?;
    written.warnings.splice(0..0, retries);
    Ok(written)
}

fn write_and_commit(
    step: &Transform,
    rebuilds: bool,
    learnt: &Learnt,
    Backend { workbench, destination }: Backend<'_>,
    journal: &mut Journal<'_>,
    options: &RunOptions,
) -> Result<Written, Stop> {
    let early = learnt.early_transaction(destination, &step.target, &options.cancellation)?;
    let snapshot = journal.refresh()?;
    let target = destination.target(&step.target)?;
    let table = TableCommit::new(&step.target, target.clone(), journal.receipts());
    drop(snapshot);
    let clock = Clock { now: Utc::now().trunc_subsecs(6), zone: TimeZone::UTC };
    workbench.set_variable(TimeVariable::End, Some(&Value::Timestamp(clock.now.naive_utc())))?;
    set_start(workbench, None)?;

    let mut joined = target.as_ref().filter(|_| !rebuilds && step.mode != WriteMode::Replace);
    let mut warnings = Vec::new();
    let mut in_window = None;
    if let Some(window) = &step.window {
        if Column::find(&workbench.describe(&step.query)?, &window.column).is_none() {
            warnings.push(format!(
                "the query has no column `{}`, so `{}` is rebuilt on every run",
                window.column, step.target
            ));
        } else if let Some(target) = joined
            && let Some(start) = window_start(step, window, target, clock, workbench)?
        {
            set_start(workbench, Some(&start))?;
            let from = Filter::compare(&window.column, Comparison::GreaterOrEqual, start);
            in_window = Some(Filter::any([from, Filter::IsNull(window.column.clone())]));
        }
        // With no window to start from, the query gives every row.
        joined = joined.filter(|_| in_window.is_some());
    }

    let placement = joined.map_or(Placement::NewTable, Placement::Joins);
    let staging = Staging::plain(&step.target, placement, step.mode.key());
    let filter = in_window.clone().unwrap_or(Filter::EVERYTHING);
    let superseded = in_window.map(Superseded::Rows);
    let write = match step.mode.key() {
        _ if joined.is_none() => Write::Replace,
        [] => Write::Append { superseded, overlap: Overlap::Ignore },
        _ => Write::Merge(KeyedWrite { superseded, ..KeyedWrite::default() }),
    };

    let mut transaction = early.map_or_else(|| destination.begin(&options.cancellation), Ok)?;
    let rows = workbench.stage(staging, Input::Query(&step.query), &filter)?;
    if !transaction.claim(&table)? {
        return Err(Restart::Conflict.into());
    }
    let mut written = rows.shape(&mut warnings)?.write(&write)?;
    let commit = Commit { id: random_id(), tables: vec![table], streams: Vec::new() };
    match journal.commit(transaction, commit, DEFAULT_MAX_RETRIES, &options.cancellation)? {
        Settled::Done(_) => {
            written.warnings.extend(warnings);
            Ok(written)
        }
        Settled::Conflict => Err(Restart::Conflict.into()),
    }
}

/// Where the window starts, if the target has a value to start from.
fn window_start(
    step: &Transform,
    window: &Window,
    target: &Target,
    clock: Clock,
    workbench: &dyn Workbench,
) -> Result<Option<Value>> {
    let Some(column) = Column::find(&target.columns, &window.column) else { return Ok(None) };
    if let Some(lookback) = window.lookback {
        lookback.check(column)?;
    }
    let greatest = workbench.greatest(
        &step.target,
        &column.name,
        &clock.is_past(std::slice::from_ref(column)),
    )?;
    let greatest = greatest.and_then(|text| Value::parse(&text, &column.column_type).ok());
    Ok(greatest.and_then(|value| {
        window.lookback.map_or(Some(value.clone()), |lookback| lookback.before(&value))
    }))
}

/// Each lies one unit before the window, so that a query may compare with `>` or `>=`.
fn set_start(workbench: &dyn Workbench, start: Option<&Value>) -> Result<()> {
    let moment = match start {
        Some(Value::Date(day)) => Some(day.and_time(NaiveTime::MIN)),
        Some(Value::Timestamp(at) | Value::Instant(at)) => Some(at.trunc_subsecs(6)),
        _ => None,
    };
    workbench.set_variable(
        TimeVariable::StartDate,
        moment.and_then(|at| at.date().pred_opt()).map(Value::Date).as_ref(),
    )?;
    workbench.set_variable(
        TimeVariable::StartTime,
        moment.map(|at| Value::Timestamp(at - TimeDelta::microseconds(1))).as_ref(),
    )
}
