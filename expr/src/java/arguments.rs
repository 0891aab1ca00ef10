//! The arguments of a call, each read as the type that the method needs.

use chrono::NaiveTime;
use rhai::Dynamic;

use super::formatter::Formatter;
use super::object::{Object, object, text};
use super::temporal::{Temporal, time};
use super::thrown::Thrown;

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub(super) &'a [Dynamic]);

impl Arguments<'_> {
    pub(super) fn object(self, index: usize) -> Option<Object> {
        object(self.0.get(index)?)
    }

    pub(super) fn text(self, index: usize) -> Thrown<String> {
        text(self.0.get(index).ok_or("an argument is missing")?)
    }

    pub(super) fn integer(self, index: usize) -> Thrown<i64> {
        match self.object(index) {
            Some(Object::Month(month)) => Ok(month.number_from_month().into()),
            _ => self
                .0
                .get(index)
                .and_then(|value| value.as_int().ok())
                .ok_or_else(|| format!("argument {} must be a whole number", index + 1)),
        }
    }

    pub(super) fn temporal(self, index: usize) -> Thrown<Temporal> {
        let Some(Object::Temporal(temporal)) = self.object(index) else {
            return Err(format!("argument {} must be a date or a time", index + 1));
        };
        Ok(temporal)
    }

    pub(super) fn formatter(self, index: usize) -> Thrown<Formatter> {
        let Some(Object::Formatter(formatter)) = self.object(index) else {
            return Err(format!("argument {} must be a DateTimeFormatter", index + 1));
        };
        Ok(formatter)
    }

    pub(super) fn unit(self, index: usize) -> Thrown<&'static str> {
        let Some(Object::Unit(unit)) = self.object(index) else {
            return Err(format!("argument {} must be a ChronoUnit", index + 1));
        };
        Ok(unit)
    }

    /// An hour and a minute, and perhaps a second and a nanosecond.
    pub(super) fn time_from(self, first: usize) -> Thrown<NaiveTime> {
        let part = |index| {
            if first + index < self.0.len() { self.integer(first + index) } else { Ok(0) }
        };
        time(part(0)?, part(1)?, part(2)?, part(3)?)
    }
}
