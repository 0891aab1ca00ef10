//! One typed cursor value, and its text form.

use std::cmp::Ordering;
use std::fmt;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Time64MicrosecondType,
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType,
};
use arrow_array::{Array, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

use crate::{ColumnType, Decimal, Error, Result, TimeZone, iso};

/// A value that a filter compares with. Values of different kinds have no order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Spelled", try_from = "Spelled")]
#[allow(missing_docs)]
pub enum Value {
    Boolean(bool),
    /// An integer or a decimal.
    Number(Decimal),
    Float(f64),
    /// Compares bytewise.
    Text(String),
    Date(NaiveDate),
    Time(NaiveTime),
    Timestamp(NaiveDateTime),
    /// A zoned timestamp, held in UTC.
    Instant(NaiveDateTime),
}

impl Value {
    /// Reads a value for a column of that type, taking a missing zone to be UTC.
    pub fn parse(text: &str, column_type: &ColumnType) -> Result<Self> {
        Self::parse_in(text, column_type, TimeZone::UTC)
    }

    /// Reads a value for a column of that type, taking a missing zone to be `zone`.
    pub fn parse_in(text: &str, column_type: &ColumnType, zone: TimeZone) -> Result<Self> {
        let trimmed = text.trim();
        let moment = || iso::Moment::parse(trimmed.as_bytes());
        let value = match column_type {
            ColumnType::Text => Some(Self::Text(text.to_owned())),
            ColumnType::Boolean => trimmed.to_ascii_lowercase().parse().ok().map(Self::Boolean),
            ColumnType::Integer { .. } | ColumnType::Decimal { .. } => {
                Decimal::parse(trimmed.as_bytes()).map(Self::Number)
            }
            ColumnType::Float => trimmed.parse::<f32>().ok().map(|float| Self::Float(float.into())),
            ColumnType::Double => trimmed.parse().ok().map(Self::Float),
            ColumnType::Time => iso::parse_time(trimmed.as_bytes()).map(Self::Time),
            ColumnType::Date => moment()
                .filter(|moment| moment.time.is_none_or(|time| time == NaiveTime::MIN))
                .map(|moment| Self::Date(moment.date)),
            ColumnType::Timestamp(_) => moment().map(|moment| match moment.offset {
                Some(_) => {
                    Self::Timestamp(moment.utc(zone).and_utc().with_timezone(&zone).naive_local())
                }
                None => Self::Timestamp(moment.local()),
            }),
            ColumnType::Instant(_) => moment().map(|moment| Self::Instant(moment.utc(zone))),
            ColumnType::Null | ColumnType::Other(_) => None,
        };
        value.ok_or_else(|| {
            let error = Error::configuration(format!("`{text}` is not a {column_type}"));
            match column_type {
                ColumnType::Date => error.hint("write it like 2024-01-31"),
                _ if column_type.is_temporal() => error.hint("write it like 2024-01-31 12:00:00"),
                _ => error,
            }
        })
    }

    /// The value in one row of an array: `None` if it is NULL or of a type that is no cursor.
    pub fn at(array: &dyn Array, row: usize) -> Option<Self> {
        if array.is_null(row) {
            return None;
        }
        match array.data_type() {
            DataType::Boolean => Some(Self::Boolean(array.as_boolean().value(row))),
            data_type if data_type.is_integer() => downcast_integer_array!(
                array => Some(Self::Number(i128::from(array.value(row)).into())),
                _ => None,
            ),
            DataType::Decimal128(_, scale) => {
                let units = array.as_primitive::<Decimal128Type>().value(row);
                Decimal::new(units, (*scale).try_into().ok()?).map(Self::Number)
            }
            DataType::Float32 => {
                Some(Self::Float(array.as_primitive::<Float32Type>().value(row).into()))
            }
            DataType::Float64 => Some(Self::Float(array.as_primitive::<Float64Type>().value(row))),
            DataType::Utf8 => Some(Self::Text(array.as_string::<i32>().value(row).to_owned())),
            DataType::LargeUtf8 => Some(Self::Text(array.as_string::<i64>().value(row).to_owned())),
            DataType::Utf8View => Some(Self::Text(array.as_string_view().value(row).to_owned())),
            DataType::Date32 => {
                array.as_primitive::<Date32Type>().value_as_date(row).map(Self::Date)
            }
            DataType::Time64(TimeUnit::Microsecond) => {
                array.as_primitive::<Time64MicrosecondType>().value_as_time(row).map(Self::Time)
            }
            DataType::Timestamp(unit, zone) => match unit {
                TimeUnit::Microsecond => {
                    array.as_primitive::<TimestampMicrosecondType>().value_as_datetime(row)
                }
                TimeUnit::Nanosecond => {
                    array.as_primitive::<TimestampNanosecondType>().value_as_datetime(row)
                }
                TimeUnit::Millisecond => {
                    array.as_primitive::<TimestampMillisecondType>().value_as_datetime(row)
                }
                TimeUnit::Second => {
                    array.as_primitive::<TimestampSecondType>().value_as_datetime(row)
                }
            }
            .map(if zone.is_some() { Self::Instant } else { Self::Timestamp }),
            _ => None,
        }
    }

    /// A column type that holds every value of this kind.
    pub fn kind(&self) -> ColumnType {
        match self {
            Self::Boolean(_) => ColumnType::Boolean,
            Self::Number(number) => {
                ColumnType::Decimal { digits: Decimal::MAX_DIGITS, scale: number.scale() }
            }
            Self::Float(_) => ColumnType::Double,
            Self::Text(_) => ColumnType::Text,
            Self::Date(_) => ColumnType::Date,
            Self::Time(_) => ColumnType::Time,
            Self::Timestamp(_) => ColumnType::TIMESTAMP,
            Self::Instant(_) => ColumnType::INSTANT,
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.partial_cmp(b),
            (Self::Number(a), Self::Number(b)) => a.partial_cmp(b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.partial_cmp(b),
            (Self::Date(a), Self::Date(b)) => a.partial_cmp(b),
            (Self::Time(a), Self::Time(b)) => a.partial_cmp(b),
            (Self::Timestamp(a), Self::Timestamp(b)) | (Self::Instant(a), Self::Instant(b)) => {
                a.partial_cmp(b)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(value) => value.fmt(f),
            Self::Date(value) => value.fmt(f),
            Self::Time(value) => value.fmt(f),
            Self::Timestamp(value) => value.fmt(f),
            Self::Instant(value) => write!(f, "{value}+00:00"),
        }
    }
}

/// A value as JSON holds it: as text, which loses no digit.
#[derive(Serialize, Deserialize)]
struct Spelled {
    #[serde(rename = "type")]
    kind: ColumnType,
    value: String,
}

impl From<Value> for Spelled {
    fn from(value: Value) -> Self {
        Self { kind: value.kind(), value: value.to_string() }
    }
}

impl TryFrom<Spelled> for Value {
    type Error = Error;

    fn try_from(spelled: Spelled) -> Result<Self> {
        // An offset or a lookback can leave the years 0 to 9999, which chrono then prints signed.
        let signed_year = || {
            let (moment, rest) =
                NaiveDateTime::parse_and_remainder(&spelled.value, "%F %T%.f").ok()?;
            Some(if rest.is_empty() { Self::Timestamp(moment) } else { Self::Instant(moment) })
        };
        Self::parse(&spelled.value, &spelled.kind).or_else(|error| {
            signed_year().or_else(|| spelled.value.parse().ok().map(Self::Date)).ok_or(error)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, column_type: &str) -> Value {
        Value::parse(text, &column_type.parse().unwrap()).unwrap()
    }

    #[test]
    fn survives_json() {
        for value in [
            value("true", "BOOLEAN"),
            value("70000000000000000001", "DECIMAL(38,0)"),
            value("0.30000000000000004", "DOUBLE"),
            value(" it's ", "TEXT"),
            value("2024-01-01", "DATE"),
            value("10:00:00.25", "TIME"),
            value("2024-01-01 10:00:00.000000100", "TIMESTAMP_NS"),
            value("2024-01-01 10:00+02:00", "TIMESTAMPTZ"),
            value("9999-12-31 23:00-08:00", "TIMESTAMPTZ"),
            Value::Date(NaiveDate::MIN),
        ] {
            let json = serde_json::to_string(&value).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value, "{json}");
        }
    }

    #[test]
    fn compares_by_type() {
        assert!(value("9", "BIGINT") < value("10", "BIGINT"));
        assert!(value("Z1", "TEXT") < value("a2", "TEXT"));
        assert!(
            value("2024-01-01 10:00+02:00", "TIMESTAMPTZ")
                < value("2024-01-01 09:00Z", "TIMESTAMPTZ")
        );
        assert_eq!(value("9", "BIGINT").partial_cmp(&value("9", "TEXT")), None);
    }
}
