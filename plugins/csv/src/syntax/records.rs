//! Reads records. A field is left where it lies, unless the lexer must work out its value.

use std::ops::{Index, Range};

use loadline_sdk::header::{Cell, Line};

use super::dialect::{DOS_END_OF_FILE, Dialect, is_line_end};
use super::lexer::{End, Lexer};
use super::marks::Marks;

impl Dialect {
    /// Reads `bytes`, which must start where a record starts.
    pub(crate) fn records(self, bytes: &[u8]) -> Records<'_> {
        let quote = self.quoting.quote;
        Records {
            at: 0,
            marks: self.simple_delimiter().map(|delimiter| Marks::new(bytes, delimiter, quote)),
            lexer: Lexer::new(bytes, self),
            run: Run { bytes, lexed: Vec::new(), spans: Vec::new(), records: Vec::new() },
        }
    }
}

/// The records of some bytes, without the empty ones.
pub(crate) struct Records<'a> {
    at: usize,
    /// `None` if every field needs the lexer.
    marks: Option<Marks<'a>>,
    lexer: Lexer<'a>,
    run: Run<'a>,
}

/// Some records that follow one another. It has at least one.
pub(crate) struct Run<'a> {
    bytes: &'a [u8],
    lexed: Vec<u8>,
    /// Where each field's value lies, as if `lexed` followed `bytes`.
    spans: Vec<Range<usize>>,
    /// Where each record lies in `bytes`, and its fields in `spans`.
    records: Vec<(Range<usize>, Range<usize>)>,
}

/// One record, and where its text lies.
pub(crate) struct Record<'a> {
    pub(crate) fields: Fields<'a>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// The values of a record, which has at least one.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    run: &'a Run<'a>,
    spans: &'a [Range<usize>],
}

impl Records<'_> {
    pub(crate) fn next(&mut self) -> Option<Record<'_>> {
        self.next_run(1)?.records().next()
    }

    /// The next records, up to so many.
    pub(crate) fn next_run(&mut self, most: usize) -> Option<&Run<'_>> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == DOS_END_OF_FILE;
        self.run.lexed.clear();
        self.run.spans.clear();
        self.run.records.clear();
        while self.run.records.len() < most
            && let Some(blank) = self.run.bytes[self.at..].iter().position(|it| !is_line_end(*it))
        {
            self.at += blank;
            let (start, first) = (self.at, self.run.spans.len());
            while !self.read_in_place() && self.lex_field() == End::Delimiter {}
            let run = &mut self.run;
            if run.spans[first..].iter().all(|span| run.value(span).iter().all(is_filler)) {
                run.spans.truncate(first);
            } else {
                run.records.push((start..self.at, first..run.spans.len()));
            }
        }
        (!self.run.records.is_empty()).then_some(&self.run)
    }

    /// Reads fields up to one that needs the lexer, and says whether the record has ended first.
    #[inline(always)]
    fn read_in_place(&mut self) -> bool {
        // These copies can stay in registers.
        let (Some(mut marks), mut at) = (self.marks, self.at) else { return false };
        let (bytes, delimiter) = (self.run.bytes, marks.delimiter);
        marks.skip_to(at);
        let has_ended = loop {
            let Some(mark) = marks.next() else { break false };
            let (span, end) = match bytes[mark] {
                byte if byte == delimiter || is_line_end(byte) => (at..mark, mark),
                _ if mark > at => continue,
                quote => {
                    let Some(closing) = marks.find(|it| bytes[*it] == quote) else { break false };
                    let follows = bytes.get(closing + 1);
                    if !follows.is_some_and(|it| *it == delimiter || is_line_end(*it)) {
                        break false;
                    }
                    marks.next();
                    (mark + 1..closing, closing + 1)
                }
            };
            self.run.spans.push(span);
            at = end + 1;
            if bytes[end] != delimiter {
                break true;
            }
        };
        (self.marks, self.at) = (Some(marks), at);
        has_ended
    }

    #[inline(never)]
    fn lex_field(&mut self) -> End {
        let Run { bytes, lexed, spans, .. } = &mut self.run;
        self.lexer.skip_to(self.at);
        let (end, start) = (self.lexer.next_field().end, bytes.len() + lexed.len());
        lexed.extend_from_slice(self.lexer.value());
        spans.push(start..bytes.len() + lexed.len());
        self.at = self.lexer.position();
        end
    }
}

impl Run<'_> {
    pub(crate) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.records.iter().map(|(text, fields)| Record {
            fields: Fields { run: self, spans: &self.spans[fields.clone()] },
            start: text.start,
            end: text.end,
        })
    }

    /// One field of each record, all of which must have `width`.
    #[inline]
    pub(crate) fn column(&self, index: usize, width: usize) -> impl Iterator<Item = &[u8]> {
        self.spans.chunks_exact(width).map(move |record| self.value(&record[index]))
    }

    #[inline]
    fn value(&self, span: &Range<usize>) -> &[u8] {
        let before = self.bytes.len();
        let lexed = || &self.lexed[span.start - before..span.end - before];
        self.bytes.get(span.clone()).unwrap_or_else(lexed)
    }
}

impl<'a> Fields<'a> {
    pub(crate) fn len(self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| self.run.value(span))
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.spans.iter().map(|span| self.run.value(span))
    }
}

impl Index<usize> for Fields<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        self.run.value(&self.spans[index])
    }
}

impl Record<'_> {
    pub(crate) fn line(&self) -> Line {
        Line { start: self.start, end: self.end, cells: self.fields.iter().map(Cell::of).collect() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::syntax::dialect::{Delimiter, Quoting};

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn records_and_their_ends_are_those_of_the_csv_crate(
            text in "([a \0,\"\r\n]|,\"|\",|b{30,70}){0,40}",
            has_quotes in any::<bool>(),
            most in 1..5_usize,
        ) {
            let mut reader = csv::ReaderBuilder::new()
                .quoting(has_quotes)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            let quoting = if has_quotes { Quoting::USUAL } else { Quoting::OFF };
            let dialect = Dialect { delimiter: Delimiter::COMMA, is_spaced: false, quoting };
            let (mut records, mut theirs) = (dialect.records(text.as_bytes()), csv::ByteRecord::new());
            let mut read_theirs = || loop {
                if !reader.read_byte_record(&mut theirs).unwrap() {
                    break None;
                } else if !theirs.as_slice().trim_ascii().is_empty() {
                    break Some((theirs.clone(), reader.position().byte() as usize));
                }
            };
            while let Some(run) = records.next_run(most) {
                for ours in run.records() {
                    prop_assert_eq!(Some((ours.fields.iter().collect(), ours.end)), read_theirs());
                }
            }
            prop_assert_eq!(read_theirs(), None);
        }
    }
}
