//! Compares staged rows with the target's live ones, and changes neither.
//!
//! Each row becomes two 64-bit hashes: its key's `id`, and the `digest` of all its values. Those are
//! summed in buckets, so that only the rows of a bucket that differs are matched one by one.

mod examples;
mod side;

use std::sync::Arc;

use loadline_bridge::StoredTable;
use loadline_db::catalog::storage_type;
use loadline_engine::{Comparing, Differences, Fault, Feed, Leftovers, Verification};
use loadline_model::{Column, Filter, Result, is_among};
use loadline_sql::name;

use self::side::Compared;
use crate::conditions::{current_rows, is_live, may_be_own};
use crate::scratch::{DIGESTS, EXCUSED, STAGE, TARGET, UNMATCHED, WHOLE_SOURCE};
use crate::stage::Stage;
use crate::write::captured::{log, operations};
use crate::write::{dropped, is_marked_deleted};
use crate::{delivery, system};

const BUCKETS: u32 = 1 << 16;

pub(crate) struct Comparison<'a> {
    stage: Stage<'a>,
    stored: Option<StoredTable<'a>>,
    compared: Compared,
    /// Each side's subquery.
    source: String,
    target: String,
    /// How many ids [`UNMATCHED`] has.
    unmatched: u64,
}

impl<'a> Comparison<'a> {
    pub(crate) fn of(mut stage: Stage<'a>, comparing: &Comparing) -> Result<Self> {
        let stored =
            stage.link.map(|it| StoredTable::find(it, stage.staging.table)).transpose()?.flatten();
        prepare(&mut stage, stored.as_ref())?;
        if comparing.spares_stored {
            dropped::discard(&mut stage)?;
        }
        // The stage's name is needed again, for the rows that are excused.
        let own_name = WHOLE_SOURCE.rsplit('.').next().unwrap_or_default();
        stage.session.run(&format!("ALTER TABLE {STAGE} RENAME TO {own_name}"))?;
        stage.table = WHOLE_SOURCE.to_owned();

        let held = stage.staging.placement.joined().map_or(&[][..], |target| &target.columns);
        let is_compared =
            |it: &&str| comparing.columns.as_ref().is_none_or(|all| is_among(it, all));
        let columns = system::data_columns(&stage).filter(is_compared);
        let columns =
            columns.filter_map(|it| Column::find(held, it).or(Column::find(&stage.columns, it)));
        let key = [stage.staging.roles.key, &comparing.key].concat();
        let cursor = if stage.has_reshaped_cursor { Vec::new() } else { stage.cursor() };
        let compared = Compared::new(columns.cloned().collect(), &key, &cursor);

        let source = source_side(&stage, &compared, &comparing.pending);
        let in_window = stage.on_target(&comparing.window).unwrap_or("TRUE".to_owned());
        let flags = format!("FALSE AS is_given, FALSE AS is_gone, ({in_window}) IS TRUE AS is_due");
        let mut rows = stored_rows(&stage, stored.as_ref(), held)?;
        if stage.staging.added.system.log.is_some() {
            rows = log::replayed(&stage, &rows, &comparing.key)?;
        }
        let rows = format!(
            "FROM {rows} t WHERE {} AND {}",
            is_live(&stage),
            may_be_own(stage.staging.added.label)
        );
        let target = compared.side(&compared.columns, stage.staging.timezone, &flags, &rows);

        let unmatched = match_rows(&stage, &source, &target)?;
        stage.session.run(&format!("CREATE OR REPLACE TEMP TABLE {EXCUSED} (id UBIGINT)"))?;
        Ok(Self { stage, stored, compared, source, target, unmatched })
    }
}

/// Makes the staged rows what they would be just before a write.
fn prepare(stage: &mut Stage<'_>, stored: Option<&StoredTable<'_>>) -> Result<()> {
    stage.apply_shape()?;
    stage.require_key_and_partition()?;
    if let Some(stored) = stored {
        stage.columns = delivery::respelled(stage, stored)?;
    }
    Ok(())
}

fn source_side(stage: &Stage<'_>, compared: &Compared, pending: &Filter) -> String {
    let flags = format!(
        "TRUE AS is_given, {} OR {} AS is_gone, ({}) IS TRUE AS is_due",
        stage.is_dropped(),
        is_marked_deleted(stage),
        stage.on_target(pending).unwrap_or("FALSE".to_owned())
    );
    compared.side(
        &stage.columns,
        stage.staging.timezone,
        &flags,
        &format!("FROM {} s", stage.table),
    )
}

/// A subquery of the stored rows, with NULL in the stage's columns that they lack.
fn stored_rows(
    stage: &Stage<'_>,
    stored: Option<&StoredTable<'_>>,
    held: &[Column],
) -> Result<String> {
    if held.is_empty() {
        return Ok(format!("(FROM {} LIMIT 0)", stage.table));
    }
    if let Some(stored) = stored {
        let is_needed = |it: &str| Column::find(&stage.columns, it).is_some();
        stored.copy_to(TARGET, is_needed, &current_rows(stage))?;
    }
    let lacking = stage.columns.iter().filter(|it| Column::find(held, &it.name).is_none());
    let null =
        |it: &Column| format!(", NULL::{} AS {}", storage_type(&it.column_type), name(&it.name));
    Ok(format!("(SELECT *{} FROM {})", lacking.map(null).collect::<String>(), stage.target))
}

