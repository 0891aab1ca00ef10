//! What each pattern letter stands for. Weeks are counted as in the United States, Java's default.

use chrono::{Datelike, Days, Timelike};

use super::temporal::{Kind, Temporal, nano_of_day, out_of_range};
use super::thrown::Thrown;

pub(super) const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

/// A run of one letter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Field {
    pub(super) letter: char,
    pub(super) count: usize,
}

impl Field {
    pub(super) fn new(letter: char, count: usize) -> Thrown<Self> {
        let most = match letter {
            'y' | 'u' | 'Y' | 'n' | 'N' | 'A' => 19,
            'S' => 9,
            'M' | 'L' | 'E' | 'e' | 'c' | 'Q' | 'q' | 'G' => 5,
            'D' => 3,
            'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's' | 'w' => 2,
            'a' | 'W' | 'F' => 1,
            _ => return Err(format!("the pattern letter `{letter}` is unknown, or needs a zone")),
        };
        if count > most {
            Err(format!("too many pattern letters: {letter}"))
        } else {
            Ok(Self { letter, count })
        }
    }

    /// The names of its values from 1 on, if it is written as text.
    pub(super) fn names(self) -> Option<Vec<String>> {
        let (full, short): (&[&str], Option<&[&str]>) = match (self.letter, self.count) {
            ('M' | 'L', 3..) => (&MONTHS, None),
            ('E', _) | ('e' | 'c', 3..) => (&DAYS, None),
            ('Q' | 'q', 3..) => (&QUARTERS, Some(&["Q1", "Q2", "Q3", "Q4"])),
            ('G', _) => (&["Before Christ", "Anno Domini"], Some(&["BC", "AD"])),
            ('a', _) => (&["AM", "PM"], None),
            _ => return None,
        };
        let length = match self.count {
            4 => usize::MAX,
            5 => 1,
            _ => 3,
        };
        Some(
            short
                .filter(|_| length == 3)
                .unwrap_or(full)
                .iter()
                .map(|name| name.chars().take(length).collect())
                .collect(),
        )
    }

    pub(super) fn value(self, of: Temporal) -> Thrown<i64> {
        let at = of
            .having(if "aHkKhmsSnNA".contains(self.letter) { Kind::Time } else { Kind::Date })?
            .at;
        let from_sunday = at.weekday().num_days_from_sunday();
        // A week belongs to the year of its Saturday.
        let saturday =
            at.checked_add_days(Days::new((6 - from_sunday).into())).ok_or_else(out_of_range)?;
        Ok(match self.letter {
            'u' => return Ok(at.year().into()),
            'Y' => return Ok(saturday.year().into()),
            'N' => return Ok(nano_of_day(at.time())),
            'A' => return Ok(nano_of_day(at.time()) / 1_000_000),
            'y' => at.year_ce().1,
            'G' => 1 + u32::from(at.year_ce().0),
            'Q' | 'q' => at.quarter(),
            'M' | 'L' => at.month(),
            'w' => saturday.ordinal0() / 7 + 1,
            'W' => (at.day0() + 6 - from_sunday) / 7 + 1,
            'F' => at.day0() % 7 + 1,
            'D' => at.ordinal(),
            'd' => at.day(),
            'e' | 'c' if self.count < 3 => from_sunday + 1,
            'E' | 'e' | 'c' => at.weekday().number_from_monday(),
            'a' => at.hour() / 12 + 1,
            'H' => at.hour(),
            'k' => (at.hour() + 23) % 24 + 1,
            'K' => at.hour() % 12,
            'h' => at.hour12().1,
            'm' => at.minute(),
            's' => at.second(),
            'S' => at.nanosecond() / 10u32.pow(9 - self.count as u32),
            _ => at.nanosecond(),
        }
        .into())
    }

    pub(super) fn is_year(self) -> bool {
        matches!(self.letter, 'y' | 'u' | 'Y')
    }

    /// The fewest and the most digits that it is read from.
    pub(super) fn widths(self) -> (usize, usize) {
        match (self.letter, self.count) {
            ('S', _) => (self.count, self.count),
            ('D', 2) => (2, 3),
            (_, 1) | ('n' | 'N' | 'A', _) => (self.count, 18),
            _ => (self.count, self.count),
        }
    }

    pub(super) fn format(self, of: Temporal) -> Thrown<String> {
        let (value, width) = (self.value(of)?, self.count);
        Ok(match self.names() {
            Some(mut names) => names.swap_remove(value as usize - 1),
            None if self.is_year() && width == 2 => format!("{:02}", value.abs() % 100),
            None if self.is_year() && width >= 4 && value.to_string().len() > width => {
                format!("{value:+}")
            }
            None => format!("{}{:0width$}", if value < 0 { "-" } else { "" }, value.abs()),
        })
    }
}
