//! Closes versions, and opens the next at the same instant, so that a key's history has no gaps.

use loadline_engine::Written;
use loadline_model::{Error, Result};
use loadline_sql::name;

use super::changes::{Changes, is_marked_deleted};
use crate::conditions::is_current;
use crate::scratch::CHANGES;
use crate::stage::Stage;
use crate::system;

/// A row that arrives deleted closes its key's version, and opens none.
pub(super) fn add_versions(changes: &Changes<'_>, written: &mut Written) -> Result<()> {
    let is_deleted = is_marked_deleted(changes.stage);
    let mut closed = 0;
    if changes.found > 0 {
        closed = close(changes.stage, CHANGES, &changes.replaces(), &is_deleted)?;
    }
    changes.insert(&format!("NOT {is_deleted}"), closed, written)
}

/// Closes each current row `t` that `matches` a row `s` of `table`, and counts them.
pub(super) fn close(
    stage: &Stage<'_>,
    table: &str,
    matches: &str,
    is_deleted: &str,
) -> Result<u64> {
    let Stage { session, target, staging, .. } = stage;
    let Some(validity) = &staging.added.system.validity else { return Ok(0) };
    let [from, to, current] = validity.each_ref().map(|column| name(column));
    let now = system::now(staging);
    let is_closed = format!("{} AND {matches}", is_current(stage));
    let began_later =
        format!("SELECT 1 FROM {target} t, {table} s WHERE t.{from} > {now} AND {is_closed}");
    if session.exists(&began_later)? {
        return Err(Error::configuration(format!(
            "the processing time {} lies before a version that it would close",
            staging.added.now
        ))
        .hint("give a later --processing-time"));
    }
    let mut set = format!("{to} = {now}, {current} = FALSE");
    if let Some(deleted) = &staging.added.system.deleted {
        set += &format!(", {} = {is_deleted}", name(deleted));
    }
    session.run(&format!("UPDATE {target} t SET {set} FROM {table} s WHERE {is_closed}"))
}
