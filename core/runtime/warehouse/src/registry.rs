//! The catalog of external tables.

use loadline_bridge::{Wanted, edit_own, read_own};
use loadline_dataset::{ExternalTable, TableProviderMetadata};
use loadline_db::Session;
use loadline_model::{Error, Filter, Result, same_name};

use crate::books::Books;

pub(crate) const TABLE: &str = "external_tables";
const FORMAT_VERSION: u64 = 1;

pub(crate) fn read(books: Books<'_>) -> Result<Vec<ExternalTable>> {
    read_own(books.link, TABLE, &Filter::EVERYTHING, || definitions(books.session))
}

fn definitions(session: &Session) -> Result<Vec<ExternalTable>> {
    if !session.has_own_table(TABLE)? {
        return Ok(Vec::new());
    }
    let table = session.own_table(TABLE);
    if session.exists(&format!("SELECT 1 FROM {table} WHERE format > {FORMAT_VERSION}"))? {
        return Err(Error::configuration("a newer Loadline has registered external tables here")
            .hint("upgrade Loadline"));
    }
    let rows = session.rows(&format!("SELECT definition FROM {table} ORDER BY table_name"), &[])?;
    rows.iter()
        .flatten()
        .flatten()
        .map(|json| serde_json::from_str(json).map_err(Error::internal))
        .collect()
}

/// Says whether it replaced another definition. Call it in a transaction.
pub(crate) fn write(books: Books<'_>, definition: &ExternalTable) -> Result<bool> {
    edit_own(books.link, TABLE, &[], |need| {
        need(Wanted::ALL)?;
        put(books.session, definition)
    })
}

fn put(session: &Session, definition: &ExternalTable) -> Result<bool> {
    let TableProviderMetadata { table_name, ddl, unbounded, ddl_fingerprint, .. } =
        &definition.metadata();
    let earlier = definitions(session)?
        .into_iter()
        .map(|table| table.metadata())
        .find(|earlier| same_name(&earlier.table_name, table_name));
    if earlier.as_ref().is_some_and(|earlier| earlier.ddl_fingerprint == *ddl_fingerprint) {
        return Ok(false);
    }
    session.create_own_table(
        TABLE,
        "table_name TEXT, ddl TEXT, unbounded BOOLEAN, ddl_fingerprint TEXT, format INTEGER, \
         definition TEXT",
    )?;
    let (table, json) =
        (session.own_table(TABLE), serde_json::to_string(definition).map_err(Error::internal)?);
    if let Some(earlier) = &earlier {
        session.run_with(
            &format!("DELETE FROM {table} WHERE table_name = ?"),
            &[&earlier.table_name],
        )?;
    }
    session.run_with(
        &format!(
            "INSERT INTO {table} (table_name, ddl, unbounded, ddl_fingerprint, format, definition)
             VALUES (?, ?, {unbounded}, ?, {FORMAT_VERSION}, ?)"
        ),
        &[table_name, ddl, ddl_fingerprint, &json],
    )?;
    Ok(earlier.is_some())
}
