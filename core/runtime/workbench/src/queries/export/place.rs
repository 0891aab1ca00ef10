//! Where an export's files go: a local folder or a bucket. In both, a file appears whole.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use loadline_db::{SCRATCH_PREFIX, create_parent};
use loadline_model::storage::{Listing, ObjectUrl, Store};
use loadline_model::{Cancellation, Error, Params, Result};
use loadline_storage::Bucket;
use tempfile::TempDir;

/// The folder that gets an export's files. Names are relative to it.
pub(super) enum Place {
    Local(PathBuf),
    /// The prefix is empty or ends in `/`.
    Bucket {
        bucket: Bucket,
        prefix: String,
    },
}

pub(super) struct Scratch {
    pub(super) folder: TempDir,
    /// Tells other runs that this one is alive, on a disk that has locks.
    _lock: Option<File>,
}

impl Place {
    /// Also gives the last part of the path.
    pub(super) fn of(path: &Path, storage: &Params) -> Result<(Self, String)> {
        if let Some(url) = ObjectUrl::parse(&path.to_string_lossy())? {
            let (prefix, name) = url.key().split_at(url.key().rfind('/').map_or(0, |at| at + 1));
            let bucket = Bucket::open(&url, storage)?;
            return Ok((Self::Bucket { bucket, prefix: prefix.to_owned() }, name.to_owned()));
        }
        let failed = |error| cannot_write(path, error);
        let folder = fs::canonicalize(create_parent(path)?).map_err(failed)?;
        let name = path.file_name().ok_or_else(|| failed(io::ErrorKind::InvalidFilename.into()))?;
        Ok((Self::Local(folder), name.to_string_lossy().into_owned()))
    }

    /// An empty folder in which to write `name`. A local one is on the same disk, for the rename.
    pub(super) fn scratch(&self, name: &str) -> Result<Scratch> {
        let parent = match self {
            Self::Local(folder) => folder.clone(),
            Self::Bucket { .. } => std::env::temp_dir(),
        };
        remove_leftovers(&parent, name.as_ref());
        let folder = TempDir::with_prefix_in(SCRATCH_PREFIX, &parent);
        let folder = folder.map_err(|error| cannot_write(&parent, error))?;
        let lock = File::open(&folder).ok().filter(|it| it.try_lock().is_ok());
        Ok(Scratch { folder, _lock: lock })
    }

    pub(super) fn put(&self, written: &Path, name: &str, cancel: &Cancellation) -> Result<()> {
        match self {
            Self::Local(folder) => {
                let path = folder.join(name);
                create_parent(&path)?;
                (File::open(written).and_then(|file| file.sync_all()))
                    .and_then(|()| fs::rename(written, &path))
                    .map_err(|error| cannot_write(&path, error))
            }
            Self::Bucket { bucket, prefix } => {
                bucket.upload(written, &format!("{prefix}{name}"), cancel)
            }
        }
    }

    /// At least the files that are in it or in its Hive partitions.
    pub(super) fn files(&self) -> Result<Vec<String>> {
        match self {
            Self::Local(folder) => partitioned_files(folder),
            Self::Bucket { bucket, prefix } => {
                let objects = bucket.list_all(Listing::of(prefix))?.objects;
                let names = objects.iter().filter_map(|it| it.key.strip_prefix(prefix));
                Ok(names.map(str::to_owned).collect())
            }
        }
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        match self {
            Self::Local(folder) => {
                let path = folder.join(name);
                fs::remove_file(&path).map_err(|error| cannot_write(&path, error))
            }
            Self::Bucket { bucket, prefix } => bucket.remove(&format!("{prefix}{name}")),
        }
    }
}

/// The files in a local folder and in its Hive partitions, as paths from it on.
pub(super) fn partitioned_files(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut files = Vec::new();
    for entry in entries.map_err(|error| cannot_write(folder, error))? {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if !path.is_dir() {
            files.push(name);
        } else if name.contains('=') {
            files.extend(partitioned_files(&path)?.iter().map(|file| format!("{name}/{file}")));
        }
    }
    Ok(files)
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::configuration(format!("cannot write `{}`: {error}", path.display()))
}

/// Of exports to this name that were killed.
fn remove_leftovers(folder: &Path, name: &OsStr) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_scratch = entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX);
        let is_in_use = || {
            File::open(entry.path())
                .is_ok_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
        };
        if is_scratch && entry.path().join(name).exists() && !is_in_use() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
