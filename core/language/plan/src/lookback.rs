//! How far below the watermark a load starts reading.

use std::fmt;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use loadline_model::{Column, Decimal, Error, Result, Value};
use serde::{Serialize, Serializer};

const UNITS: &[(&str, i64)] =
    &[("week", 7 * 86_400), ("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1)];

/// Before any real data, and within the range of every timestamp type.
const EARLIEST: NaiveDateTime =
    NaiveDate::from_ymd_opt(1678, 1, 1).unwrap().and_time(NaiveTime::MIN);

/// A distance along a cursor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lookback {
    /// For a date or a timestamp.
    Time(TimeDelta),
    /// For a number.
    Amount(Decimal),
}

impl Lookback {
    /// Fails unless this distance can be measured along the column.
    pub fn check(self, cursor: &Column) -> Result<()> {
        let Column { name, column_type } = cursor;
        let hint = match self {
            Self::Time(_) if column_type.is_temporal() => return Ok(()),
            Self::Amount(_) if column_type.is_numeric() => return Ok(()),
            _ if column_type.is_temporal() => "give a unit, as in \"3 days\"",
            _ if column_type.is_numeric() => "give a bare number",
            _ => "only dates, timestamps and numbers have a lookback",
        };
        Err(Error::configuration(format!(
            "a `lookback` of {self} does not suit `{name}`, a {column_type}"
        ))
        .hint(hint))
    }

    /// The value this far below the watermark, or `None` if that is below everything.
    pub fn before(self, watermark: &Value) -> Option<Value> {
        let earlier = |moment: NaiveDateTime, span| {
            moment.checked_sub_signed(span).filter(|at| *at >= EARLIEST)
        };
        match (self, watermark) {
            (Self::Amount(amount), Value::Number(number)) => {
                number.checked_sub(amount).map(Value::Number)
            }
            (Self::Amount(amount), Value::Float(float)) => {
                Some(Value::Float(float - amount.to_f64()))
            }
            (Self::Time(span), Value::Timestamp(at)) => earlier(*at, span).map(Value::Timestamp),
            (Self::Time(span), Value::Instant(at)) => earlier(*at, span).map(Value::Instant),
            (Self::Time(span), Value::Date(day)) => {
                earlier(day.and_time(NaiveTime::MIN), span).map(|at| Value::Date(at.date()))
            }
            _ => None,
        }
    }
}

impl FromStr for Lookback {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let (count, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let amount = Decimal::parse(count.trim().as_bytes()).filter(|amount| *amount >= 0.into());
        let lookback = amount.and_then(|amount| {
            if unit.is_empty() {
                return Some(Self::Amount(amount));
            }
            let (_, seconds) =
                UNITS.iter().find(|(name, _)| *name == unit.strip_suffix('s').unwrap_or(unit))?;
            let count = i64::try_from(amount.units_at(0)?).ok()?;
            TimeDelta::try_seconds(count.checked_mul(*seconds)?).map(Self::Time)
        });
        lookback.ok_or_else(|| {
            Error::configuration(format!("`{text}` is not a `lookback`")).hint(
                "write a whole number of seconds, minutes, hours, days or weeks, or a bare number \
                 for a numeric cursor",
            )
        })
    }
}

impl fmt::Display for Lookback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Amount(amount) => amount.fmt(f),
            Self::Time(span) => {
                let whole = UNITS.iter().find(|(_, seconds)| span.num_seconds() % seconds == 0);
                let (unit, seconds) = whole.unwrap_or(&("second", 1));
                let count = span.num_seconds() / seconds;
                write!(f, "{count} {unit}{}", if count == 1 { "" } else { "s" })
            }
        }
    }
}

impl Serialize for Lookback {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn before(lookback: &str, watermark: &str, column_type: &str) -> Option<String> {
        let watermark = Value::parse(watermark, &column_type.parse().unwrap()).unwrap();
        lookback.parse::<Lookback>().unwrap().before(&watermark).map(|value| value.to_string())
    }

    #[test]
    fn reaches_at_least_as_far_as_asked() {
        assert_eq!(
            before("3 Days", "2024-03-01 10:00", "TIMESTAMP").unwrap(),
            "2024-02-27 10:00:00"
        );
        assert_eq!(before("90 minutes", "2024-03-01", "DATE").unwrap(), "2024-02-29");
        assert_eq!(before("0.5", "10", "BIGINT").unwrap(), "9.5");
        assert_eq!(before("99999999 weeks", "2024-03-01", "DATE"), None);
    }

    #[test]
    fn refuses_what_is_no_distance() {
        for text in ["", "-1", "days", "3 fortnights", "1.5 days", "99999999999999999999 days"] {
            assert!(text.parse::<Lookback>().is_err(), "{text}");
        }
    }
}
