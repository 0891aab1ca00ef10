//! Numbers and dates as spreadsheets write them, respelled as the plain forms that `field` reads.

use std::borrow::Cow;

use chrono::format::StrftimeItems;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use loadline_model::{Decimal, Params, Result};
use serde::{Deserialize, Serialize};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

/// How one column's values are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// In the plain forms, or as the parameters say.
    #[default]
    Plain,
    /// `1,234.5`
    DecimalPoint,
    /// `1.234,5`
    DecimalComma,
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
    /// Only numbers and dates that mean the same either way, such as `1'234` or `31 Jan 2024`.
    Unambiguous,
}

impl Spelling {
    /// Whether it settles how to read a value that could be read in two ways.
    pub fn is_decided(self) -> bool {
        !matches!(self, Self::Plain | Self::Unambiguous)
    }
}

/// The spellings that the user gave.
#[derive(Debug, Clone, Serialize)]
pub struct Formats {
    /// As `decimal_separator` says.
    pub numbers: Option<Spelling>,
    date: Option<String>,
    timestamp: Option<String>,
}

impl Formats {
    /// The parameters that [`Self::read`] reads, with their summaries. All of them shape values.
    pub const PARAMETERS: &[(&str, &str)] = &[
        ("decimal_separator", "A point or a comma, for numbers that are written as text"),
        ("date_format", "Such as %d/%m/%Y"),
        ("timestamp_format", "Such as %d/%m/%Y %H:%M"),
    ];

    /// Checks the [`Self::PARAMETERS`].
    pub fn read(params: &Params) -> Result<Self> {
        let format = |name| {
            params.read(name, "a format such as %d/%m/%Y %H:%M", |value| strftime(value.as_str()?))
        };
        Ok(Self {
            numbers: params.choice(
                "decimal_separator",
                &[(".", Spelling::DecimalPoint), (",", Spelling::DecimalComma)],
            )?,
            date: format("date_format")?,
            timestamp: format("timestamp_format")?,
        })
    }

    /// Whether a format of dates or of timestamps is given.
    #[inline]
    pub fn has_dates(&self) -> bool {
        self.date.is_some() || self.timestamp.is_some()
    }

    /// Whether fields can be read as they are.
    #[inline]
    pub fn is_plain(&self, spelling: Spelling) -> bool {
        spelling == Spelling::Plain && self.numbers.is_none() && !self.has_dates()
    }

    /// The field in its plain form.
    #[inline]
    pub fn plain<'a>(&self, field: &'a [u8], spelling: Spelling) -> Cow<'a, [u8]> {
        let respelled = (!self.is_plain(spelling)).then(|| self.respell(field, spelling)).flatten();
        respelled.map_or(Cow::Borrowed(field), |plain| plain.into_bytes().into())
    }

    /// The field in its plain form, or `None` to read it as it is.
    pub fn respell(&self, field: &[u8], spelling: Spelling) -> Option<String> {
        let text = str::from_utf8(field).ok()?.trim();
        match spelling {
            Spelling::Plain => self.given_date(text).or_else(|| self.respell(field, self.numbers?)),
            Spelling::DecimalPoint => number(text, '.', ','),
            // Here `1.5` is no number, so it must not be read as it is.
            Spelling::DecimalComma => number(text, ',', '.').or_else(|| {
                text.parse::<f64>().ok().filter(|_| text.contains('.')).map(|_| "?".to_owned())
            }),
            Spelling::DayFirst | Spelling::MonthFirst => date(text, spelling == Spelling::DayFirst),
            Spelling::Unambiguous => {
                let agreed = |one: Option<String>, other| {
                    one.filter(|one| Some(one) == Option::as_ref(&other))
                };
                agreed(date(text, true), date(text, false))
                    .or_else(|| agreed(number(text, '.', ','), number(text, ',', '.')))
            }
        }
    }

    fn given_date(&self, text: &str) -> Option<String> {
        let whole = self.timestamp.iter().chain(&self.date).find_map(|format| {
            let zoned = DateTime::parse_from_str(text, format).map(|at| at.to_rfc3339());
            zoned
                .or_else(|_| NaiveDateTime::parse_from_str(text, format).map(|at| at.to_string()))
                .ok()
        });
        whole.or_else(|| {
            NaiveDate::parse_and_remainder(text, self.date.as_ref()?)
                .ok()
                .and_then(|(day, rest)| with_time(day, rest))
        })
    }
}

