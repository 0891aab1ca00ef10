//! The part of `java.time` that expressions use, with Java's behaviour and English names.

mod classes;
mod fields;
mod formatter;
mod parse;
mod temporal;

use chrono::{Month, NaiveDateTime, Weekday};
use rhai::Dynamic;

use self::formatter::Formatter;
use self::temporal::Temporal;

/// An `Err` is the message of what Java would throw.
pub(crate) type Thrown<T> = Result<T, String>;

/// Any object that is not one of rhai's own.
#[derive(Clone)]
enum Object {
    Class(&'static str),
    Temporal(Temporal),
    Formatter(Formatter),
    DayOfWeek(Weekday),
    Month(Month),
    /// A `ChronoUnit`, by the name that ends a `plus` method.
    Unit(&'static str),
    /// A `TemporalAdjusters` method's name, and its argument.
    Adjuster(String, Option<Weekday>),
    /// A `ZoneOffset`, in seconds.
    Offset(i64),
}

impl From<Object> for Dynamic {
    fn from(object: Object) -> Self {
        Self::from(object)
    }
}

pub(crate) fn globals() -> impl Iterator<Item = (&'static str, Dynamic)> {
    let classes = classes::NAMES.iter().map(|name| (*name, Object::Class(name).into()));
    classes.chain([("defaultFormat", Object::Formatter(Formatter::default_format()).into())])
}

pub(crate) fn call(
    this: &Dynamic,
    name: &str,
    arguments: &[Dynamic],
    now: NaiveDateTime,
) -> Thrown<Dynamic> {
    let arguments = Arguments(arguments);
    let answer = match (object(this), name) {
        (_, "toString") => Some(text(this)?.into()),
        (Some(Object::Class(class)), _) => classes::call(class, name, arguments, now)?,
        (Some(Object::Temporal(temporal)), _) => temporal.call(name, arguments)?,
        (Some(Object::Formatter(formatter)), "format") => {
            Some(formatter.format(arguments.temporal(0)?)?.into())
        }
        (Some(Object::DayOfWeek(day)), "getValue") => {
            Some(i64::from(day.number_from_monday()).into())
        }
        (Some(Object::Month(month)), "getValue") => {
            Some(i64::from(month.number_from_month()).into())
        }
        (Some(_), _) => None,
        (None, _) => call_on_text(&text(this)?, name, arguments)?,
    };
    answer.ok_or_else(|| {
        format!("there is no method `{name}` with {} arguments here", arguments.0.len())
    })
}

fn call_on_text(this: &str, name: &str, arguments: Arguments<'_>) -> Thrown<Option<Dynamic>> {
    let length = this.chars().count() as i64;
    let part = |from: i64, to: i64| match 0 <= from && from <= to && to <= length {
        true => Ok(this.chars().take(to as usize).skip(from as usize).collect::<String>().into()),
        false => Err(format!("`{this}` has no characters {from} to {to}")),
    };
    Ok(Some(match (name, arguments.0.len()) {
        ("toInt" | "toLong" | "toDouble", 0) => {
            number(this).ok_or_else(|| format!("`{this}` is not a number"))?
        }
        ("length", 0) => length.into(),
        ("trim", 0) => this.trim().into(),
        ("toUpperCase", 0) => this.to_uppercase().into(),
        ("toLowerCase", 0) => this.to_lowercase().into(),
        ("substring", 1) => part(arguments.integer(0)?, length)?,
        ("substring", 2) => part(arguments.integer(0)?, arguments.integer(1)?)?,
        // A long replacement could make a huge text in one step.
        ("replace", 2) if arguments.text(1)?.len() <= 64 => {
            this.replace(&arguments.text(0)?, &arguments.text(1)?).into()
        }
        _ => return Ok(None),
    }))
}

fn object(value: &Dynamic) -> Option<Object> {
    value.read_lock::<Object>().map(|object| object.clone())
}

/// Java's `toString`.
pub(crate) fn text(value: &Dynamic) -> Thrown<String> {
    match object(value) {
        Some(Object::Temporal(temporal)) => Ok(temporal.to_string()),
        Some(Object::DayOfWeek(day)) => {
            Ok(fields::DAYS[day.num_days_from_monday() as usize].to_uppercase())
        }
        Some(Object::Month(month)) => Ok(month.name().to_uppercase()),
        None if value.is_string() || value.is_int() || value.is_decimal() || value.is_bool() => {
            Ok(value.to_string())
        }
        _ => Err("this is no text, number, date or time".to_owned()),
    }
}

pub(crate) fn number(text: &str) -> Option<Dynamic> {
    text.parse::<i64>()
        .map(Dynamic::from)
        .ok()
        .or_else(|| rust_decimal::Decimal::from_str_exact(text).ok().map(Dynamic::from_decimal))
}

#[derive(Clone, Copy)]
struct Arguments<'a>(&'a [Dynamic]);

impl Arguments<'_> {
    fn object(self, index: usize) -> Option<Object> {
        object(self.0.get(index)?)
    }

    fn text(self, index: usize) -> Thrown<String> {
        text(self.0.get(index).ok_or("an argument is missing")?)
    }

    fn integer(self, index: usize) -> Thrown<i64> {
        match self.object(index) {
            Some(Object::Month(month)) => Ok(month.number_from_month().into()),
            _ => self
                .0
                .get(index)
                .and_then(|value| value.as_int().ok())
                .ok_or_else(|| format!("argument {} must be a whole number", index + 1)),
        }
    }

    fn temporal(self, index: usize) -> Thrown<Temporal> {
        let Some(Object::Temporal(temporal)) = self.object(index) else {
            return Err(format!("argument {} must be a date or a time", index + 1));
        };
        Ok(temporal)
    }

    fn formatter(self, index: usize) -> Thrown<Formatter> {
        let Some(Object::Formatter(formatter)) = self.object(index) else {
            return Err(format!("argument {} must be a DateTimeFormatter", index + 1));
        };
        Ok(formatter)
    }

    fn unit(self, index: usize) -> Thrown<&'static str> {
        let Some(Object::Unit(unit)) = self.object(index) else {
            return Err(format!("argument {} must be a ChronoUnit", index + 1));
        };
        Ok(unit)
    }
}
