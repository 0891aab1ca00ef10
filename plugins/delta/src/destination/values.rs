//! Values on their way between the host's types and a table's.

use std::collections::HashMap;
use std::sync::Arc;

use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use loadline_sdk::arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use loadline_sdk::destination::metadata;
use loadline_sdk::{Error, Result, cast_exactly, same_name};

use crate::schema::{TableSchema, arrow_field};

/// The table's columns in types that the host knows.
pub(super) fn describe(schema: &TableSchema) -> Result<SchemaRef> {
    let describe = |column: &StructField| {
        let field = widened(&Arc::new(arrow_field(column)?));
        let declared =
            HashMap::from([(metadata::DECLARED.to_owned(), column.data_type().to_string())]);
        Ok(field.as_ref().clone().with_metadata(declared))
    };
    Ok(Arc::new(Schema::new(schema.columns.iter().map(describe).collect::<Result<Vec<_>>>()?)))
}

fn widened(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Int8 => DataType::Int16,
        DataType::Null => DataType::Utf8,
        DataType::List(member) => DataType::List(widened(member)),
        DataType::Map(entries, sorted) => DataType::Map(widened(entries), *sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(widened).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Fails if any value would change.
pub(super) fn convert(array: &ArrayRef, to: &Field) -> Result<ArrayRef> {
    let (from, own) = (array.data_type(), to.data_type());
    if from != own && array.logical_null_count() == array.len() {
        return Ok(new_null_array(own, array.len()));
    }
    // A struct would silently lose the fields that its new type lacks.
    let is_whole = |converted: &ArrayRef| {
        from == own
            || !from.is_nested()
            || cast_exactly(converted, from).is_some_and(|it| *it == **array)
    };
    cast_exactly(array, own).filter(is_whole).ok_or_else(|| {
        Error::data(format!("a value does not fit the column `{}`, a {own}", to.name()))
            .hint("widen the column, or remove the table's folder, so that Loadline makes it anew")
    })
}

/// Rows in the table's own columns, from the first of the `parts` that has each. Any other is NULL.
pub(super) fn conform(
    parts: &[&RecordBatch],
    schema: &TableSchema,
    arrow: &SchemaRef,
) -> Result<RecordBatch> {
    let mut given = HashMap::new();
    for part in parts.iter().rev() {
        let names = part.schema_ref().fields().iter().map(|it| it.name().to_ascii_lowercase());
        given.extend(names.zip(part.columns()));
    }
    let column = |(column, field): (&StructField, &FieldRef)| {
        let array = match given.get(&column.name().to_ascii_lowercase()) {
            Some(array) => convert(array, field)?,
            None => new_null_array(field.data_type(), parts[0].num_rows()),
        };
        if !column.nullable && array.logical_null_count() > 0 {
            let name = column.name();
            return Err(Error::data(format!(
                "the column `{name}` is NOT NULL, and a row has no value"
            )));
        }
        Ok(array)
    };
    let columns = schema.columns.iter().zip(arrow.fields()).map(column).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new(arrow.clone(), columns)?)
}

pub(super) fn has_column(schema: &Schema, name: &str) -> bool {
    schema.fields().iter().any(|field| same_name(field.name(), name))
}
