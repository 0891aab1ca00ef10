//! Reads records, with the `csv` crate if it knows the dialect and else with the lexer.

use std::io::{Chain, Read};

use csv::ByteRecord;
use loadline_sdk::header::{Cell, Line};

use super::dialect::{DOS_END_OF_FILE, Dialect, is_line_end};
use super::lexer::{End, Lexer};

/// Read before each block. Else the reader would drop a byte-order mark from the block's first row
/// and no other, and a value would depend on where the file is split.
const LEAD: &[u8] = b"\n";

impl Dialect {
    /// Reads `bytes`, which must start where a record starts.
    pub(crate) fn records(self, bytes: &[u8]) -> Records<'_> {
        let parser = match self.simple_delimiter() {
            Some(delimiter) => Parser::Simple(
                csv::ReaderBuilder::new()
                    .delimiter(delimiter)
                    .quoting(self.quoting.quote.is_some())
                    .quote(self.quoting.quote.unwrap_or(b'"'))
                    .has_headers(false)
                    .flexible(true)
                    .buffer_capacity(64 << 10)
                    .from_reader(LEAD.chain(bytes)),
            ),
            None => Parser::General(Lexer::new(bytes, self)),
        };
        Records { bytes, parser, record: ByteRecord::new() }
    }
}

/// The records of some bytes, without the empty ones.
pub(crate) struct Records<'a> {
    bytes: &'a [u8],
    parser: Parser<'a>,
    record: ByteRecord,
}

enum Parser<'a> {
    Simple(csv::Reader<Chain<&'a [u8], &'a [u8]>>),
    General(Lexer<'a>),
}

/// One record, and where its text lies.
pub(crate) struct Record<'a> {
    pub(crate) fields: &'a ByteRecord,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Records<'_> {
    #[inline]
    pub(crate) fn next(&mut self) -> Option<Record<'_>> {
        loop {
            let after_last = self.parser.position();
            if !self.parser.read(&mut self.record) {
                return None;
            }
            if !self
                .record
                .as_slice()
                .iter()
                .all(|byte| byte.is_ascii_whitespace() || *byte == DOS_END_OF_FILE)
            {
                let blank =
                    self.bytes[after_last..].iter().take_while(|&&byte| is_line_end(byte)).count();
                let end = self.parser.position();
                return Some(Record { fields: &self.record, start: after_last + blank, end });
            }
        }
    }
}

impl Parser<'_> {
    /// Fills in the next record, and says whether there was one.
    #[inline]
    fn read(&mut self, record: &mut ByteRecord) -> bool {
        match self {
            // Flexible byte records from memory cannot fail.
            Self::Simple(reader) => reader.read_byte_record(record).unwrap_or(false),
            Self::General(lexer) if lexer.rest().is_empty() => false,
            Self::General(lexer) => {
                record.clear();
                loop {
                    let end = lexer.next_field().end;
                    record.push_field(lexer.value());
                    if end != End::Delimiter {
                        return true;
                    }
                }
            }
        }
    }

    #[inline]
    fn position(&self) -> usize {
        match self {
            Self::Simple(reader) => (reader.position().byte() as usize).saturating_sub(LEAD.len()),
            Self::General(lexer) => lexer.position(),
        }
    }
}

impl Record<'_> {
    pub(crate) fn line(&self) -> Line {
        Line { start: self.start, end: self.end, cells: self.fields.iter().map(Cell::of).collect() }
    }
}
