//! Arrow values in the binary `COPY` format.

use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use loadline_sdk::arrow_array::{Array, ArrowPrimitiveType, RecordBatch, new_empty_array};
use loadline_sdk::arrow_buffer::NullBuffer;
use loadline_sdk::arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use loadline_sdk::{Error, Result};
use tokio_postgres::types::Type;

use crate::decode::{EPOCH_DAYS, EPOCH_MICROS};
use crate::numeric;

/// Writes a row's value, or gives `None` if PostgreSQL cannot hold it exactly.
type WriteValue<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Option<()> + 'a>;

struct Encoder<'a> {
    nulls: Option<NullBuffer>,
    pg_type: Type,
    /// What follows the type's name: a precision, or `[]`.
    suffix: String,
    write: WriteValue<'a>,
}

/// The type of the column that a field is written to.
pub(crate) fn type_name(field: &Field) -> Result<String> {
    let empty = new_empty_array(field.data_type());
    let encoder = Encoder::of(&empty).ok_or_else(|| unsupported(field))?;
    Ok(format!("{}{}", encoder.pg_type.name(), encoder.suffix))
}

/// The same with no precision.
pub(crate) fn unsized_type_name(field: &Field) -> Result<String> {
    let sized = type_name(field)?;
    let parts =
        sized.split_once('(').and_then(|(base, rest)| Some((base, rest.split_once(')')?.1)));
    Ok(parts.map_or(sized.clone(), |(base, brackets)| format!("{base}{brackets}")))
}

pub(crate) fn rows(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    append_rows(batch, &mut out).map(|()| out)
}

pub(crate) fn append_rows(batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
    let fields = batch.schema_ref().fields();
    let encoders = batch
        .columns()
        .iter()
        .zip(fields)
        .map(|(array, field)| Encoder::of(array).ok_or_else(|| unsupported(field)));
    let encoders = encoders.collect::<Result<Vec<_>>>()?;
    for row in 0..batch.num_rows() {
        out.extend((encoders.len() as u16).to_be_bytes());
        for (encoder, field) in encoders.iter().zip(fields) {
            encoder.push(row, out).ok_or_else(|| {
                Error::data(format!(
                    "the column `{}` holds a value that PostgreSQL would change",
                    field.name()
                ))
                .hint("cast it in the query")
            })?;
        }
    }
    Ok(())
}

fn unsupported(field: &Field) -> Error {
    Error::configuration(format!("PostgreSQL has no type for the column `{}`", field.name()))
        .hint("cast it to JSON or VARCHAR in the query")
}

