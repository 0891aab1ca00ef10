//! A file or an object that is open for reading.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::SystemTime;

use loadline_model::storage::{Object, Store};
use loadline_model::{Cancellation, Result};

use super::downloads::{self, Fetched, PIECE_BYTES, Transfer};
use super::errors::{rewritten, unreadable};
use super::names::os_path;
use super::spool::Spooled;
use super::versions::version;

/// A local file, or one version of an object. See [`FileSet::open`](super::FileSet::open).
#[non_exhaustive]
pub struct OpenFile {
    /// As the user would write it, with no secret.
    pub path: String,
    /// Its size when it was opened.
    pub length: u64,
    /// As in an [`Item`](crate::Item).
    pub version: String,
    /// When it was last written.
    pub modified: SystemTime,
    content: Content,
}

enum Content {
    Local(File),
    /// A member of an archive, or standard input.
    Unpacked(Spooled),
    Object {
        store: Arc<dyn Store>,
        object: Object,
        fetched: Option<Fetched>,
    },
}

impl OpenFile {
    pub(super) fn local(path: &str) -> Result<Self> {
        let open = || {
            let file = File::open(os_path(path))?;
            let metadata = file.metadata()?;
            Ok(Self {
                path: path.to_owned(),
                length: metadata.len(),
                version: version(&metadata),
                modified: metadata.modified()?,
                content: Content::Local(file),
            })
        };
        open().map_err(|error: io::Error| unreadable(path, &error))
    }

    pub(super) fn object(
        path: &str,
        store: Arc<dyn Store>,
        object: Object,
        fetched: Option<Fetched>,
    ) -> Self {
        Self {
            path: path.to_owned(),
            length: object.size,
            version: object.version(),
            modified: object.modified.into(),
            content: Content::Object { store, object, fetched },
        }
    }

    pub(super) fn unpacked(
        path: &str,
        version: &str,
        modified: SystemTime,
        bytes: Spooled,
    ) -> Self {
        let (path, version) = (path.to_owned(), version.to_owned());
        Self { path, length: bytes.length(), version, modified, content: Content::Unpacked(bytes) }
    }

    /// Whether its writer may be in the middle of it. All but a local file appear only once whole.
    pub fn may_grow(&self) -> bool {
        matches!(self.content, Content::Local(_))
    }

    /// Whether it is an object. One never changes under a read, but each read may cost a request.
    pub fn is_object(&self) -> bool {
        matches!(self.content, Content::Object { .. })
    }

    /// Fills the buffer with the bytes from an offset on, which must lie within its length.
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let range = offset..offset + buffer.len() as u64;
        let read = match &self.content {
            Content::Local(file) => file.read_exact_at(buffer, offset),
            _ if range.end > self.length => return Err(rewritten(&self.path)),
            Content::Unpacked(bytes) => bytes.read_exact_at(buffer, offset),
            Content::Object { fetched: Some(held), .. } if held.from <= offset => {
                held.file.read_exact_at(buffer, held.offset + offset - held.from)
            }
            Content::Object { store, object, .. } => {
                return store.read(object, range).map(|bytes| buffer.copy_from_slice(&bytes));
            }
        };
        read.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => rewritten(&self.path),
            _ => unreadable(&self.path, &error),
        })
    }

    /// Reads it from an offset to its end. Pass an error to [`unreadable`].
    pub fn reader_from(&self, offset: u64) -> impl BufRead + '_ {
        let offset = offset.min(self.length);
        let most = if self.is_object() { PIECE_BYTES } else { 1 << 18 };
        BufReader::with_capacity(
            (self.length - offset).clamp(1, most) as usize,
            Reader { file: self, offset },
        )
    }

    /// A local file of the same length with these ranges in their places, for a library that wants
    /// one. An object's are fetched side by side, and its other bytes read as zeros.
    pub fn on_disk(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<File> {
        let (remote, held_from) = match &self.content {
            Content::Local(file) => {
                return file.try_clone().map_err(|error| unreadable(&self.path, &error));
            }
            Content::Unpacked(_) => (None, 0),
            Content::Object { store, object, fetched } => {
                (Some((store, object)), fetched.as_ref().map_or(self.length, |it| it.from))
            }
        };
        let file = downloads::temporary_file()?;
        file.set_len(self.length).map_err(downloads::no_room)?;
        let mut transfers = Vec::new();
        for range in joined(ranges, self.length) {
            let held = held_from.clamp(range.start, range.end);
            for start in (held..range.end).step_by(PIECE_BYTES as usize) {
                let mut bytes = vec![0; PIECE_BYTES.min(range.end - start) as usize];
                self.read_exact_at(&mut bytes, start)?;
                file.write_all_at(&bytes, start).map_err(downloads::no_room)?;
            }
            let (offset, range) = (range.start, range.start..held);
            transfers.extend(remote.map(|(_, object)| Transfer { object, range, offset }));
        }
        if let Some((store, _)) = remote {
            downloads::download(store.as_ref(), &transfers, &file, &Cancellation::default())?;
        }
        Ok(file)
    }
}

/// The ranges in order and within a length, with those that touch made one.
fn joined(ranges: impl IntoIterator<Item = Range<u64>>, length: u64) -> Vec<Range<u64>> {
    let within = ranges.into_iter().map(|it| it.start..it.end.min(length));
    let mut ranges: Vec<_> = within.filter(|it| !it.is_empty()).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

struct Reader<'a> {
    file: &'a OpenFile,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.file.length - self.offset).min(buffer.len() as u64);
        self.file
            .read_exact_at(&mut buffer[..count as usize], self.offset)
            .map_err(io::Error::other)?;
        self.offset += count;
        Ok(count as usize)
    }
}

/// An open file for a library that seeks in it. A seek keeps its buffer, which spares an object many
/// requests. Pass an error to [`unreadable`].
#[derive(Clone)]
pub struct Seekable {
    file: Arc<OpenFile>,
    offset: u64,
    buffer: Arc<[u8]>,
    buffer_offset: u64,
}

impl Seekable {
    /// It starts at the file's beginning.
    pub fn new(file: impl Into<Arc<OpenFile>>) -> Self {
        Self { file: file.into(), offset: 0, buffer: Arc::new([]), buffer_offset: 0 }
    }
}

impl Read for Seekable {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.file.length {
            return Ok(0);
        }
        let step = if self.file.is_object() { 1 << 20 } else { 1 << 16 };
        let start = self.offset / step * step;
        if self.buffer.is_empty() || self.buffer_offset != start {
            let mut bytes = vec![0; step.min(self.file.length - start) as usize];
            self.file.read_exact_at(&mut bytes, start).map_err(io::Error::other)?;
            (self.buffer, self.buffer_offset) = (bytes.into(), start);
        }
        let count = (&self.buffer[(self.offset - start) as usize..]).read(into)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.file.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_that_touch_are_fetched_as_one() {
        assert_eq!(joined([8..20, 0..2, 2..4, 3..4, 5..5, 30..40], 10), [0..4, 8..10]);
    }
}
