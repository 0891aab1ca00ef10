//! Writes a query's rows to a table, in one transaction.

use chrono::{NaiveTime, SubsecRound, TimeDelta, Utc};
use loadline_model::{Column, Comparison, Filter, Result, TimeZone, Value};
use loadline_plan::{TimeVariable, Transform, Window};

use crate::watermark::Present;
use crate::{Clears, Destination, Input, RunOptions, Target, Write, Written};

pub(crate) fn run(
    step: &Transform,
    rebuild: bool,
    destination: &dyn Destination,
    options: &RunOptions,
) -> Result<Written> {
    let target = destination.target(&step.target)?;
    let mut write = Write::new(&step.target, target.as_ref(), &step.mode, rebuild);
    let present = Present { now: Utc::now().trunc_subsecs(6), zone: TimeZone::UTC };
    destination.set(TimeVariable::End, Some(&Value::Timestamp(present.now.naive_utc())))?;
    set_start(destination, None)?;

    let (mut warnings, mut filter) = (Vec::new(), Filter::EVERYTHING);
    if let Some(window) = &step.window {
        let has_column =
            Column::find(&destination.describe(&step.query)?, &window.column).is_some();
        if !has_column {
            warnings.push(format!(
                "the query has no column `{}`, so `{}` is rebuilt on every run",
                window.column, step.target
            ));
        }
        let joined = write.joined().filter(|_| has_column);
        match joined
            .map(|target| start(step, window, target, present, destination))
            .transpose()?
            .flatten()
        {
            Some(start) => {
                set_start(destination, Some(&start))?;
                let from = Filter::compare(&window.column, Comparison::GreaterOrEqual, start);
                filter = Filter::any([from, Filter::IsNull(window.column.clone())]);
                write.clears = Some(Clears::Rows(filter.clone()));
            }
            None => write.rebuild = true,
        }
    }

    let transaction = destination.begin(&options.cancellation)?;
    let mut written = transaction.stage(&write, Input::Query(&step.query), &filter)?.write()?;
    transaction.commit(&[])?;
    written.warnings.extend(warnings);
    Ok(written)
}

/// Where the window starts, if the target has a value to start from.
fn start(
    step: &Transform,
    window: &Window,
    target: &Target,
    present: Present,
    destination: &dyn Destination,
) -> Result<Option<Value>> {
    let Some(column) = Column::find(&target.columns, &window.column) else { return Ok(None) };
    window.lookback.map_or(Ok(()), |lookback| lookback.check(column))?;
    let greatest = destination.greatest(
        &step.target,
        &column.name,
        &present.is_past(std::slice::from_ref(column)),
    )?;
    let greatest = greatest.and_then(|text| Value::parse(&text, &column.column_type).ok());
    Ok(greatest.and_then(|value| {
        window.lookback.map_or(Some(value.clone()), |lookback| lookback.before(&value))
    }))
}

/// Each lies one unit before the window, so that a query may compare with `>` or `>=`.
fn set_start(destination: &dyn Destination, start: Option<&Value>) -> Result<()> {
    let moment = match start {
        Some(Value::Date(day)) => Some(day.and_time(NaiveTime::MIN)),
        Some(Value::Timestamp(at) | Value::Instant(at)) => Some(at.trunc_subsecs(6)),
        _ => None,
    };
    destination.set(
        TimeVariable::StartDate,
        moment.and_then(|at| at.date().pred_opt()).map(Value::Date).as_ref(),
    )?;
    destination.set(
        TimeVariable::StartTime,
        moment.map(|at| Value::Timestamp(at - TimeDelta::microseconds(1))).as_ref(),
    )
}
