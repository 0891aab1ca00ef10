//! Chooses the items of a source, such as files, that the ledger does not have as they now are.

use std::collections::{BTreeSet, HashMap, HashSet};

use loadline_model::{Item, ItemPage, Rename, Result, Source};

use crate::ports::destination::{Ledger, LedgerChange};
use crate::source::items::{list, new_or_changed};

/// More renames than this in one load are only counted.
const NAMED_RENAMES: usize = 5;

/// A source's items, set against its ledger.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    pub(crate) listed: Vec<Item>,
    /// Those that one transaction is to read.
    pub(crate) chosen: Vec<Item>,
    /// The ids of those that are chosen though the ledger has them as they are.
    pub(crate) unchanged: Vec<String>,
    /// What has been renamed, has gone or has returned.
    pub(crate) ledger_change: LedgerChange,
    /// Whether the ledger has items that the source no longer lists.
    pub(crate) has_gone_items: bool,
    /// Whether an item has been renamed, now or earlier.
    pub(crate) has_renamed_items: bool,
    /// The renames to a name that the source skips.
    pub(crate) renames_out_of_sight: Vec<Rename>,
    /// The ids that another item has been renamed from, as `app.csv` is when a log is rotated.
    pub(crate) reused_ids: HashSet<String>,
    /// The ids that the ledger has once the renames are made.
    pub(crate) consumed: HashSet<String>,
}

impl Selection {
    pub(crate) fn of(
        source: &dyn Source,
        listing: &ItemPage,
        ledger: Ledger,
        detects_renames: bool,
    ) -> Result<Self> {
        let Ledger { items, gone } = ledger;
        let mut entries: HashMap<_, _> = items.into_iter().map(|it| (it.id.clone(), it)).collect();
        let (first_seen, skipped) = (ids(&listing.items), HashSet::from_iter(&listing.skipped));
        let is_missing =
            |id: &String| !first_seen.contains(id) && !skipped.contains(id) && !gone.contains(id);
        // A file that is renamed while its folder is listed may show under neither name.
        let listed = match entries.keys().any(is_missing) {
            true => list(source)?,
            false => listing.items.clone(),
        };
        let mut change = LedgerChange::default();
        if detects_renames {
            change.renames = find_renames(source, &listed, &skipped, &entries, &gone)?;
        }
        apply_renames(&change.renames, &mut entries);

        // A name that an item has left is remembered too, until another item takes it.
        let vacated = change.renames.iter().map(|rename| &rename.from);
        let known: HashSet<_> = entries.keys().chain(vacated).chain(&gone).collect();
        let present = ids(&listed);
        for id in &known {
            match (present.contains(id), gone.contains(*id)) {
                // A file that was rotated to a skipped name may yet be given one that is listed.
                (false, false) if skipped.contains(id) => {}
                (false, false) => change.gone.push(id.to_string()),
                (true, true) => change.returned.push(id.to_string()),
                _ => {}
            }
        }
        let renamed_from: HashSet<_> = change.renames.iter().map(|it| &it.from).collect();
        let is_reused = |id: &&String| {
            renamed_from.contains(id) || (gone.contains(*id) && !entries.contains_key(*id))
        };
        Ok(Self {
            chosen: new_or_changed(&listed, &entries),
            unchanged: Vec::new(),
            has_gone_items: entries.keys().any(|id| !present.contains(id)),
            has_renamed_items: known.iter().any(|id| !entries.contains_key(*id))
                || !change.renames.is_empty(),
            renames_out_of_sight: (change.renames.iter())
                .filter(|rename| !present.contains(&rename.to))
                .cloned()
                .collect(),
            reused_ids: present.iter().copied().filter(is_reused).cloned().collect(),
            consumed: entries.into_keys().collect(),
            ledger_change: change,
            listed,
        })
    }

    /// Chooses every item, to be read from its beginning.
    pub(crate) fn take_all(&mut self) {
        let changed = ids(&self.chosen);
        let all = self.listed.iter().map(|item| &item.id);
        self.unchanged = all.filter(|id| !changed.contains(id)).cloned().collect();
        self.chosen.clone_from(&self.listed);
    }

