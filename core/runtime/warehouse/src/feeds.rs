//! The table of each change feed's record.

use loadline_bridge::{Wanted, edit_own};
use loadline_model::Result;
use loadline_state::FeedRecord;

use crate::books::{Books, equals};

pub(crate) const TABLE: &str = "feeds";

pub(crate) fn read(books: Books<'_>, name: &str) -> Result<Option<FeedRecord>> {
    books.read(TABLE, &equals("name", name), |table| select(books, table, name))
}

fn select(books: Books<'_>, table: &str, name: &str) -> Result<Option<FeedRecord>> {
    let rows =
        books.session.rows(&format!("SELECT record FROM {table} WHERE name = ?"), &[name])?;
    rows.iter().flatten().flatten().next().map(|json| FeedRecord::from_json(json)).transpose()
}

/// Says whether the stored record was still the `earlier` one. Call it in a transaction.
pub(crate) fn swap(
    books: Books<'_>,
    earlier: Option<&FeedRecord>,
    next: &FeedRecord,
) -> Result<bool> {
    let (session, name) = (books.session, next.name.as_str());
    let table = session.own_table(TABLE);
    edit_own(books.link, TABLE, &[], |need| {
        need(Wanted::Passing(equals("name", name)))?;
        session.create_own_table(TABLE, "name TEXT NOT NULL, record TEXT NOT NULL")?;
        if select(books, &table, name)?.as_ref() != earlier {
            return Ok(false);
        }
        let statement = match earlier {
            Some(_) => format!("UPDATE {table} SET record = ? WHERE name = ?"),
            None => format!("INSERT INTO {table} (record, name) VALUES (?, ?)"),
        };
        session.run_with(&statement, &[&next.to_json()?, name]).map(|_| true)
    })
}
