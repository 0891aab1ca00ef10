//! The table of each stream's latest receipt.

use loadline_bridge::read_own_texts;
use loadline_db::sql::condition;
use loadline_model::{Filter, Result, TableName};
use loadline_state::Receipt;

use crate::books::{Books, IS_STREAM, STREAM_COLUMNS, STREAM_NAMES, equals, of_stream};

const TABLE: &str = "receipts";

pub(crate) fn read_all(books: Books<'_>) -> Result<Vec<Receipt>> {
    read(books, &Filter::EVERYTHING)
}

/// Those of the streams into one table.
pub(crate) fn read_into_table(books: Books<'_>, table: &TableName) -> Result<Vec<Receipt>> {
    let mut receipts = read(books, &equals("target", &table.to_string().to_ascii_lowercase()))?;
    receipts.retain(|receipt| receipt.stream().target == *table);
    Ok(receipts)
}

/// At least those that pass a filter, in the order of their streams.
fn read(books: Books<'_>, filter: &Filter) -> Result<Vec<Receipt>> {
    let texts = match books.link {
        Some(link) => read_own_texts(link, TABLE, "receipt", filter)?,
        None => books.read(TABLE, filter, |table| {
            let sql = format!("SELECT receipt FROM {table} WHERE {}", condition(filter));
            Ok(books.session.rows(&sql, &[])?.into_iter().flatten().flatten().collect())
        })?,
    };
    let mut receipts = texts.iter().map(|it| Receipt::from_json(it)).collect::<Result<Vec<_>>>()?;
    receipts.sort_by_cached_key(|receipt| receipt.stream().key());
    Ok(receipts)
}

pub(crate) fn write(books: Books<'_>, receipt: &Receipt) -> Result<()> {
    let session = books.session;
    let [pipeline, source, target] = &receipt.stream().key();
    books.edit(TABLE, of_stream(receipt.stream()), |table| {
        session.create_own_table(TABLE, &format!("{STREAM_COLUMNS}, receipt TEXT NOT NULL"))?;
        let delete = format!("DELETE FROM {table} WHERE {IS_STREAM}");
        session.run_with(&delete, &[pipeline, source, target])?;
        let insert = format!("INSERT INTO {table} ({STREAM_NAMES}, receipt) VALUES (?, ?, ?, ?)");
        session.run_with(&insert, &[pipeline, source, target, &receipt.to_json()?]).map(drop)
    })
}
