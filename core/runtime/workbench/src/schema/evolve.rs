//! Gives the stage and the target the same type for each column, losing no value of either.

use loadline_bridge::Wanted;
use loadline_db::catalog::{self, storage_type};
use loadline_db::nested::{Member, Nested};
use loadline_engine::{Target, schema_changed};
use loadline_model::{Column, ColumnType, Error, NUMBERS_AS_TEXT, Result, TimeZone};
use loadline_plan::SchemaChange;
use loadline_sql::name;

use super::widen::{candidates, convert, localise, number_as_text};
use crate::stage::Stage;

const MEMBER: &str = "member";

/// A column of the stage or of the target, or a member of one that is nested.
struct Side<'a> {
    table: &'a str,
    column: Column,
    is_stored: bool,
}

pub(crate) fn align(
    stage: &mut Stage<'_>,
    target: &Target,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let mut aligned = Vec::new();
    for column in &stage.columns {
        let mut incoming = Side { table: &stage.table, column: column.clone(), is_stored: false };
        match Column::find(&target.columns, &column.name) {
            Some(stored) if stored.column_type == column.column_type => {}
            Some(stored) => {
                let mut stored =
                    Side { table: &stage.target, column: stored.clone(), is_stored: true };
                reconcile(stage, &mut stored, &mut incoming, warnings)?;
            }
            None => add(stage, column)?,
        }
        aligned.push(incoming.column);
    }
    stage.columns = aligned;
    Ok(())
}

/// Under `schema_change: fail`, a table may be replaced only by one with the same columns.
pub(crate) fn check_replacement(stage: &Stage<'_>, target: &Target) -> Result<()> {
    for Column { name, column_type } in &target.columns {
        match Column::find(&stage.columns, name).map(|column| &column.column_type) {
            None => permit(stage, &format!("the source has lost the column `{name}`"))?,
            Some(new) if new == column_type || [new, column_type].contains(&&ColumnType::Null) => {}
            Some(new) => permit(
                stage,
                &format!("the column `{name}` would change from {column_type} to {new}"),
            )?,
        }
    }
    let added =
        stage.columns.iter().find(|column| Column::find(&target.columns, &column.name).is_none());
    added.map_or(Ok(()), |column| {
        permit(stage, &format!("the source has a new column `{}`", column.name))
    })
}

fn permit(stage: &Stage<'_>, change: &str) -> Result<()> {
    match stage.staging.schema_change {
        SchemaChange::Evolve => Ok(()),
        SchemaChange::Fail => Err(schema_changed(change)),
    }
}

fn add(stage: &Stage<'_>, column: &Column) -> Result<()> {
    permit(stage, &format!("the source has a new column `{}`", column.name))?;
    let definition = format!("{} {}", name(&column.name), storage_type(&column.column_type));
    stage.session.run(&format!("ALTER TABLE {} ADD COLUMN {definition}", stage.target))?;
    catalog::note(&column.column_type)
        .map_or(Ok(()), |_| catalog::set_note(stage.session, &stage.target, column))
}

fn reconcile<'a>(
    stage: &Stage<'_>,
    stored: &mut Side<'a>,
    incoming: &mut Side<'a>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let (before, zone) = (stored.column.column_type.clone(), stage.staging.timezone);
    if !incoming.has_values(stage)? {
        return incoming.retype(stage, "NULL", before);
    }
    if before == ColumnType::Null && stored.has_values(stage)? {
        stored.column.column_type = ColumnType::Text;
    }
    let is_zoned = |side: &Side<'_>| matches!(side.column.column_type, ColumnType::Instant(_));
    let zoneless = match (&stored.column.column_type, &incoming.column.column_type) {
        (_, ColumnType::Date | ColumnType::Timestamp(_)) if is_zoned(stored) => {
            Some(&mut *incoming)
        }
        (ColumnType::Date, _) if is_zoned(incoming) => Some(&mut *stored),
        _ => None,
    };
    if let Some(side) = zoneless {
        let (instants, zoned) = localise(&name(&side.column.name), &side.column.column_type, zone);
        side.retype(stage, &instants, zoned)?;
        warnings.push(format!(
            "values of `{}` with no zone were taken to be in {zone}; see `timezone`",
            side.column.name
        ));
    }

    let field = stage.fields.find(&incoming.column.name).map(|(_, field)| field);
    if matches!(before, ColumnType::Decimal { .. })
        && field.is_some_and(|field| field.metadata().contains_key(NUMBERS_AS_TEXT))
    {
        stored.retype(stage, &number_as_text(&name(&stored.column.name)), ColumnType::Text)?;
        warnings.push(format!(
            "`{}` has become text, since no number type holds all of its values exactly",
            stored.column.name
        ));
    }

    let common =
        common_type(stage, stored, incoming)?.ok_or_else(|| mismatch(stage, stored, incoming))?;
    if common != before && before != ColumnType::Null {
        permit(
            stage,
            &format!("the column `{}` would change from {before} to {common}", stored.column.name),
        )?;
    }
    stored.convert(stage, &common)?;
    if catalog::note(&before) != catalog::note(&common) {
        catalog::set_note(stage.session, stored.table, &stored.column)?;
    }
    incoming.convert(stage, &common)
}

