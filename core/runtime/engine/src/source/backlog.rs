//! What follow mode remembers of a source's items between batches.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, Instant};

use loadline_model::{Error, ErrorKind, Item, Outcome, Source};

use super::items::list_with_skipped;

/// How long an item that could not be loaded is left alone, unless it changes.
const SET_ASIDE: Duration = Duration::from_secs(60);

/// A batch that fails on its data is halved until one item is to blame, unless the error names it.
/// That is set aside, as is one that the source deferred, so that it holds up no other.
pub(crate) struct Backlog {
    largest_batch: usize,
    next_batch: usize,
    may_cut: bool,
    /// By id: the version, and when to try it again.
    set_aside: HashMap<String, (String, Instant)>,
    tried: Vec<Item>,
    /// The hash of the listing, if the last batch took all that was due in it.
    drained: Option<u64>,
    has_more: bool,
}

impl Backlog {
    pub(crate) fn new(largest_batch: usize) -> Self {
        Self {
            largest_batch,
            next_batch: largest_batch,
            may_cut: true,
            set_aside: HashMap::new(),
            tried: Vec::new(),
            drained: None,
            has_more: false,
        }
    }

    /// `skipped` counts what the source has not listed, though it looks like data.
    pub(crate) fn choose(
        &mut self,
        listed: &[Item],
        skipped: usize,
        items: &mut Vec<Item>,
        may_cut: bool,
    ) {
        let now = Instant::now();
        self.set_aside.retain(|_, (_, until)| *until > now);
        items.retain(|item| {
            self.set_aside.get(&item.id).is_none_or(|(version, _)| *version != item.version)
        });
        self.may_cut = may_cut;
        let limit = if may_cut { self.next_batch } else { usize::MAX };
        self.has_more = items.len() > limit;
        self.drained = (!self.has_more).then(|| hash(listed, skipped));
        items.truncate(limit);
        self.tried = items.clone();
    }

    pub(crate) fn succeeded(&mut self, outcome: &Outcome) {
        let had_items = !self.tried.is_empty();
        let consumed: HashSet<_> =
            outcome.items_consumed.iter().map(|it| (&it.id, &it.version)).collect();
        // A source that is not done with an item records it under another version.
        let deferred = self.tried.drain(..).filter(|it| !consumed.contains(&(&it.id, &it.version)));
        self.set_aside
            .extend(deferred.map(|item| (item.id, (item.version, Instant::now() + SET_ASIDE))));
        self.has_more = outcome.more || (self.has_more && had_items);
        self.next_batch = self.largest_batch;
    }

    /// Says who is to blame for a failed batch.
    pub(crate) fn failed(&mut self, error: &Error) -> Blame {
        let tried = std::mem::take(&mut self.tried);
        self.drained = None;
        let names = |item: &&Item| {
            error.place.as_ref().is_some_and(|place| Path::new(&place.file).ends_with(&item.id))
        };
        let named = tried.iter().filter(names).max_by_key(|item| item.id.len());
        let suspects = named.map_or(tried.as_slice(), std::slice::from_ref);
        self.has_more = error.kind == ErrorKind::Data
            && (suspects.len() == 1 || (self.may_cut && !suspects.is_empty()));
        match suspects {
            _ if !self.has_more => Blame::Source,
            [item] => {
                self.set_aside
                    .insert(item.id.clone(), (item.version.clone(), Instant::now() + SET_ASIDE));
                self.next_batch = self.largest_batch;
                Blame::Item(item.id.clone())
            }
            several => {
                self.next_batch = several.len() / 2;
                Blame::Unknown
            }
        }
    }

    /// Whether another batch should follow at once.
    pub(crate) fn has_more(&self) -> bool {
        self.has_more
    }

    /// Whether nothing has arrived or changed since the last batch. This needs no database.
    pub(crate) fn is_idle(&self, source: &dyn Source) -> bool {
        let is_due = self.set_aside.values().any(|(_, until)| *until <= Instant::now());
        !is_due
            && !self.has_more
            && self.drained.is_some_and(|drained| {
                list_with_skipped(source)
                    .is_ok_and(|it| hash(&it.items, it.skipped.len()) == drained)
            })
    }
}

pub(crate) enum Blame {
    Source,
    Item(String),
    /// One of the items. A smaller batch will tell which.
    Unknown,
}

fn hash(items: &[Item], skipped: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    skipped.hash(&mut hasher);
    items.iter().for_each(|item| (&item.id, &item.version).hash(&mut hasher));
    hasher.finish()
}
