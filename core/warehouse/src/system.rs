//! The columns that a load adds to its rows.

use loadline_db::Session;
use loadline_engine::{Target, Write};
use loadline_model::{Column, Error, Result, Value, same_name};
use loadline_plan::SystemColumns;
use loadline_sql::{Dialect, name};

use crate::text::{ORDINAL, join, literal};

pub(crate) fn now(write: &Write<'_>) -> String {
    Dialect::DuckDb.literal(&Value::Timestamp(write.now))
}

fn end_of_time() -> String {
    format!("TIMESTAMP '{}'", SystemColumns::END_OF_TIME)
}

/// The column by which the source itself marks rows as deleted. For an entity that may be `deleted`
/// whatever the mark is called.
pub(crate) fn source_flag<'a>(write: &Write<'_>, columns: &'a [Column]) -> Option<&'a Column> {
    let is_entity = write.system.source_hash.is_some();
    let own = Column::find(columns, write.system.deleted.as_ref()?);
    own.or_else(|| Column::find(columns, SystemColumns::DEFAULT_DELETED).filter(|_| is_entity))
}

/// Gives the stored rows their values in the system columns that the target has just gained.
pub(crate) fn fill_gained(session: &Session, write: &Write<'_>, before: &Target) -> Result<()> {
    let had = |column: &str| Column::find(&before.columns, column).is_some();
    let earlier_flag =
        write.reconciliation.as_ref().and_then(|it| it.earlier_deleted_column.as_deref());
    let is_deleted = earlier_flag
        .filter(|flag| had(flag))
        .map_or("FALSE".to_owned(), |flag| format!("coalesce({}, FALSE)", name(flag)));
    let mut values: Vec<_> =
        write.system.deleted.iter().map(|it| (it, is_deleted.clone())).collect();
    if let Some([_, to, current]) = &write.system.validity {
        values.extend([(to, end_of_time()), (current, "TRUE".to_owned())]);
    }
    let gained = values.into_iter().filter(|(column, _)| !had(column));
    let set: Vec<_> = gained.map(|(column, value)| format!("{} = {value}", name(column))).collect();
    if !set.is_empty() {
        session.run(&format!("UPDATE {} SET {}", session.table(write.table), set.join(", ")))?;
    }
    Ok(())
}

/// The given `columns`, less [`ORDINAL`], and those that the load adds.
pub(crate) fn select_list(write: &Write<'_>, columns: &[Column]) -> Result<Vec<String>> {
    let (system, label) = (
        write.system,
        write.label.map(|(column, source)| format!("{} AS {}", literal(source), name(column))),
    );
    if *system == SystemColumns::NONE {
        return Ok([format!("* EXCLUDE ({ORDINAL})")].into_iter().chain(label).collect());
    }
    let has = |column: &str| Column::find(columns, column).is_some();
    let origin = system.origin.as_ref().filter(|(column, _)| !has(column));
    let is_origin =
        |column: &&String| system.origin.as_ref().is_some_and(|(origin, _)| origin == *column);
    if let Some(taken) = system.bookkeeping().find(|column| has(column) && !is_origin(column)) {
        return Err(Error::configuration(format!(
            "the source has a column `{taken}`, which Loadline needs for itself"
        ))
        .hint("rename it, or set `systemfield_prefix`"));
    }

    let is_flag =
        |column: &str| system.deleted.as_ref().is_some_and(|deleted| same_name(deleted, column));
    let own: Vec<_> = columns
        .iter()
        .map(|column| column.name.as_str())
        .filter(|column| *column != ORDINAL && !is_flag(column))
        .collect();
    let flag = source_flag(write, columns);
    let key: Vec<_> =
        write.key.iter().filter(|column| has(column) || write.label.is_some()).collect();
    let added = [
        system.key_hash.as_ref().map(|column| {
            (
                column,
                format!(
                    "sha256(concat_ws('_'{}))",
                    join(&key, "", |it| format!(", CAST({it} AS VARCHAR)"))
                ),
            )
        }),
        system.source_hash.as_ref().map(|column| {
            (column, format!("sha256(CAST(row({}) AS VARCHAR))", join(&own, ", ", str::to_owned)))
        }),
        origin.map(|(column, origin)| (column, literal(origin))),
        system.deleted.as_ref().map(|column| {
            (
                column,
                flag.map_or("FALSE".to_owned(), |flag| {
                    format!("coalesce(CAST({} AS BOOLEAN), FALSE)", name(&flag.name))
                }),
            )
        }),
        system.last_seen.as_ref().map(|column| (column, now(write))),
    ];
    let validity =
        system.validity.iter().flatten().zip([now(write), end_of_time(), "TRUE".to_owned()]);
    let added = added
        .into_iter()
        .flatten()
        .chain(validity)
        .map(|(column, value)| format!("{value} AS {}", name(column)));
    Ok(own.iter().map(|column| name(column)).chain(label).chain(added).collect())
}
