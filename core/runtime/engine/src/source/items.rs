//! Lists the items of a source, such as its files.

use std::collections::HashMap;

use loadline_model::{Item, ItemPage, Result, Source};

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

/// The new items, and the changed ones with the position that they had.
pub(crate) fn new_or_changed(listed: &[Item], ledger: &HashMap<String, Item>) -> Vec<Item> {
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
