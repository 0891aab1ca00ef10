//! Joins a table's small files, in a commit that says that it changes no row.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use loadline_sdk::destination::{CommitOutcome, Maintained};
use loadline_sdk::{Cancellation, Error, Result, TableName};

use super::commit::{Change, Operation, commit};
use super::draft::{Draft, DraftFile, FileChanges};
use super::lake::Lake;
use crate::data::writer::{DATA_PREFIX, MAX_FILE_BYTES, MIN_FILE_BYTES, NewFiles};
use crate::log::actions::Add;
use crate::parallel;

/// The small files of one partition, and those that now have their rows.
struct Joined {
    small: Vec<Add>,
    large: Vec<Add>,
}

pub(super) fn compact(lake: &Lake, name: &TableName, cancel: &Cancellation) -> Result<Maintained> {
    let stored = lake.read_for_upkeep(name)?;
    let Some(snapshot) = &stored.snapshot else { return Ok(Maintained::default()) };
    let new_files = NewFiles::new(&stored.folder, DATA_PREFIX, cancel);
    let draft = Draft::new(new_files.clone(), snapshot.schema.clone(), &snapshot.files);
    let bins = bins(&draft.files);
    if !bins.is_empty() {
        lake.prepare(&stored)?;
    }
    let mut joined = parallel::map(&bins, parallel::cores(), |bin| {
        let small = bin.iter().map(|file| file.add.clone()).collect();
        Ok(Joined { small, large: draft.rewrite(bin)? })
    })?;

    // Loads may have committed meanwhile. What they have left alone can still be swapped.
    loop {
        cancel.check()?;
        let stored = lake.read_for_upkeep(name)?;
        let Some(now) = &stored.snapshot else { continue };
        let live: HashSet<_> = now.files.iter().map(Add::id).collect();
        joined.retain(|it| it.small.iter().all(|file| live.contains(&file.id())));
        if joined.is_empty() && !bins.is_empty() {
            return Err(Error::transient(format!(
                "loads kept rewriting the small files of `{name}`"
            )));
        }
        let files = swap(&now.files, &joined);
        let mut done = Maintained::default();
        done.files_removed = files.removed.len() as u64;
        done.files_added = files.added.len() as u64;
        done.bytes_removed = files.removed.iter().map(|file| file.size).sum();
        if joined.is_empty() {
            return Ok(done);
        }
        let change = Change {
            operation: Operation::Compact,
            table: Some((now.schema.clone(), files)),
            manifest: stored.is_named.then(|| stored.manifest.clone()),
            new_files: vec![Arc::clone(&new_files)],
        };
        match commit(lake, &stored, change)? {
            CommitOutcome::Done => return Ok(done),
            CommitOutcome::Conflict => {}
            CommitOutcome::Unknown(error) => return Err(error),
        }
    }
}

/// Files that were written one after another stay together, so that their ranges of keys stay narrow.
fn bins(files: &[DraftFile]) -> Vec<Vec<&DraftFile>> {
    let mut by_partition = BTreeMap::<_, Vec<(u64, Vec<_>)>>::new();
    for file in files.iter().filter(|file| file.add.size < MIN_FILE_BYTES as u64) {
        let bins = by_partition.entry(&file.add.partition_values).or_default();
        match bins.last_mut() {
            Some((bytes, bin)) if *bytes + file.add.size <= MAX_FILE_BYTES as u64 => {
                *bytes += file.add.size;
                bin.push(file);
            }
            _ => bins.push((file.add.size, vec![file])),
        }
    }
    by_partition.into_values().flatten().map(|(_, bin)| bin).filter(|bin| bin.len() > 1).collect()
}

fn swap(live: &[Add], joined: &[Joined]) -> FileChanges {
    let removed: Vec<_> = joined.iter().flat_map(|it| it.small.clone()).collect();
    let gone: HashSet<_> = removed.iter().map(Add::id).collect();
    FileChanges {
        kept: live.iter().filter(|file| !gone.contains(&file.id())).cloned().collect(),
        added: joined.iter().flat_map(|it| it.large.clone()).collect(),
        removed,
    }
}
