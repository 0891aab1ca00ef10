//! Arrow's values as SQLite's, and back.

use std::sync::Arc;

use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::arrow_array::types::Int64Type;
use loadline_sdk::arrow_array::{
    Array, ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray,
};
use loadline_sdk::arrow_schema::{DataType, Field, SchemaRef};
use loadline_sdk::{Error, Result};
use rusqlite::types::{FromSql, Value};

pub(crate) fn type_name(field: &Field) -> &'static str {
    match field.data_type() {
        DataType::Int64 => "INTEGER",
        DataType::Binary => "BLOB",
        _ => "TEXT",
    }
}

pub(crate) fn field(name: &str, declared: &str) -> Field {
    let data_type = match declared.to_ascii_uppercase() {
        declared if declared.contains("INT") => DataType::Int64,
        declared if declared == "BLOB" => DataType::Binary,
        _ => DataType::Utf8,
    };
    Field::new(name, data_type, true)
}

pub(crate) fn rows_of(batch: &RecordBatch) -> impl Iterator<Item = Vec<Value>> {
    let value = |array: &ArrayRef, row| match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::Binary => array.as_binary::<i32>().value(row).to_vec().into(),
        _ => array.as_string::<i32>().value(row).to_owned().into(),
    };
    (0..batch.num_rows()).map(move |row| batch.columns().iter().map(|it| value(it, row)).collect())
}

pub(crate) fn batch_of(rows: &[Vec<Value>], schema: &SchemaRef) -> Result<RecordBatch> {
    fn cells<T: FromSql>(rows: &[Vec<Value>], place: usize) -> Result<Vec<Option<T>>> {
        let cell = |row: &Vec<Value>| FromSql::column_result((&row[place]).into());
        rows.iter().map(cell).collect::<Result<_, _>>().map_err(Error::data)
    }
    let mut arrays: Vec<ArrayRef> = Vec::new();
    for (place, field) in schema.fields().iter().enumerate() {
        arrays.push(match field.data_type() {
            DataType::Int64 => Arc::new(Int64Array::from(cells::<i64>(rows, place)?)),
            DataType::Binary => Arc::new(BinaryArray::from_iter(cells::<Vec<u8>>(rows, place)?)),
            _ => Arc::new(StringArray::from(cells::<String>(rows, place)?)),
        });
    }
    Ok(RecordBatch::try_new(schema.clone(), arrays)?)
}
