//! A last line with no newline, which is either how the file ends or a write in progress.

use std::thread::sleep;
use std::time::Duration;

use loadline_sdk::{Cancellation, Result};

use crate::blocks::Block;
use crate::dialect::is_line_end;
use crate::file::CsvFile;
use crate::header::Header;
use crate::options::Options;

const STILL_FOR: Duration = Duration::from_secs(1);
const WAITS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tail {
    Ended,
    /// No newline, and nobody has written for a second.
    Still,
    /// No newline, and the file keeps changing.
    Moving,
}

/// Opens the file, giving a writer that is in the middle of a line a moment to finish it.
pub(crate) fn open_settled(
    path: &str,
    options: &Options,
    cancellation: &Cancellation,
) -> Result<(CsvFile, Tail)> {
    let mut file = CsvFile::open(path, options)?;
    for _ in 0..WAITS {
        if !is_mid_line(&file, file.length)? {
            return Ok((file, Tail::Ended));
        }
        cancellation.check()?;
        sleep(STILL_FOR.saturating_sub(file.modified.elapsed().unwrap_or_default()));
        let later = CsvFile::open(path, options)?;
        if later.stamp() == file.stamp() {
            return Ok((later, Tail::Still));
        }
        file = later;
    }
    let tail = if is_mid_line(&file, file.length)? { Tail::Moving } else { Tail::Ended };
    Ok((file, tail))
}

fn is_mid_line(file: &CsvFile, offset: u64) -> Result<bool> {
    Ok(offset > 0 && !is_line_end(file.read(offset - 1..offset)?[0]))
}

/// Drops the last line from the blocks if it may be unfinished, and says whether it did.
pub(crate) fn hold_back(
    file: &CsvFile,
    header: &Header,
    tail: Tail,
    blocks: &mut Vec<Block>,
) -> Result<bool> {
    let Some(block) = blocks.last().copied().filter(|_| tail != Tail::Ended) else {
        return Ok(false);
    };
    let bytes = block.read(file)?;
    let mut records = header.dialect.records(&bytes);
    let rows =
        std::iter::from_fn(|| records.next().map(|row| (row.start..row.end, row.fields.len())));
    let Some((line, width)) = rows.last().filter(|(line, _)| line.end == bytes.len()) else {
        return Ok(false);
    };
    if tail == Tail::Still && width >= header.names.len() {
        return Ok(false);
    }
    blocks.pop();
    blocks.extend((line.start > 0).then(|| Block::of(block.offset, &bytes[..line.start])));
    Ok(true)
}

/// Whether the line that once ended the file at `old_end` has gone on since.
pub(crate) fn was_continued(file: &CsvFile, old_end: u64) -> Result<bool> {
    Ok(old_end < file.length && is_mid_line(file, old_end)? && is_mid_line(file, old_end + 1)?)
}
