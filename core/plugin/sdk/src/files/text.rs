//! Reads files as UTF-8 by offset, whatever their compression and encoding.

use std::io::{self, Read};
use std::ops::Range;
use std::time::SystemTime;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use loadline_model::{Cancellation, Error, Item, Params, Place, Result};

use super::errors::{rewritten, unreadable};
use super::open::OpenFile;
use super::set::FileSet;
use super::signature;
use super::spool::{Spool, Spooled};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The files of a format that is text. They may end in `.gz` or `.zst`.
pub struct TextFiles {
    files: FileSet,
    format: &'static str,
    encoding: &'static Encoding,
    spool: Spool,
}

impl TextFiles {
    /// The parameter that [`Self::new`] reads, with its summary. It shapes values.
    pub const PARAMETERS: &[(&str, &str)] =
        &[("encoding", "Such as windows-1252 (default: UTF-8, or what a byte-order mark says)")];

    /// The `format` is named in the error for a file that is of another.
    pub fn new(files: &FileSet, params: &Params, format: &'static str) -> Result<Self> {
        let expected = "one such as utf-8, utf-16le or windows-1252";
        let encoding = params.read("encoding", expected, |value| encoding(value.as_str()?))?;
        let encoding = encoding.unwrap_or(UTF_8);
        Ok(Self { files: files.clone(), format, encoding, spool: Spool::default() })
    }

    /// As [`FileSet::prefetch`], and drops what was unpacked for earlier scans.
    pub fn prefetch(&self, items: &[Item], cancellation: &Cancellation) -> Result<()> {
        self.spool.clear();
        self.files.prefetch(items, cancellation)
    }

    /// A file that is not plain UTF-8 is first unpacked into the temporary folder.
    pub fn open(&self, path: &str) -> Result<TextFile> {
        let file = self.files.open(path)?;
        let spooled = self.unpack(&file).map_err(|error| unreadable(path, &error))?;
        Ok(TextFile {
            path: path.to_owned(),
            length: spooled.as_ref().map_or(file.length, Spooled::length),
            modified: file.modified,
            file,
            spooled,
        })
    }

    /// Fails if a text begins as a file of another format does.
    pub fn require_format(&self, path: &str, start: &[u8]) -> Result<()> {
        match signature::of(start, self.format) {
            Some(kind) => Err(Error::data(format!("cannot read `{path}`: it is {kind}"))),
            None => Ok(()),
        }
    }

    fn unpack(&self, file: &OpenFile) -> io::Result<Option<Spooled>> {
        let mut start = [0; signature::LENGTH];
        let start = &mut start[..file.length.min(signature::LENGTH as u64) as usize];
        file.read_exact_at(start, 0).map_err(io::Error::other)?;
        let ending = file.path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let unpacked: Box<dyn Read + '_> = match ending.as_str() {
            "gz" => Box::new(flate2::bufread::MultiGzDecoder::new(file.reader_from(0))),
            "zst" => Box::new(zstd::Decoder::with_buffer(file.reader_from(0))?),
            _ => {
                let by_ending = signature::by_ending(&ending, self.format);
                if let Some(kind) = by_ending.or_else(|| signature::of(start, self.format)) {
                    return Err(io::Error::other(format!("it is {kind}")));
                }
                if Encoding::for_bom(start).map_or(self.encoding, |(marked, _)| marked) == UTF_8 {
                    return Ok(None);
                }
                Box::new(file.reader_from(0))
            }
        };
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding).filter(|it| *it != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .build(unpacked);
        self.spool.hold(&file.path, &file.version, &mut text).map(Some)
    }
}

/// Python's names differ a little from the web's.
fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = label
        .to_ascii_lowercase()
        .replace("-sig", "")
        .replace("latin-", "latin")
        .replace("16-", "16");
    Encoding::for_label_no_replacement(label.as_bytes())
        .or_else(|| Encoding::for_label_no_replacement(label.replace('_', "-").as_bytes()))
}

/// A file's text as it stood when it was opened. What is added later is left for the next run.
#[non_exhaustive]
pub struct TextFile {
    file: OpenFile,
    /// Where the text is, unless the file is plain UTF-8.
    spooled: Option<Spooled>,
    /// As the user would write it.
    pub path: String,
    /// That of the text, in bytes.
    pub length: u64,
    /// When the file was last written.
    pub modified: SystemTime,
}

