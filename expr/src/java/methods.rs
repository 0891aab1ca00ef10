//! The methods that an expression can call on a date or a time, by their Java names.

use chrono::{Datelike, Month, NaiveDate, Timelike, Weekday};
use rhai::Dynamic;

use super::arguments::Arguments;
use super::object::Object;
use super::temporal::{Kind, Temporal, nano_of_day, out_of_range};
use super::thrown::Thrown;

impl Temporal {
    pub(super) fn call(self, name: &str, arguments: Arguments<'_>) -> Thrown<Option<Dynamic>> {
        let shift = |(prefix, sign): (&str, i64)| Some((name.strip_prefix(prefix)?, sign));
        let made = match (
            name,
            arguments.0.len(),
            [("plus", 1), ("minus", -1)].into_iter().find_map(shift),
        ) {
            (_, 1, Some((unit, sign))) => {
                self.plus(unit, arguments.integer(0)?.saturating_mul(sign))?
            }
            (_, 2, Some(("", sign))) => {
                self.plus(arguments.unit(1)?, arguments.integer(0)?.saturating_mul(sign))?
            }
            ("with", 1, _) => self.adjust(arguments.object(0))?,
            (_, 1, _) if name.starts_with("with") => {
                self.with(&name["with".len()..], arguments.integer(0)?)?
            }
            ("truncatedTo", 1, _) => self.truncate(arguments.unit(0)?)?,
            ("toLocalDate", 0, _) => Self::new(Kind::Date, self.having(Kind::DateTime)?.at),
            ("toLocalTime", 0, _) => Self::new(Kind::Time, self.having(Kind::DateTime)?.at),
            ("atStartOfDay", 0, _) if self.kind == Kind::Date => Self::new(Kind::DateTime, self.at),
            ("atTime" | "atDate", 1, _) => {
                Self { kind: Kind::DateTime, ..self }.adjust(arguments.object(0))?
            }
            ("atTime", 2..=4, _) if self.kind == Kind::Date => {
                Self::new(Kind::DateTime, self.at.date().and_time(arguments.time_from(0)?))
            }
            _ => return self.ask(name, arguments),
        };
        Ok(Some(Object::Temporal(made).into()))
    }

    fn ask(self, name: &str, arguments: Arguments<'_>) -> Thrown<Option<Dynamic>> {
        let (date, time) = (
            || self.having(Kind::Date).map(|it| it.at.date()),
            || self.having(Kind::Time).map(|it| it.at.time()),
        );
        let number = |number: u32| Dynamic::from_int(number.into());
        Ok(Some(match (name, arguments.0.len()) {
            ("format", 1) => arguments.formatter(0)?.format(self)?.into(),
            ("getYear", 0) => i64::from(date()?.year()).into(),
            ("getMonthValue", 0) => number(date()?.month()),
            ("getMonth", 0) => {
                Object::Month(Month::try_from(date()?.month() as u8).map_err(|_| out_of_range())?)
                    .into()
            }
            ("getDayOfMonth", 0) => number(date()?.day()),
            ("getDayOfYear", 0) => number(date()?.ordinal()),
            ("getDayOfWeek", 0) => Object::DayOfWeek(date()?.weekday()).into(),
            ("getHour", 0) => number(time()?.hour()),
            ("getMinute", 0) => number(time()?.minute()),
            ("getSecond", 0) => number(time()?.second()),
            ("getNano", 0) => number(time()?.nanosecond()),
            ("toEpochDay", 0) => (date()? - NaiveDate::default()).num_days().into(),
            ("toSecondOfDay", 0) => number(time()?.num_seconds_from_midnight()),
            ("toNanoOfDay", 0) => nano_of_day(time()?).into(),
            ("toEpochSecond", 1) => match arguments.object(0) {
                Some(Object::Offset(offset)) => {
                    (self.having(Kind::DateTime)?.at.and_utc().timestamp() - offset).into()
                }
                _ => return Ok(None),
            },
            ("lengthOfMonth", 0) => number(date()?.num_days_in_month().into()),
            ("lengthOfYear", 0) => number(365 + u32::from(date()?.leap_year())),
            ("isLeapYear", 0) => date()?.leap_year().into(),
            ("isBefore", 1) => (self.at < arguments.temporal(0)?.at).into(),
            ("isAfter", 1) => (self.at > arguments.temporal(0)?.at).into(),
            ("isEqual" | "equals", 1) => (self.at == arguments.temporal(0)?.at).into(),
            _ => return Ok(None),
        }))
    }

    fn adjust(self, adjuster: Option<Object>) -> Thrown<Self> {
        let since = |day: Weekday| i64::from(self.at.weekday().days_since(day));
        match adjuster {
            Some(Object::Temporal(Self { kind, at })) => self.having(kind).map(|_| match kind {
                Kind::Date => Self::new(self.kind, at.date().and_time(self.at.time())),
                Kind::Time => Self::new(self.kind, self.at.date().and_time(at.time())),
                Kind::DateTime => Self::new(self.kind, at),
            }),
            Some(Object::DayOfWeek(day)) => {
                self.plus("Days", i64::from(day.num_days_from_monday()) - since(Weekday::Mon))
            }
            Some(Object::Month(month)) => self.with("Month", month.number_from_month().into()),
            Some(Object::Adjuster(name, day)) => match (name.as_str(), day) {
                ("firstDayOfMonth", None) => self.with("DayOfMonth", 1),
                ("lastDayOfMonth", None) => {
                    self.with("DayOfMonth", self.at.num_days_in_month().into())
                }
                ("firstDayOfNextMonth", None) => self.with("DayOfMonth", 1)?.plus("Months", 1),
                ("firstDayOfYear", None) => self.with("DayOfYear", 1),
                ("lastDayOfYear", None) => self.with("Month", 12)?.with("DayOfMonth", 31),
                ("firstDayOfNextYear", None) => self.with("DayOfYear", 1)?.plus("Years", 1),
                ("previousOrSame", Some(day)) => self.plus("Days", -since(day)),
                ("previous", Some(day)) => self.plus("Days", -((since(day) + 6) % 7 + 1)),
                ("nextOrSame", Some(day)) => self.plus("Days", (7 - since(day)) % 7),
                ("next", Some(day)) => self.plus("Days", 7 - since(day)),
                _ => Err(format!("there is no adjuster `{name}` with those arguments")),
            },
            _ => Err(
                "the argument must be a date, a time, a day of the week, a month or an adjuster"
                    .to_owned(),
            ),
        }
    }
}
