//! Joins a table's small files, in a commit that says that it changes no row.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use loadline_sdk::destination::{CommitOutcome, Maintained};
use loadline_sdk::{Cancellation, Error, ErrorKind, Result, TableName, tracing};

use super::commit::{Change, Operation, commit};
use super::draft::{Draft, DraftFile, FileChanges};
use super::lake::Lake;
use crate::data::writer::{DATA_PREFIX, MAX_FILE_BYTES, MIN_FILE_BYTES, NewFiles};
use crate::log::actions::Add;
use crate::log::features::allows_compaction;
use crate::log::snapshot::Snapshot;
use crate::parallel;

/// The small files of one partition, and those that now have their rows.
struct Joined {
    small: Vec<Add>,
    large: Vec<Add>,
}

/// Which files are joined.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    below_bytes: u64,
    /// A partition that has no more of them is left as it is.
    tolerated: usize,
    /// No more than so many bytes are rewritten.
    most_bytes: u64,
}

impl Scope {
    pub(super) const ON_REQUEST: Self =
        Self { below_bytes: MIN_FILE_BYTES as u64, tolerated: 1, most_bytes: u64::MAX };
    /// Each load adds a file, and each later one would have to consider it.
    const AFTER_LOAD: Self = Self { below_bytes: 1 << 20, tolerated: 128, most_bytes: 256 << 20 };

    /// The places of the small files of each partition that has too many.
    fn crowds<'a>(self, files: impl Iterator<Item = &'a Add>) -> Vec<Vec<usize>> {
        let mut by_partition = BTreeMap::<_, Vec<_>>::new();
        for (place, file) in files.enumerate().filter(|(_, it)| it.size < self.below_bytes) {
            by_partition.entry(&file.partition_values).or_default().push(place);
        }
        by_partition.into_values().filter(|small| small.len() > self.tolerated).collect()
    }
}

/// Whether a load that leaves a table with these files is to be followed by [`after_load`].
pub(super) fn is_due(earlier: Option<&Snapshot>, files: &FileChanges) -> bool {
    earlier.is_some_and(|it| allows_compaction(&it.metadata))
        && !Scope::AFTER_LOAD.crowds(files.kept.iter().chain(&files.added)).is_empty()
}

/// The load has committed, so a failure is only logged. The next load tries again.
pub(super) fn after_load(lake: &Lake, name: &TableName, cancel: &Cancellation) {
    match compact(lake, name, Scope::AFTER_LOAD, cancel) {
        Ok(done) => tracing::info!("joined {} small files of `{name}`", done.files_removed),
        Err(error) if error.kind == ErrorKind::Transient || cancel.is_cancelled() => {
            tracing::info!("the small files of `{name}` are left for the next load: {error}");
        }
        Err(error) => tracing::warn!("the small files of `{name}` could not be joined: {error}"),
    }
}

pub(super) fn compact(
    lake: &Lake,
    name: &TableName,
    scope: Scope,
    cancel: &Cancellation,
) -> Result<Maintained> {
    let stored = lake.read_for_upkeep(name)?;
    let Some(snapshot) = &stored.snapshot else { return Ok(Maintained::default()) };
    let new_files = NewFiles::new(&stored.folder, DATA_PREFIX, cancel);
    let draft = Draft::new(new_files.clone(), snapshot.schema.clone(), &snapshot.files);
    let crowds = scope.crowds(snapshot.files.iter()).into_iter();
    let mut bytes = 0;
    let bins: Vec<_> = crowds
        .flat_map(|small| bins(small.iter().map(|place| &draft.files[*place])))
        .take_while(|bin| {
            bytes += bin.iter().map(|file| file.add.size).sum::<u64>();
            bytes <= scope.most_bytes
        })
        .collect();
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
fn bins<'a>(files: impl Iterator<Item = &'a DraftFile>) -> Vec<Vec<&'a DraftFile>> {
    let mut bins = Vec::<(u64, Vec<_>)>::new();
    for file in files {
        match bins.last_mut() {
            Some((bytes, bin)) if *bytes + file.add.size <= MAX_FILE_BYTES as u64 => {
                *bytes += file.add.size;
                bin.push(file);
            }
            _ => bins.push((file.add.size, vec![file])),
        }
    }
    bins.into_iter().map(|(_, bin)| bin).filter(|bin| bin.len() > 1).collect()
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
