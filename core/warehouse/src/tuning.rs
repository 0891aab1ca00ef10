//! DuckDB's settings for the length of a load.

use std::cell::Cell;

use loadline_db::{Database, Session, is_out_of_memory};
use loadline_engine::{Feed, Write};
use loadline_model::{Error, Result};

const BASE_MIB: usize = 192;
/// Each thread fills a row group of its own, which takes about this much for each column.
const COLUMN_MIB: usize = 2;
const THREAD_MIB: usize = 32;

pub(crate) struct Tuning {
    /// Left alone, DuckDB would take most of the machine's memory before it spills.
    caps_memory: Cell<bool>,
    is_capped: Cell<bool>,
}

impl Tuning {
    pub(crate) fn new(database: &Database) -> Self {
        Self {
            caps_memory: Cell::new(database.is_file() && !database.has_memory_limit()),
            is_capped: Cell::new(false),
        }
    }

    pub(crate) fn apply(&self, session: &Session, feed: &Feed, write: &Write<'_>) -> Result<()> {
        session.run(&format!("SET preserve_insertion_order = {}", feed.parallelism() == 1))?;
        if self.caps_memory.get() {
            let threads = session.count("SELECT current_setting('threads')")? as usize;
            let columns = feed
                .schema()
                .fields()
                .len()
                .max(write.target.map_or(0, |target| target.columns.len()));
            let limit = BASE_MIB + threads * (THREAD_MIB + columns * COLUMN_MIB);
            self.is_capped.set(true);
            session
                .run(&format!("SET memory_limit = '{limit}MiB'"))
                .map_err(|error| self.relax_after(error))?;
        }
        Ok(())
    }

    pub(crate) fn restore(&self, session: &Session) -> Result<()> {
        if self.is_capped.replace(false) {
            session.run("RESET memory_limit")?;
        }
        session.run("RESET preserve_insertion_order").map(drop)
    }

    /// The cap is Loadline's own guess, so a load that it stops is retried without it.
    pub(crate) fn relax_after(&self, error: Error) -> Error {
        if is_out_of_memory(&error) && self.is_capped.get() && self.caps_memory.replace(false) {
            return Error::transient("the load needs more memory than usual")
                .hint("set --memory-limit");
        }
        error
    }
}
