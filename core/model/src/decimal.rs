//! Exact numbers of up to 38 digits.

use std::cmp::Ordering;
use std::fmt;

/// The number `units / 10^scale`. Equality and order go by value, so `1.50` equals `1.5`.
#[derive(Debug, Clone, Copy)]
pub struct Decimal {
    units: i128,
    scale: u8,
}

impl Decimal {
    /// The most digits that a decimal holds.
    pub const MAX_DIGITS: u8 = 38;

    /// The number `units / 10^scale`, if the scale is at most [`Self::MAX_DIGITS`].
    pub fn new(units: i128, scale: u8) -> Option<Self> {
        (scale <= Self::MAX_DIGITS).then_some(Self { units, scale })
    }

    /// Reads `[+-]digits[.digits]`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (negative, digits) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, text),
        };
        // Most numbers are short, and 64-bit arithmetic is several times faster.
        let (mut short, mut point) = (0_u64, None);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => short = short.wrapping_mul(10).wrapping_add((byte - b'0').into()),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        let units = match digits.len() - usize::from(point.is_some()) {
            0 => return None,
            1..=18 => short.into(),
            _ => digits.iter().filter(|byte| **byte != b'.').try_fold(0_i128, |sum, byte| {
                sum.checked_mul(10)?.checked_add((byte - b'0').into())
            })?,
        };
        let scale = point.map_or(0, |at| digits.len() - at - 1);
        Self::new(if negative { -units } else { units }, scale.try_into().ok()?)
    }

    /// The digits after the point.
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The number in units of `10^-scale`, if that is exact.
    #[inline]
    pub fn units_at(self, scale: u8) -> Option<i128> {
        let factor = |digits: u8| 10_i128.checked_pow(digits.into());
        match scale.cmp(&self.scale) {
            Ordering::Equal => Some(self.units),
            Ordering::Greater => self.units.checked_mul(factor(scale - self.scale)?),
            Ordering::Less => {
                let factor = factor(self.scale - scale)?;
                (self.units % factor == 0).then(|| self.units / factor)
            }
        }
    }

    /// The difference, unless it overflows.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Self::new(self.units_at(scale)?.checked_sub(other.units_at(scale)?)?, scale)
    }

    /// The nearest double, give or take a rounding.
    pub fn to_f64(self) -> f64 {
        self.units as f64 / 10_f64.powi(self.scale.into())
    }

    /// The whole part and the fraction at the greatest scale, neither of which can overflow.
    fn sort_key(self) -> (i128, i128) {
        let one = 10_i128.pow(self.scale.into());
        (self.units / one, self.units % one * 10_i128.pow((Self::MAX_DIGITS - self.scale).into()))
    }
}

impl From<i128> for Decimal {
    fn from(units: i128) -> Self {
        Self { units, scale: 0 }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.units.cmp(&other.units);
        }
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.units < 0 { "-" } else { "" };
        let scale = usize::from(self.scale);
        let digits = format!("{:0width$}", self.units.unsigned_abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let point = if fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decimal(text: &str) -> Decimal {
        Decimal::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn prints_as_written() {
        for text in ["0", "-1", "1.50", "-0.05", "70000000000000000001", &"9".repeat(38)] {
            assert_eq!(decimal(text).to_string(), text);
        }
    }

    #[test]
    fn refuses_what_is_no_number() {
        for text in ["", "-", ".", "1.2.3", "1e3", "1,5", "--1", &"9".repeat(40)] {
            assert_eq!(Decimal::parse(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn orders_by_value() {
        let rising = ["-10", "-1.5", "-1.25", "-0.5", "0", "0.5", "9", "10.0", &"9".repeat(38)];
        assert!(rising.map(decimal).is_sorted_by(|a, b| a < b));
        assert_eq!(decimal("1.50"), decimal("1.5"));
    }

    #[test]
    fn rescales_only_when_exact() {
        assert_eq!(decimal("1.50").units_at(1), Some(15));
        assert_eq!(decimal("1.5").units_at(3), Some(1500));
        assert_eq!(decimal("1.55").units_at(1), None);
    }
}
