//! Collects one column's fields as an Arrow array.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray, StringArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};
use loadline_model::iso::Moment;
use loadline_model::{ColumnType, Error, Result, TimeZone};

use super::field;

/// The Arrow type of a column, for the types that a [`ColumnBuilder`] can make.
pub fn arrow_type(column_type: &ColumnType) -> Result<DataType> {
    let is_readable = !matches!(
        column_type,
        ColumnType::Integer { bits: 8, .. } | ColumnType::Integer { signed: false, .. }
    );
    column_type
        .arrow()
        .filter(|_| is_readable)
        .ok_or_else(|| Error::configuration(format!("a column cannot be read as {column_type}")))
}

/// The type to read values as, for a column that is stored as this. A table that someone else has made
/// may have one that no builder has.
pub fn readable(stored: &ColumnType) -> ColumnType {
    match arrow_type(stored) {
        Ok(_) => stored.clone(),
        Err(_) if stored.is_numeric() => ColumnType::BIGINT,
        Err(_) => ColumnType::Text,
    }
}

enum Values {
    /// Every type that 64 bits hold: booleans, integers, dates and times.
    Ticks(Vec<i64>),
    Decimals {
        units: Vec<i128>,
        scale: u8,
        limit: i128,
    },
    Doubles(Vec<f64>),
    Texts {
        offsets: Vec<i32>,
        bytes: Vec<u8>,
    },
}

/// One column of a batch, so far.
pub struct ColumnBuilder {
    column_type: ColumnType,
    declared: bool,
    timezone: TimeZone,
    values: Values,
    nulls: NullBufferBuilder,
    assumed_zone: bool,
}

impl ColumnBuilder {
    /// It has room for so many `rows`. A type that the user has `declared` takes any spelling of a
    /// value, and any other only those that it gives back unchanged.
    pub fn new(column_type: &ColumnType, declared: bool, timezone: TimeZone, rows: usize) -> Self {
        let values = match *column_type {
            ColumnType::Text => {
                let mut offsets = Vec::with_capacity(rows + 1);
                offsets.push(0);
                Values::Texts { offsets, bytes: Vec::with_capacity(rows * 16) }
            }
            ColumnType::Decimal { digits, scale } => Values::Decimals {
                units: Vec::with_capacity(rows),
                scale,
                limit: 10_i128.pow(digits.into()),
            },
            ColumnType::Float | ColumnType::Double => Values::Doubles(Vec::with_capacity(rows)),
            _ => Values::Ticks(Vec::with_capacity(rows)),
        };
        let nulls = NullBufferBuilder::new(rows);
        Self {
            column_type: column_type.clone(),
            declared,
            timezone,
            values,
            nulls,
            assumed_zone: false,
        }
    }

    /// Adds a field that is not NULL, or adds nothing and answers false if it does not fit.
    #[inline]
    pub fn push(&mut self, field: &[u8]) -> bool {
        self.push_all([Some(field)].into_iter())
    }