    /// A chosen item that was loaded before and has changed since, if there is one.
    pub(crate) fn changed_item(&self) -> Option<&str> {
        let unchanged: HashSet<_> = self.unchanged.iter().collect();
        let mut chosen = self.chosen.iter().map(|item| &item.id);
        chosen.find(|id| self.consumed.contains(*id) && !unchanged.contains(id)).map(String::as_str)
    }

    /// Whether a chosen item may repeat the rows of another: it is new, and no rotated log.
    pub(crate) fn has_new_item(&self) -> bool {
        let is_known = |id| self.consumed.contains(id) || self.reused_ids.contains(id);
        self.chosen.iter().any(|item| !is_known(&item.id))
    }

    /// Whether one item has gone since the last load, and another has come.
    pub(crate) fn has_swapped_items(&self) -> bool {
        self.ledger_change.gone.iter().any(|id| self.consumed.contains(id)) && self.has_new_item()
    }

    /// A rename may be a new item that happens to equal one that has gone. A rotation cannot be.
    pub(crate) fn rename_warnings(&self) -> Vec<String> {
        let is_doubtful = |it: &&Rename| {
            !self.reused_ids.contains(&it.from) && !self.renames_out_of_sight.contains(it)
        };
        let renames: Vec<_> = self.ledger_change.renames.iter().filter(is_doubtful).collect();
        let named = renames.iter().take(NAMED_RENAMES).map(|Rename { from, to, .. }| {
            format!(
                "`{to}` holds what `{from}` held, so it is taken to be renamed, and those rows are \
                 not loaded again; `detect_renames: false` loads such files as new"
            )
        });
        let rest = renames.len().saturating_sub(NAMED_RENAMES);
        let out_of_sight = self.renames_out_of_sight.first().map(|Rename { from, to, .. }| {
            format!(
                "`{to}` holds what `{from}` held, so its loaded rows stay and a later `{from}` is \
                 a new file; `{to}` is skipped for its ending, so rows that it has gained are not \
                 loaded: name the files with a glob in `path`, or keep backups in another folder"
            )
        });
        named
            .chain((rest > 0).then(|| format!("more files that are taken to be renamed: {rest}")))
            .chain(out_of_sight)
            .collect()
    }
}

fn find_renames(
    source: &dyn Source,
    listed: &[Item],
    skipped: &HashSet<&String>,
    entries: &HashMap<String, Item>,
    gone: &HashSet<String>,
) -> Result<Vec<Rename>> {
    let versions: HashMap<_, _> = listed.iter().map(|it| (&it.id, &it.version)).collect();
    let has_departed = |entry: &&Item| {
        !gone.contains(&entry.id)
            && !skipped.contains(&entry.id)
            && versions.get(&entry.id) != Some(&&entry.version)
    };
    let mut departed: Vec<_> = entries.values().filter(has_departed).cloned().collect();
    departed.sort_by(|a, b| a.id.cmp(&b.id));

    let mut arrived = new_or_changed(listed, entries);
    // A log may be rotated to a name that is skipped, as `app.csv.1` is. Its rows must stay.
    let is_rotated = |id: &&String| departed.iter().any(|earlier| id.starts_with(&earlier.id));
    let rotated: BTreeSet<_> = skipped.iter().copied().filter(is_rotated).collect();
    arrived.extend(rotated.into_iter().map(|id| Item::new(id, "")));
    if departed.is_empty() || arrived.is_empty() {
        return Ok(Vec::new());
    }
    source.find_renames(&departed, &arrived)
}

/// With no version, a renamed item is looked at again, since it may have grown too.
fn apply_renames(renames: &[Rename], entries: &mut HashMap<String, Item>) {
    let moved = |Rename { from, to, .. }: &Rename| {
        let mut entry = Item::new(to, "");
        entry.position = entries.remove(from)?.position;
        Some((to.clone(), entry))
    };
    let renamed: Vec<_> = renames.iter().filter_map(moved).collect();
    entries.extend(renamed);
}

fn ids(items: &[Item]) -> HashSet<&String> {
    items.iter().map(|item| &item.id).collect()
}

/// Warns when the source skips more items than it did at the last load.
pub(crate) fn skipped_warning(skipped: &[String], earlier: usize) -> Option<String> {
    let example = skipped.last().filter(|_| skipped.len() > earlier)?;
    Some(format!(
        "files that look like data but are skipped for their ending, such as `{example}`: {}; \
         convert them, name their connector, or name the files to load with a glob in `path`",
        skipped.len()
    ))
}
