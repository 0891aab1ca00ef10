//! Knows a file by its content, through renames, compression, rotation and a move of its folder.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use loadline_model::{Cancellation, ErrorKind, Footprint, Item, Rename, Result};

use super::choice::WILDCARDS;
use super::partitions;
use super::set::FileSet;

/// A format's way of finding content that it has read before.
pub trait Recogniser {
    /// Takes note of what an item's position says that it held, under the number `content`.
    fn learn(&mut self, content: usize, item: &Item);

    /// The learnt contents that a file consists of, or begins with if files of its format can grow.
    fn find_in(&self, path: &str) -> Result<Vec<Held>>;
}

/// Learnt content that a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    content: usize,
    length: u64,
}

impl Held {
    /// The content of that number, with its length in any unit, such as bytes or rows.
    pub fn new(content: usize, length: u64) -> Self {
        Self { content, length }
    }
}

/// The values of the partition columns in a path. Files that differ in them give different rows.
type Partition = Vec<(String, Option<String>)>;

/// The loaded items that had the same content, by their partition.
type Holders<'a> = HashMap<Partition, BTreeSet<&'a str>>;

impl FileSet {
    /// The answer to [`Source::find_renames`](crate::Source::find_renames).
    ///
    /// Each content that was loaded goes on in at most one file. The longest contents choose first,
    /// and a file that still holds its own keeps it, so a copy beside its original is new.
    pub fn find_renames(
        &self,
        departed: &[Item],
        arrived: &[Item],
        recogniser: &mut dyn Recogniser,
    ) -> Result<Vec<Rename>> {
        // A file that had gone and is back has not departed, but may well go on under its own name.
        let loaded = departed.iter().chain(arrived).filter(|item| item.position.is_some());
        if loaded.clone().chain(arrived).map(|item| &item.id).collect::<HashSet<_>>().len() < 2 {
            return Ok(Vec::new());
        }
        let mut holders = learn(loaded, recogniser);
        self.prefetch(arrived, &Cancellation::default())?;
        let mut matches = Vec::new();
        for item in arrived {
            let partition = partition_of(&item.id);
            for held in self.held_by(item, recogniser)? {
                let ids = holders.get(held.content).and_then(|it| it.get(&partition));
                let is_own = ids.map(|ids| ids.contains(item.id.as_str()));
                matches.extend(is_own.map(|is_own| (held, is_own, item.id.as_str())));
            }
        }
        matches.sort_by_key(|&(held, is_own, _)| (Reverse(held.length), Reverse(is_own)));

        let departed: HashSet<_> = departed.iter().map(|item| item.id.as_str()).collect();
        let (mut settled, mut renames) = (HashSet::new(), Vec::new());
        for (held, _, id) in matches {
            let Some(ids) = holders[held.content].get_mut(&partition_of(id)) else { continue };
            let earlier = ids.get(id).or_else(|| ids.iter().find(|it| departed.contains(*it)));
            if let Some(earlier) = earlier.copied().filter(|_| settled.insert(id)) {
                ids.remove(earlier);
                renames.extend((earlier != id).then(|| Rename::new(earlier, id)));
            }
        }
        Ok(renames)
    }

    /// A file that cannot be read holds nothing, and the scan will say why. But a store may have
    /// recovered by then, and a renamed object would be loaded again.
    fn held_by(&self, item: &Item, recogniser: &dyn Recogniser) -> Result<Vec<Held>> {
        match recogniser.find_in(&self.path_of(&item.id)) {
            Err(error) if self.has_objects() && error.kind != ErrorKind::Data => Err(error),
            held => Ok(held.unwrap_or_default()),
        }
    }

    /// The answer to [`Source::has_moved`](crate::Source::has_moved).
    ///
    /// The files have moved if their old place is gone or leads here, and they hold what was loaded.
    pub fn has_moved(&self, earlier: &Footprint, recogniser: &mut dyn Recogniser) -> Result<bool> {
        let old = Path::new(&earlier.identity);
        let new = PathBuf::from(self.identity()?);
        let partition = |place: &Path| partitions::of(&place.join("file")).collect::<Partition>();
        if !old.is_absolute() || partition(old) != partition(&new) {
            return Ok(false);
        }
        let old_place = old.ancestors().find(|it| !it.to_string_lossy().contains(WILDCARDS));
        let is_vacated = match old_place.map(std::fs::canonicalize) {
            Some(Ok(linked)) => old_place != Some(&linked) && new.starts_with(linked),
            _ => true,
        };
        Ok(is_vacated && self.holds_loaded(&earlier.items, recogniser)?)
    }

    /// Whether some file holds loaded content, and none has a loaded file's name without any.
    fn holds_loaded(&self, loaded: &[Item], recogniser: &mut dyn Recogniser) -> Result<bool> {
        let loaded = loaded.iter().filter(|item| item.position.is_some());
        let ids: HashSet<_> = loaded.clone().map(|item| &item.id).collect();
        learn(loaded, recogniser);
        let mut has_any = false;
        for item in self.list()? {
            let holds = !self.held_by(&item, recogniser)?.is_empty();
            if !holds && ids.contains(&item.id) {
                return Ok(false);
            }
            has_any |= holds;
        }
        Ok(has_any)
    }
}

fn partition_of(id: &str) -> Partition {
    partitions::of(Path::new(id)).collect()
}

/// Teaches each content once, so that many equal files cost no more than as many different ones.
fn learn<'a>(
    loaded: impl Iterator<Item = &'a Item>,
    recogniser: &mut dyn Recogniser,
) -> Vec<Holders<'a>> {
    let (mut numbers, mut holders) = (HashMap::new(), Vec::<Holders<'a>>::new());
    for item in loaded {
        let content = *numbers.entry(&item.position).or_insert_with(|| {
            recogniser.learn(holders.len(), item);
            holders.push(Holders::new());
            holders.len() - 1
        });
        holders[content].entry(partition_of(&item.id)).or_default().insert(&item.id);
    }
    holders
}
