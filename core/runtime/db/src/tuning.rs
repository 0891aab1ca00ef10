//! DuckDB's settings for the length of a load.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use duckdb::Connection;
use loadline_model::{Error, Result};

use crate::error::{is_out_of_memory, translate};

/// The most rows that DuckDB takes at once.
pub const VECTOR_SIZE: usize = 2048;

const MIB: u64 = 1 << 20;
const BLOCK_BYTES: u64 = 256 << 10;
/// Staging needs little but its threads' row groups, and would fill the rest with written blocks.
const STAGING_BYTES: u64 = 96 * MIB;
/// A write also joins and groups. Meanwhile its row groups can spill.
const WRITING_BYTES: u64 = 176 * MIB;
/// A write to a plugin leaves this much of that to the plugin.
const PLUGIN_BYTES: u64 = 32 * MIB;
/// What a `DELETE` needs besides its threads and its marks.
const DELETING_BYTES: u64 = 64 * MIB;
/// Each thread fills a row group of its own, which takes about this much for each column.
const COLUMN_BYTES: u64 = 2 * MIB;
const THREAD_BYTES: u64 = 32 * MIB;
/// DuckDB reads a vector of rows at a time. From this size on, it is most of what a thread takes.
const LARGE_VECTOR_BYTES: u64 = 32 * MIB;
/// Only as many threads work on large vectors as this holds, but at least one.
const ALL_VECTORS_BYTES: u64 = 256 * MIB;

/// From this many staged rows on, the write's own tables count as large.
const MANY_ROWS: u64 = 1_000_000;

/// How much has been read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Volume {
    /// The rows.
    pub rows: u64,
    /// Their size, as Arrow holds them.
    pub bytes: u64,
}

/// The settings are the whole database's, so loads that run side by side share them.
#[derive(Default)]
pub(crate) struct Shared {
    /// How many loads have changed any.
    loads: usize,
    /// The last of those loads restores these.
    changed: BTreeSet<&'static str>,
    /// The sum of their caps.
    caps: u64,
    /// The memory limit, if they have lowered it.
    limit: Option<u64>,
    /// The highest limit that any load has had.
    pub(crate) highest_limit: Option<u64>,
}

pub(crate) struct Tuning {
    /// The database's limit, unless the user chose it.
    usual_limit: Option<u64>,
    /// Left alone, DuckDB would take most of the machine's memory before it spills.
    caps_memory: Cell<bool>,
    writes_to_plugin: bool,
    /// The bytes that the running load is capped at.
    cap: Cell<Option<u64>>,
    is_loading: Cell<bool>,
    /// What the running load's threads take, which is a part of each cap.
    all_threads_bytes: Cell<u64>,
    /// The most that the marks of the transaction's deleted rows take, in each table.
    marks: RefCell<BTreeMap<String, u64>>,
    shared: Arc<Mutex<Shared>>,
}

