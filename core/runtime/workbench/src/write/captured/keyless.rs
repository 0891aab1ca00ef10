//! Applies changes to a table with no key, in which a row is known only by all of its values.

use loadline_bridge::Wanted;
use loadline_db::sql::list;
use loadline_engine::Written;
use loadline_model::Result;

use super::operations::{drop_truncated, is_old};
use crate::scratch::{CHANGES, ORDINAL, UNMATCHED};
use crate::stage::Stage;
use crate::system::data_columns;
use crate::write::dropped;
use crate::write::fingerprint::Fingerprint;

/// An update counts as a delete and an insert.
pub(crate) fn apply(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    if drop_truncated(stage)? {
        stage.need(Wanted::ALL)?;
        written.counts.rows_deleted = stage.session.delete(&stage.target, "TRUE")?;
    }
    dropped::discard(stage)?;
    if stage.session.exists(&format!("SELECT 1 FROM {} WHERE {}", stage.table, is_old()))? {
        remove_old(stage, written)?;
    }
    let Stage { session, table, target, .. } = &*stage;
    let columns = list(&stage.names());
    written.counts.rows_inserted =
        session.run(&format!("INSERT INTO {target} ({columns}) SELECT {columns} FROM {table}"))?;
    Ok(())
}

/// Each old row takes one equal row away: a new one of the batch, or else a stored one.
fn remove_old(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    let Stage { session, table, target, .. } = &*stage;
    let columns: Vec<_> = data_columns(stage).map(str::to_owned).collect();
    let (digest, is_old) = (Fingerprint::of(stage, &columns).digest(), is_old());
    session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {CHANGES} AS
         SELECT *, row_number() OVER (PARTITION BY _loadline_digest, _loadline_old) AS _loadline_copy,
           sum(if(_loadline_old, -1, 1)) OVER (PARTITION BY _loadline_digest) AS _loadline_gain
         FROM (SELECT {ORDINAL}, {is_old} AS _loadline_old, {digest} AS _loadline_digest FROM {table})"
    ))?;

    let lost = format!("FROM {CHANGES} WHERE _loadline_old AND _loadline_copy <= -_loadline_gain");
    let wanted = session.count(&format!("SELECT count(*) {lost}"))?;
    if wanted > 0 {
        let old_rows = format!("(FROM {table} WHERE {ORDINAL} IN (SELECT {ORDINAL} {lost}))");
        stage.need_matching(&columns, &old_rows)?;
        // Nothing tells equal rows apart, so they all go and some come back.
        let kept = session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {UNMATCHED} AS SELECT t.* FROM {target} t
             JOIN (SELECT DISTINCT _loadline_digest, _loadline_gain {lost}) ON {digest} = _loadline_digest
             QUALIFY row_number() OVER (PARTITION BY _loadline_digest) > -_loadline_gain"
        ))?;
        let is_lost = format!("{digest} IN (SELECT _loadline_digest {lost})");
        let removed = session.delete(target, &is_lost)? - kept;
        session.run(&format!("INSERT INTO {target} FROM {UNMATCHED}"))?;
        written.counts.rows_deleted += removed;
        written.lacks_rows |= removed < wanted;
    }
    let gained = format!(
        "SELECT {ORDINAL} FROM {CHANGES} WHERE NOT _loadline_old AND _loadline_copy <= _loadline_gain"
    );
    stage.remove(&format!("{ORDINAL} NOT IN ({gained})"))
}
