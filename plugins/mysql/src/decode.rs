//! Collects the values of the server's binary rows as Arrow arrays.

use std::sync::Arc;

use loadline_sdk::Decimal;
use loadline_sdk::arrow_array::builder::{
    BinaryBuilder, Date32Builder, Decimal128Builder, Float32Builder, Float64Builder, Int64Builder,
    IntervalMonthDayNanoBuilder, TimestampMicrosecondBuilder, UInt64Builder,
};
use loadline_sdk::arrow_array::{ArrayRef, NullArray, StringArray};
use loadline_sdk::arrow_buffer::IntervalMonthDayNano;
use loadline_sdk::arrow_cast::{CastOptions, cast_with_options};
use loadline_sdk::arrow_schema::ArrowError;
use loadline_sdk::chrono::NaiveDate;

use crate::protocol::Value;
use crate::types::Kind;

const DAY_MICROS: i64 = 86_400_000_000;

pub(crate) struct ColumnDecoder {
    kind: Kind,
    values: Values,
    /// Dates such as `0000-00-00` or `2024-02-30`, which became NULL.
    pub(crate) impossible_dates: u64,
}

enum Values {
    Signed(Int64Builder),
    Unsigned(UInt64Builder),
    Decimals { builder: Decimal128Builder, scale: u8, limit: i128 },
    Floats(Float32Builder),
    Doubles(Float64Builder),
    Dates(Date32Builder),
    Moments(TimestampMicrosecondBuilder),
    Intervals(IntervalMonthDayNanoBuilder),
    Bytes(BinaryBuilder),
    Nulls(usize),
}

impl ColumnDecoder {
    pub(crate) fn new(kind: Kind) -> Self {
        let decimals = |digits: u8, scale| Values::Decimals {
            builder: Decimal128Builder::new().with_data_type(kind.data_type()),
            scale,
            limit: 10_i128.pow(digits.into()),
        };
        let values = match kind {
            Kind::Integer { signed: true, .. } | Kind::Year => Values::Signed(Int64Builder::new()),
            Kind::Integer { .. } | Kind::Bit | Kind::Bits => Values::Unsigned(UInt64Builder::new()),
            Kind::Decimal { digits, scale } => decimals(digits, scale),
            Kind::WideDecimal { scale } => decimals(Decimal::MAX_DIGITS, scale),
            Kind::Float => Values::Floats(Float32Builder::new()),
            Kind::Double => Values::Doubles(Float64Builder::new()),
            Kind::Date => Values::Dates(Date32Builder::new()),
            Kind::DateTime | Kind::Timestamp => {
                Values::Moments(TimestampMicrosecondBuilder::new().with_data_type(kind.data_type()))
            }
            Kind::Interval => Values::Intervals(IntervalMonthDayNanoBuilder::new()),
            Kind::Text | Kind::Enum | Kind::Bytes | Kind::DecimalAsText => {
                Values::Bytes(BinaryBuilder::new())
            }
            Kind::Null => Values::Nulls(0),
        };
        Self { kind, values, impossible_dates: 0 }
    }

    /// Adds a value, and gives about how many bytes it takes. `None` if the type does not hold it.
    #[inline]
    pub(crate) fn push(&mut self, value: Value<'_>) -> Option<usize> {
        match (&mut self.values, value) {
            (_, Value::Null) => self.push_null(),
            (Values::Signed(all), Value::Signed(number)) => all.append_value(number),
            (Values::Signed(all), Value::Unsigned(number)) => {
                all.append_value(number.try_into().ok()?)
            }
            (Values::Unsigned(all), Value::Signed(number)) => {
                all.append_value(number.try_into().ok()?)
            }
            (Values::Unsigned(all), Value::Unsigned(number)) => all.append_value(number),
            (Values::Decimals { builder, scale, limit }, Value::Bytes(text)) => {
                builder.append_value(
                    Decimal::parse(text)?.units_at(*scale).filter(|it| it.abs() < *limit)?,
                );
            }
            (Values::Floats(all), Value::Float(number)) => all.append_value(number),
            (Values::Doubles(all), Value::Double(number)) => all.append_value(number),
            (Values::Dates(all), Value::Date { year, month, day, micros: 0 }) => {
                let days = epoch_days(year, month, day);
                self.impossible_dates += u64::from(days.is_none());
                all.append_option(days);
            }
            (Values::Moments(all), Value::Date { year, month, day, micros }) => {
                let days = epoch_days(year, month, day);
                self.impossible_dates += u64::from(days.is_none());
                all.append_option(days.map(|days| i64::from(days) * DAY_MICROS + micros));
            }
            (Values::Intervals(all), Value::Span { micros }) => {
                all.append_value(IntervalMonthDayNano::new(0, 0, micros.checked_mul(1000)?));
            }
            (Values::Bytes(all), Value::Bytes(bytes)) => {
                all.append_value(if self.kind == Kind::DecimalAsText {
                    without_zeros(bytes)
                } else {
                    bytes
                });
                return Some(bytes.len());
            }
            _ => return None,
        }
        Some(8)
    }

    fn push_null(&mut self) {
        match &mut self.values {
            Values::Signed(all) => all.append_null(),
            Values::Unsigned(all) => all.append_null(),
            Values::Decimals { builder, .. } => builder.append_null(),
            Values::Floats(all) => all.append_null(),
            Values::Doubles(all) => all.append_null(),
            Values::Dates(all) => all.append_null(),
            Values::Moments(all) => all.append_null(),
            Values::Intervals(all) => all.append_null(),
            Values::Bytes(all) => all.append_null(),
            Values::Nulls(count) => *count += 1,
        }
    }

    /// The values since the last call.
    pub(crate) fn take(&mut self) -> Result<ArrayRef, ArrowError> {
        let array: ArrayRef = match &mut self.values {
            Values::Signed(all) => Arc::new(all.finish()),
            Values::Unsigned(all) => Arc::new(all.finish()),
            Values::Decimals { builder, .. } => Arc::new(builder.finish()),
            Values::Floats(all) => Arc::new(all.finish()),
            Values::Doubles(all) => Arc::new(all.finish()),
            Values::Dates(all) => Arc::new(all.finish()),
            Values::Moments(all) => Arc::new(all.finish()),
            Values::Intervals(all) => Arc::new(all.finish()),
            Values::Bytes(all) if self.kind == Kind::Bytes => Arc::new(all.finish()),
            Values::Bytes(all) => Arc::new(StringArray::try_from_binary(all.finish())?),
            Values::Nulls(count) => Arc::new(NullArray::new(std::mem::take(count))),
        };
        cast_with_options(
            &array,
            &self.kind.data_type(),
            &CastOptions { safe: false, ..CastOptions::default() },
        )
    }
}

#[inline]
fn epoch_days(year: u16, month: u8, day: u8) -> Option<i32> {
    // The calendar has no year 0, and the server takes its dates for zero ones.
    let date =
        NaiveDate::from_ymd_opt(year.into(), month.into(), day.into()).filter(|_| year > 0)?;
    Some(date.to_epoch_days())
}

/// A number with no zeros at the end of its fraction.
fn without_zeros(number: &[u8]) -> &[u8] {
    if !number.contains(&b'.') {
        return number;
    }
    let digits =
        &number[..number.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1)];
    digits.strip_suffix(b".").unwrap_or(digits)
}
