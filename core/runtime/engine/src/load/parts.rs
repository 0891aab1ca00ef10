//! Takes a large first load through its parts, each a commit to a table that is not yet the target.
//!
//! The load itself then reads only what the parts lack, and renames that table in its own commit. So a
//! run that is killed loses one part, and the target still appears whole.

use chrono::Utc;
use loadline_model::destination::Feature;
use loadline_model::parts::Division;
use loadline_model::{Column, Error, Result, TableName};
use loadline_plan::{Load, OnBadRow, Shape};
use loadline_state::{Counts, PartsRecord};
use serde_json::json;

use super::decide::decide_write;
use super::job::Job;
use super::plan::{PlannedScan, plan_scan};
use super::resume::parts::Parts;
use super::resume::start::{Start, Tracking};
use super::stage::stage_rows;
use crate::definition::{self, fingerprint};
use crate::journal::{Journal, Settled, random_id};
use crate::ports::destination::{Commit, TableCommit};
use crate::ports::workbench::Condition;
use crate::source::restart::{Learnt, Restart, Stop};
use crate::source::scan::{OpenScan, Scanner};

/// The `postgres` connector lists no table whose name begins with `_loadline_stage_`.
const PREFIX: &str = "_loadline_stage_first_";

/// Lets a first load be made in parts, if it can be. A change feed must call this before it takes its
/// snapshot, which no part may be newer than.
pub(super) fn allow(job: &Job<'_>, start: &mut Start<'_>) -> Result<()> {
    let Load { shape, partition, business_key, .. } = start.load;
    let settings = start.settings();
    let is_possible = may_have_parts(job, start)
        && !job.backend.workbench.is_distributed()
        && start.table.as_read.is_none()
        && matches!(start.tracking, Tracking::Cursor | Tracking::Feed(_))
        && start.has_key()
        && !start.replaces()
        && *shape == Shape::NONE
        && partition.is_empty()
        && business_key.is_empty()
        && start.system.key_hash.is_none()
        && settings.watermark.is_none()
        && settings.on_bad_row == OnBadRow::Fail;
    if is_possible {
        start.parts = Some(Parts::Possible(table_of_parts(job)?));
    }
    Ok(())
}

/// Removes parts that the load has no use for. It looks when it makes the target anew, and once more
/// after a stream's first load, which may have been killed before it could remove them.
pub(super) fn discard_unused(job: &Job<'_>, start: &Start<'_>) -> Option<String> {
    let is_due = start.table.as_read.is_none() || start.rebuilds || start.next_sequence() == 2;
    let is_used = start.loaded_parts().is_some();
    let failure =
        (is_due && !is_used && may_have_parts(job, start)).then(|| discard(job).err())??;
    Some(format!("the parts of an earlier first load could not be removed: {failure}"))
}

fn discard(job: &Job<'_>) -> Result<()> {
    let table = table_of_parts(job)?;
    if table.as_read.is_some() {
        let mut transaction = job.backend.destination.begin(&job.options.cancellation)?;
        if transaction.claim(&table)? {
            transaction.remove(&table.name)?;
            transaction.commit(&Commit::default())?;
        }
    }
    Ok(())
}

/// Asks whether the source would divide the load, at less cost than a plan of all its columns.
pub(super) fn would_be_divided(job: &Job<'_>, start: &Start<'_>, parts: &Parts) -> Result<bool> {
    let scanner = Scanner { condition: &Condition::default(), ..job.scanner() };
    let mut request = scanner.request(&[]);
    request.key = start.load.source_key();
    request.projection = Some(request.key.clone());
    request.portion = Some(parts.portion());
    Ok(scanner.plan(request)?.0.division.is_some())
}

/// If the source has divided the scan, loads the parts that are missing and plans the rest in its place.
pub(super) fn load_if_divided<'a>(
    job: &Job<'a>,
    start: &mut Start<'_>,
    (planned, scan): (PlannedScan, OpenScan<'a>),
    journal: &mut Journal<'_>,
    warnings: &mut Vec<String>,
) -> Result<(PlannedScan, OpenScan<'a>), Stop> {
    let (Some(Parts::Possible(table)), Some(division), Some(columns)) =
        (&start.parts, &planned.plan.division, &planned.columns)
    else {
        return Ok((planned, scan));
    };
    drop(scan);
    let mut table = table.clone();
    let earlier = Parts::record_of(&table).filter(|it| {
        let is_as_defined = it.definition == shaping(job, start, &it.salt);
        is_as_defined && it.division == *division && it.columns == columns.given
    });
    let mut record = earlier.unwrap_or_else(|| new_record(job, start, division, &columns.given));
    warnings.extend(earlier_parts_warning(start, &table, &record));
    while record.loaded < record.division.parts {
        if job.backend.destination.target(&start.load.target)?.is_some() {
            discard(job)?;
            return Err(Restart::Conflict.into());
        }
        (table, record) = load_next(job, start, table, record, journal, warnings)?;
    }

    start.parts = Some(Parts::Loaded(table, record));
    // The parts may have taken hours, and a row written meanwhile does not lie in the future.
    start.clock.now = Utc::now();
    let (rest, scan) = plan_scan(job, start, &Learnt::default(), None)?;
    rest.columns.iter().try_for_each(|rest| columns.require_types(&rest.given))?;
    Ok((rest, scan))
}

