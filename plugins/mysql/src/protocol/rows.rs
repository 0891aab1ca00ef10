//! Reads the values of a row in the binary form that a prepared statement gives.

use mysql_common::constants::{ColumnFlags, ColumnType as Wire};
use mysql_common::io::ParseBuf;
use mysql_common::packets::Column;

/// The bits of a row's map of NULLs that come before the first column's.
const UNUSED_BITS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    Null,
    /// Any integer but a `BIGINT UNSIGNED`.
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// Decimals come so too.
    Bytes(&'a [u8]),
    /// Its year, month and day, of which any may be 0, and its time of day.
    Date {
        year: u16,
        month: u8,
        day: u8,
        micros: i64,
    },
    Span {
        micros: i64,
    },
}

pub(crate) struct Row<'a> {
    nulls: &'a [u8],
    values: ParseBuf<'a>,
    next_bit: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub(super) fn new(packet: &'a [u8], width: usize) -> Option<Self> {
        let (nulls, values) =
            packet.strip_prefix(&[0])?.split_at_checked((UNUSED_BITS + width).div_ceil(8))?;
        Some(Self { nulls, values: ParseBuf(values), next_bit: UNUSED_BITS })
    }

    /// Reads the next value, which `column` must describe. `None` if the row is cut short.
    #[inline]
    pub(crate) fn next(&mut self, column: &Column) -> Option<Value<'a>> {
        let (bit, bytes) = (self.next_bit, &mut self.values);
        self.next_bit += 1;
        if self.nulls.get(bit / 8)? & (1 << (bit % 8)) != 0 {
            return Some(Value::Null);
        }
        let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
        Some(match (column.column_type(), is_unsigned) {
            (Wire::MYSQL_TYPE_TINY, false) => Value::Signed(bytes.checked_eat_i8()?.into()),
            (Wire::MYSQL_TYPE_TINY, true) => Value::Signed(bytes.checked_eat_u8()?.into()),
            (Wire::MYSQL_TYPE_SHORT, false) => Value::Signed(bytes.checked_eat_i16_le()?.into()),
            (Wire::MYSQL_TYPE_SHORT | Wire::MYSQL_TYPE_YEAR, _) => {
                Value::Signed(bytes.checked_eat_u16_le()?.into())
            }
            (Wire::MYSQL_TYPE_INT24 | Wire::MYSQL_TYPE_LONG, false) => {
                Value::Signed(bytes.checked_eat_i32_le()?.into())
            }
            (Wire::MYSQL_TYPE_INT24 | Wire::MYSQL_TYPE_LONG, true) => {
                Value::Signed(bytes.checked_eat_u32_le()?.into())
            }
            (Wire::MYSQL_TYPE_LONGLONG, false) => Value::Signed(bytes.checked_eat_i64_le()?),
            (Wire::MYSQL_TYPE_LONGLONG, true) => Value::Unsigned(bytes.checked_eat_u64_le()?),
            (Wire::MYSQL_TYPE_FLOAT, _) => Value::Float(bytes.checked_eat_f32_le()?),
            (Wire::MYSQL_TYPE_DOUBLE, _) => Value::Double(bytes.checked_eat_f64_le()?),
            (
                Wire::MYSQL_TYPE_DATE
                | Wire::MYSQL_TYPE_NEWDATE
                | Wire::MYSQL_TYPE_DATETIME
                | Wire::MYSQL_TYPE_TIMESTAMP,
                _,
            ) => {
                let [low, high, month, day, time @ ..] = padded::<11>(bytes)?;
                Value::Date {
                    year: u16::from_le_bytes([low, high]),
                    month,
                    day,
                    micros: micros(time),
                }
            }
            (Wire::MYSQL_TYPE_TIME, _) => {
                let [is_negative, a, b, c, d, time @ ..] = padded::<12>(bytes)?;
                let days = i64::from(u32::from_le_bytes([a, b, c, d]));
                let micros = days.checked_mul(86_400_000_000)?.checked_add(micros(time))?;
                Value::Span { micros: if is_negative == 0 { micros } else { -micros } }
            }
            _ => Value::Bytes(bytes.checked_eat_lenenc_str()?),
        })
    }
}

/// The server leaves out the last fields of a time if they are zero.
#[inline]
fn padded<const N: usize>(bytes: &mut ParseBuf<'_>) -> Option<[u8; N]> {
    let (given, mut all) = (bytes.checked_eat_u8_str()?, [0; N]);
    all.get_mut(..given.len())?.copy_from_slice(given);
    Some(all)
}

#[inline]
fn micros([hours, minutes, seconds, fraction @ ..]: [u8; 7]) -> i64 {
    let seconds = (i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds);
    seconds * 1_000_000 + i64::from(u32::from_le_bytes(fraction))
}
