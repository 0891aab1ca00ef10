//! What a column's values say of its type. Evidence only adds up, in any order.

use loadline_model::iso::Moment;
use loadline_model::{ColumnType, Decimal, Error, Precision, Result};

use super::field;
use super::messages::shorten;
use super::spelling::is_other_spelling;

/// Decimals of up to this many digits are stored in 64 bits, which is much faster.
const SHORT_DECIMAL_DIGITS: u8 = 18;
/// No amount of money has this many digits after the point.
const PRINTED_FLOAT_SCALE: usize = 9;

/// Kinds of value that no type but text holds together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Family {
    Boolean,
    Number,
    Moment,
    Time,
    Text,
}

impl Family {
    const ALL: [Self; 5] = [Self::Boolean, Self::Number, Self::Moment, Self::Time, Self::Text];

    /// That of a type's values. A type that is still open has none.
    pub fn of(column_type: &ColumnType) -> Option<Self> {
        Some(match column_type {
            ColumnType::Null => return None,
            ColumnType::Boolean => Self::Boolean,
            ColumnType::Time => Self::Time,
            number if number.is_numeric() => Self::Number,
            moment if moment.is_temporal() => Self::Moment,
            _ => Self::Text,
        })
    }
}

/// Traits that some value had, as bits.
mod seen {
    pub(super) const BLANK: u16 = 1 << 0;
    pub(super) const PADDED_DIGITS: u16 = 1 << 1;
    pub(super) const BEYOND_BIGINT: u16 = 1 << 2;
    pub(super) const ONLY_DOUBLE: u16 = 1 << 3;
    pub(super) const PRINTED_FLOAT: u16 = 1 << 4;
    pub(super) const NOT_DOUBLE: u16 = 1 << 5;
    pub(super) const TIME_OF_DAY: u16 = 1 << 6;
    pub(super) const ZONE: u16 = 1 << 7;
    pub(super) const NANOS: u16 = 1 << 8;
    pub(super) const BEYOND_NANOS: u16 = 1 << 9;
    /// As in `12E3`, which may be a code.
    pub(super) const BARE_EXPONENT: u16 = 1 << 10;
    /// A point or a signed exponent, which shows that the column's exponents are meant as such.
    pub(super) const MEASURE: u16 = 1 << 11;
}

/// What some values have shown of the type that they need.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    counts: [u64; Family::ALL.len()],
    traits: u16,
    whole_digits: usize,
    scale: usize,
    /// A bit for each number of digits after the point that some value had.
    scales: u64,
}

impl Evidence {
    /// Evidence that keeps the type at least as wide as it already is.
    pub fn at_least(known: &ColumnType) -> Self {
        let mut evidence = Self::default();
        if let Some(family) = Family::of(known) {
            evidence.counts[family as usize] = 1;
        }
        match *known {
            ColumnType::Decimal { digits, scale } => {
                evidence.scale = scale.into();
                evidence.note(seen::BEYOND_BIGINT, true);
                evidence.note(seen::MEASURE, scale > 0);
                // Only the storage class is kept. The target checks its own values if it must widen.
                if digits > SHORT_DECIMAL_DIGITS {
                    evidence.whole_digits =
                        usize::from(SHORT_DECIMAL_DIGITS + 1).saturating_sub(scale.into());
                }
            }
            ColumnType::Float | ColumnType::Double => {
                evidence.note(seen::ONLY_DOUBLE | seen::MEASURE, true);
            }
            ColumnType::Timestamp(precision) | ColumnType::Instant(precision) => {
                evidence.note(seen::TIME_OF_DAY, true);
                evidence.note(seen::NANOS, precision == Precision::Nanos);
                evidence.note(seen::ZONE, matches!(known, ColumnType::Instant(_)));
            }
            _ => {}
        }
        evidence
    }