impl<'a> Encoder<'a> {
    fn of(array: &'a dyn Array) -> Option<Self> {
        let timestamp =
            |zone: &Option<_>| if zone.is_some() { Type::TIMESTAMPTZ } else { Type::TIMESTAMP };
        let mut suffix = String::new();
        let (pg_type, write): (Type, WriteValue<'a>) = match array.data_type() {
            DataType::Boolean => {
                (Type::BOOL, Box::new(|row, out| put(out, &[array.as_boolean().value(row).into()])))
            }
            DataType::Int8 => {
                (Type::INT2, fixed::<Int8Type, _>(array, |n| Some(i16::from(n).to_be_bytes())))
            }
            DataType::UInt8 => {
                (Type::INT2, fixed::<UInt8Type, _>(array, |n| Some(i16::from(n).to_be_bytes())))
            }
            DataType::Int16 => {
                (Type::INT2, fixed::<Int16Type, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::UInt16 => {
                (Type::INT4, fixed::<UInt16Type, _>(array, |n| Some(i32::from(n).to_be_bytes())))
            }
            DataType::Int32 => {
                (Type::INT4, fixed::<Int32Type, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::UInt32 => {
                (Type::INT8, fixed::<UInt32Type, _>(array, |n| Some(i64::from(n).to_be_bytes())))
            }
            DataType::Int64 => {
                (Type::INT8, fixed::<Int64Type, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::UInt64 => (Type::NUMERIC, number::<UInt64Type>(array, 0)),
            DataType::Float32 => {
                (Type::FLOAT4, fixed::<Float32Type, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::Float64 => {
                (Type::FLOAT8, fixed::<Float64Type, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::Decimal128(digits, scale) => {
                suffix = format!("({digits},{scale})");
                (Type::NUMERIC, number::<Decimal128Type>(array, (*scale).try_into().ok()?))
            }
            DataType::Null => (Type::TEXT, Box::new(|_, _| None)),
            DataType::Utf8 => {
                let texts = array.as_string::<i32>();
                (Type::TEXT, Box::new(move |row, out| put(out, texts.value(row).as_bytes())))
            }
            DataType::Binary => {
                (Type::BYTEA, Box::new(|row, out| put(out, array.as_binary::<i32>().value(row))))
            }
            DataType::FixedSizeBinary(16) => {
                let uuids = array.as_fixed_size_binary();
                (Type::UUID, Box::new(move |row, out| put(out, uuids.value(row))))
            }
            DataType::Date32 => {
                (Type::DATE, fixed::<Date32Type, _>(array, |days| date(days).map(i32::to_be_bytes)))
            }
            DataType::Time64(TimeUnit::Microsecond) => {
                (Type::TIME, fixed::<Time64MicrosecondType, _>(array, |n| Some(n.to_be_bytes())))
            }
            DataType::Timestamp(unit, zone) => (
                timestamp(zone),
                match unit {
                    TimeUnit::Second => fixed::<TimestampSecondType, _>(array, |n| {
                        moment(n, n.checked_mul(1_000_000))
                    }),
                    TimeUnit::Millisecond => fixed::<TimestampMillisecondType, _>(array, |n| {
                        moment(n, n.checked_mul(1000))
                    }),
                    TimeUnit::Microsecond => {
                        fixed::<TimestampMicrosecondType, _>(array, |n| moment(n, Some(n)))
                    }
                    TimeUnit::Nanosecond => fixed::<TimestampNanosecondType, _>(array, |n| {
                        moment(n, (n % 1000 == 0).then_some(n / 1000))
                    }),
                },
            ),
            DataType::Interval(IntervalUnit::MonthDayNano) => (
                Type::INTERVAL,
                Box::new(|row, out| {
                    let span = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
                    put(
                        out,
                        &[
                            &(span.nanoseconds / 1000).to_be_bytes()[..],
                            &span.days.to_be_bytes(),
                            &span.months.to_be_bytes(),
                        ]
                        .concat(),
                    )
                }),
            ),
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                let values = Self::of(dictionary.values())?;
                let keys = if dictionary.values().is_empty() {
                    Vec::new()
                } else {
                    dictionary.normalized_keys()
                };
                (values.pg_type, Box::new(move |row, out| (values.write)(keys[row], out)))
            }
            DataType::List(member) if !member.data_type().is_nested() => {
                let list = array.as_list::<i32>();
                let members = Self::of(list.values())?;
                suffix = format!("{}[]", members.suffix);
                (
                    members.pg_type.clone(),
                    Box::new(move |row, out| members.push_array(&list.value_offsets()[row..], out)),
                )
            }
            _ => return None,
        };
        Some(Self { nulls: array.logical_nulls(), pg_type, suffix, write })
    }

    /// Writes a length and a value, or a NULL.
    fn push(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        out.extend((-1i32).to_be_bytes());
        if self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            (self.write)(row, out)?;
            let length = i32::try_from(out.len() - start - 4).ok()?;
            out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        }
        Some(())
    }

    /// Writes the rows between the first two offsets as an array of one dimension, counted from 1.
    fn push_array(&self, offsets: &[i32], out: &mut Vec<u8>) -> Option<()> {
        let head = [1, 0, self.pg_type.oid() as i32, offsets[1] - offsets[0], 1];
        out.extend(head.into_iter().flat_map(i32::to_be_bytes));
        (offsets[0]..offsets[1]).try_for_each(|row| self.push(row as usize, out))
    }
}

fn put(out: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
    out.extend_from_slice(bytes);
    Some(())
}

fn fixed<'a, T: ArrowPrimitiveType, const N: usize>(
    array: &'a dyn Array,
    bytes: fn(T::Native) -> Option<[u8; N]>,
) -> WriteValue<'a> {
    let values = array.as_primitive::<T>();
    Box::new(move |row, out| put(out, &bytes(values.value(row))?))
}

fn number<T: ArrowPrimitiveType<Native: Into<i128>>>(
    array: &dyn Array,
    scale: u8,
) -> WriteValue<'_> {
    let values = array.as_primitive::<T>();
    Box::new(move |row, out| {
        numeric::encode(values.value(row).into(), scale, out);
        Some(())
    })
}

fn date(days: i32) -> Option<i32> {
    match days {
        i32::MAX => Some(i32::MAX),
        _ if days == -i32::MAX => Some(i32::MIN),
        _ => days.checked_sub(EPOCH_DAYS),
    }
}

fn moment(raw: i64, micros: Option<i64>) -> Option<[u8; 8]> {
    match raw {
        i64::MAX => Some(i64::MAX),
        _ if raw == -i64::MAX => Some(i64::MIN),
        _ => micros?.checked_sub(EPOCH_MICROS),
    }
    .map(i64::to_be_bytes)
}
