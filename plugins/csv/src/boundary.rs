//! Finds where records end without parsing them, by following the quotes alone.
//!
//! The rules are the `csv` crate's: a quote opens only at the start of a field, and doubles to
//! stand for itself. Where that crate would guess, this refuses.

use loadline_sdk::Error;
use memchr::{memchr, memchr2};

use crate::dialect::{Dialect, is_line_end};
use crate::file::CsvFile;

/// A quoted field that is broken, by the offset of its opening quote.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum QuoteFault {
    /// The bytes end inside it. More of them may close it.
    Unclosed(usize),
    /// Text follows its closing quote, which most often belongs to a later field.
    Misclosed(usize),
}

impl QuoteFault {
    /// The error, given where in the file the searched bytes start.
    pub(crate) fn error(&self, file: &CsvFile, start: u64) -> Error {
        let (opened, message) = match self {
            Self::Unclosed(at) => (at, "a quote opens on this line and is never closed"),
            Self::Misclosed(at) => {
                (at, "a quote opens on this line and does not close at the end of a field")
            }
        };
        let hint = "close the quote, write a quote within a field as two, or set `quote_char`";
        file.blame(start + *opened as u64, Error::data(message).hint(hint))
    }
}

/// The length of the shortest run of whole, ended records that has at least `at_least` bytes.
/// `bytes` must start where a record starts.
pub(crate) fn whole_records(
    bytes: &[u8],
    at_least: usize,
    dialect: Dialect,
) -> Result<Option<usize>, QuoteFault> {
    let line_end_from = |from: usize| Some(from + memchr2(b'\n', b'\r', bytes.get(from..)?)?);
    let mut line_end = line_end_from(at_least.saturating_sub(1));
    let mut at = 0;
    while let Some(found) = memchr(dialect.quote, &bytes[at..line_end.unwrap_or(bytes.len())]) {
        let quote = at + found;
        let opens = quote == 0 || ends_field(bytes[quote - 1], dialect);
        at = if opens { end_of_quoted(bytes, quote, dialect)? } else { quote + 1 };
        if line_end.is_some_and(|end| end < at) {
            line_end = line_end_from(at);
        }
    }
    Ok(line_end.map(|end| end + 1))
}

/// Fails if any quoted field in `bytes` is broken.
pub(crate) fn check_quotes(bytes: &[u8], dialect: Dialect) -> Result<(), QuoteFault> {
    whole_records(bytes, usize::MAX, dialect).map(drop)
}

fn end_of_quoted(bytes: &[u8], opening: usize, dialect: Dialect) -> Result<usize, QuoteFault> {
    let mut at = opening + 1;
    loop {
        at += memchr(dialect.quote, &bytes[at..]).ok_or(QuoteFault::Unclosed(opening))? + 1;
        if bytes.get(at) != Some(&dialect.quote) {
            break;
        }
        at += 1;
    }
    match bytes[at..].iter().find(|&&byte| byte != b' ' || byte == dialect.delimiter) {
        Some(&next) if !ends_field(next, dialect) => Err(QuoteFault::Misclosed(opening)),
        _ => Ok(at),
    }
}

fn ends_field(byte: u8, dialect: Dialect) -> bool {
    byte == dialect.delimiter || is_line_end(byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PLAIN: Dialect = Dialect { delimiter: b',', quote: b'"' };

    fn parse(bytes: &[u8]) -> Vec<csv::ByteRecord> {
        let mut records = PLAIN.records(bytes);
        std::iter::from_fn(|| records.next().map(|record| record.fields.clone())).collect()
    }

    #[test]
    fn broken_quotes_name_where_they_opened() {
        assert_eq!(check_quotes(b"1,\"a\n2,b\n", PLAIN), Err(QuoteFault::Unclosed(2)));
        assert_eq!(check_quotes(b"1,\"a\n2,\"b\"\n", PLAIN), Err(QuoteFault::Misclosed(2)));
        assert_eq!(check_quotes(b"1,5\" nail\n2,\"b\"\"\" \n", PLAIN), Ok(()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_cut_never_changes_the_records(text in "[a ,\"\r\n]{0,24}", at_least in 1..20_usize) {
            let bytes = text.as_bytes();
            if let Ok(Some(cut)) = whole_records(bytes, at_least, PLAIN) {
                prop_assert!(cut >= at_least);
                prop_assert_eq!([parse(&bytes[..cut]), parse(&bytes[cut..])].concat(), parse(bytes));
            }
        }
    }
}
