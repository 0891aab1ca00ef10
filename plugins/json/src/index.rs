//! What the ledger keeps of a file: the blocks that were loaded.

use loadline_sdk::files::{Block, Indexing};
use loadline_sdk::{Json, from_json};
use serde::{Deserialize, Serialize};

/// A file whose index has any other version counts as changed.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    version: u32,
    pub(crate) blocks: Vec<Block>,
}

impl Index {
    pub(crate) fn new(blocks: Vec<Block>) -> Self {
        Self { version: FORMAT_VERSION, blocks }
    }

    pub(crate) fn from_position(position: &Json) -> Option<Self> {
        from_json::<Self>(position).ok().filter(|index| index.version == FORMAT_VERSION)
    }
}

pub(crate) struct Indexes;

impl Indexing for Indexes {
    fn blocks_in(&self, position: &Json) -> Vec<Block> {
        Index::from_position(position).map(|index| index.blocks).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_of_format_1_is_read() {
        let stored =
            r#"{"version":1,"blocks":[{"offset":3,"length":0,"hash":3244421341483603138}]}"#;
        assert_eq!(Indexes.blocks_in(&stored.parse().unwrap()), [Block::of(3, b"")]);
    }
}
