//! Opening a database: creating its file, and waiting for its lock.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use duckdb::Connection;
use loadline_model::{Error, ErrorKind, Result};

use crate::claim::Claim;
use crate::closing::Closing;
use crate::error::translate;
use crate::memory;
use crate::options::{OpenOptions, checked_config, config, open_file};
use crate::tuning::{self, Tuning};

/// Begins the name of a folder in which a file is made. The dot hides it from a load that watches.
pub const SCRATCH_PREFIX: &str = ".loadline-";

const LOCK_POLL: Duration = Duration::from_millis(20);
const QUIET_WAIT: Duration = Duration::from_secs(2);

/// An open database. It closes, and frees its file, when its last session has gone.
#[derive(Clone)]
pub struct Database {
    instance: Arc<Instance>,
    catalog: String,
}

struct Instance {
    // Fields drop in order: the database closes before its claim is released.
    root: Mutex<Connection>,
    closing: Closing,
    claim: Option<Claim>,
    commits: Mutex<()>,
    /// How many catalogs have been added.
    annexes: AtomicUsize,
    /// In bytes, to fit the machine or the container, unless the user chose a limit.
    default_memory_limit: Option<u64>,
    is_scratch: bool,
    tuned: Arc<Mutex<tuning::Shared>>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let (Ok(root), Ok(tuned)) = (self.root.get_mut(), self.tuned.lock()) {
            self.closing.cap(root, tuned.highest_limit);
        }
    }
}

impl Database {
    /// A database that lasts as long as the process.
    pub fn in_memory(options: &OpenOptions) -> Result<Self> {
        let root =
            config(options).and_then(Connection::open_in_memory_with_flags).map_err(translate)?;
        Self::prepare(root, None, false, options)
    }

    /// A database for work in passing. Past a load's usual memory it spills to the system's temporary
    /// folder, and DuckDB removes that when it closes.
    pub fn scratch(options: &OpenOptions) -> Result<Self> {
        let spill =
            tempfile::TempDir::with_prefix("loadline-").map(|unique| unique.path().to_owned());
        let spill = spill.map_err(|error| {
            Error::configuration(format!("cannot use the temporary folder: {error}"))
                .hint("set TMPDIR to a folder that can be written")
        })?;
        let root = checked_config(options)?
            .with("temp_directory", spill.to_string_lossy())
            .and_then(Connection::open_in_memory_with_flags);
        Self::prepare(root.map_err(translate)?, None, true, options)
    }

