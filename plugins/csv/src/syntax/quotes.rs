//! Signs that a file's quotes are a part of its text, and do not enclose its fields.

use loadline_sdk::header::{Cell, Line};
use memchr::{memchr_iter, memchr2, memmem};

use super::dialect::{Delimiter, Dialect, Quoting};
use super::records::Record;

/// What a file's quotes look like when it is read with no quoting.
#[derive(Default)]
pub(crate) struct Unquoted {
    /// Some field is like `"Blue" kettle`.
    pub(crate) has_quoted_word: bool,
    /// Some other field begins with a quote.
    pub(crate) may_be_quoted: bool,
    /// Some line with a quote is not a whole row.
    pub(crate) breaks_rows: bool,
}

impl Unquoted {
    pub(crate) fn observe(&mut self, bytes: &[u8], dialect: Dialect, width: usize) {
        let mut records = dialect.records(bytes);
        while let Some(Record { fields, .. }) = records.next() {
            if !fields.iter().any(|field| field.contains(&b'"')) {
                continue;
            }
            self.breaks_rows |= fields.len() != width;
            for field in fields.iter().filter(|field| field.starts_with(b"\"")) {
                let is_closed = memchr_iter(b'"', field).count() > 1;
                if is_closed && !field.trim_ascii_end().ends_with(b"\"") {
                    self.has_quoted_word = true;
                } else {
                    self.may_be_quoted = true;
                }
            }
        }
    }
}

/// Whether a record has several lines, of which each looks like a whole row. Two stray quotes may
/// then have made one cell of the rows between them.
pub(crate) fn swallows_rows(record: &[u8], dialect: Dialect, width: usize) -> bool {
    let record = record.trim_ascii_end();
    let Some(first_end) = memchr2(b'\n', b'\r', record).filter(|_| width > 1) else { return false };
    let delimiter = dialect.delimiter.as_bytes();
    let count = |line: &[u8]| memmem::find_iter(line, delimiter).count() + 1;
    // An address such as `Springfield, IL` has a space after its comma, and a row has none.
    let is_prose = dialect.delimiter != Delimiter::TAB && !dialect.is_spaced;
    let is_row = |line: &[u8]| {
        let spaced = memmem::find_iter(line, &[delimiter, b" "].concat()).count();
        count(line) == width && !(is_prose && spaced + 1 == width)
    };
    let mut later = record[first_end..].split(|byte| b"\r\n".contains(byte));
    if count(&record[..first_end]) != width || !later.all(|line| line.is_empty() || is_row(line)) {
        return false;
    }

    let mut records = Dialect { quoting: Quoting::OFF, ..dialect }.records(record);
    let lines: Vec<_> = std::iter::from_fn(|| records.next().map(|it| it.line())).collect();
    let [first, later @ ..] = lines.as_slice() else { return false };
    let is_alike = |line: &Line| {
        let mut pairs = first.cells.iter().zip(&line.cells);
        !pairs.any(|(above, cell)| above.is_value() && *cell == Cell::Text)
    };
    !later.is_empty() && later.iter().all(is_alike)
}
