//! ISO 8601 dates and times, read from bytes quickly enough for every field of a large file.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone as _};

use crate::TimeZone;

/// A date or timestamp as it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// The day.
    pub date: NaiveDate,
    /// The time of day, if one was given.
    pub time: Option<NaiveTime>,
    /// Seconds east of UTC, if a zone was given.
    pub offset: Option<i32>,
}

impl Moment {
    /// Reads `2024-03-01`, then maybe `T` or a space and `09:30[:15[.123]]`, then maybe a zone.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = *text else {
            return None;
        };
        let year = two_digits(y0, y1)? * 100 + two_digits(y2, y3)?;
        let date = NaiveDate::from_ymd_opt(year as i32, two_digits(m0, m1)?, two_digits(d0, d1)?)?;
        let (time, zone) = match rest {
            [] => return Some(Self { date, time: None, offset: None }),
            [b'T' | b't' | b' ', rest @ ..] => time_prefix(rest)?,
            _ => return None,
        };
        let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
        Some(Self { date, time: Some(time), offset })
    }

    /// What the wall clock read, whatever the zone.
    #[inline]
    pub fn local(self) -> NaiveDateTime {
        self.date.and_time(self.time.unwrap_or(NaiveTime::MIN))
    }

    /// The moment in UTC, taking a value with no zone to be in `zone`.
    #[inline]
    pub fn utc(self, zone: TimeZone) -> NaiveDateTime {
        let local = self.local();
        let offset = self.offset.unwrap_or_else(|| {
            // As in SQL: a repeated hour is the later one, and a skipped one keeps the old offset.
            let known = zone.offset_from_local_datetime(&local).latest();
            let offset = known
                .unwrap_or_else(|| zone.offset_from_utc_datetime(&(local - TimeDelta::days(1))));
            offset.fix().local_minus_utc()
        });
        local - TimeDelta::seconds(offset.into())
    }
}

/// Reads `09:30[:15[.123]]`.
pub fn parse_time(text: &[u8]) -> Option<NaiveTime> {
    time_prefix(text).and_then(|(time, rest)| rest.is_empty().then_some(time))
}

#[inline]
fn time_prefix(text: &[u8]) -> Option<(NaiveTime, &[u8])> {
    let [h0, h1, b':', m0, m1, ref rest @ ..] = *text else { return None };
    let (second, nanos, rest) = match *rest {
        [b':', s0, s1, b'.', ref rest @ ..] => {
            let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if !(1..=9).contains(&count) {
                return None;
            }
            let digits =
                rest[..count].iter().fold(0, |sum, byte| sum * 10 + u32::from(byte - b'0'));
            (two_digits(s0, s1)?, digits * 10_u32.pow(9 - count as u32), &rest[count..])
        }
        [b':', s0, s1, ref rest @ ..] => (two_digits(s0, s1)?, 0, rest),
        _ => (0, 0, rest),
    };
    let time =
        NaiveTime::from_hms_nano_opt(two_digits(h0, h1)?, two_digits(m0, m1)?, second, nanos)?;
    Some((time, rest))
}

fn offset(text: &[u8]) -> Option<i32> {
    let (sign, hours, minutes) = match *text.trim_ascii_start() {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => return Some(0),
        [sign, h0, h1] => (sign, two_digits(h0, h1)?, 0),
        [sign, h0, h1, m0, m1] | [sign, h0, h1, b':', m0, m1] => {
            (sign, two_digits(h0, h1)?, two_digits(m0, m1)?)
        }
        _ => return None,
    };
    let seconds = (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) as i32 * 60)?;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utc(text: &str) -> Option<String> {
        Moment::parse(text.as_bytes())
            .map(|moment| moment.utc(TimeZone::Europe__Berlin).to_string())
    }

    #[test]
    fn reads_each_spelling() {
        for (text, expected) in [
            ("2024-03-01", "2024-02-29 23:00:00"),
            ("2024-03-01T09:30Z", "2024-03-01 09:30:00"),
            ("2024-03-01 09:30:15 UTC", "2024-03-01 09:30:15"),
            ("2024-03-01 09:30:15.5+02", "2024-03-01 07:30:15.500"),
            ("2024-03-01 09:30:15.000000100-0130", "2024-03-01 11:00:15.000000100"),
            ("2024-03-31 02:30", "2024-03-31 01:30:00"),
            ("2024-10-27 02:30", "2024-10-27 01:30:00"),
        ] {
            assert_eq!(utc(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_impossible_moments() {
        for text in [
            "2023-02-29",
            "2024-03-01 24:00",
            "2024-03-01 09",
            "2024-03-01 09:30:15.",
            "2024-03-01 09:30+25",
        ] {
            assert_eq!(utc(text), None, "{text}");
        }
    }
}
