//! Cuts a file into blocks of whole records, each known by the hash of its bytes.

use std::ops::Range;

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::{Cancellation, Error, Result};

use super::header::Header;
use crate::syntax::boundary::whole_records;
use crate::syntax::dialect::Dialect;
use crate::syntax::lexer::QuoteFault;

const TOO_LONG: &str = "a record is longer than the limit of 32 MiB";
const USUAL_RECORD_BYTES: u64 = 4 << 10;

/// Each block ends with the first record to reach a multiple of `size`. So after an edit that
/// keeps the file's length, the later blocks are the same as before.
///
/// `earlier` are the last run's blocks. Those that are unchanged need no search for quotes.
pub(crate) fn cut(
    file: &TextFile,
    header: &Header,
    size: u64,
    earlier: &[Block],
    cancellation: &Cancellation,
) -> Result<Vec<Block>> {
    // The last block was cut by the end of the file, which may have moved.
    let complete = earlier.split_last().map_or(earlier, |(_, complete)| complete);
    let unchanged = file.held_blocks(complete, cancellation)?;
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

fn cut_one(
    file: &TextFile,
    header: &Header,
    at_least: Range<u64>,
    buffer: &mut Vec<u8>,
) -> Result<Block> {
    let offset = at_least.start;
    let mut slack = USUAL_RECORD_BYTES;
    loop {
        let end = header.rows.end.min(at_least.end + slack);
        file.read_into(offset..end, buffer)?;
        let (at_end, at_limit) = (end == header.rows.end, slack >= Block::MAX_RECORD_BYTES);
        match whole_records(buffer, (at_least.end - offset) as usize, header.dialect()) {
            Ok(Some(length)) => return Ok(Block::of(offset, &buffer[..length])),
            Ok(None) if at_end => return Ok(Block::of(offset, buffer)),
            Err(QuoteFault::Unclosed(_)) if at_end && end < file.length => {
                return before_footer(file, offset..end, header.dialect());
            }
            Err(fault) if at_end || matches!(fault, QuoteFault::Misclosed(_)) => {
                return Err(fault.error(file, offset));
            }
            Err(fault) if at_limit => {
                return Err(fault.error(file, offset).context(TOO_LONG));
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
fn before_footer(file: &TextFile, rows: Range<u64>, dialect: Dialect) -> Result<Block> {
    let bytes = file.read(rows.start..file.length)?;
    let length = (rows.end - rows.start) as usize;
    whole_records(&bytes, length, dialect).map_err(|fault| fault.error(file, rows.start))?;
    let mut records = dialect.records(&bytes[..length]);
    let last = std::iter::from_fn(|| records.next().map(|record| record.start)).last();
    Ok(Block::of(rows.start, &bytes[..last.unwrap_or(0)]))
}
