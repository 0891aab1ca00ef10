//! Carries out a [`Write`]. Merge, history, overlap and deletes are each written once, here.

mod amend;
mod append;
pub(crate) mod captured;
mod changes;
pub(crate) mod deletes;
pub(crate) mod dropped;
pub(crate) mod duplicates;
mod fingerprint;
mod history;
mod merge;
mod partitions;
mod parts;
mod reconcile;
mod superseded;

use loadline_db::catalog;
use loadline_engine::{ChangeWrite, KeyedWrite, Target, Write, Written};
use loadline_model::Result;

use self::changes::Changes;
pub(crate) use self::changes::is_marked_deleted;
use crate::scratch::ORDINAL;
use crate::stage::Stage;

pub(crate) fn apply(stage: &mut Stage<'_>, write: &Write) -> Result<Written> {
    let mut written = Written::default();
    match (write, stage.staging.placement.joined()) {
        (Write::Replace, _) | (_, None) => become_target(stage, &mut written)?,
        (Write::Append { superseded, overlap }, Some(target)) => {
            written.counts.rows_deleted = superseded::remove(stage, superseded.as_ref())?;
            duplicates::resolve(stage, &mut written)?;
            dropped::discard(stage)?;
            append::write(stage, target, overlap, &mut written)?;
        }
        (Write::Merge(rules), Some(target)) => {
            write_by_key(stage, target, rules, merge::replace_rows, &mut written)?;
        }
        (Write::History(rules), Some(target)) => {
            write_by_key(stage, target, rules, history::add_versions, &mut written)?;
        }
        (Write::AddPart, Some(target)) => parts::add(stage, target, &mut written)?,
        (Write::CompleteParts, Some(target)) => parts::complete(stage, target, &mut written)?,
        (Write::RestartLog, Some(target)) => captured::log::restart(stage, target, &mut written)?,
        (Write::Changes(write), Some(target)) => {
            use ChangeWrite::{History, Keyless, Log, Merge};
            match write {
                Merge(rules) => {
                    let rules = captured::mirror::fold(stage, rules, &mut written)?;
                    write_by_key(stage, target, &rules, merge::replace_rows, &mut written)?;
                }
                History(rules) => {
                    captured::versions::set_apart(stage, rules, &mut written)?;
                    write_by_key(stage, target, rules, history::add_versions, &mut written)?;
                    captured::versions::add(stage, &mut written)?;
                }
                Keyless => captured::keyless::apply(stage, &mut written)?,
                Log { key } => captured::log::append(stage, target, key, &mut written)?,
            }
        }
    }
    Ok(written)
}

/// The rows are in the target already, since they were staged there.
fn become_target(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    if stage.direct.is_some() {
        written.counts.rows_inserted = stage.rows;
        return Ok(());
    }
    duplicates::resolve(stage, written)?;
    dropped::discard(stage)?;
    history::discard_deleted(stage)?;
    if stage.has_ordinal {
        stage.session.run(&format!("ALTER TABLE {} DROP COLUMN {ORDINAL}", stage.table))?;
    }
    for column in stage.columns.iter().filter(|it| catalog::note(&it.column_type).is_some()) {
        catalog::set_note(stage.session, &stage.table, column)?;
    }
    written.counts.rows_inserted = stage.rows;
    Ok(())
}

fn write_by_key(
    stage: &mut Stage<'_>,
    target: &Target,
    rules: &KeyedWrite,
    write_changes: fn(&Changes<'_>, &mut Written) -> Result<()>,
    written: &mut Written,
) -> Result<()> {
    written.counts.rows_deleted += superseded::remove(stage, rules.superseded.as_ref())?;
    duplicates::resolve(stage, written)?;
    dropped::remove_stored(stage, rules, written)?;
    dropped::discard(stage)?;
    if let Some(guard) = &rules.guard {
        reconcile::refuse_doubles(stage, target, stage.staging.roles.key, guard)?;
    }
    if stage.rows > 0 && !(rules.overwrites && merge::overwrite_copy(stage, written)?) {
        write_changes(&Changes::find(stage, target, rules)?, written)?;
    }
    if let Some(deletes) = &rules.deletes {
        written.counts.rows_deleted += deletes::apply(stage, deletes, rules.deletes_hard)?;
    }
    Ok(())
}
