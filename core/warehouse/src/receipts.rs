//! The table of each stream's latest receipt.

use loadline_db::Session;
use loadline_model::Result;
use loadline_state::Receipt;

use crate::text::{IS_STREAM, STREAM_COLUMNS};

const TABLE: &str = "receipts";

pub(crate) fn read(session: &Session) -> Result<Vec<Receipt>> {
    if !session.has_own_table(TABLE)? {
        return Ok(Vec::new());
    }
    let sql = format!(
        "SELECT receipt FROM {} ORDER BY pipeline, source, target",
        session.own_table(TABLE)
    );
    session
        .rows(&sql, &[])?
        .iter()
        .flatten()
        .flatten()
        .map(|json| Receipt::from_json(json))
        .collect()
}

pub(crate) fn write(session: &Session, receipts: &[Receipt]) -> Result<()> {
    if receipts.is_empty() {
        return Ok(());
    }
    session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, receipt TEXT NOT NULL"))?;
    let table = session.own_table(TABLE);
    for receipt in receipts {
        let [pipeline, source, target] = &receipt.stream().key();
        let delete = format!("DELETE FROM {table} WHERE {IS_STREAM}");
        session.run_with(&delete, &[pipeline, source, target])?;
        session.run_with(
            &format!("INSERT INTO {table} VALUES (?, ?, ?, ?)"),
            &[pipeline, source, target, &receipt.to_json()?],
        )?;
    }
    Ok(())
}
