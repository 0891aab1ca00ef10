//! `DateTimeFormatter`: its patterns and constants, and how it prints.

use std::iter::Peekable;
use std::str::Chars;

use chrono::Timelike;

use super::fields::Field;
use super::temporal::{Kind, Temporal};
use super::thrown::Thrown;

const MAX_SECTIONS: usize = 8;

#[derive(Clone)]
pub(super) struct Formatter {
    pub(super) items: Vec<Item>,
    /// The ISO constants refuse February 30. A pattern reads it as the month's last day.
    pub(super) is_strict: bool,
}

#[derive(Clone)]
pub(super) enum Item {
    Literal(char),
    Field(Field),
    Optional(Vec<Item>),
    /// A point and up to nine digits, or nothing. It prints this many digits, or else as few as it needs.
    Fraction(Option<usize>),
}

impl Formatter {
    pub(super) fn of_pattern(pattern: &str) -> Thrown<Self> {
        Ok(Self { items: items(&mut pattern.chars().peekable(), 0)?, is_strict: false })
    }

    pub(super) fn default_format() -> Self {
        Self {
            items: [known("yyyy-MM-dd HH:mm:ss"), vec![Item::Fraction(Some(1))]].concat(),
            is_strict: false,
        }
    }

    pub(super) fn constant(name: &str) -> Option<Self> {
        let seconds = Item::Optional([known(":ss"), vec![Item::Fraction(None)]].concat());
        let time = [known("HH:mm"), vec![seconds]].concat();
        let items = match name {
            "BASIC_ISO_DATE" => known("uuuuMMdd"),
            "ISO_LOCAL_DATE" | "ISO_DATE" => known("uuuu-MM-dd"),
            "ISO_ORDINAL_DATE" => known("uuuu-DDD"),
            "ISO_LOCAL_TIME" | "ISO_TIME" => time,
            "ISO_LOCAL_DATE_TIME" | "ISO_DATE_TIME" => [known("uuuu-MM-dd'T'"), time].concat(),
            _ => return None,
        };
        Some(Self { items, is_strict: true })
    }

    pub(super) fn format(&self, temporal: Temporal) -> Thrown<String> {
        format(&self.items, temporal)
    }
}

fn known(pattern: &str) -> Vec<Item> {
    items(&mut pattern.chars().peekable(), 0).unwrap_or_default()
}

fn items(pattern: &mut Peekable<Chars<'_>>, depth: usize) -> Thrown<Vec<Item>> {
    let mut all = Vec::new();
    while let Some(character) = pattern.next() {
        match character {
            'a'..='z' | 'A'..='Z' => {
                let more = std::iter::from_fn(|| pattern.next_if_eq(&character)).count();
                all.push(Item::Field(Field::new(character, more + 1)?));
            }
            '\'' if pattern.next_if_eq(&'\'').is_some() => all.push(Item::Literal('\'')),
            '\'' => loop {
                match pattern.next().ok_or("the pattern ends within quotes")? {
                    '\'' if pattern.next_if_eq(&'\'').is_none() => break,
                    quoted => all.push(Item::Literal(quoted)),
                }
            },
            '[' if depth < MAX_SECTIONS => all.push(Item::Optional(items(pattern, depth + 1)?)),
            ']' if depth > 0 => break,
            '[' | ']' | '{' | '}' | '#' => {
                return Err(format!("the pattern cannot have `{character}` here"));
            }
            plain => all.push(Item::Literal(plain)),
        }
    }
    Ok(all)
}

fn format(items: &[Item], temporal: Temporal) -> Thrown<String> {
    let format_one = |item: &Item| match item {
        Item::Literal(character) => Ok(character.to_string()),
        Item::Field(field) => field.format(temporal),
        Item::Optional(inner) => Ok(format(inner, temporal).unwrap_or_default()),
        Item::Fraction(digits) => {
            let all = format!(".{:09}", temporal.having(Kind::Time)?.at.nanosecond());
            Ok(digits
                .map_or(all.trim_end_matches('0').trim_end_matches('.'), |digits| &all[..=digits])
                .to_owned())
        }
    };
    items.iter().map(format_one).collect()
}
