//! Finds the rows of a loaded text at the beginning of another, whatever its name or compression.

use std::collections::{BTreeMap, HashMap};

use loadline_model::{Cancellation, Item, Json, Result};
use xxhash_rust::xxh3::Xxh3;

use super::blocks::Block;
use super::renames::{Held, Recogniser};
use super::text::{TextFile, TextFiles};

/// A format whose files' positions list their blocks.
pub trait Indexing {
    /// The blocks that were loaded. A position that it cannot read has none.
    fn blocks_in(&self, position: &Json) -> Vec<Block>;

    /// Whether a file that holds those blocks gives the same rows by them.
    fn reads_alike(&self, _file: &TextFile, _position: &Json) -> Result<bool> {
        Ok(true)
    }
}

/// Each content's number and position.
type ByHash = HashMap<u64, Vec<(usize, Json)>>;

/// The [`Recogniser`] of such a format.
pub struct Beginnings<'a> {
    texts: &'a TextFiles,
    format: &'a dyn Indexing,
    /// By where their rows start, and then by the length and the hash of their first block.
    by_first_block: BTreeMap<u64, BTreeMap<u64, ByHash>>,
}

impl<'a> Beginnings<'a> {
    /// It has learnt nothing yet.
    pub fn new(texts: &'a TextFiles, format: &'a dyn Indexing) -> Self {
        Self { texts, format, by_first_block: BTreeMap::new() }
    }
}

impl Recogniser for Beginnings<'_> {
    fn learn(&mut self, content: usize, item: &Item) {
        let Some(position) = &item.position else { return };
        // A file with no rows is the beginning of any other, and has none to double.
        let Some(first) = self.format.blocks_in(position).first().copied() else { return };
        let by_length = self.by_first_block.entry(first.offset).or_default();
        let by_hash = by_length.entry(first.length).or_default();
        by_hash.entry(first.hash).or_default().push((content, position.clone()));
    }

    fn find_in(&self, path: &str) -> Result<Vec<Held>> {
        let (file, mut held) = (self.texts.open(path)?, Vec::new());
        for (&start, by_length) in self.by_first_block.range(..file.length) {
            let fitting = by_length.range(..=file.length - start);
            let Some((longest, _)) = fitting.clone().next_back() else { continue };
            // One pass over the bytes gives the hash at every length that a first block has.
            let bytes = file.read(start..start + longest)?;
            let (mut hasher, mut hashed) = (Xxh3::new(), 0);
            for (&length, by_hash) in fitting {
                hasher.update(&bytes[hashed..length as usize]);
                hashed = length as usize;
                for (content, position) in by_hash.get(&hasher.digest()).into_iter().flatten() {
                    let blocks = self.format.blocks_in(position);
                    if self.format.reads_alike(&file, position)?
                        && file.holds(&blocks, &Cancellation::default())?
                    {
                        held.extend(blocks.last().map(|it| Held::new(*content, it.range().end)));
                    }
                }
            }
        }
        Ok(held)
    }
}