    /// Makes `12E3` a number whatever stands beside it.
    pub fn rule_out_codes(&mut self) {
        self.note(seen::MEASURE, true);
    }

    /// Takes in a field that is not NULL, and gives its family. Mere spaces have none.
    pub fn observe(&mut self, field: &[u8]) -> Option<Family> {
        let text = field.trim_ascii();
        if text.is_empty() {
            self.note(seen::BLANK, true);
            return None;
        }
        let family = if let Some(moment) = Moment::parse(text) {
            self.observe_moment(moment);
            Family::Moment
        } else if self.observe_number(text) {
            Family::Number
        } else if field::boolean(text, false).is_some() {
            Family::Boolean
        } else if field::time(text, false).is_some() {
            Family::Time
        } else {
            self.note(seen::PADDED_DIGITS, text[0] == b'0' && text.iter().all(u8::is_ascii_digit));
            Family::Text
        };
        self.counts[family as usize] += 1;
        Some(family)
    }

    fn observe_moment(&mut self, moment: Moment) {
        self.note(seen::TIME_OF_DAY, moment.time.is_some());
        self.note(seen::ZONE, moment.offset.is_some());
        self.note(seen::NANOS, field::ticks(moment.local(), Precision::Micros).is_none());
        self.note(seen::BEYOND_NANOS, field::ticks(moment.local(), Precision::Nanos).is_none());
    }

    fn observe_number(&mut self, text: &[u8]) -> bool {
        let Some(number) = field::decimal(text, false) else {
            if field::double(text, false).is_none() {
                return false;
            }
            let has_exponent = text.iter().any(|byte| matches!(byte, b'e' | b'E'));
            let is_measure = text.contains(&b'.')
                || (has_exponent && text[1..].iter().any(|byte| matches!(byte, b'+' | b'-')));
            let is_bare = has_exponent && !is_measure;
            self.note(seen::MEASURE, is_measure);
            self.note(if is_bare { seen::BARE_EXPONENT } else { seen::ONLY_DOUBLE }, true);
            return true;
        };
        let scale = usize::from(number.scale());
        let units = number.units_at(number.scale()).unwrap_or_default();
        let digits = units.unsigned_abs().checked_ilog10().map_or(0, |power| power as usize + 1);
        (self.scale, self.scales) = (self.scale.max(scale), self.scales | 1 << scale);
        self.whole_digits = self.whole_digits.max(digits.saturating_sub(scale));
        self.note(seen::MEASURE, scale > 0);
        self.note(seen::BEYOND_BIGINT, scale > 0 || i64::try_from(units).is_err());
        if digits >= field::DOUBLE_DIGITS {
            self.note(seen::PRINTED_FLOAT, scale >= PRINTED_FLOAT_SCALE);
            self.note(seen::NOT_DOUBLE, field::double(text, false).is_none());
        }
        true
    }

    /// Takes in what other values have shown.
    pub fn merge(&mut self, other: &Self) {
        self.counts = std::array::from_fn(|family| self.counts[family] + other.counts[family]);
        self.traits |= other.traits;
        self.scales |= other.scales;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
    }

    /// The narrowest type that holds every value as written.
    pub fn resolve(&self) -> ColumnType {
        let mut families = Family::ALL.into_iter().filter(|&family| self.count(family) > 0);
        match (families.next(), families.next()) {
            (None, _) if !self.has(seen::BLANK) => ColumnType::Null,
            (Some(only), None) if !self.has_codes() => self.resolve_within(only),
            _ => ColumnType::Text,
        }
    }

    /// The type for a column that has been loaded as `known`, which may widen but keeps its family.
    /// Values that it does not hold are bad.
    pub fn widen(&self, known: &ColumnType) -> ColumnType {
        let mut all = Self::at_least(known);
        all.merge(self);
        match Family::of(known).map(|family| all.resolve_within(family)) {
            Some(ColumnType::Text) => known.clone(),
            Some(wider) => wider,
            None => all.resolve(),
        }
    }

