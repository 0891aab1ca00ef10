//! How a file separates its fields, and its records read that way.

use csv::ByteRecord;
use loadline_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

const USUAL_DELIMITERS: &[u8] = b",;\t|";
const ROWS_TO_JUDGE_BY: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) quote: u8,
}

impl Dialect {
    /// Finds the delimiter that splits the first row, and splits the following rows alike.
    pub(crate) fn detect(head: &[u8], quote: u8) -> Result<Self> {
        let shapes: Vec<_> = USUAL_DELIMITERS
            .iter()
            .map(|&delimiter| Shape::of(head, Self { delimiter, quote }))
            .collect();
        let score = |shape: &&Shape| (shape.rows_like_first, shape.first_width);
        let splitting = || shapes.iter().filter(|shape| shape.first_width > 1);
        let Some(best) = splitting().max_by_key(score) else {
            return match shapes.iter().find(|shape| shape.splits_only_later_rows) {
                Some(shape) => Err(Error::data(format!(
                    "the first row has one field, but the rows below it are separated by {:?}",
                    char::from(shape.dialect.delimiter)
                ))
                .hint("set `skip_rows` to skip a title, or `delimiter` to \",\" if there is one column")),
                None => Ok(shapes[0].dialect),
            };
        };
        match splitting()
            .find(|other| other.dialect != best.dialect && score(other) == score(&best))
        {
            None => Ok(best.dialect),
            Some(other) => {
                let [one, other] = [other, best].map(|shape| char::from(shape.dialect.delimiter));
                Err(Error::data(format!("the delimiter could be {one:?} or {other:?}"))
                    .hint("set `delimiter`"))
            }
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
            .from_reader(bytes);
        Records { bytes, reader, record: ByteRecord::new() }
    }
}

/// How the first rows look under one dialect.
struct Shape {
    dialect: Dialect,
    first_width: usize,
    rows_like_first: usize,
    splits_only_later_rows: bool,
}

impl Shape {
    fn of(head: &[u8], dialect: Dialect) -> Self {
        let mut records = dialect.records(head);
        let widths: Vec<_> = std::iter::from_fn(|| records.next().map(|row| row.fields.len()))
            .take(ROWS_TO_JUDGE_BY)
            .collect();
        let first_width = widths.first().copied().unwrap_or(0);
        Self {
            dialect,
            first_width,
            rows_like_first: widths.iter().filter(|&&width| width == first_width).count(),
            splits_only_later_rows: widths.iter().filter(|&&width| width > 1).count() * 2
                > widths.len(),
        }
    }
}

/// The records of some bytes, without the empty ones.
pub(crate) struct Records<'a> {
    bytes: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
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
            let after_last = self.reader.position().byte() as usize;
            // Flexible byte records from memory cannot fail.
            if !self.reader.read_byte_record(&mut self.record).ok()? {
                return None;
            }
            if !self.record.as_slice().iter().all(u8::is_ascii_whitespace) {
                let blank =
                    self.bytes[after_last..].iter().take_while(|&&byte| is_line_end(byte)).count();
                let end = self.reader.position().byte() as usize;
                return Some(Record { fields: &self.record, start: after_last + blank, end });
            }
        }
    }
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delimiter(text: &str) -> Result<char, String> {
        let detected = Dialect::detect(text.as_bytes(), b'"');
        detected.map(|dialect| dialect.delimiter.into()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_delimiter_is_the_one_that_splits_rows_alike() {
        assert_eq!(delimiter("id,v\n1,a;b\n"), Ok(','));
        assert_eq!(delimiter("id;v\n1;45,38\n"), Ok(';'));
        assert_eq!(delimiter("id\tlast, first\n1\tx\n"), Ok('\t'));
        assert_eq!(delimiter("id,v\n1,a\n2,b,c\n"), Ok(','));
        assert_eq!(delimiter("name\nx\n"), Ok(','));
    }

    #[test]
    fn doubt_names_the_option() {
        assert!(delimiter("a;b,c\n1;2,3\n").unwrap_err().contains("`delimiter`"));
        assert!(delimiter("Orders\nid;v\n1;a\n").unwrap_err().contains("`skip_rows`"));
    }
}