/// A type that holds the values of both sides, if there is one.
fn common_type(
    stage: &Stage<'_>,
    stored: &Side<'_>,
    incoming: &Side<'_>,
) -> Result<Option<ColumnType>> {
    let (old, new) = (&stored.column.column_type, &incoming.column.column_type);
    if old == new {
        return Ok(Some(new.clone()));
    }
    let candidates = match (Nested::parse(old), Nested::parse(new)) {
        (Some(old), Some(new)) if old.kind == new.kind => {
            Vec::from_iter(unite_members(stage, (stored, old), (incoming, new))?)
        }
        _ => candidates(old, new),
    };
    for candidate in candidates {
        if incoming.fits(stage, &candidate)? && stored.fits(stage, &candidate)? {
            return Ok(Some(candidate));
        }
    }
    let is_users = stage.copy.as_ref().is_some_and(|it| it.stored().is_users(&stored.column.name));
    let is_open = !is_users || *old == ColumnType::Null;
    Ok((is_open && !stored.has_values(stage)?).then(|| new.clone()))
}

/// The members of a nested type follow the rules of columns: new ones are added, and others widen.
fn unite_members(
    stage: &Stage<'_>,
    (stored, mut united): (&Side<'_>, Nested),
    (incoming, new): (&Side<'_>, Nested),
) -> Result<Option<ColumnType>> {
    for member in new.members {
        let Some(known) = united.members.iter_mut().find(|known| known.matches(&member)) else {
            united.members.push(member);
            continue;
        };
        if known.column_type() == member.column_type() {
            continue;
        }
        let old_rows = stored.rows_of(known);
        let new_rows = incoming.rows_of(&member);
        let old =
            Side { table: &old_rows, column: Column::new(MEMBER, known.column_type()), ..*stored };
        let new = Side {
            table: &new_rows,
            column: Column::new(MEMBER, member.column_type()),
            ..*incoming
        };
        if !new.has_values(stage)? {
            continue;
        }
        match common_type(stage, &old, &new)? {
            Some(common) => known.set_type(&common),
            None if would_shift(stage, &old.column.column_type, &new.column.column_type) => {
                return Ok(None);
            }
            None => {}
        }
    }
    Ok(Some(united.column_type()))
}

/// A cast drops or adds a zone as if it were UTC, and casting back does not show that.
fn would_shift(stage: &Stage<'_>, stored: &ColumnType, incoming: &ColumnType) -> bool {
    use ColumnType::{Date, Instant, Timestamp};
    match (stored, incoming) {
        (Date | Timestamp(_), Instant(_)) => true,
        (Instant(_), Date | Timestamp(_)) => stage.staging.timezone != TimeZone::UTC,
        _ => false,
    }
}

fn mismatch(stage: &Stage<'_>, stored: &Side<'_>, incoming: &Side<'_>) -> Error {
    let (old, new) = (&stored.column.column_type, &incoming.column.column_type);
    let (column, table) = (&stored.column.name, stage.staging.table);
    Error::data(format!(
        "the column `{column}` of `{table}` is {old}, and cannot take the source's {new} values"
    ))
    .hint(
        "correct the source, read the column as the stored type with `columns`, or rebuild the \
         table with --full-refresh",
    )
}

impl Side<'_> {
    /// A subquery of one member's values, in the column [`MEMBER`].
    fn rows_of(&self, member: &Member) -> String {
        let values = member.values(&name(&self.column.name));
        format!("(SELECT {values} AS {} FROM {})", name(MEMBER), self.table)
    }

    /// A column's type concerns every row.
    fn need_all(&self, stage: &Stage<'_>) -> Result<()> {
        if self.is_stored { stage.need(Wanted::ALL) } else { Ok(()) }
    }

    fn has_values(&self, stage: &Stage<'_>) -> Result<bool> {
        self.need_all(stage)?;
        stage.exists_anywhere(&format!(
            "SELECT 1 FROM {} WHERE {} IS NOT NULL",
            self.table,
            name(&self.column.name)
        ))
    }

    /// Whether every value comes back the same from that type. `ALTER … TYPE` would round silently.
    fn fits(&self, stage: &Stage<'_>, other: &ColumnType) -> Result<bool> {
        let (column, own) = (name(&self.column.name), &self.column.column_type);
        if own == other {
            return Ok(true);
        }
        self.need_all(stage)?;
        let returned = convert(&convert(&column, own, other), other, own);
        let changed =
            format!("SELECT 1 FROM {} WHERE {returned} IS DISTINCT FROM {column}", self.table);
        Ok(!stage.exists_anywhere(&changed)?)
    }

    fn convert(&mut self, stage: &Stage<'_>, to: &ColumnType) -> Result<()> {
        self.retype(
            stage,
            &convert(&name(&self.column.name), &self.column.column_type, to),
            to.clone(),
        )
    }

    fn retype(&mut self, stage: &Stage<'_>, values: &str, to: ColumnType) -> Result<()> {
        if to != self.column.column_type {
            self.need_all(stage)?;
            let (column, storage) = (name(&self.column.name), storage_type(&to));
            let altered = stage.session.run(&format!(
                "ALTER TABLE {} ALTER {column} TYPE {storage} USING {values}",
                self.table
            ));
            altered.map_err(|error| {
                error
                    .context(format!("cannot widen the column {column} to {to}"))
                    .hint("drop the index or constraint on the table, or use --full-refresh")
            })?;
            self.column.column_type = to;
        }
        Ok(())
    }
}
