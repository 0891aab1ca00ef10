//! Cuts a file into blocks of whole records, each known by the hash of its bytes.

use std::ops::Range;

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::{Cancellation, Error, Result, on_every_core};
use memchr::memchr2;

use super::header::Header;
use crate::syntax::boundary::whole_records;
use crate::syntax::dialect::Dialect;
use crate::syntax::lexer::QuoteFault;

const TOO_LONG: &str = "a record is longer than the limit of 32 MiB";
const USUAL_RECORD_BYTES: u64 = 4 << 10;
/// Less than this is not worth a thread.
const BLOCKS_PER_STRETCH: u64 = 4;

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
    let known = match complete {
        [] => guess(file, header, size, cancellation)?,
        _ => file.held_blocks(complete, cancellation)?,
    };
    let mut blocks = Vec::new();
    let mut buffer = Vec::new();
    let mut offset = header.rows.start;
    while offset < header.rows.end {
        cancellation.check()?;
        let block = match known.binary_search_by_key(&offset, |block| block.offset) {
            Ok(index) if known[index].range().end <= header.rows.end => known[index],
            _ => cut_one(file, header, offset, size, &mut buffer)?,
        };
        if block.length == 0 {
            break;
        }
        offset += block.length;
        blocks.push(block);
    }
    Ok(blocks)
}

/// Cuts blocks on every core, each from some line as if a record started there, which is nearly
/// always so. The true cut takes only the blocks that start where it has arrived.
fn guess(
    file: &TextFile,
    header: &Header,
    size: u64,
    cancellation: &Cancellation,
) -> Result<Vec<Block>> {
    let Range { start, end } = header.rows;
    let stretch = size * BLOCKS_PER_STRETCH;
    let starts = Vec::from_iter((start..end).step_by(stretch as usize));
    if starts.len() < 2 {
        return Ok(Vec::new());
    }
    let found = on_every_core(&starts, |share| {
        let (mut blocks, mut buffer, mut offset) = (Vec::new(), Vec::new(), share[0]);
        if offset > start {
            file.read_into(offset..end.min(offset + USUAL_RECORD_BYTES), &mut buffer)?;
            offset += memchr2(b'\n', b'\r', &buffer).map_or(0, |at| at as u64 + 1);
        }
        while offset < end.min(share[share.len() - 1] + stretch) {
            cancellation.check()?;
            // If the fault is real, the true cut meets it too.
            let cut = cut_one(file, header, offset, size, &mut buffer);
            let Some(block) = cut.ok().filter(|block| block.length > 0) else { break };
            offset += block.length;
            blocks.push(block);
        }
        Ok(blocks)
    });
    Ok(found?.concat())
}

fn cut_one(
    file: &TextFile,
    header: &Header,
    offset: u64,
    size: u64,
    buffer: &mut Vec<u8>,
) -> Result<Block> {
    let at_least = offset..(offset / size + 1) * size;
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