    /// Adds fields, of which `None` is NULL, up to one that does not fit. Says whether all did.
    /// It looks at the column's type only once, so it is faster than a [`Self::push`] for each.
    #[inline]
    pub fn push_all<'a>(&mut self, mut fields: impl Iterator<Item = Option<&'a [u8]>>) -> bool {
        let Self { column_type, values, nulls, assumed_zone, .. } = self;
        let (declared, timezone) = (self.declared, self.timezone);
        match values {
            Values::Texts { offsets, bytes } => {
                for field in fields {
                    bytes.extend_from_slice(field.unwrap_or_default());
                    offsets.push(bytes.len() as i32);
                    nulls.append(field.is_some());
                }
                true
            }
            Values::Decimals { units, scale, limit } => parse_all(fields, units, nulls, |text| {
                field::decimal(text, declared)?.units_at(*scale).filter(|it| it.abs() < *limit)
            }),
            Values::Doubles(doubles) => parse_all(fields, doubles, nulls, |text| {
                field::double(text, declared).filter(|&value| {
                    *column_type == ColumnType::Double
                        || (value as f32).is_finite() == value.is_finite()
                })
            }),
            Values::Ticks(ticks) => match *column_type {
                ColumnType::Integer { bits, .. } => parse_all(fields, ticks, nulls, |text| {
                    field::integer(text, declared).filter(|it| matches!(it >> (bits - 1), 0 | -1))
                }),
                ColumnType::Boolean => parse_all(fields, ticks, nulls, |text| {
                    field::boolean(text, declared).map(i64::from)
                }),
                ColumnType::Time => {
                    parse_all(fields, ticks, nulls, |text| field::time(text, declared))
                }
                ColumnType::Date => parse_all(fields, ticks, nulls, |text| {
                    let moment = Moment::parse(text).filter(|it| it.time.is_none())?;
                    Some(moment.date.to_epoch_days().into())
                }),
                ColumnType::Timestamp(precision) => parse_all(fields, ticks, nulls, |text| {
                    let moment = Moment::parse(text).filter(|it| it.offset.is_none())?;
                    field::ticks(moment.local(), precision)
                }),
                ColumnType::Instant(precision) => parse_all(fields, ticks, nulls, |text| {
                    let moment = Moment::parse(text)?;
                    *assumed_zone |= moment.offset.is_none();
                    field::ticks(moment.utc(timezone), precision)
                }),
                // Even a blank field is a value here, and makes the column text.
                ColumnType::Null => fields.all(|field| {
                    if field.is_none() {
                        ticks.push(0);
                        nulls.append_null();
                    }
                    field.is_none()
                }),
                _ => parse_all(fields, ticks, nulls, |_| None),
            },
        }
    }

    /// Adds a NULL.
    #[inline]
    pub fn push_null(&mut self) {
        self.nulls.append_null();
        match &mut self.values {
            Values::Ticks(ticks) => ticks.push(0),
            Values::Decimals { units, .. } => units.push(0),
            Values::Doubles(doubles) => doubles.push(0.0),
            Values::Texts { offsets, bytes } => offsets.push(bytes.len() as i32),
        }
    }

    /// Whether a value with no zone has entered a zoned column.
    pub fn has_assumed_zone(&self) -> bool {
        self.assumed_zone
    }

    /// Takes back the fields of a row that turned out bad.
    pub fn truncate(&mut self, rows: usize) {
        self.nulls.truncate(rows);
        match &mut self.values {
            Values::Ticks(ticks) => ticks.truncate(rows),
            Values::Decimals { units, .. } => units.truncate(rows),
            Values::Doubles(doubles) => doubles.truncate(rows),
            Values::Texts { offsets, bytes } => {
                offsets.truncate(rows + 1);
                bytes.truncate(offsets[rows] as usize);
            }
        }
    }

    /// The array.
    pub fn finish(mut self) -> Result<ArrayRef> {
        let data_type = arrow_type(&self.column_type)?;
        let nulls = self.nulls.finish();
        // The narrowing casts are exact: `push` checked the range.
        Ok(match (self.values, &data_type) {
            (Values::Texts { offsets, bytes }, _) => Arc::new(StringArray::try_new(
                OffsetBuffer::new(offsets.into()),
                bytes.into(),
                nulls,
            )?),
            (Values::Decimals { units, .. }, _) => {
                primitive::<Decimal128Type>(units, nulls, data_type)
            }
            (Values::Doubles(all), DataType::Float32) => primitive::<Float32Type>(
                all.into_iter().map(|value| value as f32).collect(),
                nulls,
                data_type,
            ),
            (Values::Doubles(all), _) => primitive::<Float64Type>(all, nulls, data_type),
            (Values::Ticks(all), DataType::Null) => Arc::new(NullArray::new(all.len())),
            (Values::Ticks(all), DataType::Boolean) => Arc::new(BooleanArray::new(
                all.into_iter().map(|value| value != 0).collect(),
                nulls,
            )),
            (Values::Ticks(all), DataType::Int16) => primitive::<Int16Type>(
                all.into_iter().map(|value| value as i16).collect(),
                nulls,
                data_type,
            ),
            (Values::Ticks(all), DataType::Int32) => {
                primitive::<Int32Type>(narrow(all), nulls, data_type)
            }
            (Values::Ticks(all), DataType::Date32) => {
                primitive::<Date32Type>(narrow(all), nulls, data_type)
            }
            (Values::Ticks(all), DataType::Time64(_)) => {
                primitive::<Time64MicrosecondType>(all, nulls, data_type)
            }
            (Values::Ticks(all), DataType::Timestamp(TimeUnit::Nanosecond, _)) => {
                primitive::<TimestampNanosecondType>(all, nulls, data_type)
            }
            (Values::Ticks(all), DataType::Timestamp(..)) => {
                primitive::<TimestampMicrosecondType>(all, nulls, data_type)
            }
            (Values::Ticks(all), _) => primitive::<Int64Type>(all, nulls, data_type),
        })
    }
}

/// A blank field is NULL.
#[inline(always)]
fn parse_all<'a, T: Default>(
    fields: impl Iterator<Item = Option<&'a [u8]>>,
    values: &mut Vec<T>,
    nulls: &mut NullBufferBuilder,
    mut parse: impl FnMut(&[u8]) -> Option<T>,
) -> bool {
    for field in fields {
        let text = field.unwrap_or_default().trim_ascii();
        let value = if text.is_empty() { Some(T::default()) } else { parse(text) };
        let Some(value) = value else { return false };
        values.push(value);
        nulls.append(!text.is_empty());
    }
    true
}

fn narrow(values: Vec<i64>) -> Vec<i32> {
    values.into_iter().map(|value| value as i32).collect()
}

fn primitive<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: DataType,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type))
}
