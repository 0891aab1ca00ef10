//! Says what a loaded file consisted of, so that it is known under another name.

use loadline_sdk::files::{Block, Indexing, TextFile};
use loadline_sdk::{Json, Result};

use crate::options::Options;
use crate::table::head::Head;
use crate::table::index::Index;

impl Indexing for Options {
    fn blocks_in(&self, position: &Json) -> Vec<Block> {
        Index::from_position(position).map(|index| index.blocks()).unwrap_or_default()
    }

    /// It goes by the header's bytes, since the parameters may have changed along with the name.
    fn reads_alike(&self, file: &TextFile, position: &Json) -> Result<bool> {
        match Index::from_position(position).and_then(|index| index.reading) {
            Some(reading) => Ok(Head::read(file, self)?.find_line(reading.header_line).is_some()),
            None => Ok(true),
        }
    }
}
