//! Reads one field as one type. An inferred type takes only spellings that it gives back
//! unchanged; a declared one takes any spelling of the same value.

use chrono::{NaiveDateTime, Timelike};
use loadline_model::{Decimal, Precision, iso};

/// Doubles keep every number of this many digits.
pub(crate) const DOUBLE_DIGITS: usize = 15;

#[inline]
pub(crate) fn boolean(text: &[u8], declared: bool) -> Option<bool> {
    let is_any =
        |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_any(&["false"]) || declared && is_any(&["0", "f", "n", "no"]) {
        Some(false)
    } else {
        (is_any(&["true"]) || declared && is_any(&["1", "t", "y", "yes"])).then_some(true)
    }
}

/// `007`, `+49301234` and `1.` parse as numbers, but are more likely codes.
#[inline]
fn is_code(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    matches!(digits, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.'])
}

#[inline]
pub(crate) fn decimal(text: &[u8], declared: bool) -> Option<Decimal> {
    if declared || !is_code(text) { Decimal::parse(text) } else { None }
}

#[inline(always)]
pub(crate) fn integer(text: &[u8], declared: bool) -> Option<i64> {
    // Most are a few digits, which need no wider arithmetic.
    let add =
        |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    match text {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] if text.len() <= 18 => text.iter().try_fold(0, add),
        _ => None,
    }
    .or_else(|| any_integer(text, declared))
}

#[inline(never)]
fn any_integer(text: &[u8], declared: bool) -> Option<i64> {
    let number = decimal(text, declared).filter(|number| declared || number.scale() == 0)?;
    number.units_at(0)?.try_into().ok()
}

pub(crate) fn double(text: &[u8], declared: bool) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let value: f64 = text.parse().ok()?;
    let is_special =
        ["NaN", "nan", "inf", "Inf", "Infinity"].contains(&text.trim_start_matches(['-', '+']));
    let fits = if declared {
        value.is_finite() || !text.contains(|character: char| character.is_ascii_digit())
    } else {
        is_special || !is_code(text.as_bytes()) && value.is_finite() && keeps_digits(text, value)
    };
    fits.then_some(value)
}

/// Whether `value` can be printed with the digits that it was read from.
fn keeps_digits(text: &str, value: f64) -> bool {
    if text.len() <= DOUBLE_DIGITS && value.is_normal() {
        return true;
    }
    let given = significant_digits(text);
    given.is_empty()
        || given == significant_digits(&format!("{value:e}"))
        || given == significant_digits(&format!("{value:.*e}", (given.len() - 1).min(40)))
}

fn significant_digits(text: &str) -> String {
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

/// Microseconds since midnight. `10:30` may be minutes and seconds, so it must be declared.
pub(crate) fn time(text: &[u8], declared: bool) -> Option<i64> {
    let time = iso::parse_time(text).filter(|_| declared || text.len() > "10:30".len())?;
    let seconds = i64::from(time.num_seconds_from_midnight());
    (time.nanosecond() % 1000 == 0)
        .then(|| seconds * 1_000_000 + i64::from(time.nanosecond() / 1000))
}

/// Microseconds or nanoseconds since 1970, if that is exact.
#[inline]
pub(crate) fn ticks(moment: NaiveDateTime, precision: Precision) -> Option<i64> {
    match precision {
        Precision::Nanos => moment.and_utc().timestamp_nanos_opt(),
        _ => moment.nanosecond().is_multiple_of(1000).then(|| moment.and_utc().timestamp_micros()),
    }
}
