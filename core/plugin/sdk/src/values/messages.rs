//! What is said to the user of values.

use std::fmt::Display;

use loadline_model::{Error, TimeZone};

/// The warning for a column of which [`ColumnBuilder::has_assumed_zone`] is true.
pub fn assumed_zone_warning(column: &str, zone: TimeZone) -> String {
    format!("values of `{column}` with no zone were taken to be in {zone}; see `timezone`")
}

/// A value short enough for a message.
pub fn shorten(value: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(value);
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into_owned(),
    }
}

/// The error for a value that its column's type does not hold.
pub fn unfit(value: &[u8], column: &str, column_type: impl Display) -> Error {
    Error::data(format!("`{}` in the column `{column}` is not a {column_type}", shorten(value)))
}

/// The error for a row that lacks a value of a column in `not_null`.
pub fn missing(column: &str) -> Error {
    Error::data(format!("the column `{column}` is NOT NULL, but has no value here"))
}
