//! How a file separates its fields, and its records read that way.

use std::io::{Chain, Read};

use csv::ByteRecord;
use serde::{Deserialize, Serialize};

use crate::spelling::Spelling;

const DOS_END_OF_FILE: u8 = 0x1A;
/// Read before each block. Else the reader would drop a byte-order mark from the block's first row
/// and no other, and a value would depend on where the file is split.
const LEAD: &[u8] = b"\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) quote: u8,
}

impl Dialect {
    /// Another file's decimal commas say nothing of one whose fields commas separate.
    pub(crate) fn admits(self, spelling: Spelling) -> Spelling {
        if self.delimiter == b',' && spelling == Spelling::DecimalComma {
            Spelling::Plain
        } else {
            spelling
        }
    }

    /// Reads `bytes`, which must start where a record starts.
    pub(crate) fn records(self, bytes: &[u8]) -> Records<'_> {
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quote(self.quote)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(64 << 10)
            .from_reader(LEAD.chain(bytes));
        Records { bytes, reader, record: ByteRecord::new() }
    }
}

/// The records of some bytes, without the empty ones.
pub(crate) struct Records<'a> {
    bytes: &'a [u8],
    reader: csv::Reader<Chain<&'a [u8], &'a [u8]>>,
    record: ByteRecord,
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
            let after_last = self.position();
            // Flexible byte records from memory cannot fail.
            if !self.reader.read_byte_record(&mut self.record).ok()? {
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
                let end = self.position();
                return Some(Record { fields: &self.record, start: after_last + blank, end });
            }
        }
    }

    fn position(&self) -> usize {
        (self.reader.position().byte() as usize).saturating_sub(LEAD.len())
    }
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
