//! Static methods and constants.

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, Weekday};
use rhai::Dynamic;

use super::arguments::Arguments;
use super::fields::{DAYS, MONTHS};
use super::formatter::Formatter;
use super::object::Object;
use super::temporal::{Kind, NANOS_PER_DAY, Temporal, UNITS, date, out_of_range};
use super::thrown::Thrown;

pub(super) const NAMES: &[&str] = &[
    "java",
    "LocalDate",
    "LocalDateTime",
    "LocalTime",
    "DateTimeFormatter",
    "ChronoUnit",
    "DayOfWeek",
    "Month",
    "TemporalAdjusters",
    "ZoneOffset",
];

pub(super) fn call(
    class: &str,
    name: &str,
    arguments: Arguments<'_>,
    now: NaiveDateTime,
) -> Thrown<Option<Dynamic>> {
    let position = |names: &[&str]| match name {
        "of" => u8::try_from(arguments.integer(0).ok()?).ok(),
        _ => {
            names.iter().position(|known| known.to_uppercase() == name).map(|index| index as u8 + 1)
        }
    };
    let object = match (class, name) {
        ("java", "time" | "format" | "temporal") => Some(Object::Class("java")),
        ("java", _) => NAMES.iter().find(|known| **known == name).map(|class| Object::Class(class)),
        ("LocalDate", _) => make(Kind::Date, name, arguments, now)?,
        ("LocalDateTime", _) => make(Kind::DateTime, name, arguments, now)?,
        ("LocalTime", _) => make(Kind::Time, name, arguments, now)?,
        ("DateTimeFormatter", "ofPattern") => {
            Some(Object::Formatter(Formatter::of_pattern(&arguments.text(0)?)?))
        }
        ("DateTimeFormatter", _) => Formatter::constant(name).map(Object::Formatter),
        ("ChronoUnit", _) => UNITS
            .iter()
            .find(|(unit, _)| unit.to_uppercase() == name)
            .map(|(unit, _)| Object::Unit(unit)),
        ("DayOfWeek", _) => position(&DAYS)
            .and_then(|day| Weekday::try_from(day.checked_sub(1)?).ok())
            .map(Object::DayOfWeek),
        ("Month", _) => {
            position(&MONTHS).and_then(|month| Month::try_from(month).ok()).map(Object::Month)
        }
        ("TemporalAdjusters", _) => Some(Object::Adjuster(
            name.to_owned(),
            if let Some(Object::DayOfWeek(day)) = arguments.object(0) { Some(day) } else { None },
        )),
        ("ZoneOffset", "UTC") => Some(Object::Offset(0)),
        ("ZoneOffset", "ofHours") => match arguments.integer(0)? {
            hours @ -18..=18 => Some(Object::Offset(hours * 3600)),
            _ => return Err("an offset is at most 18 hours".to_owned()),
        },
        _ => None,
    };
    Ok(object.map(Into::into))
}

fn make(
    kind: Kind,
    name: &str,
    arguments: Arguments<'_>,
    now: NaiveDateTime,
) -> Thrown<Option<Object>> {
    let (number, epoch) =
        (|index| arguments.integer(index), Temporal::new(Kind::DateTime, NaiveDateTime::default()));
    let day = || date(number(0)?, number(1)?, number(2)?);
    let within_day = |nanos: Option<i64>| {
        epoch.plus(
            "Nanos",
            nanos.filter(|nanos| (0..NANOS_PER_DAY).contains(nanos)).ok_or_else(out_of_range)?,
        )
    };
    let at = match (kind, name, arguments.0.len()) {
        (_, "now", 0) => now,
        (_, "parse", 1) => Formatter::parse_plain(&arguments.text(0)?, kind)?,
        (_, "parse", 2) => arguments.formatter(1)?.parse(&arguments.text(0)?, kind)?,
        (_, "from", 1) => arguments.temporal(0)?.having(kind)?.at,
        (Kind::Date, "of", 3) => day()?.into(),
        (Kind::Date, "EPOCH", 0) | (Kind::Time, "MIDNIGHT" | "MIN", 0) => epoch.at,
        (Kind::Date, "ofEpochDay", 1) => epoch.plus("Days", number(0)?)?.at,
        (Kind::Date, "ofYearDay", 2) => {
            let (year, ordinal) = (number(0)?.try_into().ok(), number(1)?.try_into().ok());
            year.zip(ordinal)
                .and_then(|(year, ordinal)| NaiveDate::from_yo_opt(year, ordinal))
                .ok_or_else(out_of_range)?
                .into()
        }
        (Kind::Time, "of", 2..=4) => epoch.at.date().and_time(arguments.time_from(0)?),
        (Kind::Time, "NOON", 0) => epoch.plus("Hours", 12)?.at,
        (Kind::Time, "MAX", 0) => epoch.plus("Nanos", -1)?.at,
        (Kind::Time, "ofSecondOfDay", 1) => within_day(number(0)?.checked_mul(1_000_000_000))?.at,
        (Kind::Time, "ofNanoOfDay", 1) => within_day(Some(number(0)?))?.at,
        (Kind::DateTime, "of", 2) => arguments
            .temporal(0)?
            .having(Kind::Date)?
            .at
            .date()
            .and_time(arguments.temporal(1)?.having(Kind::Time)?.at.time()),
        (Kind::DateTime, "of", 5..=7) => day()?.and_time(arguments.time_from(3)?),
        (Kind::DateTime, "ofEpochSecond", 3) => {
            let Some(Object::Offset(offset)) = arguments.object(2) else { return Ok(None) };
            let nanos = number(1)?.try_into().ok().filter(|nanos| *nanos < 1_000_000_000);
            let seconds = number(0)?.saturating_add(offset);
            nanos
                .and_then(|nanos| DateTime::from_timestamp(seconds, nanos))
                .ok_or_else(out_of_range)?
                .naive_utc()
        }
        _ => return Ok(None),
    };
    Ok(Some(Object::Temporal(Temporal::new(kind, at))))
}
