//! Removes the files in a table's folder that no recent version needs.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use loadline_sdk::chrono::Utc;
use loadline_sdk::destination::Maintained;
use loadline_sdk::storage::Object;
use loadline_sdk::{Cancellation, Result, TableName};

use super::lake::Lake;
use super::manifest::{self, OWN_FOLDER};
use super::patch::version_in;
use super::stored::Stored;
use crate::data::writer::UNCOMMITTED_FILES_STAY;
use crate::folder::Folder;
use crate::log::actions::{Remove, name_in};
use crate::log::commits::{self, LOG_FOLDER};
use crate::log::snapshot::Snapshot;
use crate::parallel;

pub(super) fn vacuum(
    lake: &Lake,
    name: &TableName,
    keep: Duration,
    cancellation: &Cancellation,
) -> Result<Maintained> {
    // The files are listed before the log is read, so the log knows of every committed one.
    let folder = lake.read_for_upkeep(name)?.folder.clone();
    let mut files = folder.list_deep()?;
    let stored = lake.read_for_upkeep(name)?;
    let Some(snapshot) = &stored.snapshot else { return Ok(Maintained::default()) };
    let uses = Uses::of(&stored, snapshot, &files, keep)?;
    files.retain(|file| uses.can_remove(file));

    parallel::map(&files, folder.requests_at_once(), |file| {
        cancellation.check().and_then(|()| folder.remove(&file.key))
    })?;
    let mut done = Maintained::default();
    done.files_removed = files.len() as u64;
    done.bytes_removed = files.iter().map(|file| file.size).sum();
    Ok(done)
}

/// Who needs which file. Times are in milliseconds since 1970.
#[derive(Default)]
struct Uses {
    /// In lower case. On a disk that ignores case, the partitions `a` and `A` share one folder.
    live: HashSet<String>,
    /// When each file last left the table.
    removed_at: HashMap<String, i64>,
    /// The folders of tables that someone has put inside this one.
    inner_tables: Vec<String>,
    /// The manifest's number, if the log names one.
    manifest: Option<i64>,
    /// The table's latest.
    version: u64,
    /// What was last used before this can go.
    expiry: i64,
    /// The same for a file that no commit names, which may be a running load's.
    uncommitted_expiry: i64,
}

fn time_before(age: Duration) -> i64 {
    Utc::now().timestamp_millis().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
}

impl Uses {
    fn of(stored: &Stored, snapshot: &Snapshot, files: &[Object], keep: Duration) -> Result<Self> {
        let (folder, own_folder) = (&stored.folder, stored.folder.child(OWN_FOLDER));
        let inner_table = |file: &Object| {
            Some(file.key.split_once(&format!("/{LOG_FOLDER}/"))?.0.to_owned() + "/")
        };
        let mut uses = Self {
            inner_tables: files.iter().filter_map(inner_table).collect(),
            manifest: stored.is_named.then_some(stored.number),
            version: snapshot.version,
            expiry: time_before(keep),
            uncommitted_expiry: time_before(keep.max(UNCOMMITTED_FILES_STAY)),
            ..Self::default()
        };
        uses.inner_tables.dedup();
        for file in &snapshot.files {
            uses.live.insert(name_in(folder, &file.path)?.to_lowercase());
        }
        for table in stored.manifest.own_tables.values().flat_map(|tables| tables.values()) {
            for file in &table.files {
                let name = name_in(&own_folder, &file.path)?.to_lowercase();
                uses.live.insert(format!("{OWN_FOLDER}/{name}"));
            }
        }
        let forgotten = match keep > snapshot.retention {
            true => removed_since(snapshot, files, uses.expiry)?,
            false => Vec::new(),
        };
        for file in snapshot.read_tombstones()?.iter().chain(&forgotten) {
            // A file outside the folder is not ours to remove.
            let Ok(name) = name_in(folder, &file.path) else { continue };
            let at = uses.removed_at.entry(name.to_lowercase()).or_default();
            *at = file.deletion_timestamp.unwrap_or(0).max(*at);
        }
        Ok(uses)
    }

