//! Chooses the items of a source, such as files, that the ledger does not have as they now are.

use std::collections::{HashMap, HashSet};

use loadline_model::{Item, ItemPage, Rename, Result, Source};

use crate::{Ledger, LedgerUpdate};

/// More renames than this in one load are only counted.
const NAMED_RENAMES: usize = 5;

/// A source's items, set against its ledger.
pub(crate) struct Selection {
    pub(crate) listed: Vec<Item>,
    /// Those that one transaction is to read.
    pub(crate) chosen: Vec<Item>,
    /// What has been renamed, has gone or has returned.
    pub(crate) update: LedgerUpdate,
    /// The ids that the ledger has once the renames are made.
    consumed: HashSet<String>,
}

impl Selection {
    pub(crate) fn of(
        source: &dyn Source,
        mut listed: Vec<Item>,
        ledger: Ledger,
        detects_renames: bool,
    ) -> Result<Self> {
        let Ledger { items, gone } = ledger;
        let mut entries: HashMap<_, _> = items.into_iter().map(|it| (it.id.clone(), it)).collect();
        let has_vanished = |listed: &[Item]| {
            let present = ids(listed);
            entries.keys().any(|id| !present.contains(id) && !gone.contains(id))
        };
        // A file that is renamed while its folder is listed may show under neither name.
        if has_vanished(&listed) {
            listed = list(source)?;
        }

        let versions: HashMap<_, _> = listed.iter().map(|it| (&it.id, &it.version)).collect();
        let mut departed: Vec<_> = entries
            .values()
            .filter(|entry| {
                !gone.contains(&entry.id) && versions.get(&entry.id) != Some(&&entry.version)
            })
            .cloned()
            .collect();
        departed.sort_by(|a, b| a.id.cmp(&b.id));
        let arrived = fresh(&listed, &entries);
        let mut update = LedgerUpdate::default();
        if detects_renames && !departed.is_empty() && !arrived.is_empty() {
            update.renames = source.find_renames(&departed, &arrived)?;
        }
        // With no version, a renamed item is looked at again, since it may have grown too.
        let renamed: Vec<_> = update
            .renames
            .iter()
            .filter_map(|Rename { from, to, .. }| {
                let mut entry = Item::new(to, "");
                entry.position = entries.remove(from)?.position;
                Some((to.clone(), entry))
            })
            .collect();
        entries.extend(renamed);

        for id in entries.keys() {
            match (versions.contains_key(id), gone.contains(id)) {
                (false, false) => update.gone.push(id.clone()),
                (true, true) => update.returned.push(id.clone()),
                _ => {}
            }
        }
        let chosen = fresh(&listed, &entries);
        Ok(Self { listed, chosen, update, consumed: entries.into_keys().collect() })
    }

    /// Chooses every item, to be read from its beginning.
    pub(crate) fn take_all(&mut self) {
        self.chosen.clone_from(&self.listed);
    }

    /// Whether the stream has loaded the item, under this id or an earlier one.
    pub(crate) fn was_consumed(&self, id: &str) -> bool {
        self.consumed.contains(id)
    }

    /// The ids that another item has been renamed from, as `app.csv` is when a log is rotated.
    pub(crate) fn reused_ids(&self) -> HashSet<&String> {
        let (present, renames) = (ids(&self.listed), &self.update.renames);
        renames.iter().map(|rename| &rename.from).filter(|id| present.contains(id)).collect()
    }

    /// A rename may be a new item that happens to equal one that has gone. A rotation cannot be.
    pub(crate) fn rename_warnings(&self) -> Vec<String> {
        let reused = self.reused_ids();
        let renames: Vec<_> =
            self.update.renames.iter().filter(|it| !reused.contains(&it.from)).collect();
        let named = renames.iter().take(NAMED_RENAMES).map(|Rename { from, to, .. }| {
            format!(
                "`{to}` holds what `{from}` held, so it is taken to be renamed, and those rows are \
                 not loaded again; `detect_renames: false` loads such files as new"
            )
        });
        let rest = renames.len().saturating_sub(NAMED_RENAMES);
        named
            .chain((rest > 0).then(|| format!("more files that are taken to be renamed: {rest}")))
            .collect()
    }
}

fn ids(items: &[Item]) -> HashSet<&String> {
    items.iter().map(|item| &item.id).collect()
}

pub(crate) fn list(source: &dyn Source) -> Result<Vec<Item>> {
    Ok(list_with_skipped(source)?.items)
}

/// All of a source's pages as one.
pub(crate) fn list_with_skipped(source: &dyn Source) -> Result<ItemPage> {
    let mut all = source.list_items(None)?;
    while let Some(next) = all.next.take() {
        let page = source.list_items(Some(&next))?;
        all.items.extend(page.items);
        all.skipped.extend(page.skipped);
        all.next = page.next;
    }
    Ok(all)
}

/// Warns when the source skips more items than it did at the last load.
pub(crate) fn skipped_warning(skipped: &[String], earlier: usize) -> Option<String> {
    let example = skipped.last().filter(|_| skipped.len() > earlier)?;
    Some(format!(
        "files that look like data but are skipped for their ending, such as `{example}`: {}; \
         convert them, or name the files to load with a glob in `path`",
        skipped.len()
    ))
}

/// The new items, and the changed ones with the position that they had.
pub(crate) fn fresh(listed: &[Item], ledger: &HashMap<String, Item>) -> Vec<Item> {
    let compare = |item: &Item| {
        let earlier = ledger.get(&item.id);
        if earlier.is_some_and(|earlier| earlier.version == item.version) {
            return None;
        }
        let mut item = item.clone();
        item.position = earlier.and_then(|earlier| earlier.position.clone());
        Some(item)
    };
    listed.iter().filter_map(compare).collect()
}
