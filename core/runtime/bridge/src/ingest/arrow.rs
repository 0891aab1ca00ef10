//! Turns Arrow types into those that the `duckdb` crate copies without loss.

use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, TimeUnit};
use loadline_model::{Error, Result};

/// The field as it is handed to DuckDB.
pub(crate) fn storable_field(field: &Field) -> Field {
    field.clone().with_data_type(storable(field.data_type(), true))
}

fn storable(data_type: &DataType, is_column: bool) -> DataType {
    let nested = |field: &Arc<Field>| {
        Arc::new(field.as_ref().clone().with_data_type(storable(field.data_type(), false)))
    };
    match data_type {
        DataType::Null => DataType::Utf8,
        DataType::Float16 => DataType::Float32,
        DataType::Date64 => DataType::Date32,
        DataType::Time32(_) | DataType::Time64(_) => DataType::Time64(TimeUnit::Microsecond),
        DataType::Duration(TimeUnit::Nanosecond) => DataType::Duration(TimeUnit::Microsecond),
        DataType::Decimal256(digits @ ..=38, scale) => DataType::Decimal128(*digits, *scale),
        DataType::Decimal256(..) => DataType::Utf8,
        DataType::Dictionary(_, values) => storable(values, is_column),
        DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) if is_column => {
            DataType::Timestamp(TimeUnit::Nanosecond, None)
        }
        DataType::Timestamp(_, Some(zone)) => {
            DataType::Timestamp(TimeUnit::Microsecond, Some(zone.clone()))
        }
        DataType::List(member) => DataType::List(nested(member)),
        DataType::LargeList(member) => DataType::LargeList(nested(member)),
        DataType::Struct(members) => DataType::Struct(members.iter().map(nested).collect()),
        DataType::Map(entries, sorted) => DataType::Map(nested(entries), *sorted),
        plain => plain.clone(),
    }
}

/// The array with the type of its [`storable_field`].
pub(crate) fn convert(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let cast = |array, to| {
        cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
    };
    Ok(match (array.data_type(), field.data_type()) {
        (from, to) if from == to => array.clone(),
        // The numbers count from the epoch in UTC already, so only the label goes.
        (DataType::Timestamp(_, Some(_)), to @ DataType::Timestamp(_, None)) => {
            make_array(array.to_data().into_builder().data_type(to.clone()).build()?)
        }
        (from, to) => {
            let converted = cast(array, to)?;
            if has_nanoseconds(from) && cast(&converted, from)?.as_ref() != array.as_ref() {
                return Err(Error::data(format!(
                    "the column `{}` has nanoseconds that its type in DuckDB would drop; leave it \
                     out, or round it at the source",
                    field.name()
                )));
            }
            converted
        }
    })
}

fn has_nanoseconds(data_type: &DataType) -> bool {
    match data_type {
        DataType::Time64(unit) | DataType::Duration(unit) | DataType::Timestamp(unit, Some(_)) => {
            *unit == TimeUnit::Nanosecond
        }
        DataType::List(member) | DataType::LargeList(member) | DataType::Map(member, _) => {
            has_nanoseconds(member.data_type())
        }
        DataType::Struct(members) => {
            members.iter().any(|member| has_nanoseconds(member.data_type()))
        }
        _ => false,
    }
}
