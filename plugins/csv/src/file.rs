//! The open file: its bytes by offset, and places in it for errors.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::SystemTime;

use loadline_sdk::files::{self, unreadable};
use loadline_sdk::{Error, Place, Result};

use crate::options::Options;
use crate::syntax::lexer::QuoteFault;

/// A file's text as it stood when it was opened. What is added later is left for the next run.
pub(crate) struct CsvFile {
    file: Arc<File>,
    /// Where the text starts, which is not 0 in the spool.
    base: u64,
    pub(crate) path: String,
    pub(crate) length: u64,
    pub(crate) modified: SystemTime,
}

impl CsvFile {
    pub(crate) fn open(path: &str, options: &Options) -> Result<Self> {
        let failed = |error| unreadable(path, &error);
        let file = File::open(files::os_path(path)).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let modified = metadata.modified().map_err(failed)?;
        let (file, text) =
            options.spool.text_of(path, file, &metadata, options.encoding).map_err(failed)?;
        Ok(Self {
            file,
            base: text.start,
            path: path.to_owned(),
            length: text.end - text.start,
            modified,
        })
    }

    /// Stays the same between two openings if nobody has written to the file.
    pub(crate) fn stamp(&self) -> (u64, SystemTime) {
        (self.length, self.modified)
    }

    /// Fills the buffer with exactly these bytes.
    pub(crate) fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        self.file.read_exact_at(buffer, self.base + range.start).map_err(|error| {
            match error.kind() {
                io::ErrorKind::UnexpectedEof => self.rewritten(),
                _ => unreadable(&self.path, &error),
            }
        })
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