    /// The type for a cursor that has been loaded as `known`. Dates or numbers that are compared as
    /// text would lose rows, so it keeps its family. `first_text` is its first value of no other.
    pub fn resolve_cursor(
        &self,
        name: &str,
        known: &ColumnType,
        first_text: Option<&[u8]>,
    ) -> Result<ColumnType> {
        let mut all = Self::at_least(known);
        all.merge(self);
        let as_text = format!(r#"or, to compare it bytewise, set "columns": {{"{name}": "text"}}"#);
        match (Family::of(known).or_else(|| all.cursor_family()), first_text) {
            (Some(Family::Text), _) => Ok(ColumnType::Text),
            (Some(family), _) => match all.resolve_within(family) {
                ColumnType::Text => Err(Error::data(format!(
                    "no one type holds every value of the cursor `{name}`"
                ))
                .hint(format!("declare its type in `columns`, {as_text}"))),
                resolved => Ok(resolved),
            },
            (None, Some(text)) if is_other_spelling(text) => Err(Error::data(format!(
                "the cursor `{name}` holds `{}`, and its values are in no one spelling that is read",
                shorten(text)
            ))
            .hint(format!(
                "set `date_format`, `timestamp_format` or `decimal_separator`, {as_text}"
            ))),
            (None, _) => Ok(all.resolve()),
        }
    }

    /// Whether there are values such as `12E3`, and none that shows them to be numbers.
    pub fn has_codes(&self) -> bool {
        self.has(seen::BARE_EXPONENT) && !self.has(seen::MEASURE)
    }

    fn needs_double(&self) -> bool {
        self.has(seen::ONLY_DOUBLE) || (self.has(seen::BARE_EXPONENT) && self.has(seen::MEASURE))
    }

    /// Whether two spellings, such as `1.1` and `1.10`, could become one number.
    pub fn may_blur(&self) -> bool {
        self.needs_double() || self.scales.count_ones() > 1
    }

    /// Whether every point is followed by three digits, as one between thousands would be.
    pub fn has_three_decimals(&self) -> bool {
        self.scales & !1 == 1 << 3
    }

    /// The family that a cursor is meant to have, if its other values are to be bad rows.
    fn cursor_family(&self) -> Option<Family> {
        let mostly =
            |family| self.count(family) > 0 && self.count(family) >= self.count(Family::Text);
        if self.count(Family::Moment) > 0 {
            Some(Family::Moment)
        } else if mostly(Family::Number) && !self.has(seen::PADDED_DIGITS) && !self.has_codes() {
            Some(Family::Number)
        } else {
            mostly(Family::Time).then_some(Family::Time)
        }
    }

    /// The narrowest type that holds the values of one family.
    fn resolve_within(&self, family: Family) -> ColumnType {
        let precision = if self.has(seen::NANOS) { Precision::Nanos } else { Precision::Micros };
        match family {
            Family::Boolean => ColumnType::Boolean,
            Family::Time => ColumnType::Time,
            Family::Text => ColumnType::Text,
            Family::Number => self.number_type(),
            Family::Moment if self.has(seen::NANOS) && self.has(seen::BEYOND_NANOS) => {
                ColumnType::Text
            }
            Family::Moment if self.has(seen::ZONE) => ColumnType::Instant(precision),
            Family::Moment if self.has(seen::TIME_OF_DAY) => ColumnType::Timestamp(precision),
            Family::Moment => ColumnType::Date,
        }
    }

    fn number_type(&self) -> ColumnType {
        let needed = self.whole_digits + self.scale;
        let fitting = [SHORT_DECIMAL_DIGITS, Decimal::MAX_DIGITS]
            .into_iter()
            .find(|&digits| needed <= digits.into());
        let decimal = fitting.filter(|_| !self.needs_double());
        match decimal {
            _ if !self.has(seen::NOT_DOUBLE)
                && (decimal.is_none() || self.has(seen::PRINTED_FLOAT)) =>
            {
                ColumnType::Double
            }
            Some(_) if !self.has(seen::BEYOND_BIGINT) => ColumnType::BIGINT,
            Some(digits) => ColumnType::Decimal { digits, scale: self.scale as u8 },
            None => ColumnType::Text,
        }
    }

    /// How many values there were.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn count(&self, family: Family) -> u64 {
        self.counts[family as usize]
    }