    fn can_remove(&self, file: &Object) -> bool {
        let (name, written_at) = (file.key.as_str(), file.modified.timestamp_millis());
        let folded = name.to_lowercase();
        if self.live.contains(&folded) || self.inner_tables.iter().any(|it| name.starts_with(it)) {
            return false;
        }
        if let Some(removed_at) = self.removed_at.get(&folded) {
            return *removed_at <= self.expiry;
        }
        let own = name.strip_prefix(OWN_FOLDER).and_then(|rest| rest.strip_prefix('/'));
        if let Some(number) = own.and_then(manifest::number_in) {
            // A transaction that began from an earlier manifest can no longer commit.
            return self.manifest.is_some_and(|latest| number < latest)
                && written_at <= self.expiry;
        }
        let is_hidden = |part: &str| part.starts_with(['_', '.']) && !part.contains('=');
        let is_data = name.ends_with(".parquet") && !name.split('/').any(is_hidden);
        // A cluster's file names the version that it was meant for, which another commit has taken.
        let is_abandoned = version_in(name).is_some_and(|version| version <= self.version);
        let expiry = if is_abandoned { self.expiry } else { self.uncommitted_expiry };
        (is_data || Folder::is_unfinished(name)) && written_at <= expiry
    }
}

/// A checkpoint drops a tombstone after the table's own retention, and then only its commit has it.
fn removed_since(snapshot: &Snapshot, files: &[Object], time: i64) -> Result<Vec<Remove>> {
    let version = |file: &Object| {
        file.key.strip_prefix(LOG_FOLDER)?.strip_prefix('/')?.strip_suffix(".json")?.parse().ok()
    };
    let recent = files.iter().filter(|file| file.modified.timestamp_millis() > time);
    let Some(first) = recent.filter_map(version).min() else { return Ok(Vec::new()) };
    let commits = commits::read(&snapshot.folder, first..=snapshot.version)?;
    Ok(commits.into_iter().flatten().flat_map(|commit| commit.removed).collect())
}

#[cfg(test)]
mod tests {
    use loadline_sdk::chrono::DateTime;

    use super::*;

    #[test]
    fn only_what_no_reader_and_no_running_load_can_need_is_removed() {
        let (old, recent, new) = (10, 50, 200);
        let uses = Uses {
            live: ["live.parquet".into(), format!("_loadline/{:020}-live.parquet", 4)].into(),
            removed_at: [("live.parquet", old), ("gone.parquet", recent), ("left.parquet", new)]
                .map(|(name, at)| (name.to_owned(), at))
                .into(),
            inner_tables: vec!["inner/".into()],
            manifest: Some(5),
            version: 7,
            expiry: 100,
            uncommitted_expiry: 20,
        };
        let own = |number: i64, ending: &str| format!("_loadline/{number:020}{ending}");
        for (name, written_at, is_removed) in [
            ("live.parquet".into(), old, false),
            ("LIVE.parquet".into(), old, false),
            ("gone.parquet".into(), recent, true),
            ("left.parquet".into(), old, false),
            ("running.parquet".into(), recent, false),
            ("part-v7-overtaken.parquet".into(), recent, true),
            ("part-v8-running.parquet".into(), recent, false),
            ("_day=1/killed.parquet".into(), old, true),
            ("_delta_log/.loadline-1".into(), old, true),
            ("_delta_log/1.checkpoint.parquet".into(), old, false),
            ("inner/a.parquet".into(), old, false),
            ("README.md".into(), old, false),
            ("_loadline/latest".into(), old, false),
            (own(4, ".json"), recent, true),
            (own(4, "-live.parquet"), old, false),
            (own(4, "-replaced.parquet"), recent, true),
            (own(5, ".json"), old, false),
            (own(5, "-running.parquet"), old, false),
        ] {
            let written_at = DateTime::from_timestamp_millis(written_at).unwrap();
            assert_eq!(
                uses.can_remove(&Object::new(&name, 1, "", written_at)),
                is_removed,
                "{name}"
            );
        }
    }
}
