//! Spells a cell's stored value plainly, whatever its format shows.

use calamine::{Data, ExcelDateTime};

/// The last day of the year 9999, by the earlier of the two epochs.
const LAST_DAY: f64 = 2_958_466.0;

pub(crate) enum Content {
    Empty,
    /// What was typed or formatted as text.
    Text(String),
    /// A number, a date or a boolean.
    Value(String),
    /// Such as `#DIV/0!`.
    Error(String),
}

pub(crate) fn content(data: Data) -> Content {
    Content::Value(match data {
        Data::Empty => return Content::Empty,
        Data::String(text) => return Content::Text(text),
        Data::Error(error) => return Content::Error(error.to_string()),
        Data::Int(number) => number.to_string(),
        // Adding zero turns a negative zero into zero.
        Data::Float(number) => (number + 0.0).to_string(),
        Data::Bool(flag) => flag.to_string(),
        Data::DateTime(serial) => moment(&serial),
        Data::DateTimeIso(text) => text.strip_suffix("T00:00:00").unwrap_or(&text).to_owned(),
        Data::DurationIso(text) => iso_duration(&text).map_or(text, clock),
    })
}

fn moment(serial: &ExcelDateTime) -> String {
    let days = serial.as_f64();
    if serial.is_duration() || (0.0..1.0).contains(&days) {
        return clock(days * 86_400.0);
    }
    if !(0.0..LAST_DAY).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}").replace(".000", ""),
    }
}

/// As a time of day, or with more hours than a day has. Excel keeps no more than milliseconds.
fn clock(seconds: f64) -> String {
    let millis = (seconds.abs() * 1000.0).round() as u64;
    let (sign, whole) = (if seconds < 0.0 { "-" } else { "" }, millis / 1000);
    let (hours, minutes, seconds) = (whole / 3600, whole / 60 % 60, whole % 60);
    format!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{:03}", millis % 1000).replace(".000", "")
}

/// The seconds in `PT36H30M00S`, as OpenDocument writes both times and durations.
fn iso_duration(text: &str) -> Option<f64> {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (hours, rest) = text.strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    let number = |text: &str| text.parse::<f64>().ok();
    Some(sign * (number(hours)? * 3600.0 + number(minutes)? * 60.0 + number(seconds)?))
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTimeType::{DateTime, TimeDelta};

    use super::*;

    #[test]
    fn a_serial_number_is_a_date_in_either_epoch() {
        for (days, kind, is_1904, expected) in [
            (45_322.0, DateTime, false, "2024-01-31"),
            (43_860.5, DateTime, true, "2024-01-31 12:00:00"),
            (45_322.999_999_999, DateTime, false, "2024-02-01"),
            (59.0, DateTime, false, "1900-02-28"),
            (0.75, DateTime, false, "18:00:00"),
            (1.520_833_333, TimeDelta, false, "36:30:00"),
            (-3.0, DateTime, false, "-3"),
            (20_240_131.0, DateTime, false, "20240131"),
        ] {
            assert_eq!(moment(&ExcelDateTime::new(days, kind, is_1904)), expected);
        }
        assert_eq!(iso_duration("PT10H05M01.5S").map(clock).as_deref(), Some("10:05:01.500"));
    }
}
