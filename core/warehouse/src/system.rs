//! The columns that a load adds to its rows.

use loadline_db::Session;
use loadline_engine::Write;
use loadline_model::{Column, Error, Result, Value, same_name};
use loadline_plan::SystemColumns;
use loadline_sql::{Dialect, name};

use crate::catalog;
use crate::text::{ORDINAL, join, literal};

const END_OF_TIME: &str = "TIMESTAMP '2999-12-31'";
const SOURCE_FLAG: &str = "deleted";

pub(crate) fn now(write: &Write<'_>) -> String {
    Dialect::DuckDb.literal(&Value::Timestamp(write.now))
}

/// The columns of the table expression `rows`, less its [`ORDINAL`], and those that the load adds.
pub(crate) fn select_list(session: &Session, write: &Write<'_>, rows: &str) -> Result<Vec<String>> {
    let (system, label) = (
        write.system,
        write.label.map(|(column, source)| format!("{} AS {}", literal(source), name(column))),
    );
    if *system == SystemColumns::NONE {
        return Ok([format!("* EXCLUDE ({ORDINAL})")].into_iter().chain(label).collect());
    }
    let columns = catalog::describe(session, &format!("FROM {rows}"))?;
    let has = |column: &str| Column::find(&columns, column).is_some();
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
    let flag =
        system.deleted.as_deref().into_iter().chain([SOURCE_FLAG]).find(|column| has(column));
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
                    format!("coalesce(CAST({} AS BOOLEAN), FALSE)", name(flag))
                }),
            )
        }),
        system.last_seen.as_ref().map(|column| (column, now(write))),
    ];
    let validity = system.validity.iter().flatten().zip([
        now(write),
        END_OF_TIME.to_owned(),
        "TRUE".to_owned(),
    ]);
    let added = added
        .into_iter()
        .flatten()
        .chain(validity)
        .map(|(column, value)| format!("{value} AS {}", name(column)));
    Ok(own.iter().map(|column| name(column)).chain(label).chain(added).collect())
}
