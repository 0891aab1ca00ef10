//! Gives each of Arrow's many layouts for a kind of value the one that a load works with.

use loadline_sdk::arrow_array::ArrayRef;
use loadline_sdk::arrow_cast::{CastOptions, cast_with_options};
use loadline_sdk::arrow_schema::{DataType, Field, FieldRef, Schema};
use loadline_sdk::{Batches, ColumnType, Error, Precision, Result, cast_exactly};

const FINE_INSTANT: ColumnType = ColumnType::Instant(Precision::Nanos);

/// For each column, whether it is a zoned timestamp that microseconds do not hold. Only those keep
/// their zone in DuckDB, and pandas counts every time in nanoseconds.
pub(crate) fn needing_nanoseconds(schema: &Schema, batches: Batches) -> Result<Vec<bool>> {
    let is_in_doubt = |field: &FieldRef| ColumnType::of(field.data_type()) == FINE_INSTANT;
    let mut needs = vec![false; schema.fields().len()];
    if !schema.fields().iter().any(is_in_doubt) {
        return Ok(needs);
    }
    for batch in batches {
        for ((column, field), needs) in batch?.columns().iter().zip(schema.fields()).zip(&mut needs)
        {
            *needs |= is_in_doubt(field) && convert(column, &plain(field, false)).is_err();
        }
    }
    Ok(needs)
}

pub(crate) fn plain(field: &Field, needs_nanoseconds: bool) -> Field {
    let data_type = match ColumnType::of(field.data_type()) {
        ColumnType::Instant(_) if !needs_nanoseconds => ColumnType::INSTANT.arrow(),
        own => own.arrow(),
    };
    let data_type = data_type.unwrap_or_else(|| plain_layout(field.data_type()));
    field.clone().with_nullable(true).with_data_type(data_type)
}

/// The same values, with no views, dictionaries or long offsets.
fn plain_layout(data_type: &DataType) -> DataType {
    let inner = |field: &FieldRef| {
        FieldRef::new(Field::clone(field).with_data_type(plain_layout(field.data_type())))
    };
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::Dictionary(_, values) => plain_layout(values),
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::FixedSizeList(element, _) => DataType::List(inner(element)),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect()),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        other => other.clone(),
    }
}

pub(crate) fn convert(column: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    let plain = cast_with_options(column, &plain_layout(column.data_type()), &options).ok();
    plain.and_then(|plain| cast_exactly(&plain, field.data_type())).ok_or_else(|| {
        let column_type = ColumnType::of(field.data_type());
        Error::data(format!(
            "the column `{}` has values that a {column_type} would change",
            field.name()
        ))
    })
}
