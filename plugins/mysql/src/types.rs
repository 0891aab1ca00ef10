//! The type that holds each of the server's exactly.

use std::collections::HashMap;

use loadline_sdk::arrow_schema::{DataType, Field, IntervalUnit};
use loadline_sdk::{ColumnType, Decimal, NUMBERS_AS_TEXT};
use mysql_common::constants::{ColumnFlags, ColumnType as Wire};
use mysql_common::packets::Column;
use serde::{Deserialize, Serialize};

/// The character set of what is not text.
const BINARY: u16 = 63;

/// How a column's values arrive, and what they become.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Integer {
        bits: u8,
        signed: bool,
    },
    /// It is no `Integer`, since the server would compare it with 24 as with 2024.
    Year,
    Bit,
    Bits,
    Decimal {
        digits: u8,
        scale: u8,
    },
    /// A decimal that is declared with more than 38 digits. It is read as one of 38 while its values fit.
    WideDecimal {
        scale: u8,
    },
    /// A wide decimal that has had a value of more than 38 digits.
    DecimalAsText,
    Float,
    Double,
    Date,
    DateTime,
    Timestamp,
    /// A `TIME` may be negative, or longer than a day.
    Interval,
    Text,
    /// Text that the server orders by its number.
    Enum,
    Bytes,
    Null,
}

impl Kind {
    /// A wide decimal `is_too_wide` if it has been found to be.
    pub(crate) fn of(column: &Column, is_too_wide: bool) -> Self {
        let signed = !column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
        let integer = |bits| Self::Integer { bits, signed };
        match column.column_type() {
            Wire::MYSQL_TYPE_TINY => integer(8),
            Wire::MYSQL_TYPE_SHORT => integer(16),
            Wire::MYSQL_TYPE_INT24 | Wire::MYSQL_TYPE_LONG => integer(32),
            Wire::MYSQL_TYPE_LONGLONG => integer(64),
            Wire::MYSQL_TYPE_YEAR => Self::Year,
            Wire::MYSQL_TYPE_BIT if column.column_length() == 1 => Self::Bit,
            Wire::MYSQL_TYPE_BIT => Self::Bits,
            Wire::MYSQL_TYPE_DECIMAL | Wire::MYSQL_TYPE_NEWDECIMAL => {
                // The length counts the sign and the point.
                let scale = column.decimals();
                let marks = u32::from(signed) + u32::from(scale > 0);
                match column.column_length().saturating_sub(marks).max(scale.into()).max(1) {
                    digits if digits <= Decimal::MAX_DIGITS.into() => {
                        Self::Decimal { digits: digits as u8, scale }
                    }
                    _ if is_too_wide || scale > Decimal::MAX_DIGITS => Self::DecimalAsText,
                    _ => Self::WideDecimal { scale },
                }
            }
            Wire::MYSQL_TYPE_FLOAT => Self::Float,
            Wire::MYSQL_TYPE_DOUBLE => Self::Double,
            Wire::MYSQL_TYPE_DATE | Wire::MYSQL_TYPE_NEWDATE => Self::Date,
            Wire::MYSQL_TYPE_DATETIME | Wire::MYSQL_TYPE_DATETIME2 => Self::DateTime,
            Wire::MYSQL_TYPE_TIMESTAMP | Wire::MYSQL_TYPE_TIMESTAMP2 => Self::Timestamp,
            Wire::MYSQL_TYPE_TIME | Wire::MYSQL_TYPE_TIME2 => Self::Interval,
            Wire::MYSQL_TYPE_NULL => Self::Null,
            Wire::MYSQL_TYPE_JSON => Self::Text,
            _ if column.character_set() == BINARY => Self::Bytes,
            _ if column.flags().intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG) => {
                Self::Enum
            }
            _ => Self::Text,
        }
    }

    pub(crate) fn data_type(self) -> DataType {
        let column_type = match self {
            Self::Interval => return DataType::Interval(IntervalUnit::MonthDayNano),
            Self::Bytes => return DataType::Binary,
            Self::Integer { bits, signed } => ColumnType::Integer { bits, signed },
            Self::Year => ColumnType::Integer { bits: 16, signed: true },
            Self::Bit => ColumnType::Boolean,
            Self::Bits => ColumnType::Integer { bits: 64, signed: false },
            Self::Decimal { digits, scale } => ColumnType::Decimal { digits, scale },
            Self::WideDecimal { scale } => {
                ColumnType::Decimal { digits: Decimal::MAX_DIGITS, scale }
            }
            Self::Float => ColumnType::Float,
            Self::Double => ColumnType::Double,
            Self::Date => ColumnType::Date,
            Self::DateTime => ColumnType::TIMESTAMP,
            Self::Timestamp => ColumnType::INSTANT,
            Self::Text | Self::Enum | Self::DecimalAsText => ColumnType::Text,
            Self::Null => ColumnType::Null,
        };
        column_type.arrow().unwrap_or(DataType::Null)
    }

    pub(crate) fn field(self, name: &str) -> Field {
        let label =
            (self == Self::DecimalAsText).then(|| (NUMBERS_AS_TEXT.to_owned(), "true".to_owned()));
        Field::new(name, self.data_type(), true).with_metadata(HashMap::from_iter(label))
    }
}
