//! How a `DateTimeFormatter` reads.

use chrono::{Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime};

use super::fields::Field;
use super::formatter::{Formatter, Item};
use super::temporal::{Kind, Temporal, date, date_within_month, out_of_range, time};
use super::thrown::Thrown;

/// The fields that have been read, with their values.
#[derive(Default)]
struct Parsed(Vec<(Field, i64)>);

impl Formatter {
    /// `parse` with no format: Java's ISO form, or a last value as it is given to expressions.
    pub(super) fn parse_plain(text: &str, kind: Kind) -> Thrown<NaiveDateTime> {
        let iso = match kind {
            Kind::Date => "ISO_LOCAL_DATE",
            Kind::Time => "ISO_LOCAL_TIME",
            Kind::DateTime => "ISO_LOCAL_DATE_TIME",
        };
        let as_last_value = || Self { is_strict: true, ..Self::default_format() }.parse(text, kind);
        Self::constant(iso)
            .and_then(|iso| iso.parse(text, kind).ok())
            .map_or_else(as_last_value, Ok)
    }

    pub(super) fn parse(&self, text: &str, kind: Kind) -> Thrown<NaiveDateTime> {
        let mut parsed = Parsed::default();
        let resolved = match parsed.read(&self.items, text) {
            Some("") => parsed.resolve(kind, self.is_strict),
            _ => Err("it does not match the format".to_owned()),
        };
        resolved.map_err(|cause| format!("cannot parse `{text}` as a Local{kind:?}: {cause}"))
    }
}

impl Parsed {
    /// Gives the text that is left.
    fn read<'a>(&mut self, items: &[Item], mut text: &'a str) -> Option<&'a str> {
        for (index, item) in items.iter().enumerate() {
            text = match item {
                Item::Literal(character) => text.strip_prefix(*character)?,
                Item::Field(field) => self.read_field(*field, &items[index + 1..], text)?,
                Item::Optional(inner) => {
                    let before = self.0.len();
                    self.read(inner, text).unwrap_or_else(|| {
                        self.0.truncate(before);
                        text
                    })
                }
                Item::Fraction(_) => {
                    match text.strip_prefix('.').map(|rest| (rest, digits(rest).min(9))) {
                        Some((rest, 0)) => rest,
                        Some((rest, count)) => {
                            self.read_field(Field { letter: 'S', count }, &[], rest)?
                        }
                        None => text,
                    }
                }
            };
        }
        Some(text)
    }

    fn read_field<'a>(
        &mut self,
        field: Field,
        following: &[Item],
        text: &'a str,
    ) -> Option<&'a str> {
        let (value, rest) = if let Some(names) = field.names() {
            names
                .iter()
                .zip(1..)
                .find_map(|(name, value)| Some((value, text.strip_prefix(name.as_str())?)))?
        } else {
            // In `Hmmss`, the hour has the digits that the others leave.
            let numbers = following.iter().map_while(|item| match item {
                Item::Field(next) if next.names().is_none() => Some(next.widths().0),
                _ => None,
            });
            let (fewest, most) = field.widths();
            let (number, rest) = text.split_at(
                digits(text).saturating_sub(numbers.sum()).max(fewest).min(most).min(digits(text)),
            );
            (number.parse::<i64>().ok().filter(|_| number.len() >= fewest)?, rest)
        };
        self.0
            .push((field, if field.is_year() && field.count == 2 { 2000 + value } else { value }));
        Some(rest)
    }

    fn get(&self, letters: &str) -> Option<(Field, i64)> {
        self.0.iter().copied().find(|(field, _)| letters.contains(field.letter))
    }

    fn value(&self, letters: &str) -> Option<i64> {
        self.get(letters).map(|(_, value)| value)
    }

    fn resolve(&self, kind: Kind, is_strict: bool) -> Thrown<NaiveDateTime> {
        let (date, time) = (self.date(is_strict)?, self.time(is_strict)?);
        if (date.is_none() && kind != Kind::Time) || (time.is_none() && kind != Kind::Date) {
            return Err("the format lacks some of its fields".to_owned());
        }
        let mut checked = self.0.iter().filter(|(field, _)| {
            (date.is_some() && "DEecQqwY".contains(field.letter))
                || (time.is_some() && "aK".contains(field.letter))
        });
        let (time, is_next_day) = time.unwrap_or_default();
        let on_day = Temporal::new(Kind::DateTime, date.unwrap_or_default().and_time(time));
        if checked.any(|(field, value)| field.value(on_day) != Ok(*value)) {
            return Err("its fields contradict each other".to_owned());
        }
        on_day.at.checked_add_days(Days::new(is_next_day.into())).ok_or_else(out_of_range)
    }

    fn date(&self, is_strict: bool) -> Thrown<Option<NaiveDate>> {
        let year =
            self.value("yu").map(|year| if self.value("G") == Some(1) { 1 - year } else { year });
        match (year, self.value("ML").zip(self.value("d")), self.value("D")) {
            (Some(year), Some((month, day)), _) => {
                if is_strict { date(year, month, day) } else { date_within_month(year, month, day) }
                    .map(Some)
            }
            (Some(year), None, Some(ordinal)) => date(year, 1, 1)?
                .with_ordinal(ordinal.try_into().unwrap_or(0))
                .map(Some)
                .ok_or_else(out_of_range),
            _ => Ok(None),
        }
    }

    /// With whether it was written as 24:00.
    fn time(&self, is_strict: bool) -> Thrown<Option<(NaiveTime, bool)>> {
        let of_half_day = self
            .value("hK")
            .filter(|hour| *hour <= 12)
            .zip(self.value("a"))
            .map(|(hour, half)| hour % 12 + 12 * (half - 1));
        let Some(hour) = self
            .value("H")
            .or(self.value("k").map(|hour| if hour == 24 { 0 } else { hour }))
            .or(of_half_day)
        else {
            return Ok(None);
        };
        let nano = self
            .get("S")
            .map(|(field, value)| value * 10i64.pow(9 - field.count as u32))
            .or(self.value("n"));
        match [hour, self.value("m").unwrap_or(0), self.value("s").unwrap_or(0), nano.unwrap_or(0)]
        {
            [24, 0, 0, 0] if !is_strict => Ok(Some((NaiveTime::MIN, true))),
            [hour, minute, second, nano] => Ok(Some((time(hour, minute, second, nano)?, false))),
        }
    }
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
