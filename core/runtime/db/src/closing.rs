//! Keeps the closing of a file within the memory that its loads had.
//!
//! The closing checkpoint rewrites the row groups that have lost many rows, and with no cap it would
//! hold them all.

use std::path::{Path, PathBuf};

use duckdb::Connection;
use loadline_model::Result;

use crate::error::translate;
use crate::memory;
use crate::options::{OpenOptions, open_file};
use crate::tuning::set_limit;

/// It must be dropped after the file's last connection, and before its claim.
pub(crate) struct Closing {
    written_file: Option<PathBuf>,
    is_capped: bool,
}

impl Closing {
    pub(crate) fn new(written_file: Option<PathBuf>) -> Self {
        Self { written_file, is_capped: false }
    }

    pub(crate) fn cap(&mut self, connection: &Connection, limit: Option<u64>) {
        let limit = limit.filter(|_| self.written_file.is_some());
        self.is_capped = limit.is_some_and(|bytes| set_limit(connection, bytes).is_ok());
    }
}

impl Drop for Closing {
    /// The cap is only a guess, and a user who copies the file may not take its log along.
    fn drop(&mut self) {
        let Some(path) = self.written_file.as_ref().filter(|_| self.is_capped) else { return };
        if has_log(path)
            && path.exists()
            && let Err(error) = checkpoint_without_cap(path)
        {
            tracing::info!("the last commits stay in the log of `{}`: {error}", path.display());
        }
    }
}

fn checkpoint_without_cap(path: &Path) -> Result<()> {
    let connection = open_file(path, &OpenOptions::default())?;
    memory::fit_container(&connection).map_err(translate)?;
    connection.execute_batch("CHECKPOINT").map_err(translate)
}

/// Whether some commits are only in the file's write-ahead log.
fn has_log(path: &Path) -> bool {
    path.with_added_extension("wal").exists()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Database;

    #[test]
    fn a_checkpoint_that_fails_under_a_loads_cap_leaves_no_log() {
        let folder = tempfile::tempdir().unwrap();
        let (path, options) = (folder.path().join("a.duckdb"), OpenOptions::default());
        let session = Database::open(&path, &options).unwrap().session().unwrap();
        session.tune_for_staging(1, true).unwrap();
        session.run("CREATE TABLE t AS SELECT 1").unwrap();
        session.restore_settings().unwrap();
        session.run("SET debug_checkpoint_abort = 'before_header'").unwrap();

        assert!(has_log(&path));
        drop(session);
        assert!(!has_log(&path));
        let session = Database::open(&path, &options).unwrap().session().unwrap();
        assert_eq!(session.count("FROM t").unwrap(), 1);
    }
}
