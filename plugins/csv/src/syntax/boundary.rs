//! Finds where records end without parsing them, by following the quotes alone.
//!
//! A quote opens only at the start of a field, and doubles to stand for itself. One that does not
//! close at the end of its field is refused.

use memchr::{memchr, memchr2};

use super::dialect::{Dialect, is_line_end};
use super::lexer::{End, Lexer, QuoteFault};

/// The length of the shortest run of whole, ended records that has at least `at_least` bytes.
/// `bytes` must start where a record starts.
pub(crate) fn whole_records(
    bytes: &[u8],
    at_least: usize,
    dialect: Dialect,
) -> Result<Option<usize>, QuoteFault> {
    let line_end_from = |from: usize| Some(from + memchr2(b'\n', b'\r', bytes.get(from..)?)?);
    let mut line_end = line_end_from(at_least.saturating_sub(1));
    let (Some(delimiter), Some(quote)) = (dialect.simple_delimiter(), dialect.quoting.quote) else {
        let searched = &bytes[..line_end.unwrap_or(bytes.len())];
        let mut special = [dialect.quoting.quote, dialect.quoting.escape].into_iter().flatten();
        if special.any(|byte| memchr(byte, searched).is_some()) {
            return field_by_field(bytes, at_least, dialect);
        }
        return Ok(line_end.map(|end| end + 1));
    };
    let mut at = 0;
    while let Some(found) = memchr(quote, &bytes[at..line_end.unwrap_or(bytes.len())]) {
        let found = at + found;
        let opens = found == 0 || ends_field(bytes[found - 1], delimiter);
        at = if opens { end_of_quoted(bytes, found, delimiter)? } else { found + 1 };
        if line_end.is_some_and(|end| end < at) {
            line_end = line_end_from(at);
        }
    }
    Ok(line_end.map(|end| end + 1))
}

fn field_by_field(
    bytes: &[u8],
    at_least: usize,
    dialect: Dialect,
) -> Result<Option<usize>, QuoteFault> {
    let mut lexer = Lexer::new(bytes, dialect);
    loop {
        let field = lexer.next_field();
        match (field.fault, field.end) {
            (Some(fault), _) => return Err(fault),
            (None, End::Input) => return Ok(None),
            (None, End::Line) if lexer.position() >= at_least => return Ok(Some(lexer.position())),
            (None, _) => {}
        }
    }
}

/// Fails if any quoted field in `bytes` is broken.
pub(crate) fn check_quotes(bytes: &[u8], dialect: Dialect) -> Result<(), QuoteFault> {
    whole_records(bytes, usize::MAX, dialect).map(drop)
}

fn end_of_quoted(bytes: &[u8], opening: usize, delimiter: u8) -> Result<usize, QuoteFault> {
    let quote = bytes[opening];
    let mut at = opening + 1;
    loop {
        at += memchr(quote, &bytes[at..]).ok_or(QuoteFault::Unclosed(opening))? + 1;
        if bytes.get(at) != Some(&quote) {
            break;
        }
        at += 1;
    }
    match bytes[at..].iter().find(|&&byte| byte != b' ' || byte == delimiter) {
        Some(&next) if !ends_field(next, delimiter) => Err(QuoteFault::Misclosed(opening)),
        _ => Ok(at),
    }
}

fn ends_field(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || is_line_end(byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::syntax::dialect::{Delimiter, Quoting};

    const PLAIN: Dialect =
        Dialect { delimiter: Delimiter::COMMA, is_spaced: false, quoting: Quoting::USUAL };

    fn any_dialect() -> impl Strategy<Value = Dialect> {
        any::<[bool; 5]>().prop_map(|[is_long, is_spaced, quotes, escapes, escapes_unquoted]| {
            let delimiter = if is_long { ",," } else { "," }.to_owned().try_into().unwrap();
            let (quote, escape) = (quotes.then_some(b'"'), escapes.then_some(b'\\'));
            Dialect { delimiter, is_spaced, quoting: Quoting { quote, escape, escapes_unquoted } }
        })
    }

    fn parse(bytes: &[u8], dialect: Dialect) -> Vec<Vec<Vec<u8>>> {
        let mut records = dialect.records(bytes);
        std::iter::from_fn(|| Some(records.next()?.fields.iter().map(Vec::from).collect()))
            .collect()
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
        fn a_cut_never_changes_the_records(
            text in "[a ,\"\r\n\\\\]{0,24}",
            at_least in 1..20_usize,
            dialect in prop_oneof![Just(PLAIN), any_dialect()],
        ) {
            let (bytes, parse) = (text.as_bytes(), |bytes| parse(bytes, dialect));
            if let Ok(Some(cut)) = whole_records(bytes, at_least, dialect) {
                prop_assert!(cut >= at_least);
                prop_assert_eq!([parse(&bytes[..cut]), parse(&bytes[cut..])].concat(), parse(bytes));
            }
        }

        #[test]
        fn the_lexer_agrees_with_the_shorter_ways(text in "[a ,\"\r\n]{0,24}") {
            let unused_escape = Quoting { escape: Some(b'\\'), ..Quoting::USUAL };
            let (bytes, general) = (text.as_bytes(), Dialect { quoting: unused_escape, ..PLAIN });
            prop_assert_eq!(parse(bytes, general), parse(bytes, PLAIN));
            prop_assert_eq!(check_quotes(bytes, general), check_quotes(bytes, PLAIN));
        }
    }
}
