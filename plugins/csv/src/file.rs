//! The open file: its bytes by offset, and places in it for errors.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use loadline_sdk::{Error, Place, Result};

const COMPRESSED: &[&str] = &["gz", "zst", "zip", "bz2", "xz"];

/// A file as it stood when it was opened. Bytes that are added later are left for the next run.
pub(crate) struct CsvFile {
    file: File,
    pub(crate) path: String,
    pub(crate) length: u64,
    pub(crate) modified: SystemTime,
}

impl CsvFile {
    pub(crate) fn open(path: &str) -> Result<Self> {
        let failed = |error| unreadable(path, &error);
        // Asked first, because opening a pipe would wait for its writer.
        if !fs::metadata(path).map_err(failed)?.is_file() {
            return Err(Error::configuration(format!("`{path}` is not a regular file"))
                .hint("set `path` to one CSV file"));
        }
        if Path::new(path)
            .extension()
            .is_some_and(|ending| COMPRESSED.iter().any(|known| ending == *known))
        {
            return Err(
                Error::configuration(format!("`{path}` is compressed")).hint("unpack it first")
            );
        }
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let modified = metadata.modified().map_err(failed)?;
        Ok(Self { file, path: path.to_owned(), length: metadata.len(), modified })
    }

    /// Whether nobody has written to the file between two openings.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (self.length, self.modified) == (other.length, other.modified)
    }

    /// Fills the buffer with exactly these bytes.
    pub(crate) fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        self.file.read_exact_at(buffer, range.start).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.rewritten(),
            _ => unreadable(&self.path, &error),
        })
    }

    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    pub(crate) fn rewritten(&self) -> Error {
        Error::transient(format!("`{}` was rewritten while it was being read", self.path))
            .hint("write a new file and rename it into place")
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
            let error =
                Error::data("the text is not UTF-8").hint("save the file with the UTF-8 encoding");
            self.blame(offset + invalid.valid_up_to() as u64, error)
        })
    }
}

/// How many lines end in a range of `bytes`: at LF, CRLF or a lone CR.
pub(crate) fn line_ends(bytes: &[u8], range: Range<usize>) -> u64 {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[range.clone()]).map(|at| range.start + at);
    ends.filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n')).count() as u64
}

/// The path with links resolved, so that a link which is pointed elsewhere is a new source.
pub(crate) fn real_path(path: &str) -> Result<String> {
    let real = fs::canonicalize(path).map_err(|error| unreadable(path, &error))?;
    Ok(real.to_string_lossy().into_owned())
}

fn unreadable(path: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound if path.contains(['*', '?']) => {
            Error::configuration(format!("`{path}` is a pattern"))
                .hint("set `path` to one CSV file")
        }
        io::ErrorKind::NotFound => {
            Error::configuration(format!("the file `{path}` does not exist"))
                .hint("check `path`; a relative path starts at the current directory")
        }
        _ => Error::configuration(format!("cannot read `{path}`: {error}")),
    }
}
