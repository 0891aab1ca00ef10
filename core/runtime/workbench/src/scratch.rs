//! The names of what lasts only as long as a load.

pub(crate) use loadline_bridge::ORDINAL;
use loadline_db::Session;
use loadline_model::{Result, changes};

/// Set on a staged row that fails `where`, and is there only to take its key's row away.
pub(crate) const DROPPED: &str = "_loadline_dropped";

/// The copy of a target that lies behind a link, or the rows that are to replace it.
pub(crate) const TARGET: &str = "temp.main._loadline_target";
/// A few columns of such a target.
pub(crate) const NARROW: &str = "temp.main._loadline_narrow";
/// The source's own rows, where they have yet to be shaped.
pub(crate) const RAW: &str = "temp.main._loadline_raw";
/// The rows that are to join the target.
pub(crate) const STAGE: &str = "temp.main._loadline_stage";
/// Those of them that are new or differ.
pub(crate) const CHANGES: &str = "temp.main._loadline_changes";
/// The target's keys that were not staged.
pub(crate) const MISSING: &str = "temp.main._loadline_missing";
/// The stored keys whose rows have stopped passing `where`.
pub(crate) const LEAVING: &str = "temp.main._loadline_leaving";
/// The source's keys.
pub(crate) const KEYS: &str = "temp.main._loadline_keys";
/// The stored rows that no row matches after a change of definition, or the ids that differ in a comparison.
pub(crate) const UNMATCHED: &str = "temp.main._loadline_unmatched";
/// The items whose row hashes are to change.
pub(crate) const ITEMS: &str = "temp.main._loadline_items";
/// Which item each split is of.
pub(crate) const SPLITS: &str = "temp.main._loadline_splits";
/// The ordinals of the staged rows that were not edited.
pub(crate) const UNCHANGED: &str = "temp.main._loadline_unchanged";

/// For each staged change, the earlier row that it takes its unchanged values from.
pub(crate) const LINKS: &str = "temp.main._loadline_links";
/// Those of them for one column, followed to a row that has a value.
pub(crate) const GIVERS: &str = "temp.main._loadline_givers";
/// The updates that a log shows as a delete and an insert.
pub(crate) const PARTED: &str = "temp.main._loadline_parted";
/// The last change of each version, and when its first committed.
pub(crate) const SPANS: &str = "temp.main._loadline_spans";
/// The versions that a batch of changes gives to a history.
pub(crate) const VERSIONS: &str = "temp.main._loadline_versions";

/// All of a source's rows, while they are compared.
pub(crate) const WHOLE_SOURCE: &str = "temp.main._loadline_source";
/// The hashes of both sides' rows.
pub(crate) const DIGESTS: &str = "temp.main._loadline_digests";
/// The ids of the rows that the next run will read.
pub(crate) const EXCUSED: &str = "temp.main._loadline_excused";

/// Frees their memory, which the commit needs.
pub(crate) fn drop_tables(session: &Session) -> Result<()> {
    let sql = "SELECT 'temp.main.' || table_name FROM duckdb_tables() WHERE temporary";
    let own = [
        NARROW, RAW, STAGE, CHANGES, MISSING, LEAVING, KEYS, UNMATCHED, ITEMS, SPLITS, UNCHANGED,
        LINKS, GIVERS, PARTED, SPANS, VERSIONS,
    ];
    let temporary = session.rows(sql, &[])?.into_iter().flatten().flatten();
    for table in temporary.filter(|table| own.contains(&table.as_str())) {
        session.run(&format!("DROP TABLE {table}"))?;
    }
    Ok(())
}

/// Whether a staged column is there only for the write, and is none of the target's.
pub(crate) fn is_scratch(column: &str) -> bool {
    [ORDINAL, DROPPED].contains(&column) || changes::COLUMNS.contains(&column)
}
