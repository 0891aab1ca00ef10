//! Cuts a file into blocks of whole records, each known by the hash of its bytes.

use std::num::NonZero;
use std::ops::Range;
use std::panic::resume_unwind;
use std::thread;

use loadline_sdk::{Cancellation, Error, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::header::Header;
use crate::file::CsvFile;
use crate::syntax::boundary::whole_records;
use crate::syntax::dialect::Dialect;
use crate::syntax::lexer::QuoteFault;

const MAX_RECORD_BYTES: u64 = 32 << 20;
const TOO_LONG: &str = "a record is longer than the limit of 32 MiB";
const USUAL_RECORD_BYTES: u64 = 4 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) offset: u64,
    pub(crate) length: u64,
    pub(crate) hash: u64,
}

impl Block {
    pub(crate) fn of(offset: u64, bytes: &[u8]) -> Self {
        Self { offset, length: bytes.len() as u64, hash: xxh3_64(bytes) }
    }

    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.offset + self.length
    }

    /// Reads the block into `buffer`, and says whether the file still holds those very bytes.
    pub(crate) fn is_in(self, file: &CsvFile, buffer: &mut Vec<u8>) -> Result<bool> {
        if self.range().end > file.length {
            return Ok(false);
        }
        file.read_into(self.range(), buffer)?;
        Ok(xxh3_64(buffer) == self.hash)
    }

    /// The block's bytes, as they were when it was cut.
    pub(crate) fn read(self, file: &CsvFile) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.is_in(file, &mut bytes)? { Ok(bytes) } else { Err(file.rewritten()) }
    }
}

/// Each block ends with the first record to reach a multiple of `size`. So after an edit that
/// keeps the file's length, the later blocks are the same as before.
///
/// `earlier` are the last run's blocks. Those that are unchanged need no search for quotes.
pub(crate) fn cut(
    file: &CsvFile,
    header: &Header,
    size: u64,
    earlier: &[Block],
    cancellation: &Cancellation,
) -> Result<Vec<Block>> {
    // The last block was cut by the end of the file, which may have moved.
    let complete = earlier.split_last().map_or(earlier, |(_, complete)| complete);
    let unchanged = unchanged(file, complete, cancellation)?;
    let mut blocks = Vec::new();
    let mut buffer = Vec::new();
    let mut offset = header.rows.start;
    while offset < header.rows.end {
        cancellation.check()?;
        let block = match unchanged.binary_search_by_key(&offset, |block| block.offset) {
            Ok(index) if unchanged[index].range().end <= header.rows.end => unchanged[index],
            _ => cut_one(file, header, offset..(offset / size + 1) * size, &mut buffer)?,
        };
        if block.length == 0 {
            break;
        }
        offset += block.length;
        blocks.push(block);
    }
    Ok(blocks)
}

/// Hashing is nearly all that a run with little new does, so it uses every core.
fn unchanged(file: &CsvFile, blocks: &[Block], cancellation: &Cancellation) -> Result<Vec<Block>> {
    let check = |some: &[Block]| {
        let (mut kept, mut buffer) = (Vec::new(), Vec::new());
        for block in some {
            cancellation.check()?;
            kept.extend(block.is_in(file, &mut buffer)?.then_some(*block));
        }
        Ok(kept)
    };
    if blocks.len() < 2 {
        return check(blocks);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let shares = blocks.chunks(blocks.len().div_ceil(cores));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| check(share))).collect();
        let kept =
            threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
        Ok(kept.collect::<Result<Vec<_>>>()?.concat())
    })
}

fn cut_one(
    file: &CsvFile,
    header: &Header,
    at_least: Range<u64>,
    buffer: &mut Vec<u8>,
) -> Result<Block> {
    let offset = at_least.start;
    let mut slack = USUAL_RECORD_BYTES;
    loop {
        let end = header.rows.end.min(at_least.end + slack);
        file.read_into(offset..end, buffer)?;
        let (at_end, at_limit) = (end == header.rows.end, slack >= MAX_RECORD_BYTES);
        match whole_records(buffer, (at_least.end - offset) as usize, header.dialect()) {
            Ok(Some(length)) => return Ok(Block::of(offset, &buffer[..length])),
            Ok(None) if at_end => return Ok(Block::of(offset, buffer)),
            Err(QuoteFault::Unclosed(_)) if at_end && end < file.length => {
                return before_footer(file, offset..end, header.dialect());
            }
            Err(fault) if at_end || matches!(fault, QuoteFault::Misclosed(_)) => {
                return Err(file.quote_error(&fault, offset));
            }
            Err(fault) if at_limit => {
                return Err(file.quote_error(&fault, offset).context(TOO_LONG));
            }
            Ok(None) if at_limit => {
                let error = Error::data(TOO_LONG).hint("check that this is a CSV file");
                return Err(file.blame(at_least.end, error));
            }
            Ok(None) | Err(_) => slack *= 2,
        }
    }
}

/// The block without its last record, which goes on into the footer's lines and so is a part of it.
fn before_footer(file: &CsvFile, rows: Range<u64>, dialect: Dialect) -> Result<Block> {
    let bytes = file.read(rows.start..file.length)?;
    let length = (rows.end - rows.start) as usize;
    whole_records(&bytes, length, dialect).map_err(|fault| file.quote_error(&fault, rows.start))?;
    let mut records = dialect.records(&bytes[..length]);
    let last = std::iter::from_fn(|| records.next().map(|record| record.start)).last();
    Ok(Block::of(rows.start, &bytes[..last.unwrap_or(0)]))
}
