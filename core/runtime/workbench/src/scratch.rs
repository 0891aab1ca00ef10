//! The names of what lasts only as long as a load.

use loadline_db::Session;
use loadline_model::Result;

/// A column that numbers the staged rows in the source's order.
pub(crate) const ORDINAL: &str = "_loadline_ordinal";

/// The source's own rows, where they have yet to be shaped.
pub(crate) const RAW: &str = "temp.main._loadline_raw";
/// The rows that are to join the target.
pub(crate) const STAGE: &str = "temp.main._loadline_stage";
/// Those of them that are new or differ.
pub(crate) const CHANGES: &str = "temp.main._loadline_changes";
/// The target's keys that were not staged.
pub(crate) const MISSING: &str = "temp.main._loadline_missing";
/// The source's keys.
pub(crate) const KEYS: &str = "temp.main._loadline_keys";
/// The stored rows that no row matches after a change of definition.
pub(crate) const UNMATCHED: &str = "temp.main._loadline_unmatched";
/// Which item each split is of.
pub(crate) const SPLITS: &str = "temp.main._loadline_splits";
/// The ordinals of the staged rows that were not edited.
pub(crate) const UNCHANGED: &str = "temp.main._loadline_unchanged";

/// Frees their memory, which the commit needs.
pub(crate) fn drop_tables(session: &Session) -> Result<()> {
    let sql = "SELECT 'temp.main.' || table_name FROM duckdb_tables() WHERE temporary";
    let own = [RAW, STAGE, CHANGES, MISSING, KEYS, UNMATCHED, SPLITS, UNCHANGED];
    let temporary = session.rows(sql, &[])?.into_iter().flatten().flatten();
    for table in temporary.filter(|table| own.contains(&table.as_str())) {
        session.run(&format!("DROP TABLE {table}"))?;
    }
    Ok(())
}
