//! `LocalDate`, `LocalTime` and `LocalDateTime`, with their arithmetic.

use std::fmt;

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

use super::thrown::Thrown;

const SECOND: i64 = 1_000_000_000;
pub(super) const NANOS_PER_DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy)]
pub(super) enum Length {
    Nanos(i64),
    Months(i64),
}

pub(super) const UNITS: &[(&str, Length)] = &[
    ("Nanos", Length::Nanos(1)),
    ("Micros", Length::Nanos(1000)),
    ("Millis", Length::Nanos(1_000_000)),
    ("Seconds", Length::Nanos(SECOND)),
    ("Minutes", Length::Nanos(60 * SECOND)),
    ("Hours", Length::Nanos(3600 * SECOND)),
    ("Days", Length::Nanos(NANOS_PER_DAY)),
    ("Weeks", Length::Nanos(7 * NANOS_PER_DAY)),
    ("Months", Length::Months(1)),
    ("Years", Length::Months(12)),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Date,
    Time,
    DateTime,
}

/// The part that its kind lacks is midnight, or 1970-01-01.
#[derive(Clone, Copy)]
pub(super) struct Temporal {
    pub(super) kind: Kind,
    pub(super) at: NaiveDateTime,
}

pub(super) fn out_of_range() -> String {
    "there is no such date or time".to_owned()
}

pub(super) fn date(year: i64, month: i64, day: i64) -> Thrown<NaiveDate> {
    let made = || {
        NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
    };
    made().ok_or_else(out_of_range)
}

/// A day past the month's end becomes its last.
pub(super) fn date_within_month(year: i64, month: i64, day: i64) -> Thrown<NaiveDate> {
    let length = date(year, month, 1)?.num_days_in_month().into();
    date(year, month, if day <= 31 { day.min(length) } else { day })
}

pub(super) fn time(hour: i64, minute: i64, second: i64, nano: i64) -> Thrown<NaiveTime> {
    let made = || {
        NaiveTime::from_hms_nano_opt(
            hour.try_into().ok()?,
            minute.try_into().ok()?,
            second.try_into().ok()?,
            nano.try_into().ok()?,
        )
    };
    made().filter(|_| nano < SECOND).ok_or_else(out_of_range)
}

impl Temporal {
    pub(super) fn new(kind: Kind, at: NaiveDateTime) -> Self {
        let at = match kind {
            Kind::Date => at.date().into(),
            Kind::Time => NaiveDate::default().and_time(at.time()),
            Kind::DateTime => at,
        };
        Self { kind, at }
    }

    /// Itself, if it has that part.
    pub(super) fn having(self, part: Kind) -> Thrown<Self> {
        match self.kind == part || self.kind == Kind::DateTime {
            true => Ok(self),
            false => Err(format!("a Local{:?} has no such field or unit", self.kind)),
        }
    }

    pub(super) fn plus(self, unit: &str, count: i64) -> Thrown<Self> {
        let moved = match length(unit)? {
            Length::Months(months) => {
                let at = self.having(Kind::Date)?.at;
                let months = u32::try_from(count.saturating_mul(months).unsigned_abs())
                    .ok()
                    .map(Months::new);
                months.and_then(|months| {
                    if count < 0 {
                        at.checked_sub_months(months)
                    } else {
                        at.checked_add_months(months)
                    }
                })
            }
            Length::Nanos(nanos) => {
                self.having(if nanos < NANOS_PER_DAY { Kind::Time } else { Kind::Date })?;
                let total = i128::from(count) * i128::from(nanos);
                // A time of day goes round the clock.
                let total =
                    if self.kind == Kind::Time { total % i128::from(NANOS_PER_DAY) } else { total };
                let (seconds, rest) =
                    (total.div_euclid(SECOND.into()), total.rem_euclid(SECOND.into()));
                i64::try_from(seconds).ok().and_then(|seconds| {
                    self.at.checked_add_signed(TimeDelta::new(seconds, rest as u32)?)
                })
            }
        };
        Ok(Self::new(self.kind, moved.ok_or_else(out_of_range)?))
    }

    pub(super) fn with(self, field: &str, value: i64) -> Thrown<Self> {
        let at = self.at;
        let (year, [month, day, hour, minute, second, nano]) = (
            at.year().into(),
            [at.month(), at.day(), at.hour(), at.minute(), at.second(), at.nanosecond()]
                .map(i64::from),
        );
        let on = |date: NaiveDate| self.having(Kind::Date).map(|_| date.and_time(at.time()));
        let timed = |time: NaiveTime| self.having(Kind::Time).map(|_| at.date().and_time(time));
        let changed = match field {
            "Year" => on(date_within_month(value, month, day)?),
            "Month" => on(date_within_month(year, value, day)?),
            "DayOfMonth" => on(date(year, month, value)?),
            "DayOfYear" => on(value
                .try_into()
                .ok()
                .and_then(|ordinal| at.date().with_ordinal(ordinal))
                .ok_or_else(out_of_range)?),
            "Hour" => timed(time(value, minute, second, nano)?),
            "Minute" => timed(time(hour, value, second, nano)?),
            "Second" => timed(time(hour, minute, value, nano)?),
            "Nano" => timed(time(hour, minute, second, value)?),
            _ => Err(format!("there is no method `with{field}`")),
        };
        Ok(Self::new(self.kind, changed?))
    }

    pub(super) fn truncate(self, unit: &str) -> Thrown<Self> {
        match length(unit)? {
            Length::Nanos(nanos @ ..=NANOS_PER_DAY) => {
                self.plus("Nanos", -(nano_of_day(self.at.time()) % nanos))
            }
            _ => Err("that unit is too large to truncate to".to_owned()),
        }
    }
}

fn length(unit: &str) -> Thrown<Length> {
    UNITS
        .iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, length)| *length)
        .ok_or_else(|| format!("there is no unit `{unit}`"))
}

pub(super) fn nano_of_day(time: NaiveTime) -> i64 {
    i64::from(time.num_seconds_from_midnight()) * SECOND + i64::from(time.nanosecond())
}

impl fmt::Display for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = if nano_of_day(self.at.time()) % (60 * SECOND) == 0 { "%H:%M" } else { "%T%.f" };
        match self.kind {
            Kind::Date => self.at.date().fmt(f),
            Kind::Time => self.at.format(time).fmt(f),
            Kind::DateTime => write!(f, "{}T{}", self.at.date(), self.at.format(time)),
        }
    }
}
