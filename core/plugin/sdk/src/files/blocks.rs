//! Ranges of a file's text that are known by their hashes, so that a later run can tell what changed.

use std::ops::Range;
use std::time::SystemTime;

use loadline_model::{Cancellation, Error, Params, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::text::TextFile;
use crate::parallel::on_every_core;

/// Some whole records.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Where it starts in the text.
    pub offset: u64,
    /// In bytes.
    pub length: u64,
    /// That of its bytes.
    pub hash: u64,
}

impl Block {
    /// The longest record that a format reads.
    pub const MAX_RECORD_BYTES: u64 = 32 << 20;
    /// The parameter that [`Self::size`] reads, with its summary.
    pub const PARAMETERS: &[(&str, &str)] = &[(
        "split_size",
        "Bytes in each part that is read in parallel and indexed (default 2 MiB)",
    )];

    /// About how long a block is to be.
    pub fn size(params: &Params) -> Result<u64> {
        const MOST: u64 = 256 << 20;
        match params.count("split_size")?.unwrap_or(2 << 20) {
            size @ 1..=MOST => Ok(size),
            _ => Err(Error::configuration(format!("`split_size` must be from 1 to {MOST}"))),
        }
    }

    /// The block of these bytes.
    pub fn of(offset: u64, bytes: &[u8]) -> Self {
        Self { offset, length: bytes.len() as u64, hash: xxh3_64(bytes) }
    }

    /// Where it lies in the text.
    pub fn range(self) -> Range<u64> {
        self.offset..self.offset + self.length
    }

    /// Reads the block into `buffer`, and says whether the file still holds those very bytes.
    pub fn is_in(self, file: &TextFile, buffer: &mut Vec<u8>) -> Result<bool> {
        if self.range().end > file.length {
            return Ok(false);
        }
        file.read_into(self.range(), buffer)?;
        Ok(xxh3_64(buffer) == self.hash)
    }

    /// The block's bytes, as they were when it was cut.
    pub fn read(self, file: &TextFile) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.is_in(file, &mut bytes)? { Ok(bytes) } else { Err(file.rewritten()) }
    }
}

impl TextFile {
    /// Those of the blocks that it still holds. A run with little new does little else, so this uses
    /// every core.
    pub fn held_blocks(&self, blocks: &[Block], cancellation: &Cancellation) -> Result<Vec<Block>> {
        let held = on_every_core(blocks, |share| {
            let (mut held, mut buffer) = (Vec::new(), Vec::new());
            for block in share {
                cancellation.check()?;
                held.extend(block.is_in(self, &mut buffer)?.then_some(*block));
            }
            Ok(held)
        });
        Ok(held?.concat())
    }

    /// Whether it still holds every one of the blocks.
    pub fn holds(&self, blocks: &[Block], cancellation: &Cancellation) -> Result<bool> {
        // A file that was rewritten most often differs from its start.
        let holds_first = blocks.first().map_or(Ok(true), |it| it.is_in(self, &mut Vec::new()))?;
        Ok(holds_first && self.held_blocks(blocks, cancellation)?.len() == blocks.len())
    }

    /// Fails unless it has that [`Self::stamp`], or else the blocks. They were cut one after another,
    /// so a rewrite meanwhile could have mixed two files.
    pub fn require_unchanged(
        &self,
        stamp: (u64, SystemTime),
        blocks: &[Block],
        cancellation: &Cancellation,
    ) -> Result<()> {
        match self.stamp() == stamp || self.holds(blocks, cancellation)? {
            true => Ok(()),
            false => Err(self.rewritten()),
        }
    }
}