/// A format as strftime has it, if it is valid. Takes `dd/MM/yyyy` too.
pub fn strftime(format: &str) -> Option<String> {
    let letters = [
        ("yyyy", "%Y"),
        ("YYYY", "%Y"),
        ("yy", "%y"),
        ("MMM", "%b"),
        ("MM", "%m"),
        ("dd", "%d"),
        ("DD", "%d"),
        ("HH", "%H"),
        ("mm", "%M"),
        ("ss", "%S"),
    ];
    let format = if format.contains('%') {
        format.replace(".%f", "%.f")
    } else {
        letters.iter().fold(format.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    (format.contains('%') && StrftimeItems::new(&format).parse().is_ok()).then_some(format)
}

fn number(text: &str, point: char, group: char) -> Option<String> {
    let (sign, unsigned) =
        text.strip_prefix(['-', '\u{2212}']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) = unsigned
        .split_once(point)
        .map_or((unsigned, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<_> =
        whole.split(|character| character == group || SPACES.contains(&character)).collect();
    // With no fraction, `555 123 456` is more likely a telephone number.
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && (fraction.is_some() || !whole.contains(' '));
    let plain = format!(
        "{sign}{}{}",
        groups.concat(),
        fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default()
    );
    let is_number = Decimal::parse(plain.as_bytes()).is_some()
        || (fraction.is_some() && plain.parse::<f64>().is_ok());
    ((groups.len() == 1 || is_grouped) && is_number).then_some(plain)
}

/// A date with a four-digit year:
/// `31/01/2024`, `31.01.2024`, `2024/01/31`, `31 Jan 2024`, `January 31, 2024`.
fn date(text: &str, is_day_first: bool) -> Option<String> {
    let is_gap = |character: char| "/.-, ".contains(character);
    let (mut rest, mut parts) = (text, [""; 3]);
    for part in &mut parts {
        let trimmed = rest.trim_start_matches(is_gap);
        (*part, rest) = trimmed.split_at(trimmed.find(is_gap).unwrap_or(trimmed.len()));
    }
    let named = |word: &str| {
        MONTHS
            .iter()
            .position(|month| word.len() >= 3 && month.starts_with(&word.to_ascii_lowercase()))
            .map(|index| index as u32 + 1)
    };
    let short = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() <= 2);
    let separator = text.strip_prefix(parts[0])?.chars().next().filter(|_| !parts[0].is_empty())?;
    let (year, month, day) = match parts {
        [month, day, year] | [day, month, year] if named(month).is_some() => {
            (year, named(month)?, day)
        }
        _ if separator == ' ' || separator == ',' => return None,
        // `2024.1.5` is more likely a version.
        [year, month, day]
            if year.len() == 4 && (separator != '.' || month.len() + day.len() == 4) =>
        {
            (year, short(month)?, day)
        }
        [day, month, year] if is_day_first || separator == '.' => (year, short(month)?, day),
        [month, day, year] => (year, short(month)?, day),
    };
    with_time(
        NaiveDate::from_ymd_opt(
            year.parse().ok().filter(|_| year.len() == 4)?,
            month,
            short(day)?,
        )?,
        rest,
    )
}

fn with_time(day: NaiveDate, rest: &str) -> Option<String> {
    let time = rest.trim_start_matches([',', ' ', 'T']);
    let parsed = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_from_str(time, format).ok());
    match parsed {
        Some(time) => Some(format!("{day} {time}")),
        None if time.is_empty() => Some(day.to_string()),
        None => Some(format!("{day} {time}"))
            .filter(|plain| loadline_model::iso::Moment::parse(plain.as_bytes()).is_some()),
    }
}

/// Whether text seems to be a date or a number in other than the plain form, such as
/// `31/01/2024`, `Jan 31, 2024` or `1.234,5`. Compared as text, those fall in the wrong order.
pub fn is_other_spelling(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let numbers: Vec<_> =
        text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).collect();
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphabetic()).filter(|part| !part.is_empty()).collect();
    let is_month = |word: &&str| MONTHS.iter().any(|month| word.starts_with(&month[..3]));
    let is_date_word = |word: &&str| ["t", "z", "am", "pm", "utc"].contains(word);
    let short_groups = numbers.iter().take(3).all(|number| number.len() <= 4);
    let is_date = words.iter().any(is_month) && numbers.len() >= 2
        || words.iter().all(is_date_word) && numbers.len() >= 3;
    short_groups && is_date
        || words.is_empty() && !numbers.is_empty() && text.contains([',', '\'', ' ', '+'])
}
