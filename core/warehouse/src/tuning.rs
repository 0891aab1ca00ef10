//! DuckDB's settings for the length of a load.

use std::cell::Cell;

use loadline_db::{Database, Session, is_out_of_memory};
use loadline_engine::{Feed, Write};
use loadline_model::{Error, Result};

use crate::ingest::{VECTOR_SIZE, Volume};

const MIB: u64 = 1 << 20;
const BASE_BYTES: u64 = 192 * MIB;
/// Each thread fills a row group of its own, which takes about this much for each column.
const COLUMN_BYTES: u64 = 2 * MIB;
const THREAD_BYTES: u64 = 32 * MIB;
/// A vector of rows that is larger than this is kept out of the write-ahead log.
const LARGE_VECTOR_BYTES: u64 = 32 * MIB;

const SETTINGS: [&str; 4] = [
    "preserve_insertion_order",
    "disabled_optimizers",
    "checkpoint_threshold",
    "auto_checkpoint_skip_wal_threshold",
];

pub(crate) struct Tuning {
    /// Left alone, DuckDB would take most of the machine's memory before it spills.
    caps_memory: Cell<bool>,
    /// The bytes that the running load is capped at.
    cap: Cell<Option<u64>>,
    /// The settings are the whole database's, so only a transaction that changed them restores them.
    is_applied: Cell<bool>,
}

impl Tuning {
    pub(crate) fn new(database: &Database) -> Self {
        Self {
            caps_memory: Cell::new(database.is_file() && !database.has_memory_limit()),
            cap: Cell::new(None),
            is_applied: Cell::new(false),
        }
    }

    /// Prepares for staging the feed's rows.
    pub(crate) fn apply(&self, session: &Session, feed: &Feed, write: &Write<'_>) -> Result<()> {
        self.is_applied.set(true);
        session.run(&format!("SET preserve_insertion_order = {}", feed.parallelism() == 1))?;
        let stored_columns = write.target.map_or(0, |target| target.columns.len());
        let columns = feed.schema().fields().len().max(stored_columns) as u64;
        self.cap_at(
            session,
            BASE_BYTES + threads(session)? * (THREAD_BYTES + columns * COLUMN_BYTES),
        )
    }

    /// Prepares for writing the staged rows, whose size is now known.
    pub(crate) fn fit(&self, session: &Session, staged: Volume) -> Result<()> {
        self.is_applied.set(true);
        // This optimizer takes time in the square of the columns. It may also put off a fingerprint
        // until after a join, which would then hold the whole rows.
        session.run("SET disabled_optimizers = 'projection_placement'")?;

        let vector_bytes = staged.bytes / staged.rows.max(1) * staged.rows.min(VECTOR_SIZE as u64);
        if vector_bytes < LARGE_VECTOR_BYTES {
            return Ok(());
        }
        // The log copies each vector twice, outside the memory limit. So the commit is a checkpoint,
        // as it is after many rows.
        session.run("SET checkpoint_threshold = '1KiB'")?;
        session.run("SET auto_checkpoint_skip_wal_threshold = 0")?;
        let Some(cap) = self.cap.get() else { return Ok(()) };
        // No part of a vector can spill while a thread reads it, as it is stored and as it is used.
        self.cap_at(session, cap + (2 * threads(session)? * vector_bytes).min(staged.bytes))
    }

    fn cap_at(&self, session: &Session, bytes: u64) -> Result<()> {
        let usual = session.database().default_memory_limit();
        let Some(usual) = usual.filter(|_| self.caps_memory.get()) else { return Ok(()) };
        // DuckDB's limit does not count the rows on their way in, so a load leaves room for those.
        let bytes = bytes.min(usual / 8 * 5);
        self.cap.set(Some(bytes));
        let set = session.run(&format!("SET memory_limit = '{}MiB'", bytes / MIB));
        set.map(drop).map_err(|error| self.relax_after(error))
    }

    pub(crate) fn restore(&self, session: &Session) -> Result<()> {
        if let Some(usual) = self.cap.take().and(session.database().default_memory_limit()) {
            session.run(&format!("SET memory_limit = '{usual}B'"))?;
        }
        if self.is_applied.replace(false) {
            for setting in SETTINGS {
                session.run(&format!("RESET {setting}"))?;
            }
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

fn threads(session: &Session) -> Result<u64> {
    session.count("SELECT current_setting('threads')")
}