    fn note(&mut self, bit: u16, present: bool) {
        self.traits |= bit * u16::from(present);
    }

    fn has(&self, bit: u16) -> bool {
        self.traits & bit != 0
    }
}

#[cfg(test)]
mod tests {
    use loadline_model::TimeZone;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::values::ColumnBuilder;

    fn infer<'a>(values: impl IntoIterator<Item = &'a str>) -> ColumnType {
        let mut evidence = Evidence::default();
        for value in values {
            evidence.observe(value.as_bytes());
        }
        evidence.resolve()
    }

    #[test]
    fn the_type_is_the_narrowest_that_changes_no_value() {
        for (values, expected) in [
            ("1| 2 |-9223372036854775808", "BIGINT"),
            ("1|1.5|.25", "DECIMAL(18,2)"),
            ("70000000000000000001", "DECIMAL(38,0)"),
            ("12345678901234567.89", "DECIMAL(38,2)"),
            ("0.30000000000000004|1", "DOUBLE"),
            ("1.5|NaN|-inf|1e-7", "DOUBLE"),
            ("0.30000000000000004|9007199254740993", "DECIMAL(38,17)"),
            ("1e3|9007199254740993", "VARCHAR"),
            ("1234567890123456789012345678901234567891", "VARCHAR"),
            ("12E3|4512|7E10", "VARCHAR"),
            ("12E3|1.5", "DOUBLE"),
            ("12E3|7E+10", "DOUBLE"),
            ("1e400", "VARCHAR"),
            ("1e-400", "VARCHAR"),
            ("1|00501", "VARCHAR"),
            ("+4930123", "VARCHAR"),
            ("12_11_3", "VARCHAR"),
            ("TRUE|false", "BOOLEAN"),
            ("true|1", "VARCHAR"),
            ("2024-01-01", "DATE"),
            ("2024-01-01|2024-01-01T10:00", "TIMESTAMP"),
            ("2024-01-01 10:00|2024-03-01T09:30Z", "TIMESTAMPTZ"),
            ("2024-01-01 10:00:00.000000100", "TIMESTAMP_NS"),
            ("2024-01-01 10:00:00.000000100|9999-12-31", "VARCHAR"),
            ("10:00:00", "TIME"),
            ("10:00", "VARCHAR"),
        ] {
            assert_eq!(infer(values.split('|')).to_string(), expected, "{values}");
        }
    }

    const NUMBER: &str = r"-?[0-9]{0,22}(\.[0-9]{1,22})?(e-?[0-9]{1,3})?";
    const MOMENT: &str = r"(1500|2024|9999)-01-1[0-9]( 10:00(:00(\.[01]{1,9})?)?(Z|\+02)?)?";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        /// Otherwise a restart would meet the same misfit again.
        #[test]
        fn every_value_fits_the_type_inferred_from_it(
            values in prop_oneof![prop::collection::vec(NUMBER, 1..4), prop::collection::vec(MOMENT, 1..4)]
        ) {
            let inferred = infer(values.iter().map(String::as_str));
            prop_assert_eq!(&Evidence::at_least(&inferred).resolve(), &inferred);
            let mut builder = ColumnBuilder::new(&inferred, false, TimeZone::UTC, 0);
            for value in values.iter().filter(|value| !value.is_empty()) {
                prop_assert!(builder.push(value.as_bytes()), "{value} in {inferred}");
            }
        }
    }
}
