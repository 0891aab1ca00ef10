//! Dates and times that DuckDB can hold and Arrow cannot print: `24:00:00`, the infinities, and
//! years beyond 262,142.

use std::fmt::Write;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_cast::display::{ArrayFormatter, DisplayIndex, FormatOptions, FormatResult};
use chrono::{DateTime, Datelike};
use loadline_api::arrow_schema::{ArrowError, DataType, TimeUnit};

const SECONDS_IN_DAY: i64 = 86_400;
/// The calendar repeats itself after 400 years.
const CYCLE_YEARS: i64 = 400;
const CYCLE_SECONDS: i64 = 146_097 * SECONDS_IN_DAY;
/// Within this many seconds of 1970, Arrow can print a time in any zone.
const ARROW_SECONDS: i64 = 650 * CYCLE_SECONDS;

/// A formatter for all the values of the array, if those are dates or times.
pub(super) fn formatter<'a>(
    array: &'a dyn Array,
    options: &FormatOptions<'a>,
) -> Result<Option<ArrayFormatter<'a>>, ArrowError> {
    if !matches!(
        array.data_type(),
        DataType::Date32 | DataType::Time64(_) | DataType::Timestamp(..)
    ) {
        return Ok(None);
    }
    let times = Times {
        data_type: array.data_type(),
        numbers: arrow_cast::cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone(),
        usual: ArrayFormatter::try_new(array, options)?,
    };
    Ok(Some(ArrayFormatter::new(Box::new(times), true)))
}

struct Times<'a> {
    data_type: &'a DataType,
    numbers: arrow_array::Int64Array,
    usual: ArrayFormatter<'a>,
}

impl DisplayIndex for Times<'_> {
    fn write(&self, row: usize, out: &mut dyn Write) -> FormatResult {
        let number = self.numbers.is_valid(row).then(|| self.numbers.value(row));
        match number.and_then(|number| unusual(self.data_type, number)) {
            Some(text) => Ok(out.write_str(&text)?),
            None => Ok(self.usual.value(row).write(out)?),
        }
    }
}

fn unusual(data_type: &DataType, number: i64) -> Option<String> {
    // DuckDB stores the infinities as the greatest number and its negative.
    let greatest = if *data_type == DataType::Date32 { i32::MAX.into() } else { i64::MAX };
    if number.saturating_abs() == greatest {
        return Some(if number > 0 { "infinity" } else { "-infinity" }.to_owned());
    }
    match data_type {
        DataType::Time64(unit) => {
            (number == SECONDS_IN_DAY * per_second(*unit)).then(|| "24:00:00".to_owned())
        }
        DataType::Timestamp(unit, zone) => {
            let steps = per_second(*unit);
            let nanos = number.rem_euclid(steps) * (per_second(TimeUnit::Nanosecond) / steps);
            let format = if zone.is_some() { "%m-%d %T%.f%:z" } else { "%m-%d %T%.f" };
            distant(number.div_euclid(steps), nanos as u32, format)
        }
        _ => distant(number * SECONDS_IN_DAY, 0, "%m-%d"),
    }
}

/// The year and then the `rest` of a time in UTC, if it lies too far off for Arrow.
fn distant(seconds: i64, nanos: u32, rest: &str) -> Option<String> {
    if seconds.abs() < ARROW_SECONDS {
        return None;
    }
    let near = DateTime::from_timestamp(seconds.rem_euclid(CYCLE_SECONDS), nanos)?;
    let year = i64::from(near.year()) + seconds.div_euclid(CYCLE_SECONDS) * CYCLE_YEARS;
    Some(format!("{year:+}-{}", near.format(rest)))
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
