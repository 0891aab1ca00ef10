//! Closes versions, and opens the next at the same instant, so that a key's history has no gaps.

use loadline_db::sql::list;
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
    let stage = changes.stage;
    let [from, ..] = validity(stage)?;
    if stage.staging.added.valid_from.is_some() {
        follow_earlier_versions(changes)?;
    }
    let is_deleted = is_marked_deleted(stage);
    let mut closed = 0;
    if changes.found > 0 {
        closed = close(stage, CHANGES, &changes.replaces(), &is_deleted, &format!("s.{from}"))?;
    }
    changes.insert(&format!("NOT {is_deleted}"), closed, written)
}

/// In a first load, a row that arrives deleted has no version to open or to close.
pub(super) fn discard_deleted(stage: &mut Stage<'_>) -> Result<()> {
    let system = stage.staging.added.system;
    if let Some(deleted) = system.deleted.as_ref().filter(|_| system.validity.is_some()) {
        stage.remove(&name(deleted))?;
    }
    Ok(())
}

/// Closes each current row `t` that `matches` a row `s` of `table` as deleted, and counts them.
pub(super) fn end(stage: &Stage<'_>, table: &str, matches: &str) -> Result<u64> {
    let [from, ..] = validity(stage)?;
    close(
        stage,
        table,
        matches,
        "TRUE",
        &format!("greatest({}, t.{from})", system::now(&stage.staging)),
    )
}

/// A source's own times may run backwards, and two versions of a key must not overlap.
fn follow_earlier_versions(Changes { stage, same_key, .. }: &Changes<'_>) -> Result<()> {
    let [from, to, _] = validity(stage)?;
    stage.need_matching(stage.staging.roles.key, CHANGES)?;
    let sql = format!(
        "UPDATE {CHANGES} s SET {from} = t._loadline_reached
         FROM (SELECT {key}, max(if({}, {from}, {to})) AS _loadline_reached
               FROM {} t SEMI JOIN {CHANGES} s ON {same_key} GROUP BY {key}) t
         WHERE {same_key} AND t._loadline_reached > s.{from}",
        is_current(stage),
        stage.target,
        key = list(stage.staging.roles.key),
    );
    stage.session.run(&sql).map(drop)
}

pub(super) fn close(
    stage: &Stage<'_>,
    table: &str,
    matches: &str,
    is_deleted: &str,
    at: &str,
) -> Result<u64> {
    let Stage { session, target, staging, .. } = stage;
    let [from, to, current] = validity(stage)?;
    let is_closed = format!("{} AND {matches}", is_current(stage));
    let now = system::now(staging);
    let began_later =
        format!("SELECT 1 FROM {target} t, {table} s WHERE t.{from} > {now} AND {is_closed}");
    if staging.added.valid_from.is_none() && session.exists(&began_later)? {
        return Err(Error::configuration(format!(
            "the processing time {} lies before a version that it would close",
            staging.added.now
        ))
        .hint("give a later --processing-time"));
    }

    let mut set = format!("{to} = {at}, {current} = FALSE{}", system::set_loaded_at(staging));
    if let Some(deleted) = &staging.added.system.deleted {
        set += &format!(", {} = {is_deleted}", name(deleted));
    }
    session.run(&format!("UPDATE {target} t SET {set} FROM {table} s WHERE {is_closed}"))
}

pub(super) fn validity(stage: &Stage<'_>) -> Result<[String; 3]> {
    let columns = stage.staging.added.system.validity.as_ref();
    let columns = columns.ok_or_else(|| Error::internal("the table keeps no history"))?;
    Ok(columns.each_ref().map(|column| name(column)))
}
