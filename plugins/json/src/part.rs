//! One file of a scan: its blocks, and which of them to read.

use std::time::SystemTime;

use loadline_sdk::files::{Block, Growth, RowsDue, TextFile};
use loadline_sdk::records::{Framing, Records};
use loadline_sdk::{Item, Result, ScanRequest, to_json};
use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::options::Options;
use crate::{document, lines};

type Blocks = Vec<(Block, Framing)>;

pub(crate) struct Part {
    pub(crate) item: Item,
    pub(crate) path: String,
    pub(crate) due: RowsDue,
    /// Whether it holds nothing at all, not even an empty array.
    pub(crate) is_blank: bool,
    blocks: Blocks,
    stamp: (u64, SystemTime),
}

/// The records of a block, from an offset in its file on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Piece {
    /// The item's id.
    pub(crate) file: String,
    pub(crate) block: Block,
    framing: Framing,
    from: u64,
}

impl Part {
    pub(crate) fn open(
        mut item: Item,
        options: &Options,
        request: &ScanRequest,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (is_listed, cancellation) = (options.files.is_listed(request), &request.cancellation);
        let file = options.texts.open(&options.files.path_of(&item.id))?;
        let loaded = match item.position.as_ref().and_then(Index::from_position) {
            Some(index) if file.holds(&index.blocks, cancellation)? => Some(index.blocks),
            _ => None,
        };
        let (blocks, grown_from) = if lines::has_lines(&file, options)? {
            let may_wait = is_listed && file.may_grow();
            let unfinished = lines::unfinished_record(&file, file.length)?.filter(|_| may_wait);
            if let Some(start) = unfinished {
                warnings.push(format!(
                    "line {} of `{}` is unfinished, so it waits for a later run",
                    file.line_at(start)?,
                    file.path
                ));
                // The host then offers the file again, so every run warns.
                item.version.push_str("-unfinished");
            }
            cut_lines(&file, unfinished.unwrap_or(file.length), loaded, options, request)?
        } else {
            let blocks =
                document::cut(&file, &options.data_path, options.split_size, cancellation)?;
            let start = blocks.first().map(|(block, _)| block.offset);
            let is_beginning =
                |it: &Vec<Block>| it.first().is_none_or(|it| Some(it.offset) == start);
            (blocks, loaded.filter(is_beginning).map(|loaded| end_of(&loaded)))
        };
        let growth = grown_from.map_or(Growth::Unknown, Growth::From);
        Ok(Self {
            due: options.files.rows_due(&item, is_listed, growth, request, warnings),
            is_blank: file.length < 1 << 10
                && file.read(file.start()?..file.length)?.trim_ascii().is_empty(),
            stamp: file.stamp(),
            path: file.path,
            item,
            blocks,
        })
    }

    /// What is to be read of it.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece> {
        let from = self.due.start().unwrap_or(u64::MAX);
        let due = self.blocks.iter().filter(move |(block, _)| block.range().end > from);
        due.map(move |&(block, framing)| Piece { file: self.item.id.clone(), block, framing, from })
    }

    /// Its entry in the ledger, unless it has been rewritten since it was opened.
    pub(crate) fn consumed(&self, options: &Options, request: &ScanRequest) -> Result<Item> {
        let blocks: Vec<_> = self.blocks.iter().map(|(block, _)| *block).collect();
        options.texts.open(&self.path)?.require_unchanged(
            self.stamp,
            &blocks,
            &request.cancellation,
        )?;
        let mut item = self.item.clone();
        if self.due.moves_position(&item, blocks.is_empty()) {
            item.position = Some(to_json(&Index::new(blocks))?);
        }
        Ok(item)
    }
}

/// The blocks of the lines up to `end`, and where the new ones start if the file has only grown.
fn cut_lines(
    file: &TextFile,
    end: u64,
    loaded: Option<Vec<Block>>,
    options: &Options,
    request: &ScanRequest,
) -> Result<(Blocks, Option<u64>)> {
    let start = file.start()?;
    // Those of an array that is now read as lines are not the file's beginning.
    let is_beginning = |it: &Vec<Block>| {
        let starts = it.iter().map(|block| block.offset);
        starts
            .eq([start].into_iter().chain(it.iter().map(|block| block.range().end)).take(it.len()))
    };
    let loaded = loaded.filter(is_beginning);
    // A record that was rejected for being cut short is read again, now that it may be whole.
    let grown_from = loaded.as_deref().map(end_of).map(|end| match end < file.length {
        true => lines::unfinished_record(file, end).map(|start| start.unwrap_or(end)),
        false => Ok(end),
    });
    let mut blocks = loaded.unwrap_or_default();
    // The last block is cut anew, so that a file does not gain one with every run.
    let from = blocks.pop().map_or(start, |last| last.offset);
    blocks.extend(lines::cut(file, from..end, options.split_size, &request.cancellation)?);
    Ok((blocks.into_iter().map(|block| (block, Framing::Lines)).collect(), grown_from.transpose()?))
}

fn end_of(blocks: &[Block]) -> u64 {
    blocks.last().map_or(0, |last| last.range().end)
}

impl Piece {
    pub(crate) fn read(&self, options: &Options) -> Result<(TextFile, Records)> {
        let file = options.texts.open(&options.files.path_of(&self.file))?;
        let text = self.block.read(&file)?;
        file.require_utf8(self.block.offset, &text)?;
        let from = self.from.saturating_sub(self.block.offset) as usize;
        Ok((file, Records::new(text, from, self.framing, &options.data_path)))
    }

    /// Whether its file may be one document, since it is no array and is not named as a file of lines.
    pub(crate) fn may_be_document(&self) -> bool {
        self.framing != Framing::Elements && self.from == 0 && !lines::is_named_so(&self.file)
    }

    /// How many of the block's bytes are to be read.
    pub(crate) fn length(&self) -> u64 {
        self.block.range().end - self.from.max(self.block.offset)
    }
}
