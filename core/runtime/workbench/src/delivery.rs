//! The start and the end of a write to a target that lies behind a link.

use std::sync::Arc;

use arrow_schema::Field;
use loadline_bridge::{Direct, Incoming, StoredTable, WorkingCopy, replace, respell};
use loadline_db::catalog;
use loadline_db::sql::list;
use loadline_engine::Feed;
use loadline_model::destination::Feature;
use loadline_model::{Column, Error, Filter, Result, same_name};
use loadline_plan::{Shape, SystemColumns};

use crate::rules;
use crate::scratch::{ORDINAL, STAGE};
use crate::stage::Stage;

/// Sends the rows straight to the destination, if they need nothing from the workbench and it has a
/// stage for them. Says whether it did.
pub(crate) fn pass_through(
    stage: &mut Stage<'_>,
    feed: &Arc<Feed>,
    filter: &Filter,
) -> Result<bool> {
    let staging = &stage.staging;
    // A stage costs a table that exists a second write, which only a large load makes up for.
    let joins = staging.placement.joined().is_some();
    let is_plain = staging.may_pass_through
        && (!joins || feed.parallelism() > 1)
        && filter.is_everything()
        && rules::change_nothing(feed)
        && *staging.shape == Shape::NONE
        && *staging.added.system == SystemColumns::NONE
        && staging.added.label.is_none()
        && staging.edit_tracking.is_none();
    let Some(link) = stage.link.filter(|_| is_plain) else { return Ok(false) };

    let describe = |rows: &str| format!("SELECT * EXCLUDE ({ORDINAL}) FROM {rows}");
    let describe = |rows: &str| catalog::describe(stage.session, &describe(rows));
    let columns = stage.with_source_types(stage.feed_table.with(feed.clone(), describe)?);
    let incoming = incoming(stage, &columns, &columns);
    let Some(direct) = Direct::open(link, staging.table, feed, &incoming, joins)? else {
        return Ok(false);
    };

    let asked_about = staging.roles.key.iter().chain(&staging.roles.cursor);
    let kept: Vec<_> = asked_about.filter(|it| Column::find(&columns, it).is_some()).collect();
    let select = if kept.is_empty() { "TRUE".to_owned() } else { list(&kept) };
    let (rows, name) = direct.fill(link, feed.clone(), &kept, |rows| {
        stage
            .session
            .count(&format!("CREATE OR REPLACE TEMP TABLE {STAGE} AS SELECT {select} FROM {rows}"))
    })?;
    stage.table = STAGE.to_owned();
    stage.rows = rows;
    stage.columns = columns;
    stage.has_ordinal = false;
    stage.direct = Some((direct, name));
    Ok(true)
}

/// Opens the copy of a target that the rows join, unless it is open.
pub(crate) fn open_copy(stage: &mut Stage<'_>) -> Result<()> {
    let staging = &stage.staging;
    let is_needed = stage.copy.is_none() && staging.placement.joined().is_some();
    let Some(link) = stage.link.filter(|_| is_needed) else { return Ok(()) };
    let stored = StoredTable::find(link, staging.table)?;
    let stored =
        stored.ok_or_else(|| Error::transient(format!("`{}` was dropped", staging.table)))?;
    // A history's new version is a new row, whatever its key.
    let identity = if staging.added.system.validity.is_none() { staging.roles.key } else { &[] };
    let copy = WorkingCopy::open(link, stored, stage.target.clone(), &stage.columns, identity)?;
    stage.copy = Some(copy);
    Ok(())
}

/// Spells the staged values as the target's columns will give them back.
pub(crate) fn adopt_spelling(stage: &mut Stage<'_>) -> Result<()> {
    if let Some(copy) = &stage.copy {
        stage.columns = respelled(stage, copy.stored())?;
    }
    Ok(())
}

/// Does that for a target with no copy, and gives the stage's columns afterwards.
pub(crate) fn respelled(stage: &Stage<'_>, stored: &StoredTable<'_>) -> Result<Vec<Column>> {
    let incoming = incoming(stage, &stage.columns, &stage.columns);
    stage
        .link
        .map_or(Ok(stage.columns.clone()), |link| respell(link, stored, &stage.table, &incoming))
}

/// Sends what the write has done, and says whether the target has rows. The columns were `as_read`
/// before they were aligned with the target's.
pub(crate) fn send(stage: &Stage<'_>, as_read: &[Column]) -> Result<bool> {
    let incoming = incoming(stage, &stage.columns, as_read);
    match (stage.link, &stage.copy) {
        (_, Some(copy)) => copy.send(&incoming),
        (Some(link), None) => replace(link, stage.staging.table, &incoming, &stage.table),
        (None, None) => stage.session.exists(&format!("SELECT 1 FROM {}", stage.target)),
    }
}

fn incoming<'a>(stage: &'a Stage<'_>, columns: &'a [Column], as_read: &[Column]) -> Incoming<'a> {
    let staging = &stage.staging;
    let is_untouched = |field: &&Field| {
        let is_named = |name: &String| same_name(name, field.name());
        stage.link.is_some()
            && staging.shape.is_columnwise()
            && !staging.shape.columns.iter().any(|it| is_named(&it.name) || is_named(&it.new_name))
            && !staging.added.system.deleted.iter().any(is_named)
            && Column::find(columns, field.name()) == Column::find(as_read, field.name())
    };
    let has_partitions = stage.link.is_some_and(|link| link.has(Feature::Partitions));
    Incoming {
        columns,
        fields: stage.fields.iter().map(AsRef::as_ref).filter(is_untouched).collect(),
        key: staging.roles.key,
        partition: if has_partitions { staging.roles.partition_by } else { &[] },
        stage: stage.direct.as_ref().map(|(_, name)| name.clone()),
        is_verbatim: staging.roles.key.is_empty() && !staging.roles.cursor.is_empty(),
        owns_stored_rows: staging.added.owns_stored_rows,
        redefines: false,
    }
}
