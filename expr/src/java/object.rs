//! Java's objects, as rhai holds them.

use chrono::{Month, Weekday};
use rhai::Dynamic;

use super::fields::DAYS;
use super::formatter::Formatter;
use super::temporal::Temporal;
use super::thrown::Thrown;

/// Any object that is not one of rhai's own.
#[derive(Clone)]
pub(super) enum Object {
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

pub(super) fn object(value: &Dynamic) -> Option<Object> {
    value.read_lock::<Object>().map(|object| object.clone())
}

/// Java's `toString`.
pub(crate) fn text(value: &Dynamic) -> Thrown<String> {
    match object(value) {
        Some(Object::Temporal(temporal)) => Ok(temporal.to_string()),
        Some(Object::DayOfWeek(day)) => {
            Ok(DAYS[day.num_days_from_monday() as usize].to_uppercase())
        }
        Some(Object::Month(month)) => Ok(month.name().to_uppercase()),
        None if value.is_string() || value.is_int() || value.is_decimal() || value.is_bool() => {
            Ok(value.to_string())
        }
        _ => Err("this is no text, number, date or time".to_owned()),
    }
}
