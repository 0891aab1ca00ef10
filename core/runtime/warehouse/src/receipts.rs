//! The table of each stream's latest receipt.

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
    read(books, &equals("target", &table.to_string().to_ascii_lowercase()))
}

fn read(books: Books<'_>, filter: &Filter) -> Result<Vec<Receipt>> {
    let rows = books.read(TABLE, filter, |table| {
        let rows = condition(filter);
        books
            .session
            .rows(&format!("SELECT receipt FROM {table} WHERE {rows} ORDER BY {STREAM_NAMES}"), &[])
    })?;
    rows.iter().flatten().flatten().map(|json| Receipt::from_json(json)).collect()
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
