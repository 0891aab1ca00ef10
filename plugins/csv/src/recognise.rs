//! Finds the rows of a loaded file at the beginning of another, whatever its name or compression.

use std::collections::{BTreeMap, HashMap};

use loadline_sdk::files::{Held, Recogniser};
use loadline_sdk::{Item, Result};
use xxhash_rust::xxh3::Xxh3;

use crate::file::CsvFile;
use crate::options::Options;
use crate::table::head::Head;
use crate::table::index::Index;

/// Each content's number and index.
type ByHash = HashMap<u64, Vec<(usize, Index)>>;

pub(crate) struct LoadedFiles<'a> {
    options: &'a Options,
    /// By where their rows start, and then by the length and the hash of their first block.
    by_first_block: BTreeMap<u64, BTreeMap<u64, ByHash>>,
}

impl<'a> LoadedFiles<'a> {
    pub(crate) fn new(options: &'a Options) -> Self {
        Self { options, by_first_block: BTreeMap::new() }
    }

    /// It goes by the line's bytes, since the parameters may have changed along with the name.
    fn has_header_of(&self, file: &CsvFile, index: &Index) -> Result<bool> {
        let Some(reading) = index.reading else { return Ok(true) };
        Ok(Head::read(file, self.options)?.find_line(reading.header_line).is_some())
    }
}

impl Recogniser for LoadedFiles<'_> {
    fn learn(&mut self, content: usize, item: &Item) {
        let Some(index) = item.position.as_ref().and_then(Index::from_position) else { return };
        // A file with no rows is the beginning of any other, and has none to double.
        let Some(first) = index.entries.first().map(|entry| entry.block) else { return };
        let by_length = self.by_first_block.entry(first.offset).or_default();
        by_length
            .entry(first.length)
            .or_default()
            .entry(first.hash)
            .or_default()
            .push((content, index));
    }

    fn find_in(&self, path: &str) -> Result<Vec<Held>> {
        let file = CsvFile::open(path, self.options)?;
        let (mut held, mut buffer) = (Vec::new(), Vec::new());
        for (&start, by_length) in self.by_first_block.range(..file.length) {
            let fitting = by_length.range(..=file.length - start);
            let Some((longest, _)) = fitting.clone().next_back() else { continue };
            // One pass over the bytes gives the hash at every length that a first block has.
            let bytes = file.read(start..start + longest)?;
            let (mut hasher, mut hashed) = (Xxh3::new(), 0);
            for (&length, by_hash) in fitting {
                hasher.update(&bytes[hashed..length as usize]);
                hashed = length as usize;
                for (content, index) in by_hash.get(&hasher.digest()).into_iter().flatten() {
                    if self.has_header_of(&file, index)? && index.is_in(&file, &mut buffer)? {
                        held.push(Held::new(*content, index.end()));
                    }
                }
            }
        }
        Ok(held)
    }
}
