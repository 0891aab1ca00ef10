//! Keeps one process from opening a file twice. DuckDB's file lock does not, and two instances
//! on one file lose committed rows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static OPEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// The sole right to open a file, until it is dropped.
pub(crate) struct Claim(PathBuf);

impl Claim {
    pub(crate) fn take(canonical: &Path) -> Option<Self> {
        let is_free = open_files().insert(canonical.to_owned());
        is_free.then(|| Self(canonical.to_owned()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        open_files().remove(&self.0);
    }
}

fn open_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}
