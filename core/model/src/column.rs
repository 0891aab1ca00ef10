//! Column types by their SQL names, which stay the same across versions of Arrow.

use std::fmt;
use std::str::FromStr;

use arrow_schema::{DataType, Field, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::{Decimal, Error, Result};

/// A key in a text field's metadata. It says that the values are numbers too long for a decimal,
/// with no trailing zeros, so that a decimal column loaded earlier may turn into text to hold them.
pub const NUMBERS_AS_TEXT: &str = "loadline:numbers_as_text";

/// A key in a text field's metadata, at any depth. It says that each value is a JSON text, and gives
/// the column or member the type `JSON`.
pub const JSON_AS_TEXT: &str = "loadline:json_as_text";

/// Whether two names mean one column or table. Like DuckDB, this ignores only ASCII case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// Whether a name is one of these, by [`same_name`].
pub fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    names.iter().any(|other| same_name(name, other.as_ref()))
}

/// Whether a name matches a pattern with `*` and `?`, in any case.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    let name: Vec<_> = name.to_lowercase().chars().collect();
    // For each length, whether the pattern so far matches that much of the name.
    let mut reached: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
    for wanted in pattern.to_lowercase().chars() {
        let mut next = vec![wanted == '*' && reached[0]];
        for (at, own) in name.iter().enumerate() {
            next.push(match wanted {
                '*' => next[at] || reached[at + 1],
                _ => reached[at] && (wanted == '?' || wanted == *own),
            });
        }
        reached = next;
    }
    reached[name.len()]
}

/// A named, typed column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name, spelled as its owner spells it.
    pub name: String,
    /// The type.
    #[serde(rename = "type")]
    pub column_type: ColumnType,
}

impl Column {
    /// A column of that name and type.
    pub fn new(name: impl Into<String>, column_type: ColumnType) -> Self {
        Self { name: name.into(), column_type }
    }

    /// The column that an Arrow field describes.
    pub fn of(field: &Field) -> Self {
        Self::new(field.name(), ColumnType::of(field.data_type()))
    }

    /// Finds a column by [`same_name`].
    pub fn find<'a>(columns: &'a [Self], name: &str) -> Option<&'a Self> {
        columns.iter().find(|column| same_name(&column.name, name))
    }
}

/// The smallest step of a timestamp, coarsest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Precision {
    Seconds,
    Millis,
    Micros,
    Nanos,
}

/// The types that Loadline compares and widens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
#[allow(missing_docs)]
pub enum ColumnType {
    /// No value has been seen, so the type is still open.
    Null,
    Boolean,
    Integer {
        bits: u8,
        signed: bool,
    },
    Decimal {
        digits: u8,
        scale: u8,
    },
    Float,
    Double,
    Text,
    Date,
    Time,
    /// A reading of a wall clock, with no zone.
    Timestamp(Precision),
    /// A timestamp with a zone: one moment everywhere.
    Instant(Precision),
    /// Any other type, by name. It is loaded as it is.
    Other(String),
}

const fn integer(bits: u8, signed: bool) -> ColumnType {
    ColumnType::Integer { bits, signed }
}

/// Each type's spellings. The first is the one printed.
const NAMES: &[(ColumnType, &[&str])] = &[
    (ColumnType::Null, &["NULL"]),
    (ColumnType::Boolean, &["BOOLEAN", "BOOL"]),
    (integer(8, true), &["TINYINT"]),
    (integer(16, true), &["SMALLINT"]),
    (integer(32, true), &["INTEGER", "INT"]),
    (integer(64, true), &["BIGINT", "LONG"]),
    (integer(128, true), &["HUGEINT"]),
    (integer(8, false), &["UTINYINT"]),
    (integer(16, false), &["USMALLINT"]),
    (integer(32, false), &["UINTEGER"]),
    (integer(64, false), &["UBIGINT"]),
    (ColumnType::Float, &["FLOAT", "REAL"]),
    (ColumnType::Double, &["DOUBLE", "DOUBLE PRECISION"]),
    (ColumnType::Text, &["VARCHAR", "TEXT", "STRING"]),
    (ColumnType::Date, &["DATE"]),
    (ColumnType::Time, &["TIME"]),
    (ColumnType::Timestamp(Precision::Seconds), &["TIMESTAMP_S"]),
    (ColumnType::Timestamp(Precision::Millis), &["TIMESTAMP_MS"]),
    (ColumnType::TIMESTAMP, &["TIMESTAMP", "DATETIME"]),
    (ColumnType::Timestamp(Precision::Nanos), &["TIMESTAMP_NS"]),
    (ColumnType::Instant(Precision::Seconds), &["TIMESTAMPTZ_S"]),
    (ColumnType::Instant(Precision::Millis), &["TIMESTAMPTZ_MS"]),
    (ColumnType::INSTANT, &["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"]),
    (ColumnType::Instant(Precision::Nanos), &["TIMESTAMPTZ_NS"]),
];

impl ColumnType {
    /// A signed 64-bit integer.
    pub const BIGINT: Self = integer(64, true);
    /// A zoneless timestamp in microseconds.
    pub const TIMESTAMP: Self = Self::Timestamp(Precision::Micros);
    /// A zoned timestamp in microseconds.
    pub const INSTANT: Self = Self::Instant(Precision::Micros);

