//! Works out from a table's log which files hold the rows that a stream has not had.

use std::collections::HashSet;

use loadline_sdk::{Discontinuity, Error, Result, ScanRequest};

use super::position::{Position, count_rows, entry_hash};
use crate::log::actions::{Add, name_in};
use crate::log::commits::{self, Commit};
use crate::log::snapshot::Snapshot;
use crate::parallel;

/// What a scan reads.
pub(super) enum Reading {
    /// The table's files, by the request's filter.
    Snapshot,
    /// The same, with the filter widened to the cursors that these files hold.
    DownTo(Vec<Add>),
    /// Files of rows that are all new.
    Appended(Vec<Add>),
    /// Files that have every new or changed row as it is now, among others that are loaded.
    Rewritten(Vec<Add>),
    /// The position says nothing of this table.
    Again(Discontinuity),
}

pub(super) fn since_position(
    snapshot: &Snapshot,
    request: &ScanRequest,
    warnings: &mut Vec<String>,
) -> Result<Reading> {
    let Some(position) = &request.position else { return Ok(Reading::Snapshot) };
    let Some(position) = Position::read(position) else {
        let reason = "the stream's position is not one that this version can read";
        return Ok(Reading::Again(Discontinuity::OtherData(reason.to_owned())));
    };
    if let Some(reason) = reason_it_is_rebuilt(snapshot, &position)? {
        return Ok(Reading::Again(Discontinuity::Rebuilt(reason.to_owned())));
    }

    let (has_key, has_cursor, from) =
        (!request.key.is_empty(), !request.cursor.is_empty(), position.version);
    let Some(commits) = commits::read(&snapshot.folder, from + 1..=snapshot.version)? else {
        let reason = format!("the source's log no longer goes back to version {from}");
        return if has_key {
            Ok(Reading::Again(Discontinuity::Rebuilt(reason)))
        } else {
            Err(needs_key(&reason))
        };
    };
    let rewrite = commits.iter().zip(from + 1..).find(|(commit, _)| commit.removes_rows());
    if let Some((commit, version)) = rewrite.filter(|_| !has_key) {
        let operation = &commit.operation;
        return Err(needs_key(&format!(
            "version {version} of the source ({operation}) has changed or deleted rows"
        )));
    }
    if rewrite.is_some() && !request.infers_deletes {
        warnings.extend(deletes_warning(snapshot, &position, &commits));
    }
    let changed = match rewrite {
        Some(_) => live_files_with_changes(snapshot, &commits),
        None => appended(&commits).cloned().collect(),
    };
    // The host then wants rows that were there before too, and only the cursor finds them.
    if has_cursor && !request.is_caught_up {
        return Ok(Reading::DownTo(changed));
    }
    if rewrite.is_some() {
        return Ok(Reading::Rewritten(changed));
    }
    match are_stored(snapshot, &changed)? {
        true => Ok(Reading::Appended(changed)),
        false if has_key => Ok(Reading::Rewritten(live_files_with_changes(snapshot, &commits))),
        false if has_cursor => Ok(Reading::DownTo(changed)),
        false => Err(needs_key(&format!(
            "the files added after version {from} have been compacted and vacuumed"
        ))),
    }
}

fn needs_key(reason: &str) -> Error {
    Error::configuration(format!("{reason}, and with no key, reading on could double rows"))
        .hint("give the load a key, or rebuild the table with --full-refresh")
}

fn reason_it_is_rebuilt(snapshot: &Snapshot, position: &Position) -> Result<Option<&'static str>> {
    if snapshot.metadata.id != position.table {
        return Ok(Some("the source's table was dropped and made again"));
    }
    let entries = entry_hash(snapshot, position.version)?.zip(position.entry.as_ref());
    let has_diverged =
        snapshot.version < position.version || entries.is_some_and(|(now, then)| now != *then);
    Ok(has_diverged.then_some("the source's table was put back from an earlier copy"))
}

/// The files of the commits that only add rows. A compaction's files hold none that are new.
fn appended(commits: &[Commit]) -> impl Iterator<Item = &Add> {
    let appending = commits.iter().filter(|commit| !commit.removes_rows());
    appending.flat_map(|commit| &commit.added).filter(|file| file.data_change)
}

/// A file that has left the table stays until a vacuum.
fn are_stored(snapshot: &Snapshot, files: &[Add]) -> Result<bool> {
    let (folder, live) =
        (&snapshot.folder, HashSet::<_>::from_iter(snapshot.files.iter().map(Add::id)));
    let left: Vec<_> = files.iter().filter(|file| !live.contains(&file.id())).collect();
    let find = |file: &&Add| folder.find(&name_in(folder, &file.path)?);
    Ok(parallel::map(&left, folder.requests_at_once(), find)?.iter().all(Option::is_some))
}

fn live_files_with_changes(snapshot: &Snapshot, commits: &[Commit]) -> Vec<Add> {
    let mut changed = HashSet::new();
    for commit in commits {
        // A compaction may have moved a changed row into any of its files.
        let moves_changes = commit.removed.iter().any(|file| changed.contains(&file.id()));
        changed
            .extend(commit.added.iter().filter(|it| it.data_change || moves_changes).map(Add::id));
    }
    snapshot.files.iter().filter(|file| changed.contains(&file.id())).cloned().collect()
}

/// A commit that also inserts hides as many of its deletes from the count.
fn deletes_warning(snapshot: &Snapshot, position: &Position, commits: &[Commit]) -> Option<String> {
    let without_deletes = position.rows? + count_rows(appended(commits))?;
    let deleted =
        without_deletes.checked_sub(count_rows(&snapshot.files)?).filter(|rows| *rows > 0)?;
    Some(format!(
        "rows that have left the source, and stay in the target: at least {deleted}; set \
         `delete_missing` to remove or mark them"
    ))
}
