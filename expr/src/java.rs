//! The part of `java.time` that expressions use, with Java's behaviour and English names.

mod arguments;
mod classes;
mod fields;
mod formatter;
mod methods;
mod object;
mod parse;
mod temporal;
mod thrown;

use chrono::NaiveDateTime;
use rhai::Dynamic;

use self::arguments::Arguments;
use self::formatter::Formatter;
pub(crate) use self::object::text;
use self::object::{Object, object};
use self::thrown::Thrown;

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

pub(crate) fn number(text: &str) -> Option<Dynamic> {
    text.parse::<i64>()
        .map(Dynamic::from)
        .ok()
        .or_else(|| rust_decimal::Decimal::from_str_exact(text).ok().map(Dynamic::from_decimal))
}