/// Commits one part, and gives the table and its record afterwards.
fn load_next(
    job: &Job<'_>,
    whole: &Start<'_>,
    table: TableCommit,
    mut record: PartsRecord,
    journal: &mut Journal<'_>,
    warnings: &mut Vec<String>,
) -> Result<(TableCommit, PartsRecord), Stop> {
    let (learnt, cancellation) = (Learnt::default(), &job.options.cancellation);
    let parts = Some(Parts::Next(record.clone()));
    let mut start = Start { table, parts, rebuilds: record.loaded == 0, ..whole.clone() };
    // Only the rest gives the stream its position.
    if start.resumes_source() {
        start.tracking = Tracking::Nothing;
    }
    let (planned, scan) = plan_scan(job, &start, &learnt, None)?;
    let mut transaction = job.backend.destination.begin(cancellation)?;
    let staged = stage_rows(job, &start, &planned, scan, &learnt, None, transaction.as_mut())?;
    let decision = decide_write(&start, &planned, &staged.facts, false)?;
    let (Some(rows), Some(write), Some(state)) = (staged.rows, decision.write, decision.state)
    else {
        return Err(Error::internal("a part has no columns").into());
    };

    record.counts += rows.write(&write)?.counts;
    record.counts.rows_skipped += staged.facts.rows_skipped;
    warnings.extend(staged.facts.warnings);
    record.watermarks = state.watermarks;
    record.loaded += 1;
    let tables = vec![TableCommit { mark: Some(record.to_mark()?), ..start.table.clone() }];
    let commit = Commit { id: random_id(), tables, streams: Vec::new() };
    let settled =
        journal.commit(transaction, commit, start.settings().max_retries, cancellation)?;

    // A part that another run has added since may be newer than this run's snapshot, and cannot be used.
    let table = table_of_parts(job)?;
    if matches!(settled, Settled::Conflict) || Parts::record_of(&table).as_ref() != Some(&record) {
        return Err(Restart::Conflict.into());
    }
    let (target, PartsRecord { loaded, division, .. }) = (&whole.load.target, &record);
    tracing::info!("part {loaded} of {} of `{target}` is in `{}`", division.parts, table.name);
    Ok((table, record))
}

fn may_have_parts(job: &Job<'_>, start: &Start<'_>) -> bool {
    start.is_database && !job.options.dry_run && job.backend.destination.has(Feature::Rename)
}

/// It lies in the target's schema, and so gets the same default grants.
fn table_of_parts(job: &Job<'_>) -> Result<TableCommit> {
    let [.., target] = job.stream.key();
    let own = format!("{PREFIX}{:.16}", fingerprint(&target.into(), ""));
    let name = TableName::new(Some(job.stream.target.schema()), &own)?;
    Ok(TableCommit::new(&name, job.backend.destination.target(&name)?, &[]))
}

fn new_record(
    job: &Job<'_>,
    start: &Start<'_>,
    division: &Division,
    columns: &[Column],
) -> PartsRecord {
    let salt = random_id();
    PartsRecord {
        division: division.clone(),
        loaded: 0,
        definition: shaping(job, start, &salt),
        salt,
        columns: columns.to_vec(),
        watermarks: Vec::new(),
        counts: Counts::default(),
    }
}

/// A fingerprint of all that decides which rows a part has, and their values.
fn shaping(job: &Job<'_>, start: &Start<'_>, salt: &str) -> String {
    let (load, settings) = (start.load, start.settings());
    let parameters = definition::shaping_parameters(&load.source.params, &job.step.connector, salt);
    let own = json!([
        start.identity,
        start.label().map(|it| it.source),
        start.system,
        settings.valid_from,
        settings.partition_by
    ]);
    fingerprint(&json!([definition::of(load, salt.to_owned()), parameters, own]), salt)
}

/// Tells the user what has become of an earlier run's parts.
fn earlier_parts_warning(
    start: &Start<'_>,
    table: &TableCommit,
    record: &PartsRecord,
) -> Option<String> {
    let (target, parts) = (&start.load.target, record.division.parts);
    table.as_read.as_ref().map(|_| match record.loaded {
        0 => format!(
            "the first load of `{target}` has begun again, since the source's table or a setting \
             has changed"
        ),
        loaded => format!("the first load of `{target}` went on after part {loaded} of {parts}"),
    })
}