impl Tuning {
    pub(crate) fn new(
        usual_limit: Option<u64>,
        can_spill: bool,
        writes_to_plugin: bool,
        shared: Arc<Mutex<Shared>>,
    ) -> Self {
        Self {
            usual_limit,
            caps_memory: Cell::new(can_spill),
            writes_to_plugin,
            cap: Cell::new(None),
            is_loading: Cell::new(false),
            all_threads_bytes: Cell::new(0),
            marks: RefCell::default(),
            shared,
        }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn for_staging(
        &self,
        connection: &Connection,
        columns: u64,
        keeps_order: bool,
    ) -> Result<()> {
        self.set(connection, "preserve_insertion_order", keeps_order)?;
        // A filter would gather a few long rows at a time into a whole vector, outside the limit.
        self.set(connection, "enable_caching_operators", false)?;
        self.all_threads_bytes.set(threads(connection)? * (THREAD_BYTES + columns * COLUMN_BYTES));
        self.cap_at(connection, STAGING_BYTES + self.all_threads_bytes.get())
    }

    /// A column of a row group begins with small segments, which cannot spill. In a temporary table
    /// they would add up to a byte for every three cells.
    pub(crate) fn for_large_tables(&self, connection: &Connection) -> Result<()> {
        self.set(connection, "initial_column_segment_size", BLOCK_BYTES)
    }

    pub(crate) fn for_writing(&self, connection: &Connection, staged: Volume) -> Result<()> {
        // This optimizer takes time in the square of the columns. It may also put off a fingerprint
        // until after a join, which would then hold the whole rows.
        self.set(connection, "disabled_optimizers", "projection_placement")?;

        // Else the blocks that make way for a hash table stay with the process, beside that table.
        self.set(connection, "allocator_bulk_deallocation_flush_threshold", "8MiB")?;
        if staged.rows >= MANY_ROWS {
            self.for_large_tables(connection)?;
        }
        let left = if self.writes_to_plugin { PLUGIN_BYTES } else { 0 };
        let threads = threads(connection)?;
        self.raise_cap(connection, WRITING_BYTES - left + threads * THREAD_BYTES)?;

        let vector_bytes = staged.bytes / staged.rows.max(1) * staged.rows.min(VECTOR_SIZE as u64);
        if vector_bytes < LARGE_VECTOR_BYTES {
            return self.set(connection, "enable_caching_operators", true);
        }
        // The write-ahead log copies each vector twice, outside the limit. So the commit is a
        // checkpoint, as it is after many rows.
        self.set(connection, "checkpoint_threshold", "1KiB")?;
        self.set(connection, "auto_checkpoint_skip_wal_threshold", 0)?;
        let threads = threads.min(ALL_VECTORS_BYTES / vector_bytes).max(1);
        self.set(connection, "threads", threads)?;
        // No part of a vector can spill while a thread reads it, as it is stored and as it is used.
        self.raise_cap(connection, WRITING_BYTES + 2 * threads * vector_bytes)
    }

    /// Whether the cap leaves room for this many more bytes of marks.
    pub(crate) fn holds_marks(&self, bytes: u64) -> bool {
        self.cap.get().is_none_or(|cap| self.deleting_bytes() + bytes <= cap)
    }

    /// Makes room for more marks in a table, whose marks can take `most` bytes in all.
    pub(crate) fn for_deleting(
        &self,
        connection: &Connection,
        table: &str,
        bytes: u64,
        most: u64,
    ) -> Result<()> {
        let earlier = self.marks.borrow().get(table).copied().unwrap_or(0);
        self.marks.borrow_mut().insert(table.to_owned(), most.min(earlier + bytes).max(earlier));
        self.raise_cap(connection, self.deleting_bytes())
    }

    fn deleting_bytes(&self) -> u64 {
        DELETING_BYTES + self.all_threads_bytes.get() + self.all_marks_bytes()
    }

    fn all_marks_bytes(&self) -> u64 {
        self.marks.borrow().values().sum()
    }

    fn set(&self, connection: &Connection, name: &'static str, value: impl Display) -> Result<()> {
        let mut shared = self.shared();
        shared.loads += usize::from(!self.is_loading.replace(true));
        shared.changed.insert(name);
        run(connection, &format!("SET {name} = '{value}'"))
    }

    fn raise_cap(&self, connection: &Connection, bytes: u64) -> Result<()> {
        match self.cap.get() {
            Some(cap) if cap < bytes => self.cap_at(connection, bytes),
            _ => Ok(()),
        }
    }

    fn cap_at(&self, connection: &Connection, bytes: u64) -> Result<()> {
        let Some(usual) = self.usual_limit else { return Ok(()) };
        let mut shared = self.shared();
        let bytes = if self.caps_memory.get() { bytes } else { usual };
        shared.caps = shared.caps + bytes - self.cap.replace(Some(bytes)).unwrap_or(0);
        // DuckDB's limit does not count the rows on their way in, so a load leaves room for those.
        // The marks get theirs all the same, since a `DELETE` that lacks it may not be retried.
        let most = usual.min(usual / 8 * 5 + self.all_marks_bytes());
        let wanted = shared.caps.min(if self.caps_memory.get() { most } else { usual });
        // Another load may be using all that it was given.
        let limit = wanted.max(shared.limit.unwrap_or(0));
        shared.limit = Some(limit);
        shared.highest_limit = shared.highest_limit.max(Some(limit));
        set_limit(connection, limit).map_err(|error| self.relax_after(error))
    }

    pub(crate) fn restore(&self, connection: &Connection) -> Result<()> {
        self.marks.take();
        let mut shared = self.shared();
        shared.caps -= self.cap.take().unwrap_or(0);
        shared.loads -= usize::from(self.is_loading.take());
        if shared.loads > 0 {
            return Ok(());
        }
        if let Some(usual) = shared.limit.take().and(self.usual_limit) {
            run(connection, &format!("SET memory_limit = '{usual}B'"))?;
        }
        for setting in std::mem::take(&mut shared.changed) {
            run(connection, &format!("RESET {setting}"))?;
        }
        Ok(())
    }

    /// The cap is Loadline's own guess, so a load that it stops is retried without it.
    pub(crate) fn relax_after(&self, error: Error) -> Error {
        if is_out_of_memory(&error) && self.cap.get().is_some() && self.caps_memory.replace(false) {
            return Error::transient("the load needs more memory than usual")
                .hint("set --memory-limit");
        }
        error
    }
}

fn threads(connection: &Connection) -> Result<u64> {
    let sql = "SELECT current_setting('threads')";
    connection.query_row(sql, [], |row| row.get(0)).map_err(translate)
}

pub(crate) fn set_limit(connection: &Connection, bytes: u64) -> Result<()> {
    run(connection, &format!("SET memory_limit = '{}MiB'", bytes / MIB))
}

fn run(connection: &Connection, sql: &str) -> Result<()> {
    tracing::debug!("{sql}");
    connection.execute_batch(sql).map_err(translate)
}

#[cfg(test)]
mod tests {
    use crate::{Database, OpenOptions};

    #[test]
    fn all_of_a_large_temporary_table_can_spill() {
        let session = Database::scratch(&OpenOptions::default()).unwrap().session().unwrap();
        session.tune_for_large_tables().unwrap();
        let columns: String = (0..20).map(|it| format!(", TRUE AS c{it}")).collect();
        session
            .run(&format!("CREATE TEMP TABLE t AS SELECT 1{columns} FROM range(2_000_000)"))
            .unwrap();
        session.run("SET memory_limit = '2MiB'").unwrap();
        let used = session.count("SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()");
        assert!(used.unwrap() <= 2 << 20);
    }
}
