//! Chooses the items of a source, such as files, that the ledger does not have as they now are.

use std::collections::HashMap;

use loadline_model::{Item, Result, Source};

use crate::Destination;
use crate::backlog::Backlog;
use crate::load::Job;
use crate::start::Start;

/// The items that one transaction is to read.
pub(crate) struct Selection {
    pub(crate) chosen: Vec<Item>,
    pub(crate) listed: usize,
    all: Vec<Item>,
}

impl Selection {
    pub(crate) fn of(
        job: Job<'_>,
        start: &Start,
        backlog: Option<&mut Backlog>,
        destination: &dyn Destination,
    ) -> Result<Self> {
        let all = list(job.source.as_ref())?;
        let ledger =
            if start.trusted().is_some() { destination.ledger(job.stream)? } else { Vec::new() };
        let mut chosen =
            fresh(&all, ledger.into_iter().map(|item| (item.id.clone(), item)).collect());
        if let Some(backlog) = backlog {
            // A later batch would be filtered by the watermark that an earlier one set.
            let may_cut =
                !job.load.mode.key().is_empty() || job.load.source.settings.cursor.is_empty();
            backlog.choose(&all, &mut chosen, may_cut);
        }
        Ok(Self { chosen, listed: all.len(), all })
    }

    /// After a fallback, the ledger no longer counts.
    pub(crate) fn take_all(&mut self) {
        self.chosen = self.all.clone();
    }

    pub(crate) fn warning(&self, identity: &str) -> Option<String> {
        (self.listed == 0).then(|| format!("no file matches {identity}"))
    }
}

pub(crate) fn list(source: &dyn Source) -> Result<Vec<Item>> {
    let mut page = source.list_items(None)?;
    let mut items = std::mem::take(&mut page.items);
    while let Some(next) = page.next.take() {
        page = source.list_items(Some(&next))?;
        items.append(&mut page.items);
    }
    Ok(items)
}

/// The new items, and the changed ones with the position that they had.
pub(crate) fn fresh(listed: &[Item], mut ledger: HashMap<String, Item>) -> Vec<Item> {
    let compare = |item: &Item| {
        let earlier = ledger.remove(&item.id);
        let mut item = item.clone();
        if earlier.as_ref().is_some_and(|earlier| earlier.version == item.version) {
            return None;
        }
        item.position = earlier.and_then(|earlier| earlier.position);
        Some(item)
    };
    listed.iter().filter_map(compare).collect()
}
