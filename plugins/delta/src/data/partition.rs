//! A partition column's values, as the log and the names of folders spell them.

use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::{Array, ArrayRef, StringArray};
use loadline_sdk::arrow_cast::display::{ArrayFormatter, FormatOptions};
use loadline_sdk::arrow_cast::{CastOptions, cast_with_options};
use loadline_sdk::arrow_schema::DataType;
use loadline_sdk::{Error, Result, cast_exactly, same_name};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::log::actions::{Add, Texts};
use crate::schema::{TableSchema, arrow_field};

const IN_FOLDER_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// File systems allow 255 bytes. Readers take the values from the log, so a name may be cut.
const MAX_FOLDER_NAME: usize = 200;
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

/// Fails unless the table's files can be divided as it says.
pub(crate) fn check(schema: &TableSchema) -> Result<()> {
    for column in schema.columns.iter().filter(|column| schema.is_partition(column.name())) {
        let own = arrow_field(column)?.data_type().clone();
        if own.is_nested() || own.is_floating() || own == DataType::Binary {
            let (name, own) = (column.name(), column.data_type());
            return Err(Error::configuration(format!(
                "`{name}` is a {own}, which cannot be a partition"
            ))
            .hint("partition by text, a whole or decimal number, a date or a time"));
        }
    }
    if !schema.columns.is_empty() && schema.partition.len() == schema.columns.len() {
        return Err(Error::configuration("a Delta table cannot be partitioned by all its columns"));
    }
    Ok(())
}

/// A file's value, as an array of one row.
pub(crate) fn value(schema: &TableSchema, file: &Add, column: &StructField) -> Result<ArrayRef> {
    let name = schema.stored_name(column);
    let text = file.partition_values.iter().find(|(key, _)| same_name(key, name));
    let text = text.and_then(|(_, text)| text.as_deref()).filter(|text| !text.is_empty());
    parse(text, arrow_field(column)?.data_type()).ok_or_else(|| {
        let (text, name) = (text.unwrap_or_default(), column.name());
        Error::data(format!("`{text}` is no value for the partition column `{name}`"))
    })
}

fn parse(text: Option<&str>, own: &DataType) -> Option<ArrayRef> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let parsed = cast_with_options(&StringArray::from(vec![text]), &without_zone(own), &strict);
    cast_exactly(&parsed.ok()?, own)
}

/// Arrow knows a zone by name only with a database of them, and times here are all in UTC.
pub(crate) fn without_zone(own: &DataType) -> DataType {
    match own {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        other => other.clone(),
    }
}

/// The text of one row's value.
pub(crate) fn text(name: &str, values: &ArrayRef, row: usize) -> Result<Option<String>> {
    let (own, value) = (values.data_type(), values.slice(row, 1));
    if value.is_null(0) {
        return Ok(None);
    }
    // A time with no zone would be read in the reader's own.
    let format = match own {
        DataType::Timestamp(_, Some(_)) => "%Y-%m-%dT%H:%M:%S%.6fZ",
        _ => "%Y-%m-%d %H:%M:%S%.6f",
    };
    let options = FormatOptions::new().with_timestamp_format(Some(format));
    let text = cast_exactly(&value, &without_zone(own)).and_then(|value| {
        ArrayFormatter::try_new(&value, &options).ok()?.value(0).try_to_string().ok()
    });
    match text {
        Some(text) if text.is_empty() => Err(Error::data(format!(
            "the partition column `{name}` has an empty text, which Delta would read as NULL"
        ))
        .hint("make it NULL or another text, or partition by another column")),
        Some(text) if parse(Some(&text), own).is_some_and(|back| *back == *value) => Ok(Some(text)),
        _ => Err(Error::data(format!(
            "the partition column `{name}` has a value that Delta cannot spell"
        ))),
    }
}

/// The folders that lead to a partition's files, each with its closing `/`.
pub(crate) fn folders(schema: &TableSchema, values: &Texts) -> String {
    let escape = |text: &str| utf8_percent_encode(text, IN_FOLDER_NAME).to_string();
    let folder = |name: &String| {
        let value = values.get(name).and_then(Option::as_deref).unwrap_or(NULL_FOLDER);
        let mut folder = format!("{}={}", escape(name), escape(value));
        folder.truncate(MAX_FOLDER_NAME);
        folder + "/"
    };
    schema.partition.iter().map(folder).collect()
}

#[cfg(test)]
mod tests {
    use loadline_sdk::arrow_schema::TimeUnit;

    use super::*;

    #[test]
    fn a_value_is_written_in_one_spelling_and_read_in_any() {
        let zoned = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        for (own, given, written) in [
            (zoned.clone(), "2024-01-31 12:00:00", "2024-01-31T12:00:00.000000Z"),
            (zoned.clone(), "2024-01-31T13:00:00.5+01:00", "2024-01-31T12:00:00.500000Z"),
            (without_zone(&zoned), "0001-01-01 00:00:00", "0001-01-01 00:00:00.000000"),
            (DataType::Decimal128(5, 2), "-1.5", "-1.50"),
            (DataType::Date32, "2024-01-31", "2024-01-31"),
            (DataType::Boolean, "true", "true"),
            (DataType::Utf8, " a/b ", " a/b "),
        ] {
            let value = parse(Some(given), &own).unwrap();
            assert_eq!(text("p", &value, 0), Ok(Some(written.to_owned())));
        }
    }
}