    /// The type of an Arrow column.
    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Self::Text,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Time32(_) | DataType::Time64(_) => Self::Time,
            DataType::Dictionary(_, values) => Self::of(values),
            DataType::Decimal32(digits, scale)
            | DataType::Decimal64(digits, scale)
            | DataType::Decimal128(digits, scale)
                if *scale >= 0 =>
            {
                Self::Decimal { digits: *digits, scale: scale.unsigned_abs() }
            }
            DataType::Timestamp(unit, zone) => {
                let precision = match unit {
                    TimeUnit::Second => Precision::Seconds,
                    TimeUnit::Millisecond => Precision::Millis,
                    TimeUnit::Microsecond => Precision::Micros,
                    TimeUnit::Nanosecond => Precision::Nanos,
                };
                if zone.is_some() { Self::Instant(precision) } else { Self::Timestamp(precision) }
            }
            other => match other.primitive_width() {
                Some(bytes) if other.is_integer() => {
                    integer(bytes as u8 * 8, other.is_signed_integer())
                }
                _ => Self::Other(other.to_string()),
            },
        }
    }

    /// The Arrow type that holds it, if there is one.
    pub fn arrow(&self) -> Option<DataType> {
        use DataType::{Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64};
        let unit = |precision| {
            if precision == Precision::Nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
        };
        Some(match *self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer { .. } => [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64]
                .into_iter()
                .find(|it| Self::of(it) == *self)?,
            Self::Decimal { digits, scale } => DataType::Decimal128(digits, scale as i8),
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Text => DataType::Utf8,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp(precision) => DataType::Timestamp(unit(precision), None),
            Self::Instant(precision) => DataType::Timestamp(unit(precision), Some("+00:00".into())),
            Self::Other(_) => return None,
        })
    }

    /// The narrowest exact type for two integer or decimal types, as far as 38 digits go.
    #[must_use]
    pub fn wider_exact(&self, other: &Self) -> Self {
        if let (
            &Self::Integer { bits: a_bits, signed: a_signed },
            &Self::Integer { bits: b_bits, signed: b_signed },
        ) = (self, other)
        {
            let signed = a_signed || b_signed;
            let needed =
                |bits: u8, own: bool| if own == signed { bits } else { bits.saturating_mul(2) };
            return integer(needed(a_bits, a_signed).max(needed(b_bits, b_signed)), signed);
        }
        let parts = |it: &Self| match *it {
            Self::Decimal { digits, scale } => (digits - scale, scale),
            Self::Integer { bits, .. } => ((f64::from(bits) * 2f64.log10()).ceil() as u8, 0),
            _ => (Decimal::MAX_DIGITS, 0),
        };
        let ((a_whole, a_scale), (b_whole, b_scale)) = (parts(self), parts(other));
        let scale = a_scale.max(b_scale);
        Self::Decimal { digits: (a_whole.max(b_whole) + scale).min(Decimal::MAX_DIGITS), scale }
    }

    /// The type of that SQL name, or [`ColumnType::Other`].
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self::Other(name.to_owned()))
    }

    /// Whether values are numbers.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Decimal { .. } | Self::Float | Self::Double)
    }

    /// Whether values lie on the calendar.
    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(_) | Self::Instant(_))
    }

    /// Whether the types differ at most in width or precision.
    pub fn same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl FromStr for ColumnType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_uppercase();
        let plain = NAMES.iter().find(|(_, spellings)| spellings.contains(&name.as_str()));
        plain.map(|(found, _)| found.clone()).or_else(|| parse_decimal(&name)).ok_or_else(|| {
            Error::configuration(format!("`{text}` is not a column type")).hint(
                "use TEXT, BOOLEAN, INTEGER, BIGINT, DECIMAL(p,s), DOUBLE, DATE, TIME, TIMESTAMP, \
                 TIMESTAMP_NS or TIMESTAMPTZ",
            )
        })
    }
}

fn parse_decimal(name: &str) -> Option<ColumnType> {
    let rest = name.strip_prefix("DECIMAL").or_else(|| name.strip_prefix("NUMERIC"))?;
    let inner = rest.trim_start().strip_prefix('(')?.strip_suffix(')')?;
    let (digits, scale) = inner.split_once(',').unwrap_or((inner, "0"));
    let (digits, scale) = (digits.trim().parse().ok()?, scale.trim().parse().ok()?);
    ((1..=Decimal::MAX_DIGITS).contains(&digits) && scale <= digits)
        .then_some(ColumnType::Decimal { digits, scale })
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { digits, scale } => write!(f, "DECIMAL({digits},{scale})"),
            Self::Other(name) => f.write_str(name),
            _ => match NAMES.iter().find(|(listed, _)| listed == self) {
                Some((_, spellings)) => f.write_str(spellings[0]),
                None => write!(f, "{self:?}"),
            },
        }
    }
}

impl From<ColumnType> for String {
    fn from(column_type: ColumnType) -> Self {
        column_type.to_string()
    }
}

impl From<String> for ColumnType {
    fn from(name: String) -> Self {
        Self::named(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_back() {
        for (column_type, _) in NAMES {
            assert_eq!(&ColumnType::named(&column_type.to_string()), column_type);
        }
        assert_eq!(ColumnType::named(" numeric (12, 2)").to_string(), "DECIMAL(12,2)");
    }

    #[test]
    fn unknown_names_are_kept_but_do_not_parse() {
        for name in ["UUID", "DECIMAL(39,0)", "DECIMAL(2,3)", "DECIMAL(12,2)[]", "BIGINT[]"] {
            assert!(name.parse::<ColumnType>().is_err(), "{name}");
            assert_eq!(ColumnType::named(name), ColumnType::Other(name.to_owned()));
        }
    }
}
