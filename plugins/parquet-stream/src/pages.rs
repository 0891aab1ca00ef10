//! Finds out from a column chunk's pages the sizes that its footer does not state.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::ByteArrayType;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

/// The bytes that a chunk of texts or blobs decodes to.
#[derive(Default)]
pub(crate) struct Measured {
    pub(crate) total: u64,
    pub(crate) largest_row: u64,
}

/// Reads a chunk of texts or blobs without copying them out of their pages. It stops at the first
/// row of over `max_row_bytes`.
pub(crate) fn measure(
    file: &File,
    chunk: &ColumnChunkMetaData,
    max_row_bytes: u64,
) -> Result<Measured> {
    let pages = Box::new(open(file, chunk)?);
    let mut column = ColumnReaderImpl::<ByteArrayType>::new(chunk.column_descr_ptr(), pages);
    let mut measured = Measured::default();
    while measured.largest_row <= max_row_bytes {
        let mut values = Vec::new();
        let (rows, ..) =
            column.read_records(1, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values)?;
        if rows == 0 {
            break;
        }
        let row_bytes = values.iter().map(|value| value.len() as u64).sum();
        measured.total += row_bytes;
        measured.largest_row = measured.largest_row.max(row_bytes);
    }
    Ok(measured)
}

/// The length of the longest text or blob in a chunk's dictionary, or 0 if it has none.
pub(crate) fn longest_in_dictionary(file: &File, chunk: &ColumnChunkMetaData) -> Result<u64> {
    let mut pages = open(file, chunk)?;
    if !pages.peek_next_page()?.is_some_and(|page| page.is_dict) {
        return Ok(0);
    }
    let dictionary = pages.get_next_page()?;
    let mut entries = dictionary.as_ref().map_or(&[][..], |page| page.buffer());
    let mut longest = 0;
    while let Some((length, rest)) = entries.split_first_chunk() {
        let length = u32::from_le_bytes(*length);
        longest = longest.max(length);
        entries = rest.get(length as usize..).unwrap_or_default();
    }
    Ok(longest.into())
}

fn open(file: &File, chunk: &ColumnChunkMetaData) -> Result<SerializedPageReader<File>> {
    SerializedPageReader::new(Arc::new(file.try_clone()?), chunk, 0, None)
}

/// The unpacked size of a chunk's largest page. Only the pages' headers are read.
pub(crate) fn largest_page(file: &File, chunk: &ColumnChunkMetaData) -> Result<u64> {
    let sizes = Arc::new(PageSizes { file: file.try_clone()?, largest: AtomicU64::new(0) });
    let mut pages = SerializedPageReader::new(sizes.clone(), chunk, 0, None)?;
    while pages.peek_next_page()?.is_some() {
        pages.skip_next_page()?;
    }
    Ok(sizes.largest.load(Ordering::Relaxed))
}

/// A file that notes the size in each page header read from it, which `parquet` keeps private.
struct PageSizes {
    file: File,
    largest: AtomicU64,
}

impl Length for PageSizes {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for PageSizes {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut header = self.file.get_read(start)?;
        self.largest.fetch_max(unpacked_size(header.fill_buf()?).unwrap_or(0), Ordering::Relaxed);
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file.get_bytes(start, length)
    }
}

/// A header begins with the page's kind and this size: two zigzag varints, each after Thrift's tag.
fn unpacked_size(header: &[u8]) -> Option<u64> {
    const NEXT_INTEGER: u8 = 0x15;
    let [NEXT_INTEGER, _kind, NEXT_INTEGER, varint @ ..] = header else { return None };
    let last = varint.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    Some(varint[..=last].iter().rfold(0, |size, byte| size << 7 | u64::from(byte & 0x7f)) >> 1)
}
