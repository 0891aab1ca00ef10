//! The open file: its bytes by offset, and places in it for errors.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::SystemTime;

use loadline_sdk::files::{self, OpenFile, unreadable};
use loadline_sdk::{Error, Place, Result};

use crate::options::Options;
use crate::spool::Spooled;
use crate::syntax::lexer::QuoteFault;

/// A file's text as it stood when it was opened. What is added later is left for the next run.
pub(crate) struct CsvFile {
    file: OpenFile,
    /// Where the text is, unless the file is plain UTF-8.
    spooled: Option<Spooled>,
    pub(crate) path: String,
    pub(crate) length: u64,
    pub(crate) modified: SystemTime,
}

impl CsvFile {
    pub(crate) fn open(path: &str, options: &Options) -> Result<Self> {
        let file = options.files.open(path)?;
        let spooled = options.spool.text_of(&file, options.encoding);
        let spooled = spooled.map_err(|error| unreadable(path, &error))?;
        Ok(Self {
            path: path.to_owned(),
            length: spooled.as_ref().map_or(file.length, |it| it.range.end - it.range.start),
            modified: file.modified,
            file,
            spooled,
        })
    }

    /// Stays the same between two openings if nobody has written to the file.
    pub(crate) fn stamp(&self) -> (u64, SystemTime) {
        (self.length, self.modified)
    }

    /// Fills the buffer with exactly these bytes.
    pub(crate) fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        match &self.spooled {
            Some(spooled) if range.end <= self.length => (spooled.file)
                .read_exact_at(buffer, spooled.range.start + range.start)
                .map_err(|error| unreadable(&self.path, &error)),
            Some(_) => Err(self.rewritten()),
            None => self.file.read_exact_at(buffer, range.start),
        }
    }

    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    pub(crate) fn rewritten(&self) -> Error {
        files::rewritten(&self.path)
    }

    /// The line that holds a byte. This reads everything before it, so it is for errors only.
    pub(crate) fn line_at(&self, offset: u64) -> Result<u64> {
        const STEP: u64 = 1 << 20;
        let mut buffer = Vec::new();
        (0..offset).step_by(STEP as usize).try_fold(1, |line, start| {
            let end = offset.min(start + STEP);
            self.read_into(start..self.length.clamp(end, end + 1), &mut buffer)?;
            Ok(line + line_ends(&buffer, 0..(end - start) as usize))
        })
    }

    /// Where the line that holds a byte begins.
    pub(crate) fn line_start(&self, offset: u64) -> Result<u64> {
        let from = offset.saturating_sub(32 << 20);
        Ok(memchr::memrchr2(b'\n', b'\r', &self.read(from..offset)?)
            .map_or(from, |end| from + end as u64 + 1))
    }

    /// The error, placed at the line that holds a byte.
    pub(crate) fn blame(&self, offset: u64, error: Error) -> Error {
        match self.line_at(offset) {
            Ok(line) => error.at(Place::line(&self.path, line)),
            Err(unreadable) => unreadable,
        }
    }

    /// Fails unless `bytes`, which start at `offset`, are text.
    pub(crate) fn require_utf8(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        str::from_utf8(bytes).map(drop).map_err(|invalid| {
            let error = Error::data("the text is not UTF-8")
                .hint(r#"set `encoding`, such as "windows-1252", or save the file as UTF-8"#);
            self.blame(offset + invalid.valid_up_to() as u64, error)
        })
    }

    /// The error for a broken quote, given where in the file the searched bytes start.
    pub(crate) fn quote_error(&self, fault: &QuoteFault, start: u64) -> Error {
        let (opened, message) = match fault {
            QuoteFault::Unclosed(at) => (at, "a quote opens on this line and is never closed"),
            QuoteFault::Misclosed(at) => {
                (at, "a quote opens on this line and does not close at the end of a field")
            }
        };
        let hint = "close the quote, write a quote within a field as two, or set `escape_char` or \
                    `quote_char`, which is empty if no field is quoted";
        self.blame(start + *opened as u64, Error::data(message).hint(hint))
    }
}

/// How many lines end in a range of `bytes`: at LF, CRLF or a lone CR.
pub(crate) fn line_ends(bytes: &[u8], range: Range<usize>) -> u64 {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[range.clone()]).map(|at| range.start + at);
    ends.filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n')).count() as u64
}
