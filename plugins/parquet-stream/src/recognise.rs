//! Finds a loaded file under another name, by the hash of its bytes.

use std::collections::{HashMap, HashSet};

use loadline_sdk::files::{Held, Recogniser, length_in};
use loadline_sdk::{Item, Json};

use crate::footer::ParquetFile;

#[derive(Default)]
pub(crate) struct LoadedFiles {
    by_hash: HashMap<String, usize>,
    /// A file of any other length need not be hashed. `None` stands for one that is not known.
    lengths: HashSet<Option<u64>>,
}

impl Recogniser for LoadedFiles {
    fn learn(&mut self, content: usize, item: &Item) {
        if let Some(hash) = item.position.as_ref().and_then(Json::as_str) {
            self.by_hash.insert(hash.to_owned(), content);
            self.lengths.insert(length_in(&item.version));
        }
    }

    fn find_in(&self, path: &str) -> Vec<Held> {
        let Ok(file) = ParquetFile::open(path.to_owned()) else { return Vec::new() };
        if !self.lengths.contains(&Some(file.length)) && !self.lengths.contains(&None) {
            return Vec::new();
        }
        let content = file.hash().ok().and_then(|hash| self.by_hash.get(&hash));
        content.map(|content| Held::new(*content, file.length)).into_iter().collect()
    }
}
