//! Quotes a text, so that it can stand in a query.

use loadline_sdk::sql::Dialect;

pub(crate) fn literal(text: &str) -> String {
    Dialect::Postgres.text(text)
}