/// Fills [`UNMATCHED`] with a row for each id on which the sides disagree, and counts them.
fn match_rows(stage: &Stage<'_>, source: &str, target: &str) -> Result<u64> {
    let columns = "id, digest, age, is_given, is_gone, is_due";
    stage.session.run(&format!(
        "CREATE OR REPLACE TEMP TABLE {DIGESTS} AS
         SELECT {columns} FROM {source} UNION ALL SELECT {columns} FROM {target}"
    ))?;
    // Of a key's rows the target holds one of the newest, unless one of those says that it has gone.
    let (counted, wanted, is_ruled_out) = match stage.staging.roles.key {
        [] => ("TRUE", "given", "FALSE"),
        _ => (
            "NOT is_given OR age IS NOT DISTINCT FROM max(age) FILTER (is_given) OVER (PARTITION BY id)",
            "if(gone > 0 AND held = 0, 0, least(given, 1))",
            "given + gone > 0",
        ),
    };
    stage.session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {UNMATCHED} AS
         WITH suspects AS (
           SELECT *, {counted} AS is_counted FROM {DIGESTS} WHERE id % {BUCKETS} IN (
             SELECT id % {BUCKETS} FROM {DIGESTS} GROUP BY ALL
             HAVING sum(if(is_given, 1, -1) * digest::HUGEINT) <> 0 OR bool_or(is_gone))),
         by_digest AS (
           SELECT id, count(*) FILTER (is_given AND NOT is_gone) AS given,
             count(*) FILTER (is_gone) AS gone, count(*) FILTER (NOT is_given) AS held,
             bool_or(is_given AND is_due) AS is_read, bool_or(NOT is_given AND is_due) AS in_window,
             max(age) FILTER (is_given) AS given_age, max(age) FILTER (NOT is_given) AS held_age
           FROM suspects WHERE is_counted GROUP BY id, digest),
         by_id AS (
           SELECT id, sum(given) AS given, sum(gone) AS gone, sum(held) AS held,
             sum(least(given, held)) AS equal, bool_or(is_read) AS is_read,
             bool_or(in_window) AS in_window, max(held_age) > max(given_age) AS is_newer
           FROM by_digest GROUP BY id)
         SELECT id, is_read, in_window, is_newer, {is_ruled_out} AS is_ruled_out,
           greatest({wanted} - equal, 0) AS lacking, held - least(equal, {wanted}) AS surplus
         FROM by_id WHERE lacking + surplus > 0"
    ))
}

impl Differences for Comparison<'_> {
    fn is_empty(&self) -> bool {
        self.unmatched == 0
    }

    fn excuse(&mut self, rows: Arc<Feed>, filter: &Filter) -> Result<()> {
        self.stage.fill_from_feed(rows, filter)?;
        prepare(&mut self.stage, self.stored.as_ref())?;
        let read = match operations::has_truncate(&self.stage)? {
            true => UNMATCHED.to_owned(),
            false => source_side(&self.stage, &self.compared, &Filter::EVERYTHING),
        };
        self.stage.session.run(&format!("INSERT INTO {EXCUSED} SELECT id FROM {read}")).map(drop)
    }

    fn count(&self, leftovers: Leftovers, stored_may_be_newer: bool) -> Result<Verification> {
        let leftover = match leftovers {
            Leftovers::Kept => "'kept'",
            Leftovers::Extra => "'extra'",
            Leftovers::InWindow => "if(in_window, 'pending', 'kept')",
        };
        // No run of a load with no key removes a surplus copy of a row that it reads.
        let stays = self.stage.staging.roles.key.is_empty() && leftovers == Leftovers::Kept;
        let kinds = format!(
            "(SELECT id, n, CASE
                WHEN {stays} AND kind = 'extra' THEN 'kept'
                WHEN is_read OR id IN (FROM {EXCUSED}) THEN 'pending'
                WHEN kind = 'missing' THEN kind
                WHEN {stored_may_be_newer} AND is_ruled_out AND is_newer IS NOT FALSE THEN 'kept'
                WHEN kind = 'different' OR is_ruled_out THEN kind
                ELSE {leftover} END AS kind
              FROM (SELECT *, unnest(['missing', 'different', 'extra']) AS kind,
                      unnest([lacking - surplus, least(lacking, surplus), surplus - lacking]) AS n
                    FROM {UNMATCHED})
              WHERE n > 0)"
        );
        let session = self.stage.session;
        let count = |kind: &str| {
            session.count(&format!(
                "SELECT coalesce(sum(n), 0)::UBIGINT FROM {kinds} WHERE kind = '{kind}'"
            ))
        };
        let mut faults = Vec::new();
        for (kind, fault) in
            [("missing", Fault::Missing), ("different", Fault::Different), ("extra", Fault::Extra)]
        {
            let sql = format!(
                "SELECT id::VARCHAR FROM {kinds} WHERE kind = '{kind}' ORDER BY id LIMIT {}",
                Verification::MAX_EXAMPLES
            );
            let ids = session.rows(&sql, &[])?.into_iter().flatten().flatten();
            faults.extend(ids.enumerate().map(|(turn, id)| (turn, (id, fault))));
        }
        // Each kind has its turn, so that one which is common hides no other.
        faults.sort_by_key(|(turn, _)| *turn);
        let faults: Vec<_> =
            faults.into_iter().map(|(_, it)| it).take(Verification::MAX_EXAMPLES).collect();
        Ok(Verification {
            missing: count("missing")?,
            different: count("different")?,
            extra: count("extra")?,
            kept: count("kept")?,
            pending: count("pending")?,
            uncompared: Vec::new(),
            examples: examples::of(session, &self.compared, [&self.source, &self.target], &faults)?,
        })
    }
}
