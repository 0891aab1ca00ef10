//! The steps from a finished stage to a written target.

use loadline_engine::{Clears, Overlap, Target, Written};
use loadline_model::{Column, Error, Result};
use loadline_plan::WriteMode;
use loadline_sql::name;

use crate::stage::Stage;
use crate::text::{ORDINAL, join, literal};
use crate::{append, catalog, duplicates, evolve, history, merge, reconcile, relabel, system};

pub(crate) fn write(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    let write = stage.write;
    if let Some(lost) = write
        .key
        .iter()
        .chain(write.partition)
        .find(|name| Column::find(&stage.columns, name).is_none())
    {
        return Err(Error::configuration(format!(
            "the rows for `{}` have no column `{lost}` to be a key or partition",
            write.table
        ))
        .hint(format!("their columns are: {}", stage.names().join(", "))));
    }
    match write.joined() {
        Some(target) => join_target(stage, target, written)?,
        None => become_target(stage, written)?,
    }
    let has_mark = |mark| write.joined().is_some_and(|target| target.mark.as_deref() == Some(mark));
    if let Some(mark) = write.mark.filter(|mark| !has_mark(mark)) {
        catalog::set_mark(stage.session, write.table, &stage.earlier_comment, mark)?;
    }
    written.has_rows = stage.session.exists(&format!("SELECT 1 FROM {}", stage.target))?;
    Ok(())
}

fn become_target(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    evolve::check_replacement(stage)?;
    duplicates::resolve(stage, written)?;
    // A row that arrives deleted has no version to open.
    if let Some(deleted) =
        stage.write.system.deleted.as_ref().filter(|_| stage.write.system.validity.is_some())
    {
        stage.rows -=
            stage.session.run(&format!("DELETE FROM {} WHERE {}", stage.table, name(deleted)))?;
    }
    if stage.has_ordinal() {
        stage.session.run(&format!("ALTER TABLE {} DROP COLUMN {ORDINAL}", stage.table))?;
    }
    for column in stage.columns.iter().filter(|column| catalog::note(&column.column_type).is_some())
    {
        catalog::set_note(stage.session, &stage.table, column)?;
    }
    written.counts.rows_inserted = stage.rows;
    Ok(())
}

fn join_target(stage: &mut Stage<'_>, target: &Target, written: &mut Written) -> Result<()> {
    evolve::align(stage, target, &mut written.warnings)?;
    let write = stage.write;
    system::fill_gained(stage.session, write, target)?;
    if let Some(relabelling) = &write.relabelling {
        relabel::apply(stage.session, relabelling)?;
    }
    if let Some(clears) = &write.clears {
        written.counts.rows_deleted = clear(stage, clears)?;
    }
    duplicates::resolve(stage, written)?;

    let mut overlap = write.overlap.as_ref().map(|overlap| overlap.columns.clone());
    if let Some(reconciliation) = &write.reconciliation {
        let shared = reconcile::shared_columns(stage, target, reconciliation);
        if let Some(guard) = &reconciliation.guard {
            reconcile::guard(stage, &shared, guard)?;
        }
        if overlap.is_some() {
            written.counts.rows_updated = reconcile::fill_columns(stage, target, &shared)?;
            overlap = Some(shared);
        }
    }
    match write.mode {
        _ if stage.rows == 0 => Ok(()),
        WriteMode::Merge { .. } | WriteMode::Historic { .. } => {
            merge::write(stage, target, written)
        }
        _ => append::write(stage, target, overlap.map(|columns| Overlap { columns }), written),
    }
}

/// Removes the stored rows that the staged ones take the place of, and counts them.
fn clear(stage: &Stage<'_>, clears: &Clears) -> Result<u64> {
    let lost = || {
        Error::data("a file has changed, and its earlier rows cannot be found")
            .hint("keep the `file_column` in the query, or use --full-refresh")
    };
    let is_history = stage.write.system.validity.is_some();
    // Which staged row `s` keeps the stored row with its key in place.
    let mut keeps = is_history.then(|| "TRUE".to_owned());
    let rows = match clears {
        Clears::Rows(filter) => stage.on_target(filter).ok_or_else(lost)?,
        Clears::Partitions => in_staged_partition(stage),
        Clears::Items { column, ids } => {
            let column = Column::find(&stage.columns, stage.write.shape.target_name(column));
            let column = name(&column.ok_or_else(lost)?.name);
            if stage.write.tracks_edits.is_some() {
                let is_same_item = format!("s.{column} = t.{column}");
                keeps = Some(format!("if({}, {is_same_item}, {is_history})", stage.is_unchanged()));
            }
            let ids: Vec<_> = ids.iter().map(|id| literal(id)).collect();
            format!("t.{column} IN ({})", ids.join(", "))
        }
    };
    let mut rows = format!("({rows}) AND {}", is_own(stage));
    if let Some(keeps) = keeps {
        let same_key = merge::same_key(stage)?;
        rows += &format!(" AND NOT EXISTS (FROM {} s WHERE {same_key} AND {keeps})", stage.table);
    }
    match is_history {
        true => history::close(stage, "(SELECT 1)", &rows, "TRUE"),
        false => stage.session.run(&format!("DELETE FROM {} t WHERE {rows}", stage.target)),
    }
}

/// Whether a row of `t` is in a partition that the stage has rows of.
pub(crate) fn in_staged_partition(stage: &Stage<'_>) -> String {
    match stage.write.partition {
        [] => "TRUE".to_owned(),
        columns => {
            let is_same = join(columns, " AND ", |column| {
                format!("s.{column} IS NOT DISTINCT FROM t.{column}")
            });
            format!("EXISTS (SELECT 1 FROM {} s WHERE {is_same})", stage.table)
        }
    }
}

/// Whether a row of `t` came from this source.
pub(crate) fn is_own(stage: &Stage<'_>) -> String {
    stage.write.label.map_or("TRUE".to_owned(), |(column, source)| {
        format!("t.{} = {}", name(column), literal(source))
    })
}