impl TextFile {
    /// See [`OpenFile::may_grow`].
    pub fn may_grow(&self) -> bool {
        self.file.may_grow()
    }

    /// Where the text starts, after any byte-order mark.
    pub fn start(&self) -> Result<u64> {
        let length = BYTE_ORDER_MARK.len() as u64;
        Ok(if self.read(0..length.min(self.length))? == BYTE_ORDER_MARK { length } else { 0 })
    }

    /// Stays the same between two openings if nobody has written to the file.
    pub fn stamp(&self) -> (u64, SystemTime) {
        (self.length, self.modified)
    }

    /// Fills the buffer with exactly these bytes.
    pub fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        match &self.spooled {
            Some(spooled) if range.end <= self.length => spooled
                .read_exact_at(buffer, range.start)
                .map_err(|error| unreadable(&self.path, &error)),
            Some(_) => Err(self.rewritten()),
            None => self.file.read_exact_at(buffer, range.start),
        }
    }

    /// Exactly these bytes.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    /// The error for a file that has changed under a read.
    pub fn rewritten(&self) -> Error {
        rewritten(&self.path)
    }

    /// The line that holds a byte. This reads everything before it, so it is for errors only.
    pub fn line_at(&self, offset: u64) -> Result<u64> {
        const STEP: u64 = 1 << 20;
        let mut buffer = Vec::new();
        (0..offset).step_by(STEP as usize).try_fold(1, |line, start| {
            let end = offset.min(start + STEP);
            self.read_into(start..self.length.clamp(end, end + 1), &mut buffer)?;
            Ok(line + line_ends(&buffer, 0..(end - start) as usize))
        })
    }

    /// The line and the column of a byte. Like [`Self::line_at`], it is for errors only.
    pub fn place_at(&self, offset: u64) -> Result<Place> {
        const STEP: u64 = 1 << 20;
        let (start, mut end, mut characters) = (self.start()?, offset, 0);
        while end > start {
            let from = end.saturating_sub(STEP).max(start);
            let bytes = self.read(from..end)?;
            let line_end = memchr::memrchr2(b'\n', b'\r', &bytes);
            characters += character_count(&bytes[line_end.map_or(0, |at| at + 1)..]);
            end = if line_end.is_some() { start } else { from };
        }
        let mut place = Place::line(&self.path, self.line_at(offset)?);
        place.column = Some(characters + 1);
        Ok(place)
    }

    /// Where the line that holds a byte begins.
    pub fn line_start(&self, offset: u64) -> Result<u64> {
        let from = offset.saturating_sub(32 << 20);
        Ok(memchr::memrchr2(b'\n', b'\r', &self.read(from..offset)?)
            .map_or(from, |end| from + end as u64 + 1))
    }

    /// The error, placed at the line that holds a byte.
    pub fn blame(&self, offset: u64, error: Error) -> Error {
        match self.line_at(offset) {
            Ok(line) => error.at(Place::line(&self.path, line)),
            Err(unreadable) => unreadable,
        }
    }

    /// Fails unless `bytes`, which start at `offset`, are text.
    pub fn require_utf8(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        str::from_utf8(bytes).map(drop).map_err(|invalid| {
            let error = Error::data("the text is not UTF-8")
                .hint(r#"set `encoding`, such as "windows-1252", or save the file as UTF-8"#);
            self.blame(offset + invalid.valid_up_to() as u64, error)
        })
    }
}

/// How many lines end in a range of `bytes`: at LF, CRLF or a lone CR.
pub fn line_ends(bytes: &[u8], range: Range<usize>) -> u64 {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes[range.clone()]).map(|at| range.start + at);
    ends.filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n')).count() as u64
}

/// Moves a place on from the start of a range of `bytes` to its end.
pub fn move_place(place: &mut Place, bytes: &[u8], range: Range<usize>) {
    let passed = &bytes[range.clone()];
    place.line = place.line.map(|line| line + line_ends(bytes, range));
    place.column = match memchr::memrchr2(b'\n', b'\r', passed) {
        Some(end) => Some(1 + character_count(&passed[end + 1..])),
        None => place.column.map(|column| column + character_count(passed)),
    };
}

fn character_count(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| !(0x80..0xC0).contains(*byte)).count() as u64
}
