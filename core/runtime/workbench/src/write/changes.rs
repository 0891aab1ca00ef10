//! Finds the staged rows that are new, or that differ from the stored row with their key and beat it.

use loadline_bridge::Wanted;
use loadline_db::sql::{join, list, row};
use loadline_engine::{KeyedWrite, Target, Winner, Written};
use loadline_model::{Column, Result, same_name};
use loadline_sql::name;

use super::amend;
use super::fingerprint::{Fingerprint, SIGNS, VALUES};
use crate::conditions::{current_rows, is_current, same_key};
use crate::scratch::{CHANGES, ORDINAL};
use crate::stage::Stage;

/// The rows of the table [`CHANGES`]. Those that replace a stored row have `_loadline_found` set.
pub(super) struct Changes<'a> {
    pub(super) stage: &'a Stage<'a>,
    /// Joins `s`, a staged or changed row, to `t`, the stored one.
    pub(super) same_key: String,
    /// How many rows there are.
    total: u64,
    /// How many replace a stored row.
    pub(super) found: u64,
    /// How many versions were updated in place, and so are not among them.
    amended: u64,
    /// How many of the found rows the source marks as deleted.
    marked_deleted: u64,
    /// The target's columns that the stage lacks. A changed row keeps its values in them.
    kept: Vec<&'a str>,
}

impl<'a> Changes<'a> {
    pub(super) fn find(
        stage: &'a Stage<'a>,
        target: &'a Target,
        rules: &KeyedWrite,
    ) -> Result<Self> {
        let names = target.columns.iter().map(|column| column.name.as_str());
        let lacking = names.filter(|it| Column::find(&stage.columns, it).is_none());
        // A history's next version is a new row.
        let row_id = stage.row_id().filter(|_| stage.staging.added.system.validity.is_none());
        let kept: Vec<_> = lacking.chain(row_id).collect();
        let (columns, rows) = (stage.staging.roles.key, &stage.table);
        stage.need(Wanted::Matching { columns, rows, filter: current_rows(stage) })?;
        let same_key = same_key(stage)?;
        let changed = stage.session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {CHANGES} AS
             SELECT s.*, t._loadline_found{} FROM {} s LEFT JOIN {} t ON {same_key}
             WHERE t._loadline_found IS NULL
               OR (({} OR t._loadline_repeated) AND {} IS NOT TRUE)",
            join(&kept, "", |column| format!(", t.{column}")),
            stage.table,
            stored_rows(stage, rules),
            if rules.overwrites { "TRUE".to_owned() } else { differs(stage, &same_key)? },
            stored_row_wins(stage, &rules.winner),
        ))?;
        let amended = if changed > 0 { amend::apply(stage, &same_key, &rules.amended)? } else { 0 };
        let total = changed - amended;

        let count = |which: &str| {
            stage.session.count(&format!(
                "SELECT count(DISTINCT {ORDINAL}) FROM {CHANGES} s
                 WHERE _loadline_found AND {which}"
            ))
        };
        let found = if total > 0 { count("TRUE")? } else { 0 };
        let marked_deleted = if found > 0 { count(&is_marked_deleted(stage))? } else { 0 };
        Ok(Self { stage, same_key, total, found, amended, marked_deleted, kept })
    }

    /// Whether the changed row `s` takes the place of the stored row `t`.
    pub(super) fn replaces(&self) -> String {
        format!("s._loadline_found AND {}", self.same_key)
    }

    /// Inserts the changed rows `s` that meet a condition, once the `replaced` rows have made way.
    pub(super) fn insert(&self, which: &str, replaced: u64, written: &mut Written) -> Result<()> {
        let stage = self.stage;
        // Even with nothing to do, a sort or an insert of a thousand columns is slow to plan.
        let is_sorted = stage.keeps_order && self.total > 1;
        let order = if is_sorted { format!("ORDER BY {ORDINAL}") } else { String::new() };
        let insert = |columns: &[&str], rows: &str| {
            let columns = list(columns);
            stage.session.run(&format!(
                "INSERT INTO {} ({columns})
                 SELECT {columns} FROM {CHANGES} s WHERE {which} AND {rows} {order}",
                stage.target
            ))
        };
        if self.found > 0 {
            // A target that was once appended to may hold a key several times. One row takes their place.
            let once = match replaced > self.found {
                true => format!("QUALIFY row_number() OVER (PARTITION BY {ORDINAL}) = 1"),
                false => String::new(),
            };
            let columns = [stage.names().as_slice(), &self.kept].concat();
            insert(&columns, &format!("_loadline_found {once}"))?;
        }
        if self.total > self.found {
            written.counts.rows_inserted = insert(&stage.names(), "_loadline_found IS NULL")?;
        }
        written.counts.rows_updated = self.found - self.marked_deleted + self.amended;
        written.counts.rows_deleted += replaced - self.found + self.marked_deleted;
        Ok(())
    }
}

/// Whether the source marks the changed row `s` as deleted.
pub(crate) fn is_marked_deleted(stage: &Stage<'_>) -> String {
    let mark = stage.staging.added.system.deleted.as_deref();
    mark.map_or("FALSE".to_owned(), |column| format!("s.{}", name(column)))
}