    /// Opens a file, which is created with its folder if need be.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let opened = || {
            checked_config(options)?;
            if !options.read_only && !path.exists() {
                create(path)?;
            }
            Self::wait_for(&fs::canonicalize(path).map_err(Error::configuration)?, options)
        };
        opened().map_err(|error| {
            error.context(format!("cannot open the database `{}`", path.display()))
        })
    }

    fn wait_for(path: &Path, options: &OpenOptions) -> Result<Self> {
        let started = Instant::now();
        let mut has_warned = false;
        loop {
            let holder = match Self::try_open(path, options) {
                Err(locked) if locked.kind == ErrorKind::Transient => locked,
                done => return done,
            };
            if started.elapsed() >= options.lock_timeout {
                return Err(holder
                    .hint("close the program that holds it, or wait longer with --lock-timeout"));
            }
            if !has_warned && started.elapsed() >= QUIET_WAIT {
                tracing::warn!("waiting for `{}`: {}", path.display(), holder.message);
                has_warned = true;
            }
            options.cancellation.check()?;
            thread::sleep(LOCK_POLL);
        }
    }

    fn try_open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let claim = Claim::take(path)
            .ok_or_else(|| Error::transient("it is locked by this same process"))?;
        Self::prepare(open_file(path, options)?, Some(claim), false, options)
    }

    fn prepare(
        root: Connection,
        claim: Option<Claim>,
        is_scratch: bool,
        options: &OpenOptions,
    ) -> Result<Self> {
        // Results must not depend on the machine's zone or locale.
        root.execute_batch("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
            .map_err(translate)?;
        if options.forbids_downloads {
            root.execute_batch("SET GLOBAL autoinstall_known_extensions = false")
                .map_err(translate)?;
        }
        let catalog =
            root.query_row("SELECT current_database()", [], |row| row.get(0)).map_err(translate)?;
        let default_memory_limit = match options.memory_limit {
            Some(_) => None,
            None => Some(memory::fit_container(&root).map_err(translate)?),
        };
        let written_file = claim.as_ref().filter(|_| !options.read_only).map(|it| it.path().into());
        let instance = Arc::new(Instance {
            root: Mutex::new(root),
            closing: Closing::new(written_file),
            claim,
            commits: Mutex::default(),
            annexes: AtomicUsize::default(),
            default_memory_limit,
            is_scratch,
            tuned: Arc::default(),
        });
        Ok(Self { instance, catalog })
    }

    /// An empty catalog in memory, which shares this database's threads and memory limit.
    pub fn annex(&self) -> Result<Self> {
        let catalog = format!("annex_{}", self.instance.annexes.fetch_add(1, Ordering::Relaxed));
        self.connect()?
            .execute_batch(&format!("ATTACH ':memory:' AS {catalog}"))
            .map_err(translate)?;
        Ok(Self { instance: self.instance.clone(), catalog })
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        let root = self.instance.root.lock().unwrap_or_else(PoisonError::into_inner);
        root.try_clone().map_err(translate)
    }

    /// Waits for the turn to commit. The file's lock keeps other processes out, and this keeps out
    /// the other sessions of this one.
    pub fn lock_commits(&self) -> MutexGuard<'_, ()> {
        self.instance.commits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its file's full path, if it has a file.
    pub fn path(&self) -> Option<&Path> {
        self.instance.claim.as_ref().map(Claim::path)
    }

    /// Whether `path` is this database's file.
    pub fn is_at(&self, path: &Path) -> bool {
        self.instance
            .claim
            .as_ref()
            .is_some_and(|claim| fs::canonicalize(path).is_ok_and(|path| path == claim.path()))
    }

    /// Whether it has a file, and so outlives the process.
    pub fn is_file(&self) -> bool {
        self.instance.claim.is_some()
    }

    /// The name by which SQL knows it.
    pub fn catalog(&self) -> &str {
        &self.catalog
    }

    /// The settings of one of its sessions.
    pub(crate) fn tuning(&self) -> Tuning {
        let Instance { default_memory_limit, is_scratch, tuned, .. } = &*self.instance;
        let can_spill = self.is_file() || *is_scratch;
        Tuning::new(*default_memory_limit, can_spill, *is_scratch, tuned.clone())
    }
}

/// Creates the folder that a file is to be in, and gives it.
pub fn create_parent(file: &Path) -> Result<&Path> {
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let failed = |error| {
        Error::configuration(format!("cannot create the folder `{}`: {error}", folder.display()))
    };
    fs::create_dir_all(folder).map(|()| folder).map_err(failed)
}

/// Builds the file elsewhere and moves it in, so that neither a crash nor a second process
/// leaves one that is half made.
fn create(path: &Path) -> Result<()> {
    let scratch = tempfile::TempDir::with_prefix_in(SCRATCH_PREFIX, create_parent(path)?)
        .map_err(Error::configuration)?;
    let new = scratch.path().join("new.duckdb");
    drop(
        config(&OpenOptions::default())
            .and_then(|config| Connection::open_with_flags(&new, config))
            .map_err(translate)?,
    );
    let moved =
        tempfile::TempPath::try_from_path(new).and_then(|new| Ok(new.persist_noclobber(path)?));
    match moved {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::configuration(error))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_process_opens_a_file_once_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let (path, options) = (folder.path().join("new/a.duckdb"), OpenOptions::default());
        let session = Database::open(&path, &options).unwrap().session().unwrap();

        let other_spelling = folder.path().join("new/../new/a.duckdb");
        assert!(
            Database::open(&other_spelling, &options).err().unwrap().message.contains("locked")
        );
        drop(session);
        assert!(Database::open(&other_spelling, &options).unwrap().is_at(&path));
    }

    #[test]
    fn a_data_file_is_no_database() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("orders.csv");
        fs::write(&path, "id\n1\n").unwrap();
        assert!(Database::open(&path, &OpenOptions::default()).is_err());
        assert_eq!(fs::read_to_string(path).unwrap(), "id\n1\n");
    }
}
