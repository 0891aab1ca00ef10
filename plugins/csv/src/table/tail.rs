//! A last line with no newline, which is either how the file ends or a write in progress.

use std::thread::sleep;
use std::time::Duration;

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::{Cancellation, Result, ScanRequest, same_name};

use super::header::Header;
use crate::options::Options;
use crate::syntax::dialect::is_line_end;

const STILL_FOR: Duration = Duration::from_secs(1);
/// After this long, a line that is short of fields is taken to be all that its writer meant.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
const WAITS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tail {
    Ended,
    /// No newline, and nobody has written for a second.
    Still,
    /// No newline, and the file keeps changing.
    Moving,
}

/// Why a last line is left for a later run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// It will be loaded as it is, if nothing is written meanwhile.
    ForStillness,
    /// It lacks its key or its cursor.
    ForFields,
}

/// Opens the file, giving a writer that is in the middle of a line a moment to finish it.
pub(crate) fn open_settled(
    path: &str,
    options: &Options,
    cancellation: &Cancellation,
) -> Result<(TextFile, Tail)> {
    let mut file = options.texts.open(path)?;
    for _ in 0..WAITS {
        if !is_mid_line(&file, file.length)? {
            return Ok((file, Tail::Ended));
        }
        if !file.may_grow() {
            return Ok((file, Tail::Still));
        }
        cancellation.check()?;
        sleep(STILL_FOR.saturating_sub(file.modified.elapsed().unwrap_or_default()));
        let later = options.texts.open(path)?;
        if later.stamp() == file.stamp() {
            return Ok((later, Tail::Still));
        }
        file = later;
    }
    let tail = if is_mid_line(&file, file.length)? { Tail::Moving } else { Tail::Ended };
    Ok((file, tail))
}

fn is_mid_line(file: &TextFile, offset: u64) -> Result<bool> {
    Ok(offset > 0 && !is_line_end(file.read(offset - 1..offset)?[0]))
}

/// Drops the last line from the blocks if it may be unfinished, and says why.
pub(crate) fn hold_back(
    file: &TextFile,
    header: &Header,
    tail: Tail,
    blocks: &mut Vec<Block>,
    options: &Options,
    request: &ScanRequest,
) -> Result<Option<Wait>> {
    let is_unended = |block: &Block| tail != Tail::Ended && block.range().end == file.length;
    let Some(block) = blocks.last().copied().filter(is_unended) else { return Ok(None) };
    let bytes = block.read(file)?;
    let mut records = header.dialect().records(&bytes);
    let (start, fields) = loop {
        match records.next() {
            Some(row) if row.end == bytes.len() => break (row.start, row.fields),
            Some(_) => {}
            None => return Ok(None),
        }
    };
    let is_needed = |name: &str| {
        request.key.iter().chain(&request.cursor).any(|needed| same_name(needed, name))
    };
    let lacks = |index| fields.get(index).is_none_or(|field| options.is_null(field.trim_ascii()));
    let wait = if tail == Tail::Moving {
        Wait::ForStillness
    } else if fields.len() >= header.reading.width {
        return Ok(None);
    } else if header.names.iter().enumerate().any(|(index, name)| is_needed(name) && lacks(index)) {
        Wait::ForFields
    } else if file.may_grow() && file.modified.elapsed().unwrap_or_default() < ABANDONED_AFTER {
        Wait::ForStillness
    } else {
        return Ok(None);
    };
    blocks.pop();
    blocks.extend((start > 0).then(|| Block::of(block.offset, &bytes[..start])));
    Ok(Some(wait))
}

/// Whether the line that once ended the file at `old_end` has gone on since.
pub(crate) fn was_continued(file: &TextFile, old_end: u64) -> Result<bool> {
    Ok(old_end < file.length && is_mid_line(file, old_end)? && is_mid_line(file, old_end + 1)?)
}
