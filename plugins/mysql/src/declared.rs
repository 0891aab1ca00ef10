//! Converts a column to the type that the user has declared for it.

use loadline_sdk::arrow_array::ArrayRef;
use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::arrow_cast::cast;
use loadline_sdk::arrow_schema::DataType;
use loadline_sdk::values::ColumnBuilder;
use loadline_sdk::{ColumnType, TimeZone, cast_exactly};

/// `None` if a value would change. Times are read as a file's are, in any ISO spelling, and in
/// `timezone` if they need a zone and have none.
pub(crate) fn as_declared(own: &ArrayRef, to: &DataType, timezone: TimeZone) -> Option<ArrayRef> {
    let declared = ColumnType::of(to);
    let is_parsed = match ColumnType::of(own.data_type()) {
        ColumnType::Text => declared.is_temporal(),
        ColumnType::Date | ColumnType::Timestamp(_) => matches!(declared, ColumnType::Instant(_)),
        _ => false,
    };
    if !is_parsed {
        return cast_exactly(own, to);
    }
    let mut builder = ColumnBuilder::new(&declared, true, timezone, own.len());
    for text in cast(own, &DataType::Utf8).ok()?.as_string::<i32>() {
        match text {
            None => builder.push_null(),
            Some(text) if !text.trim().is_empty() && builder.push(text.as_bytes()) => {}
            Some(_) => return None,
        }
    }
    builder.finish().ok()
}
