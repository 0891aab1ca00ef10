//! Finds a loaded file under another name, by the hash of its bytes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use loadline_sdk::files::{FileSet, Held, Recogniser, length_in};
use loadline_sdk::{Item, Json, Result};

use crate::fingerprint;
use crate::footer::ParquetFile;

pub(crate) struct LoadedFiles<'a> {
    files: &'a Arc<FileSet>,
    /// Equal objects are several contents if their ETags differ.
    by_hash: HashMap<String, Vec<usize>>,
    /// A file of any other length need not be hashed. `None` stands for one that is not known.
    lengths: HashSet<Option<u64>>,
}

impl<'a> LoadedFiles<'a> {
    pub(crate) fn new(files: &'a Arc<FileSet>) -> Self {
        Self { files, by_hash: HashMap::new(), lengths: HashSet::new() }
    }
}

impl Recogniser for LoadedFiles<'_> {
    fn learn(&mut self, content: usize, item: &Item) {
        if let Some(hash) = item.position.as_ref().and_then(Json::as_str) {
            self.by_hash.entry(fingerprint::of_content(hash).to_owned()).or_default().push(content);
            self.lengths.insert(length_in(&item.version));
        }
    }

    fn find_in(&self, path: &str) -> Result<Vec<Held>> {
        let file = ParquetFile::open(self.files, path)?;
        if !self.lengths.contains(&Some(file.length)) && !self.lengths.contains(&None) {
            return Ok(Vec::new());
        }
        let contents = self.by_hash.get(fingerprint::of_content(&fingerprint::of(&file)?));
        Ok(contents.into_iter().flatten().map(|it| Held::new(*it, file.length)).collect())
    }
}
