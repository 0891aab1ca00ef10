//! Gives Parquet's decoder the bytes of some column chunks, in few requests and bounded memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use loadline_sdk::{Error, Result};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::folder::Folder;
use crate::parallel;

/// The most that is held of one chunk, unless a page is larger.
const WINDOW_BYTES: u64 = 4 << 20;
/// Chunks that lie closer than this are fetched together.
const GAP_BYTES: u64 = 64 << 10;

/// A file, and its last bytes, which were fetched for its footer.
#[derive(Clone)]
pub(super) struct StoredFile {
    pub(super) folder: Folder,
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) tail: Bytes,
}

impl StoredFile {
    pub(super) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if range.start > range.end || range.end > self.size {
            return Err(self.corrupt("it is shorter than its footer says"));
        }
        match range.start.checked_sub(self.size - self.tail.len() as u64) {
            Some(start) => {
                Ok(self.tail.slice(start as usize..).slice(..(range.end - range.start) as usize))
            }
            None => self.folder.read(&self.name, self.size, range),
        }
    }

    pub(super) fn corrupt(&self, cause: impl std::fmt::Display) -> Error {
        Error::data(format!("cannot read `{}/{}`: {cause}", self.folder, self.name))
    }
}

#[derive(Clone)]
pub(super) struct Chunks(Arc<Windows>);

struct Windows {
    file: StoredFile,
    /// In order. Each is one chunk, or several small ones.
    spans: Vec<Range<u64>>,
    /// For each span, the bytes that are held and where they begin.
    held: Vec<Mutex<(u64, Bytes)>>,
    /// The decoder would hide whether another try may help.
    failure: Mutex<Option<Error>>,
}

impl Chunks {
    pub(super) fn open(file: &StoredFile, mut chunks: Vec<Range<u64>>) -> Result<Self> {
        chunks.sort_by_key(|chunk| chunk.start);
        let mut spans: Vec<Range<u64>> = Vec::new();
        for chunk in chunks {
            match spans.last_mut() {
                Some(last)
                    if chunk.start.saturating_sub(last.end) <= GAP_BYTES
                        && chunk.end - last.start <= WINDOW_BYTES =>
                {
                    last.end = last.end.max(chunk.end);
                }
                _ => spans.push(chunk),
            }
        }
        let first_window = |span: &Range<u64>| {
            let bytes =
                file.read(span.start..span.end.min(span.start.saturating_add(WINDOW_BYTES)))?;
            Ok(Mutex::new((span.start, bytes)))
        };
        let threads = if file.folder.is_local() { 1 } else { file.folder.requests_at_once() };
        let held = parallel::map(&spans, threads, first_window)?;
        Ok(Self(Arc::new(Windows { file: file.clone(), spans, held, failure: Mutex::default() })))
    }

    /// Why the decoder has failed.
    pub(super) fn explain(&self, error: impl std::fmt::Display) -> Error {
        let own = self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        own.unwrap_or_else(|| self.0.file.corrupt(error))
    }

    /// At least `length` bytes from `start` on.
    fn bytes_from(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let Windows { file, spans, held, failure } = &*self.0;
        let place = spans.partition_point(|span| span.start <= start).checked_sub(1);
        let place = place.ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut window = held[place].lock().unwrap_or_else(PoisonError::into_inner);
        let end = start.saturating_add(length);
        if start < window.0 || end > window.0 + window.1.len() as u64 {
            let ahead = spans[place].end.min(start.saturating_add(WINDOW_BYTES));
            let bytes = file.read(start..end.max(ahead)).map_err(|error| {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
                io::Error::other("the file could not be read")
            })?;
            *window = (start, bytes);
        }
        Ok(window.1.slice((start - window.0) as usize..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.file.size
    }
}

impl ChunkReader for Chunks {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor, ParquetError> {
        Ok(Cursor { chunks: self.clone(), position: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.bytes_from(start, length as u64)?.slice(..length))
    }
}

/// Reads a page's header, whose length is not known.
pub(super) struct Cursor {
    chunks: Chunks,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.chunks.bytes_from(self.position, 1)?.as_ref().read(into)?;
        self.position += count as u64;
        Ok(count)
    }
}
