//! The columns that a load adds to its rows.

use loadline_bridge::Wanted;
use loadline_db::sql::{join, literal};
use loadline_engine::{Label, Staging, Target};
use loadline_model::{Column, ColumnType, Error, Result, Value, changes, same_name};
use loadline_plan::SystemColumns;
use loadline_sql::{Dialect, name};

use crate::schema::widen::localise;
use crate::scratch::{DROPPED, ORDINAL};
use crate::stage::Stage;

pub(crate) fn now(staging: &Staging<'_>) -> String {
    Dialect::DuckDb.literal(&Value::Timestamp(staging.added.now))
}

/// A part of a `SET` that notes when a stored row was changed, if the load keeps that.
pub(crate) fn set_loaded_at(staging: &Staging<'_>) -> String {
    let column = staging.added.system.loaded_at.iter();
    column.map(|it| format!(", {} = {}", name(it), loaded_at(staging))).collect()
}

fn loaded_at(staging: &Staging<'_>) -> String {
    format!("CAST({} AS TIMESTAMPTZ)", now(staging))
}

/// The values of a log's columns. The rows of a snapshot are inserts that come before any change.
fn logged(staging: &Staging<'_>, is_change: bool) -> [String; 4] {
    use changes::{COMMIT, COMMITTED_AT, OPERATION, SEQUENCE};
    match is_change {
        true => [OPERATION, COMMIT, SEQUENCE, COMMITTED_AT].map(str::to_owned),
        false => [
            literal(changes::Operation::Insert.name()),
            format!("CAST({} AS BIGINT)", staging.added.snapshot_commit),
            "CAST(0 AS BIGINT)".to_owned(),
            loaded_at(staging),
        ],
    }
}

/// When a staged row's version began, in UTC.
fn valid_from(staging: &Staging<'_>, columns: &[Column]) -> Result<String> {
    let Some(wanted) = staging.added.valid_from else { return Ok(now(staging)) };
    let column = Column::find(columns, staging.shape.target_name(wanted));
    let instant = match column.map(|it| (name(&it.name), &it.column_type)) {
        Some((value, ColumnType::Instant(_))) => value,
        Some((value, own @ (ColumnType::Date | ColumnType::Timestamp(_)))) => {
            localise(&value, own, staging.timezone).0
        }
        Some((_, ColumnType::Null)) => "NULL".to_owned(),
        _ => {
            let fault =
                format!("`valid_from` names `{wanted}`, which is no column of dates or times");
            return Err(Error::configuration(fault));
        }
    };
    Ok(format!("coalesce(CAST({instant} AS TIMESTAMP), {})", now(staging)))
}

/// The stage's columns, less those that the load adds for its bookkeeping.
pub(crate) fn data_columns<'a>(stage: &'a Stage<'_>) -> impl Iterator<Item = &'a str> {
    let system = stage.staging.added.system;
    let is_added =
        |name: &str| system.bookkeeping().chain(&system.deleted).any(|it| same_name(it, name));
    stage.names().into_iter().filter(move |name| !is_added(name))
}

pub(crate) fn end_of_time() -> String {
    format!("TIMESTAMP '{}'", SystemColumns::END_OF_TIME)
}

/// The column by which the source itself marks rows as deleted. For an entity that may be `deleted`
/// whatever the mark is called.
pub(crate) fn source_flag<'a>(staging: &Staging<'_>, columns: &'a [Column]) -> Option<&'a Column> {
    let is_entity = staging.added.system.source_hash.is_some();
    let own = Column::find(columns, staging.added.system.deleted.as_ref()?);
    own.or_else(|| Column::find(columns, SystemColumns::DEFAULT_DELETED).filter(|_| is_entity))
}

/// Gives the stored rows their values in the added columns that the target has just gained.
pub(crate) fn fill_gained(stage: &Stage<'_>, before: &Target) -> Result<()> {
    let staging = &stage.staging;
    let added = &staging.added;
    let had = |column: &str| Column::find(&before.columns, column).is_some();
    let mut marks = added.system.deleted.as_deref().into_iter().chain(added.earlier_deleted_column);
    let is_deleted = match marks.find(|mark| had(mark)) {
        Some(mark) => format!("coalesce({}::BOOLEAN, FALSE)", name(mark)),
        None => "FALSE".to_owned(),
    };
    let mut values = Vec::new();
    values.extend(added.system.deleted.as_deref().map(|column| (column, is_deleted.clone())));
    if let Some([_, to, current]) = &added.system.validity {
        // A row that was marked as deleted becomes a version that is closed.
        values.push((to, format!("if({is_deleted}, {}, {})", now(staging), end_of_time())));
        values.push((current, format!("NOT {is_deleted}")));
    }
    if let Some(Label { column, source }) = added.label.filter(|_| added.owns_stored_rows) {
        values.push((column, literal(source)));
    }
    let gained = values.into_iter().filter(|(column, _)| !had(column));
    let set: Vec<_> = gained.map(|(column, value)| format!("{} = {value}", name(column))).collect();
    if !set.is_empty() {
        stage.need(Wanted::ALL)?;
        stage.session.run(&format!("UPDATE {} SET {}", stage.target, set.join(", ")))?;
    }
    Ok(())
}

/// The given `columns`, less [`ORDINAL`], and those that the load adds.
pub(crate) fn select_list(staging: &Staging<'_>, columns: &[Column]) -> Result<Vec<String>> {
    let system = staging.added.system;
    let as_column = |Label { column, source }| format!("{} AS {}", literal(source), name(column));
    let label = staging.added.label.map(as_column);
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
        .hint(match system.loaded_at.as_ref() == Some(taken) {
            true => "choose another `loaded_at_column`",
            false if system.log.is_some() => "give it another name with `rename`",
            false => "rename it, or set `systemfield_prefix`",
        }));
    }

    let is_flag =
        |column: &str| system.deleted.as_ref().is_some_and(|deleted| same_name(deleted, column));
    let own: Vec<_> = columns
        .iter()
        .map(|column| column.name.as_str())
        .filter(|column| ![ORDINAL, DROPPED].contains(column) && !is_flag(column))
        .collect();
    let flag = source_flag(staging, columns);
    let key: Vec<_> = staging
        .roles
        .key
        .iter()
        .filter(|column| has(column) || staging.added.label.is_some())
        .collect();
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
        system.last_seen.as_ref().map(|column| (column, now(staging))),
        system.loaded_at.as_ref().map(|column| (column, loaded_at(staging))),
    ];
    let validity = [valid_from(staging, columns)?, end_of_time(), "TRUE".to_owned()];
    let validity = system.validity.iter().flatten().zip(validity);
    let log = system.log.iter().flatten().zip(logged(staging, has(changes::OPERATION)));
    let added = added
        .into_iter()
        .flatten()
        .chain(validity)
        .chain(log)
        .map(|(column, value)| format!("{value} AS {}", name(column)));
    Ok(own
        .iter()
        .map(|column| name(column))
        .chain(label)
        .chain(added)
        .chain(has(DROPPED).then(|| DROPPED.to_owned()))
        .collect())
}
