//! Deletes rows from a table of any size, within a load's cap on memory.
//!
//! Until the commit, DuckDB keeps a mark for each row of every vector that has lost one, and cannot
//! spill those. A `DELETE` that runs out of memory may also leave marks that no rollback removes, so
//! that a retry conflicts with them. Therefore the room is made beforehand.

use loadline_model::Result;

use crate::session::Session;
use crate::tuning::VECTOR_SIZE;

/// The room for each row of a table. Half is for its mark, and half for those of rows that were
/// deleted earlier and are still stored.
const ROW_BYTES: u64 = 16;

impl Session {
    /// Deletes the rows `t` that meet a condition, and counts them.
    pub fn delete(&self, table: &str, condition: &str) -> Result<u64> {
        let rows = format!("FROM {table} t WHERE {condition}");
        self.make_room(table, &rows)?;
        self.run(&format!("DELETE {rows}"))
    }

    /// Deletes the rows `t` that meet a condition with any row `s` of the `others`, and counts them.
    pub fn delete_matching(&self, table: &str, others: &str, condition: &str) -> Result<u64> {
        self.make_room(table, &format!("FROM {table} t, {others} s WHERE {condition}"))?;
        self.run(&format!("DELETE FROM {table} t USING {others} s WHERE {condition}"))
    }

    fn make_room(&self, table: &str, deleted: &str) -> Result<()> {
        let most = ROW_BYTES * self.count(&format!("SELECT count(*) FROM {table}"))?;
        let bytes = match self.tuning.holds_marks(most) {
            true => most,
            // DuckDB would fill spare room with the blocks that it reads.
            false => {
                let rows = self.count(&format!("SELECT count(*) {deleted}"))?;
                rows.saturating_mul(VECTOR_SIZE as u64 * ROW_BYTES)
            }
        };
        self.tuning.for_deleting(self.connection(), table, bytes.min(most), most)
    }
}

#[cfg(test)]
mod tests {
    use loadline_model::Cancellation;

    use crate::{Database, OpenOptions, Session, Transaction, Volume};

    fn limit(session: &Session) -> String {
        session.text("SELECT current_setting('memory_limit')").unwrap().unwrap()
    }

    #[test]
    fn a_large_table_gets_room_for_scattered_deletes_only() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("a.duckdb"), &OpenOptions::default());
        let session = database.unwrap().session().unwrap();
        session.run("SET threads = 2").unwrap();
        session.run("CREATE TABLE big AS SELECT range AS id FROM range(40_000_000)").unwrap();

        let transaction = Transaction::begin(&session, &Cancellation::default()).unwrap();
        session.tune_for_staging(1, true).unwrap();
        session.tune_for_writing(Volume::default()).unwrap();
        let usual = limit(&session);
        assert_eq!(session.delete("big", "id = 1").unwrap(), 1);
        assert_eq!(limit(&session), usual);

        let ids = "(SELECT range * 2000 AS id FROM range(20_000))";
        assert_eq!(session.delete_matching("big", ids, "s.id = t.id").unwrap(), 20_000);
        transaction.commit().unwrap();
        assert_eq!(session.count("SELECT count(*) FROM big").unwrap(), 39_979_999);
    }
}
