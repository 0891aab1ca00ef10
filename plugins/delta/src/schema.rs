//! A table's columns, and their types in Delta and in Arrow.

use std::sync::Arc;

use delta_kernel::schema::{
    ArrayType, DataType as DeltaType, MapType, PrimitiveType, StructField, StructType,
};
use delta_kernel::table_features::ColumnMappingMode;
use loadline_sdk::arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use loadline_sdk::{Error, Result, same_name, serde_json};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableSchema {
    pub(crate) columns: Vec<StructField>,
    /// The columns whose values are in the log, and not in the files.
    pub(crate) partition: Vec<String>,
    /// Whether the files know a column by another name, or by a number.
    pub(crate) mapping: ColumnMappingMode,
}

impl TableSchema {
    pub(crate) fn of(columns: Vec<StructField>) -> Self {
        Self { columns, partition: Vec::new(), mapping: ColumnMappingMode::None }
    }

    pub(crate) fn column(&self, name: &str) -> Option<&StructField> {
        self.columns.iter().find(|column| same_name(column.name(), name))
    }

    pub(crate) fn is_partition(&self, name: &str) -> bool {
        self.partition.iter().any(|it| same_name(it, name))
    }

    /// A column's name in the files, their statistics and their partition values.
    pub(crate) fn stored_name<'a>(&self, column: &'a StructField) -> &'a str {
        column.physical_name(self.mapping)
    }

    pub(crate) fn arrow(&self) -> Result<SchemaRef> {
        let fields = self.columns.iter().map(arrow_field).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(Schema::new(fields)))
    }

    /// As a table's metadata holds it. Fails if two names differ only in case.
    pub(crate) fn to_json(&self) -> Result<String> {
        let columns = StructType::try_new(self.columns.clone()).map_err(Error::configuration)?;
        serde_json::to_string(&columns).map_err(Error::internal)
    }

    pub(crate) fn has_zoneless_timestamp(&self) -> bool {
        self.columns.iter().any(|column| has_zoneless_timestamp(column.data_type()))
    }
}

fn has_zoneless_timestamp(own: &DeltaType) -> bool {
    match own {
        DeltaType::Array(list) => has_zoneless_timestamp(list.element_type()),
        DeltaType::Map(map) => {
            [map.key_type(), map.value_type()].into_iter().any(has_zoneless_timestamp)
        }
        DeltaType::Struct(fields) => {
            fields.fields().any(|it| has_zoneless_timestamp(it.data_type()))
        }
        other => *other == DeltaType::TIMESTAMP_NTZ,
    }
}

/// The types that have no parameters.
fn plain_types() -> [(DeltaType, DataType); 13] {
    let timestamp =
        |zone: Option<&str>| DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
    [
        (DeltaType::STRING, DataType::Utf8),
        (DeltaType::LONG, DataType::Int64),
        (DeltaType::INTEGER, DataType::Int32),
        (DeltaType::SHORT, DataType::Int16),
        (DeltaType::BYTE, DataType::Int8),
        (DeltaType::FLOAT, DataType::Float32),
        (DeltaType::DOUBLE, DataType::Float64),
        (DeltaType::BOOLEAN, DataType::Boolean),
        (DeltaType::BINARY, DataType::Binary),
        (DeltaType::DATE, DataType::Date32),
        (DeltaType::TIMESTAMP, timestamp(Some("UTC"))),
        (DeltaType::TIMESTAMP_NTZ, timestamp(None)),
        (PrimitiveType::Void.into(), DataType::Null),
    ]
}

/// The column under its own names. It is nullable whatever the table says.
pub(crate) fn arrow_field(column: &StructField) -> Result<Field> {
    stored_field(column, ColumnMappingMode::None)
}

/// The same, under the names that the files have.
pub(crate) fn stored_field(column: &StructField, mapping: ColumnMappingMode) -> Result<Field> {
    let data_type = arrow_type(column.data_type(), mapping).ok_or_else(|| {
        let (name, own) = (column.name(), column.data_type());
        Error::configuration(format!("the column `{name}` is a {own}, which Loadline cannot read"))
    })?;
    Ok(Field::new(column.physical_name(mapping), data_type, true))
}

fn arrow_type(own: &DeltaType, mapping: ColumnMappingMode) -> Option<DataType> {
    let field = |name: &str, own: &DeltaType, is_nullable: bool| {
        Some(Arc::new(Field::new(name, arrow_type(own, mapping)?, is_nullable)))
    };
    Some(match own {
        DeltaType::Primitive(PrimitiveType::Decimal(it)) => {
            DataType::Decimal128(it.precision(), it.scale().try_into().ok()?)
        }
        DeltaType::Array(it) => {
            DataType::List(field("element", it.element_type(), it.contains_null())?)
        }
        DeltaType::Struct(fields) => {
            let member =
                |it: &StructField| field(it.physical_name(mapping), it.data_type(), it.nullable);
            DataType::Struct(fields.fields().map(member).collect::<Option<_>>()?)
        }
        DeltaType::Map(it) => {
            let key = field("key", it.key_type(), false)?;
            let value = field("value", it.value_type(), it.value_contains_null())?;
            DataType::Map(Arc::new(Field::new_struct("key_value", [key, value], false)), false)
        }
        plain => plain_types().into_iter().find(|(it, _)| it == plain)?.1,
    })
}

/// A new column for the values of a field.
pub(crate) fn delta_column(field: &Field) -> Result<StructField> {
    let own = delta_type(field.data_type()).ok_or_else(|| {
        let (name, own) = (field.name(), field.data_type());
        Error::data(format!("the column `{name}` is a {own}, which Delta cannot hold"))
    })?;
    Ok(StructField::nullable(field.name(), own))
}

fn delta_type(own: &DataType) -> Option<DeltaType> {
    Some(match own {
        DataType::Decimal128(digits, scale) => {
            DeltaType::decimal(*digits, (*scale).try_into().ok()?).ok()?
        }
        DataType::List(member) => ArrayType::new(delta_type(member.data_type())?, true).into(),
        DataType::Struct(members) => {
            let members = members.iter().map(|member| delta_column(member).ok());
            StructType::try_new(members.collect::<Option<Vec<_>>>()?).ok()?.into()
        }
        DataType::Map(entries, _) => {
            let DataType::Struct(pair) = entries.data_type() else { return None };
            let part = |place: usize| delta_type(pair.get(place)?.data_type());
            MapType::new(part(0)?, part(1)?, true).into()
        }
        plain => plain_types().into_iter().find(|(_, it)| it == plain)?.0,
    })
}
