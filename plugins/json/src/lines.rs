//! Tells a file of lines from a document, and cuts it into blocks of whole lines.

use std::ops::Range;

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::records::Parser;
use loadline_sdk::{Cancellation, Error, Result, on_every_core};
use memchr::memchr;

use crate::options::Options;

const HEAD_BYTES: u64 = 1 << 20;
const USUAL_LINE_BYTES: u64 = 4 << 10;

/// The first record decides, so that a file is read in one way as it grows.
pub(crate) fn has_lines(file: &TextFile, options: &Options) -> Result<bool> {
    let end = file.length.min(HEAD_BYTES);
    let head = file.read(file.start()?..end)?;
    options.texts.require_format(&file.path, &head)?;
    if let Some(has_lines) = options.has_lines {
        return Ok(has_lines);
    }
    let is_named_so = is_named_so(&file.path);
    let head = head.trim_ascii_start();
    let mut lines = head.split(|byte| *byte == b'\n').filter(|it| !it.trim_ascii().is_empty());
    let has_line_end = end == file.length || head.contains(&b'\n');
    Ok(match Parser::new(head, 0).value() {
        _ if head.starts_with(b"[") => false,
        Ok(first) if first.contains(&b'\n') => false,
        _ if !options.data_path.is_empty() => is_named_so && has_line_end,
        Ok(_) => has_line_end,
        // A document that is laid out has its inner lines indented.
        Err(_) => is_named_so || lines.nth(1).is_some_and(|line| line.starts_with(b"{")),
    })
}

pub(crate) fn is_named_so(path: &str) -> bool {
    let name = path.to_ascii_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    name.ends_with(".jsonl") || name.ends_with(".ndjson")
}

/// Each block ends with the first line to reach a multiple of `size`.
pub(crate) fn cut(
    file: &TextFile,
    lines: Range<u64>,
    size: u64,
    cancellation: &Cancellation,
) -> Result<Vec<Block>> {
    let (mut ranges, mut start) = (Vec::new(), lines.start);
    while start < lines.end {
        cancellation.check()?;
        let end = end_of_line(file, ((start / size + 1) * size).min(lines.end) - 1..lines.end)?;
        ranges.push(start..end);
        start = end;
    }
    let hashed = on_every_core(&ranges, |share| {
        let (mut blocks, mut bytes) = (Vec::new(), Vec::new());
        for range in share {
            cancellation.check()?;
            file.read_into(range.clone(), &mut bytes)?;
            if range.end < lines.end && !bytes.ends_with(b"\n") {
                return Err(file.rewritten());
            }
            blocks.push(Block::of(range.start, &bytes));
        }
        Ok(blocks)
    });
    Ok(hashed?.concat())
}

/// Where the line ends that the range starts in.
fn end_of_line(file: &TextFile, within: Range<u64>) -> Result<u64> {
    let mut length = USUAL_LINE_BYTES;
    loop {
        let end = within.end.min(within.start + length);
        match memchr(b'\n', &file.read(within.start..end)?) {
            Some(at) => return Ok(within.start + at as u64 + 1),
            None if length >= Block::MAX_RECORD_BYTES => {
                let error = Error::data("a line is longer than the limit of 32 MiB")
                    .hint("if it holds many records, set `lines` to false");
                return Err(file.blame(within.start, error));
            }
            None if end == within.end => return Ok(end),
            None => length *= 2,
        }
    }
}

/// Where the record starts that a text which ends at `end` would leave unfinished, if it would.
pub(crate) fn unfinished_record(file: &TextFile, end: u64) -> Result<Option<u64>> {
    if end == 0 || file.read(end - 1..end)? == b"\n" {
        return Ok(None);
    }
    let start = file.line_start(end)?.max(file.start()?);
    let line = file.read(start..end)?;
    let mut parser = Parser::new(&line, 0);
    while parser.peek().is_ok() {
        let record = start + parser.at() as u64;
        if let Err(fault) = parser.value() {
            return Ok(fault.is_early_end().then_some(record));
        }
    }
    Ok(None)
}