/// Whether the staged row differs from the stored one. Another cursor settles that, so the other
/// columns are read only where the cursors can be equal, and most row groups are skipped.
fn differs(stage: &Stage<'_>, same_key: &str) -> Result<String> {
    let [compared, mut cursor] = [stage.names(), stage.cursor()].map(|mut columns| {
        columns
            .retain(|it| !stage.staging.added.system.bookkeeping().any(|own| same_name(own, it)));
        columns
    });
    if !cursor.is_empty() && stage.has_null_in(&cursor)? {
        cursor.clear();
    }
    let may_tie = match cursor.first() {
        Some(column) => shared_range(stage, column)?,
        None => Some("TRUE".to_owned()),
    };
    let Some(may_tie) = may_tie else { return Ok("TRUE".to_owned()) };

    let mut joined: Vec<_> = stage.staging.roles.key.iter().map(String::as_str).collect();
    joined.extend(
        cursor.iter().filter(|it| !stage.staging.roles.key.iter().any(|key| same_name(key, it))),
    );
    let fingerprint = Fingerprint::of(stage, &compared);
    let staged = fingerprint.select(
        &[joined.as_slice(), &[ORDINAL]].concat(),
        &format!("FROM {} WHERE {may_tie}", stage.table),
    );
    let stored = fingerprint.select(
        &joined,
        &format!("FROM {} t WHERE {may_tie} AND {}", stage.target, is_current(stage)),
    );
    let same_cursor = join(&cursor, "", |column| format!(" AND s.{column} = t.{column}"));
    Ok(format!(
        "(TRUE{same_cursor}) IS NOT TRUE OR s.{ORDINAL} IN (
           SELECT s.{ORDINAL} FROM {staged} s JOIN {stored} t ON {same_key}{same_cursor}
           WHERE s.{VALUES} <> t.{VALUES} OR s.{SIGNS} <> t.{SIGNS})"
    ))
}

/// A condition for the range in which both the stage and the target have values of a column.
/// `None` if every staged value lies above the stored ones.
fn shared_range(stage: &Stage<'_>, column: &str) -> Result<Option<String>> {
    let Some(least) = stage.extreme("min", column, "TRUE")? else { return Ok(None) };
    let quoted = name(column);
    // The lower bound lets DuckDB skip the older row groups, so the cost follows the change.
    let is_high = format!("{quoted} >= {}", stage.literal(column, &least));
    let greatest = stage.session.extreme("max", &stage.target, column, &is_high)?;
    Ok(greatest.map(|it| format!("{is_high} AND {quoted} <= {}", stage.literal(column, &it))))
}

/// A subquery of the current rows, with the flags that a join with the stage goes by.
pub(super) fn stored_rows(stage: &Stage<'_>, rules: &KeyedWrite) -> String {
    let is_past = match &rules.winner {
        Winner::NewerCursor { is_past, .. } => stage.on_target(is_past),
        Winner::Staged => None,
    };
    let key = stage.staging.roles.key;
    let is_repeated = match rules.collapses_keys {
        true => format!(
            "{} IN (SELECT {0} FROM {} t WHERE {} GROUP BY ALL HAVING count(*) > 1)",
            format_args!("create_sort_key({}, 'ASC NULLS LAST')", row("t", key)),
            stage.target,
            is_current(stage)
        ),
        false => "FALSE".to_owned(),
    };
    format!(
        "(SELECT *, TRUE AS _loadline_found, {} AS _loadline_past,
            {is_repeated} AS _loadline_repeated
          FROM {} t WHERE {})",
        is_past.as_deref().unwrap_or("TRUE"),
        stage.target,
        is_current(stage),
    )
}

/// Whether the stored row stays, though the staged one differs.
pub(super) fn stored_row_wins(stage: &Stage<'_>, winner: &Winner) -> String {
    // A row that was inferred to be deleted is back as soon as the source gives its key again.
    let flag = stage.staging.added.system.deleted.as_ref().filter(|_| !stage.has_source_flag);
    let is_live = flag.map_or("TRUE".to_owned(), |flag| format!("t.{} IS NOT TRUE", name(flag)));
    format!("(({} OR {}) AND {is_live})", is_stale(stage, winner), stage.is_unchanged())
}

/// Whether the staged row is older than a stored one that is not in the future.
fn is_stale(stage: &Stage<'_>, winner: &Winner) -> String {
    let Winner::NewerCursor { is_tuple, null_is_oldest, .. } = winner else {
        return "FALSE".to_owned();
    };
    let cursor = stage.cursor();
    if cursor.is_empty() || stage.has_reshaped_cursor {
        return "FALSE".to_owned();
    }
    let is_set = |alias| join(&cursor, " AND ", |column| format!("{alias}.{column} IS NOT NULL"));
    let mut is_older = format!("{} < {}", row("s", &cursor), row("t", &cursor));
    if !is_tuple {
        is_older += &join(&cursor, "", |column| format!(" AND s.{column} <= t.{column}"));
    }
    format!(
        "({} AND t._loadline_past AND CASE WHEN {} THEN {is_older} ELSE {} END)",
        is_set("t"),
        is_set("s"),
        null_is_oldest
    )
}
