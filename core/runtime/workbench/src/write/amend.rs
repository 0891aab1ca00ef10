//! Updates a history's current versions in place, where only columns that open no version have changed.

use loadline_db::sql::join;
use loadline_model::{Result, is_among};

use super::fingerprint::{Fingerprint, SIGNS, VALUES};
use crate::conditions::is_current;
use crate::scratch::{CHANGES, ORDINAL, UNMATCHED};
use crate::stage::Stage;
use crate::system::{self, data_columns};

/// Takes such rows out of [`CHANGES`], and counts them. The cursor, which any change moves, is
/// updated with them.
pub(super) fn apply(stage: &Stage<'_>, same_key: &str, amended: &[String]) -> Result<u64> {
    let Stage { session, target, staging, .. } = stage;
    let amended: Vec<_> = amended.iter().map(|it| staging.shape.target_name(it)).collect();
    let moved = stage
        .cursor()
        .into_iter()
        .chain(staging.added.valid_from.map(|it| staging.shape.target_name(it)));
    let moved: Vec<_> = moved.chain(amended.iter().copied()).collect();
    let is_key = |column: &str| is_among(column, staging.roles.key);
    let (updated, mut steady): (Vec<_>, Vec<_>) =
        data_columns(stage).partition(|it| is_among(it, &moved) && !is_key(it));
    steady.extend(staging.added.system.deleted.as_deref());
    let changed: Vec<_> = updated.iter().filter(|it| is_among(it, &amended)).collect();
    if changed.is_empty() || staging.added.system.validity.is_none() {
        return Ok(0);
    }

    let key: Vec<_> = staging.roles.key.iter().map(String::as_str).collect();
    let agreeing_in = |fingerprint: Fingerprint| {
        let staged = format!("FROM {CHANGES} WHERE _loadline_found");
        let stored = format!(
            "FROM {target} t SEMI JOIN {CHANGES} s ON {same_key} WHERE {}",
            is_current(stage)
        );
        format!(
            "SELECT s.{ORDINAL} FROM {} s JOIN {} t ON {same_key} GROUP BY ALL
             HAVING count(*) = 1 AND bool_and(s.{VALUES} = t.{VALUES} AND s.{SIGNS} = t.{SIGNS})",
            fingerprint.select(&[&key[..], &[ORDINAL]].concat(), &staged),
            fingerprint.select(&key, &stored),
        )
    };
    let count = session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {UNMATCHED} AS ({}) EXCEPT ({})",
        agreeing_in(Fingerprint::of(stage, &steady)),
        agreeing_in(Fingerprint::of(stage, &changed)),
    ))?;
    if count > 0 {
        let is_amended = format!("{ORDINAL} IN (FROM {UNMATCHED})");
        let updated =
            [updated, Vec::from_iter(staging.added.system.source_hash.as_deref())].concat();
        session.run(&format!(
            "UPDATE {target} t SET {}{} FROM {CHANGES} s WHERE s.{is_amended} AND {same_key} AND {}",
            join(&updated, ", ", |column| format!("{column} = s.{column}")),
            system::set_loaded_at(staging),
            is_current(stage),
        ))?;
        session.delete(CHANGES, &is_amended)?;
    }
    Ok(count)
}
