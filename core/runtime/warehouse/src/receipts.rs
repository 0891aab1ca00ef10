//! The table of each stream's latest receipt.

use loadline_db::Session;
use loadline_model::{Result, TableName};
use loadline_state::Receipt;

use crate::streams::{IS_STREAM, STREAM_COLUMNS};

const TABLE: &str = "receipts";

pub(crate) fn read_all(session: &Session) -> Result<Vec<Receipt>> {
    read(session, "ORDER BY pipeline, source, target", &[])
}

/// Those of the streams into one table.
pub(crate) fn read_into_table(session: &Session, table: &TableName) -> Result<Vec<Receipt>> {
    read(session, "WHERE target = ?", &[&table.to_string().to_ascii_lowercase()])
}

fn read(session: &Session, clause: &str, params: &[&str]) -> Result<Vec<Receipt>> {
    if !session.has_own_table(TABLE)? {
        return Ok(Vec::new());
    }
    let sql = format!("SELECT receipt FROM {} {clause}", session.own_table(TABLE));
    let rows = session.rows(&sql, params)?;
    rows.iter().flatten().flatten().map(|json| Receipt::from_json(json)).collect()
}

pub(crate) fn write(session: &Session, receipt: &Receipt) -> Result<()> {
    session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, receipt TEXT NOT NULL"))?;
    let table = session.own_table(TABLE);
    let [pipeline, source, target] = &receipt.stream().key();
    let delete = format!("DELETE FROM {table} WHERE {IS_STREAM}");
    session.run_with(&delete, &[pipeline, source, target])?;
    let insert = format!("INSERT INTO {table} VALUES (?, ?, ?, ?)");
    session.run_with(&insert, &[pipeline, source, target, &receipt.to_json()?]).map(drop)
}
